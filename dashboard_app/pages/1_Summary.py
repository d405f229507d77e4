"""How are we doing, and what changed?"""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.branches import draw_branches
from dashboard_app.components.causes import draw_causes
from dashboard_app.components.charts import draw_pass_rates, draw_score_trends
from dashboard_app.components.draw import show, show_empty
from dashboard_app.context import PageContext, current_context
from holodeck.analysis.listing import RUN_ORDERS, sort_runs
from holodeck.analysis.scores import score_trends
from holodeck.analysis.series import OTHER_BRANCH, has_verdicts
from holodeck.analysis.standings import Standing
from holodeck.analysis.summary import Summary
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting
from holodeck.reports.html.headline import headline
from holodeck.reports.html.overview import key_figures, scoring_notice
from holodeck.reports.html.paging import Page
from holodeck.reports.html.run_table import RunRow, run_table
from holodeck.reports.html.score_panels import score_panels
from holodeck.reports.html.tags import heading, notice
from holodeck.reports.run_names import short_models
from holodeck.runs.entry import RunEntry

RUNS_PER_PAGE = 10


def draw_summary(context: PageContext) -> None:
    """Draw the headline, the pass rate over time, the runs and the scores."""
    if not context.runs:
        if context.all_runs:
            show_empty("No run matches these filters", "Loosen one of them, or clear them all.")
        return
    summary = context.insights.summary(context.runs)
    if summary.runs:
        draw_lead(summary, context)
    elif summary.of_other_branches:
        show(notice("These runs are all of other branches than the trend's. Choose a branch to see its own trend."))
    else:
        show(notice("None of these runs is a complete run of every case, so there is no trend to draw."))
    draw_branches(context)
    draw_runs(context)
    draw_scores(summary.runs, summary.standings)


def draw_lead(summary: Summary, context: PageContext) -> None:
    """Draw the headline, the latest run's figures and causes of failure, and the chart of pass rates."""
    runs = summary.runs
    series = summary.standings
    latest = series[0].latest
    note = "with its 95% interval."
    if runs[-1].git_branch:
        note = f"on {formatting.one_line(runs[-1].git_branch, 60)}, {note}"
    if latest.prompt_version != NO_PROMPT:
        note += " Dotted lines mark prompt versions."
    whose = None
    if len(series) > 1:
        whose = heading("Latest run", f"of {formatting.one_line(series[0].name, 120)}")
    show(
        headline(summary, context.insights.stability, address.href),
        whose,
        key_figures(latest, address.href),
        scoring_notice(runs),
    )
    draw_causes(context, latest)
    if not any(map(has_verdicts, runs)):
        return
    show(heading("Pass rate over time", f"{note} Times are UTC."))
    draw_pass_rates(summary)


def draw_runs(context: PageContext) -> None:
    """Draw one page of the table of runs, sorted as the address says."""
    sort = st.query_params.get("sort", "")
    if sort.removeprefix("-") not in RUN_ORDERS:
        sort = "-time"
    by = sort.removeprefix("-")
    descending = sort.startswith("-")
    page = Page(sort_runs(context.runs, by, descending=descending), address.number("page") or 1, RUNS_PER_PAGE)
    notes = context.insights.off_trend
    rows = [RunRow(run, context.insights.since_previous(run), notes.get(run.id)) for run in page.items]
    about = "Click one to see its cases. A change is in points, since the run before in its series"
    if any(row.note == OTHER_BRANCH for row in rows):
        about += ", or since its branch forked"
    show(
        heading("Runs", f"{about}."),
        run_table(rows, short_models(context.all_runs), by, descending, address.href),
        page.links(lambda number: address.href("Summary", page=str(number))),
    )


def draw_scores(runs: list[RunEntry], series: list[Standing]) -> None:
    """Draw the trends of the scores, with a chart per scale."""
    trends = score_trends(runs)
    if not trends:
        return
    for is_share, key, note in ((True, "scores", "from 0 to 1"), (False, "other-scores", "on other scales")):
        alike = [trend for trend in trends if trend.means and trend.is_share == is_share]
        if len(runs) > 1 and alike:
            show(heading("Score trends", f"the mean of each run, {note}. Higher is better."))
            draw_score_trends(alike, runs, key)
    whose = None
    if len(series) > 1:
        whose = f"The latest run and the trend are those of {formatting.one_line(series[0].name, 120)}."
    show(heading("Scores by kind", whose), score_panels(trends, series[0].latest, address.href))


draw_summary(current_context())
