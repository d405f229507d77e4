"""JSON Schemas that users write: for `response_format` and the `json_schema` check."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from holodeck.config.document import display_path, read_text
from holodeck.config.paths import is_file, no_such_file
from holodeck.errors import ConfigError, StepError


def parse_json(text: str, **hooks: Any) -> Any:
    """Parse strict JSON, with the hooks of `json.loads`. Raises ValueError."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return json.loads(text, parse_constant=refuse, **hooks)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def load_schema(
    written: dict[str, Any] | str, resolve: Callable[[str], Path], *, is_a_check: bool = False
) -> dict[str, Any]:
    """A schema from a map, from JSON text or from the file that the text names.

    In a `response_format`, a keyword that nothing checks is still a hint to the model. In a check, it is a mistake.
    """
    import jsonschema

    from holodeck.config.schema_keywords import refuse_if_ineffective

    schema: Any = written
    if isinstance(written, str):
        schema = _read_schema(written, resolve)
    if not isinstance(schema, dict):
        raise ConfigError("a JSON Schema must be an object.")
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except RecursionError:
        raise ConfigError("this JSON Schema nests too deeply.") from None
    except jsonschema.SchemaError as error:
        raise ConfigError(f"not a valid JSON Schema at {error.json_path}: {error.message}.") from None
    refuse_if_ineffective(schema, every_keyword=is_a_check)
    return schema


def _read_schema(written: str, resolve: Callable[[str], Path]) -> Any:
    where = "the schema"
    text = written
    if not written.lstrip().startswith("{"):
        if len(written) > 250 or "\n" in written:
            raise ConfigError("this is neither a JSON Schema nor the path of one.")
        path = resolve(written)
        if not is_file(path):
            raise ConfigError(no_such_file(path))
        where = display_path(path)
        text = read_text(path)
    try:
        return parse_json(text)
    except ValueError as error:
        raise ConfigError(f"{where} is not JSON: {error}.") from None


def violation_finder(schema: dict[str, Any]) -> Callable[[str], str | None]:
    """A function that says how a text breaks the schema, or None when it fits."""
    import jsonschema
    import referencing.exceptions

    from holodeck.config.schema_keywords import format_checker

    # An empty registry: a remote $ref must not be fetched.
    validator = jsonschema.validators.validator_for(schema)(
        schema, registry=referencing.Registry(), format_checker=format_checker()
    )

    def violation(text: str) -> str | None:
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(parse_json(text)))
        except (ValueError, RecursionError) as problem:
            return f"the answer is not JSON: {problem}"
        except referencing.exceptions.Unresolvable as problem:
            raise StepError(f"the schema refers to {problem.ref!r}, which it does not hold") from None
        if error is None:
            return None
        return f"{error.json_path}: {error.message}"

    return violation
