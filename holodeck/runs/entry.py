"""A run as the index holds it: everything but the texts."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import pydantic_core
from pydantic import TypeAdapter

from holodeck.runs.causes import NO_CAUSES, Causes, decode_causes
from holodeck.runs.identity import digest
from holodeck.runs.metadata import SCORING_VERSION
from holodeck.runs.results import Status
from holodeck.runs.retests import Confirmation
from holodeck.runs.tally import Counts, Tally

SeriesKey = tuple[tuple[str, str], ...]
CaseKey = tuple[str, str]
"""A case's id and hash. In an entry, the hash covers the revision of the case's graders."""

BUILT_IN_PARAMS = ("model", "provider", "prompt_version")
BUILT_IN_METRICS: dict[str, tuple[str, str | None]] = {
    "time": ("time_ms", "ms"),
    "model time": ("model_time_ms", "ms"),
    "time to first token": ("first_token_ms", "ms"),
    "tokens in": ("tokens_in", None),
    "tokens out": ("tokens_out", None),
    "cost": ("cost", "$"),
    "tool calls": ("tool_calls", None),
}
"""Each one's field of AttemptEntry, and its unit."""
_LETTERS: dict[Status, str] = {"passed": "p", "failed": "f", "broken": "b", "unchecked": "u"}
"""An attempt's outcome is encoded as one of these, in upper case if its reply came from the cache."""
_STATUSES = {letter: status for status, letter in _LETTERS.items()}
_ONLY_FRESH_VERDICTS = str.maketrans("", "", "buPFBU")


class AttemptEntry(NamedTuple):
    """One attempt as the index holds it. `indexing` lists the values in this order."""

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
    without_verdict: list[str]
    """The evaluations that said neither yes nor no, as one with no threshold does."""
    message: str | None
    """The start of why it did not pass."""
    metrics: dict[str, list[float]]
    flags: list[tuple[str, str, str | None]]
    """Name, kind and message."""
    outputs: list[tuple[str, str]]
    """Name and kind."""
    tries: list[tuple[str, int | None, dict[str, list[float]]]]
    """The error, time and metrics of each try that broke and was made again."""
    answer_hash: str
    """Equal for attempts at one question, whatever its checks, with the same replies and the same tool calls."""
    first_token_ms: int | None = None

    @property
    def key(self) -> tuple[str, int]:
        """The case's id and the repeat, which identify it within a run."""
        return self.case, self.repeat

    def verdict_of(self, evaluation: str) -> bool | None:
        """Return whether an evaluation passed it, or None if that did not apply, broke or gave only a score."""
        if evaluation in self.failed:
            return False
        if self.scores.get(evaluation) is None or evaluation in self.without_verdict:
            return None
        return True

    def broken_tries(self) -> "list[AttemptEntry]":
        """Return its earlier tries, each as an attempt of its own."""
        nothing: dict[str, Any] = {field: None for field, _ in BUILT_IN_METRICS.values() if field != "time_ms"}
        empty: dict[str, Any] = {"scores": {}, "failed": [], "flags": [], "outputs": [], "tries": [], **nothing}
        return [
            self._replace(outcome="broken", has_answer=False, message=error, time_ms=took, metrics=metrics, **empty)
            for error, took, metrics in self.tries
        ]


