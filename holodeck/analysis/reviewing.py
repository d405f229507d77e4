"""People's scores, what is left to score, and how far a judge agrees with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from holodeck.config.schema.review import Criterion
from holodeck.runs.entry import Attempt, RunEntry
from holodeck.runs.reviews import Review, Reviews

Criteria = Mapping[str, Criterion]


def answers(reviews: Sequence[Review], name: str, criterion: Criterion) -> list[bool | int | str]:
    return [review.answers[name] for review in reviews if criterion.accepts(review.answers.get(name))]


def review_score(reviews: Sequence[Review], name: str, criterion: Criterion) -> float | None:
    """The mean over the people who answered. A yes is 1."""
    given = [] if criterion.choices else answers(reviews, name, criterion)
    return fmean(map(float, given)) if given else None


def waiting(
    rows: Sequence[tuple[RunEntry, Sequence[Attempt]]],
    reviews: Reviews,
    criteria: Criteria,
    reviewer: str | None = None,
) -> Iterator[tuple[RunEntry, Attempt]]:
    """The answers that lack a score on some criterion, newest run first. With a reviewer, only theirs count."""

    def is_scored(given: Sequence[Review]) -> bool:
        own = [review for review in given if reviewer is None or review.reviewer.casefold() == reviewer.casefold()]
        return all(answers(own, name, criterion) for name, criterion in criteria.items())

    for run, attempts in reversed(rows):
        given = reviews.of(run)
        for attempt in attempts:
            if attempt.has_answer and not (attempt.key in given and is_scored(given[attempt.key])):
                yield run, attempt


class Judged(NamedTuple):
    run: RunEntry
    attempt: Attempt
    people_pass: bool
    judge_passes: bool


@dataclass(frozen=True)
class Agreement:
    pairs: list[Judged]

    @property
    def share(self) -> float | None:
        return 1 - len(self.disagreements) / len(self.pairs) if self.pairs else None

    @property
    def disagreements(self) -> list[Judged]:
        return [pair for pair in self.pairs if pair.people_pass != pair.judge_passes]

    @property
    def kappa(self) -> float | None:
        """Cohen's: the agreement beyond what chance would give. None when both sides only ever gave one verdict."""
        if self.share is None:
            return None
        people, judge = fmean(p.people_pass for p in self.pairs), fmean(p.judge_passes for p in self.pairs)
        chance = people * judge + (1 - people) * (1 - judge)
        return None if chance == 1 else (self.share - chance) / (1 - chance)


def agreement(runs: Sequence[RunEntry], reviews: Reviews, name: str, criterion: Criterion) -> Agreement:
    """People pass an attempt when their mean is above the middle of the scale. One exactly on it is no verdict."""
    middle = sum(criterion.scale or (0, 1)) / 2
    pairs = []
    for run in reversed(runs):
        given = reviews.of(run)
        for attempt in run.attempts if given else ():
            score = review_score(given.get(attempt.key, ()), name, criterion)
            if score is not None and score != middle and attempt.scores.get(criterion.checks or "") is not None:
                pairs.append(Judged(run, attempt, score > middle, criterion.checks not in attempt.failed))
    return Agreement(pairs)
