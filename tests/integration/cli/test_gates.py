import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from junitparser import Error, Failure, JUnitXml

from tests.conftest import unavailable
from tests.support.project import HOLODECK, case

WORKFLOW = Path(__file__).parents[3] / "docs" / "github-workflow.yml"


@pytest.mark.parametrize(
    ("before", "after", "repeat", "code", "said"),
    [
        ("ppppppff", "ppppppff", 1, 0, "Gate passed"),
        ("ppppppff", "fpppppff", 1, 0, "Gate passed"),
        ("ppppppff", "ffffffff", 1, 1, "regressed from the baseline"),
        ("pppf", "pppf", 1, 1, "fewer than 6 cases"),
        ("pppppp", "fppppp", 6, 1, "show a drop: c0"),
        ("pppppp", ["ppf", *"ppppp"], 6, 0, "Gate passed"),
        ("ppppppff", "ppppppfb", 1, 3, "broken"),
    ],
)
def test_the_baseline_gate(project, before, after, repeat, code, said):
    project.steered(before)
    project.run("test", "--repeat", repeat)
    project.steered(after, version="v2")
    done = project.run("test", "--repeat", repeat, "--baseline", project.run_files()[0])
    assert (done.code, said in done.out) == (code, True)


def test_fail_under_and_must_pass(project):
    project.steered("p" * 9 + "f")
    assert [project.run("test", "--fail-under", rate).code for rate in (0.9, 0.91, 90)] == [0, 1, 2]
    cases = [case(f"c{n}", str(n), "the answer is yes", must_pass=n == 9) for n in range(10)]
    project.steered("p" * 9 + "f", cases=cases)
    done = project.run("test", "--baseline", "previous")
    assert (done.code, "these must pass: c9" in done.out, "not compared" in done.out) == (1, True, False)


def test_a_missing_baseline_is_found_before_any_call(project, model):
    project.agent(case("a", "a", "a"))
    assert (project.run("test", "--baseline", "gone.json").code, model.requests) == (2, [])


def test_every_report_format_at_once_and_again_from_the_saved_run(project, visit):
    text = "=1+1 <img src=x> \x1b[31m ]]> 日本"
    project.agent(case("good", "a", "a"), case(text, f"SAY {text}", "b"), case("down", "HTTP 400", "c"))
    names = ["r.xml", "r.csv", "r.html", "r.md", "r.json"]
    project.run("test", *(part for name in names for part in ("-o", name)))

    (suite,) = JUnitXml.fromfile(str(project.folder / "r.xml"))
    assert (suite.tests, suite.failures, suite.errors) == (3, 1, 1)
    assert [[type(result) for result in each.result] for each in suite] == [[], [Failure], [Error]]
    rows = list(csv.DictReader(io.StringIO((project.folder / "r.csv").read_text(encoding="utf-8-sig"))))
    shown = text.replace("\x1b", "\\x1b")
    assert [(row["answer"], row["score.equality"]) for row in rows] == [("a", "1.0"), (f"'{shown}", "0.0"), ("", "")]
    page = visit((project.folder / "r.html").as_uri(), offline=True)
    page.locator(".hd-case").first.click()
    assert page.locator(".hd-assistant .hd-text").first.inner_text() == shown
    assert page.locator("img, script, link").count() == 0

    assert project.run("test", "export", *(part for name in names for part in ("-o", f"again/{name}"))).code == 0
    assert [(project.folder / "again" / name).read_bytes() for name in names] == [
        (project.folder / name).read_bytes() for name in names
    ]


def shards(project, count, *more):
    files = []
    for index in range(1, count + 1):
        before = set(project.run_files())
        project.run("test", "--shard", f"{index}/{count}", *more)
        files += set(project.run_files()) - before
    return files


def essence(run):
    results = [(r["case_id"], r["repeat"], r["case_hash"], r["outcome"]) for r in run["report"]["results"]]
    return results, *(run["metadata"][key] for key in ("agent_config", "setup_hash", "suite_hash", "subset"))


@pytest.mark.parametrize(("outcomes", "count"), [("pfppfpp", 3), ("pf", 3)])
def test_merged_shards_equal_the_whole(project, outcomes, count):
    project.steered(outcomes)
    project.run("test", "--repeat", 2)
    whole = project.last_run()
    assert project.run("test", "merge", *reversed(shards(project, count, "--repeat", 2))).code == 0
    assert essence(project.last_run()) == essence(whole)
    assert project.run("test", "flaky", "--json").json["pass_k"].keys() == {"1", "2", "3", "4"}


def test_merging_refuses_shards_that_are_missing_overlap_or_differ(project):
    project.steered("pppp")
    first, second = shards(project, 2)
    again, _ = shards(project, 2)
    project.steered("pppp", version="v2")
    _, other_prompt = shards(project, 2)
    project.steered("ppppp")
    _, other_cases = shards(project, 2)
    for given, message in (
        ([first], "missing shard 2/2"),
        ([first, second, again], "overlap"),
        ([first, other_prompt], "differ in their configuration"),
        ([first, other_cases], "differ in their cases"),
    ):
        done = project.run("test", "merge", *given)
        assert (done.code, message in done.err) == (2, True)
    assert len(project.run_files()) == 8


def test_the_workflow_passes_actionlint():
    if not (program := shutil.which("actionlint")):
        unavailable("actionlint is not on PATH.")
    assert subprocess.run([program, WORKFLOW], capture_output=True, text=True).stdout == ""


@pytest.mark.parametrize(("outcomes", "code"), [("pppppppf", 0), ("ffffffff", 1)])
def test_the_workflows_commands_gate_and_write_a_summary(project, monkeypatch, outcomes, code):
    monkeypatch.setenv("PATH", f"{Path(HOLODECK).parent}:/usr/bin:/bin")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := project.folder / "summary.md"))
    project.steered("pppppppf")
    project.run("test")
    project.run_files()[0].rename(project.folder / "baseline.json")
    project.steered(outcomes, version="v2")
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]

    def commands(job, shard=None):
        steps = [step["run"] for step in jobs[job]["steps"] if step.get("run", "").startswith("holodeck")]
        scripts = [re.sub(r"\$\{\{ matrix.shard \}\}", str(shard), step) for step in steps]
        return [
            subprocess.run(["bash", "-ec", script], cwd=project.folder, capture_output=True).returncode
            for script in scripts
        ]

    assert [commands("test", shard) for shard in jobs["test"]["strategy"]["matrix"]["shard"]] == [[0]] * 4
    (project.folder / "results").rename(project.folder / "shards")
    assert commands("gate") == [code, 0]
    assert ("regressed" if code else "unclear") in summary.read_text()
