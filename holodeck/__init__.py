"""HoloDeck: run an LLM agent's test cases, keep every run, and see what changed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "2.0.0"

if TYPE_CHECKING:
    from holodeck.api.blame_result import BlameResult
    from holodeck.api.evaluate import evaluate, evaluate_async
    from holodeck.api.follow_ups import blame, confirm
    from holodeck.api.history import ComparisonResult, Runs, compare, load_runs
    from holodeck.api.importing import ImportedRun, import_runs
    from holodeck.api.results import EvalResult, SweepResult
    from holodeck.api.transfers import pull, push
    from holodeck.api.why import WhyResult, why
    from holodeck.config.prompt import PromptVersion
    from holodeck.config.schema.agent import Agent
    from holodeck.errors import ConfigError, StoreError
    from holodeck.mocking import mockable
    from holodeck.recording import h
    from holodeck.remote.team_store import Transfer
    from holodeck.runs.format import EvalRun, TestReport
    from holodeck.runs.metadata import EvalRunMetadata
    from holodeck.scoring.grader_api import GraderContext, GraderResult

__all__ = [
    "Agent",
    "BlameResult",
    "ComparisonResult",
    "ConfigError",
    "EvalResult",
    "EvalRun",
    "EvalRunMetadata",
    "GraderContext",
    "GraderResult",
    "ImportedRun",
    "PromptVersion",
    "Runs",
    "StoreError",
    "SweepResult",
    "TestReport",
    "Transfer",
    "WhyResult",
    "blame",
    "compare",
    "confirm",
    "evaluate",
    "evaluate_async",
    "h",
    "import_runs",
    "load_runs",
    "mockable",
    "pull",
    "push",
    "why",
]

# Loaded on first use, so that `holodeck --help` and pytest's start do not pay for pydantic.
_MODULE_OF = {
    "Agent": "config.schema.agent",
    "BlameResult": "api.blame_result",
    "ComparisonResult": "api.history",
    "ConfigError": "errors",
    "EvalResult": "api.results",
    "EvalRun": "runs.format",
    "EvalRunMetadata": "runs.metadata",
    "GraderContext": "scoring.grader_api",
    "GraderResult": "scoring.grader_api",
    "ImportedRun": "api.importing",
    "PromptVersion": "config.prompt",
    "Runs": "api.history",
    "StoreError": "errors",
    "SweepResult": "api.results",
    "TestReport": "runs.format",
    "WhyResult": "api.why",
    "Transfer": "remote.team_store",
    "blame": "api.follow_ups",
    "compare": "api.history",
    "confirm": "api.follow_ups",
    "evaluate": "api.evaluate",
    "evaluate_async": "api.evaluate",
    "h": "recording",
    "import_runs": "api.importing",
    "load_runs": "api.history",
    "pull": "api.transfers",
    "push": "api.transfers",
    "mockable": "mocking",
    "why": "api.why",
}


if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'holodeck' has no attribute {name!r}")
        return getattr(import_module(f"holodeck.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
