import shutil

import pytest

from tests.conftest import unavailable
from tests.support.project import case

GOOD, BAD, DOWN = case("good", "SAY yes", "yes"), case("bad", "SAY no", "yes"), case("down", "HTTP 400", "yes")
UNSCORABLE = case("unscorable", "SAY 1", "one", evaluations=[{"metric": "numeric"}])


@pytest.mark.parametrize(
    ("cases", "code"), [([GOOD], 0), ([GOOD, BAD], 1), ([BAD, UNSCORABLE], 4), ([BAD, UNSCORABLE, DOWN], 3)]
)
def test_the_worst_outcome_decides_the_exit_code(project, cases, code):
    project.agent(*cases)
    assert project.run("test").code == code


def test_list_gives_disjoint_counts_and_means_with_their_n(project):
    project.agent(GOOD, BAD, DOWN, case("no truth", "hi"))
    project.run("test")
    project.run("test", "-n", 1)
    first, second = project.run("test", "list", "--json").json
    assert project.folder / first["file"] == project.run_files()[0]
    assert first["created_at"] < second["created_at"]
    expected = {"model": "small", "total": 4, "passed": 1, "failed": 1, "broken": 1, "unchecked": 1, "pass_rate": 1 / 2}
    assert first.items() >= {**expected, "scores": {"equality": {"mean": 0.5, "n": 2}}}.items()
    assert project.run("test", "list").out.splitlines()[2].split()[-7:] == [
        "1",
        "1",
        "0",
        "0",
        "100%",
        "1.00",
        "subset",
    ]


def test_also_adds_checks_and_evaluations_replaces_them(project):
    polite = {"metric": "contains", "value": "please"}
    cases = [
        case("adds", "x", "x", also=[polite]),
        case("replaces", "x", "y", evaluations=[{**polite, "negate": True}]),
    ]
    project.agent(
        *cases, case("plain", "x", "x"), metrics=[{"metric": "equality"}, {"metric": "bleu", "enabled": False}]
    )
    project.run("test")
    scores = {
        name: [(m["metric_name"], m["score"]) for m in r["metric_results"]]
        for name, r in project.last_results().items()
    }
    assert scores == {
        "adds": [("equality", 1), ("contains", 0)],
        "replaces": [("contains", 1)],
        "plain": [("equality", 1)],
    }


def test_a_case_that_nothing_could_fail_is_shown_as_unchecked(project):
    project.agent(GOOD, case("no truth", "hi"), case("no threshold", "hi", "ho", evaluations=[{"metric": "rouge"}]))
    assert "1 passed, 0 failed, 0 broken, 2 unchecked" in project.run("test").out


def test_an_evaluation_that_applied_to_no_case_of_a_full_run_is_an_error(project):
    project.agent(case("a", "hi"), case("b", "hi"))
    done = project.run("test")
    assert done.code == 4
    assert "equality applied to no case: the case has no ground truth" in done.err
    assert project.run("test", "-n", 1).code == 0


def test_a_grader_may_return_a_bool_a_number_or_a_result_and_nothing_else(project):
    project.write(
        "graders.py",
        """
        from holodeck.lib.test_runner.code_grader import GraderResult
        def grade(ctx):
            return eval(ctx.agent_response)
        """,
    )
    returned = {
        "True": "passed",
        "0.7": "failed",
        "GraderResult(0.1, passed=True, details={'name': ctx.test_case_name})": "passed",
        "float('nan')": "broken",
        "'yes'": "broken",
        "1 / 0": "broken",
    }
    project.agent(
        *(case(text, f"SAY {text}") for text in returned), metrics=[{"grader": "graders:grade", "threshold": 0.8}]
    )
    assert project.run("test").code == 4
    assert project.outcomes() == returned
    scores = [result["metric_results"][0] for result in project.last_results().values()]
    assert [score["score"] for score in scores] == [1, 0.7, 0.1, None, None, None]
    assert scores[2]["details"] == {"name": list(returned)[2]}


def test_turns_share_their_history_and_stop_after_one_breaks(project, model):
    turns = [{"input": "SAY a", "ground_truth": "a"}, {"input": "HTTP 400"}, {"input": "SAY c"}]
    project.agent({"name": "talk", "turns": turns})
    assert project.run("test").code == 3
    assert [message["content"] for message in model.requests[1].body["messages"]] == ["Help.", "SAY a", "a", "HTTP 400"]
    assert [turn["skipped"] for turn in project.last_results()["talk"]["turns"]] == [False, False, True]


@pytest.mark.parametrize(
    ("agent", "file", "outcomes", "code"),
    [
        ("ferry-desk", "agent-v1.yaml", "pffpppp", 1),
        ("ferry-desk", "agent.yaml", "ppfpfpp", 1),
        ("bike-workshop", "agent.yaml", "ppfff", 1),
        # The tool's exception goes back to the model, and the empty reply is scored.
        ("bike-workshop", "agent-errors.yaml", "pbpbf", 3),
        ("seed-library", "agent.yaml", "pfp", 1),
        ("observatory-guide", "agent.yaml", "ppf", 1),
        ("locker-service", "agent.yaml", "pp", 0),
    ],
)
def test_agents_of_the_earlier_release_run_unchanged(project, model, agent, file, outcomes, code):
    if agent == "locker-service" and not shutil.which("node"):
        unavailable("node is not on PATH.")
    project.copy_compat(agent)
    assert project.run("test", file, env={"MODEL_URL": model.url, "MODEL_KEY": "FAKE-KEY-0000"}).code == code
    assert "".join(outcome[0] for outcome in project.outcomes().values()) == outcomes


def test_a_history_of_the_earlier_release_carries_on(project, model):
    project.copy_compat("ferry-desk", with_runs=True)
    assert [run["passed"] for run in project.run("test", "list", "--json").json] == [4, 5]
    project.run("test", env={"MODEL_URL": model.url, "MODEL_KEY": "FAKE-KEY-0000"})
    runs = {run["file"]: run for run in project.run("test", "list", "--json").json}
    assert sorted(run["passed"] for run in runs.values()) == [4, 5, 5]
