"""A link on a tile opens exactly the attempts that its figure counted."""

import pytest

from holodeck.tiles.selection import Selection, select


@pytest.fixture
def runs(reviewed):
    """Case a flips on the small model alone. r2 is a subset, and r3 has repeats."""

    def a(case, outcome="p", **more):
        places = {"a": ("Billing", ["easy"]), "b": ("Billing", ["easy", "new"]), "c": (None, [])}
        section, tags = places[case]
        return reviewed.attempt(case, outcome, section=section, tags=tags, **more)

    reviewed.run([a("a"), a("b", "f", flags=["vague:finding"]), a("c", "b")])
    reviewed.run([a("a", metrics={"Load": 4}), a("b", tries=[(5, {})]), a("c", cached=True)], model="large")
    reviewed.run([a("a", "f")], subset=True)
    reviewed.run([a("a", metrics={"Load": 2}), a("a", "f", repeat=2), a("b", flags=["vague:finding"]), a("c")])
    reviewed.run([a("a"), a("b"), a("c", "f", ms=900)], model="large")
    reviewed.review("r4", "a", mistake="slip")
    reviewed.review("r4", "b", mistake="none")
    return reviewed


def counted(history, query):
    return select(Selection.model_validate_json(query["counted"]), history.load()[1], history.runs)


def opened(history, query):
    """Such as "0a 3b": case a of run r0, and case b of r3."""
    listed = counted(history, query).listed(query.get("outcome"))
    return " ".join(sorted(each.run.id[1:] + each.attempt.case for each in listed))


def link(history, fields, name, **view):
    _, links = history.drawn(fields, **view)
    return next(query for text, query in links if text.startswith(name))


@pytest.mark.parametrize(
    ("fields", "name", "attempts"),
    [
        ("stat: passrate", "75%", "0a 0b 1a 1b 1c 3a 3a 3b 3c 4a 4b 4c"),
        ("stat: passrate", "! 1 broke", "0c"),
        ("stat: passrate, runs: 1", "the run before", "3a 3a 3b 3c"),
        ("stat: passrate, tag: new, params: {model: small}", "50%", "0b 3b"),
        ("stat: passrate, section: Billing, split: model", "100%", "1a 1b 4a 4b"),
        ("stat: flags.vague", "2", "0b 3b"),
        ("stat: metric.Load, of: max", "4 ms", "1a 3a"),
        ("stat: attempts, test: b, current: false", "5", "0b 1b 1b 3b 4b"),
        ("leaderboard: model, columns: [passrate]", "★ 83%", "1a 1b 1c 4a 4b 4c"),
        ("leaderboard: model, columns: [passrate]", "7", "0a 0b 0c 3a 3a 3b 3c"),
        ("leaderboard: model, columns: [flags]", "2 n=6", "0b 3b"),
        ("breakdown: tag", "75% n=4", "0b 1b 3b 4b"),
        ("breakdown: section, split: model", "50% n=2", "1c 4c"),
        ("scatter: model, x: metric.Load, y: flags", "small", "0b 3a 3b"),
        ("flags: vague", "1 (1 broke), Flagged vague", "0b"),
        ("metric: Load", "2 ms", "3a"),
        ("outcome: true, section: Billing", "1 passed, 1 failed", "0a 0b"),
        ("outcome: true, tests: [a, c]", "✗ 1 failed", "4c"),
        ("choices: mistake", "■ 1 slip", "4a"),
        ("choices: mistake", "1 none, 1 slip", "4a 4b"),
        ("duration: true, limit: 1", "c", "3c 4c"),
        ("matrix: true", "mixed", "3a 3a"),
        ("flaky: true", "a", "0a 2a 3a 3a"),
        ("latest: true, section: Billing", "2 passed", "4a 4b"),
    ],
)
def test_a_figure_opens_its_attempts(runs, fields, name, attempts):
    assert opened(runs, link(runs, fields, name)) == attempts


def test_the_pages_filter_and_range_go_into_the_link(runs):
    query = link(runs, "stat: passrate", "75%", runs=1, filters={"model": "small"})
    assert opened(runs, query) == "3a 3a 3b 3c"
    assert counted(runs, query).figures[0]["value"] == 3 / 4


def test_the_whole_of_one_run_opens_as_that_run(runs):
    assert link(runs, "outcome: true", "✗ 1 failed") == {"run": "r4", "outcome": "failed"}


def test_a_link_outlasts_a_new_run_and_says_when_its_runs_have_changed(runs):
    query = link(runs, "stat: passrate, test: c", "67%")
    runs.run("ppp")
    assert (opened(runs, query), counted(runs, query).has_changed) == ("1c 3c 4c", False)
    del runs.runs[1]
    assert (opened(runs, query), counted(runs, query).has_changed) == ("3c 4c", True)
    del runs.runs[0]
    assert counted(runs, query) is None


@pytest.mark.parametrize(
    ("fields", "covers"),
    [
        ("section: Billing", "section Billing"),
        ("tests: [a, b, gone], tag: easy", "tag easy · cases a, b"),
        ("params: {model: large}", "model=large · last 2 runs"),
        ("runs: 3, current: false", "last 3 runs · with retried calls"),
    ],
)
def test_a_narrowed_tile_says_what_it_covers(runs, fields, covers):
    text, _ = runs.drawn(f"stat: passrate, title: Health, {fields}")
    assert text.partition("Health ")[2].startswith(covers)


def test_a_stat_over_several_runs_does_not_pass_for_the_change_of_the_last(history):
    for outcomes in ("ff", "pp", "pp", "pf"):
        history.run(outcomes)
    assert "▲ 83 points from the 1 run before these 3" in history.drawn("stat: passrate, runs: 3")[0]
    assert "▼ 50 points from the run before" in history.drawn("stat: passrate, runs: 1")[0]