@dataclass(eq=False)
class RunEntry:
    """One run's settings, totals and outcomes."""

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
    encoded_outcomes: str = field(repr=False)
    """From `encode_outcomes`. Only this module decodes it."""
    is_shard: bool = False
    had_baseline: bool = False
    given_params: list[str] | None = None
    passed_gate: bool | None = None
    baseline_runs: list[str] = field(default_factory=list, repr=False)
    let_through: list[str] = field(default_factory=list, repr=False)
    confirmation: Confirmation | None = field(default=None, repr=False)
    known_failures: list[str] = field(default_factory=list, repr=False)
    scoring_version: int = SCORING_VERSION
    scored_with_thinking: list[str] = field(default_factory=list, repr=False)
    """The cases whose answers still hold the model's thinking, as they did in the first scoring version."""
    could_trace: bool = True
    """False if it has a target, and its answers are from before HoloDeck traced one."""
    has_tool_calls: bool = False
    turns_with_context: dict[str, int] = field(default_factory=dict, repr=False)
    """By case, how many turns had retrieved context. Unless it `could_trace`, of the cases that may check that."""
    untraced_cases: list[str] = field(default_factory=list, repr=False)
    """If its target gave no tool calls and could not yet be traced, the cases whose checks may look at them."""
    git_commit: str | None = None
    git_branch: str | None = None
    git_default_branch: str | None = None
    git_dirty: bool | None = None
    git_ancestors: str = field(default="", repr=False)
    git_merge_base: str | None = None
    git_forked_at: datetime | None = None
    pull_request: int | None = None
    ci_url: str | None = None
    files_read: dict[str, str] = field(default_factory=dict, repr=False)
    """With the values that the agent held."""
    grader_data: dict[str, str] = field(default_factory=dict, repr=False)
    grader_revisions: list[int] = field(default_factory=list, repr=False)
    """Those that any of its cases has, other than 0."""
    regraded_runs: list[str] = field(default_factory=list, repr=False)
    roster_json: bytes = field(default=b"[]", repr=False)
    setup_json: bytes = field(default=b"[null,{}]", repr=False)
    attempts_json: bytes = field(default=b"[]", repr=False)
    causes_json: bytes = field(default=NO_CAUSES, repr=False)

    @cached_property
    def series(self) -> SeriesKey:
        """The run's model and params, without the prompt version. Runs that share them form a series."""
        return tuple(sorted(item for item in self.params.items() if item[0] != "prompt_version"))

    @property
    def is_full(self) -> bool:
        """Whether it ran every case that the agent had."""
        return self.complete and not self.subset

    @property
    def grading_key(self) -> str:
        """Names its answers and its graders' data, whatever its file is called."""
        return digest([self.created_at.isoformat(), self.grader_data])

    def setting(self, name: str) -> str | None:
        """Return a param, or else a fact. `info.` before the name asks for the fact."""
        if name in self.params:
            return self.params[name]
        return self.facts.get(name.removeprefix("info."))

    @property
    def statuses(self) -> list[Status]:
        """The outcome of each attempt, in the order of the roster."""
        return [_STATUSES[letter] for letter in self.encoded_outcomes.lower()]

    def counts_at(self, positions: Sequence[int]) -> Counts:
        """Count the outcomes of the attempts at these positions in the roster, cached or not."""
        letters = [self.encoded_outcomes[position].lower() for position in positions]
        return Counts(letters.count("p"), letters.count("f"), letters.count("b"), letters.count("u"))

    def has_case(self, key: CaseKey) -> bool:
        """Return whether it has an attempt at this form of a case."""
        return key in _positions(self.roster_json)

    def fresh_verdicts(self, key: CaseKey) -> list[bool]:
        """Return whether each attempt at a case passed, without the cached ones and those that have no verdict."""
        verdicts = []
        for position in _positions(self.roster_json).get(key, ()):
            letter = self.encoded_outcomes[position]
            if letter in "pf":
                verdicts.append(letter == "p")
        return verdicts

    def has_same_outcomes(self, other: "RunEntry") -> bool:
        """Return whether the other run made the same attempts, and each went the same way."""
        return self.encoded_outcomes == other.encoded_outcomes and self.roster_json == other.roster_json

    def differs_only_by_passes(self, earlier: "RunEntry") -> bool:
        """Return whether an earlier run made the same attempts, and each now either passed or went the same way."""
        if self.roster_json != earlier.roster_json:
            return False
        pairs = zip(earlier.encoded_outcomes, self.encoded_outcomes, strict=True)
        return self.encoded_outcomes == earlier.encoded_outcomes or all(now in (then, "p") for then, now in pairs)

    @property
    def roster_key(self) -> Hashable:
        """A value that is equal for runs with the same roster, and quick to compare."""
        return self.roster_json

    @property
    def roster(self) -> list[CaseKey]:
        """The case of each attempt. With `statuses`, it serves a long history without decoding its attempts."""
        return _roster(self.roster_json)

    @property
    def setup(self) -> tuple[str | None, dict[str, Any]]:
        """The prompt's text, and whatever else the configuration sets but the cases."""
        prompt, config = pydantic_core.from_json(self.setup_json)
        return prompt, config

    @cached_property
    def attempts(self) -> list[AttemptEntry]:
        """The run's attempts, decoded on first use: most pages need those of only a few runs."""
        return list(map(AttemptEntry._make, pydantic_core.from_json(self.attempts_json)))

    @cached_property
    def causes(self) -> Causes:
        """The run's failures by cause, and the tools that its attempts called. They too are decoded on first use."""
        return decode_causes(self.causes_json)


