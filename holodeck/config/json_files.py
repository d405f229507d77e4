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


def json_value(text: str, start: Place) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise ConfigError(f"{start}: {key!r} is set twice in one object. Keep one.")
        return result

    def refuse(constant: str) -> None:  # Python writes NaN for a data frame's empty cell.
        raise ConfigError(f"{start}: {constant} is not JSON. Write null for no value, or put it in quotes.")

    _refuse_too_many(text, start)
    # JavaScript leaves half a surrogate pair when it cuts an emoji in two, and no request or file can carry that.
    text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape["half"] else escape[0], text)
    try:
        return json.loads(
            text, parse_int=Unquoted, parse_float=Unquoted, parse_constant=refuse, object_pairs_hook=without_repeats
        )
    except json.JSONDecodeError as error:
        if not text.strip():
            raise ConfigError(f"{start}: this file is empty.") from None
        place = start if start.within else start._replace(line=start.line + error.lineno - 1)
        advice = (
            " JSON takes no comments, code fences or trailing commas, and a .jsonl file has one whole object a line."
        )
        if error.msg == "Extra data":
            advice = " A file holds one list, or one whole object a line."
        raise ConfigError(f"{place}: invalid JSON at character {error.colno}: {error.msg}.{advice}") from None
    except RecursionError:
        raise ConfigError(f"{start}: {TOO_DEEP}") from None


def is_json_lines(text: str) -> bool:
    """Whether a file named .json has one object a line, as Hugging Face's and Spark's exports do."""
    return bool(re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text))


def json_lines(text: str, file: Path) -> Iterator[tuple[Any, Place]]:
    _refuse_too_many(text, Place(file, 1), lines=text.count("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = Place(file, number)
            yield json_value(line.removeprefix("\ufeff"), place), place  # Files that were joined keep their marks.


def _refuse_too_many(text: str, start: Place, lines: int = 0) -> None:
    """Before parsing, which takes dozens of bytes for each value."""
    if text.count(",") + lines > MAX_VALUES and _STRING.sub("", text).count(",") + lines > MAX_VALUES:
        raise ConfigError(f"{start}: {TOO_MANY_VALUES}")
