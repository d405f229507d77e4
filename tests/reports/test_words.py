import pytest
from markdown_it import MarkdownIt

from holodeck.reports import formatting, markdown
from holodeck.reports.json_layout import pretty
from holodeck.runs.failures import shortfall
from holodeck.runs.results import MetricResult


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (1, "100%"), (2 / 3, "67%"), (0.999, "99.9%"), (0.0001, "0.01%"), (None, "–")]
)
def test_a_rate_is_never_rounded_to_all_or_nothing(share, text):
    assert formatting.percent(share) == text


@pytest.mark.parametrize(
    ("ms", "text"), [(12.4, "12 ms"), (999.7, "1.0 s"), (59_990, "1 min 0 s"), (3_720_000, "1 h 2 min")]
)
def test_a_duration_takes_the_unit_that_suits_it(ms, text):
    assert formatting.duration(ms) == text


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [(1, "words", "1 word"), (1, "pages", "1 page"), (2, "words", "2 words"), (1, "kbps", "1 kbps"), (1, "s", "1 s")],
)
def test_one_of_a_unit_is_singular_where_the_plural_is_plain(value, unit, text):
    assert formatting.amount(value, unit) == text


@pytest.mark.parametrize(("score", "text"), [(0.2489, "0.25"), (0.4991, "0.499"), (0.4999, "0.4999")])
def test_a_failed_score_has_two_decimals_or_as_many_as_keep_it_below_the_threshold(score, text):
    metric = MetricResult(metric_name="bleu", kind="standard", score=score, threshold=0.5, passed=False)
    assert shortfall(metric) == f"bleu scored {text}, below 0.5"


@pytest.mark.parametrize("text", ["![a](http://x.test/a.png) <img src=x> *b* _c_ `d` a|b &amp; \\", "```\n# x\n````"])
def test_text_stays_text_in_markdown(text):
    parser = MarkdownIt("commonmark").enable("table")
    cell = [token for token in parser.parse(markdown.table(["Head"], [[text]])) if token.type == "inline"][1]
    assert [(token.type, token.content) for token in cell.children] == [("text", " ".join(text.split()))]
    assert [(token.type, token.content) for token in parser.parse(markdown.fenced(text))] == [("fence", f"{text}\n")]


def test_a_tools_result_is_shown_as_json_when_it_spells_a_map():
    assert pretty("{'a': True}") == pretty('{"a": true}') == pretty({"a": True}) == '{\n  "a": true\n}'
    assert pretty("[1] Source: notes.md") == "[1] Source: notes.md"
