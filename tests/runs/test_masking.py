import pytest

from holodeck.runs.secrets import Masker, Scrubber


@pytest.mark.parametrize("name", ["headers", "env", "environment"])
def test_a_map_of_headers_or_variables_is_masked_whatever_its_names(name):
    assert Masker().data({name: {"TENANT": "east-hall"}}) == {name: {"TENANT": "***"}}


def test_a_secret_that_holds_another_goes_whole():
    assert Scrubber(["shared-part", "shared-part-and-its-own"]).text("a shared-part-and-its-own b") == "a *** b"
