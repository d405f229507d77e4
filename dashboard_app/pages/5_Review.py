"""A queue of attempts for people to score, and how far the judges agree with them."""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show, show_blocks, show_empty, show_mistake
from dashboard_app.components.reviewing import draw_review, reviewer_name
from dashboard_app.components.tile_view import read_view
from dashboard_app.context import PageContext, current_scene
from holodeck.api.review_queue import ReviewQueue, first_not_skipped
from holodeck.reports import formatting
from holodeck.reports.html.attempt import conversation
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import link, muted, tag
from holodeck.reports.html.values import code
from holodeck.runs.identity import digest
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.scope import Scope

MOST_MESSAGES = 60
_EXAMPLE = """review:
  quality: {scale: [1, 5]}
  correct: {yes_no: true, checks: Helpfulness}
  tone: {choices: [warm, neutral, cold]}"""


def draw_page(context: PageContext) -> None:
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
    is_mine = st.query_params.get("queue") == "mine"
    tie = address.tied("queue", is_mine, lambda on: "mine" if on else None)
    st.toggle("Include attempts that only others have scored", **tie)
    passed_over = st.session_state.setdefault("passed-over", set())
    queue = reviews.waiting(scope, reviewer_name(context) if is_mine else None)
    chosen = first_not_skipped(queue, passed_over)
    # The attempt on screen stays, even if someone else scores it or a newer run arrives.
    if held := st.session_state.get("in-hand"):
        view, run, attempt = held
        if view == address.query() and run in context.all_runs:
            chosen = run, attempt
    if not chosen:
        show_empty("Nothing is waiting" if not queue else f"You have passed over the {len(queue):,} that are left")
        if queue:
            st.button("Start again", on_click=passed_over.clear)
        return
    run, attempt = chosen
    st.session_state["in-hand"] = address.query(), run, attempt

    def move_on() -> None:
        passed_over.add((run.id, attempt.key))
        st.session_state["in-hand"] = None

    try:
        result = reviews.result(run, attempt.key)
    except UnreadableRunError as error:
        show_empty("This run cannot be opened", f"{run.id}.json: {error}.")
        return
    left, right = st.columns([8, 5], gap="medium")
    with left:
        # Without the outcome and the scores, which would sway the reviewer.
        opened = link(
            address.href("Explorer", run=run.id, case=attempt.case, repeat=str(attempt.repeat)), "See its scores"
        )
        repeat = f", repeat {attempt.repeat}" if any(other.repeat > 1 for other in run.attempts) else ""
        about = muted(f"{formatting.setup_name(run)}, {formatting.when(run.created_at)} UTC{repeat} · ", opened)
        title = tag("header", "hd-attempt", tag("h2", "", formatting.one_line(attempt.case, 300)), tag("p", "", about))
        chat = conversation(result, 0, result.conversation[:MOST_MESSAGES], with_verdicts=False)
        more = muted("The rest is in the Explorer.") if len(result.conversation) > MOST_MESSAGES else muted()
        show_blocks([title, *chat, more], key=digest([run.id, attempt.key]))
    with right, st.container(border=True):
        show(tag("p", "", tag("strong", "", f"{len(queue):,} waiting")))
        draw_review(context, run, attempt.key, move_on)


draw_page(current_scene())
