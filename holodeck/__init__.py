"""HoloDeck: run an LLM agent's test cases, keep every run, and see what changed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "1.1.0"

GC_THRESHOLDS = (100_000, 20, 20)
"""For our own processes. They build millions of objects that all stay, and searching those for cycles is wasted."""

if TYPE_CHECKING:
    from holodeck.config.prompt import PromptVersion
    from holodeck.config.schema.agent import Agent
    from holodeck.errors import ConfigError
    from holodeck.recording import h
    from holodeck.runs.format import EvalRun, EvalRunMetadata, TestReport
    from holodeck.scoring.grader_api import GraderContext, GraderResult

__all__ = [
    "Agent",
    "ConfigError",
    "EvalRun",
    "EvalRunMetadata",
    "GraderContext",
    "GraderResult",
    "PromptVersion",
    "TestReport",
    "h",
]

# Loaded on first use, so that `holodeck --help` does not pay for pydantic.
_MODULE_OF = {
    "Agent": "config.schema.agent",
    "ConfigError": "errors",
    "EvalRun": "runs.format",
    "EvalRunMetadata": "runs.format",
    "GraderContext": "scoring.grader_api",
    "GraderResult": "scoring.grader_api",
    "PromptVersion": "config.prompt",
    "TestReport": "runs.format",
    "h": "recording",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'holodeck' has no attribute {name!r}")
    return getattr(import_module(f"holodeck.{_MODULE_OF[name]}"), name)
