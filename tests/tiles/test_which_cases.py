def grid(data):
    return {row["case"]: "".join((cell or ".")[0] for cell in row["cells"]) for row in data["rows"]}


def test_matrix_has_gaps_and_mixed_repeats(history):
    a = history.attempt
    history.run("pfb")
    history.run("f.p", model="large")
    history.run([a("c0"), a("c0", "f", repeat=2), a("c1"), a("c1", repeat=2)])
    data = history.data("matrix: true, split: model")
    assert [run["run"] for run in data["runs"]] == ["r0", "r1", "r2"]
    assert grid(data) == {"c0": "pfm", "c1": "f.p", "c2": "bp."}
    assert {part["name"]: grid(part["data"]) for part in data["parts"]} == {
        "large": {"c0": "f", "c2": "p"},
        "small": {"c0": "pm", "c1": "fp", "c2": "b."},
    }


def test_flaky_ranks_by_flips_then_by_name(history):
    for outcomes in ("ppfpp", "pfpbp", "fpbpp", "fffbp"):
        history.run(outcomes)
    assert history.items("flaky: true", "case", "flips", "passed", "attempts") == [
        ("c1", 3, 2, 4),  # p f p f
        ("c2", 2, 1, 3),  # f p b f
    ]
    assert history.items("flaky: true, limit: 1", "case") == [("c1",)]
    assert history.items("flaky: true, runs: 3", "case", "flips") == [("c1", 2)]
    assert history.items("flaky: true, test: c2", "case") == [("c2",)]


def test_flaky_counts_repeats_but_not_another_setup_an_edit_or_the_cache(history):
    a = history.attempt
    repeats = [a(case, outcome, repeat=n) for case in ("z", "y") for n, outcome in enumerate("pf", 1)]
    history.run([a("setup"), a("edited"), a("cached"), *repeats])
    history.run([a("setup", "f")], model="large")
    history.run([a("edited", "f", case_hash="other"), a("cached", "f", cached=True)])
    assert history.items("flaky: true", "case", "flips") == [("y", 1), ("z", 1)]


def test_failures_are_the_newest_first_with_their_messages(history):
    a = history.attempt
    history.run([a("down", "b"), a("fine"), a("styled", flags=["long:style"]), a("cut", flags=["cut off:robot"])])
    history.run(
        [a("wrong", "f", scores={"Tone": 0.25}, flags=["rude:finding:It swore"]), a("odd", flags=["vague:finding"])]
    )
    assert history.items("failures: true", "run", "case", "outcome", "message") == [
        ("r1", "wrong", "failed", "Tone scored 0.25; It swore"),
        ("r1", "odd", "passed", "vague"),
        ("r0", "down", "broken", "Agent invocation error: down"),
        ("r0", "cut", "passed", "cut off"),
    ]
    assert history.items("failures: true, kind: finding", "case", "message") == [
        ("wrong", "It swore"),
        ("odd", "vague"),
    ]
    assert history.items("failures: true, limit: 1", "case") == [("wrong",)]


def test_lists_have_ten_items_unless_told(history):
    history.run("p" * 12)
    history.run("f" * 12)
    history.run("p" * 12)
    tiles = ("failures: true", "flaky: true", "lowest: metric.time")
    assert [len(history.data(tile)["items"]) for tile in tiles] == [10, 10, 10]


def test_lowest_puts_the_newest_of_a_tie_first(history):
    a = history.attempt
    history.run(
        [a("a", scores={"Tone": 0.5}, metrics={"Load": 9}), a("b", "f", scores={"Tone": 0}, metrics={"Load": 0})]
    )
    history.run([a("a", scores={"Tone": 0.5}, metrics={"Load": [8, 10]}), a("b", "b", scores={"Tone": None})])
    keys = ("run", "case", "value")
    assert history.items("lowest: Tone", *keys) == [("r0", "b", 0), ("r1", "a", 0.5), ("r0", "a", 0.5)]
    assert history.items("lowest: metric.Load", *keys) == [("r1", "a", (8 + 10) / 2), ("r0", "a", 9), ("r0", "b", 0)]
    assert history.items("lowest: score.Tone, limit: 1", *keys) == [("r0", "b", 0)]


def test_lowest_reads_the_mean_of_peoples_scores(reviewed):
    reviewed.run("ppp")
    reviewed.review("r0", "c0", quality=1)
    reviewed.review("r0", "c0", "Bo", quality=4)
    reviewed.review("r0", "c1", quality=2)
    assert reviewed.items("lowest: quality", "case", "value") == [("c1", 2), ("c0", (1 + 4) / 2)]


def test_unreviewed_counts_answers_with_a_criterion_left(reviewed):
    everything = {"quality": 3, "style": 3, "correct": False, "mistake": "none"}
    reviewed.run("pf")
    reviewed.run("pbf")
    reviewed.review("r1", "c0", **everything)
    reviewed.review("r1", "c2", quality=3)
    data = reviewed.data("unreviewed: true")
    assert (data["count"], data["first"]["run"], data["first"]["case"]) == (2 + 1, "r1", "c2")
    reviewed.review("r1", "c2", "Bo", **everything)
    assert reviewed.data("unreviewed: true, runs: 1") == {"count": 0, "first": None}
