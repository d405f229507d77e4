"""An attempt whose answer nothing checked is not passed."""

import json

import junitparser

from tests.support.model_server import marks
from tests.support.project import case

LIMITS = [{"metric": "max_ms", "value": 60_000}, {"metric": "rouge"}]


def test_limits_and_scores_without_a_threshold_check_no_answer(project):
    project.agent(case("a", "SAY wrong", "right"), metrics=LIMITS)
    done = project.run("test", "-o", "r.xml", "-o", "r.csv", "--fail-under", 0)
    assert (done.code, "0 passed, 0 failed, 0 broken, 1 unchecked" in done.out, "100%" in done.out) == (1, True, False)
    (suite,) = junitparser.JUnitXml.fromfile(project.folder / "r.xml")
    assert (suite.skipped, [each.is_skipped for each in suite]) == (1, [True])
    assert ",unchecked," in (project.folder / "r.csv").read_text()
    (listed,) = project.run("test", "list", "--json").json
    assert (listed["passed"], listed["unchecked"], listed["pass_rate"]) == (0, 1, None)


def test_an_unchecked_attempt_does_not_meet_must_pass(project):
    project.agent(case("a", "SAY a", "a"), case("b", "SAY b", must_pass=True))
    done = project.run("test", "--fail-under", 0)
    assert (done.code, "these must pass: b" in done.out) == (1, True)


def test_a_case_that_is_no_longer_checked_is_neither_fixed_nor_still_passing(project, model):
    source = "import os\ndef answer(message): return {'text': message, 'context': [] if message in os.environ['LOST'] else ['c']}"
    project.write("app.py", source)
    model.judge = lambda material, _: (
        marks(material, lambda _: "no" if material["question"] == "b" else "yes")
        if "claims" in material
        else {"statements": ["s"]}
    )
    project.agent(
        *(case(n, n) for n in "abcdefgh"), metrics=[{"metric_type": "faithfulness"}], target={"python": "app.py:answer"}
    )
    project.run("test", env={"LOST": ""})
    done = project.run("test", "--baseline", "previous", env={"LOST": "ab"})
    assert (done.code, "fixed" in done.out, "not compared, unchecked: a, b" in done.out) == (1, False, True)
    assert "no check applied to them now: a." in done.out


def test_a_stored_run_that_only_had_limits_opens_as_unchecked(project):
    project.agent(case("a", "SAY wrong", "right"), metrics=LIMITS)
    project.run("test")
    run = project.last_run()
    del run["metadata"]["scoring_version"]
    run["report"]["results"][0]["unchecked"] = False
    project.run_files()[0].write_text(json.dumps(run))
    assert project.run("test", "list", "--json").json[0]["unchecked"] == 1


def test_no_tool_call_is_checked_only_where_the_target_reports_its_calls(project):
    project.write("app.py", "def answer(message): return {'text': 'a', 'tool_calls': []} if message == 'map' else 'a'")
    cases = [case(name, name, expected_tools=[]) for name in ("map", "text")]
    project.agent(*cases, metrics=[{"metric": "contains", "value": "a"}], target={"python": "app.py:answer"})
    for command in (["test"], ["test", "rescore"]):
        project.run(*command)
        assert project.outcomes() == {"map": "passed", "text": "broken"}
    project.agent(*cases, metrics=None, target={"http": {"url": "http://127.0.0.1:9", "response": "text"}})
    assert "expected_tools needs the tool calls" in project.run("validate").err
