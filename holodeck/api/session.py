"""From an agent and options to its runs: one, one for each combination of a sweep, or the rest of a stopped one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from holodeck.agent.factories import swept_settings
from holodeck.analysis.case_history import not_passing
from holodeck.api.baseline import NamedBaseline
from holodeck.api.checked_out import own_runs
from holodeck.api.options import RunOptions
from holodeck.api.pending_run import PendingRun
from holodeck.api.project import Project
from holodeck.api.rebuilding import (
    AgentLoader,
    Rebuilder,
    announce_imports,
    imports_its_target,
    refuse_another_destination,
)
from holodeck.api.regrader import Regrader
from holodeck.api.retester import Retester
from holodeck.config.loader import AgentFile
from holodeck.config.params import combinations, reusable_params
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.mocking import guard_variables
from holodeck.redaction.scrubber import KNOWN
from holodeck.runner.budget import Budget
from holodeck.runner.journal import resume_lock
from holodeck.runner.plan import Plan, plan_run
from holodeck.runner.resume import find_unfinished, plan_rest
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Invocation, Suite
from holodeck.runs.store import slugify
from holodeck.usercode.fresh_import import on_fresh_import
from holodeck.usercode.isolation import ProjectScope, imported_code

_LONGEST_SUFFIX = 40
MAY_KEEP_ITS_AGENT = (
    "The target cannot be imported again. If it builds its agent only once, the sweep's first agent answers every run."
)


class AgentSession:
    """One command or call that asks the agent. Making it reads the agent's files, and imports none of its code.

    Use it within its `scope`.
    """

    def __init__(self, load: AgentLoader, file: AgentFile, options: RunOptions, agent_path: str) -> None:
        """`agent_path` is the agent file as the user named it."""
        self._load = load
        self.file = file
        self.options = options
        self.project = Project.of(file)
        self.budget = Budget(options.max_cost)
        self.stopped_because: str | None = None
        """Why some runs of a sweep were not begun."""
        self._agent_path = agent_path
        self._baseline = NamedBaseline(options.baseline, self.project) if options.baseline else None

    def scope(self, before_import: Callable[[], None] | None = None) -> ProjectScope:
        """Return the hold on the process that the runs need: tools, graders and the SDKs read the .env too."""
        code_folder = self.file.folder if self._imports_files() else None
        variables = self.file.variables | guard_variables(self.file.mocked_names())
        return ProjectScope(variables, code_folder, before_import)

    def _imports_files(self) -> bool:
        return True

    def _rebuilder(self, file: AgentFile, params: dict[str, str]) -> Rebuilder:
        """`params` are those with which the file was loaded."""
        options = self.options.model_copy(update={"cache": False, "force_ingest": False})
        return Rebuilder(file, params, self._load, partial(self._suite, says_notes=False, options=options))

    def _suite(
        self,
        file: AgentFile,
        *,
        swept: frozenset[str] = frozenset(),
        says_notes: bool = True,
        options: RunOptions | None = None,
    ) -> Suite:
        options = options or self.options
        invocation = Invocation(
            agent_path=self._agent_path,
            cli_args=list(options.cli_args),
            label=options.label,
            force_ingest=options.force_ingest,
            cache=options.cache,
            budget=self.budget,
            swept=swept,
            max_failures=options.max_failures,
        )
        return Suite(file, settings_for(file, options.execution), invocation, says_notes=says_notes)


class Session(AgentSession, ABC):
    """The runs that one command or call asks for. `execute` each of its `runs` before asking for the next."""

    run_count = 1

    @abstractmethod
    def runs(self) -> Generator[PendingRun, None, None]:
        """Plan each run in turn. This imports the user's code."""


