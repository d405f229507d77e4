"""One piece of work, asked for through one interface: the command, Python, a page, the HTTP API or MCP."""

import json
import os
import shlex
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import mcp
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import Browser

from benchmarks.harness import require
from benchmarks.processes import dashboard, finish, holodeck
from benchmarks.visitor import CHART, Visitor, visitor
from tests.support.project import HOLODECK, Project

_WHOLE_SUMMARY = f"[data-test-script-state=notRunning]:has({CHART}):has([data-testid=stMultiSelect])"
"""The filters come last."""


class Cost(NamedTuple):
    seconds: float
    sent: int | None = None
    """Bytes of the reply, or of the websocket's messages."""
    shown: int | None = None
    """Characters of text on the page."""


@dataclass
class Site:
    """A project, and its servers. Each starts when it is first needed, and ends with the stack."""

    project: Project
    browser: Browser
    stack: ExitStack

    @cached_property
    def url(self) -> str:
        return self.stack.enter_context(dashboard(self.project.folder, "--status-page"))[1]

    @cached_property
    def key(self) -> str:
        added = holodeck("keys", "add", "bench", "--role", "admin", "--json", folder=self.project.folder)
        return json.loads(added.output)["key"]

    @cached_property
    def person(self) -> Visitor:
        (person := self.stack.enter_context(visitor(self.browser))).count_bytes()
        return person

    @cached_property
    def call_tool(self) -> Callable[[str, dict[str, Any]], Any]:
        portal = self.stack.enter_context(start_blocking_portal())
        server = mcp.StdioServerParameters(
            command=HOLODECK, args=["mcp"], cwd=self.project.folder, env=dict(os.environ)
        )
        client = self.stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))
        return lambda name, arguments: portal.call(client.call_tool, name, arguments)

    def fetch(self, path: str, body: object = None) -> Cost:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, {"Authorization": f"Bearer {self.key}"})
        started = time.perf_counter()
        with build_opener(ProxyHandler({})).open(request) as reply:
            self.reply = reply.read()
        return Cost(time.perf_counter() - started, len(self.reply))

    def drawn(self, act: Callable[[Visitor], float]) -> Cost:
        before = self.person.received
        seconds = act(self.person)
        shown = len(self.person.page.get_by_test_id("stApp").inner_text())
        return Cost(seconds, self.person.received - before, shown)


@dataclass(frozen=True)
class Probe:
    interface: str
    work: str
    take: Callable[[Site], Cost]
    under: float | None = None
    """Seconds, at the larger size."""


def cli(arguments: str, code: int = 0) -> Probe:
    def take(site: Site) -> Cost:
        return Cost(holodeck(*shlex.split(arguments), folder=site.project.folder, code=code).seconds)

    return Probe("command", f"`{arguments}`", take)


def python(call: str) -> Probe:
    """A function of `holodeck`, in a new process. Importing the function is not timed."""
    name = call.partition("(")[0]
    script = (
        f"from holodeck import {name}; import time; at = time.perf_counter(); {call}; print(time.perf_counter() - at)"
    )

    def take(site: Site) -> Cost:
        return Cost(float(finish([sys.executable, "-c", script], site.project.folder).output.split()[-1]))

    return Probe("Python", f"`{call}`", take)


def merge() -> Probe:
    """Of the last two runs."""

    def take(site: Site) -> Cost:
        shards = site.project.run_files()[-2:]
        return Cost(holodeck("test", "merge", *shards, "--baseline", "v1", folder=site.project.folder).seconds)

    return Probe("command", "`test merge --baseline v1`", take)


def first_page() -> Probe:
    """Comes before a shape's other pages, which are reached from it."""

    def take(site: Site) -> Cost:
        key = site.key

        def act(person: Visitor) -> float:
            started = time.perf_counter()
            person.open(f"{site.url}/Summary?login={key}", _WHOLE_SUMMARY)
            return time.perf_counter() - started

        return site.drawn(act)

    return Probe("page", "`test view` to the whole Summary", take)


def page(address: str, selector: str, text: str = "") -> Probe:
    """Only this view may have that text in that place: not the one before it."""

    def act(person: Visitor) -> float:
        person.follow(address, selector, text)
        return person.painted()

    return Probe("page", f"`{address}`", lambda site: site.drawn(act))


def click(work: str, target: str, selector: str, text: str = "", *, after: str = "") -> Probe:
    """`after` is clicked first, and not timed."""

    def act(person: Visitor) -> float:
        if after:
            person.page.locator(after).first.click()
        person.click(person.page.locator(target).first, selector, text)
        return person.painted()

    return Probe("page", work, lambda site: site.drawn(act))


def http(path: str, body: object = None) -> Probe:
    """A path that does not start with a slash is one of the agent's in the API."""
    return Probe("HTTP", f"`{'POST' if body else 'GET'} {path}`", lambda site: site.fetch(_whole(path), body))


def warm_http(path: str, under: float) -> Probe:
    def take(site: Site) -> Cost:
        costs = [site.fetch(_whole(path)) for _ in range(12)][1:]
        return Cost(statistics.median(cost.seconds for cost in costs), costs[-1].sent)

    return Probe("HTTP", f"`GET {path}`, warm", take, under)


def shared_run() -> Probe:
    def take(site: Site) -> Cost:
        site.fetch(_whole("shares"), {"run": "latest"})
        return site.fetch(urlsplit(json.loads(site.reply)["link"]).path)

    return Probe("HTTP", "A shared run's page", take)


def _whole(path: str) -> str:
    return path if path.startswith("/") else f"/api/v1/packs/helper/{path}"


def tool(name: str, **arguments: object) -> Probe:
    def take(site: Site) -> Cost:
        call = site.call_tool
        started = time.perf_counter()
        result = call(name, arguments)
        seconds = time.perf_counter() - started
        require(not result.is_error, f"{name} answered {result.content}")
        return Cost(seconds, len(result.content[0].text.encode()))

    given = ", ".join(f"{key}={value}" for key, value in arguments.items())
    return Probe("MCP", f"`{name}({given})`", take)
