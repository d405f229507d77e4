"""Which cases, and why?"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.components.attempt_views import Target, bring_into_view, draw_views
from dashboard_app.components.cause_tags import draw_cause_tags
from dashboard_app.components.causes import draw_cause_filter, draw_grouped, draw_grouping
from dashboard_app.components.counted import draw_counted_list, read_counted
from dashboard_app.components.draw import offer_reports, show, show_blocks, show_empty, show_unreadable
from dashboard_app.components.extra_attempts import draw_interrupted, draw_retests
from dashboard_app.components.outcome_filter import DROPPED_BY_A_FILTER, draw_outcome_filter
from dashboard_app.components.readers import ExplorerReader
from dashboard_app.components.reviewing import draw_review
from dashboard_app.components.save_as_case import draw_save_as_case
from dashboard_app.components.search_all import draw_search_of_all_runs
from dashboard_app.components.sharing import draw_sharing
from dashboard_app.components.went_wrong import beside_a_pass
from dashboard_app.context import PageContext, current_context, run_labels
from holodeck.analysis.case_history import case_history
from holodeck.analysis.series import newer_than
from holodeck.analysis.settled import other_confirmation, retested_copies
from holodeck.analysis.wrong_calls import wrong_calls
from holodeck.api.attempt_lists import find_attempts
from holodeck.api.counterparts import passing_counterpart
from holodeck.reports import formatting, retests
from holodeck.reports.html.attempt import attempt_header, verdicts
from holodeck.reports.html.blame import cause_lines
from holodeck.reports.html.case_history import history_strip
from holodeck.reports.html.case_list import case_list, case_row
from holodeck.reports.html.counted import counted_header
from holodeck.reports.html.outputs import records
from holodeck.reports.html.overview import compare_href
from holodeck.reports.html.paging import Page
from holodeck.reports.html.retests import finding_line, retest_notes
from holodeck.reports.html.search_results import snippet_line
from holodeck.reports.html.setup import setup
from holodeck.reports.html.tags import Html, chip, heading, join, link, muted, notice, tag
from holodeck.reports.search import Search
from holodeck.reports.verdicts import verdict_sentence
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.results import CUT_SHORT, TestResult
from holodeck.runs.reviews import AttemptKey
from holodeck.runs.store import UnreadableRunError
from holodeck.tiles.selection import CountedAttempt

CASES_PER_PAGE = 15

Marks = Callable[[TestResult], list[str]]

_OFF_TREND = {
    "branch": "This run is of another branch, so it is off the trend. It is compared with where that branch forked.",
    "experiment": "This run was made outside CI, with uncommitted changes or on no branch, so it stays off the trend.",
    "incomplete": "This run was stopped before its last case, so it stays off the trend.",
    "subset": "This run holds only some of the cases, so it stays off the trend.",
    "superseded": "A later run replaces this one, so it stays off the trend.",
}


def draw_explorer(context: PageContext) -> None:
    """Draw the attempts that a tile's figure counted, if the address names one, or else those of a run."""
    if st.query_params.get("counted"):
        draw_counted(context)
    else:
        draw_run(context)


def draw_counted(context: PageContext) -> None:
    """Draw a figure's list of attempts, from any number of runs, beside the chosen attempt in full."""
    counted = read_counted(context)
    if not counted:
        return
    show(counted_header(counted, address.href))
    left, right = st.columns([5, 8], gap="medium")
    with left:
        chosen = draw_counted_list(counted, CASES_PER_PAGE)
    with right, st.container(key="detail"):
        target = draw_counted_attempt(chosen, context) if chosen else None
    bring_into_view(target)


