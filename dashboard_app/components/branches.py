"""The branches with recent runs, and the way to the branch of the newest one."""

from dashboard_app import address
from dashboard_app.components.draw import show
from dashboard_app.context import PageContext
from holodeck.analysis.series import EXPERIMENT
from holodeck.reports.branches import branch_name
from holodeck.reports.html.branches import branch_list
from holodeck.reports.html.paging import Page
from holodeck.reports.html.tags import Html, heading, link, notice

BRANCHES_PER_PAGE = 5


def branch_notice(context: PageContext, page: str) -> Html:
    """Point to the newest run's branch if the page follows another, or to an experiment. CI's runs get no notice."""
    if not context.runs or context.branches:
        return Html()
    newest = context.runs[-1]
    if context.insights.off_trend.get(newest.id) == EXPERIMENT:
        compared = link(address.href("Compare", base=None, new=newest.id), "Compare it")
        return notice("The newest run has uncommitted changes or no branch, so it is off the trend. ", compared)
    if newest in context.insights.line or newest.ci_url or not newest.git_branch:
        return Html()
    its_own = link(address.href(page, branch=newest.git_branch, page=None), "Show that branch")
    return notice(f"The newest run is of {branch_name(newest)}, which is not the default branch. ", its_own)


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
