"""Each example is put into a small agent, with stand-ins for the reader's own files and objects."""

import inspect
import json
import re
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from holodeck.cli.main import main
from tests.support.manual import blocks, data
from tests.support.project import COMPAT, case

LIST_PLACES = (("test_cases",), ("evaluations", "metrics"), ("tools",))
READERS_OWN = """
import contextvars, functools, queue, types
my_agent = types.SimpleNamespace(run=lambda message, **_: message)
index = types.SimpleNamespace(version="1", find=lambda query: types.SimpleNamespace(took=3, texts=[]))
jobs, job = queue.Queue(), print
"""


def pairs(value):
    """Every key and value, at any depth, with the map that holds it."""
    if isinstance(value, dict):
        yield from ((key, inside, value) for key, inside in value.items())
    for inside in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from pairs(inside)


def stand_ins(fragment, params):
    """The files that a fragment names, and something for each to hold."""
    for key, value, parent in pairs(fragment):
        if not isinstance(value, str) or "://" in value:
            continue
        value = re.sub(r"\$\{params\.(\w+)}", lambda found: str(params[found[1]]), value).replace("*", "a")
        if key in ("python", "grader", "fixture") and ":" in value:
            module, _, function = value.partition(":")
            yield f"{module.removesuffix('.py').replace('.', '/')}.py", f"def {function}(message): ...\n"
        elif key == "file" and "function" in parent:
            yield value, f"def {parent['function']}(): ...\n"
        elif key == "test_cases_file":
            yield (
                value,
                {".csv": "input\nHello\n", ".jsonl": '{"input": "Hello"}'}.get(
                    Path(value).suffix, '[{"input": "Hello"}]'
                ),
            )
        elif key == "path" and "columns" in parent:
            row = {"passage": "A.", "question": "B?", "answers": {"text": ["C"]}}
            yield value, json.dumps({"data": {"rows": [row]}})
        elif key in ("file", "path", "source", "env_file", "response_format"):
            yield value if Path(value).suffix else f"{value}/notes.md", "{}\n"


def write_agent(project, block, text):
    """The text as it is written, since YAML's types are not the loader's, and then what an agent needs besides."""
    fragment = data(text) or {}
    own = {other.file: other.text for other in blocks("python", "yaml", pages=[block.page]) if other.file}
    made = {}
    for name, content in stand_ins(fragment, fragment.get("params") or {}):
        made[name] = made.get(name, "") + content * (name not in made or name.endswith(".py"))
    for name, content in (made | own).items():
        project.write(name, READERS_OWN * name.endswith(".py") + content)
    checked = [{"metric": "equality", "name": name} for key, name, _ in pairs(fragment) if key == "checks"]
    base = data(project.agent(case("a", "Hello", "Hello"), metrics=checked or [{"metric": "equality"}]).read_bytes())
    replaced = {"test_cases_file": "test_cases", "target": "model"}
    taken = {*fragment, *(replaced.get(key) for key in fragment)}
    rest = {key: value for key, value in base.items() if key not in taken}
    project.write("agent.yaml", f"{text}\n{yaml.safe_dump(rest) if rest else ''}")


def as_fragments(block):
    """A list may belong in one of several places. config.yaml is loaded from beside the agent."""
    if block.file == "config.yaml":
        return [""]
    if not isinstance(data(block.text), list):
        return [block.text]
    # Any word may name a tile's metric, so on another page a misspelt evaluation would pass for a tile.
    places = [("dashboard", "tiles")] if block.page.stem in ("tiles", "dashboard") else LIST_PLACES
    heads = ("".join(f"{' ' * depth}{key}:\n" for depth, key in enumerate(keys)) for keys in places)
    return [head + re.sub(r"(?m)^", "  ", block.text) for head in heads]


def is_a_workflow(block):
    """Its commands are tested with the other commands."""
    return any(key in ("run", "uses", "script") for key, *_ in pairs(data(block.text)))


@pytest.mark.parametrize("block", blocks("yaml", "yml"), ids=str)
def test_every_yaml_example_is_valid(project, block):
    errors = []
    for text in [] if is_a_workflow(block) else as_fragments(block):
        write_agent(project, block, text)
        result = CliRunner().invoke(main, ["validate", str(project.folder)], catch_exceptions=False)
        if result.exit_code == 0 and "would stop at" not in result.output:
            return
        errors.append(result.output)
    assert not errors


@pytest.mark.parametrize("block", blocks("python", "py"), ids=str)
def test_every_python_example_runs(project, block, forks, monkeypatch, capsys):
    named = block.file and rf"\b{Path(block.file).stem}(\.py)?:\w|file: {block.file}"
    if users := [other for other in blocks("yaml", pages=[block.page]) if named and re.search(named, other.text)]:
        write_agent(project, block, as_fragments(users[0])[0])
        scripted = {"OPENAI_BASE_URL": project.model_url, "OPENAI_API_KEY": "a-key-for-the-scripted-model"}
        done = forks.run(project, "test", env=scripted)
        assert done.code in (0, 1), done.out + done.err
        assert "broken" not in project.outcomes().values()
        return
    project.write("results/helper/run.json", next(COMPAT.glob("runs/ferry-desk/*.json")).read_bytes())
    monkeypatch.chdir(project.folder)
    exec(READERS_OWN, names := {"__name__": "example"})
    exec(compile(block.text, str(block), "exec"), names)
    for function in list(names.values()):
        if inspect.isfunction(function) and function.__code__.co_filename == str(block):
            parameters = inspect.signature(function).parameters.values()
            if all(each.annotation is str for each in parameters) and not inspect.iscoroutinefunction(function):
                function(*["Hello"] * len(parameters))
    assert not re.search(r"^( {4})?print\(", block.text, re.MULTILINE) or capsys.readouterr().out
