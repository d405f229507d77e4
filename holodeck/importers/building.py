"""From what a reader found to an ordinary run, without its secrets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from holodeck import __version__
from holodeck.config.prompt import inline_prompt, no_prompt
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case
from holodeck.config.schema.cases import Turn as Question
from holodeck.config.schema.history import ChatMessage
from holodeck.config.schema.target import Target
from holodeck.errors import ConfigError
from holodeck.importers.fields import reading
from holodeck.importers.source import IMPORTED_BEFORE, SourceAttempt, SourceRun
from holodeck.redaction.in_logs import secrets_in
from holodeck.redaction.scrubber import Scrubber, Secret
from holodeck.redaction.token_index import TokenIndex
from holodeck.runner.checkout import user_name
from holodeck.runner.records import flag_a_leak
from holodeck.runner.stored_result import stored_result
from holodeck.runner.turns import Turn
from holodeck.runs import identity
from holodeck.runs.failures import record_failures
from holodeck.runs.format import SCHEMA_VERSION, EvalRun, TestReport
from holodeck.runs.imported import IMPORTED
from holodeck.runs.metadata import SCORING_VERSION, EvalRunMetadata, ImportSource, ReportSummary, now
from holodeck.runs.results import TestResult
from holodeck.runs.tally import tally

UNKNOWN = "unknown model"
_MOST_MODELS_NAMED = 3
_MOST_LISTED = 50


@dataclass(slots=True)
class _Built:
    """An attempt's result, with what is settled only once all of them are known."""

    result: TestResult
    place: str
    system: str
    repeat: int | None
    model: str | None
    title: str


class RunBuilder:
    """Makes runs that hold neither the given secrets nor any that the source shows."""

    def __init__(self, secrets: Set[str | Secret], on_attempt: Callable[[], None]) -> None:
        self._secrets = secrets
        self._scrubber = Scrubber(secrets)
        self._on_attempt = on_attempt

    def clean(self, value: Any) -> Any:
        """Return JSON data without its secrets."""
        return self._scrubber_with(secrets_in(value)).scrub(value)

    def _scrubber_with(self, found: Set[str | Secret]) -> Scrubber:
        """One for all would grow with each conversation that has a token of its own."""
        return Scrubber(self._secrets | found) if found else self._scrubber

    def run_of(
        self,
        source: SourceRun,
        agent_name: str,
        origin: ImportSource,
        label: str | None,
        find_known: Callable[[list[TestResult]], Set[int]],
    ) -> EvalRun:
        """Read the source's attempts, and return a run of those that `find_known` does not name. Raises ConfigError."""
        built = []
        tokens = TokenIndex()
        systems: dict[str, tuple[str, set[str | Secret]]] = {}
        for attempt in source.attempts:
            with reading(attempt.place):
                system = attempt.transcript.system
                if system not in systems:
                    systems[system] = self.clean(system), secrets_in(system)
                built.append(self._built(attempt, source, tokens, *systems[system]))
            self._on_attempt()
        if not built:
            raise ConfigError(f"{origin.file}: it holds no conversation.")
        if tokens:
            for each in built:
                _redact_echoes(each, tokens)
        known = find_known([each.result for each in built])
        if known:
            source.left_out[IMPORTED_BEFORE] += len(known)
            built = [each for position, each in enumerate(built) if position not in known]
        results = _in_cases(built)
        prompt = self.clean(source.prompt) or _shared_system(built)
        for each in built:
            if not source.shows_calls:
                for step in each.result.steps:
                    step.reports_calls = None
            if each.system and each.system != prompt:
                given = ChatMessage(role="system", content=each.system)
                each.result.history = [given, *(each.result.history or ())]
        origin = origin.model_copy(update={"left_out": self.clean(_listed(source.left_out))})
        params = self.clean(source.params | {"model": source.model or _model_of(built)})
        params |= {"provider": IMPORTED, "source": source.format}
        made = now()
        metadata = _metadata(agent_name, prompt, params, results, origin)
        metadata.created_at = source.timestamp or max(result.timestamp for result in results) or made
        metadata.wall_time_ms = source.wall_time_ms
        metadata.subset = source.is_partial
        metadata.label = self.clean(label)
        metadata.started_by = self.clean(user_name(Path()))
        summary = ReportSummary.of(tally(results))
        report = TestReport(
            agent_name=agent_name, timestamp=made, holodeck_version=__version__, summary=summary, results=results
        )
        return EvalRun(schema_version=SCHEMA_VERSION, report=report, metadata=metadata)

    def _built(
        self, attempt: SourceAttempt, source: SourceRun, tokens: TokenIndex, system: str, of_system: Set[str | Secret]
    ) -> _Built:
        result = _result_of(attempt)
        texts = [result.model_dump(exclude={"turns"}, exclude_none=True), attempt.identity]
        found = secrets_in(texts) | of_system
        tokens.add(found)
        scrubber = self._scrubber_with(found)
        flag_a_leak(result, scrubber.text)
        result = scrubber.scrub(result)
        title = scrubber.text(attempt.title or result.test_input)
        if result.test_name:
            title = ""  # Two forms of a named case are told apart by their hashes.
        asked = scrubber.scrub(attempt.identity) or [title, result.ground_truth]
        result.case_hash = identity.digest([source.format, result.test_name, asked])
        return _Built(result, attempt.place, scrubber.text(system), attempt.repeat, attempt.model, title)


