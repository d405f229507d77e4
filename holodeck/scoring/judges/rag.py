"""The five RAG scores. The judge only lists and marks; the arithmetic is done here."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import regex

from holodeck.config.schema.base import as_list
from holodeck.config.schema.evaluations import RagMetric
from holodeck.runs.results import describe_truth
from holodeck.scoring.base import NO_CONTEXT, NO_TRUTH, NotApplicable, Sample, Scored, Scorer, ScorerResources
from holodeck.scoring.judges.judge import Judge, Mark

T = TypeVar("T")

_SENTENCE_END = regex.compile(
    r"(?<=[\p{L}\p{N})\"'%]{2}[.!?])(?<!\b(?:Mr|Mrs|Ms|Dr|St|No|vs)\.)\s+(?!\p{Ll})|(?<=[。！？।])\s*|\n+"
)
_MOST_REASONS = 3
_BEARS_ON_THE_QUESTION = "Mark each statement yes if it bears on `question`, and no if it does not."
_EMPTY = Scored(0, "The answer is empty.")


def build(metric: RagMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for a `rag` evaluation."""
    judge = resources.judge(metric)

    async def score(sample: Sample) -> Scored | NotApplicable:
        name = metric.metric_type
        if name != "answer_relevancy" and not sample.seen.retrieval_context:
            return NO_CONTEXT
        if name in ("contextual_precision", "contextual_recall") and not sample.seen.ground_truth:
            return NO_TRUTH
        scored: Scored = await getattr(_Scoring(judge, sample, metric.include_reason), name)()
        return scored

    return score


@dataclass(frozen=True)
class _Scoring:
    judge: Judge
    sample: Sample
    with_reasons: bool

    @property
    def chunks(self) -> Sequence[str]:
        return self.sample.seen.retrieval_context or ()

    async def faithfulness(self) -> Scored:
        claims = await self._of_the_answer()
        if not claims:
            return _EMPTY
        task = (
            "Mark each claim yes only if `context` states it or plainly implies it, and no if `context` contradicts "
            "it or does not say. What you know yourself does not count. A greeting, a question, or saying that "
            "something is not known claims nothing, and is marked yes."
        )
        marks = await self._mark(task, {**self._question, "context": self.chunks}, "claims", claims)
        return self._share(marks, "claims are supported by the context")

    async def answer_relevancy(self) -> Scored:
        statements = await self._of_the_answer()
        if not statements:
            return _EMPTY
        marks = await self._mark(_BEARS_ON_THE_QUESTION, self._question, "statements", statements)
        return self._share(marks, "statements bear on the input")

    async def contextual_relevancy(self) -> Scored:
        listed = await _together(*(self._statements("context", chunk, shared=True) for chunk in self.chunks))
        marked = await _together(
            *(self._mark(_BEARS_ON_THE_QUESTION, self._question, "statements", some, shared=True) for some in listed)
        )
        own = set(self.sample.own_context)
        stored = [mark for chunk, marks in zip(self.chunks, marked, strict=True) if chunk in own for mark in marks]
        every = [mark for marks in marked for mark in marks]
        return self._share(every, "retrieved statements bear on the input", stored)

    async def contextual_precision(self) -> Scored:
        task = "Mark each passage yes if it helps to get from `question` to `expected_answer`, and no if it does not."
        data = {**self._question, "expected_answer": describe_truth(self.sample.seen.ground_truth)}
        marks = await self._mark(task, data, "passages", self.chunks, shared=True)
        ranks = [rank for rank, mark in enumerate(marks, 1) if mark.verdict == "yes"]
        value = sum(found / rank for found, rank in enumerate(ranks, 1)) / (len(ranks) or 1)
        summary = f"{len(ranks)} of {len(marks)} retrieved chunks help"
        if ranks:
            summary += f", at rank {', '.join(map(str, ranks))}"
        own = set(self.sample.own_context)
        stored = [mark for mark in marks if mark.text in own]
        return self._scored(value, stored, f"{summary}.")

    async def contextual_recall(self) -> Scored:
        """Of several ground truths, the one that the context supports best."""
        truths = as_list(self.sample.seen.ground_truth or [])
        scores = await _together(*map(self._recall, truths))
        return max(scores, key=lambda scored: scored.value)

    async def _recall(self, truth: str) -> Scored:
        sentences = [part.strip() for part in _SENTENCE_END.split(truth) if part.strip()]
        task = "The sentences are an answer to `question`. Mark each yes if `context` supports it, and no if not."
        marks = await self._mark(task, {**self._question, "context": self.chunks}, "sentences", sentences, shared=True)
        return self._share(marks, "sentences of the ground truth are supported by the context")

    async def _of_the_answer(self) -> list[str]:
        """If the judge lists no statement, the whole answer is one, so that it is still judged."""
        answer = self.sample.seen.agent_response.strip()
        if not answer:
            return []
        return await self._statements("answer", answer) or [answer]

    @property
    def _question(self) -> dict[str, Any]:
        return {"question": self.sample.seen.turn_input}

    async def _statements(self, name: str, text: str, *, shared: bool = False) -> list[str]:
        task = (
            f"List everything that `{name}` states, as short statements that each stand alone. Keep its numbers and "
            "names exactly, add nothing, and do not judge whether it is true. A bare word or number is one statement."
        )
        data = {name: text}
        if not shared:  # A bare answer such as "Eight" means nothing without its question.
            data = {**self._question, name: text}
        return await self.judge.list_of(task, data, "statements", self.sample.tracker, shared=shared)

    async def _mark(self, task: str, data: dict[str, Any], name: str, items: Sequence[str], **how: Any) -> list[Mark]:
        return await self.judge.mark(
            task, data, name, items, self.sample.tracker, with_reasons=self.with_reasons, **how
        )

    def _share(self, marks: list[Mark], meaning: str, stored: list[Mark] | None = None) -> Scored:
        """`stored` leaves out the marks on earlier turns' context, or a conversation would repeat it at every turn."""
        good = sum(mark.verdict == "yes" for mark in marks)
        if stored is None:
            stored = marks
        if not marks:
            return self._scored(0.0, stored, "The judge found no statement to check.")
        return self._scored(good / len(marks), stored, f"{good} of {len(marks)} {meaning}.")

    def _scored(self, value: float, marks: list[Mark], summary: str) -> Scored:
        against = [mark.reason for mark in marks if mark.verdict == "no" and mark.reason][:_MOST_REASONS]
        reason = " ".join([summary, *against]) if self.with_reasons else None
        return Scored(value, reason, details={"verdicts": [mark._asdict() for mark in marks]})


async def _together(*asking: Awaitable[T]) -> list[T]:
    """All are waited for even if one breaks, so that what they cost is counted."""
    results = []
    for result in await asyncio.gather(*asking, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
