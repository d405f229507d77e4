import html
import json
import re
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck.config.loader import load_agent
from holodeck.redaction.masker import Masker
from holodeck.redaction.names import is_secret_name
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.results import MetricResult, ToolInvocation


@pytest.mark.parametrize("name", ["api_key", "X-Api-Key", "PGPASSWORD", "accessToken", "Authorization", "APIKEY"])
def test_a_name_that_holds_a_secret_word_is_secret(name):
    assert is_secret_name(name)


@pytest.mark.parametrize("name", ["max_tokens", "KEYBOARD", "keyword_weight", "monkey", "author", "TOKENIZERS_X"])
def test_a_name_that_only_resembles_one_is_not(name):
    assert not is_secret_name(name)


def test_the_snapshot_masks_every_secret_and_keeps_the_rest():
    agent = load_agent(Path(__file__).parents[1] / "config" / "every_key.yaml").agent
    snapshot = Masker().agent(agent)
    assert "FAKE" not in snapshot.model_dump_json()
    assert snapshot.claude == agent.claude
    assert snapshot.response_format == agent.response_format
    assert snapshot.embedding_provider.endpoint == "https://me:***@e.example"
    assert snapshot.tools[1].args[-4:] == ["--header", "Authorization: ***", "--port", "8080"]
    assert snapshot.tools[2].url == "https://m.example/mcp?access_token=***&v=2"
    assert snapshot.tools[3].database.pool == "5"


def test_masking_finds_the_values_to_scrub_but_not_ordinary_settings():
    masker = Masker()
    masker.agent(load_agent(Path(__file__).parents[1] / "config" / "every_key.yaml").agent)
    scrubber = Scrubber(masker.found)
    for name in ("model-key", "url-password", "flag-value", "bearer", "db-password", "instrumentation", "otlp-header"):
        assert scrubber.text(f"got FAKE-{name}!") == "got ***!"
    assert scrubber.text("east-hall claude-x") == "east-hall claude-x"


def test_a_secret_is_scrubbed_in_its_escaped_forms():
    secret = 'pa"ss/wö rd\\1'
    call = ToolInvocation(name="f", args={secret: [json.dumps(secret)]}, result=f"?p={quote_plus(secret)}")
    scrubbed = Scrubber([secret]).scrub(call)
    assert (scrubbed.args, scrubbed.result) == ({"***": ['"***"']}, "?p=***")


def test_a_short_value_is_not_hunted_in_text():
    assert Scrubber(["ollama"]).text("ask ollama now") == "ask ollama now"


def test_half_a_surrogate_pair_becomes_text_that_can_be_saved():
    result = Scrubber().scrub(MetricResult(metric_name="m", reasoning="a\ud83db"))
    assert json.loads(result.model_dump_json())["reasoning"] == "a\ufffdb"


def test_test_data_and_schemas_are_not_mistaken_for_secrets():
    data = {
        "test_cases": [{"args": {"sort_key": "created_date", "password": "hunter2hunter2"}}],
        "parameters": {"environment": {"type": "string"}},
    }
    masker = Masker()
    assert masker.data(data) == {**data, "test_cases": [{"args": {"sort_key": "created_date", "password": "***"}}]}
    assert masker.found == {"hunter2hunter2"}


@pytest.mark.parametrize(
    ("name", "value", "found"),
    [
        ("STORAGE", "Endpoint=x;AccountKey=dddddddd4", {"dddddddd4"}),
        ("OPENAIKEY", "sk-cccccccc3", {"sk-cccccccc3"}),
        ("DATABASE_URL", "postgres://u:pa/ss@12345@h/db", {"pa/ss@12345", "dTpwYS9zc0AxMjM0NQ=="}),
        ("REPO", "https://ghp_abcdefgh@host/x", {"ghp_abcdefgh"}),
        ("VAULT_KEY", "correct-horse-battery", {"correct-horse-battery"}),
        ("VAULT_KEY", "my_secret_value", {"my_secret_value"}),
        ("TOKEN_URL", "https://a.test/r/Zx9kQ2mPw7", {"https://a.test/r/Zx9kQ2mPw7"}),
        ("PAGE", "https://host:8080/@someone/posts", set()),
    ],
)
def test_a_secret_is_found_inside_a_variables_value(name, value, found):
    masker = Masker()
    masker.variables({name: value})
    assert masker.found == found


ENCODERS = [json.dumps, ascii, html.escape, quote, quote_plus, lambda text: json.dumps(text).replace("/", "\\/")]


@given(st.text(st.characters(min_codepoint=32, max_codepoint=0x1F600, exclude_categories=("C", "Z"))), st.data())
def test_any_secret_is_scrubbed_after_any_usual_escaping(signs, data):
    secret = f"left{signs}7 right"
    encode = data.draw(st.sampled_from(ENCODERS))
    for text in (secret, encode(secret), encode(json.dumps(secret)) if encode is not html.escape else secret):
        assert not re.search("left|right", Scrubber([secret]).text(text)), text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/someone/project"),
        ("SSH_AUTH_SOCK", "/run/agent.socket"),
        ("CI_COMMIT_MESSAGE", "Fix the token: refreshing failed"),
        *(("OLDPWD", "/home/someone/project2"), ("GIT_ASKPASS", "/usr/lib/git-core/ask2")),
        *((name, "Qm38!tz") for name in ("BYPASS", "COMPASS", "COUNTRY_CODE", "PROMO_CODE")),
        *(("SEARCH_KEY", "turkey"), ("JSON_KEY", "keywords"), ("CONFIG_KEY", "max_retry_count")),
        *(("S3_KEY", "reports/2024/q1.csv"), ("PASSWORD_RESET_URL", "https://example.com/reset")),
        ("EXAMPLE", "postgres://user:password@localhost/db"),
    ],
)
def test_ordinary_variables_cost_an_answer_no_word(name, value):
    masker = Masker()
    masker.variables({name: value})
    assert Scrubber(masker.found).text(value) == value


def test_a_secret_with_a_byte_that_is_not_utf8_goes_after_that_byte_was_replaced():
    assert Scrubber(["Mn8Rt5\udcffPp2"]).text("a Mn8Rt5\ufffdPp2") == "a ***"
