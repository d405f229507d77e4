"""The refusals that only a server makes, and the HTTP status of each refusal."""

from typing import NamedTuple

from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError


class UnauthorizedError(RefusalError):
    """The visitor has no valid key."""


class ForbiddenError(RefusalError):
    """The visitor's role does not allow this."""


class PublicTilesError(ForbiddenError):
    """Someone who is no admin tried to change what the public pages show."""


class ConflictError(RefusalError):
    """The change clashes with one that was made before."""


class TooLargeError(RefusalError):
    """The request's body is over the limit."""


class HttpStatus(NamedTuple):
    """How HTTP reports a refusal."""

    number: int
    code: str
    """The `error` field of a JSON reply."""


_STATUSES: dict[type, HttpStatus] = {
    RefusalError: HttpStatus(400, "bad_request"),
    UnauthorizedError: HttpStatus(401, "unauthorized"),
    ForbiddenError: HttpStatus(403, "forbidden"),
    PublicTilesError: HttpStatus(403, "public_tiles_admin_only"),
    NotFoundError: HttpStatus(404, "not_found"),
    ConflictError: HttpStatus(409, "conflict"),
    TooLargeError: HttpStatus(413, "too_large"),
    UnavailableError: HttpStatus(503, "unavailable"),
}


def http_status(error: RefusalError) -> HttpStatus:
    """Return the status of the error's class, or of its nearest base class that has one."""
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
