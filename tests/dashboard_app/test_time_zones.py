from playwright.sync_api import expect

from tests.support.histories import AGENT, results, write_run


def test_the_chart_the_table_and_the_date_facet_agree_on_the_day_in_any_zone(project, visit):
    server, browser_zone = "Pacific/Kiritimati", "Pacific/Pago_Pago"  # 25 hours apart
    project.write("agent.yaml", AGENT)
    for hour in (11.9, 12.1, 35.9, 36.1):  # Six minutes either side of two midnights, UTC.
        write_run(project.results, results("pf"), hour=hour)
    times = ["2026-03-02 00:06:00", "2026-03-02 23:54:00"]
    with project.serve(env={"TZ": server}) as served:
        for zone in (browser_zone, server):
            page = visit(f"{served.url}/Summary?from=2026-03-02&to=2026-03-02", timezone_id=zone)
            expect(page.locator(".hd-runs [data-hd-row]")).to_have_text(times[::-1])
            expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
            drawn = page.locator(".js-plotly-plot").first.evaluate(
                "c => c.calcdata[0].map(p => c._fullLayout.xaxis.c2d(p.x))"
            )
            assert drawn == [time[:16] for time in times]
            shown = page.locator("[data-testid=stDateInput] [role=spinbutton]")
            expect(shown).to_have_text(["2026", "03", "02"] * 2)