def draw_counted_attempt(chosen: CountedAttempt, context: PageContext) -> Target | None:
    """Draw one of a figure's attempts, under a link to its run."""
    entry, attempt, _ = chosen
    excerpts = context.agent.excerpts(entry)
    try:
        result = excerpts.result(attempt.key)
        metadata = excerpts.outline().metadata
    except UnreadableRunError as error:
        show_unreadable(entry, error)
        return None
    to = address.href("Explorer", run=entry.id, case=attempt.case, repeat=str(attempt.repeat))
    show(tag("p", "", muted("From the run of ", link(to, f"{formatting.when(entry.created_at)} UTC"))))
    marks = [f"repeat {attempt.repeat}"] if entry.tally.has_repeats else []
    target = draw_attempt(result, marks, entry, context)
    show_blocks(setup(metadata), key="setup")
    return target


def draw_run(context: PageContext) -> None:
    """Draw the run that the address names, under the choice of run."""
    entry = chosen_run(context)
    if not entry:
        return
    draw_run_picker(entry, context)
    try:
        draw_attempts(entry, context)
    except UnreadableRunError as error:
        show_unreadable(entry, error)


def draw_attempts(entry: RunEntry, context: PageContext) -> None:
    """Draw a run's list of attempts, beside the chosen attempt in full. Raises UnreadableRunError."""
    excerpts = context.agent.excerpts(entry)
    metadata = excerpts.outline().metadata
    marks = draw_run_facts(entry, context)
    draw_interrupted(context.agent, entry)
    left, right = st.columns([5, 8], gap="medium")
    with left:
        chosen = draw_cases(context, entry, marks)
    target = None
    with right, st.container(key="detail"):
        if chosen:
            result = excerpts.result(chosen)
            target = draw_attempt(result, marks(result), entry, context)
            show_blocks(setup(metadata), key="setup")
        elif case := st.query_params.get("case"):
            show_empty(f"This run has no case “{case}”", "Choose one from the list.")
    bring_into_view(target)


def chosen_run(context: PageContext) -> RunEntry | None:
    """Return the run that the address names, or else the latest. If there is none, say why."""
    wanted = st.query_params.get("run")
    if wanted:
        entry = next((run for run in context.all_runs if run.id == wanted), None)
        if entry is None:
            advice = ["Its file was deleted, renamed or never copied here. "]
            if context.runs:
                advice.append(link(address.href("Explorer", run=None), "Open the latest run"))
            show_empty(f"The run “{wanted}” is not here", advice)
        return entry
    if not context.runs:
        show_empty("No run matches these filters", "Loosen one of them, or clear them all.")
        return None
    # Named in the address, so that the link still shows this run when there is a newer one.
    entry = (context.insights.on_trend(context.runs) or context.runs)[-1]
    st.query_params["run"] = entry.id
    return entry


def draw_run_picker(entry: RunEntry, context: PageContext) -> None:
    """Draw the choice of run, with its downloads and share links."""
    labels = run_labels(context.runs, entry)
    with st.container(horizontal=True, key="run-bar"):
        binding = address.bind_query("run", entry.id, str)
        st.selectbox("Run", list(labels), format_func=labels.__getitem__, label_visibility="collapsed", **binding)
        with st.popover("Download"):
            offer_reports(context.agent, entry)
        if context.visitor.may("admin") and loader.is_guarded():
            popover = st.popover("Share this run", key="share", on_change="rerun")
            if popover.open:
                with popover:
                    draw_sharing(context, entry)


def draw_run_facts(entry: RunEntry, context: PageContext) -> Marks:
    """Draw the run's outcomes and its change from the previous run. Return what labels its attempts."""
    comparison = context.insights.since_previous(entry)
    line = [tag("strong", "", f"{formatting.outcome_counts(entry.tally)}."), " "]
    moved: dict[str, str] = {}
    other = other_confirmation(comparison) if comparison else entry.confirmation
    if other:
        line += [retests.against_its_baseline(other), " "]
    if comparison:
        line += [muted(verdict_sentence(comparison)), " ", link(compare_href(comparison, address.href), "Compare")]
        moved = comparison.moved
    if entry.label:
        line.append(chip(entry.label))
    show(tag("p", "", line), retest_notes(entry.confirmation), run_notices(entry, context))

    if entry.confirmation:
        moved |= {finding.case_id: retests.label(finding) for finding in entry.confirmation.findings}
    unstable = context.insights.stability.labels(entry)

    def marks(result: TestResult) -> list[str]:
        labels = []
        if entry.tally.has_repeats:
            labels.append(f"repeat {result.repeat}")
        if result.case_id in moved:
            labels.append(moved[result.case_id])
        if result.case_id in unstable:
            labels.append(unstable[result.case_id])
        return labels

    return marks


