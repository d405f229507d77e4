"""Where the user's code raised: a file and line for the message, and the traceback to keep."""

import os
import traceback
from pathlib import Path
from typing import NamedTuple

from holodeck.usercode.file_tracking import is_users_own

_MOST_FRAMES = 100


class Crash(NamedTuple):
    """Where an exception was raised in the user's code, and its traceback."""

    location: str | None
    """Such as `app.py:41`, for the innermost frame of the user's own."""
    traceback: str | None

    @property
    def place(self) -> str:
        """The location in brackets, to end a message with. Empty if there is none."""
        return f" ({self.location})" if self.location else ""


def crash_of(raised: BaseException, project: Path) -> Crash:
    """Locate an exception in the user's code.

    The traceback starts at the user's first frame, and names their files from the agent's folder.
    """
    try:
        report = traceback.TracebackException.from_exception(raised, limit=-_MOST_FRAMES)
    except Exception:  # An exception's attributes are the user's code too.
        return Crash(None, None)
    own = [index for index, frame in enumerate(report.stack) if _is_own(frame)]
    if not own:
        return Crash(None, None)
    del report.stack[: own[0]]
    cause = report
    while cause.exceptions:  # A task group's frames say less than those of the task that raised.
        cause = cause.exceptions[0]
    innermost = [frame for frame in (*report.stack, *cause.stack) if _is_own(frame)][-1]
    folder = f"{project.resolve()}{os.sep}"
    text = "".join(report.format()).replace(f'File "{folder}', 'File "')
    return Crash(f"{innermost.filename.removeprefix(folder)}:{innermost.lineno}", text.rstrip())


def _is_own(frame: traceback.FrameSummary) -> bool:
    return is_users_own(frame.filename) and not frame.filename.startswith("<")
