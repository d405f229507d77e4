"""The names that a tile's fields can take: what the agent declares, and what its latest runs have recorded."""

from collections.abc import Iterable, Sequence

from holodeck.analysis.listing import natural_key
from holodeck.config.schema.agent import Agent
from holodeck.runs.entry import BUILT_IN_METRICS, BUILT_IN_PARAMS, RunEntry
from holodeck.tiles.scope import MOST_RUNS

MOST_NAMES = 1000
_MOST_DECODED = 50


def recorded_names(agent: Agent, history: Sequence[RunEntry]) -> dict[str, list[str]]:
    """Return the names that a form can offer, by their kind."""
    runs = history[-MOST_RUNS:]
    cases = agent.test_cases or []
    criteria = agent.review or {}
    attempts = [attempt for run in runs[-_MOST_DECODED:] for attempt in run.attempts]
    outputs = {output for attempt in attempts for output in map(tuple, attempt.outputs)}
    values = {pair for run in runs for pair in run.params.items()}
    values |= {(f"info.{name}", value) for run in runs for name, value in run.facts.items()}
    metrics = _ordered(name for run in runs for name in run.units) + list(BUILT_IN_METRICS)
    numbered = [name for name, criterion in criteria.items() if not criterion.choices]
    scores = _ordered([*numbered, *(name for run in runs for name in run.tally.scores)])
    flags = _ordered(["finding", "robot", *(word for a in attempts for flag in a.flags for word in flag[:2])])
    names = {
        "tests": _ordered([*(case.name for case in cases), *(attempt.case for attempt in attempts)]),
        "sections": _ordered([*(case.section for case in cases), *(attempt.section for attempt in attempts)]),
        "tags": _ordered(tag for tags in (*(c.tags for c in cases), *(a.tags for a in attempts)) for tag in tags or ()),
        "settings": _ordered([*BUILT_IN_PARAMS, *(agent.params or ()), *(name for name, _ in values)]),
        "values": _ordered(f"{name}={value}" for name, value in values),
        "metrics": metrics,
        "scores": scores,
        "choices": [name for name, criterion in criteria.items() if not criterion.scale],
        "flags": flags,
        "shots": _ordered(name for name, kind in outputs if kind == "shot"),
        "outputs": _ordered(name for name, kind in outputs if kind != "shot"),
        "presets": list(agent.presets or ()),
        "rankings": [*scores, *(f"metric.{name}" for name in metrics)],
        "measures": [
            *("passrate", "score", "flags", "duration", "runs", "attempts"),
            *(f"score.{name}" for name in scores),
            *(f"metric.{name}" for name in metrics),
            *(f"flags.{name}" for name in flags),
        ],
    }
    return {kind: list(dict.fromkeys(found))[:MOST_NAMES] for kind, found in names.items()}


def _ordered(names: Iterable[str | None]) -> list[str]:
    return sorted(filter(None, set(names)), key=natural_key)
