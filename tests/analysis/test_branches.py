from datetime import timedelta

import pytest

from holodeck.analysis.case_history import case_history
from holodeck.analysis.series import off_trend, previous, trend
from holodeck.api import queries
from holodeck.api.baseline import NamedBaseline, named_run
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.reports.branches import merge_base_notes
from tests.support.git import branch_run, team_history
from tests.support.histories import AGENT, START, results, write_run


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "agent.yaml").write_text(AGENT)
    return Project.open(tmp_path)


def ids(runs):
    return [run.id for run in runs]


def baseline_of(agent, run_id, name):
    run = agent.run(run_id)
    run.supersedes = [run_id]  # As `confirm` does, so that the saved run is not its own baseline.
    try:
        return NamedBaseline(name, agent).resolve(run, set())
    finally:
        run.supersedes = []


def test_the_trend_is_mains_and_each_pull_request_is_compared_where_it_forked(agent):
    made = team_history(agent.results)
    history = agent.history()
    insights = agent.insights(history)
    assert ids(insights.summary().runs) == [made["old"], made["fork"], made["later"]]
    assert queries.agent_data(agent)["latest"]["id"] == made["later"]
    assert queries.dashboard_data(agent, None, None, {})["runs"] == 3
    assert not {"case 0", "case 8"} & {each.case for each in insights.stability.recent}

    short, tone = insights.branches
    assert (short.branch, tone.branch) == (("short", 12), ("tone", 11))
    assert short.comparisons[0].base.name == tone.comparisons[0].base.name == made["fork"]
    assert (short.comparisons[0].verdict, round(short.comparisons[0].p_value, 3)) == ("regressed", 0.004)
    assert queries.comparison_data(agent, "branch:main", "branch:short")["base"]["runs"] == [made["fork"]]
    assert queries.comparison_data(agent, "previous", made["short"])["base"]["runs"] == [made["fork"]]
    assert ids(agent.side("v2").runs) == [made["short"]]
    seen = case_history("case 0", agent.run(made["short"]), history.runs).appearances
    assert [each.run.id for each in seen] == [made["old"], made["fork"], made["short"]]
    assert ids(insights.of_branches(("tone",)).summary().runs) == [made["tone"]]


@pytest.mark.parametrize("name", ["previous", "latest", "branch:main", "v1"])
def test_no_baseline_and_no_pooled_history_comes_from_another_pull_request(agent, name):
    made = team_history(agent.results)
    baseline = baseline_of(agent, made["short"], name)
    assert baseline.side.last.id == made["fork"]
    assert ids(baseline.history) == [made["old"], made["fork"]]


def test_a_branch_follows_its_own_runs_but_not_those_of_an_earlier_pull_request_of_its_name(agent):
    made = team_history(agent.results)
    again = branch_run(agent.results, "f" * 9 + "p" * 15, 5, "short", "feba", pull_request=12)
    local = branch_run(agent.results, "p" * 24, 6, "tone", "1cba")
    reused = branch_run(agent.results, "p" * 24, 7, "tone", "1cba", pull_request=13)
    runs = agent.history().runs
    follows = {run_id: previous(agent.run(run_id), runs).id for run_id in (again, local, reused)}
    assert follows == {again: made["short"], local: made["later"], reused: local}
    assert agent.insights(agent.history()).since_previous(agent.run(again)).base.name == made["fork"]
    assert baseline_of(agent, again, "previous").side.name == made["fork"]  # Running it again does not make it green.


def test_the_merge_base_goes_by_commits_and_not_by_when_a_job_ended(agent):
    branch_run(agent.results, "pp", 0, "main", "a", ci_url="https://ci.example/1")
    new = branch_run(agent.results, "pf", 1, "short", "eba")
    at_fork = branch_run(agent.results, "pp", 2, "main", "ba", ci_url="https://ci.example/2")
    branch_run(agent.results, "pf", 3, "main", "a", ci_url="https://ci.example/3")
    branch_run(agent.results, "ff", 4, "main", "ba", git_dirty=True)
    branch_run(agent.results, "bb", 5, "main", "ba", ci_url="https://ci.example/4")
    comparison = agent.compare("branch:main", new).comparison
    assert (comparison.base.name, comparison.is_reversed) == (at_fork, False)
    assert not list(merge_base_notes(comparison.base.last, comparison.new.last))


def test_a_history_that_is_too_shallow_gives_the_latest_run_and_says_so(agent):
    made = team_history(agent.results)
    shallow = branch_run(agent.results, "p" * 24, 5, "shallow", "9")
    comparison = agent.compare("branch:main", shallow).comparison
    assert comparison.base.name == made["later"]
    assert "too shallow" in next(merge_base_notes(comparison.base.last, comparison.new.last))
    forked_at = (START + timedelta(minutes=90)).isoformat()
    far = branch_run(agent.results, "p" * 24, 6, "far", "87", git_forked_at=forked_at)
    assert agent.compare("branch:main", far).comparison.base.name == made["fork"]
    with pytest.raises(ConfigError, match=r"'mian' has no full run.*main"):
        agent.side("branch:mian")


def test_a_red_run_of_main_is_no_baseline_for_main_itself(agent):
    made = team_history(agent.results)
    again = branch_run(agent.results, "p" * 23 + "f", 5, "main", "cba")
    assert baseline_of(agent, again, "branch:main").side.name == made["fork"]


