"""Start and stop the model's server. In a process of its own, a bad file cannot crash the run."""

import asyncio
import json
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from holodeck.config.user_dirs import scratch_file
from holodeck.errors import ConfigError
from holodeck.models.local import server
from holodeck.usercode.calls import in_thread
from holodeck.usercode.supervisor import OWN_GROUP, supervised


@asynccontextmanager
async def serve(weights: Path) -> AsyncIterator[tuple[str, str]]:
    """Run a server for the weights, and yield its address and the key that it takes."""
    key = secrets.token_urlsafe()
    # The server watches for our end only once its model has loaded, which can take minutes.
    command = supervised([sys.executable, "-P", "-m", server.__name__])
    with (
        scratch_file() as log,
        subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # Ctrl+C reaches the runner alone, so the cases in flight do not break first.
            creationflags=OWN_GROUP,
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            with suppress(OSError):  # It has crashed already, and its log says why.
                child.stdin.write(json.dumps({"weights": str(weights), "key": key}).encode() + b"\n")
            line = await asyncio.wrap_future(in_thread(child.stdout.readline))
            address = line.decode().strip()
            if not address:
                log.seek(0)
                reason = _failure_reason(log.read().decode(errors="replace").splitlines())
                raise ConfigError(f"llama.cpp could not load {weights}: {reason}")
            yield f"{address}/v1", key
        finally:
            child.terminate()


def _failure_reason(log_lines: list[str]) -> str:
    """Return the first error in llama.cpp's log, or else its last line."""
    if not log_lines:
        return "it crashed"
    for line in log_lines:
        if " E " in line:
            return line.partition(" E ")[2] or line
    return log_lines[-1]
