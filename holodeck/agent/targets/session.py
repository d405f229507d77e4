"""What a target keeps from one turn of an attempt to the next. No other attempt sees it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from holodeck.redaction.names import is_ordinary
from holodeck.runs.results import ToolInvocation

if TYPE_CHECKING:
    from aiohttp import CookieJar


@dataclass(slots=True)
class TargetSession:
    """What the server issued to one attempt, and what the attempt is known to have done."""

    secrets: set[str] = field(default_factory=set)
    """The ids and cookies that could be credentials. They are redacted from the attempt's result."""
    id: str | int | None = None
    cookies: "CookieJar | None" = None
    has_begun: bool = False
    """Whether a turn has been answered."""
    unfinished_calls: list[ToolInvocation] = field(default_factory=list)
    """The tool calls that a stream reported before it broke."""
    broke_after_a_call: bool = False
    """Whether such a stream showed that a tool was called, even if the call could not be read."""

    def keep_id(self, issued: str | int | None) -> None:
        """Use this id from now on, if there is one. Whoever has it may be able to read the conversation."""
        if issued is not None:
            self.id = issued
            self.keep_secret(issued)

    def keep_secret(self, value: str | int | None) -> None:
        """Have a value redacted, unless an answer could hold it by chance."""
        if value is not None and not is_ordinary(str(value)):
            self.secrets.add(str(value))
