import json

from holodeck.server.truncate import MOST_CHARACTERS
from tests.support.histories import AGENT, results, write_run
from tests.support.mcp_client import call_all
from tests.support.web import API, get


def test_the_tools_give_the_pages_numbers_and_say_why_the_last_run_regressed(project):
    for version, patterns in (("v1", "pppppppp"), ("v2", "ppffffff")):
        project.steered(patterns, version=version, dashboard={"tiles": [{"stat": "passrate"}, {"matrix": True}]})
        project.run("test")
    board, runs, compared, failing, case, mistyped = call_all(
        project,
        ("pack_dashboard", {"runs": 1, "filter": {"provider": "python"}}),
        ("list_runs", {"limit": 1}),
        ("compare_runs", {}),
        ("list_cases", {}),
        ("read_case", {"case": "c2"}),
        ("read_case", {"case": "c22"}),
    )
    with project.serve() as served:
        assert board.structured_content == get(served, f"{API}/helper/dashboard?runs=1&filter=provider=python").json
    assert json.loads(board.content[0].text)["tiles"][0]["data"]["value"] == 0.25
    assert [run["prompt_version"] for run in runs.structured_content["runs"]] == ["v2"]
    compared, case = compared.structured_content, case.structured_content
    assert (compared["verdict"], compared["regressed"][0]) == ("regressed", "c2")
    assert "-This is v1.\n+This is v2." in compared["prompt_diff"]
    assert failing.structured_content["total"] == 6
    assert case["conversation"][-1]["content"] == "the answer is no"
    assert case["last_pass"]["conversation"][-1]["content"] == case["ground_truth"] == "the answer is yes"
    assert case["began_to_fail"]["prompt_version"] == "v2"
    assert mistyped.is_error
    assert "Did you mean 'c2'" in mistyped.content[0].text


def test_a_reply_fits_a_models_context_and_says_what_was_cut(project):
    project.write("agent.yaml", AGENT + "dashboard: {runs: 60, tiles: [{matrix: true}, {stat: passrate}]}")
    project.write("other/agent.yaml", AGENT.replace("helper", "other"))
    for hour in range(60):
        cases = results(("f" if hour == 59 else "p") * 200)
        cases[0]["agent_response"] = "long " * (200_000 if hour == 59 else 1)
        write_run(project.results, cases, hour=hour)
    *replies, unnamed = call_all(
        project,
        ("pack_dashboard", {"pack": "helper"}),
        ("read_case", {"pack": "helper", "case": "case 0"}),
        ("list_runs", {}),
        agents=("agent.yaml", "other"),
    )
    assert all(len(r.content[0].text) <= MOST_CHARACTERS and "shortened" in r.structured_content for r in replies)
    grid, stat = (tile["data"] for tile in replies[0].structured_content["tiles"])
    assert (len(grid["rows"]) + grid["rows_omitted"], grid["rows"][0]["cells"][-1]) == (200, "failed")
    assert len(grid["runs"]) == len(grid["rows"][0]["cells"])
    assert stat["value"] == 59 / 60
    assert "name a pack: helper, other" in unnamed.content[0].text
