"""An agent that was there before its tests: the code in src/, and agent.yaml in evals/."""

import json
import subprocess

import pytest
import yaml

from tests.support.project import Project, case

AGENT = """
    import os
    from shop.rules import polish
    from . import __name__ as package

    def answer(message):
        return polish(os.environ.get("ANSWER", "yes"))
"""


@pytest.fixture
def evals(project):
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/agent.py", AGENT)
    project.write("src/shop/rules.py", "def polish(text): return text")
    aim(project, "../src/shop/agent.py:answer")
    return Project(project.folder / "evals")


def aim(project, target):
    cases = [case(name, name, "yes") for name in "ab"]
    agent = {"name": "shop", "target": {"python": target}, "evaluations": {"metrics": [{"metric": "equality"}]}}
    project.write("evals/agent.yaml", yaml.safe_dump({**agent, "test_cases": cases}))


def flaky(evals):
    return [each["case"] for each in evals.run("test", "flaky", "--json").json["flaky"]]


def test_a_change_in_an_imported_module_is_a_new_setup(project, evals):
    assert evals.run("test").code == 0
    project.write("src/shop/rules.py", "def polish(text): return text.upper() + '!'")
    assert evals.run("test").code == 1
    first, second = (json.loads(path.read_bytes())["metadata"]["setup_hash"] for path in evals.run_files())
    assert first != second
    assert "Code or data that the agent uses: ../src/shop/rules.py." in evals.run("test", "compare").out


def test_a_module_that_is_not_found_says_how_to_be(project, evals):
    aim(project, "shop.agent:answer")
    done = evals.run("test")
    assert (done.code, "../src/shop/agent.py:answer" in done.err, "PYTHONPATH" in done.err) == (2, True, True)
    assert evals.run("test", env={"PYTHONPATH": str(project.folder / "src")}).code == 0


def test_an_outcome_that_follows_the_commits_is_a_change_and_not_flakiness(project, evals):
    def git(*args):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *args]
        return subprocess.run(command, cwd=project.folder, check=True, capture_output=True, text=True).stdout

    def run_at_a_new_commit(answer):
        git("commit", "--allow-empty", "-m", answer)
        evals.run("test", env={"ANSWER": answer})
        return git("rev-parse", "HEAD")[:10]

    git("init")
    good, bad = run_at_a_new_commit("yes"), run_at_a_new_commit("no")
    assert evals.run("test", "compare").out.endswith(f"What changed\n  The git commit: {good} → {bad}.\n")
    assert flaky(evals) == []
    run_at_a_new_commit("yes")
    assert flaky(evals) == ["a", "b"]


READER = """
    import json, os, pathlib, time
    HERE = pathlib.Path(__file__).parent

    def answer(message):
        if message == os.environ.get("DIES_AT"):
            os.kill(os.getpid(), 9)
        seen = HERE / f"seen-{message}.json"
        seen.write_text(json.dumps([*(json.loads(seen.read_text()) if seen.exists() else ()), time.time()]))
        return (HERE / f"{message}.txt").read_text()
"""


@pytest.fixture
def reader(project, evals):
    project.write("src/shop/agent.py", READER)
    for name in "ab":
        project.write(f"src/shop/{name}.txt", "yes")
    return evals


def test_a_file_that_the_agent_reads_is_in_its_setup_and_one_that_it_writes_is_not(project, reader):
    for shard in ("1/2", "2/2"):
        reader.run("test", "--shard", shard)
    assert reader.run("test", "merge", "results").code == 0
    read = reader.last_run()["metadata"]["files_read"]
    assert [name for name in read if not name.endswith(".py")] == ["../src/shop/a.txt", "../src/shop/b.txt"]
    project.write("src/shop/b.txt", "no")
    assert reader.run("test", "--cache").code == 1
    assert reader.run("test", "compare").out.endswith("Code or data that the agent uses: ../src/shop/b.txt.\n")
    assert flaky(reader) == []


def test_a_killed_run_is_not_resumed_on_changed_files(project, reader):
    reader.run("test", "-j", 1, env={"DIES_AT": "b"})
    project.write("src/shop/a.txt", "no")
    done = reader.run("test", "--resume")
    assert (done.code, "../src/shop/a.txt has changed" in done.err) == (2, True)
    project.write("src/shop/a.txt", "yes")
    assert reader.run("test", "--resume").code == 0


def test_shards_that_read_different_files_are_not_merged(project, evals):
    project.write("src/shop/rules.py", "def polish(_): return open('word.txt').read()")
    for shard, word in (("1/2", "yes"), ("2/2", "no")):
        evals.write("word.txt", word)
        evals.run("test", "--shard", shard)
    done = evals.run("test", "merge", "results")
    assert (done.code, "read a different word.txt" in done.err) == (2, True)
