import pytest

from holodeck.analysis.reviewing import agreement, review_score, unreviewed_attempts
from holodeck.config.schema.review import Criterion
from holodeck.runs.indexing import attempt_of
from holodeck.runs.results import Output, TestResult, ToolInvocation
from holodeck.runs.reviews import Review, Reviews
from tests.support.histories import result

YES_NO = Criterion(yes_no=True, checks="Tone")
SCALE = Criterion(scale=(1, 5), checks="Tone")


def review(run_id, case, reviewer="Ann", **answers):
    return Review(run=run_id, case=str(case), reviewer=reviewer, answers=answers)


@pytest.fixture
def judged(make_run):
    """From rows of the judge's score and each person's answer."""

    def compare(rows, criterion=YES_NO):
        outcomes = ["passed" if (score or 0) >= 0.5 else "failed" for score, *_ in rows]
        run = make_run([result(str(n), outcomes[n], {"Tone": row[0]}) for n, row in enumerate(rows)])
        given = [review(run.id, n, str(who), good=a) for n, row in enumerate(rows) for who, a in enumerate(row[1:])]
        return agreement([run], Reviews(given), "good", criterion)

    return compare


@pytest.mark.parametrize(
    ("both", "only_people", "only_judge", "neither", "share", "kappa"),
    [
        (20, 5, 10, 15, 0.7, 0.4),  # By chance .5 * .6 + .5 * .4 = .5, so (.7 - .5) / .5.
        (9, 3, 5, 3, 0.6, 3 / 23),  # By chance .6 * .7 + .4 * .3 = .54, so .06 / .46.
        (2, 0, 0, 1, 1, 1),
        (0, 2, 2, 0, 0, -1),
        (9, 0, 1, 0, 0.9, 0),  # A judge that passes everything agrees only by chance.
        (3, 0, 0, 0, 1, None),
        (0, 0, 0, 3, 1, None),
    ],
)
def test_kappa_is_the_agreement_beyond_chance(judged, both, only_people, only_judge, neither, share, kappa):
    found = judged([(1, True)] * both + [(0, True)] * only_people + [(1, False)] * only_judge + [(0, False)] * neither)
    assert (found.share, found.kappa) == pytest.approx((share, kappa))
    assert len(found.pairs) == both + only_people + only_judge + neither
    verdicts = [(pair.people_pass, pair.judge_passes) for pair in found.disagreements]
    assert verdicts == [(True, False)] * only_people + [(False, True)] * only_judge


def test_people_pass_an_attempt_when_their_mean_is_above_the_middle(judged):
    found = judged([(1, 5, 2), (1, 1, 4), (1, 3), (1, 1, 5), (0, 4)], SCALE)
    assert [(pair.attempt.case, pair.people_pass) for pair in found.pairs] == [("0", True), ("1", False), ("4", True)]
    assert [pair.attempt.case for pair in found.disagreements] == ["1", "4"]


def test_a_tie_a_broken_judge_and_an_unreviewed_attempt_give_no_pair(judged):
    found = judged([(1, True, False), (None, False), (1,), (1, 4)])
    assert (found.pairs, found.share, found.kappa) == ([], None, None)


def test_a_score_without_a_threshold_is_no_verdict(make_run):
    unjudged = result("0", "passed", {"Tone": 0.1, "bleu": 1})
    unjudged["metric_results"][0] |= {"threshold": None, "passed": None}
    run = make_run([unjudged, result("1", "failed", {"Tone": 0.1})])
    found = agreement([run], Reviews([review(run.id, case, good=False) for case in "01"]), "good", YES_NO)
    assert ([pair.attempt.case for pair in found.pairs], found.share) == (["1"], 1)


def test_the_judges_verdict_is_its_own_not_the_attempts(make_run):
    run = make_run([result("0", "failed", {"Tone": 0.9, "bleu": 0}), result("1", "passed", {"bleu": 1})])
    found = agreement([run], Reviews([review(run.id, case, good=True) for case in "01"]), "good", YES_NO)
    assert [(pair.attempt.case, pair.judge_passes) for pair in found.pairs] == [("0", True)]


@pytest.mark.parametrize(
    ("criterion", "given", "score"),
    [
        (SCALE, [2, 5, None], 3.5),
        (SCALE, [4, 9, True, "3"], 4),
        (Criterion(scale=(0, 2)), [0], 0),
        (YES_NO, [True, False, False, False, 1], 0.25),
        (YES_NO, [], None),
        (Criterion(choices=["1", "2"]), ["1"], None),
    ],
)
def test_a_score_is_the_mean_of_the_answers_that_fit_the_criterion_today(criterion, given, score):
    reviews = [review("r", 0, **({} if answer is None else {"good": answer})) for answer in given]
    assert review_score(reviews, "good", criterion) == score


def test_an_answer_waits_until_every_criterion_is_scored_and_the_newest_run_comes_first(make_run):
    old, new = make_run("p"), make_run("pfbp")
    reviews = Reviews(
        [
            review(new.id, "case 0", "Ann", correct=False, quality=1),
            review(new.id, "case 1", "Ann", correct=True),
            review(new.id, "case 3", "Ann", correct=True),
            review(new.id, "case 3", "Bo", quality=5),
        ]
    )

    def queue(reviewer=None):
        found = unreviewed_attempts(
            [(run, run.attempts) for run in (old, new)], reviews, {"correct": YES_NO, "quality": SCALE}, reviewer
        )
        return [(run is new, int(attempt.case[-1])) for run, attempt in found]

    assert queue() == [(True, 1), (False, 0)]
    assert queue("ANN") == [(True, 1), (True, 3), (False, 0)]
    assert queue("Cy") == [(True, 0), (True, 1), (True, 3), (False, 0)]


@pytest.mark.parametrize(
    "differing",
    [
        {"tool_invocations": [ToolInvocation(name="get_order", result="lost")]},
        {"outputs": [Output(name="page", kind="shot", file="other.png")]},
        {"retrieval_context": ["Refunds take a week."]},
    ],
)
def test_the_same_reply_to_other_evidence_is_another_answer(differing):
    call = ToolInvocation(name="get_order", result="sent")
    one = TestResult(test_input="Where is it?", passed=True, agent_response="On its way.", tool_invocations=[call])
    assert attempt_of(one).answer_hash != attempt_of(one.model_copy(update=differing)).answer_hash


def test_the_same_reply_to_an_edited_attachment_is_another_answer():
    attached = [{"metadata": {"path": "invoice.pdf", "size_bytes": 10}}]
    one, other = (TestResult(test_input="Sum?", passed=True, processed_files=attached, case_hash=each) for each in "ab")
    assert attempt_of(one).answer_hash != attempt_of(other).answer_hash
