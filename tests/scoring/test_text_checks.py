import random

import pytest
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import sentence_bleu

TRUTH, ANSWER = "The last ferry leaves the south pier at ten.", "Our final crossing is at ten, from the south pier."
LOOSE = {"case_insensitive": True, "strip_whitespace": True, "strip_punctuation": True}
OBJECT = {"type": "object", "required": ["a"]}


@pytest.mark.parametrize(
    ("metric", "answer", "truth", "options", "passes"),
    [
        ("equality", "Yes", "Yes", {}, True),
        ("equality", "yes", "Yes", {}, False),
        ("equality", " NORTH  pier!", "North Pier", LOOSE, True),
        ("equality", "北京。", "北京", LOOSE, True),
        ("equality", "cafe\u0301", "caf\u00e9", {}, True),
        ("equality", "a", "b", {"negate": True}, True),
        ("equality", "", "a", {}, False),
        ("equality", '{"a": [{"b": true}]}', "True", {"response_path": "a[0].b"}, True),
        ("equality", "not json", "x", {"response_path": "a", "negate": True}, False),
        ("equality", '{"a": []}', "[]", {"response_path": "a"}, False),
        ("numeric", " 4.0 ", "4", {}, True),
        ("numeric", "1.01", "1", {"absolute_tolerance": 0.01}, True),
        ("numeric", "111", "100", {"relative_tolerance": 0.1}, False),
        ("numeric", "40%", "0.4", {"accept_percent": True}, True),
        ("numeric", "40%", "40", {}, False),
        ("numeric", "1,250", "1250", {"accept_thousands_separators": True}, True),
        ("numeric", "about 4", "4", {}, True),
        ("numeric", "nan", "4", {}, False),
        ("numeric", "12345678901234567891", "12345678901234567890", {}, False),
        ("contains", "It is Paris.", "Paris", {}, True),
        ("contains", "It is paris.", "Paris", {}, False),
        ("contains", "It is paris.", "Paris", {"case_insensitive": True}, True),
        ("contains", "a b", None, {"value": ["a", "c"]}, False),
        ("contains", "a b", None, {"value": ["a", "c"], "negate": True}, False),
        ("contains", "a b", "a", {"value": "sorry", "negate": True}, True),
        ("regex", "order A-12 sent", r"A-\d+", {}, True),
        ("regex", "ORDER", None, {"value": r"^order\b", "case_insensitive": True}, True),
        ("regex", "call 555-0100", None, {"value": r"\d{3}-\d{4}", "negate": True}, False),
        ("json_schema", '{"a": 1}', None, {"value": OBJECT}, True),
        ("json_schema", "{}", '{"required": ["a"]}', {}, False),
        ("json_schema", '{"a": NaN}', None, {"value": OBJECT}, False),
        ("json_schema", "words", None, {"value": OBJECT, "negate": True}, True),
        ("max_ms", "", None, {"value": "10"}, True),
        ("max_ms", "", None, {"value": "9"}, False),
    ],
)
def test_a_yes_or_no_check_scores_one_or_zero_as_its_options_say(score, metric, answer, truth, options, passes):
    result = score(metric, answer, truth, **options)
    assert (result.score, result.passed, result.error) == (float(passes), passes, None)


def test_bleu_and_rouge_give_the_known_values(score):
    assert score("bleu", ANSWER, TRUTH).score == pytest.approx(0.1659, abs=5e-5)
    assert score("rouge", ANSWER, TRUTH).score == pytest.approx(0.3158, abs=5e-5)


def test_meteor_matches_stems_and_penalises_fragments(score):
    # Three matches in two chunks, of three and four words.
    expected = (1 * 0.75) / (0.9 * 1 + 0.1 * 0.75) * (1 - 0.5 * (2 / 3) ** 3)
    assert score("meteor", "the cats sleep", "The cat often sleeps").score == pytest.approx(expected)


def test_bleu_and_rouge_agree_with_their_reference_libraries_on_english(score):
    rng, vocabulary = random.Random(1), ["The", "the", "ferry", "pier,", "it's", "10.5", "north-east", "at", "ten."]
    for _ in range(100):
        answer, truth = (" ".join(rng.choices(vocabulary, k=rng.randint(1, 30))) for _ in range(2))
        assert score("bleu", answer, truth).score == pytest.approx(sentence_bleu(answer, [truth]).score / 100)
        assert score("rouge", answer, truth).score == pytest.approx(
            RougeScorer(["rougeL"]).score(truth, answer)["rougeL"][2]
        )


@pytest.mark.parametrize("metric", ["bleu", "rouge", "meteor"])
@pytest.mark.parametrize(
    ("text", "similar"),
    [
        ("末班渡轮十点开船。", "末班渡轮九点开船。"),
        ("เรือออกตอนสิบโมง", "เรือออกตอนเก้าโมง"),
        ("नाव दस बजे निकलती है", "नाव नौ बजे निकलती है"),
        ("Да", "Да нет"),
        ("👍", "👍 👎"),
    ],
)
def test_text_scores_work_in_any_script(score, metric, text, similar):
    assert score(metric, text, text).score == 1
    assert 0 < score(metric, similar, text).score < 1
    assert score(metric, "", text).score == 0


def test_a_graded_score_fails_only_below_a_threshold(score):
    assert [score("rouge", "a b", "a c", **mark).passed for mark in ({}, {"threshold": 0.5}, {"threshold": 0.51})] == [
        True,
        True,
        False,
    ]


def test_without_a_ground_truth_a_check_does_not_apply(score):
    result = score("bleu", "anything")
    assert (result.score, result.passed, result.not_applicable) == (None, None, "the case has no ground truth")


@pytest.mark.parametrize(
    ("metric", "answer", "options", "error"),
    [
        ("numeric", "4", {"value": "four"}, "is not a number"),
        ("json_schema", "1", {"value": {"$ref": "https://schemas.invalid/a.json"}}, "does not hold"),
        ("regex", "a" * 60 + "!", {"value": "^(a|aa)+$"}, "ran for over"),
    ],
)
def test_a_check_that_cannot_decide_breaks_and_gives_no_score(score, metric, answer, options, error):
    result = score(metric, answer, **options)
    assert result.score is None
    assert error in result.error
