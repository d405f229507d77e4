"""No process outlives the run that started it, however the run ends and whatever the process is doing."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from holodeck.usercode.supervisor import supervised
from tests.support.project import case, free_port, wait_until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
STUBBORN = "trap '' TERM; sleep 600 & touch begun; sleep 600"
BUSY = """
import pathlib, time
from mcp.server import MCPServer
server = MCPServer("busy")
@server.tool()
def work() -> str:
    pathlib.Path("begun").touch()
    time.sleep(600)
server.run()
"""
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


@pytest.mark.parametrize("number", SIGNALS)
def test_an_mcp_server_that_never_answers_ends_with_the_run(project, forks, number):
    server = {"name": "s", "type": "mcp", "description": "A server.", "command": "sh", "args": ["-c", STUBBORN]}
    project.agent(case("a", "SAY a", "a"), tools=[server])
    fork = forks.start(project, "test")
    assert_children_end(project, fork.pid, number)
    assert forks.finish(fork).code == (-number if number == signal.SIGKILL else 130)


def test_an_mcp_server_that_is_busy_with_a_call_ends_with_a_killed_run(project, forks):
    project.write("server.py", BUSY)
    server = {"name": "s", "type": "mcp", "description": "A server.", "command": sys.executable, "args": ["server.py"]}
    project.agent(case("a", "CALL work {}", "a"), tools=[server])
    fork = forks.start(project, "test")
    assert_children_end(project, fork.pid, signal.SIGKILL)
    forks.finish(fork)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_dashboard_that_is_still_starting_ends_with_its_command(project, forks, number):
    project.write("begun", "")
    project.agent()
    fork = forks.start(project, "test", "view", "--no-browser", "--host", "127.0.0.1", "--port", free_port())
    wait_until(lambda: any(sum(child.cpu_times()) > 0.1 for child in psutil.Process(fork.pid).children()))
    assert_children_end(project, fork.pid, number)
    assert forks.finish(fork).code == (-number if number == signal.SIGKILL else 130)


def test_a_kept_program_has_its_own_pipes_and_exit_code():
    done = subprocess.run(supervised(["sh", "-c", "cat; exit 7"]), input=b"hello", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"hello", b"")
