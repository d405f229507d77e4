"""The command: starting, and comparing two large runs."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, seconds, suite
from benchmarks.processes import holodeck
from tests.support.histories import long_history
from tests.support.model_server import ModelServer


def measure(scratch: Path) -> Iterator[Row]:
    yield Row("`holodeck --help`", seconds(lambda: holodeck("--help", folder=Path.cwd()), 11), "s", 0.2)
    with ModelServer(keeps_requests=False) as model:
        project = suite(scratch / "made", model.url, 10_000)
        for _ in range(2):
            holodeck("test", "-j", 16, folder=project.folder)
    took = seconds(lambda: holodeck("test", "compare", folder=project.folder), 3)
    yield Row("`holodeck test compare`, two runs of 10,000 cases, one check each", took, "s", 2)
    long_history(scratch / "scored", runs=2, cases=10_000, versions=2)
    took = seconds(lambda: holodeck("test", "compare", folder=scratch / "scored"), 3)
    yield Row("The same with six scores and 4 KB of text a case", took, "s", 2)
