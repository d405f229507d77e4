"""Keep the secrets that the command knows of off the terminal, whoever prints them."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from holodeck.redaction.scrubber import KNOWN, scrubbed_bytes

_until_exit = ExitStack()
_ever_in_place: list[object] = []
"""`print` does not hold on to `sys.stdout`, so Python crashes if that is freed while another thread prints."""


def redact_output() -> None:
    """Redact all that is printed until the process ends, so that a traceback or a tool that wakes late is covered."""
    if not isinstance(sys.stdout, _Scrubbed):
        _until_exit.enter_context(redacting_prints())


@contextmanager
def redacting_prints() -> Iterator[None]:
    """Redact all that is printed within this."""
    out = cast(TextIO, _Scrubbed(sys.stdout))
    err = cast(TextIO, _Scrubbed(sys.stderr))
    _ever_in_place.extend((out, err))
    with redirect_stdout(out), redirect_stderr(err):
        yield


class _Scrubbed:
    """A text stream, or the binary one beneath it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, content: Any) -> int:
        clean: str | bytes
        if isinstance(content, str):
            clean = KNOWN.text(content)
        else:
            clean = scrubbed_bytes(bytes(content), KNOWN.text)
        with self._even_if_unread():
            self._stream.write(clean)
        return len(content)

    def flush(self) -> None:
        with self._even_if_unread():
            self._stream.flush()

    def close(self) -> None:
        """A tool may close it, or drop a wrapper of its own around it. The report is still to come."""
        self.flush()

    @contextmanager
    def _even_if_unread(self) -> Iterator[None]:
        """A reader that has gone away, as `head` does, must not make a tool that prints raise."""
        try:
            yield
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    @property
    def buffer(self) -> "_Scrubbed":
        return _Scrubbed(self._stream.buffer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
