import re

import pytest

from tests.support.project import case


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
    for outcomes in ("pp", "pf", "pp"):
        project.steered(outcomes, execution={"repeat": 2})
        project.run("test")
    assert "c1  4 of 6 passed" in project.run("test", "flaky").out


def test_prompt_versions_are_compared_on_the_series_that_both_have(project):
    def version(name, text, *flags):
        project.steered("p" * 8, params={"size": "big"})
        project.write(
            "app.py", 'def answer(_, prompt, params): return f\'the answer is {params["size"] == "big" and "yes"}\''
        )
        project.write("prompt.md", f"---\nversion: {name}\n---\n{text}")
        project.run("test", *flags)

    version("v1", "Be brief.")
    version("v1", "Be kind.")
    version("v2", "Be kind.", "--sweep", "size=big,tiny")
    top, _, rest = project.run("test", "compare", "v1", "v2").out.partition("No case changed since prompt v1")
    assert "Left out: app.py:answer, size=tiny." in top
    assert "Prompt v1 pools 2 texts" in top
    assert rest


def test_attempts_that_needed_another_try_are_counted(project, model):
    model.faults = [{"status": 503, "text": "busy"}]
    project.agent(case("a", "SAY a", "a"), case("b", "SAY b", "b"))
    done = project.run("test", "-q", "-o", "report.md")
    for text in (done.out, (project.folder / "report.md").read_text(encoding="utf-8")):
        assert re.search("1 attempt needed another try.*503", text)
    assert done.code == 0


def test_the_list_shows_mean_scores_where_they_fit(project):
    project.steered("pppf")
    project.run("test")
    wide, narrow = (project.run("test", "list", env={"COLUMNS": columns}).out for columns in ("120", "80"))
    assert (wide.split()[-1], "equality" in wide, "equality" in narrow) == ("0.75", True, False)


def test_an_empty_score_tile_names_the_review_scale_that_it_waits_for(project):
    project.steered("p", review={"tone": {"scale": [1, 5]}}, dashboard={"tiles": [{"stat": "score"}]})
    project.run("test")
    assert "`score` means the review scales (tone)" in project.run("test", "dashboard", "--json").out
