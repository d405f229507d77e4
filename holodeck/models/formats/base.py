"""What the wire formats have in common."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from holodeck.models.client import Client
from holodeck.models.messages import Reply, Request, Token
from holodeck.models.schemas import Schema, fits_strict_mode
from holodeck.runs.results import TokenUsage


@dataclass(frozen=True)
class Refused:
    """What a model does not take."""

    settings: frozenset[str] = frozenset()
    most_tokens: int | None = None
    """Its own limit on output, where that is below our default."""

    def __contains__(self, setting: str) -> bool:
        return setting in self.settings

    def also(self, *settings: str) -> "Refused":
        return Refused(self.settings.union(settings), self.most_tokens)


class Wire(NamedTuple):
    """A wire format."""

    name: str
    body: Callable[[str, Request, Refused], dict[str, Any]]
    """A request to the named model."""
    send: Callable[[Client, dict[str, Any]], Awaitable[Reply]]
    """Raises StepError when no reply comes."""
    takes_schema: Callable[[Schema], bool] = lambda _: True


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


def read_tokens(logprobs: Any) -> list[Token]:
    return [
        Token(token["token"], [(other["token"], other["logprob"]) for other in token.get("top_logprobs") or ()])
        for token in logprobs or ()
    ]


def schema_format(schema: Schema, refused: Refused) -> dict[str, Any]:
    return {"name": "response", "schema": schema, "strict": "strict" not in refused and fits_strict_mode(schema)}
