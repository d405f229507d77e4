"""A run as the index holds it: everything but the texts."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import pydantic_core

from holodeck.runs.format import EvalRun, RunHead
from holodeck.runs.metadata import moment
from holodeck.runs.results import Outcome, ResultHead
from holodeck.runs.tally import Tally, attempt_scores, tally

SeriesKey = tuple[tuple[str, str], ...]
CaseKey = tuple[str, str]
"""A case's id and hash."""


class Attempt(NamedTuple):
    case: str
    case_hash: str
    repeat: int
    outcome: Outcome
    scores: dict[str, float | None]
    """None where the evaluation broke. One that did not apply is absent."""
    time_ms: int | None
    model_time_ms: int | None
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    tool_calls: int
    section: str | None
    tags: list[str]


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
    label: str | None
    setup_hash: str
    complete: bool
    subset: bool
    supersedes: list[str]
    wall_time_ms: int | None
    rescored_from: str | None
    tally: Tally
    outcomes: str
    """A letter for each attempt: p, f or b, in upper case if it came from the cache."""
    roster_json: bytes = field(default=b"[]", repr=False)
    setup_json: bytes = field(default=b"[null,{}]", repr=False)
    attempts_json: bytes = field(default=b"[]", repr=False)

    @cached_property
    def series(self) -> SeriesKey:
        """Runs with the same model and params, the prompt version aside, form a series."""
        return tuple(sorted(item for item in self.params.items() if item[0] != "prompt_version"))

    @property
    def roster(self) -> list[CaseKey]:
        """The case of each attempt. With `outcomes`, it serves a long history without decoding its attempts."""
        return _roster(self.roster_json)

    @property
    def setup(self) -> tuple[str | None, dict[str, Any]]:
        """The prompt's text, and whatever else the configuration sets but the cases."""
        prompt, config = pydantic_core.from_json(self.setup_json)
        return prompt, config

    @cached_property
    def attempts(self) -> list[Attempt]:
        """Decoded on first use: most pages need the attempts of only a few runs."""
        return [Attempt(*row) for row in pydantic_core.from_json(self.attempts_json)]


@lru_cache(maxsize=256)
def _roster(encoded: bytes) -> list[CaseKey]:
    return [(case, case_hash) for case, case_hash in pydantic_core.from_json(encoded)]


def entry_of(run_id: str, run: RunHead | EvalRun) -> RunEntry:
    metadata, results = run.metadata, run.report.results
    config = metadata.agent_config.model_dump(
        mode="json", exclude_defaults=True, exclude={"test_cases", "instructions"}
    )
    return RunEntry(
        id=run_id,
        agent_name=run.report.agent_name,
        created_at=moment(metadata.created_at or run.report.timestamp),
        prompt_version=metadata.prompt_version.version,
        prompt_hash=metadata.prompt_version.body_hash[:16],
        prompt_tags=metadata.prompt_version.tags,
        model=metadata.params.get("model", ""),
        params=metadata.params,
        label=metadata.label,
        setup_hash=metadata.setup_hash,
        complete=metadata.complete,
        subset=metadata.subset,
        supersedes=metadata.supersedes,
        wall_time_ms=metadata.wall_time_ms,
        rescored_from=metadata.rescored_from,
        tally=tally(results),
        outcomes="".join(result.outcome[0].upper() if result.cached else result.outcome[0] for result in results),
        roster_json=pydantic_core.to_json([(result.case_id, result.case_hash) for result in results]),
        setup_json=pydantic_core.to_json([metadata.prompt_text, config]),
        attempts_json=pydantic_core.to_json([_attempt(result) for result in results]),
    )


def _attempt(result: ResultHead) -> Attempt:
    usage = None if result.cached else result.token_usage
    return Attempt(
        case=result.case_id,
        case_hash=result.case_hash,
        repeat=result.repeat,
        outcome=result.outcome,
        scores=attempt_scores(result.metric_results),
        time_ms=result.time_ms,
        model_time_ms=None if result.cached else result.model_time_ms,
        tokens_in=usage.prompt_tokens if usage else None,
        tokens_out=usage.completion_tokens if usage else None,
        cost=None if result.cached else result.cost,
        tool_calls=len(result.tool_calls),
        section=result.section,
        tags=result.tags,
    )
