"""A run as a notebook shows it. It is styled inline, since a style sheet would change the whole notebook."""

from collections.abc import Sequence
from pathlib import Path

from holodeck.analysis.listing import failures_first
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, tag
from holodeck.runs.format import EvalRun
from holodeck.runs.reasons import reasons
from holodeck.runs.results import TestResult
from holodeck.runs.tally import Tally

_MOST_ROWS = 10
_CELL = "text-align: left; vertical-align: top; padding: 3px 10px; max-width: 26em; overflow-wrap: break-word"
_QUIET = "margin: 4px 0; opacity: 0.75"


def run_summary(run: EvalRun, counts: Tally, *, passed: bool, reasons: Sequence[str], path: Path | None) -> str:
    """Return the verdict, the counts, each score's mean, and the first attempts that did not pass."""
    verdict, colour = ("✓ Passed", "#1f66bd") if passed else ("✗ Did not pass", "#c2410c")
    figures = [formatting.outcome_counts(counts)]
    if counts.pass_rate is not None:
        figures.append(f"pass rate {formatting.percent(counts.pass_rate)}")
    figures += [f"{name} {formatting.score(score.mean)}" for name, score in counts.scores.items()]
    parts = [
        tag("div", "", tag("strong", "", f"{verdict}: {run.report.agent_name}")),
        tag("div", "", " · ".join(figures), style="margin: 4px 0"),
        *(tag("div", "", reason, style="margin: 4px 0") for reason in reasons),
        *_failures([result for result in failures_first(run.report.results) if not result.passed]),
    ]
    if path:
        parts.append(tag("div", "", f"Saved in {path}", style=_QUIET))
    # The classes keep Jupyter from reading the text between two dollar signs as mathematics.
    style = f"border-left: 4px solid {colour}; padding: 4px 12px; margin: 6px 0"
    return str(tag("div", "tex2jax_ignore mathjax_ignore", parts, style=style))


def _failures(results: Sequence[TestResult]) -> list[Html]:
    if not results:
        return []
    rows = [_row("th", ["Case", "Outcome", "Answer", "Why"])]
    for result in results[:_MOST_ROWS]:
        rows.append(
            _row("td", [result.case_id, result.status, result.deciding_step.answer or "", "; ".join(reasons(result))])
        )
    parts = [tag("table", "", rows, style="margin: 4px 0")]
    if len(results) > _MOST_ROWS:
        parts.append(
            tag("div", "", f"… and {len(results) - _MOST_ROWS:,} more. See them with .to_pandas().", style=_QUIET)
        )
    return parts


def _row(cell: str, texts: Sequence[str]) -> Html:
    return tag("tr", "", [tag(cell, "", formatting.one_line(text, 200), style=_CELL) for text in texts])
