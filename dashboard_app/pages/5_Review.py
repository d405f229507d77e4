"""A queue of attempts for people to score, and how far the judges agree with them."""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show, show_blocks, show_empty, show_mistake
from dashboard_app.components.reviewing import draw_review, reviewer_name
from dashboard_app.components.tile_view import read_view
from dashboard_app.context import PageContext, current_context
from holodeck.api.review_queue import ReviewQueue, first_not_skipped
from holodeck.reports import formatting
from holodeck.reports.html.attempt import conversation
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import link, muted, tag
from holodeck.reports.html.values import code
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.scope import Scope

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
        show(tag("section", "hd-empty", tag("h2", "", "There is nothing to score by yet"), advice, code(_EXAMPLE)))
        return
    reviews = ReviewQueue(context.agent, context.state, context.runs)
    scope = reviews.tile_scope(address.number("tile"), st.query_params.get("part", ""), read_view())
    if scope:
        everything = link(address.href("Review", tile=None, part=None, run=None), "Show all that are waiting")
        show(tag("p", "", muted("Only the attempts that the dashboard's tile counted. "), everything))
    if context.all_runs:
        draw_queue(context, reviews, scope)
    for name, evaluation, agreement in reviews.agreements():
        show(agreement_section(name, evaluation, agreement, address.href))


def draw_queue(context: PageContext, reviews: ReviewQueue, scope: Scope | None) -> None:
    """Draw the next attempt that is waiting, beside the form that scores it."""
    is_mine = st.query_params.get("queue") == "mine"
    binding = address.bind_query("queue", is_mine, lambda on: "mine" if on else None)
    st.toggle("Include attempts that only others have scored", **binding)
    skipped = st.session_state.setdefault("skipped-attempts", set())
    reviewer = reviewer_name(context) if is_mine else None
    queue = reviews.waiting(scope, reviewer)
    chosen = first_not_skipped(queue, skipped)
    # The attempt on screen stays, even if someone else scores it or a newer run arrives.
    held = st.session_state.get("attempt-on-screen")
    if held:
        view, run, attempt = held
        if view == address.query() and run in context.all_runs:
            chosen = run, attempt
    if not chosen:
        if queue:
            show_empty(f"You have passed over the {len(queue):,} that are left")
            st.button("Start again", on_click=skipped.clear)
        else:
            show_empty("Nothing is waiting")
        return
    run, attempt = chosen
    st.session_state["attempt-on-screen"] = address.query(), run, attempt

    def move_on() -> None:
        skipped.add((run.id, attempt.key))
        st.session_state["attempt-on-screen"] = None

    try:
        result = reviews.result(run, attempt.key)
    except UnreadableRunError as error:
        show_empty("This run cannot be opened", f"{run.id}.json: {error}.")
        return
    left, right = st.columns([8, 5], gap="medium")
    with left:
        draw_attempt(run, result, key=digest([run.id, attempt.key]))
    with right, st.container(border=True):
        show(tag("p", "", tag("strong", "", f"{len(queue):,} waiting")))
        draw_review(context, run, attempt.key, move_on)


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
    chat = conversation(result, 0, result.conversation[:MOST_MESSAGES], with_verdicts=False)
    more = muted()
    if len(result.conversation) > MOST_MESSAGES:
        more = muted("The rest is in the Explorer.")
    show_blocks([title, *chat, more], key=key)


draw_page(current_context())
