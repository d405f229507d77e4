"""Names can be told apart, and no count, star or line says more than is so."""

from urllib.parse import unquote

import pytest

from holodeck.reports.html.tiles import TileDrawer
from holodeck.reports.tile_words import coverage

MODELS = [f"acme-very-long-model-name-with-more-words-2026-11-05-instruct-{end}" for end in ("alpha", "beta")]


@pytest.mark.parametrize(
    "tile",
    [
        "breakdown: test, split: model",
        "leaderboard: model, columns: [runs]",
        "scatter: model, x: duration, y: passrate",
        "metric: time, split: model",
        "stat: passrate, split: model",
    ],
)
def test_long_names_keep_the_part_in_which_they_differ(history, tile):
    for model in MODELS:
        history.run("pf", model=model)
    shown, _ = history.drawn(tile)
    assert ("alpha" in shown, "beta" in shown) == (True, True)


def test_a_stat_counts_the_runs_that_its_list_has(history):
    for outcomes in ("pp", "bb", "pf"):
        history.run(outcomes)
    assert "4 attempts in 2 runs" in history.drawn("stat: passrate")[0]


def test_a_leaderboard_has_one_column_of_attempts_and_a_tie_of_all_has_no_star(history):
    history.run("ff")
    history.run("ff", model="large")
    shown, _ = history.drawn("leaderboard: model, columns: [passrate, attempts]")
    assert (shown.count("Attempts"), shown.count("★")) == (1, 0)


def test_a_name_is_not_preceded_by_its_own_first_word():
    assert coverage({"tests": ["case 15"], "sections": ["Billing"]}) == ["section Billing", "case 15"]


def test_a_line_passes_by_a_run_that_an_outage_moved_and_no_goal_is_met_by_it(history):
    for outcomes in ("pppp", "pppp", "pbbb"):
        history.run(outcomes)
    board = history.board("{tiles: [{metric: time, of: sum, goal: {below: 200}}]}")
    markup = unquote(TileDrawer(lambda page, **_: page, lambda *_: None).board(board))
    assert len(markup.partition('points="')[2].partition('"')[0].split()) == 2
    assert ("○" in markup, "✓ goal" in markup) == (True, False)
