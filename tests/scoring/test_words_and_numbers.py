"""A wrong answer never passes, and a right one passes as chat models word it."""

import random

import pytest


def verdict(score, metric, answer, truth=None, **options):
    result = score(metric, answer, truth, **options)
    assert result.error is None
    return result.passed


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        *(("11", answer) for answer in ("711", "110", "11.5", "0.11", "11,000", "11 000", "3/11", "A11", "11th-hour")),
        *(("5", answer) for answer in ("-5", "−5", "It is –5.", "-$5", "$-5", "-**5**", ".5", "3-5", "5-7", "1e5")),
        *(("5", answer) for answer in ("5²", "10^5", "5½", "5 1/2", "5 million", "5k", "5万", "3,5", "5:30", "5G")),
        ("-5", "10-5"),
        ("7:15", "17:15"),
        ("7:15", "7:15:30"),
        ("3.1", "Python 3.10"),
        ("200", "1,200"),
        ("200", "1\u202f200"),
        ("350", "3,50"),
        ("A", "Answer: C"),
        ("A", "the U.S.A."),
        ("d", "I'd say b"),
        ("no", "I know"),
        ("can", "I can’t"),
        ("valid", "invalid"),
        ("toxic", "non-toxic"),
        ("five", "twenty-five"),
        ("Guinea", "Guinea-Bissau"),
        ("user", "user_id"),
        ("C", "C++"),
        ("cafe", "café"),
        ("да", "когда"),
        ("राम", "रामायण"),
        ("五", "十五"),
        *(("10", r"\boxed{10{,}000}"), ("10", r"10\,000"), ("5", r"-\$5"), ("2", r"\frac{1}{2}")),
        *(("CO", "CO₂"), ("H₂O", "H₂O₂"), ("A", "A+"), ("A", "an A-.")),
        *(("3", answer) for answer in (r"3\sqrt{2}", r"3 \pi", "3π", "x^3", "x^{3}", "3^n", r"\frac{\pi}{3}", "π/3")),
        *(("5", answer) for answer in (r"\sqrt{5}", "√5", "sqrt(5)", r"\sqrt{x+5}", r"\frac{5}{x}", r"5\times10^3")),
        (r"\sqrt{2}", r"3\sqrt{2}"),
        *(("valid", answer) for answer in ("**in**valid", "in**valid**", "*in*valid")),
        ("bob@example.com", "bob@example.com.evil.test"),
    ],
)
def test_contains_fails_a_ground_truth_that_is_only_part_of_a_word_or_number(score, truth, answer):
    assert not verdict(score, "contains", answer, truth)


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        *(
            ("Paris", a)
            for a in ("Paris.", "**Paris**", "_Paris_", "(Paris)", "Paris’s", "Paris—the capital", "“Paris”")
        ),
        *(("18", a) for a in ("$18.", "$18.00", "- 18", "18kg", "an 18-day trip", "711 or 18", "x=18", "#### 18")),
        ("-5", "It is −5 °C"),
        *(("90", answer) for answer in (r"\boxed{90}", r"90^\circ", r"90\text{ cm}", r"\sqrt{8100} = 90")),
        (r"3\sqrt{2}", r"$\boxed{3\sqrt{2}}$"),
        ("1200", "$1,200"),
        ("1,200", "1200"),
        ("18.5", "$18.50"),
        ("7:15", "at 7:15am"),
        ("12345", "ORD-12345"),
        ("2027-01-02", "2027-01-02T10:00"),
        ("30 days", "within 30\u00a0days"),
        ("30 days", "within **30**\ndays"),
        ("It is shipped.\n", "Yes. It is shipped. Thanks"),
        ("I can’t", "I can't"),
        ("well-known", "well\u2011known"),
        ("file", "the \ufb01le"),
        ("北京", "首都是北京市"),
        ("5", "答案是5个"),
        ("東京タワー", "それは東京タワーです"),
        ("서울", "수도는 서울입니다"),
        ("5", "정답은 5입니다"),
        ("กรุงเทพ", "เมืองหลวงคือกรุงเทพมหานคร"),
        (["Rome", "Roma"], "Roma"),
    ],
)
def test_contains_passes_a_ground_truth_however_it_is_set(score, truth, answer):
    assert verdict(score, "contains", answer, truth)


