"""Which cases, and why?"""

import streamlit as st
from streamlit_extras.scroll_to_element import scroll_to_element

from dashboard_app import address, loader
from dashboard_app.draw import show, show_blocks, show_empty
from dashboard_app.scene import Scene, current_scene
from holodeck.analysis.comparison import since_previous
from holodeck.analysis.listing import FAILURES_FIRST, find_attempts
from holodeck.analysis.series import off_trend
from holodeck.reports import words
from holodeck.reports.html.attempt import attempt_header, conversation, verdicts
from holodeck.reports.html.case_list import case_list
from holodeck.reports.html.paging import Page
from holodeck.reports.html.setup import setup
from holodeck.reports.html.tags import chip, heading, link, muted, notice, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError

CASES_PER_PAGE = 15
MESSAGES_PER_PAGE = 40
RUNS_OFFERED = 200

_OFF_TREND = {
    "incomplete": "This run was stopped before its last case, so it stays off the trend.",
    "subset": "This run holds only some of the cases, so it stays off the trend.",
    "superseded": "A later run replaces this one, so it stays off the trend.",
}


def draw_explorer(scene: Scene) -> None:
    if not (entry := chosen_run(scene)):
        return
    draw_run_picker(entry, scene)
    try:
        run = loader.whole_run(scene.agent, entry)
    except UnreadableRunError as error:
        show_empty("This run cannot be opened", f"{entry.id}.json: {error}.")
        return
    marks = draw_run_facts(entry, scene)
    left, right = st.columns([5, 8], gap="medium")
    with left:
        result = draw_cases(run, entry, marks)
    with right, st.container(key="detail"):
        if result:
            draw_attempt(run, result, key=digest([entry.id, result.case_id]))
        elif case := st.query_params.get("case"):
            show_empty(f"This run has no case “{case}”", "Choose one from the list.")
    if (case := st.query_params.get("case")) != st.session_state.get("scrolled-to"):
        st.session_state["scrolled-to"] = case
        if case:
            scroll_to_element("detail", alignment="start")


def chosen_run(scene: Scene) -> RunEntry | None:
    if wanted := st.query_params.get("run"):
        entry = next((run for run in scene.all_runs if run.id == wanted), None)
        if entry is None:
            latest = link(address.href("Explorer", run=None), "Open the latest run") if scene.runs else None
            show_empty(
                f"The run “{wanted}” is not here", "Its file was deleted, renamed or never copied here. ", latest
            )
        return entry
    if not scene.runs:
        show_empty("No run matches these filters", "Loosen one of them, or clear them all.")
        return None
    # Named in the address, so that the link still shows this run when there is a newer one.
    left_out = off_trend(scene.all_runs)
    entry = next((run for run in reversed(scene.runs) if run.id not in left_out), scene.runs[-1])
    st.query_params["run"] = entry.id
    return entry


def draw_run_picker(entry: RunEntry, scene: Scene) -> None:
    offered = {run.id: run for run in sorted({entry, *scene.runs[-RUNS_OFFERED:]}, key=lambda run: run.created_at)}
    labels: dict[str, str] = {}
    for run in reversed(offered.values()):
        label = f"{words.when(run.created_at)} UTC · {words.percent(run.tally.pass_rate)} · {words.setup_name(run)}"
        labels[run.id] = words.one_line(f"{label} ({run.id})" if label in labels.values() else label)
    tie = address.tied("run", entry.id, str)
    st.selectbox(
        "Run", list(labels), format_func=lambda run_id: labels.get(run_id, run_id), label_visibility="collapsed", **tie
    )


def draw_run_facts(entry: RunEntry, scene: Scene) -> dict[str, str]:
    """Returns a word for each case that changed since the previous run."""
    comparison = since_previous(entry, scene.all_runs)
    note = off_trend(scene.all_runs).get(entry.id)
    counts = tag("strong", "", f"{words.outcome_counts(entry.tally)}.")
    change = muted(words.change_sentence(comparison)) if comparison else None
    show(
        tag("p", "", counts, " ", change, entry.label and chip(entry.label)),
        note and notice(_OFF_TREND[note]),
        None
        if entry in scene.runs
        else notice("The filters leave this run out. It is shown because the link names it."),
    )
    if not comparison:
        return {}
    return dict.fromkeys(comparison.regressed, "regressed") | dict.fromkeys(comparison.fixed, "fixed")


def draw_cases(run: EvalRun, entry: RunEntry, marks: dict[str, str]) -> TestResult | None:
    """Returns the attempt to show: the one that the address names, or else the first in the list."""
    outcome = st.query_params.get("outcome") or "all"
    if outcome not in ("all", *FAILURES_FIRST):
        show(notice(f"This link has outcome={outcome}, which is not one. That filter is not applied.", kind="warning"))
        outcome = "all"
    text = st.query_params.get("q", "")
    st.segmented_control(
        "Outcome",
        ["all", *FAILURES_FIRST],
        format_func=lambda name: f"{name.capitalize()} {getattr(entry.tally, name, entry.tally.total):,}",
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **address.tied("outcome", outcome, lambda name: None if name == "all" else name, case=None, cases=None),
    )
    st.text_input(
        "Search",
        placeholder="Search names, inputs, answers and tool calls",
        icon=":material/search:",
        label_visibility="collapsed",
        **address.tied("q", text, str, case=None, cases=None),
    )
    found = find_attempts(run.report.results, None if outcome == "all" else outcome, text)
    wanted = st.query_params.get("case")
    position = next((index for index, result in enumerate(found) if result.case_id == wanted), 0)
    page = Page(found, address.number("cases") or position // CASES_PER_PAGE + 1, CASES_PER_PAGE)
    candidates = (result for result in run.report.results if result.case_id == wanted) if wanted else iter(page.items)
    chosen = next(candidates, None)
    show(
        case_list(page.items, chosen, marks, lambda case: address.href("Explorer", case=case, cases=None))
        if found
        else muted("No case matches."),
        page.links(lambda number: address.href("Explorer", cases=str(number))),
    )
    return chosen


def draw_attempt(run: EvalRun, result: TestResult, key: str) -> None:
    page = Page(result.conversation, address.number("messages") or 1, MESSAGES_PER_PAGE)
    blocks = [
        *attempt_header(result),
        heading("Conversation"),
        *conversation(result, page.start, page.items),
        page.links(lambda number: address.href("Explorer", messages=str(number))),
        *verdicts(result),
    ]
    show_blocks(blocks, key=f"attempt-{key}-{page.number}")
    show_blocks(setup(run.metadata), key="setup")


draw_explorer(current_scene())
