"""What a Python target raised, and whether calling it again could go better without doing harm."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from holodeck.errors import OUTAGE_STATUSES, StepError, first_of_group
from holodeck.models.http_errors import retry_after, wait_in_words
from holodeck.usercode.calls import UserCodeError
from holodeck.usercode.tracebacks import crash_of

# HTTP clients and providers' SDKs share no base class, and none need be installed, so their errors go by name.
_TRANSIENT_NAME = re.compile(
    r"(?:Timeout|TimedOut|DeadlineExceeded|Disconnected)(?:Error|Exception|Expired)?$|"
    r"(?<!Proxy)Connect(?:ion|or)?(?:Closed|Lost|Reset|OS)?Error$|"
    r"^(?:RemoteProtocolError|NetworkError|ChunkedEncodingError|IncompleteRead|ClientPayloadError|RateLimitError)$"
)
_MAX_CAUSES = 10


def as_step_error(error: UserCodeError, project: Path) -> StepError:
    """Convert what a target raised to a StepError, with its HTTP status and whether to retry."""
    crash = crash_of(error.raised, project)
    step_error = StepError(f"the target raised {error}{crash.place}", detail=crash.traceback)
    step_error.error_type = type(first_of_group(error.raised)).__name__
    step_error.place = crash.location
    with suppress(Exception):  # An exception's attributes are the user's code too.
        causes = list(_causes(error.raised))
        step_error.status = next(filter(None, map(_status, causes)), None)
        step_error.retry_after = next(filter(None, map(_wait, causes)), None) or wait_in_words(str(error))
        step_error.transient = _is_transient(causes, step_error.status) and not any(map(_reports_tool_calls, causes))
    return step_error


def _causes(raised: BaseException) -> Iterator[BaseException]:
    """A framework wraps the error of its HTTP client, with `raise ... from` or in a group."""
    for _ in range(_MAX_CAUSES):
        yield raised
        if isinstance(raised, BaseExceptionGroup) and len({(type(e), _status(e)) for e in raised.exceptions}) == 1:
            raised = raised.exceptions[0]
            continue
        reason = raised.__cause__ or getattr(raised, "reason", None)
        if not isinstance(reason, BaseException):
            return
        raised = reason


def _is_transient(causes: list[BaseException], status: int | None) -> bool:
    if status:
        return status in OUTAGE_STATUSES
    return any(_TRANSIENT_NAME.search(kind.__name__) for cause in causes for kind in type(cause).__mro__)


def _status(raised: BaseException) -> int | None:
    response: Any = getattr(raised, "response", None)
    candidates = [getattr(holder, name, None) for holder in (raised, response) for name in ("status_code", "status")]
    if not isinstance(raised, SystemExit):
        candidates.append(getattr(raised, "code", None))  # urllib and Google's SDKs
    if isinstance(response, dict):  # boto3
        candidates.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((int(status) for status in candidates if isinstance(status, int) and 400 <= status < 600), None)


def _wait(raised: BaseException) -> float | None:
    headers = getattr(getattr(raised, "response", raised), "headers", None)
    if isinstance(headers, Mapping):
        return retry_after(headers)
    return None


def _reports_tool_calls(raised: BaseException) -> bool:
    return bool(getattr(raised, "tool_calls", None))
