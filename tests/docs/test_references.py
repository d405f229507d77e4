import json
import re
import runpy

from holodeck.cli.schema import schema_text
from tests.support.manual import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/write-references"))


def test_the_references_are_up_to_date():
    stale = [path.name for path, text in SCRIPT["references"]().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Refresh them: .venv/bin/python scripts/write-references"


def test_the_yaml_reference_has_every_key_of_the_schema():
    schema, text = json.loads(schema_text()), "\n".join(SCRIPT["yaml_reference"]())
    keys = {key for block in (schema, *schema["definitions"].values()) for key in block["properties"]}
    assert keys == set(re.findall(r"^\| \**`(\w+)`", text, re.MULTILINE))


def test_the_help_of_every_command_has_an_example_of_it():
    def has_example(context):
        examples = re.split(r"\n +Examples?:\n", context.get_help(), maxsplit=1)[1:]
        return examples and context.command_path.removesuffix(" run") in examples[0].partition("\n\n")[0]

    assert [context.command_path for context in SCRIPT["commands"]() if not has_example(context)] == []
