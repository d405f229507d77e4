"""One answer's scores, with the reasons and verdicts behind them."""

from collections.abc import Iterator, Sequence
from typing import Any

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, badge, muted, table, tag
from holodeck.reports.html.values import LONG_TEXT, code, pretty, prose
from holodeck.runs.results import MetricResult

_COLUMNS = {"Evaluation": "", "Score": "hd-number", "Threshold": "hd-number", "Verdict": ""}
_MARKS = {"yes": "passed", "no": "failed"}
_MOST_VERDICTS = 100


def score_table(metrics: Sequence[MetricResult]) -> Html:
    head = (tag("th", classes, title, scope="col") for title, classes in _COLUMNS.items())
    return table(head, (row for metric in metrics for row in _rows(metric)), "hd-scores") if metrics else Html()


def _rows(metric: MetricResult) -> Iterator[Html]:
    status = formatting.score_status(metric)
    cells: list[Child] = [
        [tag("strong", "", metric.metric_name), " ", muted(metric.kind)],
        [formatting.score(metric.score), muted(" of 5") if metric.scale == "1-5" and metric.score else None],
        formatting.score(metric.threshold),
        badge(status),
    ]
    yield tag("tr", "", (tag("td", *pair) for pair in zip(_COLUMNS.values(), cells, strict=True)))
    note = formatting.score_note(metric)
    if below := [part for part in (note and prose(note), _details(metric, status == "failed"), _judge(metric)) if part]:
        yield tag("tr", "hd-reason", tag("td", "", below, colspan="4"))


def _judge(metric: MetricResult) -> Html | None:
    if not metric.model_used:
        return None
    usage = metric.token_usage
    spent = f" · {usage.total_tokens:,} tokens · cost {formatting.money(metric.cost)}" if usage else ""
    return tag("small", "", f"By {metric.model_used}{spent}")


def _details(metric: MetricResult, is_open: bool) -> Html | None:
    if metric.error_detail:
        title = "Traceback" if metric.kind == "code" else "The judge's reply"
        return tag("details", "hd-more", tag("summary", "", title), code(metric.error_detail[-LONG_TEXT:]))
    if not (details := metric.details):
        return None
    verdicts, steps = details.get("verdicts"), details.get("steps")
    if metric.kind == "rag" and isinstance(verdicts, list):
        if not verdicts:
            return None
        title = formatting.count(len(verdicts), "verdict")
        body = tag("ul", "hd-checks", (_verdict(each) for each in verdicts[:_MOST_VERDICTS] if isinstance(each, dict)))
    elif metric.kind == "geval" and isinstance(steps, list):
        title, body, is_open = "Evaluation steps", tag("ol", "", (tag("li", "", str(step)) for step in steps)), False
    else:
        title, body = "Details", code(pretty(details)[:LONG_TEXT])
    return tag("details", "hd-more", tag("summary", "", title), body, open="" if is_open else None)


def _verdict(mark: dict[str, Any]) -> Html:
    verdict, reason = str(mark.get("verdict")), mark.get("reason")
    said = tag(
        "span",
        "",
        formatting.one_line(str(mark.get("text")), 400),
        " ",
        reason and muted(formatting.one_line(str(reason), 400)),
    )
    return tag("li", "", badge(_MARKS.get(verdict, "unchecked"), verdict), said)
