import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.chromium import TEAM_HOST
from tests.support.histories import AGENT, result, results, write_run
from tests.support.pages import TITLE, choose, copied, query
from tests.support.project import case

ROWS = ".hd-runs tbody tr"


def test_the_owner_filters_and_a_teammate_opens_that_address(history, visit):
    with history.serve(port=8600) as served:
        owner = visit(served.link("Local"))
        expect(owner.locator(ROWS)).to_have_count(10)
        assert "login" not in query(owner)
        choose(owner, "Prompt version", "v2")
        expect(owner.locator(ROWS)).to_have_count(4)
        choose(owner, "Model", "small")
        expect(owner.locator(ROWS)).to_have_count(2)

        teammate = visit(owner.url.replace("localhost", TEAM_HOST))
        expect(teammate.locator(ROWS)).to_have_text(owner.locator(ROWS).all_text_contents())
        teammate.locator(ROWS).last.get_by_text("small").click()
        teammate.locator(".hd-case", has_text="case 3").click()
        expect(teammate.locator(TITLE)).to_have_text("case 3")
        expect(teammate.locator(".hd-assistant")).to_contain_text("answer to case 3")
        assert query(teammate) == {
            "agent": ["helper"],
            "version": ["v2"],
            "model": ["small"],
            "run": ["2026-03-05T12-00-00+00-00"],
            "case": ["case 3"],
            "key": [served.key],
        }
        assert copied(teammate) == teammate.url
        assert copied(owner) == owner.url.replace(served.url, served.link("Team").partition("/?")[0])

        outsider = visit(f"http://{TEAM_HOST}:8600/Summary")
        expect(outsider.get_by_text("This dashboard needs a link with a key")).to_be_visible()


