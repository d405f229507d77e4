"""The turn loop: hold one attempt's conversation, scripted or with a simulated user, within its fixture."""

import time
from typing import TYPE_CHECKING, cast

from holodeck.agent.answer import Answer, Conversation, Responder
from holodeck.agent.attachments import Attachments
from holodeck.agent.simulated_user import Move, User, visible_history, visible_turn
from holodeck.config.schema import cases
from holodeck.errors import StepError, describe
from holodeck.mocking import StrayCalls
from holodeck.models.messages import SetupError, UsageTracker
from holodeck.recording import Recording, current_recording
from holodeck.runner.agent_errors import failure_of
from holodeck.runner.checking import check_conversation, check_turn
from holodeck.runner.fixtures import Fixture
from holodeck.runner.replay import Replay, ReplayedUser
from holodeck.runner.turns import Turn
from holodeck.runner.unlisted_calls import count_named_calls
from holodeck.runs.results import CUT_SHORT, BrokenBy, EndReason, Failure, FailureKind, Flag
from holodeck.usercode import calls

if TYPE_CHECKING:
    from holodeck.runner.attempt import PlannedCase

MAX_TURNS_FLAG = Flag(name="max turns", kind="robot", message="The user was not done when max_turns was reached.")
_SOURCES = {"mocks": "Mock", "fixture": "Fixture"}


class Driver:
    """Asks and checks the turns of one attempt. Whatever goes wrong is recorded in `turns`."""

    def __init__(self, planned: "PlannedCase", repeat: int, responder: Responder, attachments: Attachments) -> None:
        self.turns: list[Turn] = []
        self.recording = current_recording() or Recording()
        self._planned = planned
        self._repeat = repeat
        self._responder = responder
        self._attachments = attachments
        self._user: User | None = None
        self._fixture: Fixture | None = None
        self._strays: StrayCalls | None = None
        scenario = planned.scenario
        if not scenario:
            return
        self.recording.scope = scenario.new_scope(is_replay=isinstance(responder, Replay))
        if isinstance(responder, Replay):
            self._user = ReplayedUser(responder) if planned.case.user else None
        else:
            self._user = scenario.user
            self._fixture = scenario.new_fixture()
            self._strays = StrayCalls() if scenario.mocked_functions is not None else None

    async def run(self) -> None:
        """Make the attempt. Only a cancellation is raised."""
        if not self._fixture:
            await self._converse()
            return
        with calls.on_one_thread():
            try:
                if await self._set_up(self._fixture):
                    await self._converse()
            finally:
                await self._tear_down(self._fixture)

    async def _set_up(self, fixture: Fixture) -> bool:
        assert self.recording.scope
        try:
            self.recording.scope.state = await fixture.set_up()
        except StepError as error:
            self._add_unasked_turns()
            _break(self.turns[0], "fixture", f"Fixture error: {error}", error)
            return False
        return True

    async def _tear_down(self, fixture: Fixture) -> None:
        try:
            await fixture.tear_down()
        except StepError as error:
            if self.turns:
                _break(self._last_asked, "fixture", f"Fixture error: {error}", error)

    def _add_unasked_turns(self) -> None:
        """A result needs a turn, also when the agent was never asked."""
        case = self._planned.case
        for question in [self._user_question(case.input or "")] if case.user else case.questions:
            self._add_turn(question, skipped=bool(self.turns))
        self.turns[0].started = self.turns[0].ended = time.time()
        if case.user:
            self.turns[0].end_reason = "broken"

    @property
    def _last_asked(self) -> Turn:
        return next(turn for turn in reversed(self.turns) if not turn.skipped)

    async def _converse(self) -> None:
        conversation = self._responder.start(self._planned.case)
        if self._user:
            end_reason = await self._follow_user(self._user, conversation)
            self.turns[-1].end_reason = end_reason
        else:
            await self._follow_script(conversation)
        self.recording.is_grading = True
        await check_conversation(self.turns, self._planned, self._responder.known_tools)
        if self.recording.scope:
            self._note_faults(self._last_asked)

    async def _follow_script(self, conversation: Conversation) -> None:
        has_ended = False
        for question in self._planned.case.questions:
            turn = self._add_turn(question, skipped=has_ended)
            if not has_ended:
                await self._take(turn, conversation)
                has_ended = turn.ends_the_attempt

    async def _follow_user(self, user: User, conversation: Conversation) -> EndReason:
        """The user is asked once more after the last turn allowed, since they may be done by then."""
        case = self._planned.case
        seen = visible_history(case.history or ())
        while True:
            usage = UsageTracker(repeat=self._repeat)
            move = Move(case.input) if case.input and not self.turns else await self._next_move(user, seen, usage)
            if move.end_reason or len(self.turns) == case.most_turns:
                return self._end(move.end_reason or "max turns", usage)
            turn = self._add_turn(self._user_question(move.message))
            turn.user_usage.append(usage)
            await self._take(turn, conversation)
            if turn.ends_the_attempt:
                return "broken"
            seen += visible_turn(move.message, turn.answer)

    async def _next_move(self, user: User, seen: list[dict[str, str]], usage: UsageTracker) -> Move:
        assert self.recording.scope
        self.recording.is_grading = False
        try:
            return await user.next_move(seen, usage, self.recording.scope.state, must_speak=not self.turns)
        except StepError as error:
            if not self.turns:
                self._add_unasked_turns()
            if isinstance(error, SetupError):
                usage.mistake = error
            kind: FailureKind = "provider" if usage.model else "crash"
            _break(self.turns[-1], "user", f"Simulated user error: {error}", error, kind)
            return Move(end_reason="broken")

    def _end(self, reason: EndReason, usage: UsageTracker) -> EndReason:
        last = self.turns[-1]
        last.user_usage.append(usage)
        is_flagged = any(flag.name == MAX_TURNS_FLAG.name for flag in last.answer.flags)  # As a replay is.
        if reason == "max turns" and not is_flagged:
            last.answer.flags.append(MAX_TURNS_FLAG)
        return reason

    def _user_question(self, text: str) -> cases.Turn:
        """The case's files come with the first message."""
        return cases.Turn.model_construct(input=text, files=None if self.turns else self._planned.case.files)

    def _add_turn(self, question: cases.Question, *, skipped: bool = False) -> Turn:
        turn = Turn(len(self.turns), question, Answer(tracker=UsageTracker(repeat=self._repeat)), skipped=skipped)
        self.turns.append(turn)
        return turn

    async def _take(self, turn: Turn, conversation: Conversation) -> None:
        self.recording.is_grading = False
        await _ask(turn, conversation, self._attachments)
        if not self._responder.known_tools:  # In our own loop, what a tool does inside is no call.
            count_named_calls(turn, self._planned.case, self._planned.tool_rules)
        if self.recording.scope:
            self._note_faults(turn)
        self.recording.is_grading = True
        if not turn.broken_by:
            await check_turn(self.turns, self._planned, self._responder.known_tools)

    def _note_faults(self, turn: Turn) -> None:
        """A framework hands a tool's error to its model and goes on, so a mock's trouble may show nowhere else."""
        scope = self.recording.scope
        assert scope
        stray = self._strays and self._strays.problem()
        if stray:
            self._strays = None
            scope.mock_error(stray)
        faults = dict.fromkeys(scope.faults)
        scope.faults.clear()
        for key, problem in faults:
            turn.errors = [error for error in turn.errors if problem not in error]  # It is said once, as what it is.
            if not turn.errors:  # The agent only raised what the mock did.
                turn.broken_by = None
            _break(turn, cast(BrokenBy, key), f"{_SOURCES[key]} error: {problem}")
            if scope.is_replay:  # The saved answer is whole, and it is a grader that asked for too much.
                turn.broken_by = "evaluation"


