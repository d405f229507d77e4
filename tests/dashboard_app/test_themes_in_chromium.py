from playwright.sync_api import expect

from tests.support.pages import press


def test_a_popover_takes_the_dark_palette_so_that_a_share_link_can_be_read(history, visit):
    with history.serve() as served:
        page = visit(served.link("Local"))
        page.emulate_media(color_scheme="dark")
        page.get_by_role("link", name="Explorer").click()
        press(page, "Share this run")
        press(page, "Make a link")
        expect(page.locator(".hd-code", has_text="/share/")).to_have_css("background-color", "rgb(26, 31, 40)")
