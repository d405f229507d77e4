import json

import yaml
from playwright.sync_api import expect

from holodeck.config.loader import load_agent
from holodeck.examples import example_files
from holodeck.runs.index import RunIndex
from tests.support.project import free_port

NAME = "Fernhill Zoo ticket desk"


def demo_runs(project):
    return RunIndex(project.folder / "holodeck-demo/results/fernhill-zoo-ticket-desk", NAME).history().runs


def expect_the_trace_of_a_broken_call(page):
    expect(page.locator(".hd-finding")).to_contain_text("confirmed regression", timeout=30_000)
    expect(page.locator(".hd-views [aria-current]")).to_contain_text("Trace")
    expect(page.get_by_text("cannot read the date").filter(visible=True).first).to_be_in_viewport()


def test_the_demo_really_runs_three_prompts_and_opens_on_a_broken_call(project, small_model, visit):
    # One case keeps this short. With each prompt, the model is far from making any other call.
    agent = yaml.safe_load(example_files("demo")["agent.yaml"])
    agent["test_cases"] = [case for case in agent["test_cases"] if case["name"] == "summer holiday"]
    del agent["presets"], agent["dashboard"]
    project.write("holodeck-demo/agent.yaml", yaml.safe_dump(agent))
    for name, text in example_files("recorded").items():
        project.write(f"holodeck-demo/results/fernhill-zoo-ticket-desk/{name}", text.encode())
    with project.serve(command=["demo"], seconds=300) as served:
        expect_the_trace_of_a_broken_call(visit(served.link("Local")))
    runs = demo_runs(project)
    assert [run.tally.passed for run in runs] == [0, 1, 0]
    assert all(run.label is None and run.tally.tokens for run in runs)


def test_the_recorded_demo_names_the_edit_too_and_the_users_edits_stay(project, visit):
    project.write("holodeck-demo/prompt.md", "My own prompt.")
    with project.serve("--recorded", command=["demo"]) as served:
        page = visit(served.link("Local"))
        expect_the_trace_of_a_broken_call(page)
        expect(page.locator(".hd-cause")).to_contain_text('replaced line 3, "Dates must be in YYYY-MM-DD format')
        page.get_by_role("link", name="Summary", exact=True).click()
        expect(page.locator(".hd-runs tbody tr", has_text="recorded")).to_have_count(3, timeout=30_000)
        expect(page.locator("[data-cases=regressed]")).to_have_count(1)
        page.get_by_role("link", name="Dashboard", exact=True).click()
        expect(page.locator("[data-kind=leaderboard]")).to_contain_text("v2 is clearly ahead", timeout=30_000)
    assert (project.folder / "holodeck-demo/prompt.md").read_text() == "My own prompt."
    compared = project.run("test", "compare", "--agent", "holodeck-demo").out
    assert "like June 9.    ← breaks move a booking" in compared
    assert "1 of 4 edits explains all 6 regressions." in compared


def test_the_recordings_are_of_todays_demo_and_name_no_machine(project):
    for name, text in example_files("demo").items():
        project.write(f"holodeck-demo/{name}", text)
    cases = [case["name"] for case in yaml.safe_load(example_files("demo")["agent.yaml"])["test_cases"]]
    runs = [json.loads(text) for text in example_files("recorded").values()]
    for run, prompt in zip(runs, ("earlier/v1.md", "earlier/v2.md", "prompt.md"), strict=True):
        today = load_agent(project.folder / "holodeck-demo", prompt_file=project.folder / "holodeck-demo" / prompt)
        version = run["metadata"]["prompt_version"]
        assert version["body_hash"] == today.prompt.version.body_hash
        assert [result["test_name"] for result in run["report"]["results"]] == cases
        assert (version["file_path"], run["metadata"]["started_by"]) == (f"holodeck-demo/{prompt}", "holodeck")


def test_a_failed_download_says_why_and_points_to_the_recording(project, own_home):
    no_hub = {"HF_ENDPOINT": project.model_url, "HF_HOME": str(own_home / "hub")}
    done = project.run("demo", "--no-browser", "--port", free_port(), env=no_hub)
    assert done.code == 2
    assert "could not download" in done.err
    assert "holodeck demo --recorded" in done.err
