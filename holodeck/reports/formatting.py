"""Numbers and outcomes in words, the same in the terminal, the reports and the dashboard."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice

from holodeck.analysis import scores
from holodeck.config.prompt import NO_PROMPT
from holodeck.runs.entry import BUILT_IN_PARAMS, RunEntry
from holodeck.runs.results import MetricResult, ResultHead
from holodeck.runs.tally import Counts, ScoreTally, Tally, retries

NOTHING = "–"
SIGNS = {"passed": "✓", "failed": "✗", "broken": "!", "unchecked": "○", "no threshold": "○", "not applicable": NOTHING}

# Control characters, and the ones that reorder a line.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# "words" and "pages", but not "ms", "kbps", "queries" or "boxes", which are left as the user wrote them.
_PLAIN_PLURAL = re.compile("(?=.*[aeiou])[a-z]{2,}([^aeiosu]|[^hiosxz]e)s", re.IGNORECASE)


def visible(text: str) -> str:
    """Spell out a text's control characters, so that it cannot move a cursor or hide anything."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    """Return the text on one line, truncated to `limit` characters."""
    line = " ".join(visible(text[: 4 * limit]).split())
    if len(line) <= limit and len(text) <= 4 * limit:
        return line
    return f"{line[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 case" or "2 cases"."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def percent(share: float | None) -> str:
    """Format a share as a percentage, which is never 0% or 100% unless it is exactly that."""
    if share is None:
        return NOTHING
    return f"{100 * share:.{scores.percent_digits(share)}f}%"


def score(value: float | None) -> str:
    """Format a score with two decimals."""
    if value is None:
        return NOTHING
    return f"{value:,.2f}"


def duration(ms: float | None) -> str:
    """Format milliseconds in the unit that suits them."""
    if ms is None:
        return NOTHING
    if ms < 999.5:
        return f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    return f"{minutes // 60} h {minutes % 60} min"


def money(dollars: float | None) -> str:
    """Format US dollars, with two significant digits for a small amount."""
    if dollars is None:
        return "unknown"
    if dollars >= 0.1 or not dollars:
        return f"${dollars:,.2f}"
    decimals = min(8, 1 - math.floor(math.log10(dollars)))
    return f"${dollars:,.{decimals}f}"


_FORMAT_BY_UNIT = {"share": percent, "score": score, "ms": duration, "$": money}


def amount(value: float | None, unit: str | None) -> str:
    """Format a value with its unit.

    `share`, `score`, `ms` and `$` have their own forms. Any other unit follows the number.
    """
    if value is None:
        return NOTHING
    if unit in _FORMAT_BY_UNIT:
        format_value = _FORMAT_BY_UNIT[unit]
        if value < 0:
            return f"-{format_value(-value)}"
        return format_value(value)
    number = _plain_number(value)
    if not unit:
        return number
    if number == "1" and _PLAIN_PLURAL.fullmatch(unit):
        unit = unit[:-1]
    return f"{number} {one_line(unit, 20)}"


def _plain_number(value: float) -> str:
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.3g}"


def cost_in_words(counts: Tally) -> str:
    """Return what the agent cost or, if some calls have no price, what the others did."""
    if counts.least_cost:
        return f"at least {money(counts.least_cost)}"
    return money(counts.cost)


def cost_line(counts: Tally) -> str:
    """Say what the agent and the judges cost, and how many answers came from the cache."""
    line = f"Cost {cost_in_words(counts)}"
    if counts.tokens:
        line += f" for {counts.tokens:,} tokens"
    if counts.retests and counts.cost:
        line += f" ({retest_share(counts)})"
    if counts.judge_cost != 0:
        line += f", judges {money(counts.judge_cost)}"
    if counts.user_cost != 0:
        line += f", simulated user {money(counts.user_cost)}"
    if counts.cached:
        line += f"; {count(counts.cached, 'answer')} came from the cache"
    return line


def run_cost(counts: Tally) -> str:
    """Format what the agent cost, or the least that it did where some attempts have no price."""
    if counts.least_cost:
        return f"≥ {money(counts.least_cost)}"
    return amount(counts.cost, "$")


def retest_share(counts: Tally) -> str:
    """Say how much of a run's cost was spent on retests."""
    return f"{money(counts.retest_cost)} of it for {count(counts.retests, 'retest')}"


def retry_lines(results: Sequence[ResultHead]) -> list[str]:
    """Return a line about retries, if any attempt needed one."""
    retried, error = retries(results)
    if not retried:
        return []
    return [f"{count(retried, 'attempt')} needed another try, most often after: {one_line(error)}"]


def size(length: int) -> str:
    """Format a number of bytes."""
    if length < 1024:
        return count(length, "byte")
    if length < 1024**2:
        return f"{length / 1024:,.1f} KB"
    return f"{length / 1024**2:,.1f} MB"


def when(time: datetime) -> str:
    """Format a time in UTC. The caller must name the zone."""
    return f"{time:%Y-%m-%d %H:%M:%S}"


