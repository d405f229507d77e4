"""Tells a file's format by its content, and hands it to that format's reader."""

import codecs
import hashlib
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from holodeck.config.document import display_path
from holodeck.config.paths import is_file, no_such_file
from holodeck.errors import ConfigError
from holodeck.importers import chat_log, inspect_ai, otlp, promptfoo
from holodeck.importers.growth import DIGEST_LENGTH, Prefix
from holodeck.importers.json_values import Located, values_in
from holodeck.importers.source import SourceRun

MAX_FILE_BYTES = 500 * 1024**2
"""A run holds each tool call twice, and must stay within what a run file may hold."""

_ZIP = b"PK\x03\x04"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""What Windows PowerShell writes."""
_KNOWN = "chat logs with 'messages', OTLP JSON, Inspect AI's logs and promptfoo's results JSON"


def file_digest(path: Path) -> str:
    """Return a hash of a file's content. Raises ConfigError if it is not there or is too large."""
    if not is_file(path):
        raise ConfigError(no_such_file(path))
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(
                f"{display_path(path)}: this file is larger than {MAX_FILE_BYTES // 1024**2} MB. Split it."
            )
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
    except OSError as error:
        raise ConfigError(f"{display_path(path)}: this file cannot be read: {error.strerror}.") from None


def runs_in(path: Path, after: Prefix | None = None) -> Iterator[SourceRun]:
    """Yield the runs of a file, or of what follows a prefix. Raises ConfigError.

    Each is to be read before the next is asked for.
    """
    name = display_path(path)
    with path.open("rb") as file:
        start = file.read(len(_ZIP))
    if start == _ZIP:
        yield from inspect_ai.read_archive(path, name)
        return
    values = _values(path, name, "utf-16" if start.startswith(_UTF_16) else "utf-8-sig", after)
    first = next(values, None)
    if first is None:
        raise ConfigError(f"{name}: this file holds an empty list.")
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
        run.has_separate_records = True
        yield run
    elif chat_log.is_message(first.value):
        yield chat_log.read_chat_log([Located([each.value for each in every], name)])
    else:
        raise ConfigError(f"{name}: this is in no format that can be imported. Those are {_KNOWN}.")


def _only(first: Located, rest: Iterator[Located], name: str) -> Located:
    second = next(rest, None)
    if second:
        raise ConfigError(f"{second.place}: something follows the end of the results. Give each its own file.")
    return Located(first.value, name)


def _values(path: Path, name: str, encoding: str, after: Prefix | None) -> Iterator[Located]:
    try:
        with path.open("rb") as content, io.TextIOWrapper(content, encoding) as file:
            skipped = after or Prefix("", 0, 0)
            content.seek(skipped.size)
            yield from values_in(file, name, skipped.lines + 1)
    except UnicodeDecodeError:
        raise ConfigError(
            f"{name}: this is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8."
        ) from None
