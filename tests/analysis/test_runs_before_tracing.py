"""A run from before targets were traced, beside one of the same agent whose tool calls are seen."""

import json

APP = """
import os
from holodeck import h

def answer(message):
    if os.environ.get("IS_TRACED"):
        with h.span("refund", kind="tool"):
            pass
    return "done"
"""


def test_calls_that_an_older_release_could_not_see_are_no_change_in_the_agent(project):
    project.write("app.py", APP)
    project.write("graders.py", "def idle(ctx): return not ctx.tool_invocations")
    project.agent(
        {"name": "expected", "input": "a", "expected_tools": ["refund"]},
        {"name": "graded", "input": "b", "evaluations": [{"grader": "graders:idle"}]},
        {"name": "text", "input": "c", "evaluations": [{"metric": "equality", "value": "done"}]},
        target={"python": "app.py:answer"},
    )
    project.run("test")
    older = project.last_run()
    del older["metadata"]["could_trace"]
    project.run_files()[0].write_text(json.dumps(older))
    project.run("test", "rescore")

    project.write(".env", "IS_TRACED=yes")
    done = project.run("test", "--baseline", "previous")
    assert done.code == 1
    assert "not compared, not traced: expected, graded\n" in done.out
    assert "could not see the agent's tool calls" in done.out
    assert "have no verdict in the baseline, so may have regressed: graded." in done.out
    assert project.run("test", "flaky", "--json").json["recent_changes"] == []
