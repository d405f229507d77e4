"""A queue of attempts for people to score, and how far the judges agree with them."""

from collections.abc import Sequence

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show, show_blocks, show_empty, show_mistake
from dashboard_app.components.reviewing import draw_review, reviewer_name
from dashboard_app.components.tile_view import read_view
from dashboard_app.context import PageContext, current_scene
from holodeck.analysis.reviewing import agreement, waiting
from holodeck.reports import formatting
from holodeck.reports.html.attempt import conversation
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import link, muted, tag
from holodeck.reports.html.values import code
from holodeck.runs.identity import digest
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.board import scopes
from holodeck.tiles.scope import MOST_RUNS, Row, Scope, Sources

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
    sources = context.sources
    runs = sources.runs
    if scope := tile_scope(context, sources):
        everything = link(address.href("Review", tile=None, part=None, run=None), "Show all that are waiting")
        show(tag("p", "", muted("Only the attempts that the dashboard's tile counted. "), everything))
    if context.all_runs:
        draw_queue(context, scope.rows() if scope else [(run, run.attempts) for run in runs[-MOST_RUNS:]])
    for name, criterion in context.criteria.items():
        if criterion.checks:
            show(
                agreement_section(
                    name, criterion.checks, agreement(runs, context.state.reviews, name, criterion), address.href
                )
            )


def tile_scope(context: PageContext, sources: Sources) -> Scope | None:
    """What the tile that led here reads."""
    block, number = context.definition.dashboard, address.number("tile")
    if not block or not number or number > len(tiles := [tile for _, _, tile in block.placed()]):
        return None
    scope = scopes(block, sources, read_view())(tile := tiles[number - 1])
    return scope.split(tile.split).get(st.query_params.get("part", ""), scope)


def draw_queue(context: PageContext, rows: Sequence[Row]) -> None:
    is_mine = st.query_params.get("queue") == "mine"
    tie = address.tied("queue", is_mine, lambda on: "mine" if on else None)
    st.toggle("Include attempts that only others have scored", **tie)
    passed_over = st.session_state.setdefault("passed-over", set())
    queue = list(waiting(rows, context.state.reviews, context.criteria, reviewer_name(context) if is_mine else None))
    ahead = [(run, attempt) for run, attempt in queue if (run.id, attempt.key) not in passed_over]
    # The attempt on screen stays, even if someone else scores it or a newer run arrives.
    if held := st.session_state.get("in-hand"):
        view, run, attempt = held
        ahead[:0] = [(run, attempt)] if view == address.query() and run in context.all_runs else []
    if not (chosen := next(iter(ahead), None)):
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
        results = context.agent.whole_run(run).report.results
    except UnreadableRunError as error:
        show_empty("This run cannot be opened", f"{run.id}.json: {error}.")
        return
    result = next(result for result in results if (result.case_id, result.repeat) == attempt.key)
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
