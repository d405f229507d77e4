"""`h`: what a tool, grader or target records about the attempt that it runs for.

Outside `holodeck test` every call does nothing, so the same code can run in production.
"""

import io
import json
import math
import numbers
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

MAX_FILE_BYTES = 50 * 1024**2
_IMAGE_STARTS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def image_type(content: bytes) -> str | None:
    """By content, since a name can lie. SVG is left out: it can hold scripts."""
    return next((name for start, name in _IMAGE_STARTS.items() if content.startswith(start)), None)


class Entry(NamedTuple):
    what: Literal["metric", "text", "file", "shot", "flag", "info"]
    name: str
    value: Any
    detail: str | None
    """A metric's unit, a file's ending, or a flag's kind."""
    by_grader: bool


@dataclass
class Recording:
    entries: list[Entry] = field(default_factory=list)
    is_grading: bool = False


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)


def current_recording() -> Recording | None:
    return _current.get() or getattr(threading.current_thread(), "holodeck_recording", None)


@contextmanager
def recording_into(recording: Recording | None) -> Iterator[None]:
    token = _current.set(recording)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def following_threads() -> Iterator[None]:
    """Python gives a new thread, or a pool's job, none of its creator's context. While a run lasts, ours goes along."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start_with_recording(thread: Any) -> None:
        thread.holodeck_recording = current_recording()
        start(thread)

    def submit_with_recording(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        def recorded(recording: Recording | None = current_recording()) -> Any:  # noqa: B008 (read now, on purpose)
            with recording_into(recording):
                return job(*args, **named)

        return submit(pool, recorded)

    threading.Thread.start, ThreadPoolExecutor.submit = start_with_recording, submit_with_recording  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        threading.Thread.start, ThreadPoolExecutor.submit = start, submit  # type: ignore[method-assign]


class Recorder:
    def metric(self, name: str, value: float, unit: str | None = None) -> None:
        """A number for which lower is better. One that is not finite is missing, and is left out."""
        if not isinstance(value, numbers.Number):
            raise TypeError(f"h.metric({name!r}, ...) takes a number, not {type(value).__name__}")
        if math.isfinite(value):
            _add("metric", name, lambda: (float(value), unit and str(unit)))

    def text(self, name: str, text: object) -> None:
        _add("text", name, lambda: (_within_limit(name, str(text)), None))

    def file(self, name: str, path_or_bytes: str | os.PathLike[str] | bytes) -> None:
        """A path is read now, so the file may be deleted or overwritten afterwards."""
        own = "" if isinstance(path_or_bytes, bytes | bytearray | memoryview) else Path(path_or_bytes).suffix
        _add("file", name, lambda: (_content(name, path_or_bytes), own or Path(str(name)).suffix))

    def shot(self, name: str, image: Any) -> None:
        """PNG, JPEG, GIF or WebP, as bytes or a path; or a Pillow image or a Matplotlib figure."""

        def read() -> tuple[bytes, str]:
            if save := getattr(image, "savefig", None) or getattr(image, "save", None):
                save(buffer := io.BytesIO(), format="png")
            content = _content(name, buffer.getvalue() if save else image)
            if not (kind := image_type(content)):
                raise ValueError(f"h.shot({name!r}, ...) takes a PNG, JPEG, GIF or WebP image")
            return content, f".{kind}"

        _add("shot", name, read)

    def flag(self, name: str, kind: str = "finding", message: object = None) -> None:
        """Mark the attempt for someone to look at. It does not change the outcome."""
        _add("flag", name, lambda: (None if message is None else str(message), str(kind)))

    def info(self, fact: str, value: object) -> None:
        """A fact about the whole run, such as the version of a service."""
        is_data = isinstance(value, bool | dict | list)
        _add(
            "info", fact, lambda: (json.dumps(value, default=str, ensure_ascii=False) if is_data else str(value), None)
        )


def _add(what: Any, name: str, read: Callable[[], tuple[Any, str | None]]) -> None:
    if not str(name).strip():
        raise ValueError(f"h.{what} needs a name")
    if recording := current_recording():
        recording.entries.append(Entry(what, str(name).strip(), *read(), recording.is_grading))


def _content(name: str, source: Any) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(_within_limit(name, source))
    with Path(source).open("rb") as file:
        return bytes(_within_limit(name, file.read(MAX_FILE_BYTES + 1)))


def _within_limit(name: str, content: Any) -> Any:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"{name!r} is larger than {MAX_FILE_BYTES // 1024**2} MB, the most that h records")
    return content


h = Recorder()
