"""A queue of attempts for people to score, and how far the judges agree with them."""

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.draw import show, show_blocks, show_empty
from dashboard_app.reviewing import draw_review, reviewer_name
from dashboard_app.scene import Scene, current_scene
from holodeck.analysis.reviewing import agreement, waiting
from holodeck.analysis.series import current
from holodeck.reports import words
from holodeck.reports.html.attempt import conversation
from holodeck.reports.html.review import agreement_section
from holodeck.reports.html.tags import link, muted, notice, tag
from holodeck.reports.html.values import code
from holodeck.runs.entry import Attempt, RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.tile import MOST_RUNS

MOST_MESSAGES = 60
_EXAMPLE = """review:
  quality: {scale: [1, 5]}
  correct: {yes_no: true, checks: Helpfulness}
  tone: {choices: [warm, neutral, cold]}"""


def draw_page(scene: Scene) -> None:
    if not scene.criteria:
        show_empty("There is nothing to score by yet", "Declare criteria in the agent file, such as:")
        show(code(_EXAMPLE), scene.definition.problem and notice(scene.definition.problem, kind="error"))
        return
    standing = set(current(scene.all_runs))
    runs = [run for run in scene.runs if run in standing]
    if scene.all_runs:
        draw_queue(scene, runs[-MOST_RUNS:])
    for name, criterion in scene.criteria.items():
        if criterion.checks:
            show(
                agreement_section(name, criterion.checks, agreement(runs, scene.reviews, name, criterion), address.href)
            )


def draw_queue(scene: Scene, runs: list[RunEntry]) -> None:
    is_mine = st.query_params.get("queue") == "mine"
    tie = address.tied("queue", is_mine, lambda on: "mine" if on else None)
    st.toggle("Include attempts that only others have scored", **tie)
    passed_over = st.session_state.setdefault("passed-over", set())
    queue = list(waiting(runs, scene.reviews, scene.criteria, reviewer_name(scene) if is_mine else None))
    ahead = [(run, attempt) for run, attempt in queue if (run.id, attempt.key) not in passed_over]
    if st.query_params.get("case") and st.query_params.get("run"):
        if not (chosen := named_attempt(scene)):
            show_empty("That attempt is not here", link(address.href("Review", run=None), "Go to the queue"))
            return
    elif not (chosen := next(iter(ahead), None)):
        show_empty("Nothing is waiting" if not queue else f"You have passed over the {len(queue):,} that are left")
        if queue:
            st.button("Start again", on_click=passed_over.clear)
        return
    run, attempt = chosen

    def move_on(_action: str) -> None:
        passed_over.add((run.id, attempt.key))
        address.go(run=None)

    try:
        results = loader.whole_run(scene.agent, run).report.results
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
        about = muted(f"{words.setup_name(run)}, {words.when(run.created_at)} UTC · ", opened)
        title = tag("header", "hd-attempt", tag("h2", "", words.one_line(attempt.case, 300)), tag("p", "", about))
        chat = conversation(result, 0, result.conversation[:MOST_MESSAGES], with_verdicts=False)
        more = muted("The rest is in the Explorer.") if len(result.conversation) > MOST_MESSAGES else muted()
        show_blocks([title, *chat, more], key=digest([run.id, attempt.key]))
    with right, st.container(border=True):
        show(tag("p", "", tag("strong", "", f"{len(queue):,} waiting"), data_waiting=""))
        draw_review(scene, run, attempt.key, move_on)


def named_attempt(scene: Scene) -> tuple[RunEntry, Attempt] | None:
    key = st.query_params["case"], address.number("repeat") or 1
    runs = (run for run in scene.all_runs if run.id == st.query_params["run"])
    return next(((run, attempt) for run in runs for attempt in run.attempts if attempt.key == key), None)


draw_page(current_scene())
