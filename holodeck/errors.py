"""The errors that HoloDeck reports without a traceback."""

OUTAGE_STATUSES = frozenset({408, 429, *range(500, 600)})
"""The HTTP statuses that tell of the server's trouble, and not of one request."""


class ConfigError(Exception):
    """Something the user must fix before a command can work. The message says what, where and how."""


class StoreError(ConfigError):
    """The team's store is down, refuses, or holds a damaged file. The message says which, and what to do."""


class StepError(Exception):
    """A provider, tool server, judge or grader failed, so there is no verdict."""

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
        detail: str | None = None,
        limit: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.transient = transient
        """Whether another try could go better."""
        self.retry_after = retry_after
        """Seconds that the server asked us to wait."""
        self.detail = detail
        """What is too long for the message and is kept for the user to read: a traceback, or a judge's reply."""
        self.limit = limit
        """The key of agent.yaml whose limit was reached, if that is what happened."""
        self.error_type: str | None = None
        self.place: str | None = None
        """What the user's code raised, and where, such as `app.py:41`."""
        self.body = ""
        """The start of what the server sent, where it gives codes that its message leaves out. It is never shown."""

    @property
    def is_rate_limit(self) -> bool:
        return self.status == 429 and self.transient


def first_of_group(error: BaseException) -> BaseException:
    """Return the first error within a group, or any other error itself."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    """Return an error as one message. Of a group, it is that of the first."""
    error = first_of_group(error)
    if isinstance(error, StepError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
