"""Every `holodeck` command in the manual is parsed, and those in shell blocks are run, a page's in order.

They run in a project with three saved runs and a scripted model, which is given the files, tags and presets that the
page names. A command is only parsed if it needs a real model or holds a shell variable. A dashboard is given a port
that is taken, so it stops once it has opened its agents.
"""

import re
import shlex
import shutil
import socket
from itertools import dropwhile, groupby, pairwise, takewhile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from holodeck.cli.main import main
from tests.support.manual import PAGES, ROOT, blocks, data, example, spans
from tests.support.model_server import ModelServer
from tests.support.project import Project, case

SHELLS = ("sh", "bash", "shell")
CHAT_LOG = example("importing.md", "tool_call_id").text.encode()
VERSIONS = ("v1", "v2", "v3")


def commands(script, having=r"\b(holodeck|cd) "):
    """Each simple command's words, without the variables before it or the redirections after it."""
    for line in script.replace("\\\n", " ").splitlines():
        if not re.search(having, line):
            continue
        lexer = shlex.shlex(re.sub(r"\$\{\{.*?}}", "1", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for is_operator, words in groupby(lexer, key=lambda word: bool(word) and not word.strip("&|;()")):
            if is_operator:
                continue
            words = dropwhile(lambda word: re.fullmatch(r"\w+=.*|\$|uv|run|run:|-", word), words)
            if words := list(takewhile(lambda word: not word.startswith((">", "<")), words)):
                yield [Path(words[0]).name, *words[1:]]


def arguments(script):
    return [words[1:] for words in commands(script) if words[0] == "holodeck"]


def every_command(command=main):
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from every_command(child)


@pytest.fixture
def parse(monkeypatch):
    """Gives what click has against the arguments, if anything."""
    for command in every_command():
        monkeypatch.setattr(command, "callback", None)
        for parameter in command.params:
            if isinstance(parameter.type, click.Path):
                monkeypatch.setattr(parameter.type, "exists", False)
    return lambda args: CliRunner().invoke(main, args, standalone_mode=False).exception


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("docs/*.yml")], ids=lambda page: page.name)
def test_every_command_has_only_options_that_exist(page, parse):
    scripts = [page.read_text(encoding="utf-8")]
    mentions = []
    if page.suffix == ".md":
        scripts = [block.text for block in blocks(*SHELLS, "console", "yaml", "yml", pages=[page])]
        mentions = [span.content for span in spans(page) if span.type == "code_inline"]
    wrong = [(args, error) for script in scripts for args in arguments(script) if (error := parse(args))]
    # In a sentence, a command may lack an argument or have a placeholder for it.
    mentioned = [(args, parse(args)) for mention in mentions for args in arguments(mention)]
    assert wrong + [(args, error) for args, error in mentioned if isinstance(error, click.NoSuchOption)] == []


def write_agent(project, *, names=("easy",), tags=(), sections=(), **more):
    cases = [case(f"{name} {n}", "SAY yes", "yes", tags=list(tags)) for n in range(4) for name in names]
    cases += [case(f"in {section}", "SAY yes", "yes", section=section) for section in sections]
    cases += [case("hard", "SAY no", "yes")]
    project.agent(*cases, name="my-agent", instructions={"file": "prompt.md"}, **more)


@pytest.fixture(scope="module")
def history(tmp_path_factory, forks):
    home = tmp_path_factory.mktemp("history")
    with ModelServer() as model:
        (project := Project(home / "project", model.url)).folder.mkdir()
        write_agent(project)
        for version in VERSIONS:
            project.write("prompt.md", f"---\nversion: {version}\n---\nThis is {version}.")
            own = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"), str(home))
            assert forks.run(project, "test", env=own).code == 1
        yield project


