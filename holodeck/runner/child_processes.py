"""Tell a child process which functions are mocked, even if it is started with an environment of its own.

MCP clients start their servers in that way, and a mockable function in such a server would otherwise run for real.
"""

import functools
import subprocess
from contextlib import AbstractContextManager
from typing import Any

from holodeck.mocking import inherited_guard
from holodeck.tracing.patches import replaced


def guarding_children() -> AbstractContextManager[None]:
    """Within this, the guard is added to the `env` of each process that `subprocess` or asyncio starts."""
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def start(process: Any, /, *args: Any, **keywords: Any) -> None:
        if keywords.get("env") is not None:
            keywords["env"] = {**keywords["env"], **inherited_guard()}
        original(process, *args, **keywords)

    return replaced(subprocess.Popen, "__init__", start)
