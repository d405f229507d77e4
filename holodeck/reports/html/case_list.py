"""A run's cases, as a list to choose from."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from holodeck.analysis.departures import Departure
from holodeck.analysis.diagnosis import Found
from holodeck.reports import formatting
from holodeck.reports.html.attempt import KNOWN_FAILURE
from holodeck.reports.html.causes import cause_title
from holodeck.reports.html.tags import Child, Html, badge, chip, link, tag
from holodeck.runs.reasons import main_reason
from holodeck.runs.results import CUT_SHORT, MetricResult, TestResult
from holodeck.runs.reviews import AttemptKey

_MOST_SCORES = 4
_SHOWN_OF_A_GROUP = 3


def case_row(
    result: TestResult, to: str, marks: Sequence[str], why: str | None, last_line: Child, *, is_current: bool
) -> Html:
    """Show an attempt as a link. `marks` are labels, such as "regressed", and `why` replaces its scores."""
    name = tag("span", "hd-name", formatting.one_line(result.case_id, 120), map(chip, marks), known_chip(result))
    lines = [badge(result.status), name, about_attempt(result, why), last_line]
    return link(to, lines, classes="hd-case", aria_current=is_current)


def about_attempt(result: TestResult, why: str | None) -> Iterator[Html]:
    """Show why an attempt did not pass, or else its scores, and the start of its input."""
    if why is None:
        yield tag("small", "", score_line(result))
    elif why:
        yield tag("small", "hd-why", formatting.one_line(why, 140))
    question = formatting.one_line(result.steps[0].question, 120)
    if question and question != formatting.one_line(result.case_id, 120):
        yield tag("small", "hd-input", tag("q", "", question))


def case_list(rows: Iterable[Child]) -> Html:
    """List the rows of attempts."""
    return tag("nav", "hd-cases", rows, aria_label="Cases")


def grouped_case_list(
    groups: Iterable[tuple[Found, Sequence[AttemptKey]]],
    row: Callable[[AttemptKey], Html],
    href: Callable[[str], str],
) -> Html:
    """List the first attempts of each group, under a link to all of them. `href` takes the group's key."""
    rows: list[Child] = []
    for group, members in groups:
        count = formatting.count(len(members), "attempt")
        if len(members) > _SHOWN_OF_A_GROUP:
            count = f"{_SHOWN_OF_A_GROUP} of {count}. Show them all"
        if isinstance(group, Departure):
            count = f"First difference from a pass. {count}"
        rows.append(link(href(group.key), cause_title(group), tag("small", "", count), classes="hd-cause-group"))
        rows += map(row, members[:_SHOWN_OF_A_GROUP])
    return case_list(rows)


def known_chip(result: TestResult) -> Child:
    """Label an attempt at a case that is marked `known_failure`."""
    if not result.known_failure:
        return None
    return chip(KNOWN_FAILURE)


def score_line(result: TestResult) -> Child:
    """Sum up an attempt's checks on one line, failures first, or say what broke it or which turn failed."""
    if result.broken_by in CUT_SHORT or (result.turns and not result.passed):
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
