"""A failing attempt beside a passing one at the same case."""

from dashboard_app import address
from holodeck.api.counterparts import Counterpart
from holodeck.reports import formatting
from holodeck.reports.html.divergence import first_difference
from holodeck.reports.html.side_by_side import answers_side_by_side, steps_side_by_side
from holodeck.reports.html.tags import Child, Html, details, heading, join, link, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult


def beside_a_pass(result: TestResult, run: RunEntry, passing: Counterpart | None, *, is_folded: bool = False) -> Html:
    """Show where an attempt left the path of a passing one, or the two answers if there are no tool calls."""
    if passing is None:
        return Html()
    if passing.divergence is None:
        return _answers(result, run, passing)
    steps = steps_side_by_side(passing.divergence, _title(run, passing), "This attempt")
    if is_folded:
        summary = tag("summary", "", "Beside an attempt that passed: ", first_difference(passing.divergence))
        return tag("details", "hd-more hd-beside", summary, tag("div", "hd-stack", steps))
    return join([heading("Where it went wrong", "beside an attempt that passed"), steps])


def _title(run: RunEntry, passing: Counterpart) -> Child:
    if passing.retest:
        return formatting.one_line(passing.retest[:1].upper() + passing.retest[1:], 80)
    other = passing.run
    to = address.href("Explorer", run=other.id, case=passing.result.case_id, repeat=str(passing.result.repeat))
    if other is not run:
        return link(to, formatting.one_line(formatting.prompt_and_time(other.prompt_version, other.created_at)))
    if run.tally.has_repeats:
        return link(to, f"Repeat {passing.result.repeat}")
    return link(to, "The run's own attempt")


def _answers(result: TestResult, run: RunEntry, passing: Counterpart) -> Html:
    if result.outcome != "failed":
        return Html()
    before: Child = ["A passing answer: ", _title(run, passing)]
    now: Child = "This answer"
    if passing.run.created_at < run.created_at:
        before, now = (
            [title, tag("div", "", formatting.prompt_and_time(each.prompt_version, each.created_at))]
            for title, each in (("Last passing answer: ", passing.run), ("This answer: ", run))
        )
    beside = answers_side_by_side((before, passing.result), (now, result))
    if len(result.steps) > 1:  # All the answers of two conversations would push the failure far down.
        return details("These answers beside those of an attempt that passed", beside)
    return beside