def _break(
    turn: Turn, key: BrokenBy, message: str, error: StepError | None = None, kind: FailureKind = "crash"
) -> None:
    """`key` is that of agent.yaml at fault."""
    turn.fail(Failure(kind=kind, message=message, check=key, broken=True, status=error and error.status))
    if turn.broken_by not in CUT_SHORT:
        turn.broken_by = key
    turn.ends_the_attempt = True
    if error and not turn.traceback:
        turn.traceback = error.detail


async def _ask(turn: Turn, conversation: Conversation, attachments: Attachments) -> None:
    prefix = "File error:"
    turn.started = time.time()
    try:
        if turn.question.files:
            turn.files = [await attachments.load(declared) for declared in turn.question.files]
        prefix = "Agent invocation error:"
        await conversation.ask(turn.question.input or "", turn.files, turn.answer)
    except Exception as error:  # One attempt's trouble must not end the run.
        reason = describe(error)
        if reason.startswith("timeout"):  # As 0.7.1 words it.
            prefix = "Agent invocation"
        turn.fail(failure_of(error, f"{prefix} {reason}"))
        turn.broken_by = "agent"
        turn.ends_the_attempt = True  # Later turns would be answered without this one in the history.
        if isinstance(error, StepError):
            turn.traceback = error.detail
        if isinstance(error, SetupError):
            turn.answer.tracker.mistake = error
    finally:
        turn.ended = time.time() - turn.answer.seconds_after_reply
