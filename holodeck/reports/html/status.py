"""The status page. It draws all that it is given, and leads nowhere else."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from holodeck.analysis.standings import Standing
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.document import document
from holodeck.reports.html.tags import Child, Html, muted, nowhere, tag
from holodeck.reports.html.tiles import FindRunsFile, TileDrawer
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
    """The Summary's own sentences are not used, since they may name a param or a commit."""
    current = [standing for standing in standings if standing.is_current or standing.regressions]
    for standing in current[:_MOST_SERIES]:
        name = f"{formatting.one_line(standing.name, 80)}: " if len(current) > 1 else ""
        (tone, first), *others = _sentences(standing)
        lead = tag("span", f"hd-verdict {tone}" if standing is current[0] else tone, name, first)
        yield tag("p", "", lead, [[" ", tag("span", classes, text)] for classes, text in others])
    if len(current) > _MOST_SERIES:
        yield tag("p", "", muted(f"The {_MOST_SERIES} worst of {len(current):,} setups are shown."))


def _sentences(standing: Standing) -> Iterator[tuple[str, str]]:
    """Yield the style and the text of each, with what broke first."""
    counts = standing.latest.tally
    if counts.broken:
        attempts = formatting.count(counts.total, "attempt")
        yield "hd-broken", f"{formatting.SIGNS['broken']} {counts.broken:,} of {attempts} broke in the latest run."
    if standing.regressions:
        regressed = formatting.count(len(standing.regressions), "case")
        yield "hd-regressed", f"{verdicts.SIGNS['regressed']}{regressed} regressed, confirmed by retests."
    change = standing.real_change
    if change and change.comparison.rates and not standing.is_outage:
        verdict = change.comparison.verdict
        before, after = map(formatting.percent, change.comparison.rates)
        moved = f"Pass rate {'fell' if verdict == 'regressed' else 'rose'} from {before} to {after}"
        cases = formatting.count(len(change.comparison.pairs), "case")
        day = f"{change.first_run.created_at:%Y-%m-%d}"
        yield f"hd-{verdict}", f"{verdicts.SIGNS[verdict]}{moved} on {day}, over {cases}."
    if counts.verdicts:
        judged = formatting.count(counts.verdicts, "attempt")
        if counts.verdicts < counts.total:
            judged += " with a verdict"
        yield "", f"{counts.passed:,} of {judged} passed in the latest run."
    elif not counts.broken:
        yield "", "Nothing checked the answers of the latest run."
    if not change and standing.unclear_since and not (standing.is_outage or standing.regressions):
        yield "hd-muted", "No clear change."
