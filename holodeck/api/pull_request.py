"""The comparison that is posted on a pull request: with the answers that changed, and links into the dashboard."""

from pathlib import Path
from urllib.parse import urlencode

from holodeck.api.compared_runs import open_comparison
from holodeck.api.comparing import examples_of_change
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import KNOWN
from holodeck.reports.comparison import ComparisonReport
from holodeck.reports.html.tags import Linker, nowhere
from holodeck.reports.markdown_comparison import MOST_EXAMPLES, cases_to_show, markdown_comparison
from holodeck.runs.store import UnreadableRunError


def compare_as_markdown(base: str, new: str, agent: Path, public_url: str | None) -> str:
    """Compare two sides by name, as Markdown. Raises ConfigError."""
    project, report = open_comparison(base, new, agent)
    try:
        return with_answers(project, report, public_url)
    except UnreadableRunError as error:
        raise ConfigError(f"a run cannot be opened: {error}.") from None


def with_answers(project: Project, report: ComparisonReport, public_url: str | None = None) -> str:
    """Return a comparison as Markdown, with the answers before and after. Raises UnreadableRunError."""
    answers = {}
    for case in cases_to_show(report.comparison)[:MOST_EXAMPLES]:
        examples = examples_of_change(project, report.comparison, case)
        # An older run may hold a secret, which could not be found once it was cut or escaped.
        before, after = (KNOWN.scrub(example.result) if example else None for example in examples)
        answers[case] = before, after
    return markdown_comparison(report, answers, _links(project, report, public_url))


def _links(project: Project, report: ComparisonReport, public_url: str | None) -> Linker:
    """A link holds no key, so only a browser that is signed in can follow it. A run from elsewhere gets none."""
    if not public_url:
        return nowhere
    known = {run.id for run in project.history().runs}
    if not known.issuperset(run.id for side in (report.comparison.base, report.comparison.new) for run in side.runs):
        return nowhere

    def href(page: str, /, **changes: str | None) -> str:
        query = {"agent": project.id} | {name: value for name, value in changes.items() if value}
        return f"{public_url}/{page}?{urlencode(query, errors='replace')}"

    return href
