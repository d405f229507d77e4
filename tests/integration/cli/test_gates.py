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
        ("ppppppff", "fpppppff", 1, 1, "retests confirm that these regressed: c0"),
        ("ppppppff", "ffffffff", 1, 1, "regressed from the baseline"),
        ("pppf", "pppf", 1, 0, "Gate passed"),
        ("pppppp", "fppppp", 6, 1, "show a drop: c0"),
        ("pppppp", ["ppf", *"ppppp"], 6, 0, "Gate passed"),
        ("ppppppff", "ppppppfb", 1, 3, "broken"),
    ],
)
def test_a_baseline_fails_the_build_only_on_a_real_regression(project, before, after, repeat, code, said):
    project.steered(before)
    project.run("test", "--repeat", repeat)
    project.steered(after, version="v2")
    done = project.run("test", "--repeat", repeat, "--baseline", project.run_files()[0])
    assert (done.code, said in done.out) == (code, True)
    assert not (code == 1 and "could be noise" in done.out)


def test_fail_under_and_must_pass_each_fail_the_build(project):
    project.steered("p" * 9 + "f")
    assert [project.run("test", "--fail-under", rate).code for rate in (0.9, 0.91, 90)] == [0, 1, 2]
    cases = [case(f"c{n}", str(n), "the answer is yes", must_pass=n == 9) for n in range(10)]
    project.steered("p" * 9 + "f", cases=cases)
    done = project.run("test", "--baseline", "previous")
    assert (done.code, "these must pass: c9" in done.out, "not compared" in done.out) == (1, True, False)


def test_a_missing_baseline_is_found_before_any_call(project, model):
    project.agent(case("a", "a", "a"))
    assert (project.run("test", "--baseline", "gone.json").code, model.requests) == (2, [])


def test_every_report_format_is_written_at_once_and_again_from_the_saved_run(project, visit):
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
    assert page.locator("img, script, link:not([href^='data:'])").count() == 0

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


@pytest.mark.parametrize(("outcomes", "code"), [("pppppppf", 0), ("ffffffff", 1), ("fppppppf", 1)])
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
    assert commands("gate") == [0, code, 0]
    assert ("Worse than" in summary.read_text()) == bool(code)


def run_each(project, *patterns):
    for number, pattern in enumerate(patterns, 1):
        project.steered(pattern, version=f"v{number}")
        project.run("test")


def test_a_case_that_broke_in_the_baseline_cannot_fail_unnoticed(project):
    run_each(project, "f" + "p" * 15, "b" * 8 + "p" * 8)
    outage = project.run_files()[1]
    project.steered("f" * 8 + "p" * 8, version="v3")
    done = project.run("test", "--baseline", "previous")
    assert (done.code, "7 cases regressed" in done.out, "taken from an earlier run: c0" in done.out) == (1, True, True)
    done = project.run("test", "--baseline", outage)
    assert (done.code, "have no verdict in the baseline, so may have regressed: c0, c1" in done.out) == (1, True)


@pytest.mark.parametrize(("outage", "is_merged"), [("bbbbbbbb", False), ("bbbbbbbb", True), ("pppppppb", False)])
def test_a_known_failure_stays_known_across_an_outage(project, outage, is_merged):
    run_each(project, "pppppppf", outage)
    project.steered("pppppppf")
    command = ["merge", *shards(project, 2)] if is_merged else []
    done = project.run("test", *command, "--baseline", "previous")
    assert (done.code, "Gate passed" in done.out) == (0, True)


def test_merging_again_replaces_the_earlier_merge(project):
    run_each(project, "pppppppp")
    project.steered("ffffffff", version="v2")
    files = shards(project, 2)
    for given, baseline in ((["results"], "previous"), (["results"], "previous"), (files, "latest")):
        done = project.run("test", "merge", *given, "--baseline", baseline)
        assert (done.code, "8 cases regressed" in done.out) == (1, True)
    assert project.run("test", "merge", *files, "--baseline", project.run_files()[-1]).code == 2
    assert list(project.run("test", "flaky", "--json").json["pass_k"]) == ["1"]


