"""The progress bar of a call from Python, which is drawn only in a notebook or when it is asked for."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from holodeck.reports.progress import Progress, progress
from holodeck.runs.results import TestResult

_SECONDS_BETWEEN_DRAWS = 0.2


class _NotebookBar(Progress):
    def __init__(self, total: int, display: Any) -> None:
        super().__init__(total)
        self._drawn_at = time.monotonic()
        self._handle = display(self._bundle(), raw=True, display_id=True)

    def add(self, result: TestResult) -> None:
        super().add(result)
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_DRAWS:
            self.draw()

    def add_retest(self) -> None:
        super().add_retest()
        self.draw()

    def pause(self, until: float) -> None:
        super().pause(until)
        self.draw()

    def draw(self) -> None:
        self._drawn_at = time.monotonic()
        self._handle.update(self._bundle(), raw=True)

    def _bundle(self) -> dict[str, str]:
        bar = f'<progress value="{self.done}" max="{self.total}" style="vertical-align: middle"></progress>'
        return {"text/html": f"{bar} {self}", "text/plain": str(self)}


def _is_in_a_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return bool(ipython) and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_for(total: int, *, is_wanted: bool | None) -> Iterator[Progress]:
    """Show the progress of this many attempts. With `is_wanted` None, it is shown only in a notebook."""
    if is_wanted is not False and _is_in_a_notebook():
        bar = _NotebookBar(total, sys.modules["IPython.display"].display)
        yield bar
        bar.draw()
    elif is_wanted:
        with progress(total, quiet=False) as shown:
            yield shown
    else:
        yield Progress(total)
