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
    role: Role = "viewer"
    name: str = ""
    is_owner: bool = False
    """Came by the local link, and so goes by a name of their own choice."""
    viewer_key: str = field(default="", repr=False)
    """What their address bar holds."""

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> Self:
        return cls(**json.loads(headers.get(VISITOR_HEADER, "{}")))

    def header(self) -> str:
        return json.dumps(asdict(self))

    def may(self, needed: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(needed)

    def require(self, needed: Role, action: str) -> None:
        if not self.may(needed):
            raise ForbiddenError(needs(needed, action))


def needs(role: Role, action: str) -> str:
    return (
        f"To {action}, you need the local link or a key with the {role} role. "
        f"`holodeck keys add NAME --role {role}` makes one."
    )