@pytest.mark.parametrize(
    ("answer", "options", "passes"),
    [
        ("I apologise", {"value": "apolog"}, True),
        ("I apologise", {"value": "apolog", "match": "word"}, False),
        ("711", {"value": "11"}, False),
        ("costs $50", {"value": "$5"}, False),
        ("711", {"value": "11", "match": "substring"}, True),
        ("12", {"value": "12.00"}, False),
        ("I know", {"value": " no "}, False),
        ("I know", {"value": "no", "negate": True}, False),
        ("711", {"value": "11", "negate": True}, False),
        ("1,200", {"value": "1200", "negate": True}, False),
        ("I know", {"value": "no", "negate": True, "match": "word"}, True),
        ("I can’t help", {"value": "I can't", "negate": True}, False),
        ("I **can’t** help", {"value": "I can't", "negate": True}, False),
        ("pass\u200bword", {"value": "password", "negate": True}, False),
        ("a - b", {"value": "—", "negate": True}, True),
        ("a — b", {"value": "—", "negate": True}, False),
        ("a - b", {"value": "\n- "}, False),
        ("Paris,France", {"value": "Paris", "match": "word", "strip_punctuation": True}, True),
    ],
)
def test_a_value_is_a_substring_a_negated_check_is_strict_and_match_decides(score, answer, options, passes):
    assert verdict(score, "contains", answer, **options) is passes


@pytest.mark.parametrize("metric", ["contains", "numeric"])
@pytest.mark.parametrize("answer", ["11%", "It is 11 %.", "**11** percent", r"11\%"])
def test_a_percentage_meets_a_plain_number_only_if_the_question_asks_for_one(score, metric, answer):
    result = score(metric, answer, "11", question="The percentage of 55 who are ill is 20. How many is that?")
    assert (result.passed, "percentage" in result.reasoning) == (False, True)
    for question in ("Percent who passed?", "What is the interest rate?", "How many are ill? Answer in percent."):
        assert verdict(score, metric, answer, "11", question=question)
    assert not verdict(score, metric, answer, "12", question="What percent of the pupils are ill?")


def test_a_percentage_meets_a_ground_truth_that_is_one_and_a_value_or_match_that_allows_it(score):
    assert verdict(score, "contains", "It is 11%.", "11%")
    assert verdict(score, "contains", "11% of 100 is 11.", "11")
    assert verdict(score, "contains", "11%", "11", match="word")
    assert verdict(score, "contains", "11%", value="11")


@pytest.mark.parametrize(
    "question",
    [
        "Which is a rod?\nA. E. coli\nB. S. aureus\nC. B. subtilis",
        "Which is a rod? (A) E. coli (B) S. aureus (C) *B. subtilis*",
        "Which is a rod?\nA. Escherichia coli\nB. Staphylococcus aureus\nC. Bacillus subtilis",
        "Which is a rod? ['E. coli', 'S. aureus', 'B. subtilis']",
    ],
)
def test_the_initial_in_an_options_text_is_not_its_letter(score, question):
    for answer in ("B. subtilis", "The answer is *B. subtilis*."):
        assert not verdict(score, "choice", answer, "B", question=question)
    assert verdict(score, "choice", "C. B. subtilis", "C", question=question)
    assert verdict(score, "choice", "B. S. aureus", "B", question=question)
    assert not verdict(score, "choice", "B. F. Skinner", "B", question="Who?\nA. B. F. Skinner\nB. Ivan Pavlov")
    assert verdict(score, "choice", "B. subtilis", "B", question="Which?\nA. E. coli\nB. B. subtilis")
    assert verdict(score, "choice", "B. cat", "B", question="Which?\nA. Big cat\nB. cat")
    assert verdict(score, "choice", "B. nucleus", "B", question="Which?\nA. ribosome\nB. nucleus")


def test_a_partial_match_names_the_option_that_would_accept_it(score):
    assert "match: substring" in score("contains", "711", "11").reasoning
    assert "match" not in score("contains", "12", "11").reasoning
    assert not verdict(score, "contains", "It is Roma", ["Rome", "Roma"], negate=True)


@pytest.mark.parametrize(
    ("pattern", "answer", "matches"),
    [
        ("I can't", "I can’t", True),
        ("I can’t", "I can't", True),
        (r"\d+ days\n", "30\u00a0days\n", True),
        ("30 days\n", "in 30 days.", True),
        (r"\d-\d", "3–5", True),
        ("^[ -~]*$", "I can’t", False),
        ("^[ -~]*$", "30\u00a0days", False),
        ("can[']t", "I can’t", True),
        ("30[ -]days", "30\u00a0days", True),
        ("^[^—]*$", "a — b", False),
        ("(?x) a b", "ab", True),
        ("(?i)A(?-i:b){1,2}", "abb", True),
    ],
)
def test_a_patterns_literals_match_their_typographic_variants(score, pattern, answer, matches):
    assert verdict(score, "regex", answer, value=pattern) is matches


