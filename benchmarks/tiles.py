"""One tile of every kind over 200 runs of 100 cases: working them out, and redrawing them after a filter change."""

import functools
import gc
import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import REPEATS, Row, seconds
from holodeck.cli import gc_tuning
from holodeck.config.loader import load_agent
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder, read_run
from holodeck.tiles.block import KINDS, read_dashboard
from holodeck.tiles.board import View, board
from holodeck.tiles.scope import Sources
from tests.support.chromium import chromium
from tests.support.histories import AGENT, long_history
from tests.support.project import Project

BLOCK = """
review:
  correct: {yes_no: true}
dashboard:
  runs: 200
  filters: [model]
  tiles:
    - {outcome: true}
    - {metric: Lookup, of: p90}
    - {score: true}
    - {choices: correct}
    - {flags: finding}
    - {duration: true}
    - {stat: passrate}
    - {leaderboard: model}
    - {scatter: model, x: metric.Lookup, y: score.Tone}
    - {breakdown: section, split: model}
    - {matrix: true}
    - {flaky: true}
    - {failures: true}
    - {lowest: faithfulness}
    - {unreviewed: true}
    - {value: model}
    - {shot: true, compare: previous}
    - {output: Plan}
    - {latest: true}
    - {note: Ask the support team.}
    - {links: [{compare: last}, {export: true}]}
"""


def _history(project: Project) -> None:
    """With something for every tile to show."""
    long_history(project.folder, runs=200, cases=100)
    project.write("agent.yaml", AGENT + BLOCK)
    reviews = ReviewStore(agent_folder(project.folder, "helper"))
    for path in project.run_files():
        run = json.loads(path.read_bytes())
        for number, result in enumerate(run["report"]["results"]):
            result["section"] = f"part {number % 8}"
            result["metrics"] = [{"name": "Lookup", "value": 20 + number, "unit": "ms"}]
            result["flags"] = [{"name": "vague", "kind": "finding"}] * (number % 20 == 0)
            result["outputs"] = [{"name": "Plan", "kind": "text", "text": "Look."}, {"name": "Page", "kind": "shot"}]
        path.write_text(json.dumps(run), encoding="utf-8")
        reviews.save(Review(run=path.stem, case="case 0", reviewer="Ann", answers={"correct": True}))


def measure(scratch: Path) -> Iterator[Row]:
    project = Project(scratch / "history")
    _history(project)
    file = load_agent(project.folder / "agent.yaml")
    block, reviews = read_dashboard(file), ReviewStore(agent_folder(file.folder, file.name)).load()

    def compute(index: RunIndex) -> None:
        @functools.cache
        def open_run(run: RunEntry) -> EvalRun:
            return read_run(project.results / f"{run.id}.json")

        tiles = board(block, Sources(index.history().runs, open_run, reviews, file.agent.review or {}), View())["tiles"]
        assert {tile["kind"] for tile in tiles if tile["data"]} == set(KINDS)

    gc.set_threshold(*gc_tuning.THRESHOLDS)  # As the command and the dashboard do.
    compute(warm := RunIndex(project.results, file.name))
    yield Row("21 tiles over 200 runs of 100 cases, from a warm index", seconds(lambda: compute(warm)), "s", 0.3)
    took = seconds(lambda: compute(RunIndex(project.results, file.name)))
    yield Row("The same, first reading the index from disk", took, "s")

    times = []
    with chromium() as browser, project.serve() as served:
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.goto(served.link("Local"))
        page.wait_for_selector("text=200 complete runs in range")
        for repeat in range(REPEATS):
            model = ("small", "large")[repeat % 2]
            page.locator(".st-key-page-Dashboard").get_by_role("combobox", name="model").click()
            option = page.get_by_role("option", name=model)
            option.wait_for()
            started = time.perf_counter()
            option.click()
            page.wait_for_selector(f"[data-kind=leaderboard] tbody tr:only-child:has-text('{model}')")
            times.append(time.perf_counter() - started)
    yield Row("Picking a filter's value in Chromium, until those tiles are redrawn", statistics.median(times), "s", 1.5)