def test_the_shard_recipe_works_again_but_never_fills_in_an_old_shard(project):
    for outcomes in ("pp", "ff"):
        project.steered(outcomes)
        shards(project, 2)
        assert project.run("test", "merge", "results").code == 0
    assert set(project.outcomes().values()) == {"failed"}
    project.run("test", "--shard", "1/2")
    assert "missing shard 2/2" in project.run("test", "merge", "results").err


def test_shards_under_reused_names_are_not_taken_for_the_same_run(project):
    for outcomes, gate, code in (("pp", [], 0), ("ff", ["--baseline", "previous"], 1)):
        project.steered(outcomes)
        for number, path in enumerate(shards(project, 2)):
            project.write(f"shards/{number}.json", path.read_bytes())
        assert project.run("test", "merge", "shards", *gate).code == code


def test_rescored_shards_are_merged_in_place_of_their_sources(project):
    project.steered("ff")
    first, second = shards(project, 2)
    project.steered("ff", cases=[case(f"c{n}", str(n), "the answer is no") for n in range(2)])
    project.run("test", "rescore", first)
    assert "rescore the others too" in project.run("test", "merge", "results").err
    project.run("test", "rescore", second)
    assert project.run("test", "merge", "results", "--fail-under", 1).code == 0
    assert list(project.run("test", "flaky", "--json").json["pass_k"]) == ["1"]


def test_a_rescored_run_keeps_its_place_in_time(project):
    run_each(project, "pppppppp", "ffffffff", "ffffffff")
    sources = [path.stem for path in project.run_files()]
    for _ in range(2):
        done = project.run("test", "rescore", "v2", "--baseline", "previous")
        assert (done.code, "Worse than prompt v1" in done.out) == (1, True)
    assert project.run("test", "rescore", "v1", "--baseline", "previous").code == 2
    assert project.run("test", "rescore", sources[2], "--baseline", sources[2]).code == 2
    project.run("test", "rescore", "v1")
    listed = project.run("test", "list", "--json").json
    assert [run["prompt_version"] for run in listed] == ["v1", "v1", "v2", "v2", "v2", "v3"]
    assert "No case changed since prompt v2" in project.run("test", "compare").out


def test_a_baseline_is_not_overwritten_and_a_report_is_no_baseline(project):
    project.steered("pp")
    project.run("test", "-o", "report.json")
    baseline = project.write("baseline.json", content := project.run_files()[0].read_bytes())
    for command in ([], ["rescore"], ["merge", *shards(project, 1)]):
        done = project.run("test", *command, "--baseline", "baseline.json", "-o", baseline)
        assert (done.code, "would overwrite" in done.err, baseline.read_bytes()) == (2, True, content)
    done = project.run("test", "--baseline", "report.json")
    assert (done.code, "copy a run file from results/" in done.err) == (2, True)


def test_a_baseline_must_be_this_agents_and_cover_the_cases(project):
    project.steered("pppp")
    first, _ = shards(project, 2)
    assert [project.run("test", "--shard", "1/2", "--baseline", name).code for name in (first, "previous")] == [0, 0]
    done = project.run("test", "--baseline", first)
    assert (done.code, "did not run c1, c3" in done.err) == (2, True)
    assert project.run("test", "--baseline", "previous").code == 2
    project.run("test")
    assert project.run("test", "compare", first, "--json").json["not_compared_because"]["c1"] == "not run"
    project.steered("pppp", name="other")
    done = project.run("test", "--baseline", project.run_files()[-1])
    assert (done.code, "a run of 'helper', not of 'other'" in done.err) == (2, True)