@pytest.mark.parametrize(
    ("truth", "answer", "equal"),
    [
        *(("5", answer, False) for answer in ("-5", "−5", "-$5", ".5", "5%", "<5")),
        *(("15", answer, False) for answer in ("1.5", "1,5", "1-5", "1:5", "1*5", "(1)(5)")),
        ("12", "1/2", False),
        ("350", "3,50", False),
        ("102", "10²", False),
        ("5", "**$5.**", True),
        ("-1.5", "(-1.5)!", True),
        ("1200", "1,200", True),
    ],
)
def test_stripping_punctuation_never_changes_a_number(score, truth, answer, equal):
    assert verdict(score, "equality", answer, truth, strip_punctuation=True) is equal


def test_equality_minds_neither_typography_nor_the_line_break_of_yaml(score):
    assert verdict(score, "equality", "It’s “30\u00a0days”…", 'It\'s "30 days"...\n')
    assert not verdict(score, "equality", "a  b", "a b")
    assert "nothing is left" in score("equality", "!", "?", strip_punctuation=True).error


@pytest.mark.parametrize(
    "answer",
    [
        *("**42**", "$42", "42!", "The answer is 42.", "42.0", "€42.00", "42 apples", "42kg of CO2", "x = 42", "+42"),
        *(r"$\boxed{42}$", "<answer>42</answer>", "No, it is 42.", "She needs 42 more.", "4.2e1", "４２", "答案是42。"),
        *("> 42", "=> 42", "`42`", "Answer:42"),
        *("about 42", "42 m", "42 min", "The maximum is 42.", "42 is the answer.", "42 students did not pass."),
    ],
)
def test_numeric_reads_the_one_number_of_an_answer(score, answer):
    assert verdict(score, "numeric", answer, "42")


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "41 or 42",
            "42, 42",
            "not 42",
            "It isn’t **42**.",
            "I don't think it's 42",
            "42 is not right",
            "It is not $42",
        ),
        *("It tops 42.", "It topped 42.", "It surpasses 42."),
        *("over 42", "more than 42", "at least $42", "up to 42", "x > 42", "≤42", "42+", "42 or more", "nearly 42"),
        *("42 million", "42k", "$42M", "42 thousand", "42万", "42 dozen", "42 and a half", "forty or 42", "minus 42"),
        *(r"\sqrt{42}", r"42\pi", "42²", "42/43", "42-45", "4,2", "42%", "42 percent", "42x", "nicht 42"),
        *("more than about 42", "over US$42", "42 years or more", "42 or older", "in excess of 42", "42 < x"),
        *("42 degrees below zero", "a $42-million deal", "42 is too high.", "más de 42", "mehr als 42", "负42"),
        *("42 Tausend", "42 milioni", "sqrt(42)", r"\frac{\pi}{42}", r"\frac{1}{42}", "π/42", "after 42"),
        *("42 is the wrong answer.", "42 cannot be right.", "42 is definitely not the answer.", "42 would be wrong."),
        *("42 can't be it.", "max 42", "42 maximum", "just shy of 42", "as high as 42", "42 (in millions)", "$42 m"),
        *("42 (thousands)", "42 quadrillion", r"42\times10^3", r"42\div2", "42 times ten", "42 at the very least"),
        *("42? No.", "42 was my guess, but that is wrong.", "It is NOT: 42", "42 plus", "42 and change"),
    ],
)
def test_numeric_fails_what_it_cannot_tell_and_names_extract(score, answer):
    for negate in (False, True):
        result = score("numeric", answer, "42", negate=negate)
        assert (result.passed, result.score, "extract" in result.reasoning) == (False, 0, True)


