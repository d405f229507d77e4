"""Evaluations' scores over several runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from holodeck.analysis.statistics import Interval, wilson
from holodeck.runs.entry import RunEntry
from holodeck.runs.tally import ScoreTally, Tally


@dataclass
class ScoreTrend:
    """One evaluation's scores, run by run."""

    name: str
    overall: ScoreTally
    """Over every attempt of every run."""
    runs: list[RunEntry] = field(default_factory=list)
    """The runs in which it gave a score, oldest first."""
    means: list[float] = field(default_factory=list)
    """Its mean in each of those runs."""

    @property
    def is_share(self) -> bool:
        """Whether it stays between 0 and 1. Rubrics and graders need not."""
        return all(0 <= round(mean, 9) <= 1 for mean in self.means)


def score_trends(runs: Sequence[RunEntry]) -> list[ScoreTrend]:
    """Return the trend of each evaluation in these runs."""
    trends: dict[tuple[str, str], ScoreTrend] = {}
    for run in runs:
        for name, score in run.tally.scores.items():
            if (score.kind, name) not in trends:
                trends[score.kind, name] = ScoreTrend(name, ScoreTally(score.kind))
            trend = trends[score.kind, name]
            trend.overall.total += score.total
            trend.overall.n += score.n
            trend.overall.broke += score.broke
            trend.overall.not_applicable += score.not_applicable
            if score.n:
                trend.runs.append(run)
                trend.means.append(score.total / score.n)
    return list(trends.values())


def idle_evaluations(counts: Tally) -> list[str]:
    """Return the evaluations that applied to no case at all."""
    return [name for name, score in counts.scores.items() if not score.n and not score.broke]


def percent_digits(share: float) -> int:
    """Return how many decimals a percentage needs, so as not to read 0% or 100% unless it is exactly that."""
    if share in (0, 1):
        return 0
    return next((digits for digits in range(4) if 0 < round(100 * share, digits) < 100), 4)


def pass_interval(counts: Tally) -> Interval:
    """Return Wilson's interval of the pass rate, on as many attempts as are independent."""
    return wilson(counts.pass_rate or 0, counts.effective_n or 1)
