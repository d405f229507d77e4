"""Comparing two large runs."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, holodeck, scripted_model, seconds, suite
from tests.support.histories import long_history


def measure(scratch: Path) -> Iterator[Row]:
    with scripted_model() as url:
        project = suite(scratch / "made", url, 10_000)
        for _ in range(2):
            holodeck("test", "-j", 16, cwd=project.folder)
    took = seconds(lambda: holodeck("test", "compare", cwd=project.folder), 3)
    yield Row("`holodeck test compare`, two runs of 10,000 cases, one check each", took, "s", 2)
    long_history(scratch / "scored", runs=2, cases=10_000, versions=2)
    took = seconds(lambda: holodeck("test", "compare", cwd=scratch / "scored"), 3)
    yield Row("The same with six scores and 4 KB of text a case", took, "s", 2)
