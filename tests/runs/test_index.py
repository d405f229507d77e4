import json
import os
import subprocess

import pytest

from holodeck.config.user_dirs import cache_folder
from holodeck.runs import index
from holodeck.runs.index import RunIndex
from holodeck.runs.store import read_head
from tests.support.histories import results, write_run


@pytest.fixture
def folder(tmp_path):
    write_run(tmp_path / "runs", results("ppf"), hour=1)
    write_run(tmp_path / "runs", results("pfb"), hour=0)
    return tmp_path / "runs"


def passes(history):
    return [run.tally.passed for run in history.runs]


def test_a_file_is_parsed_once_across_processes(folder, monkeypatch):
    first = RunIndex(folder, "helper").history()
    monkeypatch.setattr(index, "read_head", None)
    second = RunIndex(folder, "helper").history()
    assert [vars(run) for run in second.runs] == [vars(run) for run in first.runs]
    assert [(attempt.outcome, attempt.scores) for attempt in second.runs[0].attempts] == [
        ("passed", {"bleu": 1}),
        ("failed", {"bleu": 0}),
        ("broken", {}),
    ]


def test_added_edited_and_deleted_files_show(folder):
    runs = RunIndex(folder, "helper")
    assert runs.history() is runs.history()
    added = write_run(folder, results("ppp"), hour=2, version="v1")
    assert passes(runs.history()) == [1, 2, 3]
    before = added.stat()
    write_run(folder, results("ppp"), hour=2, version="v2")
    os.utime(added, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert runs.history().runs[-1].prompt_version == "v2"
    added.unlink()
    assert passes(runs.history()) == passes(RunIndex(folder, "helper").history()) == [1, 2]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "empty"),
        ('{"report": {"agent', "cut off"),
        ("[]", "not a run file"),
        ('{"report": 1}', "not a run file"),
        ("{\n<<<<<<< ours\n=======\n>>>>>>> theirs\n}", "merge conflict"),
        (json.dumps({"schema_version": 99}), "newer HoloDeck"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_skipped_and_logged(folder, caplog, content, reason):
    (folder / "bad.json").write_text(content)
    history = RunIndex(folder, "helper").history()
    assert passes(history) == [1, 2]
    assert [skipped.file for skipped in history.skipped] == ["bad.json"]
    assert reason in history.skipped[0].reason
    assert "bad.json" in caplog.text


def test_agents_that_share_a_folder_are_told_apart(folder):
    write_run(folder, results("p"), hour=5, agent="Helper!")
    history = RunIndex(folder, "helper").history()
    assert (passes(history), history.other_agents) == ([1, 2], ["Helper!"])


def test_a_damaged_cache_costs_only_time(folder):
    RunIndex(folder, "helper").history()
    (database,) = (cache_folder() / "index").glob("*.sqlite")
    database.write_bytes(b"not a database" * 100)
    assert passes(RunIndex(folder, "helper").history()) == [1, 2]


def test_a_cache_that_cannot_be_made_costs_only_time(folder, own_home):
    (own_home / "cache").write_text("a file in the way")
    assert passes(RunIndex(folder, "helper").history()) == [1, 2]


def test_a_cache_filled_for_another_process_spares_it_every_file(folder, monkeypatch):
    (folder / "cut.json").write_text("{")
    RunIndex(folder, "helper").fill_cache()
    read = []
    monkeypatch.setattr(index, "read_head", lambda path: read.append(path.name) or read_head(path))
    history = RunIndex(folder, "helper").history()
    assert (passes(history), read, [file for file, _ in history.skipped]) == ([1, 2], ["cut.json"], ["cut.json"])


def test_two_processes_share_the_work_of_indexing(folder, monkeypatch):
    def read_while_another_fills(path):
        read.append(path.name)
        if len(read) == 1:
            RunIndex(folder, "helper").fill_cache()
        return read_head(path)

    read = []
    monkeypatch.setattr(index, "_BATCH", 1)
    monkeypatch.setattr(index, "read_head", read_while_another_fills)
    assert passes(RunIndex(folder, "helper").history()) == [1, 2]
    first, last = sorted(path.name for path in folder.glob("*.json"))
    assert read == [first, last, first]


def test_a_run_that_git_checks_out_shows_as_it_is_on_that_branch(folder):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t.test", *arguments], cwd=folder, check=True)

    runs = RunIndex(folder, "helper")
    git("init", "-q")
    for version in ("v1", "v2"):
        write_run(folder, results("ppp"), hour=2, version=version)
        git("add", ".")
        git("commit", "-qm", version)
        assert runs.history().runs[-1].prompt_version == version
    git("checkout", "-q", "HEAD~")
    assert [each.history().runs[-1].prompt_version for each in (runs, RunIndex(folder, "helper"))] == ["v1", "v1"]
