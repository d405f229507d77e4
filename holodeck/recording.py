"""`h`: what a tool, grader or target records about the attempt that it runs for.

Outside a run every call does nothing, so the same code can run in production.
"""

import functools
import io
import json
import logging
import math
import mmap
import numbers
import os
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, overload

from holodeck.attempt_scope import AttemptScope
from holodeck.manual_spans import ManualSpan
from holodeck.raw_spans import LateSpans, SpanLog, unowned

F = TypeVar("F", bound=Callable[..., Any])
log = logging.getLogger(__name__)

MAX_FILE_BYTES = 50 * 1024**2
MAX_ATTEMPT_BYTES = 200 * 1024**2
MAX_ATTEMPT_RECORDS = 100_000
_IMAGE_STARTS = {rb"\x89PNG": "png", rb"\xff\xd8\xff": "jpeg", rb"GIF8": "gif", rb"(?s)RIFF.{4}WEBP": "webp"}


def image_type(content: bytes) -> str | None:
    """Return an image's format by its content, since a name can lie. SVG is left out: it can hold scripts."""
    return next((name for start, name in _IMAGE_STARTS.items() if re.match(start, content)), None)


class Entry(NamedTuple):
    what: Literal["metric", "text", "file", "shot", "flag", "info"]
    name: str
    value: Any
    detail: str | None
    """A metric's unit, a file's ending, or a flag's kind."""
    by_grader: bool


