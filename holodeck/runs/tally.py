"""The counts and sums of a set of attempts. Every pass rate and mean is derived from these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from holodeck.runs.results import LARGEST, ResultHead, ScoreHead


@dataclass(slots=True)
class ScoreTally:
    kind: str
    total: float = 0.0
    n: int = 0
    """Attempts with a score. Zero is a score."""
    broke: int = 0
    not_applicable: int = 0

    @property
    def mean(self) -> float | None:
        return self.total / self.n if self.n else None


@dataclass(slots=True)
class Tally:
    passed: int = 0
    failed: int = 0
    broken: int = 0
    unchecked: int = 0
    """Attempts whose answer nothing checked. They are neither passed nor in the pass rate."""
    cached: int = 0
    cases: int = 0
    effective_n: float = 0
    """How many independent attempts these are worth: from one a case, if its repeats always agree, up to all."""
    time_ms: int = 0
    """Whole attempts, with scoring and retries."""
    answer_time_ms: int = 0
    answered: int = 0
    tokens: int | None = None
    cost: float | None = None
    """None unless it is known for every attempt that was answered."""
    judge_cost: float | None = 0
    scores: dict[str, ScoreTally] = field(default_factory=dict)

    @property
    def has_repeats(self) -> bool:
        return self.total > self.cases

    @property
    def total(self) -> int:
        return self.checked + self.unchecked

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.checked if self.checked else None

    @property
    def checked(self) -> int:
        return self.passed + self.failed + self.broken

    @property
    def mean_time_ms(self) -> float | None:
        return self.answer_time_ms / self.answered if self.answered else None


def attempt_scores(results: Sequence[ScoreHead]) -> dict[str, float | None]:
    """One score per name, None where it broke. An evaluation used twice in an attempt counts once, as its mean."""
    scores: dict[str, list[float]] = {}
    broke = []
    for result in results:
        if result.error or not abs(result.score or 0) <= LARGEST:  # NaN too
            broke.append(result.metric_name)
        elif result.score is not None:
            scores.setdefault(result.metric_name, []).append(result.score)
    return {name: sum(values) / len(values) for name, values in scores.items()} | dict.fromkeys(broke)


def total_cost(costs: Sequence[float | None]) -> float | None:
    """Unknown if any part is."""
    return None if not costs or None in costs else sum(cost or 0 for cost in costs)


def retries(results: Sequence[ResultHead]) -> tuple[int, str]:
    """How many attempts needed another try, and the commonest error."""
    errors = Counter(each.error for result in results for each in result.tries)
    return sum(bool(result.tries) for result in results), max(errors, key=errors.__getitem__, default="")


def tally(results: Sequence[ResultHead]) -> Tally:
    counts = Tally(
        cost=total_cost([result.cost for result in results if result.token_usage or result.broken_by != "agent"]),
        judge_cost=total_cost([result.judge_cost for result in results]),
    )
    for result in results:
        setattr(counts, result.status, getattr(counts, result.status) + 1)
        counts.cached += result.cached
        counts.time_ms += result.execution_time_ms
        if (time_ms := result.time_ms) is not None:
            counts.answer_time_ms += time_ms
            counts.answered += 1
        if result.token_usage and not result.cached:
            counts.tokens = (counts.tokens or 0) + result.token_usage.total_tokens
        scores = attempt_scores(result.metric_results)
        for name, kind in {metric.metric_name: metric.kind for metric in result.metric_results}.items():
            score = counts.scores.get(name) or counts.scores.setdefault(name, ScoreTally(kind))
            if (value := scores.get(name)) is not None:
                score.total += value
                score.n += 1
            elif name in scores:
                score.broke += 1
            else:
                score.not_applicable += 1
    counts.cases = len({result.case_id for result in results})
    counts.effective_n = _effective_n([result for result in results if result.status != "unchecked"], counts)
    return counts


def _effective_n(checked: Sequence[ResultHead], counts: Tally) -> float:
    attempts = Counter(result.case_id for result in checked)
    if len(attempts) == len(checked) or not 0 < counts.passed < len(checked):
        return len(attempts)
    rate = counts.passed / len(checked)
    passes = Counter(result.case_id for result in checked if result.passed)
    variance = sum((passes[case] - rate * n) ** 2 for case, n in attempts.items()) / len(checked) ** 2
    return min(len(checked), max(len(attempts), rate * (1 - rate) / (variance or 1e-30)))
