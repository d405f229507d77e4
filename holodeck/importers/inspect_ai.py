"""Inspect AI's logs, as `.eval` archives or as JSON."""

import math
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import AliasPath, Field

from holodeck.config.limits import MAX_FILE_BYTES
from holodeck.errors import ConfigError
from holodeck.importers.fields import Amount, Loose, Moment, error_text, iso, note_keys, reading
from holodeck.importers.json_values import Located, whole_value
from holodeck.importers.source import SourceAttempt, SourceRun, Transcript
from holodeck.importers.transcripts import freeze_turns, transcript_of
from holodeck.runs.imported import IMPORTED
from holodeck.runs.results import MetricResult, TokenUsage
from holodeck.runs.tally import total_cost

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

FORMAT = "Inspect AI"
MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_RATIO = 1000
"""Of an archive's content to its size. Real logs stay under a hundred."""

_PIECE = 4096
"""Some versions of `zipfile` unpack all that they have read at once, and Zstandard can make a gigabyte of 32 KB."""
_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_VERDICTS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ATTACHMENT = "attachment://"
_SUBMIT = "submit"
"""The tool that hands in an answer. Inspect AI's own agent takes its call out of the messages."""
_NOT_IN_MESSAGES = "its log has tool calls, such as a sub-agent's, that are not among the sample's messages"


class _Usage(Loose):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    total_cost: Amount | None = None

    def counted(self) -> TokenUsage:
        """Its `input_tokens` leaves out the cached ones."""
        read, written = self.input_tokens_cache_read or 0, self.input_tokens_cache_write or 0
        return TokenUsage.of(self.input_tokens + read + written, self.output_tokens, read, written)


class _Event(Loose):
    event: str
    type: str | None = None
    function: str = ""
    usage: _Usage | None = Field(None, validation_alias=AliasPath("output", "usage"))


class _Score(Loose):
    value: Any = None
    explanation: str | None = None


class _Sample(Loose):
    id: str
    epoch: int = Field(1, ge=1, le=1_000_000)
    input: str | list[dict[str, Any]]
    target: str | list[str] | None = None
    messages: list[dict[str, Any]] = Field(default_factory=list)
    completion: str | None = Field(None, validation_alias=AliasPath("output", "completion"))
    scores: dict[str, _Score] | None = None
    error: Any = None
    events: list[_Event] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)
    model_usage: dict[str, _Usage] = Field(default_factory=dict)
    total_time: Amount | None = None
    completed_at: Moment | None = None

    def solver_events(self) -> list[_Event]:
        """Those from before the scoring began. A judge's tokens are not the agent's."""
        scoring = (at for at, event in enumerate(self.events) if event.type in ("scorers", "scorer"))
        return self.events[: next(scoring, None)]


class _Scorer(Loose):
    name: str
    options: Any = None
    metrics: Any = None


class _Spec(Loose):
    task: str
    model: str
    created: Moment
    scorers: list[_Scorer] | None = None
    task_args: dict[str, Any] = Field(default_factory=dict)
    model_generate_config: dict[str, Any] = Field(default_factory=dict)


class _Header(Loose):
    eval: _Spec
    status: str = "started"
    started_at: Moment | None = Field(None, validation_alias=AliasPath("stats", "started_at"))
    completed_at: Moment | None = Field(None, validation_alias=AliasPath("stats", "completed_at"))


def is_inspect_log(first: Any) -> bool:
    """Return whether the value of a JSON file is a log of Inspect AI's."""
    return isinstance(first, dict) and isinstance(first.get("eval"), dict) and "plan" in first


def read_json_log(log: Located) -> SourceRun:
    """Return the run of a log in JSON."""
    samples = log.value.get("samples")
    numbered = enumerate(samples if isinstance(samples, list) else (), 1)
    return _run(log, (Located(sample, f"{log.place}, sample {number}") for number, sample in numbered))