@cache
def entry_adapter() -> TypeAdapter[RunEntry]:
    """Return what writes an entry as JSON, and reads it back."""
    return TypeAdapter(RunEntry)


@lru_cache(maxsize=256)
def _roster(encoded: bytes) -> list[CaseKey]:
    return [(case, case_hash) for case, case_hash in pydantic_core.from_json(encoded)]


@lru_cache(maxsize=16)
def _positions(encoded: bytes) -> dict[CaseKey, list[int]]:
    found: dict[CaseKey, list[int]] = {}
    for position, key in enumerate(_roster(encoded)):
        found.setdefault(key, []).append(position)
    return found


def encode_outcomes(outcomes: Iterable[tuple[Status, bool]]) -> str:
    """Encode each attempt's status, and whether it came from the cache, for `RunEntry.encoded_outcomes`."""
    return "".join([_LETTERS[status].upper() if cached else _LETTERS[status] for status, cached in outcomes])


def count_outcomes(runs: Sequence[RunEntry], *, cached: bool) -> dict[CaseKey, Counts]:
    """Count each case's outcomes over several runs. `cached` says whether cached attempts count.

    Cases come in the order of the last run, with those that only earlier runs have after them.
    """
    by_roster: dict[bytes, list[RunEntry]] = {}
    for run in reversed(runs):
        by_roster.setdefault(run.roster_json, []).append(run)
    by_case: dict[CaseKey, Counts] = {}
    for members in by_roster.values():
        # Runs with the same cases line up letter by letter, so a case is a column, which `count` reads quickly.
        letters = "".join(run.encoded_outcomes for run in members)
        if cached:
            letters = letters.lower()
        width = len(members[0].encoded_outcomes)
        for position, key in enumerate(members[0].roster):
            column = letters[position::width]
            counts = by_case.get(key)
            if counts is None:
                counts = by_case[key] = Counts()
            counts.passed += column.count("p")
            counts.failed += column.count("f")
            counts.broken += column.count("b")
            counts.unchecked += column.count("u")
    return by_case


def verdict_sequences(runs: Sequence[RunEntry], keys: Collection[CaseKey]) -> dict[CaseKey, str]:
    """Return each case's fresh verdicts in order, as a letter each: `p` for a pass and `f` for a failure."""
    if not keys:
        return {}
    parts: dict[CaseKey, list[str]] = {key: [] for key in keys}
    for roster_json, neighbours in groupby(runs, attrgetter("roster_json")):
        letters = "".join(run.encoded_outcomes for run in neighbours)
        width = len(_roster(roster_json))
        for key, positions in _positions(roster_json).items():
            if key in parts:
                columns = [letters[position::width] for position in positions]
                parts[key].append(_interleave(columns))
    return {key: "".join(found).translate(_ONLY_FRESH_VERDICTS) for key, found in parts.items()}


def _interleave(columns: Sequence[str]) -> str:
    if len(columns) == 1:
        return columns[0]
    return "".join(map("".join, zip(*columns, strict=True)))
