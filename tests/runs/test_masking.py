import base64
import re

import pytest

from holodeck.config.schema.agent import Agent
from holodeck.redaction.masker import Masker
from holodeck.redaction.scrubber import Scrubber


@pytest.mark.parametrize("name", ["headers", "env", "environment"])
def test_a_map_of_headers_or_variables_is_masked_whatever_its_names(name):
    assert Masker().data({name: {"TENANT": "east-hall"}}) == {name: {"TENANT": "***"}}


def test_a_secret_that_holds_another_goes_whole():
    assert Scrubber(["shared-part", "shared-part-and-its-own"]).text("a shared-part-and-its-own b") == "a *** b"


def test_a_secret_is_removed_from_base64_wherever_it_stands():
    secret = "tp55-Zq81>>>???-90aa"
    for before in ("", "u", "u:", "me:"):
        for encode in (base64.standard_b64encode, base64.urlsafe_b64encode):
            scrubbed = Scrubber([secret]).text(encode(f"{before}{secret}!".encode()).decode())
            assert re.fullmatch(r"[\w=+/-]{0,4}\*\*\*[\w=+/-]{0,5}", scrubbed)
            assert Scrubber([secret]).text("bWU6b3RoZXItdmFsdWU=") == "bWU6b3RoZXItdmFsdWU="


def test_an_ordinary_word_in_a_variable_is_masked_only_inside_its_url():
    masker = Masker()
    url = "postgres://postgres:postgres@localhost/app"
    masker.variables({"DATABASE_URL": url, "KEY_VAULT_NAME": "production", "REPOSITORY": "https://teamname@a.test/b"})
    scrubbed = Scrubber(masker.found).text(f"teamname runs postgres in production at {url}")
    assert scrubbed == "teamname runs postgres in production at postgres://postgres:***@localhost/app"


def test_a_text_that_was_clean_is_redacted_once_its_secret_is_known():
    scrubber = Scrubber()
    assert scrubber.text("got Ab3dE9x1Qz77") == "got Ab3dE9x1Qz77"
    scrubber.add(["Ab3dE9x1Qz77"])
    assert scrubber.text("got Ab3dE9x1Qz77") == "got ***"


def test_a_text_that_is_spared_as_an_identity_is_still_redacted_elsewhere():
    scrubber = Scrubber(["Ab3dE9x1Qz77"])
    assert scrubber.text("Ab3dE9x1Qz77", only_tokens=True) == "Ab3dE9x1Qz77"
    assert scrubber.text("Ab3dE9x1Qz77") == "***"


def test_cases_with_secrets_are_masked_in_their_place_among_plain_ones():
    cases = [
        {"input": "first"},
        {"input": "open https://bob:Ab3dE9x1Qz77@host/"},
        {"input": "third"},
        {"input": "fourth", "vars": {"password": "Zq81LmX0pp42"}},
    ]
    agent = Agent.model_validate({"name": "a", "target": {"python": "a.py:f"}, "test_cases": cases})
    masked = Masker().agent(agent).test_cases
    assert [case.input for case in masked] == ["first", "open https://bob:***@host/", "third", "fourth"]
    assert masked[3].vars == {"password": "***"}
    assert agent.test_cases[3].vars == {"password": "Zq81LmX0pp42"}
