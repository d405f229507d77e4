"""The `text` blocks of the pages on comparing, gating and blame."""

import pytest

from holodeck.config.loader import load_agent
from holodeck.examples import example_files, write_missing
from holodeck.runs.store import blame_folder, results_folder
from tests.support.manual import assert_shows, example
from tests.support.project import case

SHOP = """
    import os
    hiccups = [os.environ.get("HICCUP")]

    def answer(message, prompt):
        if message == "greeting" and hiccups and hiccups.pop() and "v3" in prompt:
            return "no"
        return "no" if message == "refund" and "v3" in prompt else "yes"
"""


def assert_includes(block, done):
    assert_shows(f"...\n{block.text}\n...", done.err + done.out)


@pytest.fixture
def demo(project):
    write_missing(example_files("demo"), project.folder)
    name = load_agent(project.folder).name
    write_missing(example_files("recorded"), results_folder(project.folder, name))
    write_missing(example_files("recorded-blame"), blame_folder(project.folder, name))
    return project


def test_the_demo_is_compared_and_blamed_as_shown(demo):
    done = demo.run("test", "compare", "v2", "v3")
    assert_includes(example("comparing.md", "Worse than prompt v2"), done)
    assert_includes(example("blame.md", "1 of 4 edits"), done)


def test_a_gate_tells_noise_from_a_regression_as_shown(project):
    cases = [case(name, name, "yes") for name in ("refund", "greeting", "hours")]
    for version in ("v2", "v3"):
        project.steered([], version=version, cases=cases)
        project.write("app.py", SHOP)
        done = project.run("test", *["--baseline", "previous"] * (version == "v3"), env={"HICCUP": "1"})
    assert done.code == 1
    assert_includes(example("ci.md", "confirmed regression"), done)
