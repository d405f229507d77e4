"""The dashboard, in Chromium, from opening the URL until the chart and the run table are on screen."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import REPEATS, Row, use_fresh_cache
from tests.support.chromium import chromium
from tests.support.histories import long_history
from tests.support.project import Project


def measure(scratch: Path) -> Iterator[Row]:
    project = Project(scratch / "history")
    long_history(project.folder, runs=1000, cases=30)
    first, second = [], []
    with chromium() as browser:

        def open_summary(url: str) -> float:
            with browser.new_context(viewport={"width": 1440, "height": 1000}) as profile:
                page = profile.new_page()
                started = time.perf_counter()
                page.goto(url, wait_until="commit")
                page.wait_for_selector(".js-plotly-plot .scatterlayer .point")
                page.wait_for_selector("text=of 1,000")
                return time.perf_counter() - started

        for repeat in range(REPEATS):
            use_fresh_cache(scratch / f"cold-{repeat}")
            with project.serve() as served:
                first.append(open_summary(served.link("Local")))
                second.append(open_summary(served.link("Local")))
    yield Row(f"1,000 runs of 30 cases, new server and no index (slowest of {REPEATS})", max(first), "s", 5)
    yield Row(f"The same, second visitor (slowest of {REPEATS})", max(second), "s", 5)
