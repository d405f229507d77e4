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
