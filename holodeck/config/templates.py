"""`{{name}}` in cases, prompts and HTTP targets, and paths such as `items[0].text` into JSON."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import regex

from holodeck.config.document import WrittenFloat, typed

PATH = re.compile(r"([^.\[\]]+|\[\d+\])(\.[^.\[\]]+|\[\d+\])*")
TARGET_NAMES = ("input", "prompt", "history", "conversation_id", "model")
"""What a target's templates may name, besides a case's vars."""

# Unlike that of `re`, this \w takes the marks of Hindi, Thai and accents typed on a Mac.
_WORDS = r"\w(?:[ ]*+[\w-])*+"
_NAME = rf"{_WORDS}(?:\.{_WORDS}|\[\d+\])*+"
_IN_BRACES = r"\{\{\s*+\w[^{}\n]{0,200}\s*+\}\}"
_PLACEHOLDER = regex.compile(rf"\{{\{{(?P<escaped>{_IN_BRACES})\}}\}}|\{{\{{\s*+(?P<name>{_NAME})\s*+\}}\}}")
"""Doubled braces escape one: `{{{{name}}}}` is the text `{{name}}`."""
_STRING_OR_PLACEHOLDER = regex.compile(rf'"(?:[^"\\]|\\.)*"|(?P<bare>\{{\{{\s*+{_NAME}\s*+\}}\}})')
_UNREADABLE = regex.compile(rf"(?={_IN_BRACES})(?<!\\[A-Za-z]+|[}}^]){_IN_BRACES}")
"""After a command of LaTeX, braces only group."""
_FILTERED = regex.compile(rf"\{{\{{\s*+{_NAME}\s*+\|\s*+\w")
_LEADING_NAME = regex.compile(r"(?:\{\{|\()\s*+(\w[\w-]*+)")
_PATH_STEP = re.compile(r"\[(\d+)\]|([^.\[\]]+)")


class MissingVarError(LookupError):
    """A placeholder names no var. The one argument is that name."""


def plain_name(name: str) -> str:
    """Normalise a name, so that `Ground Truth` and `ground-truth` are `ground_truth`."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name.strip().casefold()))


def by_plain_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the map with each key normalised by `plain_name`."""
    return {plain_name(name): value for name, value in values.items()}


def names_in(template: Any) -> list[str]:
    """Return the name in each placeholder of a text, a list or a map."""
    text = _written(template)
    if "{{" not in text:
        return []
    return [found["name"] for found in _PLACEHOLDER.finditer(text) if found["name"]]


def _written(template: Any) -> str:
    if isinstance(template, str):
        return template
    return json.dumps(template, ensure_ascii=False)


def empty_var_in(template: Any, values: Mapping[str, Any]) -> str | None:
    """The first placeholder that would be filled with nothing. Raises MissingVarError."""
    return next((name for name in names_in(template) if not as_text(look_up(name, values)).strip()), None)


def sole_name(template: object) -> str | None:
    """The name, if the template is one placeholder and nothing else."""
    if not isinstance(template, str):
        return None
    whole = _PLACEHOLDER.fullmatch(template.removesuffix("\n"))
    return whole["name"] if whole else None


def look_up(name: str, values: Mapping[str, Any]) -> Any:
    """Return the value that a placeholder names. Raises MissingVarError.

    `values` go by their plain names. `order.id` is the var of that name, or else the `id` in the var `order`.
    """
    if plain_name(name) in values:
        return values[plain_name(name)]
    value: Any = values
    for index, key in _PATH_STEP.findall(name):
        value = as_data(value)
        if index and isinstance(value, list) and int(index) < len(value):
            value = value[int(index)]
        elif key and isinstance(value, Mapping) and plain_name(key) in by_plain_name(value):
            value = value[key] if key in value else by_plain_name(value)[plain_name(key)]
        else:
            raise MissingVarError(name)
    return value


def as_data(value: Any) -> Any:
    """Parse a text that spells a list or a map in JSON, as a table's cell may. Return anything else as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=WrittenFloat)
    return value


def fill(template: Any, values: Mapping[str, Any], quote: Callable[[str], str] = str) -> Any:
    """Return a text, a list or a map with its placeholders filled.

    Values go into parsed data, so nothing that they hold can change its shape or is itself filled in.
    """
    if isinstance(template, dict):
        return {key: fill(item, values, quote) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values, quote) for item in template]
    if not isinstance(template, str):
        return template
    name = sole_name(template)
    if not name:
        return fill_text(template, values, quote)
    value = look_up(name, values)
    if isinstance(value, str):
        return quote(value)
    return value  # Alone, a list or map stays one.


def fill_text(template: str, values: Mapping[str, Any], quote: Callable[[str], str] = str) -> str:
    """Return the text with its placeholders filled, each value passed through `quote`. Raises MissingVarError."""
    if "{{" not in template:
        return template

    def text(placeholder: regex.Match[str]) -> str:
        return placeholder["escaped"] or quote(as_text(look_up(placeholder["name"], values)))

    return _PLACEHOLDER.sub(text, template)


def unreadable_placeholders(template: Any) -> list[str]:
    """Double braces that hold more than a name: `{{ city|trim }}`, but also `style={{color: red}}`."""
    text = _written(template)
    if "{{" not in text:
        return []
    return _UNREADABLE.findall(_PLACEHOLDER.sub(" ", text))


def names_a_var(placeholder: str, values: Mapping[str, Any]) -> bool:
    """Return whether an unreadable placeholder mentions a var, as `{{ upper(city) }}` may."""
    names = [placeholder.strip("{ }"), *_LEADING_NAME.findall(placeholder)]
    return any(plain_name(name) in values for name in names)


def has_a_filter(placeholder: str) -> bool:
    """Return whether a placeholder has a filter in Jinja's style, as `{{ city|trim }}` does."""
    return bool(_FILTERED.match(placeholder))


def unreadable_advice(placeholder: str) -> str:
    """Return the message for a placeholder that holds more than a name."""
    return (
        f"{placeholder} cannot be filled: a placeholder holds a name or a path, such as order.items[0], and nothing "
        "else."
    )


def escaped(text: str) -> str:
    """Return a template that gives this text, whatever braces it has."""
    return regex.sub(_IN_BRACES, r"{{\g<0>}}", text)


def unescaped(template: str) -> str:
    """Undo the doubling of braces, and leave placeholders as they stand."""
    if "{{{{" not in template:
        return template
    return _PLACEHOLDER.sub(lambda found: found["escaped"] or found[0], template)


def as_text(value: Any) -> str:
    """Return a var's value as it goes into a text."""
    if value is None:
        return ""
    if isinstance(value, str | WrittenFloat):
        return str(value)
    return json.dumps(typed(value), ensure_ascii=False)


def with_placeholders_quoted(json_template: str) -> str:
    """JSON text in which a placeholder stands for a whole value, made valid so that it can be filled as data."""
    return _STRING_OR_PLACEHOLDER.sub(lambda found: f'"{found[0]}"' if found["bare"] else found[0], json_template)


def value_at(data: Any, path: str) -> Any:
    """Return the value at a path such as `items[0].text`. Raises LookupError."""
    for index, key in _PATH_STEP.findall(path.removeprefix("$.")):
        if index and isinstance(data, list):
            data = data[int(index)]
        elif key and isinstance(data, dict):
            data = data[key]
        else:
            raise LookupError(path)
    return data
