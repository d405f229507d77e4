def shot(name, file):
    return {"name": name, "kind": "shot", "file": file}


def test_value_says_since_when_even_before_the_range(history):
    for build in ("2", "1", "2", None, "2"):
        history.run("p", facts={"build": build} if build else {})
    history.run("p", model="large")
    build = history.data("value: info.build", runs=2)
    assert (build["value"], build["run"], build["since"]["run"], build["runs"]) == ("2", "r4", "r2", 2)
    model = history.data("value: model")
    assert (model["value"], model["since"]["time"]) == ("large", "2026-03-06T12:00:00+00:00")
    assert history.data("value: info.build", runs=1) is None


def test_value_of_one_case_reads_only_runs_that_have_it(history):
    for outcomes, model in (("p", "small"), (".p", "large"), ("p", "small"), (".p", "large")):
        history.run(outcomes, model=model)
    data = history.data("value: model, test: c0, runs: 2")
    assert (data["value"], data["run"], data["since"]["run"]) == ("small", "r2", "r0")


def test_shot_is_the_latest_and_previous_is_of_the_same_case(history):
    a = history.attempt
    history.run([a("a", outputs=[shot("Home", "a0.png")]), a("b", outputs=[shot("Home", "b0.png")])])
    history.run([a("a", outputs=[shot("Cart", "cart.png")])])
    history.run([a("a", outputs=[shot("Home", "early.png"), shot("Home", "a2.png")])], subset=True)
    history.run("p")
    assert history.items("shot: Cart", "run", "file") == [("r1", "cart.png")]
    assert history.items("shot: true", "file") == [("a2.png",)]
    assert history.items("shot: true, compare: previous", "run", "file") == [("r2", "a2.png"), ("r0", "a0.png")]
    assert history.items("shot: Cart, compare: previous", "file") == [("cart.png",)]


def test_output_is_the_latest_text_or_file(history):
    def text(words):
        return {"name": "Plan", "kind": "text", "text": words, "size": len(words)}

    a = history.attempt
    history.run([a("a", outputs=[text("old"), {"name": "rows.csv", "kind": "file", "file": "1.csv"}])])
    history.run([a("a", outputs=[text("x" * 5000)]), a("b", outputs=[text("new"), shot("Plan", "1.png")])])
    assert history.items("output: Plan", "run", "case", "text") == [("r1", "b", "new")]
    assert history.items("output: Plan, test: a", "text", "size") == [("x" * 4000, 5000)]
    assert history.items("output: rows.csv", "run", "kind", "file") == [("r0", "file", "1.csv")]


def test_latest_describes_the_last_run(history):
    history.run("bb")
    history.run("ppf", label="nightly", started_by="ci", params={"tone": "dry"}, facts={"build": "7"})
    data = history.data("latest: true")
    assert (data["run"], data["status"], data["label"], data["started_by"]) == ("r1", "failed", "nightly", "ci")
    assert data["counts"] == {"passed": 2, "failed": 1, "broken": 0}
    assert (data["params"], data["facts"]) == ({"model": "small", "tone": "dry"}, {"build": "7"})
    assert history.data("latest: true, test: c0")["status"] == "passed"
    history.run("p", complete=False)
    assert history.data("latest: true")["status"] == "incomplete"


def test_note_needs_no_runs(history):
    assert history.data("note: Ask **Ann**.") == {"markdown": "Ask **Ann**."}


def test_links_aim_at_the_last_runs(history):
    for _ in range(3):
        history.run("p")
    links = "[{preset: Quick}, {compare: last}, {export: true}, {url: 'https://example.com', label: App}]"
    assert history.data(f"links: {links}")["links"] == [
        {"preset": "Quick", "label": "Run Quick"},
        {"compare": "last", "label": "Compare the last two runs", "runs": ["r1", "r2"]},
        {"export": True, "label": "Export", "runs": ["r2"]},
        {"url": "https://example.com", "label": "App"},
    ]
