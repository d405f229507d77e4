"""The counts and sums of a set of attempts. Every pass rate and mean is derived from these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from holodeck.runs.results import CUT_SHORT, LARGEST, ResultHead, ScoreHead


@dataclass(slots=True)
class Counts:
    """How one case's attempts went."""

    passed: int = 0
    failed: int = 0
    broken: int = 0
    unchecked: int = 0

    @property
    def verdicts(self) -> int:
        """The number of attempts that passed or failed."""
        return self.passed + self.failed

    @property
    def share(self) -> float:
        """The share of the verdicts that are passes."""
        return self.passed / self.verdicts

    @property
    def status(self) -> str:
        """One word for all the attempts."""
        if self.passed and self.failed:
            return "mixed"
        if self.passed:
            return "passed"
        if self.failed:
            return "failed"
        if self.broken:
            return "broken"
        return "unchecked"


@dataclass(slots=True)
class ScoreTally:
    """One evaluation's scores over a set of attempts."""

    kind: str
    total: float = 0.0
    n: int = 0
    """Attempts with a score. Zero is a score."""
    broke: int = 0
    not_applicable: int = 0

    @property
    def mean(self) -> float | None:
        """The mean score, or None if no attempt has one."""
        if not self.n:
            return None
        return self.total / self.n


@dataclass(slots=True)
class Tally:
    """The outcomes, times, costs and scores of a set of attempts."""

    passed: int = 0
    failed: int = 0
    broken: int = 0
    unchecked: int = 0
    """Attempts whose answer nothing checked. They are neither passed nor in the pass rate."""
    cached: int = 0
    cases: int = 0
    effective_n: float = 0
    """How many independent attempts the verdicts are worth: from one a case, if its repeats always agree, up to all."""
    time_ms: int = 0
    """Whole attempts, with scoring and retries."""
    answer_time_ms: int = 0
    answered: int = 0
    first_token_ms: float | None = None
    """The mean over the attempts whose answers were streamed."""
    tokens: int | None = None
    cost: float | None = None
    """None unless it is known for every attempt that was answered."""
    least_cost: float | None = None
    """Where `cost` is None, the sum of the attempts' costs that are known, if that is above zero."""
    judge_cost: float | None = 0
    user_cost: float | None = 0
    """What simulated users cost."""
    retests: int = 0
    """The extra attempts of a whole run. They are in its costs and tokens, and in no other figure."""
    retest_cost: float | None = None
    """Their part of `cost`."""
    scores: dict[str, ScoreTally] = field(default_factory=dict)

    @property
    def has_repeats(self) -> bool:
        """Whether any case has more than one attempt."""
        return self.total > self.cases

    @property
    def total(self) -> int:
        """The number of attempts."""
        return self.checked + self.unchecked

    @property
    def pass_rate(self) -> float | None:
        """The share of the verdicts that are passes, from 0 to 1. An outage says nothing of quality."""
        if not self.verdicts:
            return None
        return self.passed / self.verdicts

    @property
    def verdicts(self) -> int:
        """The number of attempts that passed or failed, which are those in the pass rate."""
        return self.passed + self.failed

    @property
    def checked(self) -> int:
        """The number of attempts that got a verdict, or would have if they had not broken."""
        return self.passed + self.failed + self.broken

    @property
    def mean_time_ms(self) -> float | None:
        """The agent's mean time over the attempts that it answered."""
        if not self.answered:
            return None
        return self.answer_time_ms / self.answered


def attempt_scores(results: Sequence[ScoreHead]) -> dict[str, float | None]:
    """Return an attempt's score for each evaluation, or None where it broke.

    An evaluation that is used twice in an attempt counts once, as its mean.
    """
    scores: dict[str, float | None] = {}
    for result in results:
        score = result.score
        if score is None or result.error or result.metric_name in scores or not abs(score) <= LARGEST:
            return _mean_scores(results)
        scores[result.metric_name] = score + 0.0  # Adding turns -0.0 into 0.0, as taking a mean does.
    return scores


