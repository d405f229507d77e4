"""Better or worse, real or noise, which cases, and what was changed?"""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import scroll_to_chosen_case, show, show_empty
from dashboard_app.components.facets import read_facets
from dashboard_app.context import PageContext, current_context, run_labels
from holodeck.analysis.case_history import grid
from holodeck.analysis.sides import Side
from holodeck.api.comparing import MOST_GRID_RUNS, Example, RunChoices, examples_of_change
from holodeck.errors import ConfigError
from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html import comparison as parts
from holodeck.reports.html.case_history import case_grid
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import Child, heading, link, muted, notice, tag, with_code
from holodeck.reports.html.values import prose
from holodeck.reports.markdown import markdown_comparison
from holodeck.runs.results import TestResult, describe_truth
from holodeck.runs.store import UnreadableRunError

CASES_PER_PAGE = 10
ROWS_PER_PAGE = 25


def draw_compare(context: PageContext) -> None:
    """Draw the verdict on two sides, the cases that moved, and what was changed."""
    if not context.all_runs:
        return
    choices = RunChoices(context.all_runs, read_facets())
    try:
        base, new = chosen_sides(choices)
    except ConfigError as error:
        reason = str(error)
        advice = [with_code(reason[:1].upper() + reason[1:]), " "]
        if "base" in st.query_params or "new" in st.query_params:
            advice.append(link(address.href("Compare", base=None, new=None), "Compare the latest runs"))
        show_empty("There is nothing to compare", advice)
        return
    draw_pickers(context, choices.versions(), base, new)
    report = context.agent.compare(base, new)
    show(parts.verdict_lead(report.comparison), heading("Cases", "those that moved first"))
    try:
        draw_cases(context, report)
    except UnreadableRunError as error:
        show_empty("A run cannot be opened", f"The reason: {error}.")
        return
    show(parts.what_changed(report), parts.shift_table(report))
    st.download_button("Download as Markdown", lambda: markdown_comparison(report), "comparison.md", on_click="ignore")
    draw_grid(context, choices, base, new)


def chosen_sides(choices: RunChoices) -> tuple[Side, Side]:
    """Return the sides that the address names."""
    new = choices.side(st.query_params.get("new") or st.query_params.get("run") or "latest")
    base = choices.side(st.query_params.get("base") or "previous", new)
    if (st.query_params.get("base"), st.query_params.get("new")) != (base.name, new.name):
        # Named in the address, so that the link still shows these when there are newer runs.
        address.go(base=base.name, new=new.name, case=st.query_params.get("case"))
    return base, new


def draw_pickers(context: PageContext, versions: list[str], base: Side, new: Side) -> None:
    """Draw the choice of each side: a run, or a prompt version's pooled runs."""
    labels = {f"version:{version}": f"Prompt {formatting.one_line(version)}, its runs pooled" for version in versions}
    labels |= run_labels(context.runs, base.last, new.last)
    for column, name, side in zip(st.columns(2), ("base", "new"), (base, new), strict=True):
        # An option keeps its label once chosen: the browser sends back the label, and Streamlit looks that up.
        offered = dict(labels)
        offered.setdefault(side.name, formatting.one_line(verdicts.side_name(side)))
        binding = address.bind_query(name, side.name, str)
        column.selectbox(name.capitalize(), list(offered), format_func=offered.__getitem__, **binding)


def draw_cases(context: PageContext, report: ComparisonReport) -> None:
    """Draw the list of cases, beside the two answers to the chosen one."""
    comparison = report.comparison
    cases = parts.changed_cases(comparison)
    wanted = st.query_params.get("case")
    position = next((index for index, (case, _) in enumerate(cases) if case == wanted), None)
    page = Page(cases, address.number("cases") or (position or 0) // CASES_PER_PAGE + 1, CASES_PER_PAGE)
    case, how = page.items[0]
    if position is not None:
        case, how = cases[position]
    left, right = st.columns([4, 8], gap="medium")
    with left:
        listing = parts.changed_case_list(page.items, comparison, wanted or case, report.labels, address.href)
        show(listing, page.links(lambda number: address.href("Compare", cases=str(number))))
    with right, st.container(key="answers"):
        if wanted and position is None:
            show_empty(f"Neither side has a case “{wanted}”", "Choose one from the list.")
            return
        old, new = examples_of_change(context.agent, comparison.base, comparison.new, case, is_fixed=how == "fixed")
        draw_answers(case, old, new)
    scroll_to_chosen_case("answers")


def draw_answers(case: str, old: Example | None, new: Example | None) -> None:
    """Draw a case's input, an answer from each side, and its ground truth."""
    example = new or old
    assert example
    _, result = example
    blocks = [
        tag("header", "hd-attempt", tag("h2", "", formatting.one_line(case, 300))),
        tag("div", "hd-message hd-user", tag("small", "", "User"), prose(result.test_input)),
        parts.answers_side_by_side(titled("Base", old), titled("New", new)),
    ]
    if result.ground_truth:
        truth = prose(describe_truth(result.ground_truth) or "")
        blocks.append(tag("div", "hd-message hd-truth", tag("small", "", "Ground truth"), truth))
    show(blocks)


def titled(title: str, example: Example | None) -> tuple[Child, TestResult | None]:
    """Return an attempt with its heading, which links to it in the Explorer."""
    if not example:
        return title, None
    run, result = example
    to = address.href("Explorer", run=run.id, case=result.case_id, repeat=str(result.repeat))
    label = formatting.one_line(formatting.prompt_and_time(run.prompt_version, run.created_at))
    return [f"{title}: ", link(to, label)], result


def draw_grid(context: PageContext, choices: RunChoices, base: Side, new: Side) -> None:
    """Draw every case's outcome in a few chosen runs."""
    runs, missing = choices.grid_runs(st.query_params.get_all("grid"), base, new)
    gone = [notice(f"The run “{run_id}” is not here.", kind="warning") for run_id in missing]
    show(heading("Cases by run", f"up to {MOST_GRID_RUNS} runs; times are UTC"), gone)
    labels = run_labels(context.runs, *runs)
    binding = address.bind_query("grid", [run.id for run in runs], list, ["rows"])
    st.multiselect(
        "Runs",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=MOST_GRID_RUNS,
        label_visibility="collapsed",
        **binding,
    )
    page = Page(grid(runs), address.number("rows") or 1, ROWS_PER_PAGE)
    table = muted("Choose a run.")
    if runs:
        table = case_grid(page.items, runs, context.insights.stability.labels(runs[-1]), address.href)
    show(table, page.links(lambda number: address.href("Compare", rows=str(number))))


draw_compare(current_context())
