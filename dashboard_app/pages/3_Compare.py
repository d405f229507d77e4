"""Better or worse, real or noise, which cases, and what was changed?"""

from dataclasses import replace

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import scroll_to_chosen_case, show, show_empty
from dashboard_app.components.facets import read_facets
from dashboard_app.context import PageContext, current_scene, run_labels
from holodeck.analysis.case_history import appearances, grid
from holodeck.analysis.comparison import compare
from holodeck.analysis.series import trend
from holodeck.analysis.sides import Side, find_side
from holodeck.errors import ConfigError
from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html import comparison as parts
from holodeck.reports.html.case_history import case_grid
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import Child, heading, link, muted, notice, tag, with_code
from holodeck.reports.html.values import prose
from holodeck.reports.markdown import markdown_comparison
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult, describe_truth
from holodeck.runs.store import UnreadableRunError

CASES_PER_PAGE = 10
ROWS_PER_PAGE = 25
MOST_GRID_RUNS = 5


def draw_compare(context: PageContext) -> None:
    if not context.all_runs:
        return
    try:
        base, new = chosen_sides(context)
    except ConfigError as error:
        is_named = "base" in st.query_params or "new" in st.query_params
        latest = link(address.href("Compare", base=None, new=None), "Compare the latest runs") if is_named else None
        reason = str(error)
        show_empty("There is nothing to compare", with_code(reason[:1].upper() + reason[1:]), " ", latest)
        return
    draw_pickers(context, base, new)
    report = ComparisonReport(compare(base, new), context.insights.flaky)
    show(parts.verdict_lead(report.comparison), heading("Cases", "those that moved first"))
    try:
        draw_cases(context, report)
    except UnreadableRunError as error:
        show_empty("A run cannot be opened", f"The reason: {error}.")
        return
    show(parts.what_changed(report), parts.shift_table(report))
    st.download_button("Download as Markdown", lambda: markdown_comparison(report), "comparison.md", on_click="ignore")
    draw_grid(context, base, new)


def chosen_sides(context: PageContext) -> tuple[Side, Side]:
    """`latest` is among the runs that the facets admit. A run is found whatever they say."""

    def find(name: str, after: Side | None = None) -> Side:
        if name == "latest":
            if not context.runs:
                raise ConfigError("no run matches these filters.")
            return find_side(name, context.runs)
        side = find_side(name, context.all_runs, after)
        if side.kind != "version":
            return side
        version = side.last.prompt_version
        if not (admitted := [run for run in poolable(context) if run.prompt_version == version]):
            raise ConfigError(f"these filters hide every run of prompt {version}. Clear them to compare it.")
        return find_side(side.name, admitted)

    new = find(st.query_params.get("new") or st.query_params.get("run") or "latest")
    base = find(st.query_params.get("base") or "previous", new)
    if (st.query_params.get("base"), st.query_params.get("new")) != (base.name, new.name):
        # Named in the address, so that the link still shows these when there are newer runs.
        address.go(base=base.name, new=new.name, case=st.query_params.get("case"))
    return base, new


def poolable(context: PageContext) -> list[RunEntry]:
    """What a prompt version may pool. Naming a version overrides the version facet, and the others hold."""
    return replace(read_facets(), versions=()).select(context.all_runs)


def draw_pickers(context: PageContext, base: Side, new: Side) -> None:
    versions = dict.fromkeys(run.prompt_version for run in reversed(poolable(context)))
    labels = {f"version:{version}": f"Prompt {formatting.one_line(version)}, its runs pooled" for version in versions}
    labels |= run_labels(context.runs, base.last, new.last)
    for column, name, side in zip(st.columns(2), ("base", "new"), (base, new), strict=True):
        # An option keeps its label once chosen: the browser sends back the label, and Streamlit looks that up.
        offered = labels if side.name in labels else labels | {side.name: formatting.one_line(verdicts.side_name(side))}
        tie = address.tied(name, side.name, str)
        column.selectbox(name.capitalize(), list(offered), format_func=offered.__getitem__, **tie)


def draw_cases(context: PageContext, report: ComparisonReport) -> None:
    comparison = report.comparison
    cases = parts.changed_cases(comparison)
    wanted = st.query_params.get("case")
    position = next((index for index, (case, _) in enumerate(cases) if case == wanted), None)
    page = Page(cases, address.number("cases") or (position or 0) // CASES_PER_PAGE + 1, CASES_PER_PAGE)
    case, how = page.items[0] if position is None else cases[position]
    left, right = st.columns([4, 8], gap="medium")
    with left:
        listing = parts.changed_case_list(page.items, comparison, wanted or case, report.flaky, address.href)
        show(listing, page.links(lambda number: address.href("Compare", cases=str(number))))
    with right, st.container(key="answers"):
        if wanted and position is None:
            show_empty(f"Neither side has a case “{wanted}”", "Choose one from the list.")
            return
        # Of several attempts, one that shows the change.
        before = telling_attempt(context, "Base", comparison.base, case, passing=how != "fixed")
        after = telling_attempt(context, "New", comparison.new, case, passing=how == "fixed")
        asked = after[1] or before[1]
        assert asked
        truth = asked.ground_truth and tag(
            "div",
            "hd-message hd-truth",
            tag("small", "", "Ground truth"),
            prose(describe_truth(asked.ground_truth) or ""),
        )
        show(
            tag("header", "hd-attempt", tag("h2", "", formatting.one_line(case, 300))),
            tag("div", "hd-message hd-user", tag("small", "", "User"), prose(asked.test_input)),
            parts.answers_side_by_side(before, after),
            truth,
        )
    scroll_to_chosen_case("answers")


def telling_attempt(
    context: PageContext, title: str, side: Side, case: str, *, passing: bool
) -> tuple[Child, TestResult | None]:
    if not (seen := appearances(case, reversed(side.runs))):
        return title, None
    run = next((each for each in seen if (each.counts.passed if passing else each.counts.failed)), seen[0]).run
    result = context.agent.attempt(run, case, "passed" if passing else "failed")
    to = address.href("Explorer", run=run.id, case=case, repeat=str(result.repeat))
    return [
        f"{title}: ",
        link(to, formatting.one_line(formatting.prompt_and_time(run.prompt_version, run.created_at))),
    ], result


def draw_grid(context: PageContext, base: Side, new: Side) -> None:
    by_id = {run.id: run for run in context.all_runs}
    asked = list(dict.fromkeys(st.query_params.get_all("grid")))[:MOST_GRID_RUNS]
    gone = [notice(f"The run “{run_id}” is not here.", kind="warning") for run_id in asked if run_id not in by_id]
    usual = dict.fromkeys(
        [base.last, new.last, *reversed([r for r in trend(context.runs) if r.created_at < new.last.created_at])]
    )
    runs = [by_id[run_id] for run_id in asked if run_id in by_id] if asked else list(usual)[:MOST_GRID_RUNS]
    runs.sort(key=lambda run: run.created_at)
    show(heading("Cases by run", f"up to {MOST_GRID_RUNS} runs; times are UTC"), gone)
    labels = run_labels(context.runs, *runs)
    tie = address.tied("grid", [run.id for run in runs], list, ["rows"])
    st.multiselect(
        "Runs",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=MOST_GRID_RUNS,
        label_visibility="collapsed",
        **tie,
    )
    page = Page(grid(runs), address.number("rows") or 1, ROWS_PER_PAGE)
    table = case_grid(page.items, runs, context.insights.flaky, address.href) if runs else muted("Choose a run.")
    show(table, page.links(lambda number: address.href("Compare", rows=str(number))))


draw_compare(current_scene())
