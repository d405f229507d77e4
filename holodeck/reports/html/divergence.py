"""A passing and a failing attempt step by step, open at the first step that differs in substance."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from holodeck.analysis.divergence import AlignedStep, Divergence, PlacedCall, Weight, result_data
from holodeck.reports import formatting
from holodeck.reports.html.marked_values import marked_values, pair_row, same_arguments
from holodeck.reports.html.tags import Child, Html, badge, muted, tag
from holodeck.reports.span_texts import main_arguments, preview
from holodeck.runs.reasons import main_reason
from holodeck.runs.results import TestResult

_MOST_LATER_DIFFERENCES = 5
_MOST_LINES = 60
_WORDS = {
    "same": "the same",
    "tool": "another tool",
    "arguments": "other arguments",
    "result": "another result",
    "error": "an error",
    "missing": "not called",
    "extra": "extra call",
    "order": "called earlier",
    "stopped": "an error",
}


def first_difference(divergence: Divergence) -> Child:
    """Say in a sentence where the failing attempt left the passing one."""
    step = divergence.first
    if step is None:
        return "Both made the same tool calls and got the same results, apart from any ids and times."
    if not divergence.is_explained:
        return [_sentence(step), muted(" Nothing differs but lookups, retries and wording.")]
    return _sentence(step)


def _sentence(step: AlignedStep) -> Child:
    """It is about the failing attempt."""
    if not step.tools:
        return "It ended in an error."
    names = [tag("code", "", formatting.one_line(name, 80)) for name in step.tools]
    match step.kind:
        case "tool":
            return [names[1], " was called instead of ", names[0], "."]
        case "arguments":
            listed = tag("code", "", formatting.one_line(formatting.names(step.arguments, 3), 120))
            return [names[0], " was called with a different ", listed, "."]
        case "result":
            return [names[0], " gave a different result."]
        case "error":
            return [names[0], " ended in an error."]
        case "missing":
            return ["The failing attempt lacks a call of ", names[0], "."]
        case "order":
            return [names[0], " was called earlier than in the passing attempt."]
        case _:
            return ["The failing attempt has an extra call of ", names[0], "."]


class StepTable:
    """Draws the aligned steps in two columns. The passing attempt is on the left, unless `failing_first` is set."""

    def __init__(self, divergence: Divergence, *, failing_first: bool = False) -> None:
        self._divergence = divergence
        self._failing_first = failing_first

    def whole(self, passing_title: Child, failing_title: Child) -> Html:
        """Show every step under the attempts' titles. Those that are alike are folded."""
        divergence = self._divergence
        first = divergence.first
        weighty = [step for step in divergence.steps if step.weight == Weight.SUBSTANCE or step is first]
        unfolded = {id(step) for step in weighty[: 1 + _MOST_LATER_DIFFERENCES]}
        heads = [
            [badge(result.status), tag("small", "", title)]
            for title, result in ((passing_title, divergence.passing), (failing_title, divergence.failing))
        ]
        rows: list[Child] = [self._row(heads[0], heads[1], "hd-heads")]
        for is_unfolded, steps in groupby(divergence.steps, lambda step: id(step) in unfolded):
            if is_unfolded:
                rows += [self._difference(step, is_first=step is first) for step in steps]
            else:
                rows.append(self._fold(list(steps)))
        if first is None:
            rows.append(tag("p", "hd-others", first_difference(divergence)))
        return tag("section", "hd-aligned", rows, aria_label="The steps of both attempts")

    def _row(self, passing: Child, failing: Child, classes: str = "") -> Html:
        if self._failing_first:
            return pair_row(failing, passing, classes)
        return pair_row(passing, failing, classes)

    def _fold(self, steps: Sequence[AlignedStep]) -> Html:
        lines: list[Child] = [
            self._row(_line(step.passing), [_line(step.failing), _note(step)], "hd-lines")
            for step in steps[:_MOST_LINES]
        ]
        if len(steps) > _MOST_LINES:
            lines.append(tag("small", "", f"And {formatting.count(len(steps) - _MOST_LINES, 'more step')}."))
        tools = dict.fromkeys(name for step in steps for name in step.tools)
        gist = tag("span", "hd-gist", formatting.one_line(formatting.names(tools, 6), 200))
        return tag("details", "hd-alike", tag("summary", "", tag("span", "", _fold_title(steps)), gist), lines)

    def _difference(self, step: AlignedStep, *, is_first: bool) -> Html:
        label = tag("strong", "hd-first-label", "First difference") if is_first else muted("Later")
        sentence = first_difference(self._divergence) if is_first else _sentence(step)
        summary = tag("summary", "", label, tag("span", "", sentence))
        classes = "hd-differs hd-first" if is_first else "hd-differs"
        return tag("details", classes, summary, self._content(step), open=is_first)

    def _content(self, step: AlignedStep) -> Iterator[Child]:
        divergence = self._divergence
        if step.kind == "stopped":
            yield self._row(muted("No error"), _error(main_reason(divergence.failing)))
            return
        passing, failing = step.passing, step.failing
        if divergence.passing.turns or divergence.failing.turns:
            yield self._row(_asked(passing, divergence.passing), _asked(failing, divergence.failing), "hd-asked")
        if passing and failing and step.kind == "arguments":
            yield self._marked(passing.call.args, failing.call.args, step)
            yield same_arguments(failing.call.args, step.arguments)
        elif passing and failing and step.kind == "result" and not passing.call.error:
            yield self._marked(result_data(passing.call), result_data(failing.call), step)
            yield tag("p", "hd-others", f"Arguments: {main_arguments(failing.call.shown_args, 300) or 'none'}")
        else:
            is_marked = step.kind in ("tool", "missing", "extra")
            yield self._row(_call(passing, is_marked), _call(failing, is_marked), "hd-values")
        errors = [_error(side.call.error) if side else None for side in (passing, failing)]
        if any(errors):
            yield self._row(errors[0], errors[1])

    def _marked(self, passing: object, failing: object, step: AlignedStep) -> Iterator[Html]:
        if self._failing_first:
            return marked_values(failing, passing, [each.mirrored() for each in step.differences])
        return marked_values(passing, failing, step.differences)


