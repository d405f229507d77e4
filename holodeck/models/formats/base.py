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
        """Return a copy in which these settings are refused too."""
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
    """Return the settings that are not None."""
    return {key: value for key, value in settings.items() if value is not None}


def arguments_text(arguments: object) -> str:
    """Return a tool call's arguments as JSON text.

    The formats call for JSON text, but some servers give the object itself, or nothing.
    """
    if arguments and isinstance(arguments, str):
        return arguments
    return json.dumps(arguments or {})


def if_readable(read: Callable[[Any], TokenUsage], usage: Any) -> TokenUsage | None:
    """Return the token usage as `read` parses it, or None.

    Counts that make no sense leave the tokens and cost unknown. The answer stands.
    """
    with suppress(TypeError, ValueError, AttributeError):
        if usage and all(0 <= count < 10**12 for count in usage.values() if isinstance(count, int | float)):
            return read(usage)
    return None


def read_tokens(logprobs: Any) -> list[Token]:
    """Parse a reply's log-probabilities."""
    return [
        Token(token["token"], [(other["token"], other["logprob"]) for other in token.get("top_logprobs") or ()])
        for token in logprobs or ()
    ]


def schema_format(schema: Schema, refused: Refused) -> dict[str, Any]:
    """Return OpenAI's description of a structured output, strict where it can be."""
    return {"name": "response", "schema": schema, "strict": "strict" not in refused and fits_strict_mode(schema)}
