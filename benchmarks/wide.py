"""Each feature through each interface, at a usual size and at ten times that."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import shapes
from benchmarks.harness import amount
from benchmarks.probes import (
    Cost,
    Probe,
    Site,
    cli,
    click,
    first_page,
    http,
    merge,
    page,
    python,
    shared_run,
    tool,
    warm_http,
)
from tests.support.chromium import chromium
from tests.support.model_server import ModelServer
from tests.support.project import Project

MOST_GROWTH = 12
"""Ten times the work, and a fifth more for noise."""
LEAST_SECONDS = 0.1
"""Below this, growth is mostly noise."""


@dataclass(frozen=True)
class Shape:
    unit: str
    usual: int
    fill: Callable[[Project, int], None]
    probes: Sequence[Probe]
    """In order: a later one may read what an earlier one made."""


_TITLE = ".hd-attempt h2"
_TWO_RUNS = [cli("test"), cli("test --prompt v2.md", code=1)]
_REPORTS = [cli("test compare"), cli("test export -o r.html -o r.md -o r.csv -o r.xml")]
_EXPLORER = page("Explorer", f".st-key-page-Explorer {_TITLE}")
_COMPARE = page("Compare", f".st-key-page-Compare {_TITLE}")
_TILES = page("Dashboard", "[data-kind=leaderboard]")
_REVIEW = page("Review", f".st-key-page-Review {_TITLE}")
_PAGES = [first_page(), _EXPLORER, _COMPARE, _TILES, _REVIEW]
_SEARCH = page("Explorer?q=nowhere", ".st-key-page-Explorer", "No case matches")
_ONE_RUN = [
    *(http(path) for path in ("runs/latest", "compare", "dashboard")),
    shared_run(),
    tool("list_cases", search="nowhere"),
    tool("read_case", case="case 0"),
    tool("compare_runs"),
]

SHAPES = {
    "cases": Shape(
        "cases in a run",
        1000,
        shapes.cases,
        [
            cli("validate"),
            *_TWO_RUNS,
            *_REPORTS,
            *_PAGES,
            _SEARCH,
            *_ONE_RUN,
            cli("test rescore", code=1),
            cli("test --prompt v2.md --baseline v1 --no-confirm", code=1),
            *(cli(f"test --shard {n}/2") for n in (1, 2)),
            merge(),
        ],
    ),
    "conversations": Shape(
        "imported conversations",
        100,
        shapes.conversations,
        [
            cli("import day1.jsonl"),
            python("import_runs('day2.jsonl')"),
            cli("test why"),
            cli("test compare"),
            python("why()"),
            python("compare()"),
            *(http(path) for path in ("runs/latest/trace?case=case+0", "runs/latest/why", "compare")),
            *(tool(name, case="case 0") for name in ("read_case", "read_trace")),
            *(tool(name) for name in ("why_failed", "compare_runs")),
            first_page(),
            _EXPLORER,
            _COMPARE,
            cli("test add-case latest 'case 0' --to -"),
            cli("test rescore"),
            cli("test push"),
            python("pull('teammate')"),
        ],
    ),
    "runs": Shape(
        "runs",
        100,
        shapes.runs,
        [
            *(cli(f"test {command}") for command in ("list", "flaky", "compare v9 v10", "dashboard")),
            *_PAGES,
            page("Explorer?case=case+2", f".st-key-page-Explorer {_TITLE}", "case 2"),
            page("Explorer?q=nowhere&among=1", ".st-key-page-Explorer", "No run has a match"),
            *(http(path) for path in ("runs", "compare?base=v9&new=v10", "dashboard/names", "dashboard", "/status")),
            warm_http("dashboard", under=0.1),
            warm_http("/status", under=0.1),
            *(tool(name) for name in ("list_packs", "list_runs", "pack_dashboard", "compare_runs")),
            tool("read_case", case="case 2"),
            http("dashboard", {"tiles": [{"stat": "passrate"}]}),
        ],
    ),
    "versions": Shape(
        "prompt versions",
        20,
        shapes.versions,
        [cli("test list"), cli("test compare v1 v20"), *_PAGES, http("compare?base=v1&new=v20"), tool("compare_runs")],
    ),
    "evaluations": Shape("evaluations", 5, shapes.evaluations, [*_TWO_RUNS, *_REPORTS, *_PAGES, *_ONE_RUN]),
    "answer": Shape("KB in an answer", 500, shapes.long_answer, [*_TWO_RUNS, *_REPORTS, *_PAGES, _SEARCH, *_ONE_RUN]),
    "tool-calls": Shape("tool calls in a case", 500, shapes.tool_calls, [*_TWO_RUNS, *_REPORTS, *_PAGES, *_ONE_RUN]),
    "chunks": Shape("document chunks", 1000, shapes.chunks, [cli("test --force-ingest"), cli("test")]),
    "reviews": Shape(
        "reviews",
        500,
        shapes.reviews,
        [
            cli("test dashboard"),
            first_page(),
            _EXPLORER,
            _TILES,
            _REVIEW,
            click("Saving a review", "form button:text('Save')", _TITLE, "case 1", after="form fieldset label"),
            http("dashboard"),
            http("/status"),
            tool("pack_dashboard"),
        ],
    ),
}


@dataclass(frozen=True)
class Line:
    shape: Shape
    probe: Probe
    usual: Cost
    large: Cost

    HEAD = ("Shape", "Through", "Work", "Usual", "Ten times", "Growth", "KB sent", "KB of text shown", "Result")

    @property
    def growth(self) -> float:
        return self.large.seconds / self.usual.seconds

    @property
    def is_missed(self) -> bool:
        if self.probe.under and self.large.seconds >= self.probe.under:
            return True
        return self.growth > MOST_GROWTH and self.large.seconds > LEAST_SECONDS

    def cells(self) -> list[str]:
        def kilobytes(usual: int | None, large: int | None) -> str:
            return "" if usual is None else f"{usual / 1000:,.1f} → {large / 1000:,.1f}"

        limit = f" (under {amount(1000 * self.probe.under, 'ms')})" if self.probe.under else ""
        return [
            f"{self.shape.usual:,} → {10 * self.shape.usual:,} {self.shape.unit}",
            self.probe.interface,
            self.probe.work,
            *(amount(1000 * cost.seconds, "ms") for cost in (self.usual, self.large)),
            f"{self.growth:.1f}×",
            kilobytes(self.usual.sent, self.large.sent),
            kilobytes(self.usual.shown, self.large.shown),
            ("**missed**" if self.is_missed else "met") + limit,
        ]


def measure(shape: Shape, scratch: Path) -> Iterator[Line]:
    costs = []
    with chromium() as browser, ModelServer(keeps_requests=False) as model:
        for size in (shape.usual, 10 * shape.usual):
            shape.fill(project := Project(Path(tempfile.mkdtemp(dir=scratch)), model.url), size)
            with ExitStack() as stack:
                site = Site(project, browser, stack)
                costs.append([probe.take(site) for probe in shape.probes])
    for probe, usual, large in zip(shape.probes, *costs, strict=True):
        yield Line(shape, probe, usual, large)
