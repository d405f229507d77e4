"""Everything that is settled before the first model call: which attempts to make, and what the run will say."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from holodeck import __version__
from holodeck.agent.answer import Responder, Unavailable
from holodeck.agent.factories import UNKNOWN_PRICE, TargetFactory, ToolLoopFactory
from holodeck.compat.unsupported_keys import blocking_problems
from holodeck.config.checks import check_agent
from holodeck.config.json_schema import load_schema
from holodeck.config.loader import AgentFile
from holodeck.errors import StepError
from holodeck.redaction.masker import Masker
from holodeck.runner.attempt import Job, PlannedCase
from holodeck.runner.budget import UnpricedError
from holodeck.runner.checkout import describe_checkout, user_name
from holodeck.runner.config_notes import notes
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Suite
from holodeck.runs import identity
from holodeck.runs.format import SCHEMA_VERSION, EvalRun, TestReport
from holodeck.runs.metadata import SCORING_VERSION, EvalRunMetadata, ReportSummary, Shard, now, params_of
from holodeck.runs.results import TestResult
from holodeck.runs.retests import Retest
from holodeck.runs.tally import Tally, tally
from holodeck.usercode.isolation import ModuleSet


@dataclass
class Plan:
    """The attempts of one run, and what its file will say of it."""

    suite: Suite
    metadata: EvalRunMetadata
    slots: list[Job | TestResult]
    """Each attempt in file order: one to make, or the result of one that was made before."""
    agent_factory: ToolLoopFactory | TargetFactory | None = None
    """None for a rescoring, which does not call the agent."""
    case_ids: list[str] = field(default_factory=list)
    """What was chosen, before sharding. An incomplete run keeps it, to be resumed."""
    recorded_in: list[Path] = field(default_factory=list)
    """Where the files of the attempts that were made before are."""
    unrun_must_pass: list[str] = field(default_factory=list)
    """The `must_pass` cases that a rescored run has no answer to."""
    ranks: dict[str, int] = field(default_factory=dict)
    """By case id, the order in which attempts begin, if that is not the file's."""
    retests: list[Retest] = field(default_factory=list)
    """Those that were made before."""
    interrupted: list[TestResult] = field(default_factory=list)
    is_only_retested: bool = False
    """Whether it has a saved run's attempts as they are, for `confirm` to add to."""
    own_import: ModuleSet | None = None
    """The modules of its Python target, if that was imported afresh for it."""
    may_keep_a_setup: bool = False
    """Whether its Python target also serves other setups, and so may answer with an agent built for one of those."""

    @property
    def jobs(self) -> list[Job]:
        """The attempts that are still to be made."""
        return [slot for slot in self.slots if isinstance(slot, Job)]

    @cached_property
    def lends_slots(self) -> bool:
        """Whether the next attempt may begin while one waits for its spans."""
        suite = self.suite
        target = suite.file.agent.target
        if not (target and target.otlp and self.agent_factory):
            return False
        if suite.invocation.max_failures or suite.invocation.budget.limit:  # Far more would be asked before they stop.
            return False
        # One at a time, a grader or a later turn may count on the state that its attempt has left in the service.
        cases = [job.case.case for job in self.jobs]
        is_stateless = not suite.graders and all(case.most_turns == 1 and not case.fixture for case in cases)
        return is_stateless or suite.settings.parallel_test_cases > 1

    @property
    def _carried_over(self) -> list[TestResult]:
        return [slot for slot in self.slots if isinstance(slot, TestResult)]

    @property
    def cases_to_report(self) -> set[str]:
        """The ids of the cases that the finished run will hold."""
        return {job.case.id for job in self.jobs} | {result.case_id for result in self._carried_over}

    def inherited_files(self) -> list[str]:
        """Return the names of the files that were recorded by attempts made before."""
        earlier = [*self._carried_over, *(job.earlier for job in self.jobs if job.earlier)]
        earlier += [retest.result for retest in self.retests]
        return [output.file for result in earlier for output in result.outputs if output.file]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Responder]:
        """Start the servers, and stop them again whatever happens."""
        self.suite.learn_secrets()
        async with AsyncExitStack() as stack:
            stack.callback(self.suite.throttles.stop)
            await stack.enter_async_context(self.suite.pool.connected())
            responder: Responder = Unavailable("there is no agent to ask")
            try:
                if self.agent_factory:
                    responder = await self.agent_factory.open(stack, afresh=self.suite.invocation.force_ingest)
            except StepError as error:  # Every attempt is offered every tool, so none can go without this one.
                responder = Unavailable(str(error))
            yield responder

    def empty_run(self) -> EvalRun:
        """Return the run as it stands before any attempt."""
        return self.run_of([], tally([]))

    def run_of(self, results: list[TestResult], counts: Tally, wall_time_ms: int = 0) -> EvalRun:
        """Return the run as it stands with these redacted results."""
        suite = self.suite
        ended = now()
        not_run = len(self.slots) - len(results)
        can_resume = self.case_ids and (not_run or any(result.broken_by_setup for result in results))
        changes = {
            "created_at": self.metadata.created_at or ended,  # A rescoring keeps its source's place in time.
            "complete": self.metadata.complete and not not_run,
            "planned": self.case_ids if can_resume else None,
            "wall_time_ms": (self.metadata.wall_time_ms or 0) + wall_time_ms,
            "facts": self.metadata.facts | {name: value for result in results for name, value in result.facts.items()},
            **suite.used_data.files(self.metadata),
            "notes": list(dict.fromkeys([*self.metadata.notes, *suite.notes])),
        }
        if results:
            changes |= suite.used_data.settings(self.metadata)
        report = TestReport(
            agent_name=suite.file.agent.name,
            agent_config_path=suite.scrubber.text(suite.invocation.agent_path),
            timestamp=ended,
            holodeck_version=__version__,
            environment={"execution_config": suite.scrubber.text(str(asdict(suite.settings)))},
            summary=ReportSummary.of(counts, not_run),
            results=results,
            retests=list(self.retests),
            interrupted=list(self.interrupted),
        )
        return EvalRun(schema_version=SCHEMA_VERSION, report=report, metadata=self.metadata.model_copy(update=changes))


