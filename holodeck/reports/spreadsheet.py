"""A run as CSV, one attempt a row."""

import csv
import io
import re

from holodeck.reports import formatting
from holodeck.reports.table import AttemptRow, attempt_row, score_names
from holodeck.runs.format import EvalRun
from holodeck.runs.tally import attempt_scores

_COLUMNS = (
    *("case", "repeat", "outcome", "section", "tags", "input", "ground_truth", "answer", "why"),
    *("tool_calls", "time_ms", "tokens_in", "tokens_out", "cost_usd", "cached"),
)
# Excel for Chinese and Japanese takes the full-width signs too. A plain number, such as -5, is no formula.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)\s*[-+=@－＋＝＠]")


def csv_report(run: EvalRun) -> str:
    """Return the run as CSV, with a row per attempt and a column per score."""
    results = run.report.results
    names = score_names(results)
    output = io.StringIO()
    output.write("\ufeff")  # The byte-order mark is how Excel knows that the file is UTF-8.
    writer = csv.writer(output)
    optional = ["first_token_ms"] if any(result.first_token_ms is not None for result in results) else []
    writer.writerow([*_COLUMNS, *optional, *(_escape_formula(f"score.{name}") for name in names)])
    for result in results:
        scores = attempt_scores(result.metric_results)
        row = attempt_row(result)
        writer.writerow([*_cells(row), *(getattr(row, name) for name in optional), *map(scores.get, names)])
    return output.getvalue()


def _cells(row: AttemptRow) -> list[object]:
    texts = [
        row.section,
        ", ".join(row.tags),
        row.input,
        row.ground_truth,
        row.answer,
        "\n".join(row.reasons),
        ", ".join(row.tool_calls),
    ]
    usage = [row.time_ms, row.tokens_in, row.tokens_out, row.cost, row.cached]
    return [_escape_formula(row.case), row.repeat, row.outcome, *map(_escape_formula, texts), *usage]


def _escape_formula(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text."""
    text = formatting.visible(text or "")
    if _FORMULA.match(text):
        return f"'{text}"
    return text