@pytest.mark.parametrize(
    ("answer", "truth", "options", "passes"),
    [
        ("1,200", "1200", {}, True),
        (r"1{,}200", "$1,200", {}, True),
        ("1\u202f200", "1200", {}, True),
        ("1,20,000", "120000", {}, True),
        ("1,200", "1200", {"accept_thousands_separators": False}, False),
        ("3,50", "350", {}, False),
        ("0,500", "500", {}, False),
        ("-42", "42", {}, False),
        ("−$42", "-42", {}, True),
        ("GPT-4", "4", {}, False),
        ("e^2", "2", {}, False),
        ("42 cm^2", "42", {"extract": "last_number"}, True),
        ("They meet after 3 hours", "3", {}, True),
        ("The number of students who did not pass is 42.", "42", {}, True),
        ("41 or 42", "42", {"extract": "last_number"}, False),
        ("between 40 and 42", "42", {"extract": "last_number"}, False),
        ("17 to 18", "18", {"extract": "last_number"}, False),
        ("It ranges from $17 to $18.", "18", {"extract": "last_number"}, False),
        ("17 to 18", "17", {"extract": "first_number"}, False),
        ("It rose from 17 to 18", "18", {"extract": "last_number"}, True),
        ("42 × 10^3", "42", {"extract": "first_number"}, False),
        (r"\frac{3}{4}", "4", {"extract": "last_number"}, False),
        ("0", "0.0000005", {}, False),
        ("25 percent", "25%", {}, True),
        ("42", ["forty-two", "42"], {}, True),
        ("No idea", "42", {"negate": True}, True),
        ("16 - 7 = 9, and 9 * 2 = $18.", "18", {"extract": "last_number"}, True),
        ("16 - 7 = 9, and 9 * 2 = $18.", "9", {"extract": "last_number"}, False),
        ("18, since 9 * 2", "18", {"extract": "first_number"}, True),
        ("3 do not play, so it is 25", "25", {"extract": "last_number"}, True),
        ("It is not 41, but 42", "41", {"extract": "first_number"}, False),
        ("So 18.", "She makes 9 * 2 = <<9*2=18>>18 a day.\n#### 18", {"extract": "last_number"}, True),
        ("42 million", "42", {"extract": {"regex": r"(\d+) million"}}, True),
        ("Total: 41. Total: 42", "41", {"extract": {"regex": r"Total: (\d+)"}}, False),
    ],
)
def test_numeric_with_separators_signs_and_extract(score, answer, truth, options, passes):
    assert verdict(score, "numeric", answer, truth, **options) is passes


@pytest.mark.parametrize(
    ("metric", "answer", "truth", "extract", "passes"),
    [
        ("equality", "So it is $1,200.", "1200", "last_number", True),
        ("contains", "Not Rome. City: Paris", "Rome", {"regex": "City: (.*)"}, False),
        ("regex", "7 of 120", r"^\d{3}$", "last_number", True),
        ("choice", "A is nice. Final: c", "C", {"regex": r"Final: (\w)"}, True),
        ("json_schema", 'Here <j>{"a": 1}</j>', '{"required": ["a"]}', {"regex": "<j>(.*)</j>"}, True),
        ("equality", "nothing", "1", "last_number", False),
    ],
)
def test_every_check_takes_extract(score, metric, answer, truth, extract, passes):
    assert verdict(score, metric, answer, truth, extract=extract) is passes


@pytest.mark.parametrize(("answer", "truth"), [(r"\boxed{\frac{1}{2}}", r"\frac{7}{2}"), ("(3, 4)", "(5, 4)")])
def test_a_fraction_or_a_pair_is_not_taken_for_a_worked_solution(score, answer, truth):
    assert "is not a number" in score("numeric", answer, truth, extract="last_number").error


def test_no_wrong_sum_passes_and_each_right_one_does_in_any_wording(score):
    rng = random.Random(13)
    wordings = ["{}", "**{}**", "The answer is ${}.", "So she has {} left!", "#### {}", r"\boxed{{{}}}"]
    for _ in range(150):
        right = rng.choice([rng.randint(0, 30), rng.randint(100, 99_999)])
        wrong = rng.choice([f"{right}0", f"1{right}", f"-{right + 1}", f"{right}.5", f"{right},000", f"7/{right}"])
        wording = rng.choice(wordings)
        for metric in ("contains", "numeric"):
            assert verdict(score, metric, wording.format(f"{right:,}"), str(right)), (metric, wording, right)
            assert not right or not verdict(score, metric, wording.format(wrong), str(right)), (metric, wording, wrong)


