"""A few attempts of a run, read without parsing the rest of its file."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.layout import Offsets, find_offsets
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError, parse_run

_LARGEST_READ_WHOLE = 1024**2
"""A file up to this size is quickly parsed."""
_CHANGED = "its file has just changed"


class Excerpts:
    """Reads parts of one run, or raises UnreadableRunError. What it returns is shared, and must not be changed.

    A file that is small, or that another program has laid out, is read with `read_whole`.
    """

    def __init__(self, entry: RunEntry, path: Path, read_whole: Callable[[], EvalRun]) -> None:
        self._entry = entry
        self._path = path
        self._read_whole = read_whole
        self._excerpt = functools.lru_cache(64)(self._read_excerpt)

    def outline(self) -> EvalRun:
        """Return the run without its results, for its metadata and retests. Its agent may lack the cases."""
        return self._excerpt((), with_retests=True)

    def results(self, keys: Iterable[tuple[str, int]]) -> list[TestResult]:
        """Return the attempts with these cases and repeats, which the entry lists."""
        try:
            positions = tuple(self._position_of_attempt[key] for key in keys)
        except KeyError:
            raise UnreadableRunError(_CHANGED) from None
        return self._excerpt(positions).report.results

    def result(self, key: tuple[str, int]) -> TestResult:
        """Return the attempt with this case and repeat."""
        return self.results([key])[0]

    def results_of(self, case: str) -> list[TestResult]:
        """Return a case's attempts, of which there are none if the run lacks the case."""
        return self._excerpt(self._positions_of(case)).report.results

    def run_of(self, case: str) -> EvalRun:
        """Return the run with its agent's cases, this case's attempts, and others that show each tool that ran."""
        callers = self._entry.causes.called
        wanted = {*self._positions_of(case), *(positions[0] for positions in callers.values())}
        run = self._excerpt(tuple(sorted(wanted)), with_cases=True)
        ran = {call.name for result in run.report.results for call in result.tool_invocations if call.ran}
        for tool in callers.keys() - ran:  # Its first call did not run, but a later one may have.
            wanted.update(callers[tool])
        return self._excerpt(tuple(sorted(wanted)), with_cases=True)

    def _positions_of(self, case: str) -> tuple[int, ...]:
        return tuple(position for position, (name, _) in enumerate(self._entry.roster) if name == case)

    @functools.cached_property
    def _position_of_attempt(self) -> dict[tuple[str, int], int]:
        return {attempt.key: position for position, attempt in enumerate(self._entry.attempts)}

    @functools.cached_property
    def _offsets(self) -> Offsets | None:
        # The attempts of the first scoring version can only be read together with the run's cases.
        if self._entry.scoring_version == 1 or self._path.stat().st_size <= _LARGEST_READ_WHOLE:
            return None
        offsets = find_offsets(self._path.read_bytes())
        if offsets and len(offsets.results) == len(self._entry.roster) + 1:
            return offsets
        return None

    def _read_excerpt(
        self, positions: tuple[int, ...], *, with_retests: bool = False, with_cases: bool = False
    ) -> EvalRun:
        with suppress(OSError, UnreadableRunError):  # Reading the whole then says what is wrong, if anything is.
            if self._offsets:
                with self._path.open("rb") as file:
                    content = self._offsets.excerpt(file, positions, with_retests=with_retests, with_cases=with_cases)
                return self._checked(parse_run(content), positions)
        whole = self._read_whole()
        results = whole.report.results
        if len(results) != len(self._entry.roster):
            raise UnreadableRunError(_CHANGED)
        report = whole.report.model_copy(update={"results": [results[position] for position in positions]})
        return self._checked(whole.model_copy(update={"report": report}), positions)

    def _checked(self, excerpt: EvalRun, positions: tuple[int, ...]) -> EvalRun:
        roster = self._entry.roster
        if [result.case_id for result in excerpt.report.results] != [roster[position][0] for position in positions]:
            raise UnreadableRunError(_CHANGED)
        return excerpt
