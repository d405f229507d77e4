"""numeric: the answer is a number close to the reference."""

import re
from decimal import Decimal, InvalidOperation

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring.base import Scored, Scorer, Workbench, excerpt
from holodeck.scoring.text import text_scorer

_SEPARATORS = re.compile("[,_\u00a0\u202f]")


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    def check(answer: str, reference: str) -> Scored:
        if (expected := _number(reference, metric)) is None:
            raise StepError(
                f"the reference {excerpt(reference)} is not a number. Mend it, or set accept_percent or "
                "accept_thousands_separators"
            )
        if (actual := _number(answer, metric)) is None:
            return Scored(0, "the answer is not a bare number")
        absolute, relative = Decimal(str(metric.absolute_tolerance)), Decimal(str(metric.relative_tolerance))
        is_close = abs(actual - expected) <= max(absolute, relative * abs(expected))
        return Scored(float(is_close), f"{actual} is {'' if is_close else 'not '}within the tolerance of {expected}")

    return text_scorer(metric, check)


def _number(text: str, metric: StandardMetric) -> Decimal | None:
    """A Decimal, so that 1.01 is within 0.01 of 1 and two long ids are not rounded to the same float."""
    text = text.strip().replace("\u2212", "-")
    if metric.accept_thousands_separators:
        text = _SEPARATORS.sub("", text)
    is_percent = metric.accept_percent and text.endswith("%")
    try:
        number = Decimal(text[:-1] if is_percent else text)
    except InvalidOperation:
        return None
    if not number.is_finite() or abs(number.adjusted()) > 1000:
        return None
    return number / 100 if is_percent else number