def test_a_deep_link_survives_a_cold_server_a_page_switch_and_back(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Explorer?run=2026-03-01T12-00-00%2B00-00&case=case+5&outcome=failed&tag=odd")
        expect(page.locator(TITLE)).to_have_text("case 5")
        expect(page.locator(".hd-case")).to_have_count(4)
        address = query(page)
        page.get_by_role("link", name="Summary").click()
        expect(page.locator(ROWS)).to_have_count(8)
        page.get_by_role("link", name="Explorer").click()
        expect(page.locator(TITLE)).to_have_text("case 5")
        assert query(page) == address

        page.get_by_role("radio", name="Passed").click()
        expect(page.locator(TITLE)).to_have_text("case 0")
        page.get_by_role("textbox", name="Search").fill("ANSWER TO CASE 2")
        page.keyboard.press("Enter")
        expect(page.locator(".hd-case")).to_have_count(1)
        page.go_back()
        expect(page.locator(".hd-case")).to_have_count(4)
        expect(page.get_by_role("textbox", name="Search")).to_have_value("")
        page.go_back()
        expect(page.locator(TITLE)).to_have_text("case 5")


def test_the_root_forwards_and_the_table_sorts_and_pages_in_the_address(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/?min_pass=10")
        page.get_by_role("link", name="Pass rate", exact=True).click()
        expect(page.locator(ROWS).first).to_contain_text("88%")
        page.get_by_role("link", name="Next page").click()
        expect(page.locator(ROWS)).to_have_count(2)
        assert urlsplit(page.url).path == "/Summary"
        again = visit(page.url)
        expect(again.locator(ROWS)).to_have_text([re.compile("03-10.*14%"), re.compile("03-09.*14%")])
        expect(again.get_by_text("pass rate ≥ 10%")).to_be_visible()


def test_a_click_on_a_point_opens_its_run_with_failures_first(history, visit):
    with history.serve() as served:
        page = visit(f"{served.url}/Summary?version=v3&model=large")
        page.locator(".js-plotly-plot .scatterlayer .point").first.click(force=True)
        expect(page.locator(".hd-case .hd-badge")).to_have_text(["✗ failed"] * 6 + ["! broken", "✓ passed"])
        assert (query(page)["run"], query(page)["model"]) == (["2026-03-10T12-00-00+00-00"], ["large"])


def test_new_runs_appear_without_a_reload_and_a_bad_file_is_logged(project, visit):
    project.agent(case("fresh", "SAY hi", "hi"))
    with project.serve() as served:
        page = visit(served.link("Local"))
        expect(page.get_by_text("No runs found yet")).to_be_visible()
        project.run("test")
        expect(page.locator(".hd-headline")).to_contain_text("1 of 1 case passed")
        page.get_by_role("link", name="Explorer").click()
        page.get_by_text("Prompt", exact=True).click()
        expect(page.locator(".hd-code")).to_have_text("Help.")
        opened = query(page)["run"]
        project.write("results/helper/cut.json", "{")
        write_run(project.results, results("f"), hour=99_999)
        expect(page.get_by_text("1 file in the results folder skipped")).to_be_visible()
        expect(page.locator(TITLE)).to_have_text("fresh")
        assert query(page)["run"] == opened
    assert "Skipped cut.json" in served.log.read_text()


def test_text_is_shown_as_text_and_loads_nothing(project, visit):
    text = '<img src="http://other.test/a" onerror="alert(1)"> ![a](http://other.test/b) **b** :red[x] $5 or $6'
    project.write("agent.yaml", AGENT)
    call = {"name": text, "args": {text: text}, "result": text}
    made = result(
        text, "failed", {text: 0.2}, agent_response=text, errors=[f"expected {text}"], tool_invocations=[call]
    )
    for hour, model in enumerate(["<b>a</b>", text]):
        write_run(project.results, [made], hour=hour, version="<i>v</i>", model=model, tags=[text])
    with project.serve() as served:
        page = visit(f"{served.url}/Summary")
        expect(page.locator(".legendtext").first).to_have_text("<b>a</b>")
        expect(page.locator(".annotation-text").first).to_have_text("<i>v</i>")
        choose(page, "Prompt tag", text)
        expect(page.get_by_text("2 of 2 runs")).to_be_visible()
        page.locator(ROWS).first.get_by_role("link").first.click()
        for selector in (TITLE, ".hd-assistant .hd-text", ".hd-tool-name strong", ".hd-scores strong"):
            expect(page.locator(selector)).to_have_text(text)
        expect(page.locator("img[src*='other.test']")).to_have_count(0)


def test_a_large_result_is_sent_only_when_it_is_opened(project, visit):
    project.write("agent.yaml", AGENT)
    calls = [
        {"name": "search", "args": {}, "result": {"hits": [word] * count}}
        for word, count in (("few", 2), ("many", 900))
    ]
    write_run(project.results, [result("a", tool_invocations=calls)])
    with project.serve() as served:
        page = visit(f"{served.url}/Explorer", viewport={"width": 390, "height": 800})
        expect(page.locator(".hd-tool").first).to_contain_text('"few"')
        assert page.content().count('"many"') < 20
        page.locator(".hd-tool > summary").last.click()
        page.get_by_text("Result (7.0 KB)").click()
        expect(page.get_by_role("dialog").locator("pre")).to_contain_text('"many", ' * 899)
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("text="))
        expect(page.locator(".hd-tool").last).to_have_attribute("open", "")
        assert page.evaluate(
            "(main => main.scrollWidth <= main.clientWidth)(document.querySelector('[data-testid=stMain]'))"
        )


def test_the_headline_leads_to_the_words_that_changed(project, visit):
    for version, outcomes in (("v1", ["p"] * 8 + ["pf"]), ("v2", ["f"] * 7 + ["p", "pf"])):
        project.steered(outcomes, version=version)
        for _ in range(2):
            project.run("test", "--repeat", 2)
    with project.serve() as served:
        page = visit(f"{served.url}/Summary")
        expect(page.locator("[data-cases=flaky]")).to_contain_text("c8")
        expect(page.locator(".legendtext", has_text="Real drop")).to_be_visible()
        page.get_by_role("link", name="Pass rate fell from 94% to 17% with prompt v2: 7 cases regressed").click()
        expect(page.locator(".hd-headline")).to_contain_text("Worse than prompt v1")
        page.locator(".hd-case", has_text="c3").click()
        expect(page.locator(TITLE)).to_have_text("c3")

        page = visit(page.url)
        expect(page.locator(".hd-sides :is(del, ins)")).to_have_text(["yes", "no"])
        expect(page.locator(".hd-added")).to_have_text("+This is v2.")
        expect(page.locator(".hd-case", has_text="c8")).to_contain_text("flaky")
        expect(page.locator(".hd-grid tbody tr").first.locator(".hd-cell")).to_have_text(["✓", "✓", "✗", "✗"])
        page.locator(".hd-grid tbody tr").first.locator(".hd-cell").last.click()
        expect(page.get_by_text("It began to fail in")).to_contain_text("with prompt v2")
        expect(page.locator(".hd-side").first).to_contain_text("Last passing answer: prompt v1")

        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        assert download.value.path().read_text(encoding="utf-8-sig").count("the answer is no") == 15
        page.keyboard.press("Escape")
        page.get_by_role("navigation", name="Views").get_by_role("link", name="Compare").click()
        expect(page.locator(".hd-headline")).to_be_visible()
