"""What the schema cannot know: that files exist, patterns compile and options fit together.

These checks are for the agent about to run, never for a snapshot. They read code but do not import it.
"""

import math
import os
import symtable
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

import regex

from holodeck.config.case_templates import missing_var_advice
from holodeck.config.conversation_checks import conversation_problems, every_matcher, name_problems
from holodeck.config.document import display_path
from holodeck.config.json_schema import load_schema
from holodeck.config.loader import AgentFile
from holodeck.config.params import BAD_NAME, is_param_name, misspelling
from holodeck.config.paths import is_file, is_folder, is_web_address, no_such_file
from holodeck.config.problems import Problem, suggest
from holodeck.config.scenario_checks import scenario_problems
from holodeck.config.schema.agent import Loc
from holodeck.config.schema.base import as_list
from holodeck.config.schema.cases import Case, CaseFile, Question, matcher_kind, question_loc
from holodeck.config.schema.evaluations import (
    GRADED_BY_DEGREE,
    STANDARD,
    CodeMetric,
    ExtractPattern,
    Metric,
    StandardMetric,
)
from holodeck.config.schema.model import Model
from holodeck.config.schema.target import Target
from holodeck.config.schema.tools import FunctionTool, HierarchicalDocumentTool, McpTool, SearchTool, VectorstoreTool
from holodeck.config.target_checks import given_names, target_problems, templates_of
from holodeck.config.templates import PATH, MissingVarError, by_plain_name, look_up, names_in, plain_name
from holodeck.config.tool_names import declared_tools
from holodeck.config.unread_vars import unread_checks
from holodeck.config.variables import is_pending
from holodeck.errors import ConfigError


def check_agent(file: AgentFile) -> None:
    """Raise ConfigError with every problem found, except in values that wait for an unset variable."""
    problems = [
        problem
        for problem in _Checker(file).problems()
        if not is_pending(file.source.find(problem.loc).value, file.unset)
    ]
    if problems:
        raise file.source.error(*problems)