def prepare(project, page, lines, forks):
    """Gives the project what the page takes for granted."""
    settings = {}
    for block in blocks("yaml", pages=[page]):
        if isinstance(fragment := data(block.text), dict):
            settings |= {key: fragment[key] for key in ("params", "presets") if key in fragment}
    steps = [step for words in lines for step in pairwise(words)]
    given = {option: [value for before, value in steps if before == option] for option in ("-k", "--tag", "--section")}
    for name in (value for option, value in steps if option == "--preset"):
        settings.setdefault("presets", {}).setdefault(name, {"repeat": 2})
    given["--tag"] += [tag for preset in settings.get("presets", {}).values() for tag in preset.get("tags", ())]
    write_agent(project, names=["easy", *given["-k"]], tags=given["--tag"], sections=given["--section"], **settings)
    if any("branch:main" in words for words in lines):
        for _ in range(2):
            forks.run(project, "test", env={"HOLODECK_BRANCH": "main", "HOLODECK_DEFAULT_BRANCH": "main"})
    for option, word in steps:
        if (
            word.endswith("agent.yaml")
            and "/" in word
            and not any(words[1] == "init" and Path(word).parts[0] in words for words in lines if words[1:])
        ):
            agent = (project.folder / "agent.yaml").read_text(encoding="utf-8")
            project.write(word, agent.replace("my-agent", Path(word).parent.name))
            project.write(Path(word).with_name("prompt.md"), "Help.")
        elif option == "merge" and not word.startswith("-") and not (project.folder / word).exists():
            for shard in ("1/2", "2/2"):
                forks.run(project, "test", "--shard", shard)
                project.write(Path(word, f"{shard[0]}.json"), project.run_files()[-1].read_bytes())
        elif option == "import" and word.endswith(".jsonl"):
            project.write(word, CHAT_LOG)
        elif option == "add-case" and word.endswith(".json"):
            forks.run(project, "import", project.write("log.jsonl", CHAT_LOG), "--name", "logged")
            next(project.folder.glob("results/logged/*.json")).rename(project.folder / word)
        elif option == "--prompt":
            project.write(word, "Another prompt.")
        elif word.endswith(".json") and option not in ("-o", "--output") and not word.startswith("results/"):
            project.write(word, project.run_files()[0].read_bytes())


def can_run(args, folder):
    if args[0] == "demo" or any("$" in word or "*" in word for word in args):
        return False
    files = [folder / word / "agent.yaml" if (folder / word).is_dir() else folder / word for word in args[1:]]
    agent = next((file for file in (*files, folder / "agent.yaml") if file.suffix == ".yaml" and file.exists()), None)
    providers = re.findall(r"(?m)^ +provider: (\w+)", agent.read_text(encoding="utf-8")) if agent else []
    return args[0] != "test" or set(providers) <= {"openai", "openai_compatible"}


def faults(forks, project, args, env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serves = args[:2] == ["test", "view"]
        done = forks.run(project, *args, *["--host=127.0.0.1", f"--port={taken.getsockname()[1]}"] * serves, env=env)
    if done.code not in (0, 1) and not (serves and "already in use" in done.err):
        yield f"holodeck {shlex.join(args)} exited {done.code}: {done.err or done.out}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(arguments(b.text) for b in blocks(*SHELLS, pages=[page]))],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_run(page, history, forks, tmp_path):
    top = Project(shutil.copytree(history.folder, tmp_path / "project"), history.model_url)
    scripts = [list(commands(block.text)) for block in blocks(*SHELLS, pages=[page])]
    prepare(top, page, [words for script in scripts for words in script if words[0] == "holodeck"], forks)
    scripted = {"OPENAI_BASE_URL": history.model_url, "OPENAI_API_KEY": "a-key-for-the-scripted-model"}
    if any({"push", "--push", "pull"} & set(words) for script in scripts for words in script):
        (tmp_path / "store").mkdir()
        scripted["HOLODECK_STORE"] = str(tmp_path / "store")
    failures = []
    for script in scripts:
        here = top
        for program, *args in script:
            if program == "cd" and (here.folder / args[0]).is_dir():
                here = Project(here.folder / args[0])
            elif program == "holodeck" and args and can_run(args, here.folder):
                failures += faults(forks, here, args, scripted)
    assert not failures, "\n".join([*failures, "Fix the page, or let `prepare` make what it takes for granted."])