def run_notices(entry: RunEntry, context: PageContext) -> Iterator[Html]:
    """Say if the run is off the trend, rescored, left out by the filters, or not the newest."""
    reason = context.insights.off_trend.get(entry.id)
    copies = retested_copies(entry, context.all_runs)
    if copies:
        to = address.href("Explorer", run=copies[-1].id, case=st.query_params.get("case"))
        yield notice("This run was retested afterwards. ", link(to, "Open it with its retests"))
    elif reason:
        yield notice(_OFF_TREND[reason])
    if entry.rescored_from:
        source = link(address.href("Explorer", run=entry.rescored_from), "an earlier run")
        yield notice("These are the answers of ", source, ", scored again.")
    if entry not in context.runs:
        latest = None
        if context.runs:
            latest = link(address.href("Explorer", run=None), "Open the latest matching run")
        yield notice("The filters leave this run out. It is shown because the link names it. ", latest)
    else:
        yield newer_runs(entry, context)


def newer_runs(entry: RunEntry, context: PageContext) -> Html:
    """Point to the newest run, if this is not it. The case that is open stays open."""
    newer = newer_than(entry, context.sources.runs)
    if not newer:
        return Html()
    newest = newer[-1]
    case = st.query_params.get("case")
    if all(name != case for name, _ in newest.roster):
        case = None
    name = f"{formatting.when(newest.created_at)} UTC, {formatting.one_line(formatting.setup_name(newest), 80)}"
    lead = "There is a newer run: " if len(newer) == 1 else f"There are {len(newer):,} newer runs. The newest is "
    return tag("p", "hd-newer", muted(lead), link(address.href("Explorer", run=newest.id, case=case), name))


def draw_cases(context: PageContext, entry: RunEntry, marks: Marks) -> AttemptKey | None:
    """Draw the list of attempts, and return the one that the address names, or else the first in the list."""
    diagnosis = context.agent.why(entry, state=context.state)
    cause = draw_cause_filter(diagnosis)
    outcomes = {attempt.key: attempt.outcome for attempt in entry.attempts}
    listed = {key: outcomes[key] for key in cause.attempts} if cause else outcomes
    outcome = draw_outcome_filter(Counter(listed.values()))
    text = st.query_params.get("q", "")
    st.text_input(
        "Search",
        placeholder="Search the text of every attempt",
        icon=":material/search:",
        label_visibility="collapsed",
        **address.bind_query("q", text, str, (*DROPPED_BY_A_FILTER, "view")),
    )
    search = Search(text)
    reviews = context.state.reviews.of(entry)
    matches = (attempt.key for attempt in find_attempts(context.agent, entry, search, reviews))
    found = [key for key in matches if key in listed and outcome in (None, listed[key])]
    chosen = named_attempt([*found, *outcomes])
    is_grouped = not cause and draw_grouping(diagnosis)

    def row(key: AttemptKey, is_current: bool) -> Html:
        result = context.agent.excerpts(entry).result(key)
        page = st.query_params.get("cases") if is_grouped else None
        to = address.href("Explorer", **attempt_address(result, entry), cases=page)
        why = "" if is_grouped else diagnosis.words_for(key, cause.key if cause else None) or None
        snippet = snippet_line(search.snippet(result, reviews.get(key, ())))
        return case_row(result, to, marks(result), why, snippet, is_current=is_current)

    if found and search.text:
        scope = "with this cause" if cause else "in this run"
        show(muted(f"{len(found):,} of {formatting.count(len(listed), 'attempt')} {scope}"))
    draw_list = partial(draw_grouped, diagnosis) if is_grouped else draw_flat_list
    chosen = draw_list(found, chosen, row)
    if search.text and len(context.runs) > 1:
        draw_search_of_all_runs(context, outcome, text)
    return chosen


