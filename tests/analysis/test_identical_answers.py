"""A review holds for every attempt in which the agent said and did the same."""

from holodeck.analysis.reviewing import agreement, unreviewed_attempts
from holodeck.config.schema.review import Criterion
from holodeck.runs.reviews import Review, Reviews
from tests.support.histories import result

GOOD = Criterion(yes_no=True, checks="bleu")


def refund(order, reply="Done.", **more):
    call = {"name": "refund", "args": {"order": order}}
    return [result("a", agent_response=reply, tool_calls=["refund"], tool_invocations=[call], **more)]


def review(run, good, reviewer="Ann"):
    return Review(run=run.id, case="a", reviewer=reviewer, answers={"good": good})


def test_only_another_reply_tool_call_or_question_waits_again(make_run):
    same = [make_run(refund(7)), make_run(refund(7))]
    others = [make_run(refund(8)), make_run(refund(7, "No.")), make_run(refund(7, test_input="Another question"))]
    runs = [*same, *others]
    reviews = Reviews([review(same[0], True)], runs)
    waiting = unreviewed_attempts([(run, run.attempts) for run in runs], reviews, {"good": GOOD})
    assert [run for run, _ in waiting] == others[::-1]


def test_a_persons_review_of_the_attempt_itself_outranks_a_later_one_of_its_twin(make_run):
    runs = [make_run(refund(7)) for _ in range(3)]
    reviews = Reviews([review(runs[0], True), review(runs[1], False)], runs)
    held = [[each.answers["good"] for each in reviews.of(run)["a", 1]] for run in runs]
    assert held == [[True], [False], [False]]
    assert reviews.given_on(runs[2]) == {}


def test_an_answer_counts_once_in_the_agreement_whichever_run_each_person_saw(make_run):
    runs = [make_run(refund(7)) for _ in range(3)]
    agreeing = Reviews([review(runs[0], True), review(runs[1], True, "Bo")], runs)
    assert len(agreement(runs, agreeing, "good", GOOD).pairs) == 1
    split = agreement(runs, Reviews([review(runs[0], True), review(runs[1], False, "Bo")], runs), "good", GOOD)
    assert (split.pairs, split.ties) == ([], 1)
