import re
from pathlib import Path

from holodeck.examples.model_names import LARGER_OPENAI_MODEL, STARTER_MODELS

ROOT = Path(__file__).parents[2]
PLACES = ("README.md", "docs/*.md", "docs/*.yml", "holodeck/cli/*.py", "holodeck/examples/**/*.yaml", "benchmarks/*.py")
NAMED_AS_A_MODEL = re.compile(
    r"""(?:name: |name": "|model[=:] ?\[?|responses:|, ?)((?:gpt|claude|gemini)-[\w.-]*\w|[\w-]+/(?:granite|Smol)[\w.-]*\w)"""
)


def test_examples_and_docs_name_only_the_current_models():
    files = [file for place in PLACES for file in ROOT.glob(place)]
    named = {(name, file.name) for file in files for name in NAMED_AS_A_MODEL.findall(file.read_text(encoding="utf-8"))}
    current = {*STARTER_MODELS.values(), LARGER_OPENAI_MODEL}
    assert len(named) > 5
    assert sorted((name, file) for name, file in named if name not in current) == []
