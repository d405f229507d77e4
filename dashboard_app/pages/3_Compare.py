"""Better or worse, real or noise, which cases, and what was changed?"""

from functools import partial

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import scroll_to_chosen_case, show, show_empty
from dashboard_app.components.facets import read_facets
from dashboard_app.components.outcome_filter import draw_filter
from dashboard_app.context import PageContext, current_context, run_labels
from holodeck.analysis.case_history import grid
from holodeck.analysis.cause_changes import CauseChange, cause_changes
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.sides import Side
from holodeck.api.comparing import MOST_GRID_RUNS, Example, RunChoices, Sides, examples_of_change
from holodeck.api.pull_request import with_answers
from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html import comparison as parts
from holodeck.reports.html.case_history import case_grid
from holodeck.reports.html.causes import changed_causes
from holodeck.reports.html.paging import Page
from holodeck.reports.html.retests import finding_line
from holodeck.reports.html.side_by_side import case_side_by_side
from holodeck.reports.html.tags import Child, Html, heading, link, muted, notice, tag, with_code
from holodeck.reports.run_names import short_models
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError

CASES_PER_PAGE = 10
ROWS_PER_PAGE = 25
OPPOSITES = {"regressed": "fixed", "fixed": "regressed"}
NO_RUNS = "none"
"""Stands in the address for a grid that was cleared, since without `grid` it shows the usual runs."""


def draw_compare(context: PageContext) -> None:
    """Draw the verdict on two sides, the cases that moved, and what was changed."""
    if not context.all_runs:
        return
    choices = RunChoices(context.all_runs, read_facets())
    sides = chosen_sides(choices)
    draw_pickers(context, choices.versions(), sides)
    if sides.base and sides.new:
        draw_left_out(choices, {"base": sides.base, "new side": sides.new})
        draw_comparison(context, context.agent.compare(sides.base, sides.new))
    else:
        draw_problem(sides.problem or "")
    if len(context.all_runs) > 1 or sides.base:
        draw_grid(context, choices, sides)


def chosen_sides(choices: RunChoices) -> Sides:
    """Return the sides that the address names."""
    named = (st.query_params.get("base"), st.query_params.get("new"))
    sides = choices.sides(*named, st.query_params.get("run"))
    if sides.base and sides.new and named != (sides.base.name, sides.new.name):
        # Named in the address, so that the link still shows these when there are newer runs.
        address.go(base=sides.base.name, new=sides.new.name, case=st.query_params.get("case"))
    return sides


def draw_pickers(context: PageContext, versions: list[str], sides: Sides) -> None:
    """Draw the choice of each side: a run, or a prompt version's pooled runs."""
    labels = {f"version:{version}": f"Prompt {formatting.one_line(version)}, its runs pooled" for version in versions}
    labels |= run_labels(context.runs, *(side.last for side in (sides.base, sides.new) if side))
    left, middle, right = st.container(key="sides").columns([12, 2, 12])
    if sides.base and sides.new:
        with middle:
            show(swap_link(sides.base, sides.new))
    for column, name, side in zip((left, right), ("base", "new"), (sides.base, sides.new), strict=True):
        # An option keeps its label once chosen: the browser sends back the label, and Streamlit looks that up.
        offered = dict(labels)
        if side:
            offered.setdefault(side.name, formatting.one_line(verdicts.side_name(side)))
        binding = address.bind_query(name, side.name if side else None, str)
        with column:
            st.selectbox(
                name.capitalize(), list(offered), format_func=offered.__getitem__, placeholder="Choose", **binding
            )
            if side and side.last.model not in offered[side.name]:
                show(tag("small", "", formatting.one_line(verdicts.side_name(side), 300)))


def swap_link(base: Side, new: Side) -> Html:
    """Link to the same comparison the other way round. The case that is open stays open, and in the list."""
    moved = OPPOSITES.get(st.query_params.get("moved", ""))
    to = address.href("Compare", base=new.name, new=base.name, moved=moved, case=st.query_params.get("case"))
    return link(to, tag("span", "", "⇄ ", aria_hidden="true"), "Swap", classes="hd-button hd-swap")


def draw_left_out(choices: RunChoices, sides: dict[str, Side]) -> None:
    """Say which of the sides, given by their titles, the filters do not admit."""
    titles = [title for title, side in sides.items() if choices.is_left_out(side.name)]
    if not titles:
        return
    latest = None
    if "new side" in titles:
        latest = link(address.href("Compare", base=None, new=None, run=None), "Compare the latest matching runs")
    show(notice(f"The filters leave out the {' and the '.join(titles)} of this comparison. ", latest))


def draw_problem(problem: str) -> None:
    """Say why a side is missing, and offer a way out."""
    advice = [with_code(problem[:1].upper() + problem[1:]), " "]
    if any(name in st.query_params for name in ("base", "new", "run")):
        advice.append(link(address.href("Compare", base=None, new=None, run=None), "Compare the latest runs"))
    show_empty("There is nothing to compare", advice)


