"""v1/lenient/run.json is release 1.0's run of the agent beside it, whose wrong answers all passed.

v1/killed/journal.jsonl is what it left when it was killed at the last case of the agent beside that.
"""

import json
import shutil
from pathlib import Path

LENIENT = Path(__file__).parent / "v1" / "lenient"
KILLED = LENIENT.with_name("killed")


def test_stricter_checks_do_not_look_like_a_worse_agent_and_rescoring_brings_a_run_up_to_date(project):
    shutil.copytree(LENIENT, project.folder, dirs_exist_ok=True)
    shutil.copy(LENIENT / "run.json", project.write("results/helper/1.0.json", ""))
    for _ in range(2):  # A rerun does not turn the gate green.
        done = project.run("test", "--baseline", "previous")
        assert (done.code, "regressed" in done.out, "Worse" in done.out, "edited" in done.out) == (
            1,
            False,
            False,
            False,
        )
        assert "run `holodeck test rescore 1.0`" in done.out
        assert "cannot tell whether the agent changed: sum 1, " in done.out
    compared = project.run("test", "compare", "1.0", "latest", "--json").json
    assert set(compared["not_compared_because"].values()) == {"scored differently"}
    assert ("thought" in compared["not_compared"], "graded" in compared["not_compared"]) == (True, False)
    assert "accept_thousands" not in project.run("test", "compare", "1.0", "latest").out
    today = project.last_run()

    assert project.run("test", "rescore", "1.0").code == 1
    rescored = project.last_run()
    for key in ("case_id", "case_hash", "outcome", "agent_response"):
        assert [each[key] for each in rescored["report"]["results"]] == [
            each[key] for each in today["report"]["results"]
        ]
    assert rescored["metadata"]["setup_hash"] == today["metadata"]["setup_hash"]
    done = project.run("test", "--baseline", project.run_files()[-1].stem)
    assert (done.code, "No case changed" in done.out, "not compared" in done.out) == (0, True, False)


def test_an_older_run_with_thinking_in_an_earlier_turn_is_not_compared(project):
    project.write("app.py", "def answer(message): return '<think>No.</think>yes' if message == 'a' else 'yes'")
    project.write("graders.py", "def exact(ctx): return ctx.agent_response == 'yes'")
    metrics = [{"type": "code", "grader": "graders:exact"}]
    project.agent({"turns": [{"input": "a"}, {"input": "b"}]}, metrics=metrics, target={"python": "app.py:answer"})
    project.run("test")
    run = project.last_run()
    run["metadata"]["scoring_version"] = 1
    run["report"]["results"][0] |= {"passed": False, "outcome": "failed"}
    run["report"]["results"][0]["turns"][0]["response"] = "<think>No.</think>yes"
    project.run_files()[0].write_text(json.dumps(run))
    assert "scored differently" in project.run("test").out


def test_a_killed_run_is_resumed_with_its_answers_scored_again_unless_a_case_has_changed(project):
    shutil.copytree(KILLED, project.folder, dirs_exist_ok=True)
    journal = project.write(".holodeck/helper/journal/1.0.jsonl", (KILLED / "journal.jsonl").read_text())
    written = (KILLED / "agent.yaml").read_text()
    project.write("agent.yaml", written.replace("'71'", "'1'"))
    refused = project.run("test", "--resume")
    assert (refused.code, "the cases have changed" in refused.err) == (2, True)

    project.write("agent.yaml", written)
    stopped = project.run("test", "--resume", env={"INTERRUPT": "yes"})
    assert ("Its answers are kept" in stopped.err, project.run_files()) == (True, [])
    done = project.run("test", "--resume")
    assert [line for line in (done.out + done.err).splitlines() if line.startswith("asked")] == ["asked last"]
    assert not journal.exists()
    resumed = project.last_run()
    assert [each["outcome"] for each in resumed["report"]["results"]] == ["failed", "passed", "broken", "passed"]
    project.run("test")
    fresh = project.last_run()
    for key in ("complete", "scoring_version", "suite_hash"):
        assert resumed["metadata"][key] == fresh["metadata"][key]
    hashes = [[each["case_hash"] for each in run["report"]["results"]] for run in (resumed, fresh)]
    assert hashes[0] == hashes[1]


def test_an_interrupted_run_is_resumed_too(project):
    shutil.copytree(LENIENT, project.folder, dirs_exist_ok=True)
    run = json.loads((LENIENT / "run.json").read_bytes())
    run["metadata"] |= {"complete": False, "planned": [each["case_id"] for each in run["report"]["results"]]}
    run["report"]["results"].pop()
    project.write("results/helper/1.0.json", json.dumps(run))
    assert project.run("test", "--resume").code == 1
    resumed = project.last_run()
    assert (resumed["metadata"]["supersedes"], resumed["report"]["summary"]["passed"]) == (["1.0"], 3)
