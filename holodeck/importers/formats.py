"""Tells a file's format by its content, and hands it to that format's reader."""

import codecs
import hashlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from holodeck.config.document import display_path
from holodeck.config.paths import is_file, no_such_file
from holodeck.errors import ConfigError
from holodeck.importers import chat_log, inspect_ai, otlp, promptfoo
from holodeck.importers.json_values import Located, values_in
from holodeck.importers.source import SourceRun

MAX_FILE_BYTES = 500 * 1024**2
"""A run holds each tool call twice, and must stay within what a run file may hold."""

_DIGEST_LENGTH = 32
_ZIP = b"PK\x03\x04"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""What Windows PowerShell writes."""
_KNOWN = "chat logs with 'messages', OTLP JSON, Inspect AI's logs and promptfoo's results JSON"


def digests_of(path: Path) -> list[str]:
    """Return the hash that the file had, or would have had, after each of its records. Raises ConfigError.

    The last stands for the whole file, and the others tell that it has grown since an earlier import.
    """
    name = display_path(path)
    if not is_file(path):
        raise ConfigError(no_such_file(path))
    hashed = hashlib.sha256()
    digests = []
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{name}: this file is larger than {MAX_FILE_BYTES // 1024**2} MB. Split it.")
        if _start_of(path) == _ZIP:
            with path.open("rb") as file:
                return [hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]]
        for record in _values(path, name):
            hashed.update(record.text.encode())
            digests.append(hashed.hexdigest()[:_DIGEST_LENGTH])
    except OSError as error:
        raise ConfigError(f"{name}: this file cannot be read: {error.strerror}.") from None
    if not digests:
        raise ConfigError(f"{name}: this file holds an empty list.")
    return digests


def runs_in(path: Path, start: int, stop: int) -> Iterator[SourceRun]:
    """Yield the runs of a file's records from `start` up to `stop`. Raises ConfigError.

    Each run is to be read before the next is asked for. A log may grow meanwhile, which is why it needs a `stop`.
    """
    name = display_path(path)
    if _start_of(path) == _ZIP:
        yield from inspect_ai.read_archive(path, name)
        return
    values = islice(_values(path, name), start, stop)
    first = next(values, None)
    if first is None:
        raise ConfigError(f"{name}: this file was emptied while it was being imported. Import it again.")
    every = chain([first], values)
    if otlp.is_otlp(first.value):
        yield otlp.read_otlp(every, name)
    elif inspect_ai.is_inspect_log(first.value):
        yield inspect_ai.read_json_log(_only(first, values, name))
    elif promptfoo.is_results(first.value):
        yield from promptfoo.read_results(_only(first, values, name))
    elif promptfoo.is_row(first.value):
        yield from promptfoo.read_rows(every)
    elif chat_log.is_chat_log(first.value):
        run = chat_log.read_chat_log(every)
        has_repeats = isinstance(first.value, dict) and first.value.get("repeat") is not None
        run.has_separate_records = run.is_traffic = not has_repeats  # A case's repeats belong in one run.
        yield run
    elif chat_log.is_message(first.value):
        yield chat_log.read_chat_log([Located([each.value for each in every], name)])
    else:
        raise ConfigError(f"{name}: this format cannot be imported. The supported formats are {_KNOWN}.")


def _only(first: Located, rest: Iterator[Located], name: str) -> Located:
    second = next(rest, None)
    if second:
        raise ConfigError(f"{second.place}: something follows the end of the results. Give each its own file.")
    return Located(first.value, name)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_ZIP))


def _values(path: Path, name: str) -> Iterator[Located]:
    encoding = "utf-16" if _start_of(path).startswith(_UTF_16) else "utf-8-sig"
    try:
        with path.open(encoding=encoding) as file:
            yield from values_in(file, name)
    except UnicodeDecodeError:
        raise ConfigError(
            f"{name}: this is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8."
        ) from None
