"""A review holds for every attempt in which the agent said and did the same."""

import json

import pytest

from holodeck.analysis.reviewing import agreement, unreviewed_attempts
from holodeck.config.schema.review import Criterion
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import join, nowhere
from holodeck.runs.format import RunHead
from holodeck.runs.indexing import entry_of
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


def judged(case, score, checks, **more):
    return result(case, "passed" if score else "failed", {"bleu": score}, **more), checks


def run_of(make_run, *attempts):
    """The hashes stand for each case's checks."""
    run = make_run([each for each, _ in attempts])
    document = json.loads((make_run.folder / f"{run.id}.json").read_text()) | {"schema_version": 1}
    for stored, (each, checks) in zip(document["report"]["results"], attempts, strict=True):
        outcome = "passed" if each["passed"] else "failed"
        stored |= {"case_id": each["test_name"], "case_hash": checks, "outcome": outcome}
    return entry_of(run.id, RunHead.model_validate(document))


def test_a_review_outlasts_an_edit_of_the_checks_and_is_held_against_the_present_judge(make_run):
    old = run_of(make_run, judged("a", 1, "lenient"), judged("b", 1, "lenient"))
    new = run_of(make_run, judged("a", 0, "strict"), judged("b", 0, "strict", agent_response="Another"))
    given = [review(old, False), review(old, False).model_copy(update={"case": "b"})]
    reviews = Reviews(given, [old, new])
    waiting = unreviewed_attempts([(new, new.attempts)], reviews, {"good": GOOD})
    assert [attempt.case for _, attempt in waiting] == ["b"]
    found = agreement([old, new], reviews, "good", GOOD)
    assert ([pair.run for pair in found.pairs], found.share, found.outdated) == ([new], 1, 1)
    assert "holodeck test rescore" in join(agreement_section("good", "bleu", found, nowhere))


@pytest.mark.parametrize(
    "context",
    [{"history": [{"role": "user", "content": "Hi"}]}, {"processed_files": [{"metadata": {"path": "b.png"}}]}],
)
def test_other_files_or_history_make_another_question(make_run, context):
    plain, other = (run_of(make_run, judged("a", 1, "same", **more)) for more in ({}, context))
    assert plain.attempts[0].answer_hash != other.attempts[0].answer_hash
