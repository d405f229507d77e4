"""Everything that is settled before the first model call. Any mistake found here is a ConfigError."""

import logging
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from holodeck import __version__
from holodeck.agent.answer import Responder, Unavailable
from holodeck.agent.attachments import Attachments
from holodeck.agent.providers.pool import ModelPool
from holodeck.agent.subject import LoopSubject, TargetSubject
from holodeck.config.checks import check_agent
from holodeck.config.json_schema import load_schema, violation_finder
from holodeck.config.loader import AgentFile
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.tools import McpTool
from holodeck.config.settings import Settings
from holodeck.config.support import notes, obstacles
from holodeck.config.variables import read_env_file
from holodeck.errors import StepError
from holodeck.runner.attempt import PlannedCase
from holodeck.runner.evaluations import Evaluations
from holodeck.runs import identity
from holodeck.runs.format import SCHEMA_VERSION, EvalRun, TestReport
from holodeck.runs.metadata import EvalRunMetadata, ReportSummary, built_in_params, now
from holodeck.runs.results import TestResult
from holodeck.runs.secrets import Masker, Scrubber
from holodeck.runs.tally import tally

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Invocation:
    """How the user asked for the run."""

    agent_path: str
    """As typed."""
    cli_args: list[str] = field(default_factory=list)
    limit: int | None = None
    label: str | None = None
    force_ingest: bool = False


class Plan:
    def __init__(self, file: AgentFile, settings: Settings, invocation: Invocation) -> None:
        """Only gathers the secrets, so that they can be kept out of whatever `prepare` raises or logs."""
        self.file, self.settings, self._invocation = file, settings, invocation
        every_case = file.agent.test_cases or []
        self._chosen = every_case[: invocation.limit]
        self._is_subset = len(self._chosen) < len(every_case)
        masker = Masker()
        masker.variables(file.variables)
        for tool in file.agent.tools or ():
            if isinstance(tool, McpTool) and tool.env_file and file.resolve(tool.env_file).is_file():
                masker.variables(read_env_file(file.resolve(tool.env_file)))
        self._notes: list[str] = []
        self._masked = masker.agent(file.agent)
        self._cli_args = masker.arguments(invocation.cli_args)
        self._prompt_version = file.prompt.version.model_copy(update={"extra": masker.data(file.prompt.version.extra)})
        self.scrubber = Scrubber(masker.found)

    def check(self) -> None:
        file = self.file
        check_agent(file)
        if problems := list(obstacles(file.agent)):
            raise file.source.error(*problems)

    def note(self, text: str) -> None:
        """Say something once, and keep it with the run."""
        if (text := self.scrubber.text(text)) not in self._notes:
            self._notes.append(text)
            log.info("%s", text)

    def prepare(self) -> None:
        """Import the user's code, read their files, fetch local models, and take the snapshot."""
        file, agent, settings = self.file, self.file.agent, self.settings
        os.environ.update(file.variables)  # Tools, graders and the SDKs read the .env too.
        schema = None if agent.response_format is None else load_schema(agent.response_format, file.resolve)
        self._pool = ModelPool(file, settings, self.note)
        self._subject = (
            TargetSubject(file, settings, self.note)
            if agent.target
            else LoopSubject(file, settings, self._pool, schema)
        )
        evaluations = Evaluations(file, settings, self._pool, self._subject.can_be_priced)
        self.attachments = Attachments(file, settings)
        sources = evaluations.sources | self._read_attachments()
        for text in notes(agent):
            self.note(text)

        every_snapshot = self.scrubber.scrub(self._masked)
        hashes = identity.case_hashes(agent, sources)
        snapshots = every_snapshot.test_cases or []
        ids = identity.case_ids([(c.name, c.full_input, h) for c, h in zip(snapshots, hashes, strict=True)])
        violation = None if schema is None else violation_finder(schema)
        self.cases = [
            PlannedCase(
                case,
                case_id,
                case_hash,
                [
                    [evaluations.of(metric) for metric in agent.metrics_for(case, question)]
                    for question in case.questions
                ],
                violation,
            )
            for case, case_id, case_hash in zip(self._chosen, ids, hashes, strict=False)
        ]
        changes = {
            "test_cases": snapshots[: len(self._chosen)],
            "response_format": self.scrubber.scrub(schema),  # The schema itself, not only its path.
        }
        self._metadata = self._describe(every_snapshot.model_copy(update=changes))

    def _read_attachments(self) -> dict[str, str]:
        digests = {}
        for loc, question in self.file.agent.every_question():
            for index, declared in enumerate(question.files or ()):
                with self.file.blaming(*loc, "files", index):
                    if declared.source_key not in digests and (digest := self.attachments.check(declared)):
                        digests[declared.source_key] = digest
        return digests

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Responder]:
        """Start the servers, and stop them again whatever happens."""
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._pool.connected())
            responder: Responder
            try:
                responder = await self._subject.open(stack, afresh=self._invocation.force_ingest)
            except StepError as error:  # Every attempt is offered every tool, so none can go without this one.
                responder = Unavailable(str(error))
            yield responder

    def _describe(self, snapshot: Agent) -> EvalRunMetadata:
        scrub = self.scrubber.scrub
        prompt = scrub(self._prompt_version)
        params = built_in_params(snapshot, prompt)
        return EvalRunMetadata(
            label=scrub(self._invocation.label),
            subset=self._is_subset,
            setup_hash=identity.setup_hash(
                self._with_settings(snapshot), prompt.body_hash, params, self._subject.sources
            ),
            params=params,
            holodeck_version=__version__,
            cli_args=scrub(self._cli_args),
            git_commit=_git_commit(self.file.folder),
            prompt_version=prompt,
            prompt_text=scrub(self.file.prompt.text),
            agent_config=snapshot,
        )

    def _with_settings(self, snapshot: Agent) -> Agent:
        """The snapshot masks all of `env` and `headers`, but an ordinary setting there can change an answer."""
        unmasked = self.file.agent.model_copy(update={"test_cases": None, "response_format": snapshot.response_format})
        return self.scrubber.scrub(Masker(whole_maps=False).agent(unmasked))

    def run_of(self, results: list[TestResult], wall_time_ms: int | None = None) -> EvalRun:
        """The run as it stands with these scrubbed results."""
        ended = now()
        ending: dict[str, object] = {
            "created_at": ended,
            "complete": len(results) == len(self.cases),
            "wall_time_ms": wall_time_ms,
        }
        ending["notes"] = list(self._notes)
        report = TestReport(
            agent_name=self.file.agent.name,
            agent_config_path=self.scrubber.text(self._invocation.agent_path),
            timestamp=ended,
            holodeck_version=__version__,
            environment={"execution_config": str(asdict(self.settings))},
            summary=ReportSummary.of(tally(results), len(self.cases) - len(results)),
            results=results,
        )
        return EvalRun(schema_version=SCHEMA_VERSION, report=report, metadata=self._metadata.model_copy(update=ending))


def _git_commit(folder: Path) -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return git.stdout.strip() if git.returncode == 0 else None
