import pytest
from pytest import approx


def test_outcome_counts_each_run(history):
    history.run("ppfb")
    history.run("ff")
    assert history.data("outcome: true")["categories"] == ["passed", "failed", "broken"]
    assert history.bars("outcome: true") == {"r0": (2, 1, 1), "r1": (0, 2, 0)}


@pytest.mark.parametrize(
    ("of", "expected"),
    [
        ("mean", (40 + 0 + 100 + 10 + 10 + 20) / 6),
        ("median", (10 + 20) / 2),
        ("p90", 40 + 0.5 * (100 - 40)),  # Position 0.9 * 5 = 4.5 in 0, 10, 10, 20, 40, 100.
        ("sum", 40 + 0 + 100 + 10 + 10 + 20),
        ("min", 0),
        ("max", 100),
        ("last", 20),
    ],
)
def test_metric_counts_zeros_and_passes_over_missing_values(history, of, expected):
    a = history.attempt
    history.run([*(a(f"c{n}", metrics={"Load ms": v}) for n, v in enumerate([40, 0, 100, 10, 10, 20])), a("none")])
    history.run("p")
    history.run([a("c0", metrics={"Load ms": 7})])
    assert history.series(f"metric: Load ms, of: {of}") == {"Load ms": [approx(expected), None, 7]}
    assert history.data(f"stat: metric.Load ms, of: {of}, params: {{model: small}}", runs=1)["value"] == 7


@pytest.mark.parametrize(
    ("of", "expected"),
    [("mean", ((2 + 10) / 2 + 3) / 2), ("sum", 2 + 10 + 3), ("min", 2), ("max", 10), ("median", (6 + 3) / 2)],
)
def test_several_values_in_an_attempt_become_one(history, of, expected):
    history.run([history.attempt("a", metrics={"Load": [2, 10]}), history.attempt("b", metrics={"Load": 3})])
    assert history.series(f"metric: Load, of: {of}") == {"Load": [expected]}


def test_metric_has_a_unit_and_a_goal(history):
    history.run([history.attempt("a", metrics={"Load": 0})])
    plain, dressed = history.data("metric: Load"), history.data("metric: Load, unit: s, goal: {below: 0}")
    assert (plain["unit"], plain["goal"]) == ("ms", None)
    assert (dressed["unit"], dressed["goal"]) == ("s", {"below": 0})
    assert history.data("metric: Load, goal: {above: 1.5}")["goal"] == {"above": 1.5}


@pytest.mark.parametrize(
    ("name", "expected", "unit"),
    [
        ("time", (100 + 300) / 2, "ms"),
        ("model time", (80 + 120) / 2, "ms"),
        ("tokens in", (10 + 30) / 2, None),
        ("tokens out", (0 + 5) / 2, None),
        ("cost", (0 + 0.5) / 2, "$"),
        ("tool calls", (0 + 2 + 1) / 3, None),
    ],
)
def test_built_in_metrics_leave_out_what_a_cached_answer_did_not_spend(history, name, expected, unit):
    def spent(case, ms, model_ms, tokens_in, tokens_out, cost, calls, **more):
        usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
        more |= {"model_time_ms": model_ms, "token_usage": usage, "cost": cost, "tool_calls": ["look"] * calls}
        return history.attempt(case, ms=ms, **more)

    cached = spent("c", 1, 1, 99, 99, 9, 1, cached=True)
    history.run([spent("a", 100, 80, 10, 0, 0, 0), spent("b", 300, 120, 30, 5, 0.5, 2), cached])
    assert history.series(f"metric: {name}") == {name: [expected]}
    assert history.data(f"metric: {name}")["unit"] == unit


def test_score_of_an_evaluation_counts_zeros_but_not_a_broken_judge(history):
    a = history.attempt
    history.run(
        [a("a", scores={"Tone": 1, "bleu": 0.5}), a("b", "f", scores={"Tone": 0}), a("c", "b", scores={"Tone": None})]
    )
    data = history.data("score: Tone")
    assert (data["scored"], data["attempts"]) == (2, 3)
    assert history.series("score: Tone") == {"Tone": [(1 + 0) / 2]}
    assert history.series("score: true") == {"Tone": [(1 + 0) / 2], "bleu": [0.5]}
    assert history.data("stat: score")["value"] == ((1 + 0.5) / 2 + 0) / 2


def test_score_of_a_criterion_weighs_attempts_alike_however_many_people_scored_them(reviewed):
    reviewed.run([reviewed.attempt(f"c{n}", scores={"Tone": 1}) for n in range(3)])
    reviewed.run("p")
    reviewed.review("r0", "c0", quality=5, style=1, correct=True)
    reviewed.review("r0", "c0", "Bo", quality=4, correct=False)
    reviewed.review("r0", "c1", quality=1, correct=False)
    reviewed.review("r0", "c2", quality=9)  # From before the scale was shortened.
    quality = ((5 + 4) / 2 + 1) / 2
    assert reviewed.series("score: quality") == {"quality": [quality, None]}
    assert reviewed.series("score: correct") == {"correct": [((1 + 0) / 2 + 0) / 2, None]}
    assert reviewed.series("score: true") == {"quality": [quality, None], "style": [1, None]}
    assert reviewed.series("score: Tone") == {"Tone": [1, None]}
    assert [reviewed.data("score: quality")[key] for key in ("scored", "attempts")] == [2, 3 + 1]
    assert reviewed.data("stat: score")["value"] == ((4.5 + 1) / 2 + 1) / 2
    assert reviewed.data("stat: score.quality")["value"] == quality