def draw_comparison(context: PageContext, report: ComparisonReport) -> None:
    """Draw the verdict, the differences in the setup and in the causes of failure, and the cases."""
    changes = [tag("section", "hd-stack", parts.what_changed(report))]
    causes = changed_causes(cause_changes(report.comparison), partial(cause_href, report.comparison))
    if causes:
        changes.append(tag("section", "hd-stack", causes))
    show(
        parts.verdict_lead(report, address.href),
        tag("div", "hd-changes", changes),
        heading("Cases", "changed cases first"),
    )
    try:
        draw_cases(context, report)
    except UnreadableRunError as error:
        show_empty("A run cannot be opened", f"The reason: {error}.")
        return
    show(parts.shift_table(report))
    st.download_button(
        "Download as Markdown", lambda: with_answers(context.agent, report), "comparison.md", on_click="ignore"
    )


def cause_href(comparison: Comparison, change: CauseChange) -> str:
    """Return the address of a cause's attempts, in the newest of the compared runs that has it."""
    runs = [*comparison.base.runs, *comparison.new.runs]
    having = (run for run in reversed(runs) if any(cause.key == change.key for cause in run.causes.causes))
    return address.href("Explorer", run=next(having, runs[-1]).id, cause=change.key)


def draw_cases(context: PageContext, report: ComparisonReport) -> None:
    """Draw the list of cases, beside the two answers to the chosen one."""
    comparison = report.comparison
    left, right = st.columns([4, 8], gap="medium")
    with left:
        only = draw_moved_filter(comparison)
    cases = parts.changed_cases(comparison, only)
    if not cases:
        with left:
            show(muted(f"No case {'was fixed' if only == 'fixed' else 'regressed'}."))
        return
    wanted = st.query_params.get("case")
    page, named = Page.with_chosen(cases, lambda each: each[0] == wanted, address.number("cases"), CASES_PER_PAGE)
    case, _ = named or page.items[0]
    with left:
        listing = parts.changed_case_list(page.items, comparison, wanted or case, report.labels, address.href)
        show(listing, page.links(lambda number: address.href("Compare", cases=str(number))))
    with right, st.container(key="answers"):
        if wanted and not named:
            lacks = f"The {only} cases do not include" if only else "Neither side has a case"
            show_empty(f"{lacks} “{wanted}”", "Choose one from the list.")
            return
        old, new = examples_of_change(context.agent, comparison, case)
        draw_answers(comparison, case, old, new)
    scroll_to_chosen_case("answers")


def draw_moved_filter(comparison: Comparison) -> str | None:
    """Draw the choice of the regressed or the fixed cases, and return it. None stands for all."""
    counts = {name: len(parts.changed_cases(comparison, name)) for name in OPPOSITES}
    return draw_filter("moved", "Change", len(parts.changed_cases(comparison)), counts)


def draw_answers(comparison: Comparison, case: str, old: Example | None, new: Example | None) -> None:
    """Draw what a case's retests showed, its input, an answer from each side, and its ground truth."""
    title = tag("header", "hd-attempt", tag("h2", "", formatting.one_line(case, 300)))
    renamed = None
    if case in comparison.renamed:
        renamed = tag("p", "", muted(f"Named “{formatting.one_line(comparison.renamed[case], 300)}” in the base."))
    finding = finding_line(comparison.confirmation, case)
    show(title, renamed, finding, case_side_by_side(titled("Base", old), titled("New", new)))


def titled(title: str, example: Example | None) -> tuple[Child, TestResult | None]:
    """Return an attempt with its heading, which links to it in the Explorer."""
    if not example:
        return title, None
    run, result, counts = example
    to = address.href("Explorer", run=run.id, case=result.case_id, repeat=str(result.repeat))
    label = formatting.one_line(formatting.prompt_and_time(run.prompt_version, run.created_at))
    words: list[Child] = [f"{title}: ", link(to, label)]
    if counts.verdicts + counts.broken > 1:
        words.append(tag("div", "", f"One attempt of several: {formatting.passes(counts)}"))
    return words, result


def draw_grid(context: PageContext, choices: RunChoices, sides: Sides) -> None:
    """Draw every case's outcome in a few chosen runs."""
    run_ids = None
    if "grid" in st.query_params:
        run_ids = [run_id for run_id in st.query_params.get_all("grid") if run_id not in ("", NO_RUNS)]
    runs, missing = choices.grid_runs(run_ids, sides)
    gone = [notice(f"The run “{run_id}” is not here.", kind="warning") for run_id in missing]
    show(heading("Cases by run", f"up to {MOST_GRID_RUNS} runs; times are UTC"), gone)
    labels = run_labels(context.runs, *runs)
    binding = address.bind_query("grid", [run.id for run in runs], lambda ids: list(ids) or NO_RUNS, ["rows"])
    st.multiselect(
        "Runs",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=MOST_GRID_RUNS,
        placeholder="Choose runs",
        label_visibility="collapsed",
        **binding,
    )
    page = Page(grid(runs), address.number("rows") or 1, ROWS_PER_PAGE)
    if runs:
        case_labels = context.insights.stability.labels(*runs)
        table = case_grid(page.items, runs, case_labels, short_models(context.all_runs), address.href)
        show(table, page.links(lambda number: address.href("Compare", rows=str(number))))
    elif sides.base and sides.new:
        show(link(address.href("Compare", grid=None), "Show the runs around these two"))


draw_compare(current_context())