def prompt_and_time(version: str, time: datetime) -> str:
    """Name a run by its prompt version, if it has one, and its time."""
    if version == NO_PROMPT:
        return f"{when(time)} UTC"
    return f"prompt {version}, {when(time)} UTC"


def score_status(metric: MetricResult) -> str:
    """Return an evaluation's verdict, as a key of SIGNS."""
    if metric.error:
        return "broken"
    if metric.score is None:
        return "not applicable"
    if metric.passed is False:
        return "failed"
    if metric.can_fail:
        return "passed"
    return "no threshold"


def score_note(metric: MetricResult) -> str:
    """Return an evaluation's error, why it did not apply, or its reasoning."""
    return metric.error or metric.not_applicable or metric.reasoning or ""


def review_answer(answer: object) -> str:
    """Format a reviewer's answer, with yes and no for booleans."""
    if answer is True:
        return "yes"
    if answer is False:
        return "no"
    return str(answer)


def pass_interval(counts: Tally) -> str:
    """Format the 95% interval of the pass rate."""
    low, high = scores.pass_interval(counts)
    return f"{percent(low)} to {percent(high)}"


def pass_rate(counts: Tally) -> str:
    """Format the pass rate, with the number of broken attempts that it leaves out."""
    if counts.broken:
        return f"{percent(counts.pass_rate)} ({counts.broken:,} broke)"
    return percent(counts.pass_rate)


def pass_rate_note(counts: Tally) -> str:
    """Say what the pass rate covers, and how sure it is."""
    if not counts.checked:
        return "nothing checked any answer"
    if not counts.verdicts:
        return f"no verdict: {count(counts.broken, 'attempt')} broke"
    note = f"95% interval {pass_interval(counts)}"
    if counts.broken:
        return f"{note} of the {counts.verdicts:,} with a verdict; {counts.broken:,} broke"
    if counts.unchecked:
        return f"{note} of the {counts.verdicts:,} checked"
    return note


def outcome_counts(counts: Tally | Counts) -> str:
    """Say how many attempts had each outcome."""
    line = f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.broken:,} broken"
    if counts.unchecked:
        line += f", {counts.unchecked:,} unchecked"
    return line


def passes(counts: Counts) -> str:
    """Say how a case went: in one word, or by how many of its attempts passed."""
    if not counts.verdicts:
        return counts.status
    if counts.broken:
        return f"{counts.passed:,} of {counts.verdicts:,} passed, {counts.broken:,} broke"
    if counts.verdicts > 1:
        return f"{counts.passed:,} of {counts.verdicts:,} passed"
    if counts.passed:
        return "passed"
    return "failed"


def scored_counts(counts: ScoreTally) -> str:
    """Say how many attempts an evaluation scored, broke on, or did not apply to."""
    others = {"broke": counts.broke, "not applicable": counts.not_applicable}
    return ", ".join([f"{counts.n:,} scored", *(f"{number:,} {word}" for word, number in others.items() if number)])


def score_rows(counts: Tally) -> list[list[str]]:
    """Return each evaluation's name, its mean, and the attempts behind that."""
    return [[name, score(each.mean), scored_counts(each)] for name, each in counts.scores.items()]


def prompt_on_model(version: str, model: str) -> str:
    """Name a model with its prompt version, if it has one."""
    if version == NO_PROMPT:
        return model
    return f"prompt {version} on {model}"


def series_name(run: RunEntry) -> str:
    """Name a run's series by its model and the user's own params."""
    params = [f"{name}={value}" for name, value in run.params.items() if name not in BUILT_IN_PARAMS]
    if params:
        return f"{run.model} ({', '.join(params)})"
    return run.model


def setup_name(run: RunEntry) -> str:
    """Name a run's setup by its prompt version, its model and the user's own params."""
    return prompt_on_model(run.prompt_version, series_name(run))


def attempts(counts: Tally) -> str:
    """Say how many cases there are, and how many attempts if some were repeated."""
    cases = count(counts.cases, "case")
    if counts.total == counts.cases:
        return cases
    return f"{counts.total:,} attempts at {cases}"


def attempt_name(result: ResultHead, has_repeats: bool) -> str:
    """Name an attempt by its case, and by its repeat if the run has repeats."""
    if has_repeats:
        return f"{result.case_id} (repeat {result.repeat})"
    return result.case_id


def names(cases: Collection[str], most: int = 10) -> str:
    """List the first `most` names, and count the rest."""
    listed = ", ".join(one_line(case, 80) for case in islice(cases, most))
    if len(cases) > most:
        return f"{listed} and {len(cases) - most:,} more"
    return listed


def with_labels(cases: Iterable[str], labels: Mapping[str, str]) -> list[str]:
    """Return the cases' names, each followed by its label if it has one, as in "refund (flaky)"."""
    return [f"{case} ({labels[case]})" if case in labels else case for case in cases]
