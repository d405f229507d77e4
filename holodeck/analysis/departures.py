"""A run's failing attempts, grouped by where each first differs from a passing repeat of its case.

It says something of a run whose checks give only a verdict, such as an imported one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from holodeck.runs.causes import key_for
from holodeck.runs.entry import RunEntry
from holodeck.runs.examples import Example, example_of
from holodeck.runs.failures import failures_of, span_of
from holodeck.runs.results import Failure, TestResult
from holodeck.runs.reviews import AttemptKey
from holodeck.runs.trace import trace_of

if TYPE_CHECKING:
    from holodeck.analysis.divergence import AlignedStep

MOST_ATTEMPTS = 2000
"""A larger run is not aligned as a whole, since a page would wait for it."""


@dataclass(frozen=True)
class Departure:
    """The failing attempts whose first difference in substance is the same."""

    key: str
    title: str
    tool: str
    argument: str | None
    example: Example
    """Its `expected` value is the one that the passing repeat gave."""
    span: str | None
    """The span to look at in the example."""
    attempts: list[AttemptKey] = field(default_factory=list)

    @property
    def cases(self) -> list[str]:
        """The names of its attempts' cases."""
        return list(dict.fromkeys(case for case, _ in self.attempts))


def may_have_departures(run: RunEntry) -> bool:
    """Whether a run has repeats with tool calls, and most of the attempts that failed have no failure about a tool."""
    if not (run.tally.has_repeats and run.tally.total <= MOST_ATTEMPTS):
        return False
    causes = run.causes.causes
    failed = {position for cause in causes if not cause.broken for position in cause.positions}
    explained = {position for cause in causes if cause.tool for position in cause.positions}
    return bool(run.causes.called) and 2 * len(failed - explained) > len(failed)


def departures(results: Sequence[TestResult]) -> list[Departure]:
    """Return the groups, largest first. An attempt with several differing arguments is in a group for each."""
    from holodeck.analysis.divergence import closest_divergence

    passing: dict[str, list[TestResult]] = {}
    for result in results:
        if result.status == "passed":
            passing.setdefault(result.case_id, []).append(result)
    found: dict[str, Departure] = {}
    for result in results:
        if result.outcome != "failed" or any(failure.tool for failure in failures_of(result)):
            continue
        divergence = closest_divergence(passing.get(result.case_id, []), result)
        if divergence and divergence.first and divergence.is_explained:
            for title, argument in _titles(divergence.first):
                if title not in found:
                    found[title] = _departure(title, argument, divergence.first, result)
                found[title].attempts.append((result.case_id, result.repeat))
    return sorted(found.values(), key=lambda each: (-len(each.attempts), -len(each.cases), each.title))


def _departure(title: str, argument: str | None, step: "AlignedStep", failing: TestResult) -> Departure:
    """Begin a group, with this attempt as its example."""
    failure = Failure(kind="check", message=title, argument=argument)
    if step.failing:
        failure.tool_call = step.failing.position
        failure.turn = step.failing.turn if failing.turns else None
    if step.passing and argument:
        failure.expected = step.passing.call.args.get(argument)
    example = example_of(failure, failing)
    if step.passing and argument and argument not in step.passing.call.args:
        example = example._replace(expected="(not passed)")
    span = span_of(failure, failing.trace or trace_of(failing))
    return Departure(key_for("departure", title), title, step.tools[0], argument, example, span)


def _titles(step: "AlignedStep") -> Iterator[tuple[str, str | None]]:
    """Yield the title of each group that a step belongs in, with the argument concerned."""
    tool = step.tools[0]
    if step.kind == "arguments":
        for argument in step.arguments:
            yield f"{tool} was called with a different {argument}", argument
        return
    titles = {
        "tool": f"{step.tools[-1]} was called instead of {tool}",
        "missing": f"A call of {tool} is missing",
        "extra": f"There is an extra call of {tool}",
        "result": f"{tool} gave a different result",
        "error": f"{tool} ended in an error",
        "order": f"{tool} was called earlier",
    }
    yield titles[step.kind], None
