import pytest

from holodeck.errors import ConfigError
from holodeck.tiles.block import KINDS

EVERY_KIND = {
    **dict.fromkeys(("outcome", "score", "flags", "duration", "matrix", "flaky", "failures"), "true"),
    **dict.fromkeys(("unreviewed", "shot", "latest"), "true"),
    "metric": "Load",
    "choices": "mistake",
    "stat": "passrate",
    "leaderboard": "model",
    "breakdown": "tag",
    "scatter": "model, x: runs, y: duration",
    "lowest": "quality",
    "value": "model",
    "output": "Plan",
    "note": "Hello",
    "links": "[{export: true}]",
}
WORDS = ("note", "links")


def test_a_tile_keeps_its_title_width_privacy_and_group(history):
    block = "{groups: [{title: A, tiles: [{stat: passrate, title: Health, width: 3, public: false}]}, {tiles: [{metric: Load, of: p90}]}]}"
    placed = [[tile[key] for key in ("title", "width", "public", "group")] for tile in history.board(block)["tiles"]]
    assert placed == [["Health", 3, False, "A"], ["Load, p90", 1, True, None]]


def test_without_runs_only_notes_and_links_have_data(reviewed):
    tiles = {kind: reviewed.tile(f"{kind}: {name}") for kind, name in EVERY_KIND.items()}
    assert tiles.keys() == KINDS.keys()
    wide = dict.fromkeys(("leaderboard", "matrix", "breakdown", "failures"), 2)
    assert {kind: tile["width"] for kind, tile in tiles.items() if tile["width"] != 1} == wide
    assert tuple(kind for kind, tile in tiles.items() if tile["data"] is not None) == WORDS
    assert {tiles[kind]["message"] for kind in tiles.keys() - WORDS} == {"No complete run is in this range."}


@pytest.mark.parametrize("kind", [kind for kind in EVERY_KIND if kind not in WORDS])
def test_every_kind_heeds_the_fields_that_choose_runs_and_cases(reviewed, kind):
    outputs = [{"name": "Plan", "kind": "text", "text": "Go."}, {"name": "Home", "kind": "shot"}]
    for outcome in "fpf" if kind == "flaky" else "pf":
        reviewed.run([reviewed.attempt("a", outcome, metrics={"Load": 1}, outputs=outputs, tries=[(1, {})])])
    reviewed.review("r0", "a", quality=2, mistake="slip")
    tile = f"{kind}: {EVERY_KIND[kind]}"
    for chosen in ("test: a", "params: {model: small}", "split: model", "current: false"):
        assert reviewed.data(f"{tile}, {chosen}"), chosen
    for chosen in ("test: z", "tests: [z]", "section: z", "tag: z", "params: {model: z}", "split: z"):
        assert reviewed.data(f"{tile}, {chosen}") is None, chosen


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ("test: a", (1, 0, 0)),
        ("tests: [b, c]", (0, 1, 1)),
        ("test: a, tests: [b]", (1, 1, 0)),
        ("section: Billing", (1, 1, 0)),
        ("section: [Billing, Post]", (1, 1, 1)),
        ("tag: new", (0, 1, 1)),
        ("section: Billing, tag: new", (0, 1, 0)),
    ],
)
def test_name_section_and_tag_choose_the_cases_that_a_tile_counts(history, fields, counts):
    a = history.attempt
    billing = [a("a", section="Billing"), a("b", "f", section="Billing", tags=["easy", "new"])]
    history.run([*billing, a("c", "b", section="Post", tags=["new"]), a("d")])
    assert history.bars(f"outcome: true, {fields}") == {"r0": counts}


