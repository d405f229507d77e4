from playwright.sync_api import expect

from tests.support.git import branch_run, team_history
from tests.support.histories import AGENT
from tests.support.pages import query


def test_each_branch_is_shown_against_main_and_has_a_trend_of_its_own(project, visit):
    project.write("agent.yaml", AGENT)
    made = team_history(project.results)
    branch_run(project.results, "p" * 24, 5, "<b>odd</b>", "9", ci_url="javascript:alert(1)")
    with project.serve("--status-page") as served:
        status = visit(f"{served.url}/status", anonymous=True).locator("body")
        expect(status).to_contain_text("23 of 24")
        expect(status).not_to_contain_text("62%")

        page = visit(f"{served.url}/Summary")
        expect(page.locator(".hd-lead").first).to_contain_text("23 of 24")
        odd, short, tone = (page.locator(".hd-branches > li").nth(index) for index in range(3))
        expect(short).to_contain_text("Worse than main: 9 cases regressed, more than noise explains (p = 0.004)")
        expect(tone).to_contain_text("No clear change since main: 4 cases regressed")
        expect(odd).to_contain_text("<b>odd</b>")
        expect(odd).to_contain_text("too shallow to tell")
        expect(odd.get_by_role("link", name="CI job")).to_have_count(0)
        expect(short.get_by_role("link", name="CI job")).to_have_attribute("href", "https://ci.example/jobs/1")
        expect(page.locator(".legend").first).to_contain_text("Other branches")

        short.get_by_role("link", name="short #12").click()
        expect(page.locator(".hd-lead").first).to_contain_text("15 of 24")
        assert query(page)["branch"] == ["short"]
        page.get_by_role("link", name="Worse than main").click()
        expect(page.get_by_text("9 cases regressed").first).to_be_visible()
        assert (query(page)["base"], query(page)["new"]) == ([made["fork"]], [made["short"]])

        branch_run(project.results, "p" * 12 + "f" * 12, 6, "mine", "fba")
        page.goto(f"{served.url}/Summary")
        page.get_by_role("link", name="Show that branch").click()
        expect(page.locator(".hd-lead").first).to_contain_text("12 of 24")

        experiment = branch_run(project.results, "f" * 24, 7, "main", "cba", git_dirty=True)
        page.goto(f"{served.url}/Summary")
        expect(page.locator(".hd-lead").first).to_contain_text("23 of 24")
        page.get_by_role("link", name="Compare it").click()
        expect(page.get_by_text("23 cases regressed").first).to_be_visible()
        assert query(page)["new"] == [experiment]
