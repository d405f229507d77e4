"""Keep the secrets that the command knows of off the terminal, whoever prints them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from holodeck.runs.secrets import KNOWN, scrubbed_bytes

_until_exit = ExitStack()


def hide_secrets(secrets: Iterable[str]) -> None:
    """From now until the process ends, so that a traceback or a tool that wakes late is covered too."""
    KNOWN.add(secrets)
    if not isinstance(sys.stdout, _Scrubbed):
        _until_exit.enter_context(scrubbing_prints())


def without_secrets(text: str) -> str:
    return KNOWN.text(text)


@contextmanager
def scrubbing_prints() -> Iterator[None]:
    with redirect_stdout(cast(TextIO, _Scrubbed(sys.stdout))), redirect_stderr(cast(TextIO, _Scrubbed(sys.stderr))):
        yield


class _Scrubbed:
    """A text stream, or the binary one beneath it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, content: Any) -> int:
        is_text = isinstance(content, str)
        self._stream.write(without_secrets(content) if is_text else scrubbed_bytes(bytes(content), without_secrets))
        return len(content)

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    @property
    def buffer(self) -> "_Scrubbed":
        return _Scrubbed(self._stream.buffer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
