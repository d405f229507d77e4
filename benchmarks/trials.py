"""The measurements behind the table of peers. Each is taken once, however many rows read it."""
# ruff: noqa: B019 (the one Trials lives as long as the process)

import functools
import json
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks import viewers
from benchmarks.harness import MODEL, questions, require, suite, use_fresh_cache
from benchmarks.installs import Installs
from benchmarks.processes import Program, dashboard, finish, holodeck, viewer_link
from benchmarks.visitor import Visitor, visitor
from tests.support.chromium import chromium
from tests.support.histories import long_history
from tests.support.model_server import ModelServer, read_responses
from tests.support.project import wait_until

CONCURRENCY = 16
Figures = dict[str, float]
Trial = Callable[[], Figures]


@dataclass(frozen=True)
class Trials:
    scratch: Path
    installs: Installs
    repeats: int
    is_alone: bool
    """Leave the peers out."""

    def _in_turns(self, *sides: Trial) -> list[Figures]:
        """Each side's medians. Taking turns spreads the machine's drift over all of them."""
        rounds = [[side() for side in sides] for _ in range(self.repeats)]
        return [
            {name: statistics.median(figures[name] for figures in taken) for name in taken[0]}
            for taken in zip(*rounds, strict=True)
        ]

    def _beside(self, ours: Trial, peer: Trial) -> list[Figures]:
        return [*self._in_turns(ours), {}] if self.is_alone else self._in_turns(ours, peer)

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    # Running cases

    @functools.cache
    def beside_promptfoo(self, cases: int) -> list[Figures]:
        self._warm_runners()
        return self._beside(lambda: self._test(cases), lambda: self._promptfoo(cases))

    @functools.cache
    def own_suites(self, *sizes: int, latency: float = 0) -> list[Figures]:
        self._test(1)
        return self._in_turns(*(functools.partial(self._test, cases, latency) for cases in sizes))

    @functools.cache
    def _warm_runners(self) -> None:
        self._test(1)
        if not self.is_alone:
            self._promptfoo(1)

    def _test(self, cases: int, latency: float = 0) -> Figures:
        with _model(cases, latency) as model:
            project = suite(self._folder(), model.url, cases)
            done = holodeck("test", "-j", CONCURRENCY, folder=project.folder)
        passed = project.last_run()["report"]["summary"]["passed"]
        require(passed == cases, f"HoloDeck passed {passed} of {cases} cases.")
        last_reply = model.requests[-1].time + latency + time.time() - time.monotonic()
        # Renaming the finished file into place sets its change time.
        saving = project.run_files()[0].stat().st_ctime - last_reply
        return {"seconds": done.seconds, "megabytes": done.megabytes, "saving": 1000 * saving}

    def _promptfoo(self, cases: int) -> Figures:
        with _model(cases) as model:
            # One folder for all its runs, so that only the first has to make its database.
            done = run_promptfoo(self.installs, self._folder(), self.scratch / "pf", model.url, cases)
        require(f" {cases:,} passed" in done.output, f"promptfoo did not pass {cases} cases.\n{done.output[-2000:]}")
        return {"seconds": done.seconds, "megabytes": done.megabytes}

    # The dashboard

    @functools.cache
    def _history(self, runs: int) -> Path:
        long_history(folder := self._folder(), runs, 30)
        return folder

    @functools.cache
    def _warm_dashboards(self) -> None:
        """A first start writes bytecode and fills the disk's cache."""
        with chromium() as browser:
            self._view(browser, 20)
            if not self.is_alone:
                self._old_view(browser, 20)

    @functools.cache
    def beside_old(self, runs: int) -> list[Figures]:
        def ours() -> Figures:
            use_fresh_cache(self._folder())
            return self._view(browser, runs)

        self._warm_dashboards()
        with chromium() as browser:
            return self._beside(ours, lambda: self._old_view(browser, runs))

    @functools.cache
    def beside_viewers(self, runs: int) -> list[Figures]:
        """Ours with no index, then promptfoo with five evals whatever the size, and Inspect AI with as many logs."""

        def ours() -> Figures:
            use_fresh_cache(self._folder())
            return viewers.time_holodeck(browser.plain, self._history(runs))

        def promptfoo() -> Figures:
            state = self._promptfoo_evals()
            return viewers.time_promptfoo(
                browser.plain, _promptfoo_command(self.installs), state, _promptfoo_env(state)
            )

        def inspect() -> Figures:
            logs = self.installs.inspect_logs(runs)
            return viewers.time_inspect(browser.plain, self.installs.libraries(), logs, _peer_env())

        with chromium() as browser:
            if self.is_alone:
                return [*self._in_turns(ours), {}, {}]
            return self._in_turns(ours, promptfoo, inspect)

    @functools.cache
    def _promptfoo_evals(self) -> Path:
        state = self._folder()
        for _ in range(5):
            with _model(viewers.CASES) as model:
                run_promptfoo(self.installs, self._folder(), state, model.url, viewers.CASES)
        return state

    @functools.cache
    def indexed(self, *sizes: int) -> list[Figures]:
        for runs in sizes:
            holodeck("test", "list", folder=self._history(runs))
        with chromium() as browser:
            return self._in_turns(*(functools.partial(self._view, browser, runs) for runs in sizes))

    def _view(self, browser: Browser, runs: int) -> Figures:
        return _first_charts(browser, self._history(runs), f".hd-pager:has(:text-matches('of {runs:,}$'))")

    def _old_view(self, browser: Browser, runs: int) -> Figures:
        shown = f":has(> span:text-is('{runs}') + .kpi-unit:text-is('runs'))"
        binary = self.installs.old() / "bin" / "holodeck"
        return _first_charts(browser, self._history(runs), shown, binary=binary, env=_peer_env())

    @functools.cache
    def clicks(self) -> Figures:
        """The 95th percentile of each kind of click."""
        with chromium() as browser, dashboard(self._history(1000)) as (server, url), visitor(browser) as person:
            person.open(viewer_link(server, url))
            times = _tour([person], 7 * self.repeats)
        return {kind: statistics.quantiles(taken, n=20, method="inclusive")[-1] for kind, taken in times.items()}

    @functools.cache
    def crowd(self) -> list[Figures]:
        """The server's processor time for a click: with ten visitors while a run is written, and with one at rest."""
        long_history(folder := self._folder(), 1000, 30)

        def cost(people: Sequence[Visitor], rounds: int) -> Figures:
            before = server.cpu_seconds()
            clicks = sum(map(len, _tour(people, rounds).values()))
            return {"cpu": 1000 * (server.cpu_seconds() - before) / clicks}

        with ModelServer(0.3) as model, chromium() as browser, ExitStack() as stack:
            project = suite(folder, model.url, 30)
            server, url = stack.enter_context(dashboard(folder))
            url = viewer_link(server, url)
            people = [stack.enter_context(visitor(browser)) for _ in range(10)]
            people[0].open(url)
            _tour(people[:1], 1)  # The pages' imports are no part of a click.
            alone = cost(people[:1], 2 * self.repeats)
            for person in people[1:]:
                person.open(url)
            writer = stack.enter_context(ThreadPoolExecutor()).submit(holodeck, "test", "-j", 1, folder=folder)
            wait_until(lambda: model.requests)
            together = cost(people, 1)
            require(len(project.run_files()) > 1000, "no run was saved while the visitors clicked.")
            writer.result()
        return [together, alone]