def counted_scores(result: ResultHead) -> dict[str, float | None]:
    """Return the scores that go into means. If the agent broke off, those of its first turns would flatter it."""
    scores = attempt_scores(result.metric_results)
    if result.broken_by in CUT_SHORT:
        return dict.fromkeys(scores)
    return scores


def _mean_scores(results: Sequence[ScoreHead]) -> dict[str, float | None]:
    """The slower path of `attempt_scores`, for evaluations that are repeated, broke or did not apply."""
    scores: dict[str, list[float]] = {}
    broke = []
    for result in results:
        if result.error or not abs(result.score or 0) <= LARGEST:  # NaN too
            broke.append(result.metric_name)
        elif result.score is not None:
            scores.setdefault(result.metric_name, []).append(result.score)
    return {name: sum(values) / len(values) for name, values in scores.items()} | dict.fromkeys(broke)


def total_cost(costs: Sequence[float | None]) -> float | None:
    """Return the sum of the costs, or None if there are none or any is unknown."""
    if not costs or None in costs:
        return None
    return sum(filter(None, costs))


def retries(results: Sequence[ResultHead]) -> tuple[int, str]:
    """Return how many attempts needed another try, and the commonest error."""
    retried = [result for result in results if result.tries]
    errors = Counter(each.error for result in retried for each in result.tries)
    return len(retried), max(errors, key=errors.__getitem__, default="")


def tally(results: Sequence[ResultHead]) -> Tally:
    """Count and sum a set of attempts."""
    counts = Tally()
    statuses = []
    case_ids = []
    costs = []
    judge_costs = []
    user_costs: list[float | None] = [0]
    first_token_times = []
    for result in results:
        statuses.append(result.status)
        case_ids.append(result.case_id)
        judge_costs.append(result.judge_cost)
        user_costs.append(result.user_cost)
        usage = result.token_usage
        if usage or result.broken_by not in CUT_SHORT:
            costs.append(result.cost)
        if result.cached:
            counts.cached += 1
        elif usage:
            counts.tokens = (counts.tokens or 0) + usage.total_tokens
        counts.time_ms += result.execution_time_ms
        time_ms = result.time_ms
        if time_ms is not None:
            counts.answer_time_ms += time_ms
            counts.answered += 1
        if result.first_token_ms is not None:
            first_token_times.append(result.first_token_ms)
        _add_scores(counts.scores, result)
    if first_token_times:
        counts.first_token_ms = sum(first_token_times) / len(first_token_times)
    counts.passed = statuses.count("passed")
    counts.failed = statuses.count("failed")
    counts.broken = statuses.count("broken")
    counts.unchecked = statuses.count("unchecked")
    counts.cost = total_cost(costs)
    if counts.cost is None:
        counts.least_cost = sum(filter(None, costs)) or None
    counts.judge_cost = total_cost(judge_costs)
    counts.user_cost = total_cost(user_costs)
    counts.cases = len(set(case_ids))
    counts.effective_n = _effective_n(results, counts)
    return counts


def _add_scores(tallies: dict[str, ScoreTally], result: ResultHead) -> None:
    """Add the evaluations of one attempt."""
    scores = counted_scores(result)
    kinds = {each.metric_name: each.kind for each in result.metric_results}
    for name, kind in kinds.items():
        if name not in tallies:
            tallies[name] = ScoreTally(kind)
        score = tallies[name]
        value = scores.get(name)
        if value is not None:
            score.total += value
            score.n += 1
        elif name in scores:
            score.broke += 1
        else:
            score.not_applicable += 1


def _effective_n(results: Sequence[ResultHead], counts: Tally) -> float:
    if not counts.has_repeats:
        return counts.verdicts
    judged = [result for result in results if result.status in ("passed", "failed")]
    attempts = Counter(result.case_id for result in judged)
    if len(attempts) == len(judged) or not 0 < counts.passed < len(judged):
        return len(attempts)
    rate = counts.passed / len(judged)
    passes = Counter(result.case_id for result in judged if result.passed)
    variance = sum((passes[case] - rate * n) ** 2 for case, n in attempts.items()) / len(judged) ** 2
    return min(len(judged), max(len(attempts), rate * (1 - rate) / (variance or 1e-30)))
