"""What a public visitor may see. The status page and share links get all of their data from here.

Runs are stripped before any tile reads them, so that no measure can give away what is withheld. Each attempt is built
anew from the fields that may be shown, so that a field added later stays private.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from typing import Any

from holodeck.analysis.changes import changes
from holodeck.analysis.standings import Standing, standings
from holodeck.api.definition import Definition
from holodeck.api.project import Project
from holodeck.config.schema.share import Sharing
from holodeck.runs.causes import NO_CAUSES
from holodeck.runs.entry import BUILT_IN_METRICS, AttemptEntry, RunEntry
from holodeck.runs.format import EvalRun, TestReport
from holodeck.runs.results import Flag, Message, MetricResult, Step, TestResult, TurnResult
from holodeck.runs.reviews import Reviews
from holodeck.tiles.block import Dashboard, Group
from holodeck.tiles.board import ALL_BROKE, View, board, scopes
from holodeck.tiles.scope import Data, Sources
from holodeck.tiles.tile import Tile

_CASE = ("case_id", "repeat", "outcome", "passed", "broken_by", "unchecked", "section", "tags", "cached")
_QUESTION = ("test_input", "ground_truth", "agent_response")
_TURN = ("turn_index", "input", "ground_truth", "passed", "skipped", "broken_by")
_TIMES = ("execution_time_ms", "answer_time_ms", "model_time_ms", "first_token_ms")
_METRICS = ("metrics", *_TIMES, "token_usage", "cost", "tool_calls")
_OPEN_PARAMS = ("model", "provider", "prompt_version")
_SCORE = ("metric_name", "kind", "score", "passed", "can_fail", "scale")


class _PublicEntry(RunEntry):
    """Strips its attempts on first use, since most runs of a long history are in no tile's range."""

    def __init__(self, whole: RunEntry, share: Sharing) -> None:
        super().__init__(**{field.name: getattr(whole, field.name) for field in fields(RunEntry)})
        self.whole = whole
        self._share = share
        self.setup_json = self.attempts_json = b""
        self.causes_json = NO_CAUSES
        if self.confirmation:
            self.confirmation = self.confirmation.model_copy(update={"one_sided_because": None, "cost": None})
        if not share.metrics:
            self.units = {}
            self.wall_time_ms = None
            self.tally = replace(
                self.tally, time_ms=0, answer_time_ms=0, answered=0, tokens=None, cost=None, judge_cost=None
            )
            self.tally.user_cost = self.tally.retest_cost = self.tally.least_cost = self.tally.first_token_ms = None

    @cached_property
    def attempts(self) -> list[AttemptEntry]:
        return [self._stripped(attempt) for attempt in self.whole.attempts]

    def _stripped(self, attempt: AttemptEntry) -> AttemptEntry:
        attempt = attempt._replace(
            message=None,
            flags=[(name, kind, None) for name, kind, _ in attempt.flags],
            outputs=[(name, kind) for name, kind in attempt.outputs if _shows(self._share, name, kind)],
            tries=[("", took, metrics) for _, took, metrics in attempt.tries],
        )
        if self._share.metrics:
            return attempt
        no_metrics: dict[str, Any] = dict.fromkeys(field for field, _ in BUILT_IN_METRICS.values())
        return attempt._replace(metrics={}, tries=[("", None, {}) for _ in attempt.tries], **no_metrics)


def _shows(share: Sharing, name: str, kind: str) -> bool:
    withheld = {each.strip().casefold() for each in share.outputs}
    return name.strip().casefold() not in withheld and (share.texts or kind != "text")


