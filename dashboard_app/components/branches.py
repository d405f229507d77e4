"""The branches with recent runs, on the Summary."""

from dashboard_app import address
from dashboard_app.components.draw import show
from dashboard_app.context import PageContext
from holodeck.reports.html.branches import branch_list
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import heading

BRANCHES_PER_PAGE = 5


def draw_branches(context: PageContext) -> None:
    """Draw one page of the branches whose last run the filters admit."""
    admitted = set(context.runs)
    standings = [standing for standing in context.insights.branches if standing.runs[-1] in admitted]
    is_only_the_trend = len(standings) == 1 and standings[0].runs[-1] in context.insights.line
    if not standings or (is_only_the_trend and not standings[0].comparisons):
        return
    page = Page(standings, address.number("branches") or 1, BRANCHES_PER_PAGE)
    show(
        heading("Branches", "Each one's latest run, against the default branch where it forked."),
        branch_list(page.items, address.href),
        page.links(lambda number: address.href("Summary", branches=str(number))),
    )
