"""The mocks and the state of one attempt, as the user's code reaches them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from holodeck.errors import StepError

OTHER_TOOLS = "*"
"""The name of the mock for each tool that has none of its own."""

_NOT_KEPT = "a run does not keep a fixture's state, so a grader that reads it cannot score a saved answer"


class MockError(StepError):
    """A mock could not answer a call. The real tool did not run, and the attempt is broken."""


class MockedToolError(RuntimeError):
    """What a tool raises when its mock has `raises`."""


@dataclass(slots=True)
class MockedCall:
    """A call to a `mockable` function that a mock answered."""

    name: str
    args: dict[str, Any]
    start: float
    end: float
    """Seconds since the epoch."""
    result: Any = None
    error: str | None = None


@dataclass(eq=False)
class AttemptScope:
    """What an attempt has from its case's `mocks` and `fixture`."""

    mocks: Mapping[str, Callable[[dict[str, Any]], Any]] = field(default_factory=dict)
    """By name, a function from a call's arguments to its result, which may have to be awaited."""
    mock_of_others: Callable[[str, dict[str, Any]], Any] | None = None
    """The same for any other tool, which also takes the tool's name."""
    mocked_calls: list[MockedCall] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)
    """The key at fault and why the attempt is broken, even if the user's code has caught the error."""
    has_fixture: bool = False
    is_replay: bool = False
    """Whether saved answers are scored again, for which no fixture runs."""
    state: Any = None
    was_state_graded: bool = False
    process: int = field(default_factory=os.getpid)

    def mock_of(self, name: str) -> Callable[[dict[str, Any]], Any] | None:
        """Return what answers the calls to a tool, or None if the tool itself does."""
        if name not in self.mocks and self.mock_of_others:
            return partial(self.mock_of_others, name)
        return self.mocks.get(name)

    def mock_error(self, problem: str) -> MockError:
        """Break the attempt, and return the error to raise in place of the call."""
        self.faults.append(("mocks", problem))
        return MockError(problem)

    def state_for_grader(self) -> Any:
        """Return the fixture's state. Raises StepError in a replay, where it is gone."""
        if self.has_fixture and self.is_replay:
            self.faults.append(("fixture", _NOT_KEPT))
            raise StepError(_NOT_KEPT)
        self.was_state_graded = self.has_fixture
        return self.state