@pytest.fixture
def six(history):
    """Run N passes N of five cases. The even runs are of the small model."""
    for n in range(6):
        model = ("small", "large")[n % 2]
        history.run("p" * n + "f" * (5 - n), model=model, params={"top_k": str(n // 3)}, facts={"build": f"b{n // 2}"})
    return history


@pytest.mark.parametrize(
    ("block", "fields", "view", "runs"),
    [
        ("runs: 2", "", {}, "45"),
        ("days: 3", "", {}, "345"),
        ("runs: 2", "", {"days": 3}, "345"),
        ("days: 3", "", {"runs": 1}, "5"),
        ("days: 1", "runs: 3", {}, "345"),
        ("runs: 5", "runs: 1", {"runs": 4}, "5"),
        ("runs: 2", "", {"filters": {"model": "small"}}, "24"),
        ("days: 3", "", {"filters": {"model": "small"}}, "4"),
        ("runs: 9", "", {"filters": {"model": "large", "build": "b1"}}, "3"),
        ("runs: 2", "params: {model: small}", {}, "24"),
        ("runs: 9", "params: {top_k: 0, info.build: b1}", {}, "2"),
        ("runs: 9", "params: {top_k: 1}", {"filters": {"model": "large"}}, "35"),
    ],
)
def test_the_range_filters_and_params_choose_the_runs_that_a_tile_reads(six, block, fields, view, runs):
    (tile,) = six.board(f"{{{block}, tiles: [{{outcome: true, {fields}}}]}}", **view)["tiles"]
    assert [bar["run"] for bar in tile["data"]["runs"]] == [f"r{n}" for n in runs]


def test_the_usual_range_is_twenty_runs(history):
    for _ in range(21):
        history.run("p")
    board = history.board("{}")
    assert (board["range"], board["runs"], board["tiles"][0]["data"]["runs"][0]["run"]) == ({"runs": 20}, 20, "r1")


def test_a_stat_over_days_or_a_filter_looks_back_over_the_same_kind_of_runs(six):
    assert six.data("stat: passrate", days=2)["change"] == pytest.approx((4 + 5) / 10 - (2 + 3) / 10)
    assert six.data("stat: passrate", runs=1, filters={"model": "small"})["change"] == pytest.approx(4 / 5 - 2 / 5)


def test_split_gives_each_value_of_a_param_or_fact_its_own_part(six):
    assert six.series("metric: time, split: info.build", runs=3) == {"b1": [100], "b2": [100, 100]}
    parts = six.data("stat: passrate, split: model")["parts"]
    assert {part["name"]: part["data"]["value"] for part in parts} == {
        "large": (1 + 3 + 5) / 15,
        "small": (0 + 2 + 4) / 15,
    }


def test_current_false_counts_the_tries_that_broke(history):
    history.run([history.attempt("a", ms=10, metrics={"Load": 1}, tries=[(50, {"Load": [7]}), (90, {})])])
    assert history.bars("outcome: true") == {"r0": (1, 0, 0)}
    assert history.bars("outcome: true, current: false") == {"r0": (1, 0, 2)}
    for measure, last, every in (
        ("passrate", 1, 1),
        ("attempts", 1, 3),
        ("duration", 10, (50 + 90 + 10) / 3),
        ("metric.Load", 1, (7 + 1) / 2),
    ):
        assert history.data(f"stat: {measure}")["value"] == last
        assert history.data(f"stat: {measure}, current: false")["value"] == every
    assert history.data("failures: true") is None
    assert history.items("failures: true, current: false", "message") == [("timed out",)] * 2


def test_partial_runs_feed_no_figure_and_replaced_runs_feed_nothing(history):
    history.run("ff")
    history.run("pp", supersedes=["r0"])
    history.run("f", subset=True)
    history.run("b", complete=False)
    assert history.bars("outcome: true") == {"r1": (2, 0, 0)}
    assert history.items("failures: true", "run") == [("r3",), ("r2",)]


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ("metric: Laod", "h.metric('Laod', value). Did you mean 'Load'?"),
        ("metric: Load, test: b", "but none of these did."),
        ("metric: cost", "Give the model a price"),
        ("stat: metric.Size", "h.metric('Size', value)"),
        ("scatter: model, x: passrate, y: metric.Size", "h.metric('Size', value)"),
        ("breakdown: tag, measure: metric.Size", "h.metric('Size', value)"),
        ("score: quality", "Review page"),
        ("score: mistake", "{choices: mistake}"),
        ("lowest: qualty", "Did you mean 'quality'?"),
        ("choices: mistake", "Review page"),
        ("choices: mood", "Declare 'mood' under 'review'"),
        ("flags: vage", "h.flag('vage'). Did you mean 'vague'?"),
        ("stat: flags.vage", "h.flag('vage'). Did you mean 'vague'?"),
        ("duration: true, test: b", "No time was measured"),
        ("leaderboard: region", "--param region=VALUE"),
        ("value: info.build", "h.info('build', value)"),
        ("shot: Home", "h.shot('Home', image)"),
        ("output: Plan", "h.text('Plan', text)"),
        ("flaky: true", "--repeat"),
        ("failures: true, kind: robot", "kind='robot'"),
        ("matrix: true, split: region", "--param region=VALUE"),
        ("outcome: true, tag: new", "test, section or tag"),
    ],
)
def test_a_tile_with_no_data_says_what_to_record(reviewed, fields, advice):
    reviewed.run(
        [reviewed.attempt("a", metrics={"Load": 1}, flags=["vague:finding"]), reviewed.attempt("b", cached=True)]
    )
    tile = reviewed.tile(fields)
    assert tile["data"] is None
    assert advice in tile["message"]


def test_unreviewed_asks_for_criteria(history):
    history.run("p")
    assert "Declare them under 'review'" in history.tile("unreviewed: true")["message"]


def test_one_failing_tile_leaves_the_others(history):
    history.run([history.attempt("a", outputs=[{"name": "Plan", "kind": "text", "text": "Go."}])])
    (history.folder / "r0.json").unlink()
    output, stat = history.board("{tiles: [{output: Plan}, {stat: passrate}]}")["tiles"]
    assert output["data"] is None
    assert "could not be computed" in output["message"]
    assert stat["data"]["value"] == 1


@pytest.mark.parametrize(
    ("block", "problem"),
    [
        ("{runs: 5, days: 5}", "either 'runs' or 'days'"),
        ("{tiles: [], groups: []}", "either 'tiles' or 'groups'"),
        ("{filter: [model]}", "Did you mean 'filters'?"),
        ("{tiles: [outcome]}", "write a tile as a map"),
        ("{tiles: [{title: Hello, limit: 3}]}", "this tile has no kind"),
        ("{tiles: [{outcome: true, flaky: true}]}", "this has outcome and flaky"),
        ("{tiles: [{outcome: false}]}", "write true, or remove the tile"),
        ("{tiles: [{score: false}]}", "write true, or remove the tile"),
        ("{tiles: [{outcome: true, width: 5}]}", "less than or equal to 4"),
        ("{tiles: [{outcome: true, limit: 5}]}", "limit: unknown key"),
        ("{tiles: [{stat: pasrate}]}", "Did you mean 'passrate'?"),
        ("{tiles: [{stat: metric}]}", "write metric.<name>"),
        ("{tiles: [{stat: runs.all}]}", "runs takes no name"),
        ("{tiles: [{stat: passrate, of: max}]}", "'of' does not apply"),
        ("{tiles: [{metric: Load, of: medain}]}", "Did you mean 'median'?"),
        ("{tiles: [{metric: Load, goal: {belw: 1}}]}", "Did you mean 'below'?"),
        ("{tiles: [{metric: Load, goal: {below: 1, above: 0}}]}", "exactly one of"),
        ("{tiles: [{scatter: model, x: runs}]}", "'y' is missing"),
        ("{tiles: [{links: [{preset: Quik}]}]}", "Did you mean 'Quick'?"),
        ("{tiles: [{links: [{url: 'javascript:go()'}]}]}", "must start with https://"),
    ],
)
def test_a_mistake_in_the_block_is_named_with_its_line(history, block, problem):
    with pytest.raises(ConfigError, match=r"agent\.yaml:4") as caught:
        history.board(block)
    assert problem in str(caught.value)
