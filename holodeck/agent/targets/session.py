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

    def keep_id(self, issued: str | int) -> None:
        """Use this id from now on. Whoever has it may be able to read the conversation, so it is a secret."""
        self.id = issued
        if not is_ordinary(str(issued)):
            self.secrets.add(str(issued))
