"""The edits that broke a comparison's cases, or the command that finds them."""

from collections.abc import Iterator

from holodeck.reports import blame as wording
from holodeck.reports import formatting
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html.tags import Child, Html, column_heads, join, muted, table, table_row, tag
from holodeck.runs.blame import Blame, Culprit

_MOST_CULPRITS = 50


def about_blame(report: ComparisonReport) -> Iterator[Child]:
    """Show what `holodeck test blame` found for the two sides, or how to run it."""
    blame = report.blame
    if blame:
        yield tag("p", "", tag("strong", "", wording.headline(blame)))
        if blame.culprits:
            rows = map(_culprit_row, blame.culprits[:_MOST_CULPRITS])
            yield table(column_heads("Edit", "Breaks"), rows, "hd-culprits")
        if len(blame.culprits) > _MOST_CULPRITS:
            yield tag("p", "", muted(f"And {len(blame.culprits) - _MOST_CULPRITS:,} more."))
        yield [tag("p", "", muted(note)) for note in wording.notes(blame)]
    command = report.blame_command
    if command:
        yield tag("p", "hd-blame", muted(wording.ADVICE), " ", tag("code", "", command))


def cause_lines(blame: Blame | None, case: str) -> Html:
    """Show the edits that broke a case, if `holodeck test blame` has found them."""
    culprits = [culprit for culprit in blame.culprits if case in culprit.cases] if blame else []
    causes = ["; ".join(wording.culprit_words(culprit)) for culprit in culprits[:_MOST_CULPRITS]]
    return join([tag("p", "hd-cause", tag("strong", "", "Cause, found by blame: "), cause) for cause in causes])


def _culprit_row(culprit: Culprit) -> Html:
    edits = [tag("div", "", words) for words in wording.culprit_words(culprit)]
    return table_row([edits, formatting.names(culprit.cases, 20)])


def guilt_mark(words: str | None) -> Child:
    """Show, at the end of a line of the prompt's diff, the cases that it breaks."""
    if not words:
        return None
    return tag("mark", "hd-guilty", f"← {words}")
