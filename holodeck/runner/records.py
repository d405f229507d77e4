"""Put what `h` recorded into an attempt's result."""

import json
import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from holodeck.config.tool_names import matches_tool
from holodeck.recording import Entry
from holodeck.redaction.names import MASK
from holodeck.redaction.scrubber import Scrubber, scrubbed_bytes
from holodeck.runner.journal import staging_folders
from holodeck.runs.failures import record_failures
from holodeck.runs.files import store_file
from holodeck.runs.imported import IMPORTED
from holodeck.runs.results import Flag, Output, RecordedMetric, TestResult

log = logging.getLogger(__name__)

LEAKED_SECRET_FLAG = Flag(name="secret", kind="robot", message="The agent gave a secret, which is saved as ***.")
_NO_RESULT_FLAG = Flag(
    name="no result",
    kind="robot",
    message="The log has no result for a call, so it cannot show that it succeeded.",
    by_grader=True,
)
_AS_IMPORTED = (
    *("imported", "test_input", "conversation", "history", "agent_response", "end_reason", "timestamp"),
    *("execution_time_ms", "answer_time_ms", "model_time_ms", "token_usage", "cost"),
)


def restore_agent_records(result: TestResult, earlier: TestResult) -> None:
    """Give a rescored attempt what its agent recorded at the time. Its graders record afresh."""
    result.metrics = [metric for metric in earlier.metrics if not metric.by_grader]
    result.outputs = [output for output in earlier.outputs if not output.by_grader]
    result.facts = dict(earlier.facts)
    result.trace = earlier.trace
    result.trace_gaps = earlier.trace_gaps
    if earlier.imported:
        _restore_import(result, earlier)
    record_failures(result)  # Their spans are those of this trace.


def _restore_import(result: TestResult, earlier: TestResult) -> None:
    """What its source did not say stays unknown. The source's scores stay too, but no longer decide."""
    for name in _AS_IMPORTED:
        setattr(result, name, getattr(earlier, name))
    for turn, before in zip(result.turns or (), earlier.turns or (), strict=False):
        turn.cost, turn.execution_time_ms = before.cost, before.execution_time_ms
    _withhold_a_doubtful_pass(result)
    for score in earlier.metric_results:
        if score.kind == IMPORTED and not score.error:
            name = score.metric_name if score.metric_name.startswith(IMPORTED) else f"{IMPORTED} {score.metric_name}"
            result.metric_results.append(
                score.model_copy(update={"metric_name": name, "passed": None, "can_fail": False})
            )


def _withhold_a_doubtful_pass(result: TestResult) -> None:
    """A failure stands, but what the run does not hold cannot show that a check was met."""
    if has_leaked(result) and result.metric_results:
        result.unchecked = result.passed
    expected = [entry for each in (result, *result.steps) for entry in each.expected_tools or ()]
    must_succeed = [entry.name for entry in expected if not isinstance(entry, str) and entry.succeeded]
    unanswered = [call.name for call in result.tool_invocations if call.result is None and not call.error]
    if result.passed and any(matches_tool(name, called, {}) for name in must_succeed for called in unanswered):
        result.unchecked = True
        result.flags.append(_NO_RESULT_FLAG)


def has_leaked(result: TestResult) -> bool:
    """Return whether an attempt is flagged for a secret. Once it is rescored, the flag may name a turn."""
    return any(flag.model_copy(update={"turn": None}) == LEAKED_SECRET_FLAG for flag in result.flags)


def flag_a_leak(result: TestResult, scrub: Callable[[str], str]) -> None:
    """Flag an attempt whose answers or tool calls hold a secret."""
    if has_leaked(result):
        return
    calls = [json.dumps(call.args, ensure_ascii=False, default=str) for call in result.tool_invocations]
    given = [*(step.answer or "" for step in result.steps), *calls]
    for text in given:
        if scrub(text).count(MASK) > text.count(MASK):
            result.flags.append(LEAKED_SECRET_FLAG)
            break


def add_records(result: TestResult, entries: Sequence[Entry], folder: Path, scrub: Callable[[str], str]) -> None:
    """Add the entries to the result, and store its recorded files in the folder."""
    flag_a_leak(result, scrub)
    for what, name, value, detail, by_grader in entries:
        if what == "metric":
            result.metrics.append(RecordedMetric(name=name, value=value, unit=detail, by_grader=by_grader))
        elif what == "flag":
            result.flags.append(Flag(name=name, kind=detail or "finding", message=value, by_grader=by_grader))
        elif what == "info":
            result.facts[name] = value
        elif what == "text":
            result.outputs.append(Output(name=name, kind=what, text=value, size=len(value), by_grader=by_grader))
        else:
            if what == "file":
                value = scrubbed_bytes(value, scrub)
            output = Output(name=name, kind=what, size=len(value), by_grader=by_grader)
            try:
                output.file = _store(staging_folders(folder), value, detail or "")
            except OSError as error:
                log.warning("could not keep the recorded file %s: %s.", name, error.strerror)
            result.outputs.append(output)


def redacted_again(result: TestResult, folder: Path, scrubber: Scrubber) -> TestResult:
    """Return a result without the secrets that were found since it was made. Its recorded files lose them too."""
    flag_a_leak(result, scrubber.text)
    places = staging_folders(folder)
    for output in result.outputs:
        if output.kind != "file" or not output.file:
            continue
        for path in filter(os.path.isfile, [place / output.file for place in places]):
            output.file = None  # If the redacted file cannot be written, none is kept.
            with suppress(OSError):
                content = scrubbed_bytes(path.read_bytes(), scrubber.text)
                output.file = _store(places, content, path.suffix)
                output.size = len(content)
    return scrubber.scrub(result)


def _store(places: Sequence[Path], content: bytes, ending: str) -> str:
    """In the first place that takes it. Whole or not at all, since an earlier attempt may have recorded the same."""
    folder, *others = places
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            name = store_file(Path(drafts), content, ending)
            Path(drafts, name).replace(folder / name)
    except OSError:
        if not others:
            raise
        return _store(others, content, ending)
    return name