class LostRecords:
    """Whether, in one run, `h` was called where no attempt could keep the record."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._after_the_end = False
        self._in_a_child = mmap.mmap(-1, 1)  # A forked child shares this byte with its parent.

    def count(self, attempt: "Recording") -> bool:
        """Return whether a record that is made now for this attempt is lost, and remember it if so."""
        if os.getpid() != self._process:
            self._in_a_child[0] = 1
            return True
        self._after_the_end |= attempt.has_ended
        return attempt.has_ended

    def notes(self) -> Iterator[str]:
        """Yield what the run should say of them."""
        if self._after_the_end:
            yield "Values recorded with h after the attempt ended were dropped. Wait for that work before returning."
        if self._in_a_child[0]:
            yield "Values recorded with h in a child process were dropped. Return them, and record them in the parent."


@dataclass
class Recording:
    entries: list[Entry] = field(default_factory=list)
    is_grading: bool = False
    size: int = 0
    """Bytes of files and characters of text so far."""
    secrets: set[str] = field(default_factory=set)
    """Credentials that a server issued to this attempt alone."""
    spans: SpanLog | None = None
    """Set while a target answers."""
    late_spans: list[LateSpans] = field(default_factory=list)
    """For each turn, if the target reports over OTLP."""
    attempt: "Recording | None" = None
    """If this is the recording of one try, that of its attempt."""
    lost: LostRecords | None = None
    has_ended: bool = False
    scope: AttemptScope | None = None
    """Set if the attempt has mocks or a fixture, or runs beside those that have mocks."""


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)


def current_recording() -> Recording | None:
    """Return the recording of the attempt that the calling code runs for."""
    return _current.get()


def current_attempt() -> Recording | None:
    """Return the recording of the whole attempt, also within one of its tries."""
    recording = _current.get()
    return recording and (recording.attempt or recording)


def current_scope() -> AttemptScope:
    """Return the mocks and the state of the attempt that the calling code runs for. They may be empty."""
    attempt = current_attempt()
    return (attempt and attempt.scope) or AttemptScope()


def current_span_log() -> SpanLog | None:
    """Return the log of the turn that the calling code is answering."""
    recording = _current.get()
    if recording:
        return recording.spans
    return unowned if unowned.forward else None


class recording_into:  # A class, since it is entered twice for each attempt and a generator costs thrice as much.
    """Send what `h` records within this to that recording."""

    def __init__(self, recording: Recording | None) -> None:
        self._recording = recording

    def __enter__(self) -> None:
        self._token = _current.set(self._recording)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


class Recorder:
    """The type of `h`."""

    def metric(self, name: str, value: float | None, unit: str | None = None) -> None:
        """A number for which lower is better. None, NaN and infinity are left out, with a warning."""

        def read() -> tuple[float, str | None] | None:
            if value is not None and (not isinstance(value, numbers.Number) or isinstance(value, complex)):
                raise TypeError(f"h.metric({name!r}, ...) takes a number, not {type(value).__name__}")
            if value is None or not math.isfinite(value):
                _warn_once(f"h.metric({name!r}, {value}) is left out: a metric is a finite number.")
                return None
            return float(value), str(unit) if unit else None

        _add("metric", name, read)

    def text(self, name: str, text: object) -> None:
        """A text to keep with the attempt."""
        _add("text", name, lambda: (_within_limit(name, str(text)), None))

    def file(self, name: str, path_or_bytes: str | os.PathLike[str] | bytes) -> None:
        """A path is read now, so the file may be deleted or overwritten afterwards."""

        def read() -> tuple[bytes, str]:
            content = _content("file", name, path_or_bytes)
            if isinstance(path_or_bytes, str | os.PathLike) and Path(path_or_bytes).suffix:
                return content, Path(path_or_bytes).suffix
            return content, Path(str(name)).suffix

        _add("file", name, read)

    def shot(self, name: str, image: Any) -> None:
        """PNG, JPEG, GIF or WebP, as bytes or a path; or a Pillow image or a Matplotlib figure."""

        def read() -> tuple[bytes, str]:
            source = image
            save = getattr(image, "savefig", None) or getattr(image, "save", None)
            if save:
                source = io.BytesIO()
                save(source, format="png")
            content = _content("shot", name, source)
            kind = image_type(content)
            if not kind:
                raise ValueError(f"h.shot({name!r}, ...) takes a PNG, JPEG, GIF or WebP image")
            return content, f".{kind}"

        _add("shot", name, read)

    def flag(self, name: str, kind: str = "finding", message: object = None) -> None:
        """Mark the attempt for someone to look at. It does not change the outcome."""
        _add("flag", name, lambda: (None if message is None else str(message), str(kind)))

    def info(self, fact: str, value: object) -> None:
        """A fact about the whole run, such as the version of a service."""

        def read() -> tuple[str, None]:
            if isinstance(value, bool | dict | list):
                return json.dumps(value, default=str, ensure_ascii=False), None
            return str(value), None

        _add("info", fact, read)

    @overload
    def span(self, name: F, /) -> F: ...

    @overload
    def span(self, name: str | None = None, kind: str = "other", input: object = None) -> ManualSpan: ...

    def span(self, name: Any = None, kind: str = "other", input: object = None) -> Any:
        """A step of the trace, as a decorator or in `with`. `kind`: agent, model, tool, retrieval or other."""
        if callable(name):
            return ManualSpan(current_span_log, None, kind, None)(name)
        return ManualSpan(current_span_log, name, kind, input)


def _add(what: Any, name: str, read: Callable[[], tuple[Any, str | None] | None]) -> None:
    """Outside an attempt nothing is read or checked, so nothing can be raised."""
    recording = current_recording()
    if not recording:
        return
    attempt = recording.attempt or recording
    if attempt.lost and attempt.lost.count(attempt):
        return
    if not str(name).strip():
        raise ValueError(f"h.{what} needs a name")
    found = read()
    if not found:
        return
    entry = Entry(what, str(name).strip(), *found, recording.is_grading)
    size = recording.size + sum(len(part) for part in entry if isinstance(part, str | bytes))
    if size > MAX_ATTEMPT_BYTES or len(recording.entries) >= MAX_ATTEMPT_RECORDS:
        limit = f"{MAX_ATTEMPT_BYTES // 1024**2} MB in {MAX_ATTEMPT_RECORDS:,} calls"
        raise ValueError(f"h.{what} is refused: one attempt may record at most {limit}")
    recording.size = size
    recording.entries.append(entry)


@functools.cache
def _warn_once(text: str) -> None:
    log.warning("%s", text)


def _content(what: str, name: str, source: Any) -> bytes:
    if isinstance(source, io.BytesIO):
        source = source.getvalue()
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(_within_limit(name, source))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"h.{what}({name!r}, ...) takes a path or bytes, not {type(source).__name__}")
    try:
        with Path(source).open("rb") as file:
            return bytes(_within_limit(name, file.read(MAX_FILE_BYTES + 1)))
    except OSError as error:
        # The path is given whole or not at all: half a secret would not be recognised as one.
        shown = repr(str(source)) if len(str(source)) < 300 else "that path"
        raise type(error)(f"h.{what}({name!r}, ...) cannot read {shown}: {error.strerror}") from None


def _within_limit(name: str, content: Any) -> Any:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(
            f"{name!r} is larger than {MAX_FILE_BYTES // 1024**2} MB, which is the limit for a recorded file"
        )
    return content


h = Recorder()
