"""A run from before targets were traced, beside one of the same agent whose tool calls are seen."""

import json

from holodeck.analysis.comparison import NOT_TRACED, compare
from holodeck.analysis.sides import run_side, span_side
from holodeck.reports.figures import pass_rate_figure
from holodeck.reports.html.overview import scoring_notice
from holodeck.runs.format import EvalRun
from holodeck.runs.indexing import entry_of

APP = """
import os
from holodeck import h

def answer(message):
    if os.environ.get("IS_TRACED"):
        with h.span("refund", kind="tool"):
            pass
        return "done"
    return {"text": "done", "tool_calls": []}
"""


def run_as_an_older_release(project):
    project.run("test")
    older = project.last_run()
    del older["metadata"]["could_trace"]
    project.run_files()[0].write_text(json.dumps(older))


def test_calls_that_an_older_release_could_not_see_are_no_change_in_the_agent(project):
    project.write("app.py", APP)
    project.write("graders.py", "def idle(ctx): return not ctx.tool_invocations")
    project.agent(
        {"name": "expected", "input": "a", "expected_tools": ["refund"]},
        {"name": "graded", "input": "b", "evaluations": [{"grader": "graders:idle"}]},
        {"name": "text", "input": "c", "evaluations": [{"metric": "equality", "value": "done"}]},
        target={"python": "app.py:answer"},
    )
    run_as_an_older_release(project)
    project.run("test", "rescore")

    project.write(".env", "IS_TRACED=yes")
    done = project.run("test", "--baseline", "previous")
    assert done.code == 1
    assert "not compared, not traced: expected, graded\n" in done.out
    assert "could not see the agent's tool calls" in done.out
    assert "have no verdict in the baseline, so may have regressed: graded." in done.out
    assert project.run("test", "flaky", "--json").json["recent_changes"] == []


def test_the_pass_rate_has_no_line_from_an_untraced_run_to_a_traced_one(project):
    project.write("app.py", APP)
    project.agent({"input": "a", "expected_tools": ["refund"]}, target={"python": "app.py:answer"})
    run_as_an_older_release(project)
    project.run("test", env={"IS_TRACED": "yes"})
    runs = [entry_of(path.stem, EvalRun.model_validate_json(path.read_bytes())) for path in project.run_files()]
    assert [line.y for line in pass_rate_figure(runs).data] == [(0,), (100,)]


RAG_APP = """
import os
from holodeck import h

def answer(message):
    if os.environ.get("IS_TRACED"):
        with h.span("search", kind="retrieval") as span:
            span.output = ["In 5 days."]
        with h.span("refund", kind="tool"):
            pass
        return "done"
    return {"text": "done", "tool_calls": []}
"""


def test_judges_conversations_pooled_runs_and_charts_take_tracing_for_no_change(project, model):
    project.write("app.py", RAG_APP)
    project.write("graders.py", "def idle(ctx): return not ctx.tool_invocations")
    faithful = {"type": "rag", "metric_type": "faithfulness", "threshold": 0.5}
    done = {"metric": "equality", "value": "done"}
    project.agent(
        {"name": "judged", "input": "a", "evaluations": [faithful, done]},
        {"name": "given", "input": "b", "retrieval_context": ["In 5 days."], "evaluations": [faithful, done]},
        {"name": "talk", "turns": [{"input": "c", "expected_tools": []}]},
        {"name": "graded", "input": "d", "evaluations": [{"grader": "graders:idle"}]},
        target={"python": "app.py:answer"},
    )
    run_as_an_older_release(project)
    project.write(".env", "IS_TRACED=yes")
    project.run("test")
    project.run("test")
    before, first, second = (
        entry_of(path.stem, EvalRun.model_validate_json(path.read_bytes())) for path in project.run_files()
    )

    assert compare(run_side(before), run_side(first)).not_compared == dict.fromkeys(
        ["judged", "talk", "graded"], NOT_TRACED
    )
    pooled = compare(span_side([before, first]), run_side(second))
    assert len(pooled.pairs) == 4 and not any(pooled.differences)
    assert "could not see" in str(scoring_notice([before, first]))
    assert scoring_notice([first, second]) is None
