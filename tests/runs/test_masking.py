import pytest

from holodeck.redaction.masker import Masker
from holodeck.redaction.scrubber import Scrubber


@pytest.mark.parametrize("name", ["headers", "env", "environment"])
def test_a_map_of_headers_or_variables_is_masked_whatever_its_names(name):
    assert Masker().data({name: {"TENANT": "east-hall"}}) == {name: {"TENANT": "***"}}


def test_a_secret_that_holds_another_goes_whole():
    assert Scrubber(["shared-part", "shared-part-and-its-own"]).text("a shared-part-and-its-own b") == "a *** b"


def test_an_ordinary_word_in_a_variable_is_masked_only_inside_its_url():
    masker = Masker()
    url = "postgres://postgres:postgres@localhost/app"
    masker.variables({"DATABASE_URL": url, "KEY_VAULT_NAME": "production", "REPOSITORY": "https://teamname@a.test/b"})
    scrubbed = Scrubber(masker.found).text(f"teamname runs postgres in production at {url}")
    assert scrubbed == "teamname runs postgres in production at postgres://postgres:***@localhost/app"