class _Checker:
    def __init__(self, file: AgentFile) -> None:
        self._file = file
        self._agent = file.agent
        self._metrics = list(file.agent.every_metric())
        self._checked: set[str] = set()

    def problems(self) -> Iterator[Problem]:
        agent = self._agent
        if agent.target:
            yield from self._target(agent.target)
        else:
            yield from self._model(("model",), agent.model)
        if agent.evaluations:
            yield from self._model(("evaluations", "model"), agent.evaluations.model)
        yield from self._model(("embedding_provider",), agent.embedding_provider)
        if agent.embedding_provider and agent.embedding_provider.provider == "anthropic":
            yield Problem(
                ("embedding_provider", "provider"), "anthropic has no embeddings. Use local or another provider."
            )
        if agent.response_format is not None:
            yield from self._schema(("response_format",), agent.response_format)
        yield from self._tools()
        yield from self._evaluations()
        yield from self._review()
        yield from self._presets()
        yield from self._cases()
        yield from self._prompt_template()
        yield from unread_checks(self._file)
        yield from scenario_problems(self._file)
        yield from self._tool_checks()

    def _tool_checks(self) -> Iterator[Problem]:
        yield from name_problems(self._agent, declared_tools(self._agent) or {})
        yield from conversation_problems(self._agent)
        for loc, matcher in every_matcher(self._agent):
            if matcher_kind(matcher) == "regex":
                yield from _pattern(loc, str(matcher["regex"]))

    def _tools(self) -> Iterator[Problem]:
        for index, tool in enumerate(self._agent.tools or ()):
            if isinstance(tool, FunctionTool):
                yield from self._function(("tools", index), tool)
            elif isinstance(tool, SearchTool):
                yield from self._search(("tools", index), tool)
            elif isinstance(tool, McpTool):
                yield from self._mcp(("tools", index), tool)

    def _evaluations(self) -> Iterator[Problem]:
        for loc, metric in self._metrics:
            yield from self._model((*loc, "model"), getattr(metric, "model", None))
            if metric.needs_judge and not self._agent.judge_of(metric):
                yield Problem(loc, f"{metric.label} needs a judge. Name one under evaluations.model.")
            if isinstance(metric, StandardMetric):
                yield from self._standard(loc, metric)
            elif isinstance(metric, CodeMetric) and self._is_new(metric.grader):
                module, _, name = metric.grader.partition(":")
                path = self._file.folder / f"{module.replace('.', '/')}.py"
                if is_file(path):
                    yield from _defines((*loc, "grader"), path, name)

    def _prompt_template(self) -> Iterator[Problem]:
        if self._agent.instructions and self._agent.instructions.template:
            for index, case, name in self._first_lacking(names_in(self._file.prompt.text)):
                yield Problem(("test_cases", index), f"the prompt is a template, and {missing_var_advice(name, case)}")

    def _first_lacking(self, names: list[str]) -> Iterator[tuple[int, Case, str]]:
        """The first case that has no value for one of these placeholders."""
        for index, case in enumerate(self._agent.test_cases or ()):
            try:
                for name in names:
                    look_up(name, by_plain_name(case.vars))
            except MissingVarError as missing:
                yield index, case, missing.args[0]
                return

    def _review(self) -> Iterator[Problem]:
        for name, criterion in (self._agent.review or {}).items():
            if not criterion.checks:
                continue
            loc = ("review", name, "checks")
            metrics = [metric for _, metric in self._metrics]
            named = [metric for metric in metrics if metric.label == criterion.checks]
            if not named:
                labels = list(dict.fromkeys(metric.label for metric in metrics))
                yield Problem(loc, f"no evaluation has this name. {suggest(criterion.checks, labels)}")
            elif all(getattr(each, "metric", None) in GRADED_BY_DEGREE and each.threshold is None for each in named):
                yield Problem(loc, f"{criterion.checks} passes every answer. Give it a 'threshold'.")

    def _presets(self) -> Iterator[Problem]:
        for title, preset in (self._agent.presets or {}).items():
            for key, names in (("params", preset.params), ("sweep", preset.sweep)):
                for name, value in names.items():
                    loc = ("presets", title, key, name)
                    if not is_param_name(name):
                        yield Problem(loc, BAD_NAME)
                    elif advice := misspelling(name, self._file.declared_params):
                        yield Problem(loc, advice)
                    elif value == []:
                        yield Problem(loc, "a sweep needs at least one value.")

    def _is_new(self, *what: object) -> bool:
        """Thousands of cases may repeat one schema or grader."""
        key = repr(what)
        is_new = key not in self._checked
        self._checked.add(key)
        return is_new

    def _model(self, loc: Loc, model: Model | None) -> Iterator[Problem]:
        if model is None or is_pending(self._file.source.find((*loc, "provider")).value, self._file.unset):
            return
        if model.auth_provider == "entra" and model.provider != "azure_openai":
            yield Problem((*loc, "auth_provider"), "entra is for provider azure_openai.")
        is_weights = model.provider == "local" and model.name.endswith(".gguf")
        if is_weights and is_folder(self._file.resolve(model.name).parent):
            yield from self._file_exists((*loc, "name"), model.name)
        if not model.endpoint:
            if model.provider in ("azure_openai", "openai_compatible"):
                yield Problem(loc, f"provider {model.provider} needs 'endpoint', the server's address.")
        elif model.provider == "local":
            yield Problem((*loc, "endpoint"), "provider local starts its own server. Use openai_compatible for yours.")
        elif not is_web_address(model.endpoint):
            yield Problem((*loc, "endpoint"), "this must be an address such as https://host/v1.")

    def _file_exists(self, loc: Loc, written: str) -> Iterator[Problem]:
        path = self._file.resolve(written)
        if not is_file(path):
            yield Problem(loc, no_such_file(path))

    def _schema(self, loc: Loc, written: dict[str, object] | str, *, is_a_check: bool = False) -> Iterator[Problem]:
        try:
            if self._is_new("schema", written, is_a_check):
                load_schema(written, self._file.resolve, is_a_check=is_a_check)
        except ConfigError as error:
            yield Problem(loc, str(error))

    def _function(self, loc: Loc, tool: FunctionTool) -> Iterator[Problem]:
        if f"{tool.file}:{tool.function}" in self._file.functions:
            return
        path = self._file.resolve(tool.file)
        if is_file(path):
            yield from _defines((*loc, "function"), path, tool.function)
        else:
            yield Problem((*loc, "file"), no_such_file(path))

    def _target(self, target: Target) -> Iterator[Problem]:
        if self._agent.tools:
            yield Problem(("tools",), "a target brings its own tools, so these would never be used. Remove them.")
        if target.python:
            file, _, name = target.python.rpartition(":")
            path = self._file.resolve(file)
            if is_file(path):
                yield from _defines(("target", "python"), path, name)
            elif file.endswith(".py"):
                yield Problem(("target", "python"), no_such_file(path))
        if target.url and not is_web_address(target.url):
            example = "https://host/v1" if target.openai else "https://host/chat"
            yield Problem(("target", target.kind, "url"), f"this must be an address such as {example}.")
        yield from target_problems(self._file, target)
        given = given_names(target)
        if all(case.fixture for case in self._agent.test_cases or ()):
            given.append("state")
        names = [
            name
            for name in names_in(templates_of(target))
            if plain_name(name) not in given and not _is_in_state(name, given)
        ]
        for index, case, name in self._first_lacking(names):
            advice = suggest(name, [*given, *by_plain_name(case.vars)])
            yield Problem(("test_cases", index), f"the target uses {name!r}, which this case lacks. {advice}")

    def _mcp(self, loc: Loc, tool: McpTool) -> Iterator[Problem]:
        if tool.env_file:
            yield from self._file_exists((*loc, "env_file"), tool.env_file)
        if tool.url and not tool.url.startswith("ws") and not is_web_address(tool.url):
            yield Problem((*loc, "url"), "this must be an address such as https://host/mcp.")

    def _search(self, loc: Loc, tool: SearchTool) -> Iterator[Problem]:
        scheme, is_uri, _ = tool.source.partition("://")
        if is_uri and scheme not in ("file", "http", "https", "s3", "gs", "az"):
            yield Problem((*loc, "source"), "a source must be a path, or a file, http, https, s3, gs or az URL.")
        elif not is_uri:
            path = self._file.resolve(tool.source)
            if not os.path.exists(path):  # noqa: PTH110 (never raises)
                yield Problem((*loc, "source"), no_such_file(path))
        if isinstance(tool, HierarchicalDocumentTool):
            yield from self._model((*loc, "context_model"), tool.context_model)
        elif isinstance(tool, VectorstoreTool) and len(tool.delimiter or ",") != 1:
            yield Problem((*loc, "delimiter"), 'this must be one character; write a tab as "\\t", in double quotes.')

    def _attachment(self, loc: Loc, file: CaseFile) -> Iterator[Problem]:
        if file.path and self._is_new("file", file.path):
            yield from self._file_exists((*loc, "path"), file.path)
        if file.url and not is_web_address(file.url):
            yield Problem((*loc, "url"), "this must be an address such as https://host/report.pdf.")

    def _standard(self, loc: Loc, metric: StandardMetric) -> Iterator[Problem]:
        name = metric.metric
        standard = STANDARD[name]
        if metric.negate and (standard.is_graded or standard.limit_in):
            yield Problem((*loc, "negate"), f"{name} cannot be negated.")
        if metric.response_path and not PATH.fullmatch(metric.response_path):
            yield Problem((*loc, "response_path"), "write a path such as 'answer' or 'items[0].score'.")
        for key, given in (("extract", metric.extract), ("match", metric.match), ("json", metric.as_json)):
            if given and key not in standard.options:
                takers = ", ".join(other for other, each in STANDARD.items() if key in each.options)
                yield Problem((*loc, key), f"{name} does not take {key!r}, which is for {takers}.")
        if isinstance(metric.extract, ExtractPattern):
            yield from _pattern((*loc, "extract", "regex"), metric.extract.regex)
        yield from self._standard_value(loc, metric)

    def _standard_value(self, loc: Loc, metric: StandardMetric) -> Iterator[Problem]:
        name = metric.metric
        value = metric.value
        at_value = (*loc, "value")
        limit_in = STANDARD[name].limit_in
        if limit_in:
            is_limit = str(value).removesuffix(".0").isdecimal() if name == "max_tool_calls" else _is_positive(value)
            if not is_limit or metric.threshold is not None:
                yield Problem(at_value, f"{name} takes its limit in {limit_in}.")
        elif metric.needs_judge and value is not None:
            yield Problem(loc, f"{name} judges the whole answer, and takes no 'value'.")
        elif value is None:
            return
        elif name == "json_schema" and isinstance(value, dict | str):
            yield from self._schema(at_value, value, is_a_check=True)
        elif not (isinstance(value, str) or (name == "contains" and isinstance(value, list))):
            yield Problem(at_value, f"{name} takes text here. Put quotes around text that starts with '[' or '{{'.")
        elif not value or not all(value):
            yield Problem(at_value, "this must not be empty.")
        elif name == "regex":
            yield from _pattern(at_value, str(value))

    def _cases(self) -> Iterator[Problem]:
        has_truths_to_check = any(_has_truth_syntax(metric) for _, metric in self._metrics)
        for index, case in enumerate(self._agent.test_cases or ()):
            if case.user:
                yield from self._model(("test_cases", index, "user", "model"), case.user.model)
            for turn, question in enumerate(case.questions):
                if question.files or has_truths_to_check:
                    yield from self._question(question_loc(index, case, turn), case, question)

    def _question(self, loc: Loc, case: Case, question: Question) -> Iterator[Problem]:
        for position, attached in enumerate(question.files or ()):
            yield from self._attachment((*loc, "files", position), attached)
        for metric in self._agent.metrics_for(case, question):
            if _has_truth_syntax(metric):
                for truth in as_list(question.ground_truth or []):
                    yield from self._truth((*loc, "ground_truth"), truth, metric)

    def _truth(self, loc: Loc, truth: str, metric: StandardMetric) -> Iterator[Problem]:
        if metric.metric == "regex":
            yield from _pattern(loc, truth)
        elif metric.metric == "json_schema":
            yield from self._schema(loc, truth, is_a_check=True)
        elif metric.metric == "choice" and truth.strip().isdecimal():
            yield Problem(loc, f"choice needs a letter, not {truth}. For numbered options, use metric: numeric.")


