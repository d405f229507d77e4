"""The status page. It draws all that it is given, and leads nowhere else."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from holodeck.analysis.standings import Standing
from holodeck.reports import formatting
from holodeck.reports.html.document import document
from holodeck.reports.html.statements import in_a_row, statement_words, tone_class
from holodeck.reports.html.tags import Child, Html, muted, nowhere, tag
from holodeck.reports.html.tiles import FindRunsFile, TileDrawer
from holodeck.reports.statements import statements
from holodeck.tiles.scope import Data

_REFRESH_SECONDS = 60
_MOST_SERIES = 4


def status_page(sections: Sequence[Html], now: datetime) -> str:
    """Return the status page, which reloads itself."""
    updated = tag("small", "", f"Updated {now:%Y-%m-%d %H:%M} UTC")
    return document("Status", updated, sections, refresh_seconds=_REFRESH_SECONDS)


def unavailable_section(name: str) -> Html:
    """Stand in for an agent that cannot be shown just now."""
    return _section(name, tag("p", "", muted("Not available just now.")))


def status_section(
    name: str, board: Data, standings: Sequence[Standing], last_run_at: datetime | None, find_file: FindRunsFile
) -> Html:
    """Show how one agent stands, and its public tiles."""
    if not (board["tiles"] or standings):
        return _section(name, tag("p", "", muted("Nothing to show yet.")))
    about = _range_sentence(board)
    if last_run_at:
        about = f"Last run {formatting.when(last_run_at)} UTC. {about}"
    return _section(name, _verdicts(standings), tag("p", "", muted(about)), TileDrawer(nowhere, find_file).board(board))


def _section(name: str, *body: Child) -> Html:
    return tag("section", "hd-stack hd-status", tag("h1", "", name), body)


def _range_sentence(board: Data) -> str:
    days = board["range"].get("days")
    runs = formatting.count(board["runs"], "run")
    if days:
        return f"The tiles cover {runs} in the last {formatting.count(days, 'day')}."
    if board["runs"] == 1:
        return "The tiles cover the latest run."
    return f"The tiles cover the last {runs}."


def _verdicts(standings: Sequence[Standing]) -> Iterator[Html]:
    for standing in standings[:_MOST_SERIES]:
        name = f"{formatting.one_line(standing.name, 120)}: " if len(standings) > 1 else ""
        first, *others = statements(standing, "public")
        size = "hd-verdict" if standing is standings[0] else ""
        lead = tag("span", f"{size} {tone_class(first)}".strip(), name, statement_words(first, nowhere))
        yield tag("p", "", lead, in_a_row(others, nowhere))
    if len(standings) > _MOST_SERIES:
        yield tag("p", "", muted(f"The {_MOST_SERIES} worst of {len(standings):,} setups are shown."))
