"""Start and stop the model's server. In a process of its own, a bad file cannot crash the run."""

import asyncio
import json
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from holodeck.errors import ConfigError


@asynccontextmanager
async def serve(weights: Path) -> AsyncIterator[tuple[str, str]]:
    """Yields the server's address and the key that it takes."""
    key = secrets.token_urlsafe()
    command = [sys.executable, "-P", "-m", "holodeck.agent.providers.local.server"]
    with (
        tempfile.TemporaryFile() as log,
        # Its own session, so that Ctrl+C reaches the runner alone and the cases in flight do not break first.
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, start_new_session=True) as child,
    ):
        assert child.stdin and child.stdout
        try:
            child.stdin.write(json.dumps({"weights": str(weights), "key": key}).encode() + b"\n")
            child.stdin.flush()
            if not (address := (await asyncio.to_thread(child.stdout.readline)).decode().strip()):
                log.seek(0)
                lines = log.read().decode(errors="replace").splitlines()
                reason = next((line for line in lines if " E " in line), lines[-1] if lines else "it crashed")
                raise ConfigError(f"llama.cpp could not load {weights}: {reason.partition(' E ')[2] or reason}")
            yield f"{address}/v1", key
        finally:
            child.kill()
