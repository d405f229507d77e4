"""`holodeck test why` on two runs of 10,000 attempts, from a warm index."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, require, seconds
from benchmarks.processes import holodeck
from holodeck import evaluate

ATTEMPTS = 10_000
_TOOLS = [f"tool_{n}" for n in range(20)]


def measure(scratch: Path) -> Iterator[Row]:
    for repeat in (1, 4):
        folder = make_runs(scratch / str(repeat), repeat)
        said = holodeck("test", "why", folder=folder)
        require("that called refund failed" in said.output, "the planted pattern was not found")
        what = f"`holodeck test why`, {ATTEMPTS:,} attempts at {ATTEMPTS // repeat:,} cases"
        yield Row(what, seconds(partial(holodeck, "test", "why", folder=folder)), "s", 1)


def make_runs(folder: Path, repeat: int) -> Path:
    """About 40% of the attempts do not pass, for some forty causes."""
    rng = random.Random(0)

    def target(message: str) -> dict[str, Any]:
        if rng.random() < 0.02:
            raise KeyError(message)
        wanted = _TOOLS[int(message) % len(_TOOLS)]
        names = {*rng.sample(_TOOLS, 4), *[wanted] * (rng.random() < 0.85), *["refund"] * (rng.random() < 0.05)}
        calls = [{"name": name, "args": {"id": int(rng.random() < 0.1)}} for name in sorted(names)]
        return {"text": "yes" if rng.random() < 0.85 else "no", "tool_calls": calls}

    cases = [
        {
            "name": f"case {n}",
            "input": str(n),
            "ground_truth": "yes",
            "tags": [f"tag {n % 30}"],
            "expected_tools": [{"name": _TOOLS[n % len(_TOOLS)], "args": {"id": 0}}],
        }
        for n in range(ATTEMPTS // repeat)
    ]
    folder.mkdir(parents=True)
    checks: dict[str, Any] = {"evaluations": [{"metric": "equality"}], "forbidden_tools": ["refund"]}
    for _ in range(2):
        evaluate(name="helper", target=target, cases=cases, repeat=repeat, folder=folder, **checks)
    return folder
