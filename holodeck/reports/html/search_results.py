"""What a search found."""

from collections.abc import Callable, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, link, muted, tag
from holodeck.reports.search import RunMatch, Snippet


def snippet_line(snippet: Snippet | None) -> Html:
    """Show where a search found its text, with that text marked."""
    if not snippet:
        return Html()
    place = tag("span", "hd-place", snippet.place, " ")
    return tag("small", "hd-snippet", place, snippet.before, tag("mark", "", snippet.match), snippet.after)


def matching_runs(found: Sequence[RunMatch], href: Callable[[RunMatch], str]) -> Html:
    """List the runs in which a search found attempts, each with the first of them."""
    return tag("ul", "hd-lines hd-matches", [_matching_run(match, href(match)) for match in found])


def _matching_run(match: RunMatch, to: str) -> Html:
    run = match.run
    cases = formatting.one_line(match.case, 80)
    if match.attempts > 1:
        cases += f" and {match.attempts - 1:,} more"
    name = link(to, f"{formatting.when(run.created_at)} UTC")
    setup = muted(f" · {formatting.one_line(formatting.setup_name(run), 80)}")
    return tag("li", "", tag("div", "", name, setup, tag("div", "", cases), snippet_line(match.snippet)))
