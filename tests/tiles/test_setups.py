import pytest
from pytest import approx


@pytest.fixture
def models(history):
    def a(case, outcome, ms, tone, section, tags=(), **more):
        return history.attempt(case, outcome, ms=ms, scores={"Tone": tone}, section=section, tags=tags, **more)

    history.run(
        [
            a("a", "p", 100, 1, "Billing", ["easy", "easy"], metrics={"Load": 0}),
            a("b", "f", 100, 0, "Billing", ["easy", "new"], flags=["vague:finding"]),
            a("c", "f", 400, 0.25, None),
        ],
        facts={"build": "10"},
    )
    history.run(
        [a("a", "p", 300, 1, "Billing", ["easy"]), a("b", "p", 100, 0.5, "Billing", ["easy", "new"])],
        model="large",
        facts={"build": "9"},
    )
    history.run([a("a", "p", 200, 0.75, "Billing", ["easy"], metrics={"Load": 8})])
    return history


def test_leaderboard_ranks_and_has_n(models):
    assert models.table("leaderboard: model") == [
        ("large", 2 / 2, (1 + 0.5) / 2, 1),
        ("small", 2 / 4, (1 + 0 + 0.25 + 0.75) / 4, 2),
    ]
    assert models.table("leaderboard: model", "best") == [("large", True, True, False), ("small", False, False, False)]
    assert [(row["n"], row["run"]) for row in models.data("leaderboard: model")["rows"]] == [(2, "r1"), (4, "r2")]


def test_leaderboard_marks_the_lowest_cost_and_no_tie_of_all(models):
    tile = "leaderboard: model, columns: [attempts, duration, flags.finding, metric.Load]"
    assert models.table(tile) == [
        ("large", 2, (300 + 100) / 2, 0, None),
        ("small", 4, (100 + 100 + 400 + 200) / 4, 1, (0 + 8) / 2),
    ]
    assert models.table(tile, "best") == [("large", False, False, True, False), ("small", False, False, False, False)]
    assert models.table(tile, "n") == [("large", 2, 2, 2, 0), ("small", 4, 4, 4, 2)]
    assert models.data(tile)["leader"]["clearly_ahead"] is False


def test_leaderboard_of_a_fact_leaves_out_runs_without_it(models):
    assert models.table("leaderboard: info.build, columns: [attempts]") == [("9", 2), ("10", 3)]
    assert models.table("leaderboard: build, columns: [passrate]") == [("9", 1), ("10", 1 / 3)]


@pytest.mark.parametrize(
    ("behind", "p_value", "is_clear"),
    [("ffffffpp", 2 / 2**6, True), ("fffffppp", 2 / 2**5, False), ("pppppppf", 1, False)],
)
def test_a_leader_is_clearly_ahead_only_beyond_chance(history, behind, p_value, is_clear):
    history.run(behind)
    history.run("pppppppp", model="large")
    leader = history.data("leaderboard: model")["leader"]
    assert (leader["name"], leader["runner_up"], leader["on"]) == ("large", "small", "Pass rate")
    assert (leader["p_value"], leader["clearly_ahead"]) == (approx(p_value), is_clear)


def test_the_fastest_can_be_clearly_ahead(history):
    history.run([history.attempt(f"c{n}", ms=50) for n in range(6)])
    history.run("pppppp", model="large")
    leader = history.data("leaderboard: model, columns: [duration]")["leader"]
    assert (leader["name"], leader["p_value"], leader["clearly_ahead"]) == ("small", approx(2 / 2**6), True)


def test_a_leader_needs_a_rival_and_cases_in_common(history):
    history.run("pppppppp")
    assert history.data("leaderboard: model")["leader"] is None
    history.run([history.attempt(f"other {n}", "f", case_hash="other") for n in range(8)], model="large")
    assert history.data("leaderboard: model")["leader"]["clearly_ahead"] is False


def test_scatter_has_a_dot_for_each_value_with_both_measures(models):
    def dots(axes):
        return [(p["name"], p["x"], p["y"]) for p in models.data(f"scatter: model, {axes}")["points"]]

    assert dots("x: flags, y: passrate") == [("large", 0, 1), ("small", 1, 2 / 4)]
    assert dots("x: metric.Load, y: score.Tone") == [("small", (0 + 8) / 2, (1 + 0 + 0.25 + 0.75) / 4)]


def test_breakdown_has_a_row_for_each_section_tag_or_case(models):
    assert models.table("breakdown: section") == [("(no section)", 0), ("Billing", 4 / 5)]
    assert models.table("breakdown: tag") == [("(no tag)", 0), ("easy", 4 / 5), ("new", 1 / 2)]
    assert models.table("breakdown: test, measure: duration") == [("a", (100 + 300 + 200) / 3), ("b", 100), ("c", 400)]
    assert models.table("breakdown: section, measure: runs") == [("(no section)", 1), ("Billing", 3)]
    assert models.table("breakdown: section, measure: attempts") == [("(no section)", 1), ("Billing", 5)]
    assert models.table("breakdown: test, measure: flags") == [("a", 0), ("b", 1), ("c", 0)]


def test_breakdown_leads_to_a_run_that_has_the_row(models):
    assert models.table("breakdown: test", "run") == [("a", "r2"), ("b", "r1"), ("c", "r0")]


def test_breakdown_has_a_column_for_each_value_of_the_split(models):
    tile = "breakdown: section, measure: score.Tone, split: model"
    assert [column["title"] for column in models.data(tile)["columns"]] == ["large", "small"]
    assert models.table(tile) == [("(no section)", None, 0.25), ("Billing", (1 + 0.5) / 2, (1 + 0 + 0.75) / 3)]
    assert models.table(tile, "best")[1] == ("Billing", True, False)
