from playwright.sync_api import expect

from holodeck.analysis.comparison import since_previous
from holodeck.runs.index import RunIndex
from tests.support.project import free_port

NAME = "Fernhill Zoo help desk"


def demo_runs(project):
    return RunIndex(project.folder / "holodeck-demo/results/fernhill-zoo-help-desk", NAME).history().runs


def test_the_demo_really_runs_three_prompts_and_shows_them(project, small_model, visit):
    with project.serve("--recorded", command=["demo"]):
        pass
    with project.serve(command=["demo"], seconds=300) as served:
        page = visit(served.link("Local"))
        expect(page.locator(".hd-headline")).to_contain_text("regressed", timeout=30_000)
        page.get_by_role("link", name="Dashboard", exact=True).click()
        expect(page.locator("[data-kind=leaderboard]")).to_contain_text("v2 is clearly ahead", timeout=30_000)
    first, second, third = runs = demo_runs(project)
    assert (since_previous(second, runs).verdict, since_previous(third, runs).verdict) == ("improved", "regressed")
    assert all(run.label is None and run.tally.total >= 24 and run.tally.tokens for run in (first, second, third))


def test_recorded_runs_are_labelled_and_the_users_edits_stay(project, visit):
    project.write("holodeck-demo/prompt.md", "My own prompt.")
    with project.serve("--recorded", command=["demo"]) as served:
        expect(visit(served.link("Local")).locator(".hd-runs tbody tr", has_text="recorded")).to_have_count(
            3, timeout=30_000
        )
    assert (project.folder / "holodeck-demo/prompt.md").read_text() == "My own prompt."


def test_a_failed_download_says_why_and_points_to_the_recording(project, own_home):
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(own_home / "hub")}
    done = project.run("demo", "--no-browser", "--port", free_port(), env=nowhere)
    assert done.code == 2
    assert "could not download" in done.err
    assert "holodeck demo --recorded" in done.err
