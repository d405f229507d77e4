"""The outcome of `holodeck test blame` and of `holodeck.blame`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from holodeck.reports import blame as wording
from holodeck.reports import formatting
from holodeck.reports.blame import Repair
from holodeck.runs.blame import Blame, Culprit


@dataclass(frozen=True)
class BlameResult:
    """What a search found, without secrets. Printed, it is the command's report."""

    blame: Blame
    noise: Sequence[str] = ()
    """The cases that were not searched, because they passed again in their retests."""
    repair: Repair | None = None
    """What came of `--write`."""
    last_error: str | None = None
    """Why the last attempt that broke did so."""

    @property
    def culprits(self) -> list[Culprit]:
        """Each set of `edits` that breaks some `cases`."""
        return self.blame.culprits

    @property
    def broke(self) -> bool:
        """Whether some case is not explained because attempts broke, in the search or in the runs."""
        return bool(self.blame.broken) or self._search_broke

    @property
    def _search_broke(self) -> bool:
        return self.blame.stopped == "outage" or any(each.reason == "broke" for each in self.blame.unexplained)

    def to_dict(self) -> dict[str, Any]:
        """Return what `holodeck test blame --json` prints."""
        return wording.data(self.blame)

    def lines(self) -> Iterator[str]:
        """Yield the report."""
        yield from wording.lines(self.blame)
        if self.noise:
            yield f"Not searched, because they passed again in their retests: {formatting.names(self.noise)}"
        if self.last_error and (self._search_broke or "old model gone" in self.blame.limits):
            yield f"The last error: {formatting.one_line(self.last_error, 400)}"
        if self.blame.calls:
            yield wording.usage(self.blame)
        if self.repair:
            yield from wording.repair_lines(self.repair, self.blame)

    def __str__(self) -> str:
        return "\n".join(self.lines())