def test_must_pass_is_read_from_todays_cases(project):
    def agent(*more, **extra):
        cases = [case("a", "SAY a", "wrong", **extra), case("b", "SAY b", "b"), *more]
        project.agent(*cases, price={"input": 1000, "output": 1000})

    agent()
    assert project.run("test", "--max-cost", 0.001, "-j", 1).code == 130
    done = project.run("test", "rescore")
    assert (done.code, "is incomplete" in done.err, len(project.run_files())) == (2, True, 1)
    agent(must_pass=True)
    done = project.run("test", "--resume", "--fail-under", 0)
    assert (done.code, "these must pass: a" in done.out) == (1, True)
    agent()
    assert project.run("test", "rescore", "--fail-under", 0).code == 0
    project.agent(case("a", "SAY a", "a"), case("b", "SAY c", "c", must_pass=True), case("n", "n", "n", must_pass=True))
    done = project.run("test", "rescore", "--fail-under", 0)
    assert (done.code, "no answer to their current input: b, n" in done.out) == (1, True)


def test_with_nothing_to_run_the_reports_are_fresh_and_an_empty_suite_fails_the_gate(project):
    names = ["r.xml", "r.csv", "r.html", "r.md", "r.json"]
    outputs = [part for name in names for part in ("-o", name)]
    project.steered("p")
    project.run("test")
    for flags, more, code in ((["--failed"], {}, 0), (["--shard", "2/2"], {}, 0), ([], {"test_cases": []}, 1)):
        project.steered("p", **more)
        files = [project.write(name, "left over") for name in names]
        assert project.run("test", *flags, "--fail-under", 0.9, *outputs).code == code
        assert not any(b"left over" in file.read_bytes() for file in files)
        assert JUnitXml.fromfile(str(files[0])).tests == 0


def test_a_drop_made_of_small_moves_is_said_as_such(project):
    project.steered("p" * 8)
    project.run("test", "--repeat", 2)
    project.steered(["pf"] * 8, version="v2")
    assert "Worse than prompt v1: 8 cases pass less often, more than" in project.run("test", "--repeat", 2).out


def test_edited_cases_that_now_fail_count_towards_a_drop(project):
    run_each(project, "p" * 12)
    edited = [case(f"c{n}", str(n), "the answer is yes" + "." * (n < 3)) for n in range(12)]
    gate = ["test", "--baseline", project.run_files()[0]]
    project.steered("p" * 6 + "fff" + "ppp", cases=edited)
    done = project.run(*gate)
    assert (done.code, "fail since they were edited: c0, c1, c2" in done.out) == (1, True)
    assert "could be noise" not in done.out
    project.steered("p" * 12 + "f", cases=[*edited, case("new", "12", "the answer is yes")])
    done = project.run(*gate)
    assert (done.code, "No case changed" in done.out, "these are new, and fail: new" in done.out) == (1, False, True)


def test_unchecked_attempts_keep_no_gate_green(project):
    unchecked = [case(f"u{n}", "0", evaluations=[{"metric": "bleu"}], truth="yes") for n in range(9)]
    project.steered("pf", cases=[*unchecked, case("checked", "1", "the answer is yes")])
    done = project.run("test", "--fail-under", 0.9)
    assert (done.code, "the pass rate is under 90%" in done.out) == (1, True)
    done = project.run("test", "-k", "u", "--fail-under", 0)
    assert (done.code, "nothing checked any answer" in done.out) == (1, True)


def test_running_a_regression_again_does_not_make_it_the_baseline(project):
    run_each(project, "pppppppp", "ffffffpp")
    done = project.run("test", "--baseline", "previous")
    assert (done.code, "1 later run" in done.out, "rescore --label accepted" in done.out) == (1, True, True)
    project.run("test", "--label", "accepted")
    assert project.run("test", "--baseline", "previous").code == 0


def test_a_rerun_does_not_turn_the_gate_green_after_a_change_of_param_either(project):
    project.steered("pppppppp", params={"size": "big"})
    assert project.run("test").code == 0
    project.steered("ffffffff", params={"size": "tiny"})
    assert [project.run("test", "--baseline", "previous").code for _ in range(2)] == [1, 1]
