"""Patterns: few by chance, and real ones found. `python -m benchmarks power` makes the same trials in number."""

import random

import pytest

import holodeck
from benchmarks.pattern_power import RISKY_TOOL, run_with_tools, shuffled_by_attempt, shuffled_by_case
from holodeck.analysis.patterns import find_patterns
from tests.support.histories import result, write_run


@pytest.fixture(scope="module")
def runs():
    chance = random.Random(0)
    return [run_with_tools(chance, cases=50, repeats=4) for _ in range(20)]


@pytest.mark.parametrize("shuffle", [shuffled_by_attempt, shuffled_by_case])
def test_at_most_one_run_in_twenty_shows_a_pattern_on_shuffled_verdicts(runs, shuffle):
    chance = random.Random(1)
    assert sum(bool(find_patterns(shuffle(chance, run))) for run in runs * 10) <= 10


def test_the_tool_after_which_nearly_all_fail_is_mostly_found(runs):
    assert sum(RISKY_TOOL in [pattern.name for pattern in find_patterns(run)] for run in runs) >= 14


def patterns_of(folder, cases):
    return holodeck.why(write_run(folder / "results" / "helper", cases)).patterns


def calling(tool, error=None):
    return {"tool_calls": [tool], "tool_invocations": [{"name": tool, "error": error}]}


@pytest.mark.parametrize(
    ("trait", "phrase"),
    [
        (calling("book"), "that called book"),
        (calling("search", "timed out"), "in which search gave an error"),
        ({"flags": [{"name": "slow", "kind": "finding"}]}, "with the flag slow"),
        ({"section": "billing"}, "in the section billing"),
        ({"tags": ["french"]}, "with the tag french"),
    ],
)
def test_each_kind_of_trait_is_found_with_exactly_its_attempts(tmp_path, trait, phrase):
    having = [result(f"has {n}", "failed" if n else "passed", **calling("search") | trait) for n in range(10)]
    lacking = [result(f"lacks {n}", "passed" if n > 2 else "failed", **calling("search")) for n in range(30)]
    pattern = patterns_of(tmp_path, [*lacking, *having, result("down", "broken", **trait)])[0]
    assert pattern.title == f"9 of the 10 attempts {phrase} failed"
    assert pattern.attempts == [(f"has {n}", 1) for n in range(10)]


def test_many_repeats_of_a_few_cases_are_no_more_evidence_than_the_cases(tmp_path):
    cases = [{"name": str(n), "input": str(n), "ground_truth": "yes", "tags": ["odd"] * (n < 3)} for n in range(8)]
    made = holodeck.evaluate(
        name="helper",
        target=lambda message: "yes" if int(message) > 3 else "no",
        cases=cases,
        evaluations=[{"metric": "equality"}],
        repeat=20,
        folder=tmp_path,
    )
    assert made.counts.failed == 80 and holodeck.why(made).patterns == []
