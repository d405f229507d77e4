"""Set up what drives each case: its simulated user, its mocks and its fixture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from holodeck.agent.simulated_user import ModelUser, PythonUser, User
from holodeck.attempt_scope import OTHER_TOOLS, AttemptScope
from holodeck.config.loader import AgentFile
from holodeck.config.schema.cases import Case
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError
from holodeck.mocking import mockable_functions
from holodeck.models.pool import SIMULATED_USER, ModelPool
from holodeck.runner.evaluation_setup import agent_files, reply_limit
from holodeck.runner.fixtures import Fixture
from holodeck.runner.mocks import AttemptMocks
from holodeck.scoring.grader_sources import find_module, with_their_imports
from holodeck.usercode import modules
from holodeck.usercode.definitions import definition_digest
from holodeck.usercode.parameters import keywords_for, open_parameters, unfilled_parameter


@dataclass(frozen=True)
class Scenario:
    """What drives a case, ready for any number of attempts."""

    case: Case
    user: User | None
    functions: Mapping[str, Callable[..., Any]]
    """By reference."""
    values: Mapping[str, Any]
    """What those functions may name as parameters."""
    timeout: float
    project: Path
    mocked_functions: frozenset[str] | None
    """The mockable functions that the case mocks. None if no case of the agent mocks any."""

    def new_scope(self, *, is_replay: bool) -> AttemptScope:
        """Return the mocks of one more attempt, and the place for its state."""
        scope = AttemptScope(has_fixture=self.case.fixture is not None, is_replay=is_replay)
        mocks = AttemptMocks(self.case.mocks or {}, self.functions, self.values, scope)
        scope.mocks = {name: partial(mocks.answer, name) for name in self.case.mocks or ()}
        if OTHER_TOOLS in scope.mocks:
            scope.mock_of_others = mocks.answer
        return scope

    def new_fixture(self) -> Fixture | None:
        """Return the fixture for one more attempt, if the case has one."""
        if not self.case.fixture:
            return None
        function = self.functions[self.case.fixture]
        return Fixture(partial(function, **keywords_for(function, self.values)), self.timeout, self.project)


class ScenarioSetup:
    """Imports the cases' functions and sets up their users' models. It raises ConfigError for one that cannot work."""

    def __init__(self, file: AgentFile, settings: Settings, pool: ModelPool | None) -> None:
        """Without a pool, no user's model is set up. A rescoring replays what the users said, and needs no key."""
        self._file = file
        self._timeout = settings.tool_timeout
        self._pool = pool
        self._mocked = _mocked_functions(file)
        self._functions: dict[str, Callable[..., Any]] = {}
        self.sources: dict[str, str] = {}
        """By reference, a digest of each function's code."""
        self.given: dict[str, Callable[..., Any]] = {}
        """The functions that were handed over as objects."""
        for loc, reference in file.agent.case_functions():
            if reference not in self._functions:
                with file.locating_errors(*loc):
                    self._load(reference)

    def of(self, index: int, case: Case) -> Scenario | None:
        """Return the scenario of the case at this position, or None if it needs none."""
        if not (case.user or case.mocks or case.fixture or self._mocked):
            return None
        values = {"vars": case.vars}
        if case.fixture:
            with self._file.locating_errors("test_cases", index, "fixture"):
                self._check_parameters(case.fixture, ["vars"])
        with self._file.locating_errors("test_cases", index, "user"):
            user = self._user(case, values)
        mocked = frozenset(self._mocked.intersection(case.mocks or ())) if self._mocked else None
        return Scenario(case, user, self._functions, values, self._timeout, self._file.folder, mocked)

    def _user(self, case: Case, values: Mapping[str, Any]) -> User | None:
        user = case.user
        if not user:
            return None
        if user.python:
            self._check_parameters(user.python, ["vars", "state"], first="the conversation")
            return PythonUser(self._functions[user.python], values, self._timeout, self._file.folder)
        if not self._pool:
            return None
        agent = self._file.agent
        model = agent.model_of_user(user)
        assert model
        sampling = (model.temperature, model.top_p) if user.model else (None, None)
        caller = self._pool.caller(model, SIMULATED_USER)
        return ModelUser(caller, user.goal or "", user.persona, *sampling, reply_limit(model, agent))

    def _check_parameters(self, reference: str, offered: list[str], first: str | None = None) -> None:
        function = self._functions[reference]
        name = reference.rpartition(":")[2]
        if first and not open_parameters(function):
            raise ConfigError(f"{name} must take {first} as its first argument.")
        missing = unfilled_parameter(function, offered, after=1 if first else 0)
        if missing:
            raise ConfigError(
                f"HoloDeck has no value for {name}'s parameter {missing!r}. It may take: {', '.join(offered)}."
            )

    def _load(self, reference: str) -> None:
        file = self._file
        if reference in file.functions:
            function, self.sources[reference] = file.functions[reference]
            self._functions[reference] = self.given[reference] = function
            return
        where, _, name = reference.rpartition(":")
        path: Path | None = file.resolve(where)
        if path and path.is_file():
            loaded = modules.from_file(path, name, file.folder, "graders")
        else:
            loaded = modules.from_module(where, name, file.folder, "graders")
            path = find_module(where)
        self._functions[reference] = loaded.function
        if path and path.suffix == ".py":
            self.sources[reference] = definition_digest(path, name, file.folder, self._agent_files)

    @cached_property
    def _agent_files(self) -> set[Path]:
        return with_their_imports(agent_files(self._file), self._file.folder, None)


def _mocked_functions(file: AgentFile) -> set[str]:
    """Return the mocked names that stand for mockable functions. Our own loop mocks its tools without any."""
    names = set(file.mocked_names())
    if file.agent.target:
        return names
    return names.intersection([OTHER_TOOLS, *(name for name, _ in mockable_functions())])