def plan_run(suite: Suite, selection: Selection, repeat: int) -> Plan:
    """Plan a new run. This imports the user's code, reads their files and fetches local models."""
    file = suite.file
    agent = file.agent
    scrub = suite.scrubber.scrub
    _check_configuration(file)
    schema = None
    if agent.response_format is not None:
        schema = load_schema(agent.response_format, file.resolve)
    factory: ToolLoopFactory | TargetFactory
    if agent.target:
        factory = TargetFactory(file, suite.settings, suite.throttles, suite.note, suite.replies)
    else:
        factory = ToolLoopFactory(file, suite.settings, suite.pool, schema, suite.note, suite.invocation.swept)
    every_case = suite.planned_cases(schema, can_be_priced=factory.has_price or bool(agent.target))
    if suite.invocation.budget.limit is not None:
        unpriced = suite.pool.unpriced() if factory.has_price else agent.model_name
        if unpriced:
            raise UnpricedError(f"--max-cost needs the price of {unpriced}, but {UNKNOWN_PRICE}")
    for text in (*file.notes, *notes(agent)):
        suite.note(text)

    chosen = every_case and selection.choose(every_case)
    own = chosen
    shard = None
    if selection.shard:
        index, count = selection.shard
        own = chosen[index - 1 :: count]
        shard = Shard(index=index, count=count, cases=len(chosen), of_subset=len(chosen) < len(every_case))
    # The schema itself, not only its path.
    snapshot = suite.snapshot.model_copy(
        update={"test_cases": [c.snapshot for c in own], "response_format": scrub(schema)}
    )
    metadata = EvalRunMetadata(
        label=scrub(suite.invocation.label),
        started_by=scrub(user_name(file.folder)),
        subset=len(own) < len(every_case),
        repeat=repeat,
        shard=shard,
        setup_hash=_setup_hash(suite, schema, factory.sources),
        suite_hash=suite_hash(chosen),
        params=params_of(snapshot, suite.prompt_version),
        given_params=list(file.given_params),
        scoring_version=SCORING_VERSION,
        could_trace=True,
        holodeck_version=__version__,
        cli_args=suite.cli_args,
        prompt_version=suite.prompt_version,
        prompt_text=(snapshot.instructions and snapshot.instructions.inline) or scrub(file.prompt.text),
        agent_config=snapshot,
        **describe_checkout(file.folder, agent.name, suite.scrubber),
    )
    jobs: list[Job | TestResult] = [Job(case, number) for case in own for number in range(1, repeat + 1)]
    ranks = {every_case[position].id: rank for rank, position in enumerate(selection.positions or ())}
    return Plan(suite, metadata, jobs, factory, [case.id for case in chosen], ranks=ranks)


def _check_configuration(file: AgentFile) -> None:
    check_agent(file)
    if file.agent.dashboard is not None:
        from holodeck.tiles.block import read_dashboard

        read_dashboard(file)
    problems = list(blocking_problems(file.agent))
    if problems:
        raise file.source.error(*problems)


def _setup_hash(suite: Suite, schema: dict[str, Any] | None, sources: dict[str, str]) -> str:
    """Of the values in force, and not of the snapshot: an ordinary setting in a header can change an answer."""
    agent = suite.forms.hashed.model_copy(update={"test_cases": None, "response_format": schema})
    setup = Masker(whole_maps=False).agent(agent)
    if agent.instructions and agent.instructions.template:
        sources = sources | {"prompt": "a template"}
    return identity.setup_hash(setup, suite.prompt_version.body_hash, params_of(setup, suite.prompt_version), sources)


def suite_hash(cases: Iterable[PlannedCase]) -> str:
    """Return a digest of which cases these are, and of what each asks and checks."""
    return identity.digest([(case.id, case.hash) for case in cases])


def carried_over(result: TestResult, today: PlannedCase | None, suite: Suite) -> TestResult:
    """Return an attempt that is not made again, for a new run. Today's case says whether it must pass or may fail."""
    marks = {name: bool(today and getattr(today.case, name)) for name in ("must_pass", "known_failure")}
    return suite.scrubber.scrub(result).model_copy(update=marks)
