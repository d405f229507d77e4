"""`numeric` passes a number only where the answer plainly states it. A model wrote the phrasings."""

from pathlib import Path

import pytest


def phrasings(name):
    lines = (Path(__file__).parent / "phrasings" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n") for line in lines]


@pytest.mark.parametrize("extract", [None, "last_number"])
def test_a_number_that_is_plainly_stated_passes(score, extract):
    assert [answer for answer in phrasings("plain") if not score("numeric", answer, "42", extract=extract).passed] == []


def test_any_other_wording_fails_and_names_extract(score):
    results = {answer: score("numeric", answer, "42") for answer in phrasings("qualified")}
    assert [answer for answer, result in results.items() if result.passed or "extract" not in result.reasoning] == []


def test_an_answer_may_use_the_words_of_the_question_but_not_its_bounds(score):
    answer = "She whittled 42 driftwood"
    assert not score("numeric", answer, "42").passed
    assert score("numeric", answer, "42", extract="last_number").passed
    assert score("numeric", answer, "42", question="How much driftwood did she whittle?").passed
    assert not score("numeric", "It is past 42", "42", question="How many walked past?").passed
    assert not score("numeric", "The cap is 42.", "42", question="How many bags did I bring?").passed
    assert score("numeric", "The cap is 42.", "42", question="How many bags can I bring?").passed
    assert score("numeric", "42 pairs", "42", question="How many pairs of socks has she?").passed


@pytest.mark.parametrize(
    ("metric", "considered", "given"),
    [("contains", "Canberra", "Sydney"), ("numeric", "42", "7"), ("choice", "B", "C")],
)
def test_what_xml_only_considers_in_its_reasoning_is_not_its_answer(score, metric, considered, given):
    answer = f"<reasoning>The answer is {considered}.</reasoning>\n<answer>{given}</answer>"
    assert [score(metric, answer, truth).passed for truth in (considered, given)] == [False, True]
    assert not score(metric, answer, considered, negate=True).passed


def test_a_reference_need_not_be_worded_plainly(score):
    assert score("numeric", "66", "Route 66 westbound").passed
    assert score("numeric", "Route 66 westbound", "Route 66 westbound").passed


@pytest.mark.parametrize("metric", ["numeric", "equality", "contains"])
@pytest.mark.parametrize("extract", ["first_number", "last_number"])
def test_an_extracted_number_keeps_its_percent_sign_scale_and_negation(score, metric, extract):
    def passes(answer, question):
        return score(metric, answer, "11", question=question, extract=extract).passed

    count = "20% of 55 pupils are ill. How many is that?"
    wrong = ["11%", "It is 11 percent.", "11 million", "not 11", "I don't think it's 11", "She does not have 11"]
    assert [answer for answer in wrong if passes(answer, count)] == []
    assert passes("The number not at school is 11.", count)
    assert passes("So Tom did not eat 11 cookies.", "How many did Tom not eat?")
    assert passes("11%", "What percentage of the pupils are ill?")
    assert passes("11%", "A phone at 20% loses 9% an hour. How much charge is left after an hour?")
