"""The frame of the checks that hold the answer's text against a reference."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import regex

from holodeck.config.schema.base import as_list
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.runs.thinking import after_leading_reasoning, names_a_thinking_tag
from holodeck.scoring import typography
from holodeck.scoring.base import NO_TRUTH, NotApplicable, Sample, Scored, Scorer, UnreadableAnswerError, excerpt
from holodeck.scoring.extraction import part_to_check

TextCheck = Callable[[str, Any, str], Scored]
"""Takes the answer, one reference and the question. Raises UnreadableAnswerError when it cannot decide."""

_MOST_REASONS = 3


def text_scorer(metric: StandardMetric, check: TextCheck) -> Scorer:
    """Return a scorer that applies `check` to each reference, keeps the best score, and negates it if asked."""

    async def score(sample: Sample) -> Scored | NotApplicable:
        references = references_of(metric, sample)
        if not references:
            return NO_TRUTH
        try:
            scored = _best(metric, check, sample, references)
        except UnreadableAnswerError as error:  # Negated too: what cannot be told does not pass.
            return Scored(0, str(error), passed=False)
        if metric.negate:
            return replace(scored, value=1 - scored.value)
        return scored

    return score


def references_of(metric: StandardMetric, sample: Sample) -> list[Any]:
    """The evaluation's `value`, or else each ground truth. Any one of them is right."""
    if metric.value is not None:
        return [metric.value]
    return list(as_list(sample.seen.ground_truth) or ())


def answer_for(metric: StandardMetric, sample: Sample, reference: object) -> str:
    """What is held against the reference. Only a check on the tags of the thinking gets to see the thinking."""
    answer = sample.seen.agent_response
    seeks_the_answer = metric.metric in ("contains", "numeric", "choice") and not metric.negate
    if names_a_thinking_tag(f"{reference} {metric.extract}"):
        answer = (sample.inline_thinking or "") + answer
    elif seeks_the_answer:
        answer = after_leading_reasoning(answer)
    return part_to_check(metric, answer, reference, sample.seen.turn_input)


def _best(metric: StandardMetric, check: TextCheck, sample: Sample, references: list[Any]) -> Scored:
    question = sample.seen.turn_input
    if len(references) == 1:
        return check(answer_for(metric, sample, references[0]), references[0], question)
    scores: list[Scored] = []
    unusable: list[StepError] = []
    for reference in references:
        try:
            scores.append(check(answer_for(metric, sample, reference), reference, question))
        except StepError as error:  # As "forty-two" beside 42 is, for a numeric check.
            unusable.append(error)
    best = max(scores, key=lambda scored: scored.value, default=None)
    if best is None or (unusable and metric.negate and not best.value):
        raise unusable[0]
    if best.value or len(scores) == 1:
        return best
    reasons = list(dict.fromkeys(scored.reason for scored in scores if scored.reason))
    return Scored(0, "; ".join([f"none of the {len(references):,} ground truths fits", *reasons[:_MOST_REASONS]]))


def normalise(text: str, reference: str, metric: StandardMetric) -> str:
    """Apply the evaluation's options. Typography is evened out, unless the reference is nothing but signs."""
    if any(map(str.isalnum, reference)):
        text = typography.plain(text)
    if metric.case_insensitive:
        text = text.casefold()
    if metric.strip_punctuation:
        text = without_punctuation(text)
    if metric.strip_whitespace:
        text = " ".join(text.split())
    return text


def normalised_reference(reference: str, metric: StandardMetric) -> str:
    """Return the reference with the evaluation's options applied.

    Raises StepError if the options leave nothing of it, since every answer would then match.
    """
    wanted = normalise(reference, reference, metric)
    if not wanted or (reference.strip() and not wanted.strip()):
        raise StepError(f"nothing is left of {excerpt(reference)} once the options are applied")
    return wanted


def without_punctuation(text: str) -> str:
    """Remove punctuation and Markdown's marks from a text.

    What makes a number stays: its sign, a bound before it, a percent sign, and all that is between two digits.
    """
    from holodeck.scoring.numbers import ungrouped

    def kept(found: regex.Match[str]) -> str:
        if found["digits"]:
            digits = ungrouped(found["digits"])
            if found["sign"]:
                return f"-{digits}"
            return digits
        return found["kept"] or ""

    return _punctuation().sub(kept, typography.without_latex(typography.without_emphasis(text)))


@functools.cache
def _punctuation() -> regex.Pattern[str]:
    from holodeck.scoring.numbers import NUMBER

    sign = r"[\p{P}$+<=>^`|~]"
    kept = rf"(?<=\d){sign}{{1,8}}(?=\d) | (?<=\d\ )[+*/^](?=\ \d) | (?<=\d\ ?)% | [<>]=?(?=\ ?\d) | −(?=\d)"
    return regex.compile(rf"(?P<kept>{kept}) | {NUMBER.pattern} | {sign}", regex.VERBOSE)
