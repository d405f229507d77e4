"""Why a request to the read side is refused."""

from holodeck.errors import ConfigError


class RefusalError(ConfigError):
    """The request cannot be met as it was made."""


class NotFoundError(RefusalError):
    """There is no such agent, run or case."""


class UnavailableError(RefusalError):
    """A file of the project has a mistake, or cannot be written."""