def _redact_echoes(built: _Built, tokens: TokenIndex) -> None:
    """One conversation may repeat, with no label, a token that another reveals."""
    echoed = tokens.found_in(to_json([built.result, built.title, built.system]).decode())
    if echoed:
        scrubber = Scrubber(echoed)
        flag_a_leak(built.result, scrubber.text)
        built.result = scrubber.scrub(built.result)
        built.title, built.system = scrubber.text(built.title), scrubber.text(built.system)


def setup_hash_of(digest: str, part: str) -> str:
    """Return the hash that only runs from this part of this file have: another file's agent may have differed."""
    return identity.digest([digest, part])


def _result_of(attempt: SourceAttempt) -> TestResult:
    transcript = attempt.transcript
    if attempt.error:
        transcript.open_last_turn()
    turns = [
        Turn(index, Question.model_construct(input=each.question), each.answer, started=each.started, ended=each.ended)
        for index, each in enumerate(transcript.exchanges)
    ]
    if attempt.error:
        turns[-1].errors.append(f"Agent invocation error: {attempt.error}")
        turns[-1].broken_by = "agent"
    asked: dict[str, Any] = {"input": turns[0].question.input}
    if len(turns) > 1:
        asked = {"turns": [turn.question for turn in turns]}
    case = Case.model_construct(
        name=attempt.name,
        ground_truth=attempt.ground_truth,
        history=transcript.opening or None,
        section=attempt.section,
        tags=attempt.tags,
        **asked,
    )
    needs_trace = any(each.started or each.answer.gaps for each in transcript.exchanges)
    result = stored_result(case, turns, with_trace=needs_trace, imported=True)
    _set_verdict(result, attempt)
    _set_metrics(result, attempt)
    record_failures(result)
    return result


def _set_verdict(result: TestResult, attempt: SourceAttempt) -> None:
    result.metric_results = attempt.scores
    if attempt.error:
        return
    if attempt.passed is None and any(score.error for score in attempt.scores):
        result.outcome, result.passed, result.broken_by = "broken", False, "evaluation"
    elif attempt.passed is False:
        result.outcome, result.passed = "failed", False
    result.unchecked = result.passed and attempt.passed is None


