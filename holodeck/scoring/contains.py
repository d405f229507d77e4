"""contains: the answer holds the reference, or every text of a list. Negated, it holds none of them."""

import re

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, ScorerResources, excerpt
from holodeck.scoring.boundaries import KeptWhole, occurs
from holodeck.scoring.numbers import asks_for_a_percentage, with_plain_numbers
from holodeck.scoring.text import normalise, normalised_reference, text_scorer
from holodeck.scoring.typography import without_emphasis, without_latex

_LAYOUT = re.compile(r"[^\S ]|  ")
"""White space that a user would only put in a reference on purpose."""
_EMPHASIS_MARK = re.compile(r"[*`]|(?<![^\W_])_|_(?![^\W_])")


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `contains` evaluation."""
    with_punctuation = metric.model_copy(update={"strip_punctuation": False})

    def holds(answer: str, reference: str, keep: KeptWhole) -> bool:
        if _holds(answer, reference, metric, keep):
            return True
        # Without its comma, "Paris,France" would be one word.
        return metric.strip_punctuation and _holds(answer, reference, with_punctuation, keep)

    def check(answer: str, reference: str | list[str], question: str) -> Scored:
        keep = _kept_whole(metric, question)
        texts = [reference] if isinstance(reference, str) else reference
        found = [text for text in texts if holds(answer, text, keep)]
        missing = [text for text in texts if text not in found]
        if (metric.negate and found) or not missing:
            return Scored(1, f"the answer contains {_listed(found)}")
        if keep == "percentages" and all(holds(answer, text, "words") for text in missing):
            advice = "add % to the ground truth, or set match: word"
            return Scored(0, f"the answer has {_listed(missing)} only as a percentage; to accept that, {advice}")
        partial = [text for text in missing if keep != "nothing" and holds(answer, text, "nothing")]
        if partial == missing:
            longer = "number" if keep == "numbers" else "word or number"
            advice = "match: substring would accept that"
            return Scored(0, f"the answer has {_listed(partial)} only as part of a longer {longer}; {advice}")
        return Scored(0, f"the answer does not contain {_listed([text for text in missing if text not in partial])}")

    return text_scorer(metric, check)


def _kept_whole(metric: StandardMetric, question: str) -> KeptWhole:
    if metric.match == "word":
        return "words"
    if metric.match == "substring" or metric.negate:
        return "nothing"
    if metric.value is not None:
        return "numbers"
    if asks_for_a_percentage(question):
        return "words"
    return "percentages"


def _holds(answer: str, reference: str, metric: StandardMetric, keep: KeptWhole) -> bool:
    if metric.value is None:
        reference = reference.strip()
    elif reference.strip():  # The spaces around a value are the user's own; a last line break is YAML's.
        reference = reference.rstrip("\n")
    if not _EMPHASIS_MARK.search(reference):
        answer = without_emphasis(answer)
    if "\\" not in reference:
        answer = without_latex(answer)
    wanted = normalised_reference(reference, metric)
    text = normalise(answer, reference, metric)
    if not _LAYOUT.search(wanted):
        text = re.sub(r"\s+", " ", text)
    if occurs(wanted, text, keep):
        return True
    if not any(map(str.isdigit, wanted)):
        return False
    # 1,200.00 is 1200. A value may be there to check the format, so it is taken as it was written.
    if metric.value is None:
        wanted = with_plain_numbers(wanted)
    if keep == "nothing":
        keep = "numbers"
    return occurs(wanted, with_plain_numbers(text), keep)


def _listed(texts: list[str]) -> str:
    return ", ".join(excerpt(text.rstrip("\n") or text) for text in texts)
