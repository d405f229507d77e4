"""JSON and JSON Lines files of cases or records. Numbers keep their digits, and an error names its line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from holodeck.config.document import Place, Unquoted
from holodeck.config.limits import MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES
from holodeck.errors import ConfigError

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F]\w\w)")


class _NotJsonError(Exception):
    """Python's parser would accept this. The message says what is wrong, but not where."""


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise _NotJsonError(f"{key!r} is set twice in one object. Keep one.")
    return result


def _refuse_constant(constant: str) -> None:
    """Python writes NaN for a data frame's empty cell."""
    raise _NotJsonError(f"{constant} is not JSON. Write null for no value, or put it in quotes.")


# Built once: that costs more than parsing a short line does.
_DECODER = json.JSONDecoder(
    parse_int=Unquoted, parse_float=Unquoted, parse_constant=_refuse_constant, object_pairs_hook=_object_without_repeats
)


def json_value(text: str, start: Place) -> Any:
    """Parse JSON that begins at `start`, with its numbers left as text. Raises ConfigError."""
    _refuse_too_many(text, start)
    if "\\u" in text:
        text = _ESCAPE.sub(_without_half_a_pair, text)
    try:
        if text.startswith("\ufeff"):
            return json.loads(text)  # Raises an error that names the byte-order mark, as the decoder's does not.
        return _DECODER.decode(text)
    except _NotJsonError as error:
        raise ConfigError(f"{start}: {error}") from None
    except json.JSONDecodeError as error:
        raise ConfigError(_syntax_message(error, text, start)) from None
    except RecursionError:
        raise ConfigError(f"{start}: {TOO_DEEP}") from None


def _without_half_a_pair(escape: re.Match[str]) -> str:
    """JavaScript leaves half a surrogate pair when it cuts an emoji in two, and no request or file can carry that."""
    if escape["half"]:
        return r"\ufffd"
    return escape[0]


def _syntax_message(error: json.JSONDecodeError, text: str, start: Place) -> str:
    if not text.strip():
        return f"{start}: this file is empty."
    place = start
    if not start.within:
        place = start._replace(line=start.line + error.lineno - 1)
    advice = "JSON takes no comments, code fences or trailing commas, and a .jsonl file has one whole object a line."
    if error.msg == "Extra data":
        advice = "A file holds one list, or one whole object a line."
    return f"{place}: invalid JSON at character {error.colno}: {error.msg}. {advice}"


def is_json_lines(text: str) -> bool:
    """Whether a file named .json has one object a line, as Hugging Face's and Spark's exports do."""
    return bool(re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text))


def json_lines(text: str, file: Path) -> Iterator[tuple[Any, Place]]:
    """Yield the value on each line that is not blank, with its place."""
    _refuse_too_many(text, Place(file, 1), lines=text.count("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = Place(file, number)
            yield json_value(line.removeprefix("\ufeff"), place), place  # Files that were joined keep their marks.


def _refuse_too_many(text: str, start: Place, lines: int = 0) -> None:
    """Before parsing, which takes dozens of bytes for each value."""
    if text.count(",") + lines > MAX_VALUES and _STRING.sub("", text).count(",") + lines > MAX_VALUES:
        raise ConfigError(f"{start}: {TOO_MANY_VALUES}")
