"""A run's cases, as a list to choose from."""

from collections.abc import Callable, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.attempt import KNOWN_FAILURE
from holodeck.reports.html.tags import Child, Html, badge, chip, link, tag
from holodeck.runs.reasons import main_reason
from holodeck.runs.results import MetricResult, TestResult

_MOST_SCORES = 4


def case_list(
    results: Sequence[TestResult],
    chosen: TestResult | None,
    marks: Callable[[TestResult], Sequence[str]],
    href: Callable[[TestResult], str],
    snippet: Callable[[TestResult], Child],
) -> Html:
    """List attempts as links. `marks` gives an attempt's labels, such as "regressed", and `snippet` a last line."""
    rows = [
        link(
            href(result),
            badge(result.status),
            tag(
                "span",
                "hd-name",
                formatting.one_line(result.case_id, 120),
                map(chip, marks(result)),
                known_chip(result),
            ),
            tag("small", "", score_line(result)),
            snippet(result),
            classes="hd-case",
            aria_current=result is chosen,
        )
        for result in results
    ]
    return tag("nav", "hd-cases", rows, aria_label="Cases")


def known_chip(result: TestResult) -> Child:
    """Label an attempt at a case that is marked `known_failure`."""
    if not result.known_failure:
        return None
    return chip(KNOWN_FAILURE)


def score_line(result: TestResult) -> Child:
    """Sum up an attempt's checks on one line, failures first, or say what broke it or which turn failed."""
    if result.broken_by == "agent" or (result.turns and not result.passed):
        return formatting.one_line(main_reason(result), 90)
    metrics = sorted(
        result.metric_results, key=lambda metric: formatting.score_status(metric) not in ("failed", "broken")
    )
    parts = []
    if result.tools_matched is not None:
        parts.append("tools ✓" if result.tools_matched else "tools ✗")
    parts += map(_short_score, metrics[:_MOST_SCORES])
    if len(metrics) > _MOST_SCORES:
        parts.append(f"+{len(metrics) - _MOST_SCORES}")
    if not parts:
        return "no scores"
    return Html(" · ".join(tag("span", "hd-whole", part) for part in parts))


def _short_score(metric: MetricResult) -> str:
    name = formatting.one_line(metric.metric_name, 30)
    if metric.error:
        return f"{name} broke"
    return f"{name} {formatting.score(metric.score)}"
