"""Who may do what. Each change checks for itself; a hidden button is only a courtesy."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, Self, get_args

from holodeck.server.errors import ForbiddenError

Role = Literal["viewer", "user", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""The weakest first."""
VISITOR_HEADER = "x-holodeck-visitor"
"""Set by the guard on every request, in place of any that the visitor sent."""


@dataclass(frozen=True)
class Visitor:
    """Whoever made a request, as their key identifies them."""

    role: Role = "viewer"
    name: str = ""
    is_owner: bool = False
    """Came by the local link, and so goes by a name of their own choice."""
    viewer_key: str = field(default="", repr=False)
    """What their address bar holds."""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        """Return the visitor that the guard has put in a request's headers, or a viewer if there is none."""
        return cls(**json.loads(headers.get(VISITOR_HEADER, "{}")))

    def header(self) -> str:
        """Return the value of the header from which `of` reads this visitor."""
        return json.dumps(asdict(self))

    def may(self, needed: Role) -> bool:
        """Say whether the visitor has at least this role."""
        return ROLES.index(self.role) >= ROLES.index(needed)

    def require(self, needed: Role, action: str) -> None:
        """Raise ForbiddenError unless the visitor has at least this role."""
        if not self.may(needed):
            raise ForbiddenError(role_needed_message(needed, action))


def role_needed_message(role: Role, action: str) -> str:
    """Return the message that says which role an action needs, and how to get it."""
    return (
        f"To {action}, you need the local link or a key with the {role} role. "
        f"`holodeck keys add NAME --role {role}` makes one."
    )
