"""No process outlives the run that started it, however the run ends and whatever the process is doing."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from holodeck.lifeline import kept_by_us
from tests.support.project import case, wait_until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
STUBBORN = "trap '' TERM; sleep 600 & touch begun; sleep 600"
# The library's faults and timing alone: this one never finishes loading its model.
LOADING = """
import pathlib, time, unittest.mock
CommonParams = unittest.mock.Mock
def Server(params):
    pathlib.Path("begun").touch()
    time.sleep(600)
"""


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_children_end(project, pid, number):
    wait_until((project.folder / "begun").exists)
    children = psutil.Process(pid).children(recursive=True)
    assert children
    os.kill(pid, number)
    try:
        wait_until(lambda: not any(map(is_alive, children)), 15)
    finally:
        for child in filter(is_alive, children):
            child.kill()


@pytest.mark.parametrize("number", SIGNALS)
def test_the_embedded_model_ends_with_the_run_even_while_it_loads(project, forks, number):
    project.write("library/xllamacpp.py", LOADING)
    project.write("model.gguf", "")
    project.agent(case("a", "Hi.", "x"), model={"provider": "local", "name": "model.gguf", "endpoint": None})
    fork = forks.start(project, "test", env={"PYTHONPATH": str(project.folder / "library")})
    assert_children_end(project, fork.pid, number)
    assert forks.finish(fork).code == (-number if number == signal.SIGKILL else 130)


def test_a_kept_program_has_its_own_pipes_and_exit_code():
    done = subprocess.run(kept_by_us(["sh", "-c", "cat; exit 7"]), input=b"hello", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"hello", b"")


def test_a_kept_program_that_ignores_sigterm_ends_with_what_it_started(project):
    start = "import subprocess, sys, holodeck.lifeline as l; subprocess.run(l.kept_by_us(sys.argv[1:]))"
    with subprocess.Popen([sys.executable, "-c", start, "sh", "-c", STUBBORN], cwd=project.folder) as parent:
        assert_children_end(project, parent.pid, signal.SIGKILL)
