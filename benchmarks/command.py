"""The command: starting, running cases and saving the run."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, holodeck, scripted_model, seconds, suite
from holodeck.config.loader import load_agent
from holodeck.config.settings import Settings
from holodeck.reports.words import count
from holodeck.runner.keep import keep
from holodeck.runner.plan import plan_run
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Invocation, Suite
from holodeck.runs.store import read_run


def measure(scratch: Path) -> Iterator[Row]:
    yield Row("`holodeck --help`", seconds(lambda: holodeck("--help"), 11), "s", 0.2)
    with scripted_model() as url:
        for cases in (1, 1000, 10_000):
            project = suite(scratch / f"suite-{cases}", url, cases)
            took = seconds(lambda folder=project.folder: holodeck("test", "-j", 16, cwd=folder), 3)
            yield Row(f"`holodeck test`, {count(cases, 'case')}, no model latency", took, "s")
            if cases > 1:
                yield Row(f"Saving a run of {cases:,} cases", 1000 * _saving(project.folder), "ms", 200)


def _saving(folder: Path) -> float:
    """All that happens between the last result and the file being on disk, `fsync` included."""
    plan = plan_run(Suite(load_agent(folder), Settings(), Invocation("agent.yaml")), Selection(), 1)
    results = read_run(next(folder.glob("results/*/*.json"))).report.results
    return seconds(lambda: keep(plan.run_of(results), folder))
