from playwright.sync_api import expect

from holodeck.server.auth.keys import Keys
from tests.support.histories import AGENT, result, write_run
from tests.support.web import API, send

BLOCK = """dashboard:
  tiles:
    - {leaderboard: model, columns: [passrate, score, duration, flags, runs]}
    - {matrix: true}
    - {outcome: true}
    - {duration: true}
    - {stat: passrate}
"""
PHONE = {"width": 390, "height": 800}


def test_a_phone_shows_whole_figures_the_newest_runs_and_a_shared_runs_cases(project, visit):
    project.write("agent.yaml", AGENT + BLOCK)
    cases = [result(f"a case with a rather long name, number {number}") for number in range(7)]
    for hour in range(20):
        write_run(project.results, cases, hour=hour, model="a-model-with-a-long-name")
    admin = Keys(project.folder).add("admin", "admin")
    with project.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Dashboard?"))
        page.set_viewport_size(PHONE)
        page.reload()
        attempts = page.locator("[data-kind=leaderboard]").get_by_role("link", name="140", exact=True)
        page.locator("[data-kind=leaderboard] h3").evaluate("title => title.scrollIntoView({block: 'center'})")
        expect(attempts).to_be_in_viewport(ratio=1)

        page.locator("[data-kind=matrix] h3").evaluate("title => title.scrollIntoView({block: 'center'})")
        name, cells = (page.locator(".hd-matrix > span").nth(index) for index in range(2))
        expect(cells.locator("a").last).to_be_in_viewport(ratio=0.95)
        expect(name).to_be_in_viewport(ratio=0.95)

        link = send(served, "POST", f"{API}/helper/shares", {"run": "latest"}, key=admin).json["link"]
        page.goto(f"http://localhost:{served.port}/share/{link.rpartition('/')[2]}")
        expect(page.locator(".hd-case").first).to_be_in_viewport()
        expect(page.locator(".hd-tile")).to_have_count(5)