def _is_in_state(placeholder: str, given: list[str]) -> bool:
    return "state" in given and placeholder.startswith(("state.", "state["))


def _has_truth_syntax(metric: Metric) -> TypeGuard[StandardMetric]:
    """Whether the evaluation reads the ground truth as a pattern, a schema or a letter, and not as any text."""
    if not isinstance(metric, StandardMetric):
        return False
    return metric.value is None and metric.metric in ("regex", "json_schema", "choice")


def _is_positive(value: object) -> bool:
    try:
        return isinstance(value, str | float) and 0 < float(value) < math.inf
    except ValueError:
        return False


def _pattern(loc: Loc, pattern: str) -> Iterator[Problem]:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        yield Problem(loc, f"not a valid regular expression: {error}.")


def _defines(loc: Loc, path: Path, name: str) -> Iterator[Problem]:
    try:
        code = path.read_bytes()
        table = symtable.symtable(code, str(path), "exec")  # type: ignore[arg-type]  # bytes keep the file's encoding
    except SyntaxError as error:
        yield Problem(loc, f"{display_path(path)}:{error.lineno} is not valid Python: {error.msg}.")
    except (OSError, ValueError) as error:
        yield Problem(loc, f"cannot read {display_path(path)}: {error}.")
    else:
        names = [symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()]
        if name not in names and b"import *" not in code:
            yield Problem(loc, f"{display_path(path)} has no function named {name!r}. {suggest(name, names)}")