class Public:
    """One agent's runs and tiles, without what its `share` block withholds.

    Raises UnavailableError while the agent file or the saved dashboard has a mistake: it may withhold more.
    """

    def __init__(self, agent: Project, definition: Definition, reviews: Reviews) -> None:
        config, self.dashboard = definition.require_valid()
        self._agent = agent
        self._share = config.share or Sharing()
        self._criteria = definition.criteria
        self.reviews = reviews if self._share.reviews else Reviews()
        self.has_metrics = self._share.metrics
        self.open_run = lru_cache(4)(self._open_run)

    def entry(self, run: RunEntry) -> RunEntry:
        """Return a run's index entry, stripped for the public."""
        return _PublicEntry(run, self._share)

    def _open_run(self, run: RunEntry) -> EvalRun:
        """Return only questions, answers and verdicts: a tool call, reasoning or error may quote the setup."""
        assert isinstance(run, _PublicEntry)
        results = [_public_result(result, self._share) for result in self._agent.cached_run(run.whole).report.results]
        return EvalRun.model_construct(report=TestReport.model_construct(results=results))  # type: ignore[call-arg]

    def board(self, runs: Sequence[RunEntry], view: View) -> Data:
        """Return the public tiles that have something to show, from runs that `entry` has stripped."""
        groups = [
            Group.model_construct(title=group, tiles=[tile])
            for _, group, tile in self.dashboard.placed()
            if tile.public and (self._share.reviews or tile.KIND != "unreviewed")
        ]
        public = Dashboard.model_construct(groups=groups, runs=self.dashboard.runs, days=self.dashboard.days)
        data = board(public, Sources(runs, self.open_run, self.reviews, self._criteria), view)
        shown = []
        for (_, _, tile), computed in zip(public.placed(), data["tiles"], strict=True):
            stripped = computed | {"data": _public_tile_data(computed["view"], computed["data"])}
            if _is_shown(tile, stripped):
                shown.append(stripped)
        return data | {"tiles": shown}

    def standings(self, runs: Sequence[RunEntry], view: View) -> list[Standing]:
        """Return how each series in the range stands, worst first, from runs that `entry` has stripped.

        There are none unless a public tile shows the outcomes of all the cases, which are otherwise private.
        """
        tiles = (tile for _, _, tile in self.dashboard.placed() if tile.public and tile.shows_outcomes)
        if all(tile.cases or tile.params for tile in tiles):
            return []
        in_range = scopes(self.dashboard, Sources(runs, self.open_run), view)(None).runs
        return standings(in_range, changes(in_range), runs, with_params=False)


def _is_shown(tile: Tile, computed: Data) -> bool:
    """An empty tile's title or advice may name what is withheld. But an outage must not make a pass rate vanish."""
    if computed["data"]:
        return True
    return computed["message"] == ALL_BROKE and tile.shows_outcomes and tile.KIND in ("stat", "breakdown")


def _public_tile_data(view: str, data: Data | None) -> Data | None:
    """Return a tile's data without what hints at something private, or None if nothing is left."""
    if not data:
        return data
    if view == "buttons":
        return _outside_links(data)
    if view == "run":
        params = {name: value for name, value in data["params"].items() if name in _OPEN_PARAMS}
        data = data | {"params": params, "started_by": None}
    if view == "table":
        data = _without_empty_columns(data)
    if data and "parts" in data:
        parts = [part | {"data": _public_tile_data(view, part["data"])} for part in data["parts"]]
        data = data | {"parts": [part for part in parts if part["data"]]}
    return data


def _outside_links(buttons: Data) -> Data | None:
    """Leave out the buttons that lead into the dashboard."""
    links = [link for link in buttons["links"] if "url" in link]
    if not links:
        return None
    return {"links": links}


def _without_empty_columns(table: Data) -> Data | None:
    """A withheld column is empty, but its heading would give its name away."""
    kept = [at for at in range(len(table["columns"])) if any(row["cells"][at]["n"] for row in table["rows"])]
    if not kept:
        return None
    rows = [row | {"cells": [row["cells"][at] for at in kept]} for row in table["rows"]]
    return table | {"columns": [table["columns"][at] for at in kept], "rows": rows}


def _public_scores(step: Step) -> list[MetricResult]:
    return [
        MetricResult(**{name: getattr(score, name) for name in _SCORE}, error=score.error and "no verdict")
        for score in step.metric_results
    ]


def _public_result(result: TestResult, share: Sharing) -> TestResult:
    copied = [*_CASE, *_QUESTION]
    if share.metrics:
        copied += _METRICS
    turns = None
    if result.turns is not None:
        turns = [
            TurnResult(**{name: getattr(turn, name) for name in _TURN}, metric_results=_public_scores(turn))
            for turn in result.turns
        ]
    return TestResult(
        **{name: getattr(result, name) for name in copied},
        conversation=[
            Message(role=message.role, content=message.content, turn=message.turn)
            for message in result.conversation
            if message.role in ("user", "assistant")
        ],
        turns=turns,
        metric_results=_public_scores(result),
        flags=[Flag(name=flag.name, kind=flag.kind) for flag in result.flags],
        outputs=[output for output in result.outputs if _shows(share, output.name, output.kind)],
    )
