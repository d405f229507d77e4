import signal

import pytest

from tests.support.project import case, wait_until

PRICE = {"input": 1000, "output": 1000}


def asked(model):
    texts = [request.body["messages"][-1]["content"] for request in model.requests]
    model.requests.clear()
    return sorted(texts)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["-k", "REFUND"], ["refund late", "refund early"]),
        (["-k", "*late", "-k", "hours"], ["refund late", "hours"]),
        (["--tag", "easy"], ["refund early", "hours"]),
        (["--tag", "easy", "--section", "Money"], ["refund early"]),
    ],
)
def test_a_selection_is_a_subset(project, flags, names):
    cases = [
        case("refund late", "a", section="Money"),
        case("refund early", "a", section="Money", tags="easy"),
        case("hours", "a", tags=["easy"]),
    ]
    project.agent(*cases, metrics=None)
    assert project.run("test", *flags).code == 0
    assert (list(project.outcomes()), project.last_run()["metadata"]["subset"]) == (names, True)


def test_a_selection_that_matches_nothing_is_an_error(project):
    project.agent(case("a", "a", tags=["easy"]), metrics=None)
    assert [project.run("test", *flags).code for flags in (["-k", "b"], ["--tag", "esy"], ["--failed"])] == [2, 2, 2]


def test_failed_runs_what_did_not_pass_until_nothing_is_left(project):
    project.steered("pfb")
    project.run("test")
    project.steered("ppf")
    project.run("test", "--failed")
    assert list(project.outcomes()) == ["c1", "c2"]
    project.steered("ppp")
    project.run("test", "--failed")
    assert list(project.outcomes()) == ["c2"]
    assert (project.run("test", "--failed").code, len(project.run_files())) == (0, 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_resume_calls_the_model_only_for_what_is_missing(project, model, number):
    tool = project.function_tool(
        "wait", "import os, time\ndef wait():\n    while not os.path.exists('go'): time.sleep(0.02)\n    return 'x'"
    )
    cases = [
        case("a", "SAY a", "a"),
        case("slow", "CALL wait {}", "x"),
        case("c", "SAY c", "c"),
        case("other", "o", "o"),
    ]
    project.agent(*cases, tools=[tool])
    process = project.start("test", "-n", 3, "--repeat", 2)
    wait_until(
        lambda: (
            len(model.requests) == 6
            and [path.read_bytes().count(b"\n") for path in project.folder.rglob("*.jsonl")] == [5]
        )
    )
    assert "no incomplete run" in project.run("test", "--resume").err
    process.send_signal(number)
    project.finish(process)
    for journal in project.folder.rglob("*.jsonl"):
        journal.write_bytes(journal.read_bytes() + b'{"torn')
    project.write("go", "")
    asked(model)

    for change in ({"instructions": {"inline": "Other."}}, {"metrics": [{"metric": "contains"}]}):
        project.agent(*cases, tools=[tool], **change)
        done = project.run("test", "--resume")
        assert (done.code, "changed since the run was stopped" in done.err) == (2, True)
    project.agent(*cases, tools=[tool])
    assert project.run("test", "--resume").code == 0
    assert asked(model) == ["CALL wait {}"] * 2 + ["x"] * 2
    run = project.last_run()
    assert [result["case_id"] for result in run["report"]["results"]] == ["a", "a", "slow", "slow", "c", "c"]
    assert (run["metadata"]["complete"], run["metadata"]["supersedes"]) == (
        True,
        [path.stem for path in project.run_files()[:-1]],
    )
    assert (project.run("test", "--resume").code, list(project.folder.rglob("*.jsonl"))) == (2, [])


def test_rescore_applies_todays_checks_without_the_agent_or_its_keys(project, model):
    tool = project.function_tool("f", "def f(): return 'It is 4.'")
    talk = {
        "name": "talk",
        "turns": [
            {"input": "CALL f {}", "ground_truth": "4", "expected_tools": ["f"]},
            {"input": "SAY b", "ground_truth": "b"},
        ],
    }
    more = {"tools": [tool], "model": {"api_key": "${KEY}"}, "price": PRICE}
    project.agent(
        talk, case("truth", "SAY a", "wrong"), case("down", "HTTP 400", "x"), case("edited", "SAY a", "b"), **more
    )
    project.run("test", env={"KEY": "k"})
    before = project.last_run()
    asked(model)
    project.agent(
        talk,
        case("truth", "SAY a", "a"),
        case("down", "HTTP 400", "x"),
        case("edited", "SAY b", "b"),
        metrics=[{"metric": "contains"}],
        **more,
    )
    assert project.run("test", "rescore", "latest").code == 3
    after = project.last_run()
    assert (asked(model), list(project.outcomes().values())) == ([], ["passed", "passed", "broken", "failed"])
    source = project.run_files()[0].stem
    assert (after["metadata"]["rescored_from"], after["metadata"]["setup_hash"]) == (
        source,
        before["metadata"]["setup_hash"],
    )
    for key in ("conversation", "tool_invocations", "token_usage", "cost", "answer_time_ms"):
        assert after["report"]["results"][0][key] == before["report"]["results"][0][key]
    project.run("test", "rescore", source)
    assert [len(run["supersedes"]) for run in project.run("test", "list", "--json").json] == [0, 1, 2]


def test_a_run_of_the_earlier_release_can_be_rescored(project):
    project.copy_compat("bike-workshop", with_runs=True)
    assert project.run("test", "rescore", project.run_files()[0]).code == 1
    assert [run["passed"] for run in project.run("test", "list", "--json").json] == [2, 2, 1]


def test_the_cache_is_keyed_by_the_request_and_the_repeat_and_is_no_evidence(project, model):
    tool = project.function_tool("f", "def f(): return 'x'")
    cases = [case("a", "CALL f {}", "x", also=[{"name": "Tone", "criteria": "Kind."}])]
    project.agent(*cases, tools=[tool], price=PRICE)
    project.run("test", "--cache")
    asked(model)
    project.run("test", "--cache", "--repeat", 2)
    first, second = project.last_run()["report"]["results"]
    assert (first["cached"], first["cost"], first["judge_cost"], second["cached"], len(asked(model))) == (
        True,
        0,
        0,
        False,
        4,
    )
    assert list(project.run("test", "flaky", "--json").json["pass_k"]) == ["1", "2"]
    assert "1 answer came from the cache" in project.run("test", "--cache").out
    assert (asked(model), project.run("test", "compare", "--json").json["time_ms"]) == ([], None)
    for flags, change in (([], {}), (["--cache"], {"model": {"temperature": 1}})):
        project.agent(*cases, tools=[tool], price=PRICE, **change)
        project.run("test", *flags)
        assert "CALL f {}" in asked(model)


def test_a_reply_that_holds_a_secret_is_not_cached(project, own_home):
    project.agent(case("a", "SAY ${APP_TOKEN}", "${APP_TOKEN}"))
    for _ in range(2):
        assert project.run("test", "--cache", env={"APP_TOKEN": "SECRET-of-the-app"}).code == 0
    assert not any(b"SECRET" in path.read_bytes() for path in own_home.rglob("*") if path.is_file())


def test_the_cache_never_answers_for_a_target(project):
    for outcome, code in (("p", 0), ("f", 1)):
        project.steered(outcome)
        done = project.run("test", "--cache")
        assert (done.code, "A target is always called" in done.err) == (code, True)


def test_max_cost_stops_the_run_and_needs_a_price(project, model):
    cases = [case(f"c{n}", f"SAY {n}", str(n)) for n in range(6)]
    project.agent(*cases)
    assert (project.run("test", "--max-cost", 1).code, model.requests) == (2, [])
    project.agent(*cases, price=PRICE)
    done = project.run("test", "--max-cost", 0.07, "-j", 1, "--fail-under", 0, "-o", "r.xml")
    assert (done.code, len(model.requests), project.last_run()["metadata"]["complete"]) == (130, 2, False)
    assert "could exceed --max-cost" in done.out
    assert 'errors="1"' in (project.folder / "r.xml").read_text()
    assert (project.run("test", "--resume").code, len(model.requests)) == (0, 6)


def test_a_large_run_keeps_its_results_in_file_order(project):
    project.steered("pf" * 10)
    assert project.run("test", "--repeat", 101).code == 1
    saved = [(r["case_id"], r["repeat"], r["outcome"][0]) for r in project.last_run()["report"]["results"]]
    assert sorted(saved) == sorted((f"c{n}", repeat, "pf"[n % 2]) for n in range(20) for repeat in range(1, 102))
    assert list(dict.fromkeys(case for case, _, _ in saved)) == [f"c{n}" for n in range(20)]
