import importlib.util
import signal
import socket
import subprocess
import sys
from unittest import mock

import psutil
import pytest
from click.testing import CliRunner

from holodeck import __version__
from holodeck.cli.main import main
from tests.support.project import free_port, wait_until


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_without_the_extra_there_is_a_hint_and_exit_2(project, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    result = CliRunner().invoke(main, ["test", "view", str(project.agent())])
    assert result.exit_code == 2
    lines = result.stderr.splitlines()
    assert lines[:2] == [
        "Dashboard not installed. Install the optional extra:",
        "  uv add 'holodeck-ai[dashboard]'   # or: pip install 'holodeck-ai[dashboard]'",
    ]
    assert f"holodeck-ai[dashboard]=={__version__}" in lines[-1]


def test_the_child_gets_the_documented_arguments_and_its_exit_code_is_ours(project):
    port = free_port()
    with mock.patch("subprocess.Popen") as popen:
        popen.return_value.poll.return_value = 7
        result = CliRunner().invoke(main, ["test", "view", str(project.agent(name="Help Desk")), "--port", str(port)])
    (argv,), variables = popen.call_args.args, popen.call_args.kwargs["env"]
    assert argv[:4] == [sys.executable, "-m", "streamlit", "run"]
    assert argv[5:7] == [f"--server.port={port}", "--server.address=0.0.0.0"]
    assert variables["HOLODECK_DASHBOARD_RESULTS_DIR"] == str(project.folder / "results" / "help-desk")
    assert variables["HOLODECK_DASHBOARD_AGENT_NAME"] == "help-desk"
    assert variables["HOLODECK_DASHBOARD_AGENT_DISPLAY_NAME"] == "Help Desk"
    assert result.stdout.startswith("Warning: Streamlit binds to 0.0.0.0 by default. results/ may contain sensitive")
    assert result.exit_code == 7


def test_a_port_in_use_exits_3(project):
    project.agent()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = project.run("test", "view", "--port", taken.getsockname()[1])
    assert done.code == 3
    assert "already in use" in done.err


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_no_server_is_left_behind(project, number, code):
    project.agent()
    with project.serve() as served:
        (child,) = psutil.Process(served.process.pid).children(recursive=True)
        served.process.send_signal(number)
        assert served.process.wait(15) == code
        wait_until(lambda: has_ended(child))
    assert "Aborted" not in served.log.read_text()
    assert not (project.folder / "results").exists()


def test_a_server_that_ignores_ctrl_c_is_killed(project):
    project.agent()
    with project.serve() as served:
        (child,) = psutil.Process(served.process.pid).children()
        child.suspend()
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(15) == 130
        assert has_ended(child)


def test_the_browser_is_opened_on_a_link_of_its_own(project):
    project.agent()
    project.write("browser.sh", '#!/bin/sh\necho "$1" > "$0.opened"').chmod(0o755)
    opened = project.folder / "browser.sh.opened"
    port, variables = free_port(), {"BROWSER": str(project.folder / "browser.sh")}
    process = project.start(
        "test", "view", "--port", port, "--host", "127.0.0.1", env=variables, stderr=subprocess.STDOUT
    )
    try:
        link = wait_until(lambda: opened.exists() and opened.read_text().strip())
    finally:
        process.terminate()
    out = project.finish(process).out
    assert link not in out  # Any account can read a command line, so the browser's key works only once.
    assert link.startswith(f"http://localhost:{port}/?agent=helper&login=")
