"""`holodeck.evaluate` beside the other Python libraries, and what the pytest plugin adds to pytest's start."""

import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import amount, require
from benchmarks.installs import Installs
from benchmarks.processes import finish

SIZES = (1000, 10_000)

# Each is timed from its list of texts to its result, in a new process, after a first call has loaded all it needs.
_FRAME = """
import sys, time
async def answer(message):
    return message
{library}
run(["warm"])
texts = [f"Where is order {{n}}?" for n in range(int(sys.argv[1]))]
started = time.perf_counter()
passed = run(texts)
print("RESULT", time.perf_counter() - started, passed)
"""
_HOLODECK = """
import holodeck
def run(texts):
    cases = [{"input": text, "ground_truth": text} for text in texts]
    checks = [{"metric": "equality"}]
    return holodeck.evaluate(name="a", target=answer, cases=cases, evaluations=checks, concurrency=16).counts.passed
"""
_PYDANTIC_EVALS = """
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
def run(texts):
    cases = [Case(inputs=text, expected_output=text) for text in texts]
    dataset = Dataset(name="a", cases=cases, evaluators=[EqualsExpected()])
    report = dataset.evaluate_sync(answer, max_concurrency=16, progress=False)
    return sum(case.assertions["EqualsExpected"].value for case in report.cases)
"""
_INSPECT = """
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver
@solver
def own():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("own", await answer(state.input_text))
        return state
    return solve
def run(texts):
    task = Task([Sample(input=text, target=text) for text in texts], solver=own(), scorer=match("exact"))
    (log,) = eval(task, model="mockllm/model", display="none", max_samples=16)
    return round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples)
"""


@dataclass(frozen=True)
class Line:
    work: str
    ours_ms: float
    peer: str
    peer_ms: float
    most_ms: float

    HEAD = ("Work", "HoloDeck", "Against", "Result")

    @property
    def is_missed(self) -> bool:
        return self.ours_ms > self.most_ms

    def cells(self) -> list[str]:
        result = f"{self.peer_ms / self.ours_ms:.2f}\N{MULTIPLICATION SIGN} as fast"
        if self.is_missed:
            result += " (missed)"
        return [self.work, amount(self.ours_ms, "ms"), f"{self.peer}: {amount(self.peer_ms, 'ms')}", result]


def measure(scratch: Path, installs: Installs, repeats: int) -> Iterator[Line]:
    python = installs.libraries() / "bin" / "python"
    for cases in SIZES:
        rounds = [
            (_per_case(sys.executable, _HOLODECK, cases, scratch), _per_case(python, _PYDANTIC_EVALS, cases, scratch))
            for _ in range(repeats)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        yield Line(f"A case, of {cases:,}", ours, "pydantic-evals", theirs, theirs)
        if cases == min(SIZES):  # The larger size takes Inspect AI a minute.
            inspect = _per_case(python, _INSPECT, cases, scratch)
            yield Line(f"A case, of {cases:,}", ours, "Inspect AI", inspect, inspect / 2)
    yield _pytest_start(scratch)


def _per_case(python: Path | str, library: str, cases: int, scratch: Path) -> float:
    script = scratch / "timed.py"
    script.write_text(_FRAME.format(library=library), encoding="utf-8")
    seconds, passed = finish([python, script, cases], scratch, os.environ).output.rpartition("RESULT")[2].split()[:2]
    require(int(passed) == cases, f"{passed} of {cases} cases passed")
    return 1000 * float(seconds) / cases


def _pytest_start(scratch: Path) -> Line:
    folder = scratch / "pytest"
    folder.mkdir()
    (folder / "test_own.py").write_text("def test_own(): ...", encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q"]
    rounds = [
        [1000 * finish([*command, *more], folder).seconds for more in ([], ["-p", "no:holodeck"])] for _ in range(21)
    ]
    with_plugin, without = map(statistics.median, zip(*rounds, strict=True))
    return Line("pytest on one test of its own", with_plugin, "without the plugin", without, without + 30)
