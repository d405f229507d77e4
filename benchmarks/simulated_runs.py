"""Runs of an agent whose cases each pass with a chance of their own."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pydantic_core

from holodeck.runs.entry import RunEntry, encode_outcomes
from holodeck.runs.tally import Tally

_BLANK = RunEntry(
    **dict.fromkeys(("id", "agent_name", "prompt_version", "prompt_hash", "model", "setup_hash"), ""),
    **dict.fromkeys(("label", "wall_time_ms", "rescored_from", "started_by")),
    facts={},
    units={},
    created_at=datetime.now(UTC),
    prompt_tags=[],
    params={},
    complete=True,
    subset=False,
    supersedes=[],
    tally=Tally(),
    encoded_outcomes="",
)


def simulated_run(rng: random.Random, chances: list[float], attempts: int = 1, days_ago: int = 0) -> RunEntry:
    """Return a run in which each case is named by its position."""
    roster = [(str(case), str(case)) for case in range(len(chances)) for _ in range(attempts)]
    passes = [rng.random() < chance for chance in chances for _ in range(attempts)]
    outcomes = encode_outcomes(("passed" if passed else "failed", False) for passed in passes)
    created_at = _BLANK.created_at - timedelta(days_ago)
    return replace(_BLANK, created_at=created_at, encoded_outcomes=outcomes, roster_json=pydantic_core.to_json(roster))
