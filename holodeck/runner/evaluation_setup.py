"""Set up every evaluation that an agent's cases use, with its judge or embedding model."""

from pathlib import Path

from holodeck.agent.factories import UNKNOWN_PRICE
from holodeck.config.loader import AgentFile
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case
from holodeck.config.schema.evaluations import Metric, StandardMetric
from holodeck.config.schema.model import Model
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


def agent_files(file: AgentFile) -> set[Path]:
    """Return the files of the target and the tools, from the configuration alone: a rescoring does not import them."""
    paths = set()
    for written in file.agent_code():
        path = file.resolve(written) if written.endswith(".py") else find_module(written)
        if path:
            paths.add(path.resolve())
    return paths


def reply_limit(model: Model, agent: Agent) -> int | None:
    """Return the most tokens that a judge or a simulated user may write."""
    limit = model.max_tokens
    if model is agent.written_model:  # That limit is for the agent's answers, and would cut a verdict short.
        limit = None
    if not limit and model.provider == "local":
        return _LOCAL_JUDGE_TOKENS
    return limit


class EvaluationSetup:
    """Every evaluation of an agent, ready to score. Making it raises ConfigError for one that cannot work."""

    def __init__(self, file: AgentFile, settings: Settings, pool: ModelPool, can_be_priced: bool) -> None:
        self._agent = file.agent
        self._pool = pool
        self._judges: dict[object, Judge] = {}
        self._by_use: dict[int, Evaluation] = {}
        resources = ScorerResources(
            file.folder,
            file.resolve,
            settings.tool_timeout,
            self._judge,
            self._embedder,
            agent_files(file),
            file.functions,
        )
        self.sources = resources.sources
        self.graders = resources.graders
        self.holding_graders = resources.holding_graders
        alike: dict[object, Evaluation] = {}  # Thousands of cases may spell out the same evaluation.
        for loc, metric in file.agent.every_metric():
            model = getattr(metric, "model", None)
            key = metric.model_dump_json(), model and model.api_key
            if key not in alike:
                with file.locating_errors(*loc):
                    if getattr(metric, "metric", None) == "max_cost" and not can_be_priced:
                        raise ConfigError(UNKNOWN_PRICE)
                    alike[key] = prepare(metric, resources)
            self._by_use[id(metric)] = alike[key]

    def of_case(self, case: Case) -> list[list[Evaluation]]:
        """Return the evaluations of each of a case's questions. Those of the whole conversation go with the last."""
        metrics = [self._agent.metrics_for(case, question) for question in case.questions]
        if case.turns:
            metrics = [[metric for metric in of_turn if not metric.reads_conversation] for of_turn in metrics]
            metrics[-1] += self._agent.conversation_metrics_for(case)
        return [list(map(self.of, of_question)) for of_question in metrics]

    def of(self, metric: Metric) -> Evaluation:
        """Return the evaluation for one of the agent's metrics, as it is written or as a case has filled it."""
        return self._by_use[id(metric)]

    def _judge(self, metric: Metric) -> Judge:
        model = self._agent.judge_of(metric)
        assert model
        limit = reply_limit(model, self._agent)
        caller = self._pool.caller(model, "judge")
        return self._judges.setdefault((id(caller), limit), Judge(caller, limit))

    def _embedder(self, metric: StandardMetric) -> Embedder:
        if metric.model:
            return self._pool.embedder(metric.model.name, account=metric.model)
        return self._pool.embedder()