def test_someone_who_only_works_on_one_branch_has_a_trend(agent):
    before_the_upgrade = write_run(agent.results, results("pp")).stem
    own = [branch_run(agent.results, "pf", hour, "mine", "ba") for hour in (1, 2)]
    branch_run(agent.results, "ff", 3, "theirs", "ca", pull_request=3, ci_url="https://ci.example/1")
    assert ids(trend(agent.history().runs)) == [before_the_upgrade, *own]


def test_once_ci_runs_main_an_experiment_on_it_is_off_the_trend_and_only_its_authors_baseline(agent, monkeypatch):
    made = team_history(agent.results)
    anas = [
        branch_run(agent.results, "p" * 24, hour, "main", "cba", git_dirty=True, started_by="ana") for hour in (5, 6)
    ]
    detached = branch_run(agent.results, "p" * 24, 7, None, "a", git_dirty=False, started_by="cy")
    bens = branch_run(agent.results, "p" * 24, 8, "main", "cba", git_dirty=True, started_by="ben")
    runs = agent.history().runs
    assert trend(runs)[-1].id == agent.side("branch:main").name == made["later"]
    assert {off_trend(runs)[run_id] for run_id in (*anas, detached, bens)} == {"experiment"}
    assert [previous(agent.run(run_id), runs).id for run_id in (anas[1], bens)] == [anas[0], made["later"]]
    monkeypatch.setenv("HOLODECK_BRANCH", "main")
    for user, latest in [("ana", anas[1]), ("dee", made["later"])]:
        monkeypatch.setenv("HOLODECK_USER", user)
        assert agent.side("latest").name == latest

    job = {"ci_url": "https://ci.example/2", "started_by": "ben"}
    shallow = branch_run(agent.results, "p" * 24, 9, "shallow", "9", **job)
    assert baseline_of(agent, shallow, "branch:main").side.name == made["later"]
    on_main = branch_run(agent.results, "p" * 24, 10, "main", "fcba", git_dirty=True, **job)
    assert trend(agent.history().runs)[-1].id == on_main  # A job may change tracked files as it builds.
    assert baseline_of(agent, on_main, "previous").side.name == made["fork"]


@pytest.mark.parametrize("name", ["previous", "branch:main"])
def test_without_ci_on_main_experiments_are_the_trend_but_no_baseline_for_others(agent, name):
    experiment = branch_run(agent.results, "ff", 0, "main", "ba", git_dirty=True, started_by="ana")
    fork = {"git_merge_base": "b" * 40}
    own = branch_run(agent.results, "pf", 1, "mine", "cba", started_by="ana", **fork)
    theirs = branch_run(agent.results, "pf", 2, "theirs", "dba", started_by="ana", ci_url="https://ci.example", **fork)
    assert ids(trend(agent.history().runs)) == [experiment]
    assert baseline_of(agent, own, name).side.name == experiment
    with pytest.raises(ConfigError, match=r"uncommitted changes|needs an earlier run"):
        baseline_of(agent, theirs, name)


def test_without_ci_experiments_are_the_trend_of_one_person_but_not_of_a_team(agent, monkeypatch):
    def run(hour, commits, user, *, dirty=True):
        return branch_run(agent.results, "pp", hour, "main", commits, git_dirty=dirty, started_by=user)

    def followed(run_id):
        return baseline_of(agent, run_id, "previous").side.name

    alone = [run(0, "a", "ana"), run(1, "a", "ana", dirty=False), run(2, "a", "ana"), run(3, "a", "ana")]
    assert ids(trend(agent.history().runs)) == alone
    assert followed(alone[3]) == alone[2]
    first = run(4, "ba", "ben")
    assert followed(first) == alone[1]
    again = run(5, "ba", "ben")
    assert followed(again) == first
    assert ids(trend(agent.history().runs)) == alone[:2]
    monkeypatch.setenv("HOLODECK_BRANCH", "main")
    for user, latest in [("ana", alone[3]), ("ben", again), ("cy", alone[1])]:
        monkeypatch.setenv("HOLODECK_USER", user)
        assert agent.side("latest").name == latest


def test_two_peoples_experiments_are_never_joined_in_a_trend(agent):
    for hour, user in enumerate(["ana", "ben", "ana", "ben"]):
        branch_run(agent.results, "pp", hour, "main", "a", git_dirty=True, started_by=user)
    assert [run.started_by for run in trend(agent.history().runs)] == ["ben", "ben"]


def test_a_branch_does_not_follow_an_earlier_one_of_its_name_that_forked_elsewhere(agent):
    made = team_history(agent.results)
    branch_run(agent.results, "p" * 24, 5, "fix", "1a", git_merge_base="a" * 40, pull_request=9)
    first, second = (branch_run(agent.results, "p" * 24, at, "fix", "2cba", git_merge_base="c" * 40) for at in (6, 7))
    runs = agent.history().runs
    assert [previous(agent.run(run_id), runs).id for run_id in (first, second)] == [made["later"], first]


def test_a_command_means_the_checked_out_branch_by_latest(agent, monkeypatch):
    made = team_history(agent.results)
    assert agent.side("latest").name == made["later"]
    monkeypatch.setenv("HOLODECK_BRANCH", "tone")
    assert agent.side("latest").name == named_run(agent, "latest").id == made["tone"]
    assert agent.side("previous").name == made["fork"]
    assert agent.stored_side("latest").name == made["later"]
    monkeypatch.delenv("HOLODECK_BRANCH")
    for name, value in {"GITLAB_CI": "true", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "tone"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CI_MERGE_REQUEST_IID", "14")
    with pytest.raises(ConfigError, match="has no run yet"):
        named_run(agent, "latest")
