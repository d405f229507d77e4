import json
import os
import pty
import re
import subprocess

import pytest

from holodeck import EvalRun
from tests.support.project import COMPAT, case

GOOD, BAD = case("good", "SAY yes", "yes"), case("bad", "SAY no", "yes")


def test_a_run_leaves_exactly_one_file_and_says_where(project):
    project.agent(GOOD, BAD, name="Help Desk/2")
    done = project.run("test")
    (path,) = project.folder.glob("results/*/*")
    assert re.fullmatch(
        r"results/help-desk-2/\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}Z\.json", str(path.relative_to(project.folder))
    )
    assert done.out.splitlines()[-1] == f"EvalRun persisted: results/help-desk-2/{path.name}"
    assert (done.code, done.err) == (1, "")
    assert re.search(r"expected +yes\n +actual +no\n", done.out)
    assert "\x1b" not in done.out
    assert not list(project.folder.rglob("*.jsonl"))


def test_the_file_round_trips_and_keeps_every_key_of_the_earlier_format(project):
    project.agent(GOOD, model={"temperature": 0.7, "api_key": "short"}, observability={"service_name": "s"})
    subprocess.run(["git", "init", "-q"], cwd=project.folder, check=True)
    commit = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "a", "--allow-empty"]
    subprocess.run(commit, cwd=project.folder, check=True)
    done = project.run("test", "agent.yaml", "--label", "first try")
    assert "not applied: observability" in done.err
    project.agent(GOOD, model={"temperature": 0.2})

    text = project.run_files()[0].read_text(encoding="utf-8")
    run, ours = EvalRun.model_validate_json(text), json.loads(text)
    assert json.loads(run.model_dump_json()) == ours
    metadata = run.metadata
    assert (metadata.agent_config.model.temperature, metadata.agent_config.observability.service_name) == (0.7, "s")
    assert ours["metadata"]["agent_config"]["model"]["api_key"] == "***"
    assert (metadata.cli_args, metadata.label) == (["test", "agent.yaml", "--label", "first try"], "first try")
    assert (len(metadata.git_commit), metadata.prompt_text, metadata.complete) == (40, "Help.", True)

    theirs = json.loads(next(COMPAT.glob("runs/ferry-desk/*")).read_bytes())
    result = ["report", "results", 0]
    for path in (
        ["report"],
        ["report", "summary"],
        result,
        [*result, "metric_results", 0],
        ["metadata", "agent_config"],
        ["metadata"],
    ):
        old, new = theirs, ours
        for step in path:
            old, new = old[step], new[step]
        assert set(old) <= set(new)


def test_output_is_written_as_well(project):
    project.agent(GOOD, case("tools", "hi", expected_tools=[{"name": "f", "args": {"a": 1}}]))
    assert project.run("test", "--output", "new/report.json").code == 1
    assert json.loads((project.folder / "new/report.json").read_bytes()) == project.last_run()["report"]
    project.run("test", "run", "--output", "report.md")
    project.run("test", "--output", "report.txt", "--format", "markdown")
    for name in ("report.md", "report.txt"):
        headings = re.findall(r"^#{1,3} .*", (project.folder / name).read_text(encoding="utf-8"), re.M)
        assert headings == [
            "# Test Report: helper",
            "## Summary",
            "### Average Metric Scores",
            "### Failures by Cause",
            "## Test Results",
            "### Test: good",
            "### Test: tools",
            "## Report Summary",
        ]
    assert len(project.run_files()) == 3


def test_no_cases_means_no_file(project):
    project.agent()
    assert project.run("test").code == 0
    assert not (project.folder / "results").exists()


def test_quiet_prints_only_the_summary(project):
    project.agent(GOOD, BAD)
    done = project.run("test", "-q")
    assert done.out.startswith("1 passed, 1 failed, 0 broken of 2 cases")
    assert "persisted" not in done.out
    assert len(project.run_files()) == 1


def test_verbose_prints_every_failure_and_debug_logs(project):
    project.agent(*(case(f"c{n}", "SAY no", "yes") for n in range(25)))
    brief = project.run("test").out
    assert "c9 and 15 more" in brief
    assert "c24" not in brief
    done = project.run("test", "-v", env={"HOLODECK_LOG_FILE": "run.log"})
    assert done.out.count("✗ failed") == 25
    assert "Debug: c24: failed" in done.err
    assert "c24: failed" in (project.folder / "run.log").read_text()


