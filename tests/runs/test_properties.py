"""What holds for any run."""

import json
import math
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from holodeck.config.prompt import inline_prompt
from holodeck.config.schema.agent import Agent
from holodeck.runs import results as parts
from holodeck.runs import shards
from holodeck.runs.format import SCHEMA_VERSION, EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.indexing import entry_of
from holodeck.runs.metadata import ReportSummary
from holodeck.runs.store import read_run, save_run
from holodeck.runs.tally import tally

TEXT = st.text(max_size=8)
NUMBER = st.floats(-1e9, 1e9)
COUNT = st.integers(0, 10**9)
COST = st.none() | st.floats(0, 100)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | NUMBER | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=4,
)


def few(strategy):
    return st.lists(strategy, max_size=2)


SCORE = st.builds(
    parts.MetricResult,
    metric_name=st.sampled_from("ab"),
    score=st.none() | NUMBER,
    error=st.none() | TEXT,
    passed=st.none() | st.booleans(),
    reasoning=TEXT,
)
CALL = st.builds(parts.ToolInvocation, name=TEXT, args=st.dictionaries(TEXT, DATA, max_size=2), result=DATA)
ATTEMPT = st.fixed_dictionaries(
    {
        "outcome": st.sampled_from(["passed", "failed", "broken"]),
        "test_input": TEXT,
        "agent_response": st.none() | TEXT,
        "cached": st.booleans(),
        "cost": COST,
        "judge_cost": COST,
        "execution_time_ms": COUNT,
        "answer_time_ms": st.none() | COUNT,
        "token_usage": st.none() | st.builds(parts.TokenUsage.of, COUNT, COUNT),
        "metric_results": few(SCORE),
    },
    optional={
        "tags": few(TEXT),
        "tool_invocations": few(CALL),
        "turns": few(st.builds(parts.TurnResult, turn_index=COUNT, input=TEXT, metric_results=few(SCORE))),
        "metrics": few(st.builds(parts.RecordedMetric, name=TEXT, value=NUMBER, unit=TEXT)),
        "tries": few(st.builds(parts.Try, step=TEXT, error=TEXT, duration_ms=COUNT)),
        "flags": few(st.builds(parts.Flag, name=TEXT, kind=TEXT, message=TEXT)),
    },
)


@st.composite
def suites(draw):
    """For each case, its attempts."""
    repeat = draw(st.integers(1, 2))
    return [
        [
            parts.TestResult(
                **each,
                case_id=name,
                repeat=n,
                passed=each["outcome"] == "passed",
                broken_by="agent" if each["outcome"] == "broken" else None,
            )
            for n, each in enumerate(draw(st.lists(ATTEMPT, min_size=repeat, max_size=repeat)), 1)
        ]
        for name in draw(st.lists(st.text(min_size=1, max_size=8), min_size=1, max_size=5, unique=True))
    ]


def run_of(cases, **metadata):
    results, time = [attempt for case in cases for attempt in case], "2026-03-01T12:00:00+00:00"
    inputs = [{"input": f"about {case[0].case_id}"} for case in cases]
    agent = Agent.model_validate({"name": "helper", "target": {"python": "a.py:b"}, "test_cases": inputs})
    metadata |= {
        "created_at": time,
        "wall_time_ms": 1,
        "repeat": len(cases[0]),
        "agent_config": agent,
        "prompt_version": inline_prompt("Help.").version,
    }
    report = {
        "agent_name": "helper",
        "timestamp": time,
        "results": results,
        "summary": ReportSummary.of(tally(results)),
    }
    return EvalRun.model_validate({"schema_version": SCHEMA_VERSION, "report": report, "metadata": metadata})


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@given(suites())
@settings(max_examples=40)
def test_a_run_round_trips_through_strict_json(cases):
    with tempfile.TemporaryDirectory() as folder:
        path = save_run(run := run_of(cases), Path(folder))
        json.loads(path.read_text(encoding="utf-8"), parse_constant=refuse)
        assert read_run(path) == run


@given(suites())
@settings(max_examples=40)
def test_the_index_gives_the_numbers_that_the_file_gives(cases):
    with tempfile.TemporaryDirectory() as folder:
        path = save_run(run_of(cases), Path(folder))
        (fresh,) = RunIndex(path.parent, "helper").history().runs
        cached = RunIndex(path.parent, "helper").known(path.name)
        assert vars(fresh) == vars(cached) == vars(entry_of(path.stem, read_run(path)))
        stored = json.loads(path.read_bytes())["report"]
    outcomes = [result["outcome"] for result in stored["results"]]
    assert [attempt.outcome for attempt in cached.attempts] == outcomes
    verdicts = len(outcomes) - outcomes.count("broken")
    assert (cached.tally.pass_rate is None) == (verdicts == 0)
    assert math.isclose((cached.tally.pass_rate or 0) * verdicts, outcomes.count("passed"))
    assert {name: s.mean for name, s in cached.tally.scores.items() if s.n} == stored["summary"]["average_scores"]


@given(suites(), st.integers(1, 6), st.randoms(use_true_random=False))
@settings(max_examples=40)
def test_shards_merged_in_any_order_equal_the_whole(cases, count, rng):
    made = [
        (
            f"shard {at}",
            run_of(cases[at::count], subset=True, shard={"index": at + 1, "count": count, "cases": len(cases)}),
        )
        for at in range(min(count, len(cases)))
    ]
    for name, run in made:
        run.metadata.let_through = [f"flaky in {name}"]
    rng.shuffle(made)
    merged, own = shards.merge(dict(made)), {"report": {"timestamp"}, "metadata": {"supersedes", "let_through"}}
    assert merged.metadata.let_through == [f"flaky in {name}" for name in sorted(dict(made))]
    assert merged.model_dump(exclude=own) == run_of(cases).model_dump(exclude=own)
    assert sorted(merged.metadata.supersedes) == sorted(dict(made))
