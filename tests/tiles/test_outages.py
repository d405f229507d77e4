"""In no tile are broken attempts a change in quality, and none hides them."""

import pytest

from holodeck.analysis.comparison import compare
from holodeck.analysis.sides import run_side


def test_a_model_is_not_behind_because_its_attempts_broke(history):
    history.run("p" * 8 + "b" * 8)
    history.run("p" * 16, model="large")
    data = history.data("leaderboard: model, columns: [passrate]")
    assert (data["leader"]["clearly_ahead"], data["leader"]["p_value"], data["leader"]["cases"]) == (False, 1, 8)
    assert "small 100% n=8 ! 8 broke" in history.drawn("leaderboard: model, columns: [passrate]")[0]


@pytest.mark.parametrize("tile", ["leaderboard: model, columns: [passrate]", "breakdown: section, split: model"])
def test_a_model_is_not_the_best_because_its_hard_cases_broke(history, tile):
    history.run("pppfbbbb")
    history.run("ppppffff", model="large")
    best = {cell["value"]: cell["best"] for row in history.data(tile)["rows"] for cell in row["cells"]}
    assert best == {4 / 8: True, 3 / 4: False}


def test_the_leaderboard_ranks_and_tests_as_the_comparison_of_runs_does(history):
    history.run("fffffffpppbb")
    history.run("pppppppppfff", model="large")
    comparison = compare(*map(run_side, history.runs))
    leader = history.data("leaderboard: model")["leader"]
    assert (leader["name"], leader["p_value"], leader["cases"]) == ("large", comparison.p_value, 10)
    assert history.data("leaderboard: model, tests: [c0, c1]")["leader"]["cases"] == 2


@pytest.mark.parametrize(
    "measure", ["passrate", "score", "duration", "duration, of: p90", "flags", "metric.Load, of: sum"]
)
def test_a_stat_does_not_move_because_attempts_broke(history, measure):
    easy = history.attempt("easy", ms=10, scores={"bleu": 1}, metrics={"Load": 1})
    history.run(
        [easy, history.attempt("hard", "f", ms=900, scores={"bleu": 0}, metrics={"Load": 9}, flags=["vague:finding"])]
    )
    history.run([easy, history.attempt("hard", "b")])
    text, _ = history.drawn(f"stat: {measure}, runs: 1")
    assert "! 1 broke No change on 1 case, from the run before" in text


def test_a_stat_is_not_compared_with_an_outage(history):
    history.run("bb")
    history.run("pf")
    assert "cannot be compared with the run before ! 2 broke" in history.drawn("stat: passrate, runs: 1")[0]


@pytest.mark.parametrize("tile", ["flags: robot", "metric: tool calls", "score: bleu", "duration: true"])
def test_a_line_has_no_point_for_an_outage_and_marks_it(history, tile):
    history.run([history.attempt("a", scores={"bleu": 1})], wall_time_ms=900)
    history.run("bb", wall_time_ms=5)
    (values,) = history.series(tile).values()
    assert values[1] is None
    text, links = history.drawn(tile)
    assert "! 2 broke" in text
    assert any(name.startswith("2 broke: prompt v1, 2026-03-02") for name, _ in links)


def test_a_mean_of_scores_leaves_out_an_attempt_whose_judge_broke(history):
    history.run(
        [
            history.attempt("a", scores={"bleu": 1, "Tone": 0.5}),
            history.attempt("b", "b", scores={"bleu": 1, "Tone": None}),
        ]
    )
    data = history.data("stat: score")
    assert (data["value"], data["n"], data["broken"]) == (0.75, 1, 1)


@pytest.mark.parametrize(
    "tile",
    [
        "leaderboard: model",
        "breakdown: section, split: model",
        "scatter: model, x: duration, y: passrate",
        "score: bleu, split: model",
        "lowest: bleu",
    ],
)
def test_a_model_whose_every_attempt_broke_does_not_vanish(history, tile):
    history.run([history.attempt("a", scores={"bleu": 1})])
    history.run("bb", model="large")
    assert "! 2 broke" in history.drawn(tile)[0]


def test_a_tile_that_is_empty_because_of_an_outage_says_so(history):
    history.run("bb")
    assert "Every attempt in these runs broke" in history.tile("stat: passrate")["message"]


@pytest.mark.parametrize(("outcomes", "cell"), [("pbp", "passed+broken"), ("bpf", "mixed+broken"), ("pfp", "mixed")])
def test_a_repeat_that_broke_does_not_make_a_case_mixed(history, outcomes, cell):
    history.run([history.attempt("a", outcome, repeat=repeat) for repeat, outcome in enumerate(outcomes, 1)])
    assert history.data("matrix: true")["rows"][0]["cells"] == [cell]


def test_a_part_of_a_split_whose_every_attempt_broke_does_not_vanish(history):
    history.run("pf")
    history.run("bb", model="large")
    assert history.drawn("stat: passrate, split: model")[0].endswith("large ! Every attempt broke.")
