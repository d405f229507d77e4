from playwright.sync_api import expect

from tests.integration.cli.test_blame import NEW, OLD, run


def test_compare_shows_the_command_and_then_marks_the_guilty_lines_which_the_explorer_names(project, visit):
    run(project, "v1", OLD.replace("Know bees.", "<b>Know bees.</b>"))
    run(project, "v2", NEW)
    with project.serve() as served:
        page = visit(f"{served.url}/Compare?key={served.key}")
        command = page.locator(".hd-blame code").inner_text()
        assert project.run(*command.split()[1:]).code == 0
        page.reload()
        guilty = page.locator(".hd-diff span:has(.hd-guilty)")
        expect(guilty).to_have_text(["-Know cats. Know dogs.← breaks dogs", "-<b>Know bees.</b>← breaks bees"])
        expect(page.locator(".hd-culprits")).to_contain_text('removed line 5, "<b>Know bees.</b>"')
        expect(page.locator(".hd-blame")).to_have_count(0)
        page.goto(f"{served.url}/Explorer?case=bees")
        expect(page.locator(".hd-cause")).to_have_text(['Cause, found by blame: removed line 5, "<b>Know bees.</b>"'])
