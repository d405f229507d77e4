"""What the wire formats have in common."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from holodeck.agent.providers.client import Client
from holodeck.agent.providers.refusals import Refusals
from holodeck.messages import Reply, Request
from holodeck.runs.results import TokenUsage

Complete = Callable[[Client, str, Request, Refusals], Awaitable[Reply]]
"""One call to the named model. Raises StepError when no reply comes."""


def given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def arguments_text(arguments: object) -> str:
    """The formats call for JSON text, but some servers give the object itself, or nothing."""
    return arguments if arguments and isinstance(arguments, str) else json.dumps(arguments or {})


def if_readable(read: Callable[[Any], TokenUsage], usage: Any) -> TokenUsage | None:
    """Counts that make no sense leave the tokens and cost unknown. The answer stands."""
    with suppress(TypeError, ValueError, AttributeError):
        if usage and all(0 <= count < 10**12 for count in usage.values() if isinstance(count, int | float)):
            return read(usage)
    return None


def effort_name(effort: str | None) -> str | None:
    return "xhigh" if effort == "max" else effort


def schema_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "response", "schema": schema, "strict": _is_strict(schema)}


def _is_strict(schema: Any) -> bool:
    """Strict mode is refused unless every object requires all its properties and allows no others."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_strict, schema.values()))
