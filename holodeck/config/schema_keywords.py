"""Which parts of a JSON Schema check something. A validator silently ignores the others."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import jsonschema

from holodeck.config.problems import nearest, suggest
from holodeck.errors import ConfigError

_KEYWORDS = frozenset({*jsonschema.Draft202012Validator.VALIDATORS, *jsonschema.Draft7Validator.VALIDATORS})
_READ_WITH_ANOTHER = ("then", "else", "minContains", "maxContains")
_SUBSCHEMAS = (
    *("items", "prefixItems", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties", "unevaluatedItems"),
)
_MAPS_OF_SUBSCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_ONLY_HINTS = ("int32", "int64", "float", "double", "byte", "binary", "password", "path", "file-path", "decimal")
"""OpenAPI's and Pydantic's formats that say how to hold or show a value, and rule none out."""
_PATTERNS = {
    "email": r"[^\s@]+@[^\s@.]+(\.[^\s@.]+)+",  # The library asks only for an @.
    "duration": r"P(?=[\dT])(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?",
    "json-pointer": r"(/([^/~]|~[01])*)*",
}
_OTHER_NAMES = {"url": "uri", "idn-email": "email", "uuid1": "uuid", "uuid4": "uuid", "time-delta": "duration"}


@functools.cache
def format_checker() -> jsonschema.FormatChecker:
    """Return the checker for JSON Schema's `format`, with the formats that we add or make stricter."""
    checker = jsonschema.FormatChecker(())
    checker.checkers.update(jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers)
    for name, pattern in _PATTERNS.items():
        checker.checks(name)(functools.partial(_fits, re.compile(pattern)))
    for name, usual in _OTHER_NAMES.items():
        checker.checkers[name] = checker.checkers[usual]
    return checker


def _fits(pattern: re.Pattern[str], value: object) -> bool:
    return not isinstance(value, str) or bool(pattern.fullmatch(value))


def refuse_if_ineffective(schema: dict[str, Any], *, every_keyword: bool) -> None:
    """Raises ConfigError for a schema that any JSON fits and, with `every_keyword`, for a part that nothing checks."""
    if not _constrains(schema):
        raise ConfigError(
            "this constrains nothing, so any JSON would pass. It must be a JSON Schema and not an example, as in "
            "{type: object, required: [name], properties: {name: {type: string}}}."
        )
    if not every_keyword:
        return
    formats = format_checker().checkers
    for part in _parts(schema):
        name = part.get("format")
        if isinstance(name, str) and name not in formats and name not in _ONLY_HINTS:
            raise ConfigError(f"the format {name!r} cannot be checked. Use 'pattern'. {suggest(name, sorted(formats))}")
        for key in part.keys() - _KEYWORDS - {*_READ_WITH_ANOTHER}:
            meant = nearest(key, _KEYWORDS, cutoff=0.85)
            if meant:
                raise ConfigError(
                    f"{key!r} is not a JSON Schema keyword, so nothing checks it. Did you mean {meant!r}?"
                )


def _constrains(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return schema is False
    for key in schema.keys() & _KEYWORDS:
        value = schema[key]
        if key in _MAPS_OF_SUBSCHEMAS:
            does_constrain = any(map(_constrains, value.values()))
        elif key in ("items", "additionalProperties", "allOf", "prefixItems"):
            does_constrain = any(map(_constrains, value if isinstance(value, list) else [value]))
        elif key == "format":
            does_constrain = value in format_checker().checkers
        else:
            does_constrain = value != [] or key == "const"
        if does_constrain:
            return True
    return False


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and each that it holds."""
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in _MAPS_OF_SUBSCHEMAS and isinstance(value, dict):
                yield from _parts(list(value.values()))
            elif key in _SUBSCHEMAS:
                yield from _parts(value)
