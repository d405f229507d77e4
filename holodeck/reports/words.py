"""Numbers and outcomes in words, the same in the terminal, the reports and the dashboard."""

import math
import re
from collections import Counter
from datetime import datetime

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.statistics import wilson
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import MetricResult, ResultHead
from holodeck.runs.tally import ScoreTally, Tally

NOTHING = "–"
SIGNS = {"passed": "✓", "failed": "✗", "broken": "!", "unchecked": "○", "no threshold": "○", "not applicable": NOTHING}

# Control characters, and the ones that reorder a line.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


def cost_line(counts: Tally) -> str:
    judges = f", judges {money(counts.judge_cost)}" if counts.judge_cost != 0 else ""
    tokens = f" for {counts.tokens:,} tokens" if counts.tokens else ""
    return f"Cost {money(counts.cost)}{tokens}{judges}"


def size(length: int) -> str:
    return f"{length / 1024:,.1f} KB" if length < 1024**2 else f"{length / 1024**2:,.1f} MB"


def when(time: datetime) -> str:
    """In UTC, which whoever shows it must say."""
    return f"{time:%Y-%m-%d %H:%M:%S}"


def status_of(result: ResultHead) -> str:
    return "unchecked" if result.unchecked else result.outcome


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
    return f"{metric.metric_name} scored {round(value, 4):g}{mark}" + (
        f": {metric.reasoning}" if metric.reasoning else ""
    )


def pass_interval(counts: Tally) -> str:
    low, high = wilson(counts.passed, counts.total)
    return f"{percent(low)} to {percent(high)}"


def outcome_counts(counts: Tally) -> str:
    unchecked = f" ({counts.unchecked:,} of them unchecked)" if counts.unchecked else ""
    return f"{counts.passed:,} passed{unchecked}, {counts.failed:,} failed, {counts.broken:,} broken"


def scored_counts(counts: ScoreTally) -> str:
    others = {"broke": counts.broke, "not applicable": counts.not_applicable}
    return ", ".join([f"{counts.n:,} scored", *(f"{number:,} {word}" for word, number in others.items() if number)])


def setup_name(run: RunEntry) -> str:
    return f"prompt {run.prompt_version} on {run.model}"


def change_sentence(comparison: Comparison) -> str:
    """Better or worse, and real or noise."""
    base, new = comparison.base, comparison.new
    differences = [f"prompt {base.prompt_version}"] if base.prompt_version != new.prompt_version else []
    if not differences and base.prompt_hash != new.prompt_hash:
        differences.append(f"before the text of prompt {base.prompt_version} was edited")
    differences += [base.model] if base.model != new.model else []
    earlier = "the previous run" + (f" ({', '.join(differences)})" if differences else "")
    moved = f"{count(len(comparison.regressed), 'case')} regressed and {len(comparison.fixed):,} fixed"
    if not comparison.compared:
        sentence = f"No case can be compared with {earlier}."
    elif not comparison.regressed and not comparison.fixed:
        sentence = f"No case changed since {earlier}."
    elif comparison.verdict == "unclear":
        sentence = f"Since {earlier}, {moved}, which could be noise ({p_value(comparison.p_value)})."
    else:
        direction = "Worse" if comparison.verdict == "regressed" else "Better"
        sentence = f"{direction} than {earlier}: {moved}, more than noise explains ({p_value(comparison.p_value)})."
    if reasons := Counter(comparison.not_compared.values()):
        sentence += f" Not compared: {', '.join(f'{number:,} {reason}' for reason, number in reasons.items())}."
    return sentence


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
