"""What a server means by an error: try again, slow down, or fix the setup."""

import email.utils
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from holodeck.errors import StepError
from holodeck.models.messages import FatalError, SetupError

_SEARCHED_CHARACTERS = 20_000

# Not every provider keeps to the status: Google and xAI answer a wrong key with 400, and gateways a wrong model.
_WRONG_KEY = re.compile(r"(invalid|incorrect) (x-)?api.?key|api.?key (is )?(not valid|invalid)|a valid api key", re.I)
_WRONG_MODEL = re.compile(
    r"(invalid|unknown|not a valid|no such) model|model_not_found|model identifier is invalid|"
    r"model( \S+)? (was |is )?(not found|does not exist)",
    re.I,
)
# Not "exceeded your current quota", which OpenAI says of credit and Gemini of a minute's requests.
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_not_active|billing_hard_limit_reached|credit_balance_exhausted|"
    r"_spend_limit_(exceeded|reached)|organization_usage_limit_exceeded|exceeded_current_quota_error|"
    r"credit balance is too low|credits are depleted|spending cap|"
    r"reached your specified (workspace )?API usage limits"
)
# Gemini states a wait of under a minute even when it is the day's quota that is used up.
_DAILY_QUOTA = re.compile(r"""quotaId["']: ?["'][\w-]*PerDay""")
_NEVER_FITS = re.compile(r"request too large", re.I)

_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hour": 3600}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,20})?) ?(ms|milli|sec|min|hour|s|m|h)(?:second|ond|ute)?s?(?![a-z])")
_WAIT_IN_WORDS = re.compile(
    rf"""(?:(?:try again|retry) (?:in|after) |please wait |retrydelay["']: ?["'])((?:{_AMOUNT.pattern} ?)+)"""
)


def http_error(status: int, headers: Mapping[str, str], message: str, body: str = "") -> StepError:
    """Build the error for an HTTP status, saying whether and when to retry.

    `message` is what the user reads. `body` is all that the server sent, where codes and waits are looked for.
    """
    # The statuses, and the header that overrides them, that the OpenAI and Anthropic SDKs retry on.
    advice = headers.get("x-should-retry")
    transient = advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500))
    error = StepError(f"HTTP {status}: {message}", transient=transient, status=status)
    error.body = body[:_SEARCHED_CHARACTERS]
    error.retry_after = retry_after(headers) or wait_in_words(f"{message} {error.body}")
    return error


def as_setup_error(error: StepError, who: str, *, is_model: bool = True) -> StepError:
    """Return the error as a SetupError, if it points to how `who` is set up and not to one request."""
    if isinstance(error, SetupError):
        return error
    status = error.status
    message = str(error)
    everything = f"{message} {error.body}"
    credit_advice = f"Check the credit and the spending limits of the account behind {who}."
    if (status == 402 and is_model) or (status in (400, 402, 403, 429) and _NO_CREDIT.search(everything)):
        return FatalError.of(error, credit_advice)
    if status == 402:
        return SetupError.of(error, credit_advice)
    if status == 429 and _DAILY_QUOTA.search(everything):
        return FatalError.of(error, f"The daily quota of {who} is used up.")
    if status == 429 and _NEVER_FITS.search(message):
        error.transient = False
    if status in (401, 403) or (status == 400 and _WRONG_KEY.search(message)):
        return SetupError.of(error, f"Check the key of {who}.")
    if is_model and (status == 404 or (status in (400, 422) and _WRONG_MODEL.search(message))):
        return SetupError.of(error, f"Check the name and endpoint of {who}.")
    return error


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the Retry-After headers ask us to wait, or None."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / per_second
            if not math.isnan(seconds):
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def wait_in_words(text: str) -> float | None:
    """Return the seconds to wait, from words such as "Please retry in 12s" or "try again in 6m0s"."""
    found = _WAIT_IN_WORDS.search(text[:_SEARCHED_CHARACTERS].lower())
    if not found:
        return None
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in _AMOUNT.findall(found[1]))
