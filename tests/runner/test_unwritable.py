"""Full disks and folders that refuse. Each gives one notice and the tests' own exit code."""

import json
import os
import re
import resource
from pathlib import Path

import pytest

from holodeck.runs.store import read_run
from tests.support.project import case

APP = """
import os, signal, time
from holodeck import h

def answer(message, prompt):
    h.file("log.txt", message.encode())
    if message == os.environ.get("STOP_AT"):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(30)
    return message
"""


@pytest.fixture
def agent(project):
    project.write("app.py", APP)
    project.agent(case("a", "a", "a"), case("b", "b", "other"), target={"python": "app.py:answer"})


def read_only(*folders, mode=0o500):
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(mode)


def kept_run(done, project):
    assert (done.code, done.err.count("Warning"), "Pass rate" in done.out) == (1, 1, True), done
    path = project.folder / re.search(r"is kept in (.+)", done.err)[1]
    files = [path.with_suffix(".files") / result.outputs[0].file for result in read_run(path).report.results]
    assert [file.read_bytes() for file in files] == [b"a", b"b"]
    return path


def with_files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("mode", [0o500, 0o400, 0])
@pytest.mark.parametrize("folder", ["results", "results/helper"])
def test_a_run_and_its_recorded_files_outlive_a_read_only_results_folder(project, agent, forks, folder, mode):
    read_only(project.folder / folder, project.folder / ".holodeck", mode=mode)
    kept_run(forks.run(project, "test", unprivileged=True), project)


def test_with_a_read_only_home_too_the_run_is_kept_among_the_temporary_files(project, agent, forks, own_home, tmp_path):
    (spare := tmp_path / "tmp").mkdir()
    read_only(project.folder, own_home)
    done = forks.run(project, "test", "--cache", "-o", "report.md", env={"TMPDIR": str(spare)}, unprivileged=True)
    assert list(spare.iterdir()) == [kept_run(done, project).parent]
    assert "could not write report.md: Permission denied" in done.err


def test_an_interrupted_run_that_is_kept_elsewhere_can_still_be_resumed(project, agent, forks):
    read_only(project.results)
    done = forks.run(project, "test", "-j", 1, env={"STOP_AT": "b"}, unprivileged=True)
    assert (done.code, "Finish it with --resume" in done.out) == (130, True)
    project.results.chmod(0o700)
    assert "1 case left" in forks.run(project, "test", "--resume").out
    assert project.outcomes() == {"a": "passed", "b": "failed"}


def test_reports_that_cannot_be_written_give_one_notice_that_names_the_run(project, agent, forks):
    project.write("protected.md", "mine").chmod(0o400)
    outputs = ["/dev/full", "agent.yaml/r.md", ".", "x" * 300, "protected.md", "fine.md"]
    done = forks.run(project, "test", *(f"--output={path}" for path in outputs), unprivileged=True)
    assert kept_run(done, project) == project.run_files()[0]
    assert (done.err.count("could not write"), "protected.md, which is not of this run" in done.err) == (5, True)
    assert ((project.folder / "protected.md").read_text(), (project.folder / "fine.md").exists()) == ("mine", True)


def test_a_report_goes_through_a_link_to_standard_output_or_into_the_only_writable_file(project, agent, forks):
    (real := project.write("real.json", "old")).chmod(0o600)
    (project.folder / "link.json").symlink_to(real)
    only = project.write("locked/only.json", "old")
    read_only(only.parent)
    done = forks.run(project, "test", "-o", "link.json", "-o", only, "-o", "/dev/stdout", unprivileged=True)
    assert (done.err, "EvalRun persisted" in done.out, '"case_id"' in done.out) == ("", True, True)
    assert json.loads(real.read_bytes()) == json.loads(only.read_bytes())
    assert real.stat().st_mode & 0o777 == 0o600


def test_when_every_disk_fills_up_during_the_run_the_journal_keeps_it(project, agent, forks):
    forks.run(project, "test")
    room = (first := project.run_files()[0]).stat().st_size - 200
    old = project.write("report.html", "old")
    done = project.run("test", "-o", old, preexec_fn=with_files_up_to(room))
    assert (done.code, len(done.err.splitlines()), old.read_text()) == (1, 1, "old")
    assert (project.folder / re.search(r"--resume` saves it. Its answers are kept in (.+)", done.err)[1]).exists()
    assert sorted(project.results.iterdir()) == [first.with_suffix(".files"), first]
    assert "0 cases left" in forks.run(project, "test", "--resume").out
    assert (len(project.run_files()), project.outcomes()) == (2, {"a": "passed", "b": "failed"})


def test_with_no_room_anywhere_the_verdict_still_comes(project):
    project.agent(case("a", "SAY a", "a"))
    done = project.run("test", "--cache", "-o", "r.md", preexec_fn=with_files_up_to(0))
    assert (done.code, len(done.err.splitlines()), "Pass rate" in done.out) == (0, 1, True)
    assert "No other folder could be written" in done.err
    assert [path.name for path in project.folder.rglob("*") if path.is_file()] == ["agent.yaml"]


def test_a_full_disk_under_the_log_and_the_output_changes_nothing(project, agent):
    with Path("/dev/full").open("wb") as full:
        env = {"HOLODECK_LOG_FILE": full.name}
        done = project.run("test", "-v", env=env, stdout=full)
    assert (done.code, len(project.run_files())) == (1, 1)


def test_a_report_may_not_overwrite_the_agent_file_under_another_name(project, agent, forks):
    os.link(project.folder / "agent.yaml", project.folder / "Agent.yaml")  # As one file is on macOS and Windows.
    assert "would overwrite" in forks.run(project, "test", "-o", "Agent.yaml").err
