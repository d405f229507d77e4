"""A run as the index holds it: everything but the texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import pydantic_core

from holodeck.runs.format import EvalRun, RunHead
from holodeck.runs.metadata import SCORING_VERSION, moment
from holodeck.runs.results import ResultHead, Status
from holodeck.runs.tally import Tally, attempt_scores, tally
from holodeck.runs.thinking import split_thinking

SeriesKey = tuple[tuple[str, str], ...]
CaseKey = tuple[str, str]
"""A case's id and hash."""

BUILT_IN_METRICS: dict[str, tuple[str, str | None]] = {
    "time": ("time_ms", "ms"),
    "model time": ("model_time_ms", "ms"),
    "tokens in": ("tokens_in", None),
    "tokens out": ("tokens_out", None),
    "cost": ("cost", "$"),
    "tool calls": ("tool_calls", None),
}
"""Each one's field of Attempt, and its unit."""
_NOT_THE_SETUP = {"test_cases", "instructions", "dashboard", "review", "presets", "share"}
_MOST_CHARACTERS = 300


class Attempt(NamedTuple):
    case: str
    case_hash: str
    repeat: int
    outcome: Status
    scores: dict[str, float | None]
    """None where the evaluation broke. One that did not apply is absent."""
    time_ms: int | None
    model_time_ms: int | None
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    tool_calls: int | None
    section: str | None
    tags: list[str]
    cached: bool
    has_answer: bool
    failed: list[str]
    """The evaluations that said no."""
    message: str | None
    """The start of why it did not pass."""
    metrics: dict[str, list[float]]
    flags: list[tuple[str, str, str | None]]
    """Name, kind and message."""
    outputs: list[tuple[str, str]]
    """Name and kind."""
    tries: list[tuple[str, int | None, dict[str, list[float]]]]
    """The error, time and metrics of each try that broke and was made again."""

    @property
    def key(self) -> tuple[str, int]:
        return self.case, self.repeat

    def broken_tries(self) -> "list[Attempt]":
        """Its earlier tries, each as an attempt of its own."""
        nothing: dict[str, Any] = dict.fromkeys(("model_time_ms", "tokens_in", "tokens_out", "cost", "tool_calls"))
        empty: dict[str, Any] = {"scores": {}, "failed": [], "flags": [], "outputs": [], "tries": [], **nothing}
        return [
            self._replace(outcome="broken", has_answer=False, message=error, time_ms=took, metrics=metrics, **empty)
            for error, took, metrics in self.tries
        ]


@dataclass(eq=False)
class RunEntry:
    id: str
    """The file's name without `.json`."""
    agent_name: str
    created_at: datetime
    prompt_version: str
    prompt_hash: str
    prompt_tags: list[str]
    model: str
    params: dict[str, str]
    facts: dict[str, str]
    units: dict[str, str | None]
    """Of each recorded metric."""
    label: str | None
    started_by: str | None
    setup_hash: str
    complete: bool
    subset: bool
    supersedes: list[str]
    wall_time_ms: int | None
    rescored_from: str | None
    tally: Tally
    outcomes: str
    """A letter for each attempt: p, f, b or u, in upper case if it came from the cache."""
    is_shard: bool = False
    had_baseline: bool = False
    scoring_version: int = SCORING_VERSION
    scored_with_thinking: list[str] = field(default_factory=list, repr=False)
    """The cases whose answers still hold the model's thinking, as they did in the first scoring version."""
    git_commit: str | None = None
    files_read: dict[str, str] = field(default_factory=dict, repr=False)
    roster_json: bytes = field(default=b"[]", repr=False)
    setup_json: bytes = field(default=b"[null,{}]", repr=False)
    attempts_json: bytes = field(default=b"[]", repr=False)

    @cached_property
    def series(self) -> SeriesKey:
        """Runs with the same model and params, the prompt version aside, form a series."""
        return tuple(sorted(item for item in self.params.items() if item[0] != "prompt_version"))

    @property
    def is_full(self) -> bool:
        """It ran every case that the agent had."""
        return self.complete and not self.subset

    def setting(self, name: str) -> str | None:
        """A param, or else a fact. `info.` before the name asks for the fact."""
        return self.params[name] if name in self.params else self.facts.get(name.removeprefix("info."))

    @property
    def roster(self) -> list[CaseKey]:
        """The case of each attempt. With `outcomes`, it serves a long history without decoding its attempts."""
        return _roster(self.roster_json)

    @property
    def positions(self) -> dict[CaseKey, list[int]]:
        """Where each case's attempts stand in the roster."""
        return _positions(self.roster_json)

    @property
    def setup(self) -> tuple[str | None, dict[str, Any]]:
        """The prompt's text, and whatever else the configuration sets but the cases."""
        prompt, config = pydantic_core.from_json(self.setup_json)
        return prompt, config

    @cached_property
    def attempts(self) -> list[Attempt]:
        """Decoded on first use: most pages need the attempts of only a few runs."""
        return list(map(Attempt._make, pydantic_core.from_json(self.attempts_json)))


