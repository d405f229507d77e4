import re

from tests.support.manual import ROOT
from tests.support.sessions import Session


def test_the_tutorial_works_word_for_word(project, visit):
    with Session(project) as session:
        session.follow(ROOT / "docs" / "tutorial.md")
        assert "app.py" in session.run("holodeck test compare").out.splitlines()[-1]

        page = visit(f"{session.served.url}/Explorer?agent=order-desk&key={session.served.key}", anonymous=True)
        page.set_default_timeout(60_000)
        page.get_by_text("small refund").first.click()
        page.get_by_text("Beside an attempt that passed").click()
        assert re.search(r"order_total.*19\.9.*1990", page.locator(".hd-first").inner_text(), re.DOTALL)
