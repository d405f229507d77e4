"""One attempt, with what the user's code recorded during it, and without its secrets."""

from pathlib import Path
from typing import NamedTuple

from holodeck.agent.answer import Responder
from holodeck.raw_spans import LateSpans
from holodeck.recording import Entry, Recording, recording_into
from holodeck.redaction.scrubber import Scrubber, scrubbed_bytes
from holodeck.runner.attempt import InterruptedAttempt, Job, Mistake, run_attempt
from holodeck.runner.records import add_records, restore_agent_records
from holodeck.runner.suite import Suite
from holodeck.runs.results import TestResult


class RecordedAttempt(NamedTuple):
    result: TestResult
    line: bytes
    """The result as JSON."""
    mistake: Mistake | None
    late_spans: list[LateSpans]


async def recorded_attempt(
    job: Job, responder: Responder, suite: Suite, files: Path, *, learns_secrets: bool = False
) -> RecordedAttempt:
    """Make an attempt. The files that it records go into the folder `files`.

    `learns_secrets` is for one that is not redacted again later, and may have fetched a key.
    """
    recording = Recording(lost=suite.lost_records)
    try:
        with recording_into(recording):
            result, mistake = await run_attempt(job, responder, suite.attachments)
    except InterruptedAttempt as interrupted:
        interrupted.result, _ = _redacted(interrupted.result, recording, suite.scrubber_for(job.case))
        raise
    finally:
        recording.has_ended = True
    if learns_secrets:
        suite.learn_secrets()
    if job.earlier:
        restore_agent_records(result, job.earlier)
    scrubber = suite.scrubber_for(job.case)
    add_records(result, _entries(recording), files, scrubber.text)
    if mistake:
        mistake = mistake._replace(text=scrubber.text(mistake.text))
    result, line = _redacted(result, recording, scrubber)
    return RecordedAttempt(result, line, mistake, recording.late_spans)


def _entries(recording: Recording) -> list[Entry]:
    """With the attempt's own secrets taken out of its files, which are stored apart from its result."""
    entries = list(recording.entries)
    if recording.secrets:
        scrub = Scrubber(recording.secrets).text
        for index, entry in enumerate(entries):
            if entry.what == "file":
                entries[index] = entry._replace(value=scrubbed_bytes(entry.value, scrub))
    return entries


def _redacted(result: TestResult, recording: Recording, scrubber: Scrubber) -> tuple[TestResult, bytes]:
    """Only once it is scored: the checks must see the answer as it was given."""
    if recording.secrets:
        result = Scrubber(recording.secrets).scrub(result)
    return scrubber.scrub_with_json(result)