def _set_metrics(result: TestResult, attempt: SourceAttempt) -> None:
    """What the source does not say stays unknown, and is not zero."""
    result.timestamp = attempt.timestamp or ""
    result.cached = attempt.cached
    result.token_usage = attempt.usage or result.token_usage
    result.cost = attempt.cost
    for turn in result.turns or ():
        turn.cost = None
        turn.model_fields_set.clear()  # Nothing reads it, and it takes more memory than most turns' texts.
    result.facts = dict(attempt.facts)
    if attempt.model:
        result.facts["model"] = attempt.model
    result.execution_time_ms = attempt.time_ms or 0
    result.answer_time_ms = None if attempt.error else attempt.time_ms
    result.model_time_ms = result.model_time_ms or None
    if not any(exchange.started for exchange in attempt.transcript.exchanges):
        result.trace = []  # Without timings, the conversation gives the same.


def _in_cases(built: Sequence[_Built]) -> list[TestResult]:
    """Give each attempt its case's id and its repeat, and return them case by case."""
    cases: dict[str, list[_Built]] = defaultdict(list)
    for each in built:
        cases[each.result.case_hash].append(each)
    ids = identity.case_ids([(first.result.test_name, first.title, key) for key, (first, *_) in cases.items()])
    shift = int(any(each.repeat == 0 for each in built))  # The source counts from 0.
    results = []
    for case_id, attempts in zip(ids, cases.values(), strict=True):
        for repeat, each in sorted(_by_repeat(case_id, attempts, shift).items()):
            each.result.case_id = case_id
            each.result.repeat = repeat
            results.append(each.result)
    return results


def _by_repeat(case_id: str, attempts: Sequence[_Built], shift: int) -> dict[int, _Built]:
    """Those without a number follow the others."""
    numbered: dict[int, _Built] = {}
    for each in attempts:
        if each.repeat is not None:
            other = numbered.setdefault(each.repeat + shift, each)
            if other is not each:
                raise ConfigError(
                    f"{each.place}: repeat {each.repeat} of {case_id!r} is also at {other.place}. "
                    "Remove one, or give each its own name or repeat."
                )
    rest = [each for each in attempts if each.repeat is None]
    return numbered | dict(enumerate(rest, max(numbered, default=0) + 1))


def _shared_system(built: Sequence[_Built]) -> str:
    """An attempt that broke may have left no record of it."""
    systems = {each.system for each in built if each.system or not each.result.broken_by}
    return systems.pop() if len(systems) == 1 else ""


def _model_of(built: Sequence[_Built]) -> str:
    models = sorted({each.model for each in built if each.model})
    if len(models) > _MOST_MODELS_NAMED:
        return f"{len(models)} models"
    return " + ".join(models) or UNKNOWN


def _listed(left_out: Counter[str]) -> list[str]:
    listed = [f"{what} ({count:,})" for what, count in left_out.most_common(_MOST_LISTED) if count]
    if len(left_out) > _MOST_LISTED:
        listed.append(f"{len(left_out) - _MOST_LISTED:,} other kinds of data")
    return listed


def _metadata(
    agent_name: str, prompt_text: str, params: dict[str, str], results: Sequence[TestResult], origin: ImportSource
) -> EvalRunMetadata:
    prompt = inline_prompt(prompt_text) if prompt_text else no_prompt()
    # A snapshot needs a model or a target, and an imported agent is one that the user ran.
    agent = Agent(name=agent_name, target=Target(python=f"imported:{origin.format.replace(' ', '_')}"))
    notes = [f"Imported from {origin.file} ({origin.format})."]
    if origin.left_out:
        notes.append(f"Not carried over: {', '.join(origin.left_out)}.")
    return EvalRunMetadata(
        imported=origin,
        repeat=max(result.repeat for result in results),
        setup_hash=setup_hash_of(origin.digest, origin.part),
        suite_hash=identity.digest(list({result.case_id: result.case_hash for result in results}.items())),
        params=params | {"prompt_version": prompt.version.version},
        given_params=[],
        notes=notes,
        scoring_version=SCORING_VERSION,
        could_trace=True,
        holodeck_version=__version__,
        prompt_version=prompt.version,
        prompt_text=prompt.text,
        agent_config=agent,
    )
