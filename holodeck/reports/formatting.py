"""Numbers and outcomes in words, the same in the terminal, the reports and the dashboard."""

import math
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import islice

from holodeck.analysis import scores
from holodeck.config.prompt import NO_PROMPT
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import MetricResult, ResultHead, TestResult
from holodeck.runs.tally import ScoreTally, Tally, retries

NOTHING = "–"
SIGNS = {"passed": "✓", "failed": "✗", "broken": "!", "unchecked": "○", "no threshold": "○", "not applicable": NOTHING}

# Control characters, and the ones that reorder a line.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# "words" and "pages", but not "ms", "kbps", "queries" or "boxes", which are left as the user wrote them.
_PLAIN_PLURAL = re.compile("(?=.*[aeiou])[a-z]{2,}([^aeiosu]|[^hiosxz]e)s", re.IGNORECASE)


def visible(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot move a cursor or hide anything."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(visible(text[: 4 * limit]).split())
    return line if len(line) <= limit and len(text) <= 4 * limit else f"{line[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if share is None:
        return NOTHING
    digits = next((d for d in range(4) if share in (0, 1) or 0 < round(100 * share, d) < 100), 4)
    return f"{100 * share:.{digits}f}%"


def score(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.2f}"


def duration(ms: float | None) -> str:
    if ms is None:
        return NOTHING
    if ms < 999.5:
        return f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    decimals = 2 if dollars >= 0.1 or not dollars else min(8, 1 - math.floor(math.log10(dollars)))
    return f"${dollars:,.{decimals}f}"


def amount(value: float | None, unit: str | None) -> str:
    """`share`, `score`, `ms` and `$` have their own forms. Any other unit follows the number."""
    if value is None:
        return NOTHING
    if form := {"share": percent, "score": score, "ms": duration, "$": money}.get(unit or ""):
        return f"-{form(-value)}" if value < 0 else form(value)
    number = f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"
    if unit and number == "1" and _PLAIN_PLURAL.fullmatch(unit):
        unit = unit[:-1]
    return f"{number} {one_line(unit, 20)}" if unit else number


def cost_line(counts: Tally) -> str:
    judges = f", judges {money(counts.judge_cost)}" if counts.judge_cost != 0 else ""
    tokens = f" for {counts.tokens:,} tokens" if counts.tokens else ""
    cached = f"; {count(counts.cached, 'answer')} came from the cache" if counts.cached else ""
    return f"Cost {money(counts.cost)}{tokens}{judges}{cached}"


def retry_lines(results: Sequence[ResultHead]) -> list[str]:
    attempts, error = retries(results)
    return [f"{count(attempts, 'attempt')} needed another try, most often after: {one_line(error)}"] if attempts else []


def size(length: int) -> str:
    if length < 1024:
        return count(length, "byte")
    return f"{length / 1024:,.1f} KB" if length < 1024**2 else f"{length / 1024**2:,.1f} MB"


def when(time: datetime) -> str:
    """In UTC, which whoever shows it must say."""
    return f"{time:%Y-%m-%d %H:%M:%S}"


def prompt_and_time(version: str, time: datetime) -> str:
    return ("" if version == NO_PROMPT else f"prompt {version}, ") + f"{when(time)} UTC"


def score_status(metric: MetricResult) -> str:
    if metric.error:
        return "broken"
    if metric.score is None:
        return "not applicable"
    return "failed" if metric.passed is False else "passed" if metric.can_fail else "no threshold"


def score_note(metric: MetricResult) -> str:
    return metric.error or metric.not_applicable or metric.reasoning or ""


def shortfall(metric: MetricResult) -> str:
    """Why an evaluation said no, with enough digits to show that the score is below the threshold."""
    value = metric.score or 0
    mark = f", below {metric.threshold:g}" if metric.threshold is not None and value < metric.threshold else ""
    digits = next((d for d in (2, 3) if round(value, d) < (metric.threshold or math.inf)), 4)
    return f"{metric.metric_name} scored {round(value, digits):g}{mark}" + (
        f": {metric.reasoning}" if metric.reasoning else ""
    )


def reasons(result: TestResult) -> list[str]:
    """Why an attempt did not pass."""
    scored = [
        f"{metric.metric_name} broke: {metric.error}" if metric.error else shortfall(metric)
        for metric in result.metric_results
        if metric.error or metric.passed is False
    ]
    return [*result.errors, *scored]


def pass_interval(counts: Tally) -> str:
    low, high = scores.pass_interval(counts)
    return f"{percent(low)} to {percent(high)}"


def pass_rate_note(counts: Tally) -> str:
    """What the pass rate covers, and how sure it is."""
    if not counts.checked:
        return "nothing checked any answer"
    covered = f" of the {counts.checked:,} checked" if counts.unchecked else ""
    return f"95% interval {pass_interval(counts)}{covered}"


def outcome_counts(counts: Tally) -> str:
    unchecked = f", {counts.unchecked:,} unchecked" if counts.unchecked else ""
    return f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.broken:,} broken{unchecked}"


def scored_counts(counts: ScoreTally) -> str:
    others = {"broke": counts.broke, "not applicable": counts.not_applicable}
    return ", ".join([f"{counts.n:,} scored", *(f"{number:,} {word}" for word, number in others.items() if number)])


def prompt_on_model(version: str, model: str) -> str:
    return model if version == NO_PROMPT else f"prompt {version} on {model}"


def setup_name(run: RunEntry) -> str:
    own = [
        f"{name}={value}" for name, value in run.params.items() if name not in ("model", "provider", "prompt_version")
    ]
    return prompt_on_model(run.prompt_version, run.model) + (f" ({', '.join(own)})" if own else "")


def attempts(counts: Tally) -> str:
    cases = count(counts.cases, "case")
    return cases if counts.total == counts.cases else f"{counts.total:,} attempts at {cases}"


def attempt_name(result: ResultHead, has_repeats: bool) -> str:
    return f"{result.case_id} (repeat {result.repeat})" if has_repeats else result.case_id


def names(cases: Collection[str], most: int = 10) -> str:
    more = f" and {len(cases) - most:,} more" if len(cases) > most else ""
    return ", ".join(one_line(case, 80) for case in islice(cases, most)) + more