def draw_flat_list(
    attempts: Sequence[AttemptKey], chosen: AttemptKey | None, row: Callable[[AttemptKey, bool], Html]
) -> AttemptKey | None:
    """Draw a page of attempts. Return the chosen one, or with none named the first on the page."""
    page, _ = Page.with_chosen(attempts, lambda key: key == chosen, address.number("cases"), CASES_PER_PAGE)
    if not st.query_params.get("case"):
        chosen = next(iter(page.items), None)
    if attempts:
        pager = page.links(lambda number: address.href("Explorer", cases=str(number)))
        show(case_list(row(key, key == chosen) for key in page.items), pager)
    else:
        show(muted("No case matches."))
    return chosen


def named_attempt(attempts: Sequence[AttemptKey]) -> AttemptKey | None:
    """Return the first attempt with the case and repeat that the address names."""
    case = st.query_params.get("case")
    repeat = address.number("repeat")
    return next(((name, number) for name, number in attempts if name == case and repeat in (None, number)), None)


def draw_attempt(result: TestResult, marks: list[str], entry: RunEntry, context: PageContext) -> Target | None:
    """Draw an attempt's history, conversation or trace, scores, records and reviews. Return what is to be in view."""
    key = digest([entry.id, result.case_id, result.repeat])
    reader = ExplorerReader(key, attempt_address(result, entry))
    attempt = (result.case_id, result.repeat)
    history = case_history(result.case_id, entry, context.all_runs)
    passing = passing_counterpart(context.agent, entry, result, history)
    has_wrong_call = bool(wrong_calls(result))
    lasting = context.insights.stability.lasting_in(entry).get(result.case_id)
    tags = context.state.reviews.causes_of(entry).get(attempt, [])
    above = [
        *attempt_header(result, [*marks, *(f"cause: {each}" for each in tags)], reader),
        finding_line(entry.confirmation, result.case_id),
        cause_lines(context.agent.blame(entry, context.state.history), result.case_id),
        join(history_strip(history, result.case_id, entry, address.href, lasting)),
        beside_a_pass(result, entry, passing, is_folded=has_wrong_call),
    ]
    show_blocks(above, key=f"header-{key}")
    if not result.passed:
        draw_cause_tags(context, entry, attempt)
    is_explained_above = has_wrong_call or bool(passing and passing.divergence)
    target = draw_views(result, reader, opens_at_failure=not is_explained_above)
    below = [*verdicts(result), *records(result, partial(context.agent.find_file, entry.id))]
    show_blocks(below, key=f"attempt-{key}")
    draw_retests(context.agent, entry, result.case_id)
    draw_save_as_case(context.agent, entry, result)
    if result.passed:
        draw_cause_tags(context, entry, attempt)
    if context.criteria and result.broken_by not in CUT_SHORT:
        show(heading("Reviews"))
        draw_review(context, entry, attempt)
    reader.open_wanted_text()
    return target


def attempt_address(result: TestResult, entry: RunEntry) -> dict[str, str | None]:
    """Return the values by which an address names an attempt, in the list that is shown."""
    if st.query_params.get("counted"):
        kept = {name: st.query_params.get(name) for name in ("counted", "outcome")}
        return {"run": entry.id, "case": result.case_id, "repeat": str(result.repeat), **kept}
    return {"case": result.case_id, "repeat": str(result.repeat) if entry.tally.has_repeats else None}


draw_explorer(current_context())
