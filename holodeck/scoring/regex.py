"""regex: the pattern matches somewhere in the answer."""

import unicodedata

import regex

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring.base import Scored, Scorer, Workbench, excerpt
from holodeck.scoring.text import normalise, text_scorer

TIME_LIMIT_S = 2


def matches(pattern: str, text: str, *, whole: bool = False, flags: int = 0) -> bool:
    """The `regex` package reads Python's patterns and, unlike `re`, can give up on one that runs away."""
    match = regex.fullmatch if whole else regex.search
    try:
        return bool(match(unicodedata.normalize("NFC", pattern), text, flags=flags, timeout=TIME_LIMIT_S))
    except TimeoutError:
        raise StepError(f"the pattern {excerpt(pattern)} ran for over {TIME_LIMIT_S} s; simplify it") from None


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    flags = regex.IGNORECASE if metric.case_insensitive else 0
    keeping_case = metric.model_copy(update={"case_insensitive": False})

    def check(answer: str, pattern: str) -> Scored:
        if matches(pattern, normalise(answer, keeping_case), flags=flags):
            return Scored(1, f"the answer matches {excerpt(pattern)}")
        return Scored(0, f"the answer does not match {excerpt(pattern)}")

    return text_scorer(metric, check)
