"""Tell a child process which functions are mocked, even if it is started with an environment of its own.

MCP clients start their servers in that way, and a mockable function in such a server would otherwise run for real.
"""

import functools
import subprocess
from collections.abc import Callable
from typing import Any

from holodeck.mocking import inherited_guard


def guard_children() -> Callable[[], None]:
    """Add the guard to the `env` of each process that `subprocess` or asyncio starts. Return what undoes this."""
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(process: Any, /, *args: Any, **keywords: Any) -> None:
        if keywords.get("env") is not None:
            keywords["env"] = {**keywords["env"], **inherited_guard()}
        original(process, *args, **keywords)

    def undo() -> None:
        if subprocess.Popen.__init__ is start:
            subprocess.Popen.__init__ = original  # type: ignore[method-assign]

    subprocess.Popen.__init__ = start  # type: ignore[method-assign, assignment]
    return undo
