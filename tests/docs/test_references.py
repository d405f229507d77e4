import json
import re
import runpy

from holodeck.cli.schema import schema_text
from tests.support.manual import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/write-references"))


def test_the_references_are_up_to_date():
    stale = [path.name for path, text in SCRIPT["references"]().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Refresh them: .venv/bin/python scripts/write-references"


def test_the_yaml_reference_names_every_key_that_the_schema_describes():
    schema, text = json.loads(schema_text()), "\n".join(SCRIPT["yaml_reference"]())
    blocks = (schema, *schema["definitions"].values())
    keys = {key for block in blocks for key, value in block["properties"].items() if "description" in value}
    assert keys <= set(re.findall(r"[`.](\w+)`", text))


def test_the_help_of_every_command_leads_with_its_task_and_an_example():
    def has_example(context):
        _usage, _task, example, *_ = context.get_help().split("\n\n")
        return example.lstrip().startswith("Example") and context.command_path.removesuffix(" run") in example

    assert [context.command_path for context in SCRIPT["commands"]() if not has_example(context)] == []
