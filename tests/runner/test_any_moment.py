"""A run that is interrupted, and then its `--resume`, at seeded moments."""

import hashlib
import json
import random
import signal
from collections import Counter
from xml.etree import ElementTree

import pytest

from holodeck.runs.store import read_run
from tests.support.project import Project, case

NAMES = ["a", "b", "c", "d"]
REPORTS = ("-o", "report.json", "-o", "junit.xml")
APP = """
import os, pathlib
from holodeck import h

def answer(message, prompt):
    with pathlib.Path(__file__).with_name("asked").open("a") as asked:
        print(os.getpid(), message, file=asked)
    h.file("shared.txt", b"the same in every attempt")
    h.file("own.txt", message.encode())
    return message
"""
SIGNALS = {
    "Ctrl+C": lambda seeded: [(seeded.choice([0, seeded.random() / 200]), signal.SIGINT)],
    "Ctrl+C twice": lambda seeded: [(0, signal.SIGINT), (seeded.random() / 100, signal.SIGINT)],
    "SIGTERM": lambda seeded: [(seeded.choice([0, seeded.random() / 200]), signal.SIGTERM)],
    "kill -9": lambda _: [(0, signal.SIGKILL)],
}


def new_project(folder):
    project = Project(folder)
    project.write("app.py", APP)
    project.agent(*(case(name, name, name) for name in NAMES), target={"python": "app.py:answer"})
    return project


def assert_nothing_is_partial(project):
    for path in project.run_files():
        for result in read_run(path).report.results:
            assert [(path.with_suffix(".files") / each.file).is_file() for each in result.outputs] == [True, True]
    for path in project.folder.glob("results/*/*Z.files/*"):
        assert hashlib.sha256(path.read_bytes()).hexdigest().startswith(path.stem)
    for name, parse in (("report.json", json.loads), ("junit.xml", ElementTree.fromstring)):
        if (project.folder / name).exists():
            parse((project.folder / name).read_bytes())


def assert_no_finished_answer_was_asked_for_again(project):
    """With one case at a time, an attempt has finished once the same process begins another."""
    asked = [line.split() for line in (project.folder / "asked").read_text().splitlines()]
    for index, (process, name) in enumerate(asked[:-1]):
        if asked[index + 1][0] == process:
            assert name not in [later for _, later in asked[index + 1 :]], asked


def litter(project):
    return [path for pattern in ("results/*/*tmp*", ".holodeck/*/journal/2*") for path in project.folder.glob(pattern)]


def finish(forks, project):
    """As a user would. Every answer must then count exactly once."""
    done = forks.run(project, "test", "-j", 1, "--resume")
    if "no incomplete run" in done.err and not project.run_files():
        done = forks.run(project, "test", "-j", 1)
    assert done.code == 0 or "no incomplete run" in done.err, done
    runs = {path.stem: read_run(path) for path in project.run_files()}
    replaced = {run_id for run in runs.values() for run_id in run.metadata.supersedes}
    (run,) = [run for run_id, run in runs.items() if run_id not in replaced]
    assert [(result.case_id, result.outcome) for result in run.report.results] == [(name, "passed") for name in NAMES]
    assert run.metadata.complete
    assert_nothing_is_partial(project)
    assert_no_finished_answer_was_asked_for_again(project)
    assert {path.stem for path in project.folder.glob("results/*/*.files")} == set(runs)
    assert all(path.suffix == ".files" or not path.stat().st_size for path in litter(project))  # See `_TIME_TO_LOCK_S`.


@pytest.mark.parametrize(("how", "moments"), [("Ctrl+C", 20), ("Ctrl+C twice", 20), ("SIGTERM", 20), ("kill -9", 50)])
def test_at_no_moment_is_a_file_partial_or_an_answer_lost_or_counted_twice(forks, tmp_path, how, moments):
    seeded, states = random.Random(how), Counter()
    forks.finish(whole := forks.start(new_project(tmp_path / "whole"), "test", "-j", 1, *REPORTS, moment=0))
    while states.total() < moments:
        project, resume = new_project(tmp_path / f"{states.total()}-{seeded.random()}"), []
        for _ in range(5):
            moment, signals = seeded.randint(1, whole.steps), SIGNALS[how](seeded)
            print(project.folder.name, resume, moment, signals)
            fork = forks.start(project, "test", "-j", 1, *REPORTS, *resume, moment=moment, signals=signals)
            done = forks.finish(fork)
            assert_nothing_is_partial(project)
            has_ended = any(read_run(path).metadata.complete for path in project.run_files())
            if fork.met_its_moment:
                states[
                    "after the end" if has_ended else "midway" if litter(project) or project.run_files() else "early"
                ] += 1
                # Before the handlers are in place and after, a signal does what it does to any program.
                assert done.code in (130, -signals[0][1], 0 if has_ended else 130, 2 if resume else 130), done
                assert how == "kill -9" or not litter(project)
            if has_ended:
                break
            resume = ["--resume"] if project.run_files() or any(project.folder.rglob("*.jsonl")) else []
        finish(forks, project)
    assert set(states) == {"early", "midway", "after the end"}


def test_an_interruption_ends_a_sweep_even_while_a_run_is_saved(forks, tmp_path):
    command = "test", "--sweep", "temperature=0,1", *REPORTS
    forks.finish(whole := forks.start(new_project(tmp_path / "whole"), *command, moment=0))
    saved = []
    for moment in range(whole.steps // 3, whole.steps // 2, 12):
        project = new_project(tmp_path / str(moment))
        assert forks.run(project, *command, moment=moment, signals=[(0, signal.SIGTERM)]).code == 130
        saved.append([read_run(path).metadata.complete for path in project.run_files()])
    assert ([True] in saved, [True, True] in saved) == (True, False)


def test_a_killed_rescoring_leaves_no_run_to_resume(forks, tmp_path):
    forks.run(project := new_project(tmp_path), "test")
    project.write("checks.py", "import os\ndef fatal(context): os.kill(os.getpid(), 9)")
    project.agent(
        *(case(n, n) for n in NAMES), target={"python": "app.py:answer"}, metrics=[{"grader": "checks:fatal"}]
    )
    assert (forks.run(project, "test", "rescore").code, bool(litter(project))) == (-signal.SIGKILL, True)
    assert ("no incomplete run" in forks.run(project, "test", "--resume").err, litter(project)) == (True, [])


def test_twenty_runs_at_once_give_twenty_files(forks, tmp_path):
    project = new_project(tmp_path)
    started = [forks.start(project, "test", "--cache", "--label", number, "-o", "report.json") for number in range(20)]
    note = "--cache applies only to the judges. A target is always called, since it may have changed.\n"
    assert [(done.code, done.err) for done in map(forks.finish, started)] == [(0, note)] * 20
    assert sorted(int(read_run(path).metadata.label) for path in project.run_files()) == list(range(20))
    assert len(forks.run(project, "test", "list", "--json").json) == 20
    assert json.loads((project.folder / "report.json").read_bytes())["summary"]["passed"] == len(NAMES)
    assert not litter(project)
