from datetime import UTC, datetime, timedelta

import pytest

from holodeck.reports.html.tiles import TileDrawer
from holodeck.tiles.block import KINDS
from tests.support.histories import AGENT, START, results, write_run


def tiles(project, *args):
    done = project.run("test", "dashboard", "--json", *args)
    assert done.code == 0, done.err
    return done.json["tiles"]


def draws(shown):
    html = TileDrawer(lambda page, **_: f"/{page}?", lambda *_: None).board({"tiles": shown})
    return html.count("data-kind") == len(shown) and "could not be" not in html


@pytest.fixture
def four_runs(project):
    """They ended 9.5, 5.5, 1.5 and 0.5 days ago."""
    for days, outcomes, model in ((9.5, "ffff", "a"), (5.5, "pfff", "b"), (1.5, "ppfb", "a"), (0.5, "pppf", "b")):
        hour = (datetime.now(UTC) - START) / timedelta(hours=1) - 24 * days
        write_run(project.results, results(outcomes), hour=hour, model=model)
    return project


@pytest.mark.parametrize(
    ("args", "value", "change"),
    [
        # With the attempt that broke, a change is case by case, over those that have a verdict on both sides.
        ((), (1 + 2 + 3) / 11, 2 / 3),
        (("--runs", 1), 3 / 4, 1 / 3),
        (("--days", 2), (2 + 3) / 7, (0.5 + 1 + 0.5 + 0) / 4),
        (("--runs", 1, "--filter", "model=a"), 2 / 3, 2 / 3),
    ],
)
def test_the_options_override_the_blocks_range_and_filter_its_runs(four_runs, args, value, change):
    four_runs.write(
        "agent.yaml", AGENT + "dashboard: {runs: 3, tiles: [{stat: passrate, title: Health}, {shot: true}]}"
    )
    stat, shot = tiles(four_runs, *args)
    assert (stat["kind"], stat["title"], shot["data"]) == ("stat", "Health", None)
    assert (stat["data"]["value"], stat["data"]["change"]) == pytest.approx((value, change))


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (("--runs", 201), "1<=x<=200"),
        (("--runs", 1, "--days", 1), "either --runs or --days"),
        (("--filter", "model"), "NAME=VALUE"),
        (("--filter", "modle=a"), "Did you mean 'model'?"),
    ],
)
def test_a_wrong_option_is_refused(four_runs, args, problem):
    four_runs.write("agent.yaml", AGENT)
    done = four_runs.run("test", "dashboard", *args)
    assert done.code == 2
    assert problem in done.err


def test_without_a_block_there_are_outcomes_run_times_and_failures(four_runs):
    four_runs.write("agent.yaml", AGENT)
    outcome, duration, failures = tiles(four_runs)
    assert [tile["kind"] for tile in (outcome, duration, failures)] == ["outcome", "duration", "failures"]
    assert [bar["counts"]["passed"] for bar in outcome["data"]["runs"]] == [0, 1, 2, 3]
    assert [point["value"] for point in duration["data"]["series"][0]["points"]] == [400, 400, 300, 400]
    assert [item["case"] for item in failures["data"]["items"][:3]] == ["case 3", "case 2", "case 3"]


def test_misspellings_have_their_lines_and_the_nearest_spelling(project):
    block = "dashboard:\n  tiles:\n    - title: Models\n      leaderbord: model\n    - flaky: true\n      limt: 3\n"
    project.write("agent.yaml", AGENT + block)
    done = project.run("test", "dashboard")
    kind, field = (line for line in done.err.splitlines() if "agent.yaml" in line)
    assert done.code == 2
    assert "agent.yaml:7" in kind
    assert "Did you mean 'leaderboard'?" in kind
    assert "agent.yaml:9" in field
    assert "Did you mean 'limit'?" in field


def sized(groups=20, extra=0, filters=10, runs=200):
    rows = [{"tiles": [{"outcome": True}] * (60 // groups + extra * (n == 0))} for n in range(groups)]
    return {"groups": rows, "filters": [f"p{n}" for n in range(filters)], "runs": runs}


def test_a_block_may_reach_every_limit(project):
    project.agent(dashboard=sized())
    assert len(tiles(project)) == 60


@pytest.mark.parametrize(
    ("over", "problems"),
    [
        ({"extra": 1}, ["may have 60 tiles, and this has 61"]),
        ({"groups": 21, "filters": 11, "runs": 201}, ["at most 20", "at most 10", "less than or equal to 200"]),
    ],
)
def test_a_block_may_not_pass_a_limit(project, over, problems):
    project.agent(dashboard=sized(**over))
    done = project.run("test", "dashboard")
    assert done.code == 2
    assert [problem for problem in problems if problem not in done.err] == []


GROUPED = """
dashboard:
  runs: 30
  filters: [model]
  groups:
    - title: Candidates
      tiles:
        - { leaderboard: model, columns: [score.bleu, score.polish, metric.tool calls, flags.robot, runs], width: 3 }
        - { scatter: model, x: metric.tool calls, y: score.bleu, width: 1 }
        - { breakdown: section, measure: score.bleu, split: model, width: 4 }
    - title: Chores
      tiles:
        - { lowest: bleu, width: 3 }
        - { unreviewed: true }
        - { failures: true, kind: robot }
review: { polish: { scale: 3 } }
"""
FLAT = """
dashboard:
  runs: 8
  tiles:
    - { duration: true }
    - { matrix: true, split: model, width: 3 }
    - { flaky: true }
    - { failures: true, width: 3 }
"""


@pytest.mark.parametrize(
    ("block", "kinds", "empty"),
    [
        (GROUPED, ["leaderboard", "scatter", "breakdown", "lowest", "unreviewed", "failures"], ["failures"]),
        (FLAT, ["duration", "matrix", "flaky", "failures"], ["flaky"]),
    ],
    ids=["groups", "tiles"],
)
def test_both_forms_of_block_load_and_draw(four_runs, block, kinds, empty):
    four_runs.write("agent.yaml", AGENT + block)
    shown = tiles(four_runs)
    assert [tile["kind"] for tile in shown] == kinds
    assert [tile["kind"] for tile in shown if tile["data"] is None] == empty
    assert draws(shown)


def test_the_gallery_shows_every_kind(project):
    assert project.run("init", "--example", "gallery").code == 0
    (agent,) = project.folder.rglob("agent.yaml")
    for _ in range(2):
        project.run("test", agent, "--preset", "Nightly")
    shown = tiles(project, agent)
    assert sorted(tile["kind"] for tile in shown) == sorted(KINDS)
    assert [tile["kind"] for tile in shown if tile["data"] is None] == ["choices"]  # Nobody has reviewed yet.
    assert draws(shown)
    lines = project.run("test", "dashboard", agent).out.splitlines()
    assert (lines[0], len(lines)) == ("6 complete runs in range", 1 + len(KINDS))


def test_a_line_says_what_its_tile_covers_and_how_many_attempts_broke(project):
    write_run(project.results, results("pfbp"))
    project.write("agent.yaml", AGENT + "dashboard: {tiles: [{stat: passrate, tests: [case 0, case 1, case 2]}]}")
    line = " ".join(project.run("test", "dashboard").out.splitlines()[1].split())
    assert line == "Pass rate (cases case 0, case 1, case 2) 50% (1 broke)"
