"""`target`: an agent that the user runs, in place of our tool loop."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from holodeck.config.document import typed
from holodeck.config.schema.base import Block, Text


class ResponsePaths(Block):
    """Where each part stands in the JSON reply."""

    text: Text
    tool_calls: Text | None = None
    context: Text | None = None
    usage: Text | None = None
    cost: Text | None = None


class HttpTarget(Block):
    url: Text
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, str] | None = None
    body: Annotated[Any, BeforeValidator(typed)] = None
    response: Text | ResponsePaths | None = None


class Target(Block):
    python: str | None = Field(None, pattern=r"^.+:\w+$")
    http: HttpTarget | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        self.exactly_one_of("python", "http")
        return self

    @property
    def name(self) -> str:
        """The function, or the URL without its scheme, login and query."""
        if self.http:
            return self.http.url.partition("://")[2].partition("?")[0].rpartition("@")[2]
        return self.python or ""
