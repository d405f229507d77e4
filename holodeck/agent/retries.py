"""Retry a step after a transient error."""

import asyncio
import email.utils
import logging
import math
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

from holodeck.errors import StepError
from holodeck.messages import Ledger, SetupError
from holodeck.recording import Recording, current_recording, recording_into
from holodeck.runs.results import Try

T = TypeVar("T")
log = logging.getLogger(__name__)

FIRST_WAIT_S = 0.5
LONGEST_BACKOFF_S = 30
LONGEST_WAIT_S = 120

# Not every provider keeps to the status: Google and xAI answer a wrong key with 400, and gateways a wrong model.
_WRONG_KEY = re.compile(r"(invalid|incorrect) (x-)?api.?key|api.?key (is )?(not valid|invalid)", re.I)
_WRONG_MODEL = re.compile(
    r"(invalid|unknown|not a valid|no such) model|model_not_found|model identifier is invalid|"
    r"model( \S+)? (was |is )?(not found|does not exist)",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|billing_not_active|credit balance is too low")


class RetryPolicy(NamedTuple):
    timeout: float
    """Seconds for each try."""
    retries: int


def elapsed_ms(started: float) -> int:
    return round(1000 * (time.perf_counter() - started))


async def with_retries(step: str, work: Callable[[], Awaitable[T]], policy: RetryPolicy, ledger: Ledger) -> T:
    """The ledger gets the time of the try that counts, and a record of those before it."""
    # A target is run again from its start, so what it recorded in a try that broke belongs to that try.
    attempt = current_recording()
    recorded = attempt.entries if attempt and step == "target" else []
    number, before = 1, len(recorded)
    while True:
        started = time.perf_counter()
        own = Recording(recorded)
        try:
            with recording_into(own if step == "target" else attempt):
                async with asyncio.timeout(policy.timeout):
                    result = await work()
            ledger.time_ms += elapsed_ms(started)
            if attempt:
                attempt.size += own.size
            return result
        except TimeoutError:
            error = StepError(f"timeout: no reply within {policy.timeout:g} s (--timeout)", transient=True)
        except StepError as raised:
            error = raised
        if not error.transient or number > policy.retries:
            raise error
        backoff = min(FIRST_WAIT_S * 2 ** (number - 1), LONGEST_BACKOFF_S)
        wait = max(error.retry_after or 0, backoff * random.uniform(0.75, 1))
        if wait > LONGEST_WAIT_S:
            raise StepError(f"{error} (the server asks to wait {wait:,.0f} s; the limit is {LONGEST_WAIT_S} s)")
        log.debug("%s broke; trying again in %.1f s: %s", step, wait, error)
        ledger.tries.append(broken := Try(step=step, error=str(error), duration_ms=elapsed_ms(started)))
        own.entries = []  # A function that timed out may run on, and must not record into the next try.
        for entry in recorded[before:]:
            if entry.what == "metric":
                broken.metrics.setdefault(entry.name, []).append(entry.value)
        del recorded[before:]
        await asyncio.sleep(wait)
        number += 1


def http_error(status: int, headers: Mapping[str, str], message: str) -> StepError:
    # The statuses, and the header that overrides them, that the OpenAI and Anthropic SDKs retry on.
    advice = headers.get("x-should-retry")
    transient = advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500))
    return StepError(f"HTTP {status}: {message}", transient=transient, retry_after=retry_after(headers), status=status)


def as_mistake(error: StepError, who: str, *, is_model: bool = True) -> StepError:
    """The error as a SetupError, if it points to how `who` is set up and not to one request."""
    status, message = error.status, str(error)
    if status in (401, 403) or (status == 400 and _WRONG_KEY.search(message)):
        return SetupError.of(error, f"Check the key of {who}.")
    if status == 402 or (status in (400, 429) and _NO_CREDIT.search(message)):
        error.transient = False  # OpenAI says this with a 429, but no wait mends it.
        return SetupError.of(error, f"Check the credit of the account behind {who}.")
    if is_model and (status == 404 or (status in (400, 422) and _WRONG_MODEL.search(message))):
        return SetupError.of(error, f"Check the name and endpoint of {who}.")
    return error


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if not math.isnan(seconds := float(headers[name]) / per_second):
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
