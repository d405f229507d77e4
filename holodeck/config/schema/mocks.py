"""`mocks`: what a tool gives in one attempt, in place of running."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from holodeck.config.document import typed
from holodeck.config.schema.base import Block, FreeMap, FreeValue, FunctionReference, Text


class MockResult(Block):
    """What one call gives. With nothing set, it returns None."""

    returns: FreeValue = None
    raises: Text | None = None

    @model_validator(mode="after")
    def _has_one_behaviour(self) -> Self:
        given = [key for key, value in self if value is not None and key != "args"]
        if len(given) > 1:
            raise ValueError(f"a mock cannot have both {given[0]!r} and {given[1]!r}. Keep one")
        return self


class _MockResults(MockResult):
    sequence: Annotated[list[MockResult], Field(min_length=1)] | None = None


class MockEntry(_MockResults):
    """What the calls with certain arguments give. Without `args`, it takes any call."""

    args: FreeMap | None = None


class Mock(_MockResults):
    by_args: Annotated[list[MockEntry], Field(min_length=1)] | None = None
    python: FunctionReference | None = None
    blocked: Literal[True] | None = Field(None, exclude_if=lambda blocked: blocked is None)

    @field_validator("blocked", mode="before")
    @classmethod
    def _reads_a_boolean(cls, written: Any) -> Any:
        return typed(written)

    def results(self) -> Iterator[MockResult]:
        """Yield each part of the mock that may have a value to return."""
        for part in (self, *(self.by_args or ())):
            yield part
            yield from part.sequence or ()
