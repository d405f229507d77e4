"""Working the dashboard's controls in Chromium."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

TITLE = ".hd-attempt h2"


def query(page):
    return parse_qs(urlsplit(page.url).query)


def pick(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def choose(page, label, option):
    """Picks, and closes a list that stays open for more."""
    pick(page, label, option)
    page.keyboard.press("Escape")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def copied(page, button="Copy link"):
    press(page, button)
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.evaluate("document.activeElement.after(Object.assign(document.createElement('textarea'), {id: 'paste'}))")
    page.locator("#paste").focus()
    page.keyboard.press("ControlOrMeta+V")
    return page.locator("#paste").evaluate("field => (field.remove(), field.value)")
