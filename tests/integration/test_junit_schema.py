"""Our JUnit files against junit-10.xsd, the schema of Jenkins's xUnit plugin. `.ci/run` takes it from pytest's source."""

from pathlib import Path

import pytest
from lxml import etree

from holodeck.reports.junit import junit_report
from holodeck.runs.store import read_run
from tests.conftest import unavailable
from tests.support.awkward import awkward_project
from tests.support.project import case

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / ".tools" / "junit" / "junit-10.xsd"
STORED = [
    *sorted(ROOT.glob("tests/compat/runs/*/*.json")),
    ROOT / "tests/stored_formats/v1/run.json",
    ROOT / "tests/stored_formats/v1/stopped-shard.json",
]


@pytest.fixture(scope="module")
def schema():
    if not SCHEMA.exists():
        unavailable(f"{SCHEMA.name} is not in {SCHEMA.parent}. .ci/run fetches it.")
    return etree.XMLSchema(file=SCHEMA)


def valid_suite(schema, content):
    """Besides the schema, the totals must be those of the test cases."""
    root = etree.fromstring(content)
    schema.assertValid(root)
    (suite,) = root
    tags = {
        "tests": "testcase",
        "failures": "testcase/failure",
        "errors": "testcase/error",
        "skipped": "testcase/skipped",
    }
    counted = {total: len(suite.findall(path)) for total, path in tags.items()}
    assert {total: int(suite.get(total)) for total in tags} == counted
    return counted


def test_a_run_with_every_outcome_is_valid_and_so_is_one_with_no_case(schema, project):
    talk = {"name": "talk", "turns": [{"input": "SAY a"}, {"input": "SAY a", "ground_truth": "b"}]}
    project.agent(case("right", "SAY a", "a"), case("down", "HTTP 400", "a"), case("unchecked", "SAY a"), talk)
    project.run("test", "--repeat", 2, "--output", "all.xml")
    counted = valid_suite(schema, (project.folder / "all.xml").read_bytes())
    assert counted == {"tests": 8, "failures": 2, "errors": 2, "skipped": 2}
    project.run("test", "--shard", "5/5", "--output", "none.xml")
    assert valid_suite(schema, (project.folder / "none.xml").read_bytes())["tests"] == 0


def test_a_run_of_awkward_texts_is_valid(schema, project):
    awkward_project(project, outputs=["junit.xml"])
    assert valid_suite(schema, (project.folder / "junit.xml").read_bytes())["failures"]


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_run_is_valid(schema, path):
    assert valid_suite(schema, junit_report(read_run(path)).encode())["tests"]