@contextmanager
def _model(cases: int, latency: float = 0) -> Iterator[ModelServer]:
    with ModelServer(latency) as model:
        yield model
    asked = sorted(read_responses(request.body)[0] for request in model.requests)
    require(asked == sorted(questions(cases)), f"the model's {len(asked)} requests are not the {cases} cases.")


def run_promptfoo(installs: Installs, folder: Path, state: Path, url: str, cases: int, code: int | None = 0) -> Program:
    provider = {"id": f"openai:responses:{MODEL}", "config": {"apiBaseUrl": url, "apiKey": "not-a-real-key"}}
    tests = [{"vars": {"q": q}, "assert": [{"type": "equals", "value": a}]} for q, a in questions(cases).items()]
    config = {"providers": [provider], "prompts": ["{{q}}"], "tests": tests}
    (folder / "suite.json").write_text(json.dumps(config), encoding="utf-8")
    options = ["-c", "suite.json", "-j", CONCURRENCY, "--no-cache", "--no-table", "--no-progress-bar"]
    return finish([*_promptfoo_command(installs), "eval", *options], folder, _promptfoo_env(state), code)


def _promptfoo_command(installs: Installs) -> list[Path]:
    home = installs.promptfoo()
    return [home / "node", home / "node_modules/.bin/promptfoo"]


def _promptfoo_env(state: Path) -> dict[str, str]:
    return _peer_env(PROMPTFOO_DISABLE_TELEMETRY="1", PROMPTFOO_DISABLE_UPDATE="1", PROMPTFOO_CONFIG_DIR=state)


def _peer_env(**more: object) -> dict[str, str]:
    """0.7.1's package has the same name as ours, so PYTHONPATH could put one in the other's place."""
    return {name: str(value) for name, value in (os.environ | more).items() if name != "PYTHONPATH"}


def _first_charts(browser: Browser, folder: Path, all_runs_shown: str, **program: object) -> Figures:
    with visitor(browser) as first, visitor(browser) as second, dashboard(folder, **program) as (server, url):
        link = url if program else viewer_link(server, url)  # Another program needs no key.
        first.open(link)
        launch = time.perf_counter() - server.started
        first.page.wait_for_selector(all_runs_shown, state="attached")
        first.page.close()
        started = time.perf_counter()
        second.open(link)
        again = time.perf_counter() - started
        second.page.wait_for_selector(all_runs_shown, state="attached")
    return {"seconds": launch, "second visitor": again, "megabytes": server.megabytes}


def _tour(people: Sequence[Visitor], rounds: int) -> dict[str, list[float]]:
    """From the Summary to a case and back. All take each step before any is waited for."""

    def pick_model(person: Visitor, turn: int) -> None:
        person.page.get_by_role("combobox", name="Model").click()
        option = person.page.get_by_role("option", name=("small", "large")[turn % 2], exact=True)
        person.click(option, ".hd-pager", "of 500")
        person.page.keyboard.press("Escape")

    def open_run(person: Visitor, turn: int) -> None:
        person.click(person.page.locator("[data-hd-row]").nth(turn // 2 % 10), ".hd-attempt h2")

    def open_case(person: Visitor, turn: int) -> None:
        row = person.page.locator(".hd-case", has_text=(name := f"case {3 + turn % 7}"))
        person.click(row.first, ".hd-attempt h2", name)

    def go_back(person: Visitor, _turn: int) -> None:
        person.click(person.page.get_by_role("link", name="Summary", exact=True), ".hd-runs")

    def clear(person: Visitor, _turn: int) -> None:
        person.click(person.page.get_by_role("link", name="Clear filters"), ".hd-pager", "of 1,0")

    steps = [("facet", pick_model), ("run", open_run), ("case", open_case), ("back", go_back), ("facet", clear)]
    times = defaultdict(list)
    for turn in range(rounds):
        for kind, step in steps:
            for seat, person in enumerate(people):
                step(person, turn + seat)
            times[kind] += [person.painted() for person in people]
    return times
