"""What a case's mocks answer in one attempt."""

import asyncio
import copy
import json
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from holodeck.attempt_scope import OTHER_TOOLS, AttemptScope, MockedToolError
from holodeck.config.schema.mocks import Mock, MockEntry, MockResult
from holodeck.errors import StepError
from holodeck.manual_spans import snapshot
from holodeck.runner.child_processes import guarding_children
from holodeck.scoring.tool_arguments import wrong_arguments
from holodeck.usercode import file_tracking
from holodeck.usercode.parameters import keywords_for, open_parameters, unfilled_parameter
from holodeck.usercode.shared_context import SharedContext

_POLL_S = 0.005


class AttemptMocks:
    """Answers calls from any thread. Each attempt begins every sequence anew."""

    def __init__(
        self,
        mocks: Mapping[str, Mock],
        functions: Mapping[str, Callable[..., Any]],
        values: Mapping[str, Any],
        scope: AttemptScope,
    ) -> None:
        """`functions` go by reference, and `values` are what those may name besides `state` and the arguments."""
        self._mocks = mocks
        self._functions = functions
        self._values = values
        self._scope = scope
        self._used = Counter[tuple[str, int]]()
        self._lock = threading.Lock()

    def answer(self, name: str, args: dict[str, Any]) -> Any:
        """Return the result of a call, or raise what the mock does. Raises MockError if it has no answer."""
        mock = self._mocks[name if name in self._mocks else OTHER_TOOLS]
        if mock.blocked:
            raise self._scope.mock_error(
                f"the agent called {name}, which this case blocks, so the tool did not run. Give it a mock of its own"
            )
        if mock.python:
            return self._call(name, self._functions[mock.python], args)
        result = self._next_result(name, self._entry_for(name, mock, args))
        if result.raises:
            raise MockedToolError(result.raises)
        return copy.deepcopy(result.returns)

    def _entry_for(self, name: str, mock: Mock, args: dict[str, Any]) -> Mock | MockEntry:
        if not mock.by_args:
            return mock
        given = snapshot(args)
        try:
            entry = next((entry for entry in mock.by_args if not wrong_arguments(entry.args or {}, given)), None)
        except StepError as error:
            raise self._scope.mock_error(f"the mock of {name} cannot match its arguments: {error}") from None
        if entry is None:
            raise self._scope.mock_error(
                f"no entry in the mock of {name} matches {json.dumps(given, ensure_ascii=False)}. "
                "Add one for these arguments, or end 'by_args' with one that has no 'args'"
            )
        return entry

    def _next_result(self, name: str, entry: Mock | MockEntry) -> MockResult:
        if not entry.sequence:
            return entry
        with self._lock:
            position = self._used[name, id(entry)]
            self._used[name, id(entry)] += 1
        if position >= len(entry.sequence):
            raise self._scope.mock_error(
                f"the sequence in the mock of {name} has no result for call {position + 1}. Add one to it"
            )
        return entry.sequence[position]

    def _call(self, name: str, function: Callable[..., Any], args: dict[str, Any]) -> Any:
        parameters = open_parameters(function)
        keywords = keywords_for(function, self._values)
        if self._scope.has_fixture:
            keywords |= keywords_for(function, {}, state=self._scope.state)
        takes_any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        keywords |= args if takes_any_name else keywords_for(function, {}, **args)
        missing = unfilled_parameter(function, keywords)
        if missing:  # The model would take the TypeError for the tool's own.
            given = ", ".join(args) or "no arguments"
            raise self._scope.mock_error(f"the mock of {name} needs {missing!r}, but the call has {given}")
        with file_tracking.watched("graders"):
            return function(**keywords)


class _MockTurns:
    """Lets attempts run together only if they mock the same functions.

    A worker that one attempt started may serve the others, and its calls then look like that attempt's own. If that
    attempt did not mock the function, the real one would answer for an attempt that does.
    """

    def __init__(self) -> None:
        self._names: frozenset[str] = frozenset()
        self._users = 0
        self._guard = SharedContext(guarding_children)
        self._lock = threading.Lock()  # Runs on other event loops share the process, and so its workers.

    @asynccontextmanager
    async def of(self, names: frozenset[str]) -> AsyncIterator[None]:
        """Wait until every attempt under way mocks just these functions."""
        while not self._try_to_enter(names):
            await asyncio.sleep(_POLL_S)
        try:
            with self._guard:
                yield
        finally:
            with self._lock:
                self._users -= 1

    def _try_to_enter(self, names: frozenset[str]) -> bool:
        with self._lock:
            if self._users and self._names != names:
                return False
            self._names = names
            self._users += 1
            return True


mock_turns = _MockTurns()
