"""Why a request is refused. The page shows the message, and the API adds the code and the status."""

from holodeck.errors import ConfigError


class RefusalError(ConfigError):
    STATUS, CODE = 400, "bad_request"


class UnauthorizedError(RefusalError):
    STATUS, CODE = 401, "unauthorized"


class ForbiddenError(RefusalError):
    STATUS, CODE = 403, "forbidden"


class PublicTilesError(ForbiddenError):
    CODE = "public_tiles_admin_only"


class NotFoundError(RefusalError):
    STATUS, CODE = 404, "not_found"


class ConflictError(RefusalError):
    STATUS, CODE = 409, "conflict"


class TooLargeError(RefusalError):
    STATUS, CODE = 413, "too_large"


class UnavailableError(RefusalError):
    """A file on the server has a mistake, or cannot be written."""

    STATUS, CODE = 503, "unavailable"