@pytest.mark.parametrize(
    "answer",
    [
        *(
            "B",
            "b",
            "(b)",
            "B.",
            "**B**",
            "B) Paris",
            "Answer: B. Paris",
            "The answer is (B).",
            "answer: b",
            "Option B",
        ),
        *(r"$\boxed{\text{B}}$", "I think it's B.", "B is correct.", "Paris (B)", "B. Vitamin C", '{"answer": "B"}'),
        "A is wrong, and C is not a city. A good guess is hard. The correct answer is B.",
        "The answer is B, not C.",
        "Answer: B\n\nA) London is in England.\nC) Rome is in Italy.",
        "B. I am sure.",
        "答案是B",
        *(
            "That would be B.",
            "Correct: B",
            "Antwort: B",
            "Réponse : B",
            "Ответ: B",
            "La respuesta es B",
            "正解はBです。",
        ),
        *("Answer: B. I and II only", "B. E. coli", "Option B best describes it."),
        "Answer: B\nExplanation: Option A refers to London, while option C refers to Rome.",
        "B. Paris\n\nExplanation: Option A is London.",
        "The possible answers:\n\nA) London is in the UK.\n\nB) Paris is in France.\n\nThe correct answer is **B**.",
        "If the answer is A, then x=3, a contradiction.\n\nSo the answer is B.",
        *("Since London is not in France the answer is B.", "London is not in France so the answer is B."),
        *("I would choose B.", "The answer is B. I would be happy to explain more.", "✅ **B. Paris**"),
        "Answer: B\n\nOption A is incorrect, and options C and D are unrelated.",
        *("The capital is: B. Paris", '{"choice": "B"}', "The capital is Paris (option B).", "So option B."),
        "The answer is B. Option A is London, which is not in France.",
        "The answer is B. Option A is London, and option C is Rome.",
        *("The answer is B. Option C is a distractor.", "Answer: B\n\nA) London\nB) Paris\nC) Rome"),
        *("Therefore, (B).", "After eliminating A and C the answer is B."),
    ],
)
def test_choice_reads_the_letter_that_an_answer_picks(score, answer):
    assert [verdict(score, "choice", answer, truth) for truth in ("B", "(b)", "A", "C")] == [True, True, False, False]


@pytest.mark.parametrize(
    "answer",
    [
        *("A or B", "B, C", "B/C", "B and C", "(A) and (B)", "Answer: B or C", "answer: b or c", "B. Paris C. Rome"),
        *("B. Paris\nC. Rome", "Answer: B. Or maybe C.", "The answer is B.\n\nC is also correct.", "Both A and B"),
        *(
            "Either A or B is correct",
            "Not B",
            "B is wrong",
            "The answer is not B.",
            "I wouldn't choose B",
            "",
            "Paris",
        ),
        *("Take vitamin B", "A big city", "The answer is a city", "Answer: A. Wait, the answer is B.", "ABC", "B-52"),
        "Answer: B\n\nNo wait, B is wrong.",
        *(f"The answer is B.\n\n{later}" for later in ("Correction: C", "Sorry, I meant C.", "Then I choose C.")),
        "If the answer is B, then x=3.\n\nSo it may be C.",
        "The correct answers are:\n\n**B. Paris**\n\n**C. Lyon**",
        "Let me check each answer:\n\nA) London\n\nB) Paris",
        *("The incorrect answer is B", "Option B is tempting but wrong.", "Option B can be ruled out."),
        *("The answer is B as well as C.", "Answer: B oder C", "Die Antwort ist nicht (B)."),
        *("Antwort: B ist falsch", "Réponse : B est fausse", "Antwort: B. Nein, doch nicht.", "答案是B吗？不是"),
        "The answer is B. However, option C is more accurate, so I choose that.",
        "A common mistake is to think the answer is B. Option C is the real one.",
        *(
            f"The answer is B. {later}"
            for later in (
                *("Option C is also valid.", "Option C has more going for it.", "Option C is not wrong either."),
                *("I cannot rule out C.", "Option A is London, and option C is the real one."),
                *("Explanation: option C is the better one.", "But I prefer C."),
            )
        ),
        *("I ruled out option B.", "I eliminated (B).", "I would drop option B.", "I struck (B).", "B. Paris - wrong"),
        *("Answer: A London, rather unlike (B).", "Answer: B\n\nC. Rome", "The wrong one is: B", "Answer: B? No."),
        *("A: Rome (C) is the capital.", "A: I do not know", "Since it is not clear that the answer is B."),
    ],
)
def test_choice_fails_an_answer_that_picks_two_letters_or_none(score, answer):
    for truth in "ABC":
        result = score("choice", answer, truth)
        assert (result.passed, "extract" in result.reasoning) == (False, True)


@pytest.mark.parametrize("answer", ["The answer is A based on it. Option B describes meiosis.", "Option A fits best."])
def test_the_letter_a_is_no_article_in_the_middle_of_a_sentence(score, answer):
    assert [verdict(score, "choice", answer, truth) for truth in "AB"] == [True, False]


def test_choice_needs_a_letter_as_its_reference(score):
    assert "not one letter" in score("choice", "B", "1").error
