"""Run a program once, and leave none of its processes behind."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from holodeck.agent.targets.stream_events import Part
from holodeck.errors import StepError
from holodeck.models.http_replies import check_size
from holodeck.models.retries import elapsed_ms
from holodeck.usercode.supervisor import supervised

_ERROR_TAIL_BYTES = 20_000
_PIPES_WAIT_S = 2
"""A daemon that the program started may hold them open for good."""
_STDOUT = 1
_STDERR = 2


class Finished(NamedTuple):
    """How a program ended."""

    code: int
    errors: str
    """The end of its standard error."""


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, output: list[Part]) -> None:
        self._output = output
        self.size = 0
        self.errors = b""
        self.is_over = asyncio.Event()
        """Set once it has exited or written too much."""
        self.has_exited = asyncio.Event()
        self.is_drained = asyncio.Event()
        self._open_pipes = {_STDOUT, _STDERR}
        self._started = time.perf_counter()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            self.errors = _tail(self.errors + data)
            return
        self.size += len(data)
        try:
            check_size(self.size)
        except StepError:
            self.is_over.set()
        else:
            self._output.append(Part(elapsed_ms(self._started), data))

    def pipe_connection_lost(self, fd: int, _exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self.is_drained.set()

    def process_exited(self) -> None:
        self.has_exited.set()
        self.is_over.set()


def _tail(content: bytes) -> bytes:
    """Cut between words: half of an echoed key could not be redacted."""
    if len(content) <= _ERROR_TAIL_BYTES:
        return content
    return b"".join((b"x" + content[-_ERROR_TAIL_BYTES:]).split(None, 1)[1:])


async def run_program(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], stdin: bytes, output: list[Part]
) -> Finished:
    """Run a program to its end, and add what it writes to `output`. Raises StepError.

    Cancelling this ends it and all that it started.
    """
    listener = _Listener(output)
    # In a session of its own, Ctrl+C reaches it only through us.
    options = {"cwd": folder, "env": variables, "start_new_session": True}
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(lambda: listener, *supervised(command), **options)  # type: ignore[arg-type]
    )
    try:
        transport, _ = await asyncio.shield(starting)
        pipe = transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(stdin)
        pipe.write_eof()
        await listener.is_over.wait()
        check_size(listener.size)
        with suppress(TimeoutError):
            await asyncio.wait_for(listener.is_drained.wait(), _PIPES_WAIT_S)
        check_size(listener.size)
    except (OSError, ValueError) as error:
        raise StepError(f"the target's program could not be started: {error}") from None
    finally:
        await asyncio.shield(_stop(starting, listener))
    return Finished(transport.get_returncode() or 0, listener.errors.decode(errors="replace"))


async def _stop(starting: "asyncio.Future[tuple[asyncio.SubprocessTransport, _Listener]]", listener: _Listener) -> None:
    """Closing the transport at once would kill the supervisor, and leave the program running."""
    with suppress(OSError, ValueError):
        transport, _ = await starting
        if not listener.has_exited.is_set():
            with suppress(ProcessLookupError):
                transport.terminate()
            await listener.has_exited.wait()
        transport.close()
