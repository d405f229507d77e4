"""Unquoted text that YAML would silently truncate."""

import re
from functools import cached_property
from typing import Any

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_NUMBERED = re.compile(r" #\d+(?![a-z])")
_NUMBER_OR_COLOUR = re.compile(r" +#(\d+|[0-9A-Fa-f]{6})\b")
_NUMBERED_AFTER_A_NOUN = re.compile(
    r"(?i)(order|ticket|invoice|room|item|case|issue|account|po|no\.?|number|ref|reference|tracking|suite|apt\.?)"
    r" +# ?\d+\b"
)
_THE_SIGN_ITSELF = re.compile(
    r"(?i:press|dial|hit|tap|push|type|enter|use|then|by|with|the) #"
    r"( *$| (to|for|and|or|then|when|after|before|key|sign|symbol|button|character)\b)"
)
"""As in `Press # to continue`."""
_HOLDS_TEXTS = re.compile(
    r"(?i)^(value|vars|retrieval_context|evaluation_steps|expected)$|truth|answer|expected_?(output|response)"
    r"|^(reference|ideal|target|label|gold|solution)s?$"
)
"""Keys under which `1,200` is likelier one number than two, unlike `pages` or a tool's `args`."""
_TOUCHING = re.compile(r" #(?!#|(?i:todo|fixme|note|noqa|xxx)(?![\w-]))\S")
_NO_PROSE = re.compile(r"(?i)[-+]?[\d.]+|true|false|\$\{[\w.-]+\}")
_SETTINGS = {
    *("name", "provider", "type", "metric", "metric_type", "version", "effort", "method", "transport", "command"),
    *("file", "path", "source", "function", "grader", "python", "test_cases_file", "endpoint", "url", "api_version"),
    *("model", "embedding_model", "auth_provider", "response_path", "response", "match", "extract", "expected_tools"),
    *("also", "evaluations", "metrics", "section", "tags", "tools", "files", "turns", "test_cases"),
    *("forbidden_tools", "tool_order"),
}
"""Keys whose values are no prose, so that what follows a `#` is a comment even with no space after it."""


class PitfallFinder:
    """Finds where YAML reads a text otherwise than its writer meant, from the source behind the parser's events."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._has_comments = " #" in text

    @cached_property
    def _lines(self) -> list[str]:
        return _LINE_BREAK.split(self._text)

    def cut_by_a_comment(self, event: Any, value: str, key: str) -> str | None:
        """The whole text, if a plain scalar runs on into a `#`, as `Order #1234 has shipped` does."""
        if not self._has_comments or (_NO_PROSE.fullmatch(value) and key != "ground_truth"):
            return None
        rest = self._rest_of_line(event)
        if not rest.lstrip(" ").startswith("#") or not rest.startswith(" "):
            return None
        is_cut: object
        if _NO_PROSE.fullmatch(value):
            is_cut = re.match(r" #\d+ [a-z]", rest)
        elif key in _SETTINGS:
            is_cut = key == "name" and _NUMBERED.match(rest)
        else:
            from_last_word = value.rpartition(" ")[2] + rest
            runs_on = _NUMBERED_AFTER_A_NOUN.match(from_last_word) or _THE_SIGN_ITSELF.match(from_last_word)
            is_cut = runs_on or _TOUCHING.match(rest) or _NUMBER_OR_COLOUR.match(rest)
        if not is_cut:
            return None
        return (value + rest).strip()

    def split_by_a_comma(self, event: Any, value: str, key: str) -> str | None:
        """Return the whole number, if YAML split it at a comma as it does in `[1,200, twelve hundred]`."""
        if not value[-1:].isdigit() or not _HOLDS_TEXTS.search(key):
            return None
        thousands = re.match(r",\d{3}\b", self._rest_of_line(event))
        if not thousands:
            return None
        return value + thousands[0]

    def lacks_a_colon(self, key_event: Any) -> bool:
        """Return whether a key has no colon after it, as `world` in `{input: Hello, world}` has not."""
        return not self._rest_of_line(key_event).lstrip().startswith(":")

    def _rest_of_line(self, event: Any) -> str:
        line: int = event.end_mark.line
        column: int = event.end_mark.column
        if line >= len(self._lines):
            return ""
        return self._lines[line][column : column + 200]
