import pytest


def test_compare_gives_the_verdict_the_cases_and_what_changed(project):
    project.steered("pppppppfpp")
    project.run("test")
    project.steered("fffffffpb", version="v2", execution={"llm_timeout": 9})
    project.run("test")
    data = project.run("test", "compare", "--json").json
    assert (data["verdict"], data["p_value"], data["difference"]) == ("unclear", pytest.approx(18 / 256), -0.75)
    assert (data["regressed"], data["fixed"], data["not_compared"]) == (
        [f"c{n}" for n in range(7)],
        ["c7"],
        ["c8", "c9"],
    )
    assert data["scores"]["equality"]["difference"] == -0.75
    assert data["config_diff"] == [{"key": "execution.llm_timeout", "before": None, "after": "9"}]

    out = project.run("test", "compare").out
    assert "No clear change since prompt v1: 7 cases regressed and 1 fixed, which could be noise (p = 0.070)." in out
    assert "-75 points (95% interval" in out
    assert "  -This is v1.\n  +This is v2." in out
    markdown = project.run("test", "compare", "v1", "v2", "--format", "markdown").out
    assert "```diff\n@@ -1,2 +1,2 @@\n Be brief.\n-This is v1.\n+This is v2.\n```" in markdown

    first, second = project.run_files()
    (project.folder / "agent.yaml").unlink()
    assert project.run("test", "compare", second, first, "--json").json["fixed"] == data["regressed"]


def test_a_side_that_cannot_be_found_is_an_error(project):
    project.steered("p")
    assert "no runs yet" in project.run("test", "compare").err
    project.run("test")
    for args, message in (([], "no earlier"), (["latst"], "Did you mean 'latest'?"), (["gone.json"], "does not exist")):
        done = project.run("test", "compare", *args)
        assert (done.code, message in done.err) == (2, True)


def test_repeats_show_flaky_cases_and_pass_k(project):
    project.steered(["p", "pf", "f", "pb"])
    done = project.run("test", "--repeat", 4, "-j", 1)
    assert "Flaky in this run: c1" in done.out
    assert "c1  (2 of 4 attempts)" in done.out
    assert [(r["case_id"], r["repeat"]) for r in project.last_run()["report"]["results"]][3:5] == [("c0", 4), ("c1", 1)]
    data = project.run("test", "flaky", "--json").json
    assert data["flaky"] == [{"case": "c1", "passed": 2, "attempts": 4}]
    assert data["pass_k"] == pytest.approx({"1": 2.5 / 4, "2": (2 + 1 / 6) / 4, "3": 1 / 3, "4": 1 / 3})


def test_separate_runs_show_flaky_cases_too(project):
    for outcomes in ("pp", "pf"):
        project.steered(outcomes, execution={"repeat": 2})
        project.run("test")
    assert "c1  2 of 4 passed" in project.run("test", "flaky").out
