"""The run file. It is only data: opening one imports no user code and reads no environment."""

import operator
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from holodeck.compat import run_files
from holodeck.runs.failures import record_failures
from holodeck.runs.metadata import EvalRunMetadata, ReportSummary, Timestamp
from holodeck.runs.results import Record, ResultHead, TestResult
from holodeck.runs.retests import Retest, RetestHead
from holodeck.runs.tally import Tally, tally

SCHEMA_VERSION = 1
"""0 stands for the files of holodeck-ai 0.7.1, which carry no version."""


class ReportHead(Record):
    """The part of a report that the index reads."""

    agent_name: str
    timestamp: Timestamp
    results: list[ResultHead]
    retests: list[RetestHead] = Field(default_factory=list)


class TestReport(Record):
    """A run's attempts and their summary."""

    __test__ = False  # Not a pytest class, whatever its name.

    agent_name: str
    agent_config_path: str = ""
    timestamp: Timestamp
    holodeck_version: str = ""
    environment: dict[str, str] = Field(default_factory=dict)
    summary: ReportSummary
    results: list[TestResult]
    retests: list[Retest] = Field(default_factory=list)
    interrupted: list[TestResult] = Field(default_factory=list, exclude_if=operator.not_)
    """Attempts that an interruption cut short. They show what the agent had done, and are in no figure."""


class _Versioned(Record):
    schema_version: int = Field(0, ge=0, le=SCHEMA_VERSION)


def tally_of(report: ReportHead | TestReport) -> Tally:
    """Count a run's attempts. Its retests are in the cost and the tokens, and in nothing else."""
    counts = tally(report.results)
    if report.retests:
        spent = tally([*report.results, *(retest.result for retest in report.retests)])
        counts.cost, counts.judge_cost, counts.tokens = spent.cost, spent.judge_cost, spent.tokens
        counts.least_cost = spent.least_cost
        counts.user_cost = spent.user_cost
        counts.retests = len(report.retests)
        counts.retest_cost = tally_of_retests(report.retests).cost
    return counts


def tally_of_retests(retests: Sequence[RetestHead | Retest]) -> Tally:
    """Count retests, and what the agent and the judges cost in them."""
    return tally([retest.result for retest in retests])


def _check(results: Sequence[ResultHead]) -> None:
    """These fields have defaults only for the files of 0.7.1. Without them, the numbers would be wrong."""
    for index, result in enumerate(results):
        if not result.case_id:
            raise ValueError(f"result {index} has no case_id")
        if result.passed != (result.outcome == "passed"):
            raise ValueError(f"in result {index}, 'passed' and 'outcome' disagree")


def _derive_failures(results: Sequence[TestResult]) -> None:
    for result in results:
        if not (result.passed or result.failures):
            record_failures(result)


class RunHead(_Versioned):
    """The part of a run that the index reads."""

    report: ReportHead
    metadata: EvalRunMetadata

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if self.schema_version == 0:
            run_files.derive_heads(self.report.results, self.metadata, self.report.timestamp)
        else:
            _check(self.report.results)
            run_files.mark_unchecked(self.report.results, self.metadata)
            run_files.mark_baseline(self.metadata)
        return self


class EvalRun(_Versioned):
    """One invocation of `holodeck test`. Load one with `EvalRun.model_validate_json(path.read_bytes())`."""

    report: TestReport
    metadata: EvalRunMetadata

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if self.schema_version == 0:
            scrubber = run_files.derive_heads(self.report.results, self.metadata, self.report.timestamp)
            run_files.derive_details(self.report.results)
            run_files.mark_broken_turns(self.report.results, self.schema_version)
            _derive_failures(self.report.results)
            self.report.summary = ReportSummary.of(tally(self.report.results))
            self.report = scrubber.scrub(self.report)
            self.schema_version = SCHEMA_VERSION
        else:
            _check(self.report.results)
            run_files.mark_broken_turns(self.report.results, self.schema_version)
            run_files.mark_unchecked(self.report.results, self.metadata)
            _derive_failures([*self.report.results, *(retest.result for retest in self.report.retests)])
            run_files.mark_baseline(self.metadata)
        return self
