"""What a stranger may see. The status page and share links get all of their data from here.

Runs are stripped before any tile reads them, so that no measure can give away what is withheld. Each attempt is built
anew from the fields that may be shown, so that a field added later stays private.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property, lru_cache

from holodeck.api.definition import Definition
from holodeck.api.project import Project
from holodeck.config.schema.share import Sharing
from holodeck.runs.entry import BUILT_IN_METRICS, Attempt, RunEntry
from holodeck.runs.format import EvalRun, TestReport
from holodeck.runs.results import Flag, Message, MetricResult, TestResult, TurnResult
from holodeck.runs.reviews import Reviews
from holodeck.tiles.block import Dashboard, Group
from holodeck.tiles.board import View, board
from holodeck.tiles.scope import Data, Sources

_CASE = ("case_id", "repeat", "outcome", "passed", "broken_by", "unchecked", "section", "tags", "cached")
_QUESTION = ("test_input", "ground_truth", "agent_response")
_METRICS = ("metrics", "execution_time_ms", "answer_time_ms", "model_time_ms", "token_usage", "cost", "tool_calls")
_OPEN_PARAMS = ("model", "provider", "prompt_version")
_SCORE = ("metric_name", "kind", "score", "passed", "can_fail", "scale")


class _PublicEntry(RunEntry):
    """Strips its attempts on first use, since most runs of a long history are in no tile's range."""

    def __init__(self, whole: RunEntry, share: Sharing) -> None:
        super().__init__(**{field.name: getattr(whole, field.name) for field in fields(RunEntry)})
        self.whole, self._share = whole, share
        self.setup_json = self.attempts_json = b""
        if not share.metrics:
            self.units, self.wall_time_ms = {}, None
            self.tally = replace(
                self.tally, time_ms=0, answer_time_ms=0, answered=0, tokens=None, cost=None, judge_cost=None
            )

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [self._stripped(attempt) for attempt in self.whole.attempts]

    def _stripped(self, attempt: Attempt) -> Attempt:
        has_metrics = self._share.metrics
        attempt = attempt._replace(
            message=None,
            flags=[(name, kind, None) for name, kind, _ in attempt.flags],
            outputs=[(name, kind) for name, kind in attempt.outputs if _shows(self._share, name, kind)],
            tries=[("", took, metrics) if has_metrics else ("", None, {}) for _, took, metrics in attempt.tries],
        )
        nothing = dict.fromkeys(field for field, _ in BUILT_IN_METRICS.values())
        return attempt if has_metrics else attempt._replace(metrics={}, **nothing)  # type: ignore[arg-type]


def _shows(share: Sharing, name: str, kind: str) -> bool:
    withheld = {each.strip().casefold() for each in share.outputs}
    return name.strip().casefold() not in withheld and (share.texts or kind != "text")


class Public:
    """Raises UnavailableError while the agent file or the saved dashboard has a mistake: it may withhold more."""

    def __init__(self, agent: Project, definition: Definition, reviews: Reviews) -> None:
        config, self._dashboard = definition.require_valid()
        self._agent, self._share, self._criteria = agent, config.share or Sharing(), definition.criteria
        self.reviews = reviews if self._share.reviews else Reviews()
        self.has_metrics = self._share.metrics
        self.open_run = lru_cache(4)(self._open_run)

    def entry(self, run: RunEntry) -> RunEntry:
        return _PublicEntry(run, self._share)

    def _open_run(self, run: RunEntry) -> EvalRun:
        """Questions, answers and verdicts. No tool call, reasoning or error, any of which may quote the setup."""
        assert isinstance(run, _PublicEntry)
        results = [_result(result, self._share) for result in self._agent.whole_run(run.whole).report.results]
        return EvalRun.model_construct(report=TestReport.model_construct(results=results))  # type: ignore[call-arg]

    def board(self, runs: Sequence[RunEntry], view: View) -> Data:
        """The public tiles that have something to show."""
        groups = [
            Group.model_construct(title=group, tiles=[tile])
            for _, group, tile in self._dashboard.placed()
            if tile.public and (self._share.reviews or tile.KIND != "unreviewed")
        ]
        public = Dashboard.model_construct(groups=groups, runs=self._dashboard.runs, days=self._dashboard.days)
        data = board(public, Sources(runs, self.open_run, self.reviews, self._criteria), view)
        tiles = [tile | {"data": _without_hints(tile["view"], tile["data"])} for tile in data["tiles"]]
        return data | {"tiles": [tile for tile in tiles if tile["data"]]}


def _without_hints(view: str, data: Data | None) -> Data | None:
    """Without buttons that lead into the dashboard, params that no tile names, or the heading of a withheld column."""
    if data and view == "buttons":
        links = [link for link in data["links"] if "url" in link]
        return {"links": links} if links else None
    if data and view == "run":
        params = {name: value for name, value in data["params"].items() if name in _OPEN_PARAMS}
        data = data | {"params": params, "started_by": None}
    if data and view == "table":
        kept = [at for at in range(len(data["columns"])) if any(row["cells"][at]["n"] for row in data["rows"])]
        rows = [row | {"cells": [row["cells"][at] for at in kept]} for row in data["rows"]]
        data = data | {"columns": [data["columns"][at] for at in kept], "rows": rows} if kept else None
    if data and "parts" in data:
        parts = [part | {"data": _without_hints(view, part["data"])} for part in data["parts"]]
        data = data | {"parts": [part for part in parts if part["data"]]}
    return data


def _result(result: TestResult, share: Sharing) -> TestResult:
    return TestResult(
        **{name: getattr(result, name) for name in (*_CASE, *_QUESTION, *(_METRICS if share.metrics else ()))},
        conversation=[
            Message(role=message.role, content=message.content, turn=message.turn)
            for message in result.conversation
            if message.role in ("user", "assistant")
        ],
        turns=result.turns
        and [TurnResult(turn_index=t.turn_index, input=t.input, ground_truth=t.ground_truth) for t in result.turns],
        metric_results=[
            MetricResult(**{name: getattr(score, name) for name in _SCORE}, error=score.error and "no verdict")
            for score in result.metric_results
        ],
        flags=[Flag(name=flag.name, kind=flag.kind) for flag in result.flags],
        outputs=[output for output in result.outputs if _shows(share, output.name, output.kind)],
    )
