"""A queue of attempts for people to score, and how far the judges agree with them."""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.cause_tags import draw_cause_tags
from dashboard_app.components.draw import show, show_empty, show_mistake, show_unreadable
from dashboard_app.components.readers import PageReader
from dashboard_app.components.review_trail import Trail, trail_of
from dashboard_app.components.reviewing import draw_review, reviewer_name
from dashboard_app.components.tile_view import read_view
from dashboard_app.context import PageContext, current_context
from holodeck.analysis.reviewing import InRun
from holodeck.api.review_queue import ReviewQueue, Waiting
from holodeck.reports import formatting
from holodeck.reports.html.conversation import Conversation
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import Html, link, muted, tag
from holodeck.reports.html.values import code
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError

MOST_MESSAGES = 60
_EXAMPLE = """review:
  quality: {scale: [1, 5]}
  correct: {yes_no: true, checks: Helpfulness}
  tone: {choices: [warm, neutral, cold]}"""


def draw_page(context: PageContext) -> None:
    """Draw the review queue, and each judge's agreement with people."""
    if not context.criteria and context.definition.problem:
        show_mistake(context.definition.problem)
        return
    if not context.criteria:
        advice = tag("p", "", muted("Declare criteria in the agent file, such as:"))
        show(tag("section", "hd-empty", tag("h2", "", "There are no review criteria yet"), advice, code(_EXAMPLE)))
        return
    reviews = ReviewQueue(context.agent, context.state, context.runs)
    scope = reviews.tile_scope(address.number("tile"), st.query_params.get("part", ""), read_view())
    if scope:
        everything = link(address.href("Review", tile=None, part=None, run=None), "Show all that are waiting")
        show(tag("p", "", muted("Only the attempts that the dashboard's tile counted. "), everything))
    is_mine = st.query_params.get("queue") == "mine"
    waiting = reviews.waiting(scope, reviewer_name(context) if is_mine else None)
    shown = None
    if context.all_runs:
        binding = address.bind_query("queue", is_mine, lambda on: "mine" if on else None)
        st.toggle("Include attempts that only others have scored", **binding)
        shown = draw_queue(context, reviews, waiting)
    reviewer = reviewer_name(context) if context.visitor.may("user") else None
    for name, evaluation, agreement in reviews.agreements(reviewer, waiting, shown):
        show(agreement_section(name, evaluation, agreement, address.href))


def draw_queue(context: PageContext, reviews: ReviewQueue, waiting: Waiting) -> InRun | None:
    """Draw the next attempt that is waiting, beside the form that scores it, and return it."""
    trail = trail_of(context)
    chosen = trail.choose(waiting)
    if not chosen:
        draw_end(waiting, trail)
        return None
    run, attempt = chosen
    try:
        result = reviews.result(run, attempt.key)
    except UnreadableRunError as error:
        show_unreadable(run, error)
        st.button("Skip", on_click=trail.move_on)
        return None
    left, right = st.columns([8, 5], gap="medium")
    with left:
        draw_attempt(run, result, key=digest([run.id, attempt.key]))
    with right, st.container(border=True):
        show(progress_line(waiting, attempt.answer_hash))
        draw_review(context, run, attempt.key, trail)
        draw_cause_tags(context, run, attempt.key)
    return chosen


def draw_end(waiting: Waiting, trail: Trail) -> None:
    """Say that the queue has run out, and offer the ways back into it."""
    if waiting.count:
        show_empty(f"You have skipped the {waiting.count:,} that are left", done_text(waiting))
    else:
        show_empty("Nothing is waiting", done_text(waiting))
    with st.container(horizontal=True):
        if waiting.count:
            st.button("Start again", on_click=trail.start_again)
        if trail.passed:
            st.button("Previous", on_click=trail.go_back)


def done_text(waiting: Waiting) -> str:
    """Say how many attempts have every score."""
    return f"{waiting.done:,} of {waiting.total:,} done"


def progress_line(waiting: Waiting, answer_hash: str) -> list[Html]:
    """Say how far the queue has come, and how many attempts a review of this answer settles."""
    lines = [tag("p", "hd-row", tag("strong", "", f"{waiting.count:,} waiting"), muted(done_text(waiting)))]
    if len(waiting.answers) < waiting.count:
        text = f"They hold {formatting.count(len(waiting.answers), 'different answer')}."
        alike = len(waiting.answers.get(answer_hash, ()))
        if alike > 1:
            text += f" This one was given {alike:,} times, and one review counts for all."
        lines.append(tag("small", "", text))
    return lines


def draw_attempt(run: RunEntry, result: TestResult, key: str) -> None:
    """Draw the conversation without its outcome and scores, which would sway the reviewer."""
    about = f"{formatting.setup_name(run)}, {formatting.when(run.created_at)} UTC"
    if any(other.repeat > 1 for other in run.attempts):
        about += f", repeat {result.repeat}"
    scores = link(
        address.href("Explorer", run=run.id, case=result.case_id, repeat=str(result.repeat)), "See its scores"
    )
    name = tag("h2", "", formatting.one_line(result.case_id, 300))
    title = tag("header", "hd-attempt", name, tag("p", "", muted(f"{about} · ", scores)))
    reader = PageReader(key)
    chat = Conversation(result, reader, with_verdicts=False).stretch(0, MOST_MESSAGES)
    more = muted()
    if len(result.conversation) > MOST_MESSAGES:
        more = muted("The rest is in the Explorer.")
    show(title, chat, more)
    reader.open_wanted_text()


draw_page(current_context())