def _fold_title(steps: Sequence[AlignedStep]) -> str:
    total = formatting.count(len(steps), "step")
    weightiest = max(step.weight for step in steps)
    if weightiest == Weight.NONE:
        return f"{total} the same"
    differing = sum(step.weight > Weight.NONE for step in steps)
    if weightiest >= Weight.ORDER:
        return f"{total}, of which {differing:,} differ" if differing > 1 else f"{total}, with 1 difference"
    return f"{total}, with {formatting.count(differing, 'minor difference')}"


def _note(step: AlignedStep) -> Child:
    if step.kind == "same":
        return None
    return tag("span", "hd-chip", _WORDS[step.kind])


def _line(side: PlacedCall | None) -> Child:
    if side is None:
        return None
    name = tag("code", "hd-failed" if side.call.error else "", formatting.one_line(side.call.name, 80))
    return tag("span", "hd-gist", name, " ", main_arguments(side.call.shown_args))


def _asked(side: PlacedCall | None, result: TestResult) -> Child:
    """The user's message before the call. Two conversations may have asked for different things."""
    if side is None or not 0 <= side.turn < len(result.steps):
        return None
    return [f"Turn {side.turn + 1}, after ", tag("q", "", formatting.one_line(result.steps[side.turn].question, 160))]


def _call(side: PlacedCall | None, is_marked: bool) -> Child:
    if side is None:
        return muted(tag("em", "", "no such call"))
    call = side.call
    name = tag("mark" if is_marked else "strong", "", formatting.one_line(call.name, 80))
    outcome = None
    if call.result is not None and not call.error:
        outcome = tag("div", "hd-muted", f"→ {preview(call.shown_result)}")
    return [name, " ", main_arguments(call.shown_args, 300), outcome]


def _error(message: str | None) -> Child:
    if not message:
        return None
    return tag("p", "hd-failed hd-step-error", f"{formatting.SIGNS['failed']} {formatting.one_line(message, 300)}")
