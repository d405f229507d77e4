"""One attempt, with what the user's code recorded during it, and without its secrets."""

from pathlib import Path

from holodeck.agent.answer import Responder
from holodeck.recording import Recording, recording_into
from holodeck.redaction.scrubber import Scrubber
from holodeck.runner.attempt import InterruptedAttempt, Job, Mistake, run_attempt
from holodeck.runner.records import add_records, restore_agent_records
from holodeck.runner.suite import Suite
from holodeck.runs.results import TestResult


async def recorded_attempt(
    job: Job, responder: Responder, suite: Suite, files: Path, *, learns_secrets: bool = False
) -> tuple[TestResult, Mistake | None]:
    """Make an attempt. The files that it records go into the folder `files`.

    `learns_secrets` is for one that is not redacted again later, and may have fetched a key.
    """
    recording = Recording()
    try:
        with recording_into(recording):
            result, mistake = await run_attempt(job, responder, suite.attachments)
    except InterruptedAttempt as interrupted:
        interrupted.result = _redacted(interrupted.result, recording, suite.scrubber_for(job.case))
        raise
    if learns_secrets:
        suite.learn_secrets()
    if job.earlier:
        restore_agent_records(result, job.earlier)
    scrubber = suite.scrubber_for(job.case)
    add_records(result, list(recording.entries), files, scrubber.text)
    if mistake:
        mistake = mistake._replace(text=scrubber.text(mistake.text))
    return _redacted(result, recording, scrubber), mistake


def _redacted(result: TestResult, recording: Recording, scrubber: Scrubber) -> TestResult:
    """Only once it is scored: the checks must see the answer as it was given."""
    if recording.secrets:
        result = Scrubber(recording.secrets).scrub(result)
    return scrubber.scrub(result)
