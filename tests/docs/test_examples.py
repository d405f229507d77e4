"""Every block of code or output in the manual is run or validated, in one of these ways.

- `yaml` and `python`: test_yaml_and_python.py.
- `sh`: test_commands.py runs the `holodeck` commands. Any other program must be one of PROGRAMS.
- `console`, with `$ ` before each command: a page's blocks are one session, whose output must match. A block with
  `title=NAME` after its language writes that file first, and a `diff` with a title edits it.
- Data, in one of the languages of PARSERS.
- Anything else, such as `text`: a test fetches it with `example(PAGE, WORDS)`, and compares it with `assert_shows`.
"""

import ast
import csv
import json
import re
import subprocess
import tomllib
from functools import cache

import frontmatter
import pytest

from tests.docs.test_commands import SHELLS, commands
from tests.support.manual import PAGES, ROOT, assert_shows, every_block, example
from tests.support.sessions import Session, is_session

PARSERS = {
    "json": json.loads,
    "jsonl": lambda text: [json.loads(line) for line in text.splitlines()],
    "toml": tomllib.loads,
    "csv": lambda text: list(zip(*csv.reader(text.splitlines(), strict=True), strict=True)),
    "markdown": frontmatter.loads,
}
PROGRAMS = {"holodeck", "cd", "cp", "mkdir", "export", "git", "jq", "pip", "demo", "test", "python"}
"""Those besides `holodeck` are not run, but the scripts, extras and benchmarks that they name must exist."""
NOT_RUN = {
    ("ARCHITECTURE.md", "→"): "It is a diagram.",
    ("dashboard.md", "streamlit run"): "It needs the demo's model. Only its syntax is checked.",
    ("tracing.md", "opentelemetry-instrument"): "It starts the reader's own service. Only its syntax is checked.",
}


@cache
def fetched_by_tests():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/*.py"))
    calls = (call for source in sources for call in re.findall(r"""\bexample\(\s*("\S+\.md",\s*(["']).+?\2)""", source))
    return {example(*ast.literal_eval(f"({arguments})")) for arguments, _ in calls}


def shell_problem(script):
    syntax = subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True)
    missing = [name for name in re.findall(r"\bscripts/[\w-]+", script) if not (ROOT / name).is_file()]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for extras in re.findall(r"pip install .*\[([\w,]+)]", script):
        missing += [extra for extra in extras.split(",") if extra not in project["optional-dependencies"]]
    missing += [name for name in re.findall(r"python -m benchmarks ([\w-]+)", script) if not is_a_benchmark(name)]
    return syntax.stderr or (missing and f"there is no {missing[0]}")


def is_a_benchmark(name):
    source = (ROOT / "benchmarks" / "__main__.py").read_text(encoding="utf-8")
    return f'command("{name}"' in source or f'name="{name}"' in source or f"def {name.replace('-', '_')}(" in source


def is_known(words):
    return words[0] in PROGRAMS and (words[0] != "python" or words[1:3] == ["-m", "benchmarks"])


def problem(block):
    if block.language in SHELLS and (found := shell_problem(block.text)):
        return found
    if block in fetched_by_tests() or any(block.page.name == name and words in block.text for name, words in NOT_RUN):
        return None
    if block.title:
        is_used = any(is_session(other) and other.line > block.line for other in every_block(block.page))
        return None if is_used else "no console block follows this file"
    if block.language in SHELLS:
        unknown = [words[0] for words in commands(block.text, having="") if not is_known(words)]
        return unknown and f"nothing runs {unknown[0]}"
    if block.language in PARSERS:
        PARSERS[block.language](block.text)
        return None
    if block.language in ("yaml", "yml", "python", "py") or is_session(block):
        return None
    return "no test reads this block"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_is_run_or_validated(page):
    problems = [f"{block}: {found}" for block in every_block(page) if (found := problem(block))]
    assert not problems, "\n".join([*problems, __doc__])


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(map(is_session, every_block(page))) and page.name != "tutorial.md"],
    ids=lambda page: page.name,
)
def test_a_session_prints_what_its_page_shows(page, project):
    with Session(project) as session:
        session.follow(page)


@pytest.mark.parametrize(
    "text",
    [
        "```text\n3 passed\n```",
        "    indented",
        "```js\nrun()\n```",
        "```sh\ncurl localhost\n```",
        "```sh\nscripts/none\n```",
        '```sh\npip install ".[none]"\n```',
        "```console\nholodeck test\n```",
        "```python title=app.py\nrun()\n```",
    ],
)
def test_an_example_that_nothing_tests_is_reported(text, tmp_path):
    (page := tmp_path / "page.md").write_text(text)
    assert problem(every_block(page)[0])


def test_output_may_differ_only_in_what_varies_or_is_left_out():
    assert_shows("2 passed in 1.5 s\n...\nDone", "2 passed  in 20 ms\nmore\nDone\n")
    for printed in ("3 passed in 1.5 s", "Warning\n2 passed in 1.5 s", "2 passed in 1.5 s\nmore"):
        with pytest.raises(AssertionError):
            assert_shows("2 passed in 1.5 s", printed)
