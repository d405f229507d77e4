"""Everything that is settled before the first model call: which attempts to make, and what the run will say."""

import asyncio
import subprocess
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from holodeck import __version__
from holodeck.agent.answer import Responder, Unavailable
from holodeck.agent.factories import UNKNOWN_PRICE, TargetFactory, ToolLoopFactory
from holodeck.compat.unsupported_keys import notes, obstacles
from holodeck.config.checks import check_agent
from holodeck.config.json_schema import load_schema
from holodeck.config.user_dirs import user_name
from holodeck.errors import ConfigError, StepError
from holodeck.redaction.masker import Masker
from holodeck.runner.attempt import Job, PlannedCase
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Suite
from holodeck.runs import identity
from holodeck.runs.format import SCHEMA_VERSION, EvalRun, TestReport
from holodeck.runs.metadata import SCORING_VERSION, EvalRunMetadata, ReportSummary, Shard, now, params_of
from holodeck.runs.results import TestResult
from holodeck.runs.tally import tally
from holodeck.usercode import file_tracking


@dataclass
class Plan:
    suite: Suite
    metadata: EvalRunMetadata
    slots: list[Job | TestResult]
    """Each attempt in file order: one to make, or the result of one that was made before."""
    subject: ToolLoopFactory | TargetFactory | None = None
    case_ids: list[str] = field(default_factory=list)
    """What was chosen, before sharding. An incomplete run keeps it, to be resumed."""
    recorded_in: list[Path] = field(default_factory=list)
    """Where the files of the attempts that were made before are."""
    unrun_must_pass: list[str] = field(default_factory=list)
    """The `must_pass` cases that a rescored run has no answer to."""

    @property
    def cases_to_report(self) -> set[str]:
        return {slot.case.id if isinstance(slot, Job) else slot.case_id for slot in self.slots}

    def inherited_files(self) -> list[str]:
        earlier = [slot.earlier if isinstance(slot, Job) else slot for slot in self.slots]
        return [output.file for result in earlier if result for output in result.outputs if output.file]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Responder]:
        """Start the servers, and stop them again whatever happens."""
        async with AsyncExitStack() as stack:
            stack.callback(asyncio.create_task(_stay_awake()).cancel)
            await stack.enter_async_context(self.suite.pool.connected())
            responder: Responder = Unavailable("there is no agent to ask")
            try:
                if self.subject:
                    responder = await self.subject.open(stack, afresh=self.suite.invocation.force_ingest)
            except StepError as error:  # Every attempt is offered every tool, so none can go without this one.
                responder = Unavailable(str(error))
            yield responder

    def files_read(self) -> dict[str, str]:
        return self.metadata.files_read | self.suite.scrubber.scrub(file_tracking.files_read(self.suite.file.folder))

    def run_of(self, results: list[TestResult], wall_time_ms: int | None = None) -> EvalRun:
        """The run as it stands with these scrubbed results."""
        suite, ended, not_run = self.suite, now(), len(self.slots) - len(results)
        ending = {
            "created_at": self.metadata.created_at or ended,  # A rescoring keeps its source's place in time.
            "complete": self.metadata.complete and not not_run,
            "planned": self.case_ids if not_run and self.case_ids else None,
            "wall_time_ms": (self.metadata.wall_time_ms or 0) + (wall_time_ms or 0),
            "facts": self.metadata.facts | {name: value for result in results for name, value in result.facts.items()},
            "files_read": self.files_read(),
            "notes": list(dict.fromkeys([*self.metadata.notes, *suite.notes])),
        }
        report = TestReport(
            agent_name=suite.file.agent.name,
            agent_config_path=suite.scrubber.text(suite.invocation.agent_path),
            timestamp=ended,
            holodeck_version=__version__,
            environment={"execution_config": suite.scrubber.text(str(asdict(suite.settings)))},
            summary=ReportSummary.of(tally(results), not_run),
            results=results,
        )
        return EvalRun(schema_version=SCHEMA_VERSION, report=report, metadata=self.metadata.model_copy(update=ending))


async def _stay_awake() -> None:
    """A signal that comes just as the loop begins to wait, or on another thread, is handled when it next wakes."""
    while True:
        await asyncio.sleep(0.1)


def plan_run(suite: Suite, selection: Selection, repeat: int) -> Plan:
    """Imports the user's code, reads their files and fetches local models."""
    file, agent, scrub = suite.file, suite.file.agent, suite.scrubber.scrub
    check_agent(file)
    if agent.dashboard is not None:
        from holodeck.tiles.block import read_dashboard

        read_dashboard(file)
    if problems := list(obstacles(agent)):
        raise file.source.error(*problems)
    schema = None if agent.response_format is None else load_schema(agent.response_format, file.resolve)
    subject: ToolLoopFactory | TargetFactory
    if agent.target:
        subject = TargetFactory(file, suite.settings, suite.throttles, suite.note, suite.replies)
    else:
        subject = ToolLoopFactory(file, suite.settings, suite.pool, schema, suite.note, suite.invocation.swept)
    every_case = suite.planned_cases(schema, can_be_priced=subject.has_price or bool(agent.target))
    has_limit = suite.invocation.budget.limit is not None
    if has_limit and (unpriced := suite.pool.unpriced() if subject.has_price else agent.model_name):
        raise ConfigError(f"--max-cost needs the price of {unpriced}, but {UNKNOWN_PRICE}")
    for text in (*file.notes, *notes(agent)):
        suite.note(text)

    chosen = selection.choose(every_case) if every_case else []
    own, shard = chosen, None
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
        started_by=scrub(user_name()),
        subset=len(own) < len(every_case),
        repeat=repeat,
        shard=shard,
        setup_hash=_setup_hash(suite, schema, subject.sources),
        suite_hash=suite_hash(chosen),
        params=params_of(snapshot, suite.prompt_version),
        scoring_version=SCORING_VERSION,
        holodeck_version=__version__,
        cli_args=suite.cli_args,
        git_commit=_git_commit(file.folder),
        prompt_version=suite.prompt_version,
        prompt_text=(snapshot.instructions and snapshot.instructions.inline) or scrub(file.prompt.text),
        agent_config=snapshot,
    )
    jobs: list[Job | TestResult] = [Job(case, number) for case in own for number in range(1, repeat + 1)]
    return Plan(suite, metadata, jobs, subject, [case.id for case in chosen])


def _setup_hash(suite: Suite, schema: dict[str, Any] | None, sources: dict[str, str]) -> str:
    """Of the values in force, and not of the snapshot: an ordinary setting in a header can change an answer."""
    agent = suite.forms.hashed.model_copy(update={"test_cases": None, "response_format": schema})
    setup = Masker(whole_maps=False).agent(agent)
    if agent.instructions and agent.instructions.template:
        sources = sources | {"prompt": "a template"}
    return identity.setup_hash(setup, suite.prompt_version.body_hash, params_of(setup, suite.prompt_version), sources)


def suite_hash(cases: Iterable[PlannedCase]) -> str:
    return identity.digest([(case.id, case.hash) for case in cases])


def carried_over(result: TestResult, today: PlannedCase | None, suite: Suite) -> TestResult:
    """An attempt that is not made again. Whether it must pass is for today's case to say."""
    return suite.scrubber.scrub(result).model_copy(update={"must_pass": bool(today and today.case.must_pass)})


def _git_commit(folder: Path) -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return git.stdout.decode(errors="replace").strip() if git.returncode == 0 else None
