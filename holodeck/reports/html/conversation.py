"""An attempt as a chat. Where a turn failed, the others start folded to a line each."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from holodeck.reports import formatting
from holodeck.reports.html.attempt import REASON_SHOWN, tool_checks
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.score_table import score_table
from holodeck.reports.html.tags import Child, Html, badge, chip, details, muted, notice, tag
from holodeck.reports.html.tool_call import tool_call
from holodeck.reports.html.values import LARGE_RESULT, LONG_TEXT, code, prose
from holodeck.runs.failures import failures_of
from holodeck.runs.results import Message, MetricResult, Status, Step, TestResult, describe_truth
from holodeck.runs.trace import trace_of

_TITLES = {"user": "User", "assistant": "Agent", "truth": "Ground truth"}
_HUGE_TEXT = 100_000
_ENDINGS: dict[str | None, str] = {
    "goal met": "The simulated user ended the conversation, and took the goal as met.",
    "gave up": "The simulated user gave up.",
    "user ended": "The simulated user ended the conversation.",
    "max turns": "The conversation was stopped at max_turns, before the simulated user was done.",
}


class Conversation:
    """Draws one attempt's messages. Without verdicts, nothing tells how it was judged."""

    def __init__(
        self, result: TestResult, reader: Reader, *, with_verdicts: bool = True, opens_all: bool = False
    ) -> None:
        self._result = result
        self._reader = reader
        self._with_verdicts = with_verdicts
        self._blamed = {failure.turn_number for failure in failures_of(result)}
        has_failed = with_verdicts and any(map(self._is_at_fault, result.steps))
        self._folds = has_failed and not opens_all and len(result.steps) > 1
        self._failed_call = self._first_failed_call() if has_failed else None

    def _status(self, step: Step) -> Status:
        """A call that was never made is stored with the last turn, but is no fault of that turn."""
        if step.status == "failed" and None in self._blamed and step.turn_number not in self._blamed:
            return "unchecked"
        return step.status

    def _is_at_fault(self, step: Step) -> bool:
        return self._status(step) in ("failed", "broken")

    def _first_failed_call(self) -> int | None:
        """Of the turn that decided the outcome."""
        turn = self._result.deciding_turn
        for message in self._result.conversation:
            call = self._result.call_at(message.tool_call)
            if message.turn == turn and call and call.error:
                return message.tool_call
        return None

    def whole(self) -> Html:
        """Show all of it, under its outline."""
        return self.stretch(0, len(self._result.conversation))

    def stretch(self, start: int, stop: int) -> Html:
        """Show the messages from `start` up to `stop`, under the outline of all turns."""
        result = self._result
        parts: list[Child] = [self._outline()]
        if result.history and not start:
            given = [f"{message.role.capitalize()}: {message.shown_text}" for message in result.history]
            title = f"{formatting.count(len(given), 'earlier message')}, given by the case"
            parts.append(self._aside(title, "\n\n".join(given)))
        following = result.conversation[stop : stop + 1]
        for index, messages in groupby(result.conversation[start:stop], lambda message: message.turn):
            is_whole = all(message.turn != index for message in following)
            parts.append(self._turn(index, list(messages), has_end=is_whole))
        skipped = sum(turn.skipped for turn in result.turns or ())
        if skipped and not following:
            parts.append(notice(f"{formatting.count(skipped, 'later turn')} went unasked."))
        if result.end_reason in _ENDINGS and not following:
            parts.append(notice(_ENDINGS[result.end_reason]))
        if self._with_verdicts and not following:
            parts += self._failures_of_no_turn()
        return tag("section", "hd-chat", parts, aria_label="Conversation")

    def _failures_of_no_turn(self) -> Iterator[Child]:
        for step in self._result.failing_steps:
            if not self._is_at_fault(step):
                yield tag("div", "hd-stack", muted("The conversation as a whole"), _failures(step))

    def _outline(self) -> Child:
        asked = [turn for turn in self._result.turns or () if not turn.skipped]
        if len(asked) < 2 or not self._with_verdicts:
            return None
        links = [
            self._reader.link(
                "turn",
                turn.turn_number,
                f"{turn.turn_number} {formatting.SIGNS[self._status(turn)]}",
                classes=f"hd-stop hd-{self._status(turn)}",
                title=formatting.one_line(turn.question, 120),
                aria_label=f"Go to turn {turn.turn_number}, {self._status(turn)}",
            )
            for turn in asked
        ]
        open_all = None
        if self._folds:
            open_all = tag("label", "hd-switch", tag("input", "hd-open-all", type="checkbox"), "Open all")
        return tag("nav", "hd-outline", muted("Turns"), tag("div", "hd-stops", links), open_all, aria_label="Turns")

    def _turn(self, index: int, messages: Sequence[Message], *, has_end: bool) -> Child:
        said: list[Child] = [self._message(message) for message in messages]
        steps = self._result.steps
        if not 0 <= index < len(steps):
            return said
        step = steps[index]
        is_failing = self._with_verdicts and self._is_at_fault(step)
        if has_end:
            said += self._givens(step, is_open=is_failing or not step.turn_number or not self._with_verdicts)
        if not step.turn_number:  # A single question's checks are the whole attempt's.
            return said
        if self._with_verdicts:
            said = [_failures(step) if is_failing else None, *said, _other_checks(step) if has_end else None]
        content = tag("div", "hd-said", said, id=self._reader.anchor("turn", index + 1))
        classes = "hd-turn hd-failing" if is_failing else "hd-turn"
        line = self._turn_line(step, messages, is_failing=is_failing)
        return tag("details", classes, line, content, open=is_failing or not self._folds)

    def _turn_line(self, turn: Step, messages: Sequence[Message], *, is_failing: bool) -> Html:
        label: list[Child] = [f"Turn {turn.turn_number} of {len(self._result.steps)}"]
        if self._with_verdicts and self._status(turn) != "unchecked":
            label += [" ", badge(self._status(turn))]
        if is_failing:
            return tag("summary", "", tag("small", "", label))
        calls = list(filter(None, (self._result.call_at(message.tool_call) for message in messages)))
        counts: list[Child] = [formatting.count(len(calls), "call") if calls else None]
        errors = sum(bool(call.error) for call in calls)
        if errors:
            counts += [", ", tag("span", "hd-failed", formatting.count(errors, "error"))]
        question = tag("span", "hd-gist", formatting.one_line(turn.question, 120))
        return tag("summary", "", tag("small", "", label), question, tag("span", "hd-time", counts))

    @cached_property
    def _spans_of_calls(self) -> dict[int | None, str]:
        if not self._reader.shows_trace:
            return {}
        return {span.tool_call: span.id for span in self._result.trace or trace_of(self._result)}

    def _message(self, message: Message) -> Child:
        text = message.content or ""
        if message.role == "thinking":
            return self._aside("The model's thinking", text)
        if message.role == "tool":
            position = message.tool_call
            call = self._result.call_at(position)
            if call is None or position is None:
                return None
            span = self._spans_of_calls.get(position)
            return tool_call(call, position + 1, span, self._reader, is_open=position == self._failed_call)
        files = None
        if message.files:
            files = tag("p", "hd-chips", muted("Attached"), map(chip, message.files))
        return self._bubble(message.role, text, files)

    def _aside(self, title: str, text: str) -> Html:
        if len(text) > LARGE_RESULT:
            return self._reader.fold(title, text)
        return details(title, code(text))

    def _bubble(self, kind: str, text: str, below: Html | None = None) -> Html:
        """A text of megabytes would slow the page down, so it is set aside until it is asked for."""
        rest = None
        if len(text) > _HUGE_TEXT:
            rest = self._reader.fold(f"The whole text ({len(text):,} characters)", text)
            text = f"{text[:LONG_TEXT]} …"
        return tag("div", f"hd-message hd-{kind}", tag("small", "", _TITLES[kind]), prose(text), rest, below)

    def _givens(self, step: Step, *, is_open: bool) -> Iterator[Html]:
        """A turn's ground truth, and what was retrieved for it."""
        truth = describe_truth(step.ground_truth)
        if truth is not None:
            yield self._bubble("truth", truth)
        chunks = step.retrieval_context
        title = f"Retrieval context ({formatting.count(len(chunks), 'chunk')})"
        if sum(map(len, chunks)) > LARGE_RESULT:
            yield self._reader.fold(title, "\n\n".join(f"[{rank}] {chunk}" for rank, chunk in enumerate(chunks, 1)))
        elif chunks:
            listed = tag("ol", "", (tag("li", "", prose(chunk)) for chunk in chunks))
            yield details(title, listed, classes="hd-more hd-context", is_open=is_open)


def _is_against(score: MetricResult) -> bool:
    return formatting.score_status(score) in ("failed", "broken")


def _failures(turn: Step) -> Child:
    """They come first, so that they are in view however long the turn is."""
    missed = [check for check in turn.tool_checks if not check.met]
    errors = None
    if turn.errors and (turn.broken_by or not missed):  # A missed tool's error is among the checks.
        errors = notice([prose(error, REASON_SHOWN) for error in turn.errors], kind="error")
    return [errors, tool_checks(missed), score_table(list(filter(_is_against, turn.metric_results)))]


def _other_checks(turn: Step) -> Child:
    met = [check for check in turn.tool_checks if check.met]
    scores = [score for score in turn.metric_results if not _is_against(score)]
    named = [f"{score.metric_name} {formatting.score(score.score)}" for score in scores]
    if met:
        named.insert(0, f"{formatting.count(len(met), 'tool check')} met")
    if not named:
        return None
    return details(formatting.names(named, 4), tool_checks(met), score_table(scores), classes="hd-more hd-passes")
