"""numeric: the one number that the answer states is close to the reference."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from holodeck.config.schema.evaluations import DEFAULT_TOLERANCE, StandardMetric
from holodeck.errors import StepError
from holodeck.scoring.base import Scored, Scorer, ScorerResources, UnreadableAnswerError, excerpt
from holodeck.scoring.extraction import extracted
from holodeck.scoring.numbers import asks_for_a_percentage, may_ask_for_a_percentage
from holodeck.scoring.plain_wording import unplain_words
from holodeck.scoring.stated_numbers import StatedNumber, stated_numbers
from holodeck.scoring.text import text_scorer

_HAS_WORKING = re.compile(r"(?<![\\\w])[^\W\d]{2}|[=#\n]")
"""Words or steps, which a pair such as (3, 4) has not."""


class _Amount(NamedTuple):
    value: Decimal
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.value}%" if self.is_percent else str(self.value)


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `numeric` evaluation."""
    implies_percent = may_ask_for_a_percentage if metric.extract else asks_for_a_percentage

    def check(answer: str, reference: str, question: str) -> Scored:
        expected = _expected(reference, metric, question)
        number = _only_number(answer, question)
        if number is None:
            return Scored(0, "the answer has no number")
        actual = _amount(number, metric)
        unplain = unplain_words(number, f"{question} {reference}")
        if unplain:
            raise UnreadableAnswerError(
                f"with {excerpt(unplain)}, the answer may mean something other than {actual}. To use the number "
                "anyway, set extract: last_number"
            )
        if actual.is_percent and implies_percent(question):
            expected = expected._replace(is_percent=True)
        if actual.is_percent != expected.is_percent:
            raise UnreadableAnswerError(
                f"of {actual} and {expected}, only one is a percentage. accept_percent: true reads 40% as 0.4, and "
                "extract: {regex: ...} can leave the sign out"
            )
        if abs(actual.value - expected.value) <= _tolerance(expected.value, metric):
            return Scored(1.0, f"{actual} is within the tolerance of {expected}")
        return Scored(0.0, f"{actual} is not within the tolerance of {expected}")

    return text_scorer(metric, check)


def _tolerance(expected: Decimal, metric: StandardMetric) -> Decimal:
    absolute = Decimal(str(metric.absolute_tolerance))
    if expected and metric.absolute_tolerance == DEFAULT_TOLERANCE:  # Or 0 would pass for 0.0000005.
        absolute = min(absolute, abs(expected) / 1000)
    return max(absolute, Decimal(str(metric.relative_tolerance)) * abs(expected))


def _expected(reference: str, metric: StandardMetric, question: str) -> _Amount:
    """A reference may be a worked solution, from which `extract` takes the number as it does from the answer."""
    with suppress(UnreadableAnswerError):
        is_worked = metric.extract and len(stated_numbers(reference)) > 1 and _HAS_WORKING.search(reference)
        text = reference
        if is_worked:
            text = extracted(metric, reference, reference, question)
        number = _only_number(text, question)
        if number:
            return _amount(number, metric)
    raise StepError(
        f"the reference {excerpt(reference)} is not a number. Write one, or set extract: last_number if it is "
        "a worked solution"
    )


def _only_number(text: str, question: str) -> StatedNumber | None:
    """The text's one number, or None if it has none."""
    numbers = stated_numbers(text)
    if not numbers:
        return None
    if len(numbers) > 1:
        raise UnreadableAnswerError(
            f"the answer has {len(numbers):,} numbers. Choose one with extract: last_number, first_number or "
            "{regex: ...}"
        )
    number = numbers[0]
    qualifier = number.qualifier(question, in_whole_clause=True)
    if qualifier:
        advice = "To use the number anyway, set extract: {regex: ...}"
        raise UnreadableAnswerError(f"the answer says {excerpt(qualifier)} at {excerpt(number.written)}. {advice}")
    return number


def _amount(number: StatedNumber, metric: StandardMetric) -> _Amount:
    value = number.value(with_separators=metric.accept_thousands_separators)
    if value is None:
        raise UnreadableAnswerError(
            f"{excerpt(number.written)} is not one decimal number. To take a part of it, set extract: {{regex: ...}}"
        )
    if number.is_percent and metric.accept_percent:
        return _Amount(value / 100, is_percent=False)
    return _Amount(value, number.is_percent)
