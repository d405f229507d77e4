"""Who may do what. Each change checks for itself; a hidden button is only a courtesy."""

from dataclasses import dataclass
from typing import Literal, get_args

from holodeck.errors import ConfigError

Role = Literal["viewer", "admin"]
ROLE_HEADER = "x-holodeck-role"
"""Set by the guard on every request, in place of any that the visitor sent."""


class ForbiddenError(ConfigError):
    """The visitor's role does not allow it."""


@dataclass(frozen=True)
class Visitor:
    role: Role
    name: str

    def may(self, needed: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(needed)

    def require(self, needed: Role, action: str) -> None:
        if not self.may(needed):
            raise ForbiddenError(read_only(action))


def read_only(action: str) -> str:
    return f"Your link only lets you read. To {action}, open the local link that the command printed."
