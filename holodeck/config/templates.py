"""`{{name}}` in inputs and HTTP targets, and paths such as `items[0].text` into JSON."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import regex

from holodeck.config.limits import MAX_FILE_BYTES, TOO_LONG
from holodeck.config.problems import Problem, suggest
from holodeck.config.schema.agent import Agent, Loc

PATH = re.compile(r"([^.\[\]]+|\[\d+\])(\.[^.\[\]]+|\[\d+\])*")
TARGET_NAMES = ("input", "prompt", "history", "conversation_id", "model")
"""What an HTTP target's templates may name, besides a case's vars."""

# Unlike that of `re`, this \w takes the marks of Hindi, Thai and accents typed on a Mac.
_PLACEHOLDER = regex.compile(r"\{\{\s*+(\w(?:[ ]*+[\w-])*+)\s*+\}\}")


def plain_name(name: str) -> str:
    """`Ground Truth` and `ground-truth` are `ground_truth`."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name.strip().casefold()))


def names_in(template: Any) -> list[str]:
    return _PLACEHOLDER.findall(template if isinstance(template, str) else json.dumps(template, ensure_ascii=False))


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Values go into parsed data, so nothing that they hold can change its shape or is itself filled in."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):  # Alone, a list or map stays one.
        return values[plain_name(whole[1])]
    return fill_text(template, values)


def fill_text(template: str, values: Mapping[str, Any], quote: Callable[[str], str] = str) -> str:
    def text(placeholder: regex.Match[str]) -> str:
        value = values[plain_name(placeholder[1])]
        return quote(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return _PLACEHOLDER.sub(text, template)


def by_plain_name(values: Mapping[str, Any]) -> dict[str, Any]:
    return {plain_name(name): value for name, value in values.items()}


def fill_inputs(agent: Agent) -> Iterator[Problem]:
    """Put each case's vars into its inputs. In a case without vars, braces are only text."""
    room = MAX_FILE_BYTES

    def counted(text: str) -> str:
        nonlocal room
        if (room := room - len(text)) < 0:
            raise OverflowError
        return text

    for index, case in enumerate(agent.test_cases or ()):
        values = by_plain_name(case.vars)
        for turn, question in enumerate(case.questions if values else ()):
            try:
                question.input = fill_text(question.input or "", values, counted)
            except OverflowError:
                yield Problem(("test_cases", index, "input"), TOO_LONG)
                return
            except KeyError as unknown:
                loc: Loc = ("test_cases", index, *(("turns", turn) if case.turns else ()), "input")
                yield Problem(loc, f"the case has no var {unknown}. {suggest(unknown.args[0], list(values))}")
            else:
                if not question.input.strip():
                    yield Problem(("test_cases", index, "input"), "the input is blank once its vars are filled in.")


def value_at(data: Any, path: str) -> Any:
    """Raises LookupError."""
    for index, key in re.findall(r"\[(\d+)\]|([^.\[\]]+)", path.removeprefix("$.")):
        if not isinstance(data, list if index else dict):
            raise LookupError(path)
        data = data[int(index) if index else key]
    return data
