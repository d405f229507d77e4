"""The statements about a series, each as a link to what bears it out."""

from collections.abc import Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.reports.html.overview import compare_href, confirmed_href
from holodeck.reports.html.tags import Child, Html, Linker, link, tag
from holodeck.reports.statements import Statement


def statement_words(statement: Statement, href: Linker, name: str = "") -> Child:
    """Show a statement, with the series' `name` after its sign."""
    to = _address(statement, href)
    words = [statement.sign, name, statement.text]
    if not to:
        return [statement.before, words, statement.after]
    if statement.kind == "since":
        return [statement.before, words, statement.after, " ", link(to, "Compare")]
    return [statement.before, link(to, words), statement.after]


def tone_class(statement: Statement) -> str:
    """Return the class that gives a statement its colour."""
    return f"hd-{statement.tone}" if statement.tone else ""


def in_a_row(statements: Sequence[Statement], href: Linker) -> list[list[str | Html]]:
    """Show statements one after another, each after a space and in its own colour."""
    return [[" ", tag("span", tone_class(each), statement_words(each, href))] for each in statements]


def _address(statement: Statement, href: Linker) -> str:
    about = statement.about
    if about is None:
        return ""
    if isinstance(about, Comparison):
        return compare_href(about, href)
    if isinstance(about, Confirmed):
        return confirmed_href(about, href)
    return href("Explorer", run=about.id, outcome="broken" if statement.kind == "outage" else None)
