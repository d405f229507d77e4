"""One answer's scores, with the reasons and verdicts behind them."""

from collections.abc import Iterator, Sequence
from typing import Any

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, badge, details, muted, table, tag
from holodeck.reports.html.values import code, prose
from holodeck.reports.json_layout import pretty
from holodeck.runs.results import MetricResult

_COLUMNS = {"Evaluation": "", "Score": "hd-number", "Threshold": "hd-number", "Verdict": ""}
_MARKS = {"yes": "passed", "no": "failed"}


def score_table(metrics: Sequence[MetricResult]) -> Html:
    """Show a row per evaluation, with its reasons below it."""
    if not metrics:
        return Html()
    head = (tag("th", classes, title, scope="col") for title, classes in _COLUMNS.items())
    return table(head, (row for metric in metrics for row in _rows(metric)), "hd-scores")


def _rows(metric: MetricResult) -> Iterator[Html]:
    status = formatting.score_status(metric)
    score = [formatting.score(metric.score)]
    if metric.scale == "1-5" and metric.score:
        score.append(muted(" of 5"))
    cells: list[Child] = [
        [tag("strong", "", metric.metric_name), " ", muted(metric.kind)],
        score,
        formatting.score(metric.threshold),
        badge(status),
    ]
    yield tag("tr", "", (tag("td", *pair) for pair in zip(_COLUMNS.values(), cells, strict=True)))
    below = [_note(metric), _details(metric, is_open=status == "failed"), _judge(metric)]
    if any(below):
        yield tag("tr", "hd-reason", tag("td", "", below, colspan="4"))


def _note(metric: MetricResult) -> Html | None:
    note = formatting.score_note(metric)
    if not note:
        return None
    return prose(note)


def _judge(metric: MetricResult) -> Html | None:
    if not metric.model_used:
        return None
    line = f"By {metric.model_used}"
    if metric.token_usage:
        line += f" · {metric.token_usage.total_tokens:,} tokens · cost {formatting.money(metric.cost)}"
    return tag("small", "", line)


def _details(metric: MetricResult, *, is_open: bool) -> Html | None:
    if metric.error_detail:
        title = "Traceback" if metric.kind == "code" else "The judge's reply"
        return details(title, code(metric.error_detail))
    if not metric.details:
        return None
    verdicts = metric.details.get("verdicts")
    if metric.kind == "rag" and isinstance(verdicts, list):
        if not verdicts:
            return None
        items = [_verdict(each) for each in verdicts if isinstance(each, dict)]
        return details(formatting.count(len(verdicts), "verdict"), tag("ul", "hd-checks", items), is_open=is_open)
    steps = metric.details.get("steps")
    if metric.kind == "geval" and isinstance(steps, list):
        return details("Evaluation steps", tag("ol", "", [tag("li", "", str(step)) for step in steps]))
    return details("Details", code(pretty(metric.details)), is_open=is_open)


def _verdict(mark: dict[str, Any]) -> Html:
    verdict = str(mark.get("verdict"))
    parts: list[Child] = [str(mark.get("text")), " "]
    if mark.get("reason"):
        parts.append(muted(str(mark["reason"])))
    return tag("li", "", badge(_MARKS.get(verdict, "unchecked"), verdict), tag("span", "", parts))