def test_choices_counts_every_persons_latest_answer(reviewed):
    reviewed.run([reviewed.attempt("c0", tries=[(5, {})]), reviewed.attempt("c1")])
    reviewed.run("p")
    reviewed.review("r0", "c0", mistake="lie")
    reviewed.review("r0", "c0", mistake="slip", correct=False)
    reviewed.review("r0", "c0", "Bo", mistake="slip", correct=False)
    reviewed.review("r0", "c1", mistake="none", correct=True)
    assert reviewed.data("choices: mistake")["categories"] == ["none", "slip", "lie"]
    assert reviewed.bars("choices: mistake") == {"r0": (1, 2, 0), "r1": (0, 0, 0)}
    assert reviewed.bars("choices: mistake, current: false")["r0"] == (1, 2, 0)
    assert reviewed.data("choices: correct")["runs"][0]["counts"] == {"yes": 1, "no": 2}


@pytest.mark.parametrize(("name", "count"), [("true", 3), ("finding", 2), ("vague", 1), ("robot", 1), ("style", 1)])
def test_flags_counts_attempts_not_flags(history, name, count):
    a = history.attempt
    twice = a("a", flags=["vague:finding", "vague:finding", "rude:finding"])
    history.run([twice, a("b", flags=["rude:finding", "cut off:robot"]), a("c", flags=["long:style"]), a("d")])
    history.run("pp")
    assert list(history.series(f"flags: {name}").values()) == [[count, 0]]
    assert history.data("stat: flags" + ("" if name == "true" else f".{name}"))["value"] == count


def test_a_flag_that_has_stopped_is_zero_and_not_missing(history):
    history.run([history.attempt("a", flags=["vague:finding"])])
    history.run("p")
    assert history.series("flags: vague, runs: 1") == {"Flagged vague": [0]}
    assert history.series("flags: robot") == {"Flagged robot": [0, 0]}
    stat = history.data("stat: flags.vague, runs: 1")
    assert (stat["value"], stat["change"]) == (0, 0 - 1)


def test_duration_has_the_clock_and_the_slowest_cases(history):
    a = history.attempt
    history.run([a("a", ms=100), a("b", ms=500), a("gone", ms=900), a("c", ms=0)], wall_time_ms=950)
    history.run([a("a", ms=700), a("b", ms=300), a("c", "b", ms=9999)])
    assert history.series("duration: true") == {"Run time": [950, 700 + 300]}
    assert history.series("duration: true, tests: [a, b]") == {"Run time": [100 + 500, 700 + 300]}
    slowest = [(each["case"], each["value"], each["run"]) for each in history.data("duration: true")["slowest"]]
    assert slowest == [("gone", 900, "r0"), ("a", (100 + 700) / 2, "r1"), ("b", (500 + 300) / 2, "r1"), ("c", 0, "r1")]
    assert len(history.data("duration: true, limit: 2")["slowest"]) == 2


def test_duration_lists_five_cases_unless_told(history):
    history.run("p" * 7)
    assert len(history.data("duration: true")["slowest"]) == 5


@pytest.mark.parametrize(
    ("measure", "now", "before", "better"),
    [
        ("passrate", 3 / 4, 1 / 3, "higher"),
        ("score", (1 + 0 + 0.5 + 1) / 4, (1 + 0 + 0.25) / 3, "higher"),
        ("score.Tone", (1 + 0 + 0.5 + 1) / 4, (1 + 0 + 0.25) / 3, "higher"),
        ("metric.Load", (0 + 6) / 2, (10 + 30) / 2, "lower"),
        ("metric.Load, of: max", 6, 30, "lower"),
        ("metric.Load, of: sum", 0 + 6, 10 + 30, "lower"),
        ("flags", 2, 1, "lower"),
        ("flags.robot", 1, 0, "lower"),
        ("duration", (10 + 20 + 30 + 60) / 4, (100 + 200 + 600) / 3, "lower"),
        ("runs", 2, 2, None),
        ("attempts", 4, 3, None),
    ],
)
def test_stat_pools_the_range_and_compares_with_as_many_runs_before(history, measure, now, before, better):
    def a(case, outcome, ms, tone, load=None, flags=()):
        metrics = None if load is None else {"Load": load}
        return history.attempt(case, outcome, ms=ms, scores={"Tone": tone}, metrics=metrics, flags=flags)

    history.run([a("a", "p", 9999, 1, 9999, ["x:robot"])])
    history.run([a("a", "p", 100, 1, 10), a("b", "f", 200, 0, flags=["x:finding"])])
    history.run([a("a", "f", 600, 0.25, 30)])
    history.run([a("a", "p", 10, 1, 0), a("b", "f", 20, 0), a("c", "p", 30, 0.5, 6, ["x:finding"])])
    history.run([a("a", "p", 60, 1, flags=["x:robot"])])
    data = history.data(f"stat: {measure}", runs=2)
    assert (data["value"], data["change"], data["better"]) == (approx(now), approx(now - before), better)


def test_stat_has_no_change_without_enough_before(history):
    for outcomes in ("pp", "ff", "ff"):
        history.run(outcomes)
    assert history.data("stat: passrate")["change"] is None
    rate = history.data("stat: passrate, runs: 2")
    assert (rate["value"], rate["change"], rate["n"], rate["runs"], rate["earlier_runs"]) == (0, 0 - 1, 4, 2, 1)
    assert history.data("stat: passrate, runs: 1")["change"] == 0
    assert history.data("stat: attempts, runs: 2")["change"] is None
