"""People's scores, what is left to score, and how far a judge agrees with them."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from holodeck.config.schema.review import Criterion
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.runs.reviews import Review, Reviews

Criteria = Mapping[str, Criterion]
InRun = tuple[RunEntry, AttemptEntry]
_MOST_RUNS_SEARCHED = 200
"""For an answer that an edited check has judged again."""


def answers(reviews: Sequence[Review], name: str, criterion: Criterion) -> list[bool | int | str]:
    """Return the valid answers that these reviews give to a criterion."""
    return [review.answers[name] for review in reviews if criterion.accepts(review.answers.get(name))]


def review_score(reviews: Sequence[Review], name: str, criterion: Criterion) -> float | None:
    """Return the mean over the people who answered. A yes is 1."""
    if criterion.choices:
        return None
    given = answers(reviews, name, criterion)
    if not given:
        return None
    return fmean(map(float, given))


def unreviewed_attempts(
    rows: Sequence[tuple[RunEntry, Sequence[AttemptEntry]]],
    reviews: Reviews,
    criteria: Criteria,
    reviewer: str | None = None,
) -> Iterator[InRun]:
    """Yield the answers that lack a score on some criterion, newest run first.

    With a reviewer, only that person's scores count.
    """

    def is_scored(given: Sequence[Review]) -> bool:
        own = [review for review in given if reviewer is None or review.is_by(reviewer)]
        return all(answers(own, name, criterion) for name, criterion in criteria.items())

    for run, attempts in reversed(rows):
        given = reviews.of(run)
        for attempt in attempts:
            if attempt.has_answer and not (attempt.key in given and is_scored(given[attempt.key])):
                yield run, attempt


class Judged(NamedTuple):
    """An attempt that both people and a judge gave a verdict on."""

    run: RunEntry
    attempt: AttemptEntry
    people_pass: bool
    judge_passes: bool


@dataclass(frozen=True)
class Agreement:
    """How far a judge's verdicts match people's."""

    pairs: list[Judged]
    ties: int = 0
    """Attempts that are left out because people's mean is exactly on the middle."""
    unjudged: int = 0
    """Attempts that are left out because the judge gave no verdict."""
    hidden: int = 0
    """Attempts that are left out because the person looking has yet to score them."""
    outdated: int = 0
    """Attempts that are left out because their case or its checks have been edited since they were judged."""

    def pairs_with(self, *, people_pass: bool, judge_passes: bool) -> list[Judged]:
        """Return the attempts in one cell of the confusion matrix."""
        return [pair for pair in self.pairs if (pair.people_pass, pair.judge_passes) == (people_pass, judge_passes)]

    @property
    def share(self) -> float | None:
        """The share of attempts on which they agree."""
        if not self.pairs:
            return None
        return 1 - len(self.disagreements) / len(self.pairs)

    @property
    def disagreements(self) -> list[Judged]:
        """The attempts on which they disagree."""
        return [pair for pair in self.pairs if pair.people_pass != pair.judge_passes]

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa: the agreement beyond chance. None when both sides only ever gave one verdict."""
        if self.share is None:
            return None
        people = fmean(pair.people_pass for pair in self.pairs)
        judge = fmean(pair.judge_passes for pair in self.pairs)
        chance = people * judge + (1 - people) * (1 - judge)
        if chance == 1:
            return None
        return (self.share - chance) / (1 - chance)


def agreement(
    runs: Sequence[RunEntry], reviews: Reviews, name: str, criterion: Criterion, hidden: Set[str] = frozenset()
) -> Agreement:
    """Pair people's verdicts on a criterion with those of the evaluation that it checks, as that is now.

    People pass an attempt when their mean is above the middle of the scale. One exactly on it is no verdict.
    `hidden` are the hashes of answers to leave out.
    """
    middle = sum(criterion.scale or (0, 1)) / 2
    pairs = []
    ties = unjudged = left_out = 0
    judged, outdated = _as_judged_now(runs, reviews)
    for run, attempt, score, verdict in _scored_answers(judged, reviews, name, criterion):
        if attempt.answer_hash in hidden:
            left_out += 1
        elif verdict is None:
            unjudged += 1
        elif score == middle:
            ties += 1
        else:
            pairs.append(Judged(run, attempt, score > middle, verdict))
    return Agreement(pairs, ties, unjudged, left_out, len(list(_scored_answers(outdated, reviews, name, criterion))))


def _as_judged_now(runs: Sequence[RunEntry], reviews: Reviews) -> tuple[list[InRun], list[InRun]]:
    """Return the reviewed attempts that today's checks have judged, newest run first, and those that they have not.

    One from before an edit gives way to an identical answer from after it, if there is one.
    """
    forms = _latest_forms(runs)
    present = []
    outdated: dict[str, InRun] = {}
    for run in reversed(runs):
        given = reviews.given_on(run)
        if not given:
            continue
        edited = _edited_since(run, forms, runs[-1])
        for attempt in run.attempts:
            if attempt.key in given and attempt.case in edited:
                outdated.setdefault(attempt.answer_hash, (run, attempt))
            elif attempt.key in given:
                present.append((run, attempt))
    for _, attempt in present:
        outdated.pop(attempt.answer_hash, None)
    for run in reversed(runs[-_MOST_RUNS_SEARCHED:]):
        if not outdated:
            break
        edited = _edited_since(run, forms, runs[-1])
        for attempt in run.attempts:
            if attempt.answer_hash in outdated and attempt.case not in edited:
                del outdated[attempt.answer_hash]
                present.append((run, attempt))
    present.sort(key=lambda each: each[0].created_at, reverse=True)
    return present, list(outdated.values())


def _latest_forms(runs: Sequence[RunEntry]) -> dict[str, str]:
    """Return each case's hash in the last run that has it."""
    forms: dict[str, str] = {}
    for run in {run.roster_key: run for run in reversed(runs)}.values():
        for case, case_hash in run.roster:
            forms.setdefault(case, case_hash)
    return forms


def _edited_since(run: RunEntry, forms: Mapping[str, str], latest: RunEntry) -> set[str]:
    """If each of its cases that still runs was edited, the checks were, and so those that no longer run count too."""
    edited = {case for case, case_hash in run.roster if forms[case] != case_hash}
    cases = {case for case, _ in run.roster}
    still_run = cases.intersection(case for case, _ in latest.roster)
    if len(still_run) > 1 and still_run <= edited:
        return cases
    return edited


def _scored_answers(
    attempts: Sequence[InRun], reviews: Reviews, name: str, criterion: Criterion
) -> Iterator[tuple[RunEntry, AttemptEntry, float, bool | None]]:
    """Yield each attempt that people scored, with their mean and the judge's verdict.

    An identical answer with the same verdicts is no further evidence, and comes once.
    """
    seen = set()
    for run, attempt in attempts:
        score = review_score(reviews.of(run).get(attempt.key, ()), name, criterion)
        verdict = attempt.verdict_of(criterion.checks or "")
        evidence = attempt.answer_hash, score, verdict
        if score is not None and evidence not in seen:
            seen.add(evidence)
            yield run, attempt, score, verdict