@lru_cache(maxsize=256)
def _roster(encoded: bytes) -> list[CaseKey]:
    return [(case, case_hash) for case, case_hash in pydantic_core.from_json(encoded)]


@lru_cache(maxsize=16)
def _positions(encoded: bytes) -> dict[CaseKey, list[int]]:
    found: dict[CaseKey, list[int]] = {}
    for position, key in enumerate(_roster(encoded)):
        found.setdefault(key, []).append(position)
    return found


def entry_of(run_id: str, run: RunHead | EvalRun) -> RunEntry:
    metadata, results = run.metadata, run.report.results
    config = metadata.agent_config.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_THE_SETUP)
    for metric in config.get("evaluations", {}).get("metrics", ()) if metadata.scoring_version == 1 else ():
        metric.pop("accept_thousands_separators", None)  # The default of that time, which nobody had set.
    return RunEntry(
        id=run_id,
        agent_name=run.report.agent_name,
        created_at=moment(metadata.created_at or run.report.timestamp),
        prompt_version=metadata.prompt_version.version,
        prompt_hash=metadata.prompt_version.body_hash[:16],
        prompt_tags=metadata.prompt_version.tags,
        model=metadata.params.get("model", ""),
        params=metadata.params,
        facts=metadata.facts,
        units={name: None for result in results for each in result.tries for name in each.metrics}
        | {metric.name: metric.unit for result in results for metric in result.metrics},
        label=metadata.label,
        started_by=metadata.started_by,
        setup_hash=metadata.setup_hash,
        complete=metadata.complete,
        subset=metadata.subset,
        supersedes=metadata.supersedes,
        wall_time_ms=metadata.wall_time_ms,
        rescored_from=metadata.rescored_from,
        tally=tally(results),
        outcomes="".join(result.status[0].upper() if result.cached else result.status[0] for result in results),
        is_shard=metadata.shard is not None,
        had_baseline=metadata.had_baseline,
        scoring_version=metadata.scoring_version,
        scored_with_thinking=_with_thinking(results) if metadata.scoring_version == 1 else [],
        git_commit=metadata.git_commit,
        files_read=metadata.files_read,
        roster_json=pydantic_core.to_json([(result.case_id, result.case_hash) for result in results]),
        setup_json=pydantic_core.to_json([metadata.prompt_text, config]),
        attempts_json=pydantic_core.to_json([attempt_of(result) for result in results]),
    )


def _with_thinking(results: Sequence[ResultHead]) -> list[str]:
    def answers(result: ResultHead) -> list[str | None]:
        return [result.agent_response, *(turn.response for turn in result.turns or ())]

    return [result.case_id for result in results if any(split_thinking(each or "").tag for each in answers(result))]


def attempt_of(result: ResultHead) -> Attempt:
    metrics: dict[str, list[float]] = {}
    for metric in result.metrics:
        metrics.setdefault(metric.name, []).append(metric.value)
    short = [] if result.passed else [m for m in result.metric_results if m.error or m.passed is False]
    scored = [
        f"{m.metric_name} broke" if m.error else f"{m.metric_name} scored {round(m.score or 0, 2):g}" for m in short
    ]
    usage = None if result.cached else result.token_usage
    return Attempt(
        case=result.case_id,
        case_hash=result.case_hash,
        repeat=result.repeat,
        outcome=result.status,
        scores=attempt_scores(result.metric_results),
        time_ms=result.time_ms,
        model_time_ms=None if result.cached else result.model_time_ms,
        tokens_in=usage.prompt_tokens if usage else None,
        tokens_out=usage.completion_tokens if usage else None,
        cost=None if result.cached else result.cost,
        tool_calls=len(result.tool_calls),
        section=result.section,
        tags=result.tags,
        cached=result.cached,
        has_answer=result.broken_by != "agent",
        failed=[metric.metric_name for metric in short if not metric.error],
        message="; ".join([*result.errors, *scored])[:_MOST_CHARACTERS] or None,
        metrics=metrics,
        flags=[(flag.name, flag.kind, flag.message and flag.message[:_MOST_CHARACTERS]) for flag in result.flags],
        outputs=[(output.name, output.kind) for output in result.outputs],
        tries=[(each.error[:_MOST_CHARACTERS], each.duration_ms, each.metrics) for each in result.tries],
    )
