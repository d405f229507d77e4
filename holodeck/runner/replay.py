"""Replay a run's saved answers in place of the agent, so that they can be scored again."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.agent.answer import Answer, Thought
from holodeck.agent.attachments import Attachment
from holodeck.agent.simulated_user import Move
from holodeck.agent.tool_loop import LOOP_LIMIT_FLAG
from holodeck.compat.run_files import with_ran
from holodeck.config.schema.cases import Case
from holodeck.config.schema.tools import OWN_SERVER
from holodeck.config.tool_names import KnownTools, declared_tools
from holodeck.models.messages import UsageTracker
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult, TurnResult
from holodeck.runs.thinking import split_thinking
from holodeck.runs.trace import trace_of
from holodeck.tracing.turn_trace import TRACED_KINDS


def replays_of(source: EvalRun) -> list["Replay"]:
    """Return a replay of each of a saved run's attempts."""
    tools = _known_tools_of(source)
    reports_calls = not source.metadata.agent_config.target
    return [Replay(result, tools, reports_calls, source.metadata.scoring_version) for result in source.report.results]


def _known_tools_of(source: EvalRun) -> KnownTools:
    """Return the tools that the agent had in a saved run.

    A server's tools are known only as far as they were called, and which server a call went to is not kept.
    """
    config = source.metadata.agent_config
    declared = declared_tools(config)
    if config.target or declared is not None:
        return declared or {}
    homes = [OWN_SERVER, *(tool.name for tool in config.tools or () if tool.type == "mcp")]
    own = [tool.offered_name for tool in config.tools or () if tool.type != "mcp"]
    called = [call.name for result in source.report.results for call in result.tool_invocations if call.ran]
    return {name: [f"mcp__{home}__{name}" for home in homes] for name in (*own, *called)}


@dataclass(frozen=True)
class ReplayedUser:
    """Says again what the simulated user of a saved attempt said."""

    replay: "Replay"

    async def next_move(self, _seen: object, tracker: UsageTracker, _state: object, /, **_: bool) -> Move:
        """Return the message of the turn that is replayed next, or end as the user did."""
        result = self.replay.result
        if self.replay.turn < len(result.steps):
            return Move(result.steps[self.replay.turn].question)
        tracker.costs.append(result.user_cost)
        return Move(end_reason=result.end_reason or "user ended")


@dataclass
class Replay:
    """Gives a saved attempt's answers again, turn by turn."""

    result: TestResult
    known_tools: KnownTools
    reports_calls: bool
    scoring_version: int
    turn: int = 0

    def start(self, _case: Case) -> "Replay":
        """Return this replay, which is its own conversation."""
        return self

    async def ask(self, text: str, files: Sequence[Attachment], answer: Answer) -> None:  # noqa: ARG002
        """Fill in `answer` from the next saved turn."""
        self._restore_content(answer)
        self._restore_metrics(answer)
        self._restore_flags(answer)
        self.turn += 1

    def _restore_content(self, answer: Answer) -> None:
        result = self.result
        step = result.steps[self.turn]
        said = [message for message in result.conversation if message.turn == self.turn and message.role != "user"]
        for message in said:
            if message.tool_call is not None:
                answer.events.append(with_ran(result.tool_invocations[message.tool_call]))
            elif message.role == "thinking":
                answer.events.append(Thought(message.content or "", message.tag))
            else:
                answer.say(message.content or "")  # Older runs left the thinking in it.
        if result.imported and self.turn == len(result.steps) - 1:
            asked = [message.content for message in result.conversation if message.role == "user"]
            answer.closing_message = next(iter(asked[len(result.steps) :]), None)
        answer.text = split_thinking(step.answer or "").answer
        # A run from before `reports_calls` shows it by a met `expected_tools: []`, which the first version met anyway.
        was_checked = step.expected_tools == [] and step.tools_matched and self.scoring_version > 1
        answer.reports_calls = self.reports_calls or bool(step.reports_calls or was_checked or step.tool_invocations)
        gaps = [gap for gap in result.trace_gaps or () if gap.turn == self.turn]
        answer.gaps = [gap.message for gap in gaps]
        answer.has_unknown_calls = any(gap.hides_calls for gap in gaps)
        answer.reports_calls |= any(
            span.turn == self.turn and span.parent and span.kind in TRACED_KINDS for span in result.trace
        )
        answer.saved_trace = lambda: trace_of(result)
        answer.retrieved = [] if step.is_context_given else step.retrieval_context

    def _restore_metrics(self, answer: Answer) -> None:
        result = self.result
        step = result.steps[self.turn]
        took_ms = step.execution_time_ms if isinstance(step, TurnResult) else result.answer_time_ms
        took_ms = took_ms or result.execution_time_ms
        cost = step.cost
        if result.imported and result.turns:  # Its source may have only the totals, which then go with the last turn.
            is_last = step is result.turns[-1]
            cost = result.cost if is_last else 0
            took_ms = step.execution_time_ms if result.trace or not is_last else result.execution_time_ms
        answer.tool_time_ms = sum(call.duration_ms or 0 for call in step.tool_invocations)
        answer.first_token_ms = step.first_token_ms
        tracker = answer.tracker
        tracker.time_ms = max(0, took_ms - answer.tool_time_ms)
        tracker.usages.append(step.token_usage)
        tracker.cut_check_cost = step.cut_check_cost or 0
        tracker.costs.append(cost and cost - tracker.cut_check_cost)
        tracker.is_cached = result.cached
        if self.turn == len(result.steps) - 1:
            tracker.tries = [each for each in result.tries if each.step != "judge"]

    def _restore_flags(self, answer: Answer) -> None:
        answer.flags = [flag for flag in self.result.flags if (flag.turn or 0) == self.turn and not flag.by_grader]
        if any(flag.name == LOOP_LIMIT_FLAG.name and flag.kind == LOOP_LIMIT_FLAG.kind for flag in answer.flags):
            errors = self.result.steps[self.turn].errors
            answer.fault = next(iter(errors), LOOP_LIMIT_FLAG.message)  # A fault is a turn's first error.
