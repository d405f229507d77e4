"""A run as CSV, one attempt a row."""

import csv
import io
import re

from holodeck.reports import formatting
from holodeck.runs.format import EvalRun
from holodeck.runs.results import describe_truth
from holodeck.runs.tally import attempt_scores

_COLUMNS = (
    *("case", "repeat", "outcome", "section", "tags", "input", "ground_truth", "answer", "why"),
    *("tool_calls", "time_ms", "tokens_in", "tokens_out", "cost_usd", "cached"),
)
# Excel for Chinese and Japanese takes the full-width signs too. A plain number, such as -5, is no formula.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)\s*[-+=@－＋＝＠]")


def csv_report(run: EvalRun) -> str:
    results = run.report.results
    scores = list(dict.fromkeys(metric.metric_name for result in results for metric in result.metric_results))
    # The byte-order mark is how Excel knows that the file is UTF-8.
    writer = csv.writer(output := io.StringIO("\ufeff"))
    output.seek(1)
    writer.writerow([*_COLUMNS, *(_inert(f"score.{name}") for name in scores)])
    for result in results:
        usage, scored = result.token_usage, attempt_scores(result.metric_results)
        texts = [
            result.section,
            ", ".join(result.tags),
            result.test_input,
            describe_truth(result.ground_truth),
            result.agent_response,
        ]
        texts += ["\n".join(formatting.reasons(result)), ", ".join(result.tool_calls)]
        spent = [result.time_ms, usage and usage.prompt_tokens, usage and usage.completion_tokens, result.cost]
        row = [_inert(result.case_id), result.repeat, result.status, *map(_inert, texts), *spent, result.cached]
        writer.writerow([*row, *map(scored.get, scores)])
    return output.getvalue()


def _inert(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text."""
    text = formatting.visible(text or "")
    return f"'{text}" if _FORMULA.match(text) else text
