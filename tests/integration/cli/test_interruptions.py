import json
import signal

import pytest

from tests.support.project import case, wait_until

CASES = [case("quick", "SAY x", "x"), case("slow", "SLEEP 60", "x"), case("also quick", "SAY x", "x")]


def journal_lines(project):
    return [line for path in project.folder.rglob("*.jsonl") for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGINT, signal.SIGINT]])
def test_an_interrupted_run_saves_what_is_done_as_incomplete(project, signals):
    project.agent(*CASES)
    process = project.start("test", "-o", "report.md")
    wait_until(lambda: len(journal_lines(project)) == 3)
    for number in signals:
        process.send_signal(number)
    done = project.finish(process)
    assert done.code == 130
    assert "Interrupted after 2 of 3 cases" in done.out
    assert project.outcomes() == {"quick": "passed", "also quick": "passed"}
    assert project.last_run()["metadata"]["complete"] is False
    assert not journal_lines(project)
    assert "stopped after 2 of 3 cases" in (project.folder / "report.md").read_text()


def test_with_nothing_finished_nothing_is_saved(project, model):
    project.agent(CASES[1])
    process = project.start("test")
    wait_until(lambda: model.requests)
    process.send_signal(signal.SIGINT)
    assert (project.finish(process).code, project.run_files()) == (130, [])


def test_finished_answers_outlive_a_kill_in_a_journal_that_git_ignores(project):
    project.agent(*CASES)
    process = project.start("test")
    wait_until(lambda: len(journal_lines(project)) == 3)
    process.kill()
    project.finish(process)
    assert sorted(json.loads(line)["case_id"] for line in journal_lines(project)[1:]) == ["also quick", "quick"]
    assert (project.folder / ".holodeck/helper/journal/.gitignore").read_text() == "*\n"
    assert not project.run_files()
