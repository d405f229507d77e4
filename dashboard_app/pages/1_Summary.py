"""How are we doing, and what changed?"""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show, show_chart, show_empty
from dashboard_app.context import PageContext, current_context
from holodeck.analysis.comparison import since_previous
from holodeck.analysis.listing import RUN_ORDERS, sort_runs
from holodeck.analysis.scores import score_trends
from holodeck.analysis.series import off_trend
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports.figures import pass_rate_figure, score_figure
from holodeck.reports.html.overview import headline, key_figures, scoring_notice
from holodeck.reports.html.paging import Page
from holodeck.reports.html.run_table import run_table
from holodeck.reports.html.score_panels import score_panels
from holodeck.reports.html.tags import heading, notice
from holodeck.runs.entry import RunEntry

RUNS_PER_PAGE = 10


def draw_summary(context: PageContext) -> None:
    """Draw the headline, the pass rate over time, the runs and the scores."""
    if not context.runs:
        if context.all_runs:
            show_empty("No run matches these filters", "Loosen one of them, or clear them all.")
        return
    notes = off_trend(context.all_runs)
    on_trend = [run for run in context.runs if run.id not in notes]
    if on_trend:
        draw_lead(on_trend, context)
    else:
        show(notice("None of these runs is a complete run of every case, so there is no trend to draw."))
    draw_runs(context.runs, notes)
    if not st.session_state["chart-first"]:
        draw_scores(on_trend)


def draw_lead(runs: list[RunEntry], context: PageContext) -> None:
    """Draw the headline, the latest run's figures and the chart of pass rates."""
    # Changes are found in the whole history: a filter on the pass rate must not make or hide one.
    latest = runs[-1]
    shown = set(runs)
    changes = [change for change in context.insights.changes if not shown.isdisjoint(change.comparison.new.runs)]
    since = since_previous(latest, context.all_runs)
    if since and since.base.last.series == latest.series:  # Only a new series is not among the changes.
        since = None
    cases = {case for case, _ in latest.roster}
    note = "with its 95% interval."
    if latest.prompt_version != NO_PROMPT:
        note += " Dotted lines mark prompt versions."
    flaky = [case for case in context.insights.stability.flaky if case in cases]
    show(
        headline(latest, changes, since, flaky, address.href),
        key_figures(latest, address.href),
        scoring_notice(runs),
        heading("Pass rate over time", f"{note} Times are UTC."),
    )
    marked = [change for change in changes if change.is_real and change.first_run in shown]
    show_chart(pass_rate_figure(runs, marked), "pass-rate", "Pass rate of each run over time")


def draw_runs(runs: list[RunEntry], notes: dict[str, str]) -> None:
    """Draw one page of the table of runs, sorted as the address says."""
    sort = st.query_params.get("sort", "")
    if sort.removeprefix("-") not in RUN_ORDERS:
        sort = "-time"
    by = sort.removeprefix("-")
    descending = sort.startswith("-")
    page = Page(sort_runs(runs, by, descending=descending), address.number("page") or 1, RUNS_PER_PAGE)
    show(
        heading("Runs", "Click one to see its cases."),
        run_table(page.items, notes, by, descending, address.href),
        page.links(lambda number: address.href("Summary", page=str(number))),
    )


def draw_scores(runs: list[RunEntry]) -> None:
    """Draw the trends of the scores, with a chart per scale."""
    trends = score_trends(runs)
    if not trends:
        return
    for is_share, key, note in ((True, "scores", "from 0 to 1"), (False, "other-scores", "on other scales")):
        alike = [trend for trend in trends if trend.means and trend.is_share == is_share]
        if len(runs) > 1 and alike:
            show(heading("Score trends", f"the mean of each run, {note}. Higher is better."))
            show_chart(score_figure(alike, runs), key, "Mean score of each evaluation over time")
    show(heading("Scores by kind"), score_panels(trends, runs[-1], address.href))


draw_summary(current_context())
