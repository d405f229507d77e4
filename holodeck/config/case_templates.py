"""Fill each case's vars into its inputs, ground truths, checks and expected arguments."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import regex

from holodeck.config.document import typed
from holodeck.config.limits import MAX_FILE_BYTES, TOO_LONG
from holodeck.config.matchers import has_matcher, kind_of
from holodeck.config.problems import Problem, suggest
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.cases import Case, Question, ToolPattern, as_ground_truth, question_loc
from holodeck.config.schema.evaluations import ExtractPattern, GEvalMetric, Metric, StandardMetric
from holodeck.config.schema.mocks import Mock
from holodeck.config.templates import (
    MissingVarError,
    as_data,
    as_text,
    by_plain_name,
    empty_var_in,
    fill,
    fill_text,
    has_a_filter,
    look_up,
    names_a_var,
    names_in,
    sole_name,
    unescaped,
    unreadable_advice,
    unreadable_placeholders,
)

_NUMBER_OR_BOOLEAN = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?|true|false", re.IGNORECASE)


def fill_cases(agent: Agent) -> Iterator[Problem]:
    """Fill each case's vars into its placeholders, in place, and yield what cannot be filled.

    An evaluation is shared, so each case gets a filled copy of it.
    """
    budget = _SizeBudget()
    shared = [metric for metric in agent.shared_metrics if is_template(metric)]
    for index, case in enumerate(agent.test_cases or ()):
        if not shared and not _may_hold_placeholders(case):
            continue
        filler = _CaseFiller(agent, case, index, budget)
        try:
            filler.fill(shared)
        except MissingVarError as missing:
            yield Problem(filler.loc, missing_var_advice(missing.args[0], case, can_turn_off=filler.is_in_the_case))
        except _UnreadableError as error:
            escape = _escape_advice(error.args[0], can_turn_off=filler.is_in_the_case)
            yield Problem(filler.loc, f"{unreadable_advice(error.args[0])} {escape}")
        except _EmptyVarError as empty:
            advice = "Give it a value, or give the case a check that does not use it."
            yield Problem(filler.loc, f"the var {empty.args[0]!r} is empty, so a check is left unfilled. {advice}")
        except _BlankError:
            yield Problem(filler.loc, "this is blank once the case's vars are filled in.")
        except OverflowError:
            yield Problem(filler.loc, TOO_LONG)
            return


def _may_hold_placeholders(case: Case) -> bool:
    """A quick test that spares most cases the work of filling. It must cover all that `_CaseFiller` fills."""
    if case.turns or case.history or case.checks_tools or case.evaluations or case.also:
        return True
    if case.user or case.mocks:
        return True
    return "{{" in str(case.input) or "{{" in str(case.ground_truth)


def missing_var_advice(name: str, case: Case, *, can_turn_off: bool = False) -> str:
    """Return the message for a placeholder that names no var of the case."""
    parts = [
        f"the case has no var {name!r}.",
        suggest(name, list(by_plain_name(case.vars))),
        _escape_advice("{{" + name + "}}", can_turn_off=can_turn_off),
    ]
    return " ".join(filter(None, parts))


def _escape_advice(placeholder: str, *, can_turn_off: bool) -> str:
    advice = f"To keep the braces as text, write {{{{{placeholder}}}}}"
    if can_turn_off:
        advice += ", or set `templates: false` in the agent file"
    return f"{advice}."


def template_texts(metric: Metric) -> list[Any]:
    """The parts of an evaluation that may hold placeholders."""
    if isinstance(metric, GEvalMetric):
        return [metric.criteria, metric.evaluation_steps]
    if isinstance(metric, StandardMetric):
        pattern = metric.extract.regex if isinstance(metric.extract, ExtractPattern) else None
        return [metric.value, pattern]
    return []


def is_template(metric: Metric) -> bool:
    """Return whether an evaluation, as written, has braces that a case may have to fill."""
    return any(part and "{{" in str(part) for part in template_texts(metric))


class _BlankError(Exception):
    """An empty var would leave nothing to ask, or a check that every answer passes."""


class _EmptyVarError(Exception):
    """Its argument names a var that is null or blank. Without it, `Order {{id}}` would accept any order."""


class _UnreadableError(Exception):
    """Its argument is a placeholder that would stay in a check as text."""


class _SizeBudget:
    """Limits the text that vars add. They can be repeated, so a small file could fill more than the memory."""

    def __init__(self) -> None:
        self._left = MAX_FILE_BYTES

    def counting(self, quote: Callable[[str], str] = str) -> Callable[[str], str]:
        def counted(text: str) -> str:
            self._left -= len(text)
            if self._left < 0:
                raise OverflowError
            return quote(text)

        return counted


class _CaseFiller:
    """Fills one case, and knows where it has got to."""

    def __init__(self, agent: Agent, case: Case, index: int, budget: _SizeBudget) -> None:
        self._agent = agent
        self._case = case
        self._index = index
        self._budget = budget
        self._values = by_plain_name(case.vars)
        self.loc: Loc = ("test_cases", index)
        """What is being filled, for an error."""
        self.is_in_the_case = False

    def fill(self, shared_templates: list[Metric]) -> None:
        for turn, question in enumerate(self._case.questions):
            loc = question_loc(self._index, self._case, turn)
            has_own = question.evaluations or question.also or self._case.evaluations or self._case.also
            if shared_templates or has_own:
                self._fill_metrics(self._agent.written_metrics_for(self._case, question), shared_templates, loc)
            if self._agent.templates:
                self.is_in_the_case = True
                self._fill_question(question, loc)
        if self._case.turns:
            self._fill_whole_conversation(shared_templates)
        if self._agent.templates:
            self.is_in_the_case = True
            self._fill_scenario(("test_cases", self._index))

    def _fill_scenario(self, loc: Loc) -> None:
        case = self._case
        self.loc = (*loc, "history")
        for message in case.history or ():
            message.content = self._message(message.content)
        self.loc = (*loc, "user")
        if case.user:
            case.user.goal = case.user.goal and self._not_blank(self._message(case.user.goal))
            case.user.persona = case.user.persona and self._message(case.user.persona)
        for name, mock in (case.mocks or {}).items():
            if case.mocks and "{{" in mock.model_dump_json():
                self.loc = self._agent.place_of_mock(self._index, name)
                case.mocks[name] = self._filled_mock(mock)

    def _filled_mock(self, template: Mock) -> Mock:
        """A copy, since the agent's own mocks are shared by every case."""
        mock = template.model_copy(deep=True)
        for result in mock.results():
            result.returns = self._data(result.returns)
            result.raises = result.raises and self._message(result.raises)
        for entry in mock.by_args or ():
            if entry.args and self._values:
                entry.args = {name: self._matcher(matcher) for name, matcher in entry.args.items()}
        return mock

    def _data(self, template: Any) -> Any:
        """A placeholder that stands alone gives its var as data, so that a number stays one."""
        if isinstance(template, dict):
            return {key: self._data(item) for key, item in template.items()}
        if isinstance(template, list):
            return [self._data(item) for item in template]
        if not isinstance(template, str):
            return template
        if self._values and sole_name(template):
            return typed(as_data(fill(template, self._values, self._budget.counting())))
        return self._message(template)

    def _fill_whole_conversation(self, shared_templates: list[Metric]) -> None:
        loc = ("test_cases", self._index)
        metrics = self._agent.written_metrics_for(self._case, self._case)
        self._fill_metrics([metric for metric in metrics if metric.reads_conversation], shared_templates, loc)
        if self._agent.templates:
            self.is_in_the_case = True
            self._fill_tool_checks(self._case, loc)

    def _fill_metrics(self, metrics: list[Metric], shared_templates: list[Metric], loc: Loc) -> None:
        for metric in metrics:
            is_shared = any(metric is each for each in shared_templates)
            if is_shared or (self._agent.templates and is_template(metric)):
                self.loc = loc
                self.is_in_the_case = not is_shared
                self._agent.keep_filled(self._case, metric, self._filled_metric(metric))

    def _fill_question(self, question: Question, loc: Loc) -> None:
        self.loc = (*loc, "input")
        if question.input and "{{" in question.input:
            question.input = self._not_blank(self._message(question.input))
        self.loc = (*loc, "ground_truth")
        if question.ground_truth and "{{" in str(question.ground_truth):
            question.ground_truth = self._ground_truth(question)
        self._fill_tool_checks(question, loc)

    def _fill_tool_checks(self, question: Question, loc: Loc) -> None:
        for key in ("expected_tools", "forbidden_tools"):
            self._fill_tools(getattr(question, key) or [], (*loc, key))

    def _fill_tools(self, entries: list[str | ToolPattern], loc: Loc) -> None:
        for position, entry in enumerate(entries):
            self.loc = (*loc, position)
            if isinstance(entry, str):
                entries[position] = self._text(entry)
                continue
            if entry.args:
                entry.args = {name: self._matcher(matcher) for name, matcher in entry.args.items()}
            entry.name = self._text(entry.name)

    def _message(self, template: str) -> str:
        """In a case without vars, braces in what is asked are only text."""
        for placeholder in unreadable_placeholders(template):
            if names_a_var(placeholder, self._values):
                raise _UnreadableError(placeholder)
        if not self._values:
            return unescaped(template)
        return fill_text(template, self._values, self._budget.counting())

    def _text(self, template: str, quote: Callable[[str], str] = str) -> str:
        self._refuse_if_unfilled(template)
        return self._not_blank(fill_text(template, self._values, self._budget.counting(quote)))

    def _refuse_if_unfilled(self, check: Any) -> None:
        for placeholder in unreadable_placeholders(check):
            if has_a_filter(placeholder) or names_a_var(placeholder, self._values):
                raise _UnreadableError(placeholder)
        name = empty_var_in(check, self._values)
        if name:
            raise _EmptyVarError(name)

    def _not_blank(self, text: str) -> str:
        if not text.strip():
            raise _BlankError
        return text

    def _reference(self, template: str | list[str], readers: list[StandardMetric]) -> Any:
        """A ground truth or a check's value, with vars escaped as the checks that read it need."""
        if isinstance(template, list):
            return [self._reference(item, readers) if "{{" in item else item for item in template]
        name = sole_name(template)
        if any(metric.metric == "regex" for metric in readers):
            return self._text(template, regex.escape)
        if any(metric.reads_json for metric in readers):
            if name:
                return self._text(template)
            return self._text(template, _escaped_for_json)
        if name and isinstance(look_up(name, self._values), list):
            alternatives = as_ground_truth(look_up(name, self._values))
            if not alternatives:
                raise _BlankError
            return alternatives
        return self._text(template)

    def _ground_truth(self, question: Question) -> Any:
        metrics = self._agent.metrics_for(self._case, question)
        readers = [metric for metric in metrics if isinstance(metric, StandardMetric) and metric.reads_ground_truth]
        return self._reference(question.ground_truth or "", readers)

    def _filled_metric(self, metric: Metric) -> Metric:
        changes: dict[str, Any] = {}
        if isinstance(metric, GEvalMetric):
            changes["criteria"] = self._text(metric.criteria)
            if metric.evaluation_steps:
                changes["evaluation_steps"] = [self._text(step) for step in metric.evaluation_steps]
        elif isinstance(metric, StandardMetric):
            if isinstance(metric.value, dict):
                self._refuse_if_unfilled(metric.value)
                changes["value"] = fill(metric.value, self._values, self._budget.counting())
            elif isinstance(metric.value, str | list):
                changes["value"] = self._reference(metric.value, [metric])
            if isinstance(metric.extract, ExtractPattern):
                changes["extract"] = ExtractPattern(regex=self._text(metric.extract.regex, regex.escape))
        return metric.model_copy(update=changes)

    def _matcher(self, matcher: Any) -> Any:
        if not sole_name(matcher):  # Alone, an empty var expects an empty argument.
            self._refuse_if_unfilled(matcher)
        kind = kind_of(matcher)
        if kind == "one_of":
            return {kind: [self._matcher(choice) for choice in matcher[kind]]}
        if kind in ("fuzzy", "regex"):
            quote = regex.escape if kind == "regex" else str
            return {kind: fill_text(str(matcher[kind]), self._values, self._budget.counting(quote))}
        if kind == "includes":
            return {kind: {key: self._matcher(inside) for key, inside in matcher[kind].items()}}
        if has_matcher(matcher):
            if isinstance(matcher, list):
                return [self._matcher(inside) for inside in matcher]
            return {key: self._matcher(inside) for key, inside in matcher.items()}
        if not names_in(matcher) and "{{{{" not in str(matcher):
            return matcher
        filled = fill(matcher, self._values, self._budget.counting())
        if not sole_name(matcher):
            return filled
        # A var is text, so nothing says whether the tool takes 7 or "7".
        if isinstance(filled, str) and _NUMBER_OR_BOOLEAN.fullmatch(filled):
            return {"fuzzy": as_text(filled)}
        return typed(as_data(filled))


def _escaped_for_json(text: str) -> str:
    is_whole_value = as_data(text) is not text
    if is_whole_value:
        return text
    return json.dumps(text, ensure_ascii=False)[1:-1]
