"""What retests showed: of one case, and of a comparison."""

from collections.abc import Iterator

from holodeck.analysis.settled import other_confirmation
from holodeck.reports import formatting, retests, verdicts
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html.tags import (
    Child,
    Html,
    Linker,
    badge,
    column_heads,
    heading,
    link,
    muted,
    notice,
    table,
    table_row,
    tag,
)
from holodeck.runs.retests import Confirmation, Finding

RETESTS_NOTE = "extra attempts, not counted in any pass rate or score"


def finding_badge(finding: Finding) -> Html:
    """Show a finding's conclusion, with a sign and a colour if it is confirmed."""
    status = "unchecked"
    if finding.conclusion == "confirmed":
        status = "failed" if finding.direction == "regressed" else "passed"
    return badge(status, retests.label(finding))


def finding_line(confirmation: Confirmation | None, case: str) -> Html:
    """Show a case's conclusion and its evidence, if it was retested."""
    finding = retests.finding_of(confirmation, case)
    if not (confirmation and finding):
        return Html()
    return tag("p", "hd-finding", finding_badge(finding), " ", retests.evidence(finding, confirmation))


def findings_table(confirmation: Confirmation | None) -> Child:
    """Show what a run's retests showed of each case."""
    if not confirmation:
        return None
    rows = [
        table_row([each.case_id, finding_badge(each), retests.evidence(each, confirmation)])
        for each in retests.in_order(confirmation)
    ]
    return [heading("Retests"), table(column_heads("Case", "Conclusion", "Evidence"), rows), retest_notes(confirmation)]


def retest_notes(confirmation: Confirmation | None) -> Child:
    """Say how many retests were made, on which setups, and why they ended early."""
    if not confirmation:
        return None
    return tag("p", "", muted(" ".join(retests.notes(confirmation))))


def about_retests(report: ComparisonReport, href: Linker) -> Iterator[Child]:
    """Say how a comparison's sides were retested, or how to retest them."""
    comparison = report.comparison
    yield retest_notes(comparison.confirmation)
    other = other_confirmation(comparison)
    if other:
        onward = link(href("Explorer", run=comparison.new.last.id, case=None), "Open the retests")
        if report.other_base:
            to = href("Compare", base=report.other_base.id, new=comparison.new.last.id, case=None, grid=None)
            onward = link(to, f"Compare with that run, of {formatting.when(report.other_base.created_at)} UTC")
        yield notice(retests.against_another_base(other), " ", onward)
    command = report.confirm_command
    if command:
        yield tag("p", "hd-confirm", muted(verdicts.RETEST_ADVICE), " ", tag("code", "", command))