class EvaluateSession(Session):
    """`holodeck test`: new runs of an agent, or with `resume` the rest of its last stopped one."""

    def __init__(self, load: AgentLoader, options: RunOptions, agent_path: str) -> None:
        if options.preset:
            options = options.with_preset(load(params=options.params))
        self._combinations = combinations(options.params, options.sweep)
        self._files = [load(params=params) for params in self._combinations]
        for file in self._files:
            file.require_variables()
        super().__init__(load, self._files[0], options, agent_path)
        self.run_count = len(self._files)
        self._swept = swept_settings([file.agent for file in self._files])
        if not self.file.agent.target:
            self._refuse_unused_settings()

    def runs(self) -> Generator[PendingRun, None, None]:
        if self.options.resume:
            with resume_lock(self.file.folder, self.file.name):
                yield self._rest_of_last_run()
            return
        make_plan = partial(_plan, selection=self._selection())
        if self.run_count > 1:
            self._dry_run(make_plan)
            announce_imports(self.file, "each later run")
        last: PendingRun | None = None
        for file, params, suffix in zip(self._files, self._combinations, self._report_suffixes(), strict=True):
            if last:
                self.stopped_because = self._reason_to_stop(last, file)
            if self.stopped_because:
                return
            outputs = [path.parent / f"{path.stem}{suffix}{path.suffix}" for path in self.options.output]
            options = self.options.model_copy(update={"output": outputs})
            make_run = partial(self._pending_run, file, params, make_plan, options)
            last, modules = _on_its_own_import(make_run, file) if last else (make_run(), nullcontext())
            with modules:
                yield last

    def _pending_run(
        self, file: AgentFile, params: dict[str, str], make_plan: Callable[[Suite], Plan], options: RunOptions
    ) -> PendingRun:
        suite = self._suite(file, swept=self._swept)
        retester = self._retester(suite, params)
        return PendingRun(suite, make_plan, options, self._baseline, retester, regrader=Regrader(self.project))

    def _retester(self, suite: Suite, params: dict[str, str]) -> Retester | None:
        if not (self._baseline and suite.settings.confirm):
            return None
        return Retester(self._rebuilder(suite.file, params), ["regressed"])

    def _reason_to_stop(self, last: PendingRun, upcoming: AgentFile) -> str | None:
        if not self.budget.has_room():
            return self.budget.ended_because
        if last.met_a_fatal_error and _providers(last.plan.suite.file) == _providers(upcoming):
            return "no further call could succeed"
        return None

    def _imports_files(self) -> bool:
        return any(file.imports_files() for file in self._files)

    def _dry_run(self, make_plan: Callable[[Suite], Plan]) -> None:
        """A mistake in the last run of a sweep must not wait for the others to be paid for."""
        for file in self._files:
            PendingRun(self._suite(file, swept=self._swept, says_notes=False), make_plan, self.options, self._baseline)

    def _rest_of_last_run(self) -> PendingRun:
        unfinished = find_unfinished(
            self.file.folder, self.file.name, own_runs(self.file.folder, self.project.history().runs)
        )
        confirmation = unfinished.run.metadata.confirmation
        if confirmation and confirmation.is_unfinished and not self._baseline:
            raise ConfigError("only that run's retests are unfinished. Give --resume the same --baseline as before.")
        params = reusable_params(unfinished.run.metadata.agent_config.params)
        file = self.file
        if params and params != file.agent.params:
            file = self._load(params=params | self.options.params)
            refuse_another_destination(self.file, file)
        make_plan = partial(plan_rest, unfinished=unfinished)
        suite = self._suite(file)
        retester = self._retester(suite, params | self.options.params)
        regrader = Regrader(self.project)
        return PendingRun(
            suite, make_plan, self.options, self._baseline, retester, unfinished.journal, regrader=regrader
        )

    def _selection(self) -> Selection:
        options = self.options
        among = None
        if options.failed:
            history = self.project.history().runs
            if not history:
                raise ConfigError("--failed needs an earlier run, and there is none.")
            among = not_passing(own_runs(self.file.folder, history))
        return Selection(
            patterns=options.patterns,
            tags=options.tags,
            sections=options.sections,
            among=among,
            positions=options.positions,
            limit=options.limit,
            shard=options.shard,
        )

    def _refuse_unused_settings(self) -> None:
        """Unlike `temperature`, these are ordinary params, which change nothing until the agent file uses them."""
        for name in ("top_p", "max_tokens", "effort"):
            if len(set(self.options.sweep.get(name, ()))) > 1 and name not in self._swept:
                raise ConfigError(
                    f"a sweep of {name} would repeat one request, since the model's settings do not use that param. "
                    f"Give it a default under 'params', and write {name}: ${{params.{name}}} in the agent file."
                )

    def _report_suffixes(self) -> list[str]:
        """What each run adds to the names of its reports. Values such as 1 and -1 share a slug, and are numbered."""
        if self.run_count == 1:
            return [""]
        suffixes = ["".join(f"-{_slug(params[name])}" for name in self.options.sweep) for params in self._combinations]
        if len(set(suffixes)) < len(suffixes):
            return [f"-{number}{suffix}" for number, suffix in enumerate(suffixes, 1)]
        return suffixes


def _on_its_own_import(
    make_run: Callable[[], PendingRun], file: AgentFile
) -> tuple[PendingRun, AbstractContextManager[None]]:
    """Return a later run of a sweep, and what puts its modules in place. A Python target may build its agent once."""
    fresh = on_fresh_import(make_run) if imports_its_target(file) else None
    if fresh:
        run, modules = fresh
        return run, imported_code().using(modules)
    run = make_run()
    if file.agent.target and file.agent.target.python:
        run.plan.suite.note(MAY_KEEP_ITS_AGENT)
    return run, nullcontext()


def _plan(suite: Suite, selection: Selection) -> Plan:
    return plan_run(suite, selection, suite.settings.repeat)


def _providers(file: AgentFile) -> object:
    model = file.agent.model
    return model and (model.provider, model.endpoint, model.api_key)


def _slug(value: str) -> str:
    if KNOWN.text(value) != value:
        return "secret"
    return slugify(value)[:_LONGEST_SUFFIX]