def read_archive(path: Path, name: str) -> Iterator[SourceRun]:
    """Yield the run of an `.eval` file, whose samples are unpacked one at a time."""
    try:
        opened = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise ConfigError(f"{name}: this archive is damaged, or was cut short.") from None
    with opened:
        archive = _Archive(opened, name, path.stat().st_size)
        parts = dict.fromkeys(opened.namelist())  # A sample that was retried is there twice, and the last counts.
        header = next((part for part in ("header.json", "_journal/start.json") if part in parts), None)
        if not header:
            raise ConfigError(f"{name}: this archive is not an Inspect AI log. Unpack it, and import its files.")
        samples = [part for part in parts if part.startswith("samples/") and part.endswith(".json")]
        yield _run(archive.read(header), map(archive.read, sorted(samples, key=_with_numbers_padded)))


def _with_numbers_padded(part: str) -> str:
    """Samples are stored as they finish, and sample 2 belongs before sample 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), part)


class _Archive:
    """Unpacks no more than a real log holds, whatever sizes the archive states."""

    def __init__(self, opened: zipfile.ZipFile, name: str, size: int) -> None:
        self._opened = opened
        self._name = name
        self._left = min(MAX_UNPACKED_BYTES, max(MAX_FILE_BYTES, MAX_RATIO * size))

    def read(self, part: str) -> Located:
        place = f"{self._name}, {part}"
        if self._opened.getinfo(part).compress_type not in _PACKINGS:
            raise ConfigError(f"{place}: this uses a compression method that Inspect AI does not.")
        content = bytearray()
        try:
            with self._opened.open(part) as packed:
                while piece := packed.read(_PIECE):
                    content += piece
                    if len(content) > min(self._left, MAX_FILE_BYTES):
                        raise ConfigError(
                            f"{place}: this unpacks to far more than a real log would, so it was not read."
                        )
        except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise ConfigError(f"{place}: this part of the archive is damaged.") from None
        self._left -= len(content)
        return Located(whole_value(content.decode(errors="replace"), place), place)


def _run(log: Located, samples: Iterable[Located]) -> SourceRun:
    with reading(log.place):
        header = _Header.model_validate(_without_blank_times(log.value))
    spec = header.eval
    left_out = Counter[str]()
    settings = spec.task_args | spec.model_generate_config
    params = {name: str(value) for name, value in settings.items() if isinstance(value, str | int | float)}
    run = SourceRun(
        FORMAT,
        (_attempt(sample, spec, left_out) for sample in samples),
        left_out,
        agent_name=spec.task,
        model=spec.model,
        params={"task": spec.task} | params,
        timestamp=iso(header.completed_at or spec.created),
        is_partial=header.status != "success",
    )
    if header.started_at and header.completed_at:
        run.wall_time_ms = round(1000 * (header.completed_at - header.started_at).total_seconds())
    return run


def _without_blank_times(header: Any) -> Any:
    """A log that was not finished has empty texts for them."""
    if isinstance(header, dict) and isinstance(header.get("stats"), dict):
        return header | {"stats": {key: value for key, value in header["stats"].items() if value}}
    return header


def _attempt(located: Located, spec: _Spec, left_out: Counter[str]) -> SourceAttempt:
    with reading(located.place):
        sample = _Sample.model_validate(located.value)
        transcript = _transcript(sample, left_out)
        scores = [
            score for name, given in (sample.scores or {}).items() for score in _scores(name, given, spec, left_out)
        ]
    events = sample.solver_events()
    error = error_text(sample.error)
    if error and not sample.scores and len(events) < len(sample.events):  # The agent had finished.
        scores, error = [MetricResult(metric_name="scorer", kind=IMPORTED, error=error)], None
    in_messages = Counter(call.name for exchange in transcript.exchanges for call in exchange.answer.calls)
    in_events = Counter(event.function for event in events if event.event == "tool" and event.function != _SUBMIT)
    if in_events - in_messages:
        transcript.exchanges[-1].answer.gaps = [_NOT_IN_MESSAGES]
        transcript.exchanges[-1].answer.has_unknown_calls = True
    left_out["the events of samples, with their timings"] += len(sample.events)
    extra = sample.model_extra or {}
    note_keys(left_out, [key for key in ("metadata", "store", "choices", "files", "limit") if extra.get(key)])
    usages = [event.usage for event in events if event.usage] or list(sample.model_usage.values())
    verdicts = [score.passed for score in scores if score.passed is not None]
    checks = [[scorer.name, scorer.options] for scorer in spec.scorers or ()]
    return SourceAttempt(
        located.place,
        transcript,
        name=sample.id,
        repeat=sample.epoch,
        identity=[spec.task, _given_texts(sample), sample.target, checks],
        passed=all(verdicts) if verdicts else None,
        error=error,
        scores=[] if error else scores,
        ground_truth=sample.target or None,
        usage=TokenUsage.total([usage.counted() for usage in usages]),
        cost=total_cost([usage.total_cost for usage in usages]) if usages else None,
        time_ms=None if sample.total_time is None else round(1000 * sample.total_time),
        timestamp=iso(sample.completed_at),
    )


def _given_texts(sample: _Sample) -> Any:
    """The input, without the ids that its messages get anew in each log."""
    if isinstance(sample.input, str):
        return sample.input
    return [message.get("content") for message in sample.input]


def _transcript(sample: _Sample, left_out: Counter[str]) -> Transcript:
    given = [{"role": "user", "content": sample.input}] if isinstance(sample.input, str) else sample.input
    written = [_in_openais_form(message, sample.attachments) for message in sample.messages or given]
    transcript = transcript_of(written, left_out)
    sources = [(message.get("source"), message.get("role")) for message in sample.messages or given]
    freeze_turns(transcript, sources.count(("input", "assistant")))
    answer = transcript.exchanges[-1].answer
    if sample.completion and sample.completion != answer.text:  # As when a tool submits the answer.
        answer.say(sample.completion)
    return transcript


def _in_openais_form(message: dict[str, Any], attachments: dict[str, str]) -> dict[str, Any]:
    content = message.get("content")
    if isinstance(content, str) and content.startswith(_ATTACHMENT):
        content = attachments.get(content.removeprefix(_ATTACHMENT), content)
    fields = {"role": message.get("role"), "content": content, "tool_call_id": message.get("tool_call_id")}
    if fields["role"] == "tool":
        error = error_text(message.get("error"))
        fields |= {"content": error or content, "is_error": bool(error)}
    calls = message.get("tool_calls")
    if isinstance(calls, list):
        fields["tool_calls"] = [
            {"id": call.get("id"), "name": call.get("function"), "args": call.get("arguments")}
            if isinstance(call, dict)
            else call
            for call in calls
        ]
    return fields


def _scores(name: str, given: _Score, spec: _Spec, left_out: Counter[str]) -> Iterator[MetricResult]:
    """A number is a verdict only if it is 0 or 1 and its scorer reports accuracy."""
    values = {name: given.value}
    if isinstance(given.value, dict):
        values = {f"{name}.{key}": value for key, value in given.value.items()}
    counts_accuracy = any(scorer.name == name and "accuracy" in str(scorer.metrics) for scorer in spec.scorers or ())
    for label, value in values.items():
        number = _VERDICTS.get(str(value), _WORDS.get(str(value).lower()))
        is_verdict = number is not None
        if number is None:
            with suppress(ValueError):
                number = float(str(value))
            is_verdict = counts_accuracy and number in (0, 1)
        if number is None or not math.isfinite(number):
            left_out[f"values of the score {label} that are not numbers"] += 1
            continue
        yield MetricResult(
            metric_name=label,
            kind=IMPORTED,
            score=number,
            passed=number == 1 if is_verdict else None,
            can_fail=is_verdict,
            reasoning=given.explanation,
            scale="0-1" if 0 <= number <= 1 else None,
        )