def test_paths_resolve_from_the_agent_and_frontmatter_never_reaches_the_model(project, model):
    project.write("prompts/p.md", "---\nversion: 1.10\n---\nBe brief.")
    project.write("cases.yaml", "- {input: SAY 007, ground_truth: 007}")
    project.write(".env", "NAME=from-dotenv")
    project.agent(instructions={"file": "prompts/p.md"}, test_cases_file="cases.yaml", model={"name": "${NAME}"})
    assert project.run("test", "project/agent.yaml", cwd=project.folder.parent).code == 0
    assert model.requests[0].body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert project.last_run()["metadata"]["params"] == {
        "model": "from-dotenv",
        "provider": "openai_compatible",
        "prompt_version": "1.10",
    }


def test_the_prompt_flag_replaces_the_instructions(project, model):
    project.write("other.md", "---\nversion: b\n---\nOther.")
    project.agent(GOOD)
    project.run("test", "--prompt", "other.md")
    assert model.requests[0].body["messages"][0]["content"] == "Other."
    assert project.last_run()["metadata"]["agent_config"]["instructions"]["file"] == "other.md"


@pytest.mark.parametrize(("flags", "at_once"), [((), 8), (("--concurrency", 3), 3), (("--parallel-test-cases", 1), 1)])
def test_cases_overlap_but_are_reported_in_file_order(project, model, flags, at_once):
    names = [f"c{n}" for n in range(9)]
    project.agent(*(case(name, f"SLEEP {0.38 - n * 0.02:.2f} SAY x", "x") for n, name in enumerate(names)))
    assert project.run("test", *flags).code == 0
    assert (list(project.outcomes()), model.most_at_once) == (names, at_once)


def test_limit_makes_a_subset_that_later_runs_are_not_compared_with(project):
    project.agent(GOOD, BAD)
    project.run("test")
    assert project.run("test", "-n", 1).code == 0
    metadata = project.last_run()["metadata"]
    assert (metadata["subset"], len(metadata["agent_config"]["test_cases"])) == (True, 1)
    assert "No case changed since the earlier run.\n" in project.run("test").out


def test_the_change_since_the_last_run_names_the_cases(project):
    project.write("answer.txt", "yes")
    tool = project.function_tool("look", "def look(): return open('answer.txt').read()")
    project.agent(*(case(f"c{n}", "CALL look {}", "yes") for n in range(6)), tools=[tool])
    project.run("test")
    project.write("answer.txt", "no")
    out = project.run("test").out
    assert "Worse than the earlier run: 6 cases regressed" in out
    assert "regressed: c0, c1," in out


def test_hashes_follow_what_can_change_an_answer_or_a_verdict(project):
    def hashes(
        source="def f(): return helper.X", helper="X = 1", grader="def g(ctx): return True", truth="yes", **more
    ):
        project.write("helper.py", helper)
        project.write("graders.py", grader)
        tool = project.function_tool("f", f"import helper\n{source}")
        project.agent(case("a", "SAY yes", truth), metrics=[{"grader": "graders:g"}], tools=[tool], **more)
        project.run("test")
        return project.last_run()["metadata"]["setup_hash"], project.last_results()["a"]["case_hash"]

    base = hashes()

    def changed(**edits):
        return tuple(new != old for new, old in zip(hashes(**edits), base, strict=True))

    assert changed(execution={"llm_timeout": 9}, description="d", model={"api_key": "another-key"}) == (False, False)
    assert changed(model={"temperature": 1}) == changed(helper="X = 22") == (True, False)
    assert changed(instructions={"inline": "Help!"}) == (True, False)
    assert changed(truth="no") == changed(grader="def g(ctx): return False") == (False, True)


def test_on_a_terminal_there_is_a_bar_with_counts_and_time_left(project):
    project.agent(*(case(f"c{n}", "SLEEP 0.3 SAY x", "x") for n in range(3)))
    ours, theirs = pty.openpty()
    process = project.start("test", "-j", 1, stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    seen = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        while b"persisted" not in seen:
            seen += terminal.read(4096)
    assert project.finish(process).code == 0
    assert re.search(r"━.*1/3  1 passed, 0 failed, 0 broken, about \d+ s left", seen.decode())


def test_a_models_text_cannot_drive_the_terminal_or_crash_a_narrow_one(project, model):
    reply = {"choices": [{"message": {"content": "\x1b]0;title\x07 [red]日本[/red] \ud83d"}}]}
    model.faults = [{"text": json.dumps(reply)}]
    project.agent(GOOD)
    done = project.run("test", env={"PYTHONIOENCODING": "latin-1"})
    assert done.code == 1
    assert r"\x1b]0;title\x07 [red]\u65e5\u672c[/red] \ufffd" in done.out
