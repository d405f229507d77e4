"""A trace of 5,000 spans in the Explorer, from a link until the page is drawn. No step finds its run in a cache."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.harness import REPEATS, Row, require
from benchmarks.visitor import visitor
from tests.support.chromium import chromium
from tests.support.histories import AGENT
from tests.support.project import Project
from tests.support.traces import Traced, write_traced_run

SPANS = 5000


def measure(scratch: Path) -> Iterator[Row]:
    branched = Traced("branched").turn("Refund them all.", agents=51, steps=14, error="It timed out.")
    loop = Traced("loop").turn("Refund them all.", steps=714)
    require(min(len(branched.spans), len(loop.spans)) >= SPANS, "the traces are too short")
    steps = {
        "5,000 spans of 51 sub-agents: the conversation": (branched, {}, ".hd-tool"),
        "The same: the waterfall": (branched, {"view": "trace"}, ".hd-node"),
        "The same: a link to one span": (branched, {"span": "4001"}, ".hd-wanted"),
        "5,000 spans of one loop: the waterfall": (loop, {"view": "trace"}, ".hd-node"),
    }
    project = Project(scratch / "traces")
    project.write("agent.yaml", AGENT)
    runs: dict[str, list[Path]] = {work: [] for work in steps}
    for hour, work in enumerate([*steps] * REPEATS):
        runs[work].append(write_traced_run(project.results, [steps[work][0].result()], hour=hour))
    write_traced_run(project.results, [Traced("short").turn("Hello.").result()], hour=1000)
    with chromium() as browser, project.serve() as served, visitor(browser) as person:
        person.open(f"{served.url}/Explorer?key={served.key}", ".hd-attempt h2")
        for work, (traced, place, selector) in steps.items():
            times = []
            for path in runs[work]:
                person.follow(f"Explorer?key={served.key}", ".hd-attempt h2", "short")
                person.painted()
                query = urlencode({"run": path.stem, "case": traced.name, **place, "key": served.key})
                person.follow(f"Explorer?{query}", f".st-key-detail:has({selector})", traced.name)
                times.append(person.painted())
            size = runs[work][0].stat().st_size / 1e6
            yield Row(f"{work} ({size:.1f} MB)", statistics.median(times), "s", 1)
