"""Everything that is settled before the first model call. Any mistake found here is a ConfigError."""

import os
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from holodeck import __version__
from holodeck.agent.subject import Subject
from holodeck.config.checks import check_agent
from holodeck.config.json_schema import violation_finder
from holodeck.config.loader import AgentFile
from holodeck.config.schema.agent import Agent
from holodeck.config.settings import Settings
from holodeck.config.support import obstacles
from holodeck.runner.attempt import PlannedCase
from holodeck.runs import identity
from holodeck.runs.format import SCHEMA_VERSION, EvalRun, TestReport
from holodeck.runs.metadata import EvalRunMetadata, ReportSummary, built_in_params, now
from holodeck.runs.results import TestResult
from holodeck.runs.secrets import Masker, Scrubber
from holodeck.runs.tally import tally
from holodeck.scoring.base import Workbench
from holodeck.scoring.evaluate import Evaluation, prepare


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
        self._masked = masker.agent(file.agent)
        self._cli_args = masker.arguments(invocation.cli_args)
        self._prompt_version = file.prompt.version.model_copy(update={"extra": masker.data(file.prompt.version.extra)})
        self.scrubber = Scrubber(masker.found)

    def check(self) -> None:
        file = self.file
        check_agent(file)
        if problems := list(obstacles(file.agent)):
            raise file.source.error(*problems)

    def prepare(self) -> None:
        """Import the user's code, fetch a local model, and take the snapshot."""
        file = self.file
        os.environ.update(file.variables)  # Tools and graders read the .env too.
        bench = Workbench(file.folder, file.resolve, self.settings.tool_timeout)
        evaluations = self._evaluations(bench)
        self.subject = Subject(file, self.settings)

        every_snapshot = self.scrubber.scrub(self._masked)
        sources = {self.scrubber.text(key): source for key, source in bench.sources.items()}
        hashes = identity.case_hashes(every_snapshot, sources)
        snapshots = every_snapshot.test_cases or []
        ids = identity.case_ids([(c.name, c.full_input, h) for c, h in zip(snapshots, hashes, strict=True)])
        violation = None if self.subject.schema is None else violation_finder(self.subject.schema)
        self.cases = [
            PlannedCase(
                case,
                case_id,
                case_hash,
                [[evaluations[id(m)] for m in file.agent.metrics_for(case, question)] for question in case.questions],
                violation,
            )
            for case, case_id, case_hash in zip(self._chosen, ids, hashes, strict=False)
        ]
        changes = {
            "test_cases": snapshots[: len(self._chosen)],
            "response_format": self.scrubber.scrub(self.subject.schema),  # The schema itself, not only its path.
        }
        self._metadata = self._describe(every_snapshot.model_copy(update=changes))

    def _evaluations(self, bench: Workbench) -> dict[int, Evaluation]:
        """By the identity of each use. Uses that are written alike are set up once."""
        by_text: dict[str, Evaluation] = {}
        by_use = {}
        for loc, metric in self.file.agent.every_metric():
            if (text := repr(metric.model_dump())) not in by_text:
                with self.file.blaming(*loc):
                    by_text[text] = prepare(metric, bench)
            by_use[id(metric)] = by_text[text]
        return by_use

    def _describe(self, snapshot: Agent) -> EvalRunMetadata:
        scrub = self.scrubber.scrub
        prompt = scrub(self._prompt_version)
        params = built_in_params(snapshot, prompt)
        return EvalRunMetadata(
            label=scrub(self._invocation.label),
            subset=self._is_subset,
            setup_hash=identity.setup_hash(snapshot, prompt.body_hash, params, self.subject.sources),
            params=params,
            holodeck_version=__version__,
            cli_args=scrub(self._cli_args),
            git_commit=_git_commit(self.file.folder),
            prompt_version=prompt,
            prompt_text=scrub(self.file.prompt.text),
            agent_config=snapshot,
        )

    def run_of(self, results: list[TestResult], wall_time_ms: int | None = None) -> EvalRun:
        """The run as it stands with these scrubbed results."""
        ended = now()
        ending = {"created_at": ended, "complete": len(results) == len(self.cases), "wall_time_ms": wall_time_ms}
        report = TestReport(
            agent_name=self.file.agent.name,
            agent_config_path=self.scrubber.text(self._invocation.agent_path),
            timestamp=ended,
            holodeck_version=__version__,
            environment={"execution_config": str(asdict(self.settings))},
            summary=ReportSummary.of(tally(results)),
            results=results,
        )
        return EvalRun(schema_version=SCHEMA_VERSION, report=report, metadata=self._metadata.model_copy(update=ending))


def _git_commit(folder: Path) -> str | None:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return git.stdout.strip() if git.returncode == 0 else None
