import yaml
from playwright.sync_api import expect

import holodeck
from tests.importers.conftest import lines
from tests.importers.test_add_case import ASKED, CHAT


def test_the_explorer_offers_a_turn_of_an_imported_conversation_as_a_case(project, visit):
    holodeck.import_runs(project.write("log.jsonl", lines({"name": "chat", "messages": CHAT})), project=project.folder)
    with project.serve() as served:
        page = visit(f"{served.url}/Explorer?case=chat")
        page.get_by_text("Save as case").click()
        offered = page.locator("code.language-yaml")
        expect(offered).to_contain_text("name: chat, turn 3", timeout=20_000)
        picker = page.get_by_role("combobox", name="Turn to ask again")
        picker.scroll_into_view_if_needed()  # A scroll that comes with the click would close the list again.
        picker.click()
        page.get_by_role("option", name="Turn 2").click()
        expect(offered).to_contain_text("name: chat, turn 2", timeout=20_000)
        [case] = yaml.safe_load(offered.text_content())
        assert (case["input"], case["mocks"]["get_order"]) == (ASKED, {"returns": '{"age": 90}'})
        expect(page.locator("code.language-bash")).to_contain_text("chat --repeat 1 --turn 2", timeout=20_000)
