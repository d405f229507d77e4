"""What the agent raised, as a typed failure."""

from holodeck.errors import OUTAGE_STATUSES, StepError, first_of_group
from holodeck.runs.results import Failure, FailureKind


def failure_of(raised: Exception, message: str) -> Failure:
    """Return the failure of a turn that this error broke."""
    error = first_of_group(raised)
    if not isinstance(error, StepError):
        return Failure(kind="crash", message=message, broken=True, error_type=type(error).__name__)
    kind = _kind_of(error)
    return Failure(
        kind=kind,
        message=message,
        broken=True,
        check=error.limit,
        error_type=error.error_type,
        place=error.place,
        status=error.status if kind == "provider" else None,
    )


def _kind_of(error: StepError) -> FailureKind:
    if error.limit:
        return "limit"
    if error.error_type:  # A 404 that a target's own code let through is its crash, and a 529 is not.
        return "provider" if error.status in OUTAGE_STATUSES else "crash"
    if error.status or error.transient:
        return "provider"
    return "crash"
