"""Put what `h` recorded into an attempt's result."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from holodeck.recording import Entry
from holodeck.runs.files import store_file
from holodeck.runs.results import Flag, Output, RecordedMetric, TestResult

log = logging.getLogger(__name__)


def add_records(result: TestResult, entries: Sequence[Entry], folder: Path, scrub: Callable[[str], str]) -> None:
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
            value = _scrubbed(value, scrub) if what == "file" else value
            output = Output(name=name, kind=what, size=len(value), by_grader=by_grader)
            try:
                output.file = store_file(folder, value, detail or "")
            except OSError as error:
                log.warning("could not keep the recorded file %s: %s.", name, error.strerror)
            result.outputs.append(output)


def _scrubbed(content: bytes, scrub: Callable[[str], str]) -> bytes:
    """A log or a report may quote a secret, even one that is not all UTF-8. Latin-1 keeps every other byte."""
    try:
        return scrub(content.decode()).encode()
    except UnicodeDecodeError:
        return scrub(content.decode("latin-1")).encode("latin-1")
