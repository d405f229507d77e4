"""A verdict that changed and stayed changed is not flakiness."""

import json
import random
from dataclasses import replace

import pytest

from holodeck.analysis.flakiness import stability
from holodeck.api import case_queries, queries
from holodeck.api.project import Project
from tests.support.histories import AGENT, results, write_run


@pytest.mark.parametrize(
    ("verdicts", "streak"),
    [
        ("p" * 13 + "f" * 7, 7),
        ("ffffpppp", 4),
        ("p" * 13 + "fffbffff", 7),
        ("p" * 13 + "f" * 7 + "p" * 10, 10),
        ("pppfpppppp" + "f" * 8, 8),
        ("pppfffp", None),
        ("p" * 13 + "f" + "p" * 13, None),
        ("pfppfpffpf", None),
    ],
)
def test_a_case_is_either_flaky_or_a_lasting_change(make_run, verdicts, streak):
    found = stability([make_run(letter) for letter in verdicts])
    assert [change.streak for change in found.lasting] == ([streak] if streak else [])
    assert list(found.flaky) == ([] if streak else ["case 0"])


def test_the_order_of_one_runs_repeats_means_nothing(make_run):
    run = replace(make_run("p" * 8 + "f" * 8), roster_json=json.dumps([["a", "hash"]] * 16).encode())
    found = stability([run])
    assert (list(found.flaky), found.lasting) == (["a"], [])


def test_chance_alone_is_seldom_called_a_lasting_change(make_run):
    rng = random.Random(0)
    runs = [make_run("".join(rng.choices("pf", [7, 3], k=600))) for _ in range(30)]
    assert len(stability(runs).lasting) <= 0.05 * 600


def test_a_flaky_case_names_only_the_runs_in_which_it_flipped(make_run):
    runs = [make_run("p"), make_run("b"), make_run("f"), make_run("p"), make_run("p", version="v2")]
    flaky = stability(runs).flaky["case 0"]
    assert (flaky.runs, flaky.flips, flaky.passed, flaky.attempts) == ([runs[0], runs[2], runs[3]], 2, 2, 3)


def test_every_interface_reports_it(project):
    project.write("agent.yaml", AGENT)
    paths = [write_run(project.results, results("pp" if hour < 13 else "fp"), hour=hour) for hour in range(20)]
    expected = {"case": "case 0", "now": "failed", "since": paths[13].stem, "streak": 7}
    expected |= {"passed_before": 13, "attempts_before": 13}

    listed = project.run("test", "flaky", "--json").json
    assert (listed["flaky"], listed["lasting_changes"]) == ([], [expected])
    assert "case 0: 13 of 13 passed, then 7 in a row failed" in project.run("test", "flaky").out
    assert "regressed: case 0 (lasting change)" in project.run("test", "compare", paths[12].stem, "latest").out

    agent = Project.open(project.results)
    compared = queries.comparison_data(agent, "previous", "latest")
    assert (compared["flaky"], compared["lasting_changes"]) == ([], [expected])
    assert case_queries.case_data(agent, "latest", "case 0", None)["lasting_change"] == expected
    assert case_queries.case_data(agent, paths[0].stem, "case 0", None)["lasting_change"] is None
