from datetime import date

import pytest

from holodeck.analysis.facets import Facets
from holodeck.analysis.listing import sort_runs
from holodeck.analysis.scores import score_trends
from tests.support.histories import result


@pytest.mark.parametrize(
    ("facets", "kept"),
    [
        (Facets(), [0, 1, 2]),
        (Facets(last_day=date(2026, 3, 1)), [0]),
        (Facets(first_day=date(2026, 3, 2), last_day=date(2026, 3, 2)), [1, 2]),
        (Facets(versions=("v2", "v10")), [1, 2]),
        (Facets(min_pass=50), [0, 2]),
        (Facets(min_pass=51), [0]),
        (Facets(tags=("a", "b")), [0, 1]),
        (Facets(tags=("a",), models=("large",)), [1]),
        (Facets(versions=("gone",)), []),
    ],
)
def test_facets_combine_with_and(make_run, facets, kept):
    runs = [
        make_run("pp", hour=11.9, tags=["b"]),
        make_run("fb", hour=12, version="v2", model="large", tags=["a"]),
        make_run("pfb", hour=35.9, version="v10"),
    ]
    assert facets.select(runs) == [runs[index] for index in kept]


def test_versions_sort_as_people_count(make_run):
    runs = [make_run("p", version=version) for version in ("v10", "v9", "v1.10", "v1.2")]
    assert [run.prompt_version for run in sort_runs(runs, "version", descending=False)] == [
        "v1.2",
        "v1.10",
        "v9",
        "v10",
    ]


def test_a_mean_counts_zeros_and_leaves_out_what_broke(make_run):
    first = make_run([result("a", "failed", {"Tone": 0}), result("b", "broken", {"Tone": None})])
    second = make_run([result("a", "passed", {"Tone": 1}), result("b", "passed", {"Tone": 0.5})])
    (trend,) = score_trends([first, second])
    assert (trend.means, trend.overall.mean, trend.overall.n, trend.overall.broke) == ([0, 0.75], 0.5, 3, 1)
