"""Start the dashboard's server as a child process, print its links, and stop it again."""

import errno
import http.client
import importlib.util
import json
import os
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlencode

from holodeck.api.follower import Follower
from holodeck.api.project import Project, open_agents
from holodeck.api.shared_history import store_of
from holodeck.api.store_status import write_status
from holodeck.cli import exit_codes
from holodeck.cli.output import echo, echo_error, set_up_logging
from holodeck.cli.signals import on_interrupt
from holodeck.config.extras import require_extra
from holodeck.reports.formatting import visible
from holodeck.server import environment
from holodeck.server.addresses import Listener
from holodeck.server.auth.keys import Keys, common_folder, new_key
from holodeck.usercode.supervisor import INTERRUPT, OWN_GROUP

STOP_TIMEOUT_S = 5

# Flags outrank the user's own Streamlit settings, which could otherwise undo these.
_FLAGS = (
    "--server.headless=true",
    "--server.baseUrlPath=",
    "--server.fileWatcherType=none",
    "--server.enableAgentApi=false",
    "--browser.gatherUsageStats=false",
    "--logger.hideWelcomeMessage=true",  # The banner looks up this machine's public address.
)
_NETWORK_WARNING = (
    "Warning: Streamlit binds to 0.0.0.0 by default. results/ may contain "
    "sensitive conversation/tool data — firewall this port on shared infrastructure."
)


def can_launch(listener: Listener) -> bool:
    """Say whether the port is free, and print why if it is not. Raises ConfigError without the dashboard extra."""
    require_extra("dashboard", "Dashboard")
    try:
        listener.check_port()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            echo_error(f"Port {listener.port} is already in use. Stop what is using it, or choose another with --port.")
        else:
            echo_error(
                f"cannot listen on {listener.host} port {listener.port}: {error.strerror}. Check --host and --port."
            )
        return False
    return True


def launch(
    agent_files: Sequence[Path],
    listener: Listener,
    *,
    open_browser: bool,
    with_status: bool = False,
    page: str = "",
    query: Mapping[str, str] | None = None,
) -> int:
    """Serve the agents at these paths until the server ends or is interrupted, and return the exit code.

    The links lead to `page`, with `query` in its address, or else to the agents' home page.
    """
    agents = list(open_agents(agent_files).values())
    if not can_launch(listener):
        return exit_codes.EXECUTION
    _follow_stores(agents)
    folders = [agent.folder for agent in agents]
    keys = Keys(common_folder(folders))
    keys.remember_launch(listener.team_url, folders)
    login = new_key()
    one_time_login = new_key()
    variables = _agent_variables(agents) | {
        environment.PROJECT_DIR: str(keys.project),
        environment.LOGIN_KEY: login,
        environment.ONE_TIME_LOGIN_KEY: one_time_login,
        environment.TEAM_URL: listener.team_url,
        environment.PUBLIC_URL: listener.public_url or "",
        environment.STATUS_PAGE: "1" if with_status else "",
    }
    query = query or {}
    links = {
        "Local link:": _link(listener.local_url, page, agents, **query, login=login),
        "Team link:": _link(listener.team_url, page, agents, **query, key=keys.read().viewer_key),
    }
    if with_status:
        links["Status:"] = f"{listener.team_url}/status"

    def on_serving() -> None:
        _print_links(listener, links)
        if open_browser:
            _open_browser(_link(listener.local_url, page, agents, **query, login=one_time_login))

    if not listener.is_private:
        echo(_NETWORK_WARNING)
    return _serve(agents, listener, variables, on_serving)


def _follow_stores(agents: Sequence[Project]) -> None:
    """In this process, so that no page ever waits for a store. The pages see only new files in the results folder."""
    for agent in agents:
        address = store_of(agent)
        write_status(agent, "loading" if address else None)
        if address:
            set_up_logging(agent.variables)
            echo(f"Following the store {address}.")
            threading.Thread(target=Follower(agent, address).follow, daemon=True).start()


def _agent_variables(agents: Sequence[Project]) -> dict[str, str]:
    first = agents[0]
    listed = [[agent.name, str(agent.results), str(agent.file or "")] for agent in agents]
    return {
        environment.RESULTS_DIR: str(first.results),
        environment.AGENT_NAME: first.id,
        environment.AGENT_DISPLAY_NAME: visible(first.name),
        environment.AGENTS: json.dumps(listed),
    }


def _link(base_url: str, page: str, agents: Sequence[Project], **query: str) -> str:
    """Return a link to the only agent, or to the overview of several."""
    if len(agents) == 1:
        query = {"agent": agents[0].id, **query}
    return f"{base_url}/{page}?{urlencode(query)}"


def _serve(
    agents: Sequence[Project], listener: Listener, variables: dict[str, str], on_serving: Callable[[], None]
) -> int:
    interruptions: list[None] = []  # Not an Event, whose lock a signal handler must not take.
    with on_interrupt(lambda: interruptions.append(None)):
        child = _start(listener, variables)
        # This process is idle while the server starts, and has a core to itself.
        for agent in agents:
            threading.Thread(target=agent.index.fill_cache, daemon=True).start()
        is_up = False
        try:
            while child.poll() is None and not interruptions:
                if not is_up and _is_serving(listener):
                    is_up = True
                    on_serving()
                time.sleep(0.1 if is_up else 0.02)
        finally:
            _stop(child, is_up)
    code = child.poll()
    if interruptions or code is None:
        return exit_codes.INTERRUPTED
    if code < 0:  # Ended by a signal, which a shell reports like this.
        return 128 - code
    return code


def _start(listener: Listener, variables: dict[str, str]) -> "subprocess.Popen[bytes]":
    package = importlib.util.find_spec("dashboard_app")
    assert package and package.origin
    app = Path(package.origin).with_name("serve.py")
    address = [f"--server.port={listener.port}", f"--server.address={listener.host}"]
    return subprocess.Popen(
        [sys.executable, "-m", "streamlit", "run", str(app), *address, *_FLAGS],
        env=os.environ | variables,
        cwd=app.parent,  # In the project's folder, the user's own modules could shadow Streamlit's imports.
        stdin=subprocess.PIPE,  # The child ends when this closes, so that not even `kill -9` leaves it behind.
        start_new_session=True,  # Ctrl+C reaches it once, through us.
        creationflags=OWN_GROUP,
    )


def _is_serving(listener: Listener) -> bool:
    connection = http.client.HTTPConnection(listener.own_host, listener.port, timeout=1)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", "/_stcore/health")
        return connection.getresponse().status == 200
    return False


def _print_links(listener: Listener, links: dict[str, str]) -> None:
    reach = "Anyone who has it can read."
    if listener.is_private and not listener.public_url:
        reach = "It only works on this machine, because of --host."
    lines = [f"{title:<11} {link}" for title, link in links.items()]
    echo([*lines, f"Send the team link. {reach} Ctrl+C stops the dashboard."])


def _open_browser(url: str) -> None:
    # Without a screen, `webbrowser` would take over the terminal with a text browser.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if has_screen:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _stop(child: "subprocess.Popen[bytes]", is_up: bool) -> None:
    if child.poll() is None:
        if not is_up:
            child.terminate()  # An interruption alone would give a traceback while it is still starting.
        child.send_signal(INTERRUPT)
        try:
            child.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
