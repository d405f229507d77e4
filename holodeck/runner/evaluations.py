"""Set up every evaluation that an agent's cases use, with its judge or embedding model."""

from pathlib import Path

from holodeck.agent.factories import UNKNOWN_PRICE
from holodeck.config.loader import AgentFile
from holodeck.config.schema.evaluations import Metric, StandardMetric
from holodeck.config.schema.tools import FunctionTool
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError
from holodeck.models.messages import Embedder
from holodeck.models.pool import ModelPool
from holodeck.scoring.base import ScorerResources
from holodeck.scoring.evaluate import Evaluation, prepare
from holodeck.scoring.grader_sources import find_module
from holodeck.scoring.judges.judge import Judge

_LOCAL_JUDGE_TOKENS = 2048
"""A small model may never close its JSON."""


def _agent_files(file: AgentFile) -> set[Path]:
    """From the configuration alone, since a rescoring does not import them."""
    agent = file.agent
    written = [tool.file for tool in agent.tools or () if isinstance(tool, FunctionTool)]
    if agent.target and agent.target.python:
        written.append(agent.target.python.rpartition(":")[0])
    paths = [file.resolve(name) if name.endswith(".py") else find_module(name) for name in written]
    return {path.resolve() for path in paths if path}


class Evaluations:
    def __init__(self, file: AgentFile, settings: Settings, pool: ModelPool, can_be_priced: bool) -> None:
        self._agent, self._pool = file.agent, pool
        self._judges: dict[object, Judge] = {}
        self._by_use: dict[int, Evaluation] = {}
        resources = ScorerResources(
            file.folder, file.resolve, settings.tool_timeout, self._judge, self._embedder, _agent_files(file)
        )
        self.sources = resources.sources
        alike: dict[object, Evaluation] = {}  # Thousands of cases may spell out the same evaluation.
        for loc, metric in file.agent.every_metric():
            model = getattr(metric, "model", None)
            if (key := (metric.model_dump_json(), model and model.api_key)) not in alike:
                with file.locating_errors(*loc):
                    if getattr(metric, "metric", None) == "max_cost" and not can_be_priced:
                        raise ConfigError(UNKNOWN_PRICE)
                    alike[key] = prepare(metric, resources)
            self._by_use[id(metric)] = alike[key]

    def of(self, metric: Metric) -> Evaluation:
        return self._by_use[id(metric)]

    def _judge(self, metric: Metric) -> Judge:
        model = self._agent.judge_of(metric)
        assert model
        # The agent's own limit is for its answers, and would cut a verdict short.
        limit = None if model is self._agent.written_model else model.max_tokens
        limit = limit or (_LOCAL_JUDGE_TOKENS if model.provider == "local" else None)
        caller = self._pool.caller(model, "judge")
        return self._judges.setdefault((id(caller), limit), Judge(caller, limit))

    def _embedder(self, metric: StandardMetric) -> Embedder:
        return self._pool.embedder(metric.model.name if metric.model else None, account=metric.model)
