"""`python -m benchmarks [NAME ...]` prints a Markdown table, and exits 1 if a target is missed."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import use_fresh_cache

NAMES = ("command", "compare", "dashboard", "power", "tiles")


def main(names: list[str]) -> int:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {', '.join(NAMES)}.")
    print("| Work | Measured | Target |\n| --- | --- | --- |")
    missed = False
    for name in names or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            use_fresh_cache(Path(scratch))
            for row in import_module(f"benchmarks.{name}").measure(Path(scratch)):
                target = "" if row.target is None else f"under {row.target:g} {row.unit}"
                print(
                    f"| {row.work} | {row.value:.3g} {row.unit} | {target}{' (missed)' * row.is_missed} |", flush=True
                )
                missed |= row.is_missed
    return int(missed)


sys.exit(main(sys.argv[1:]))
