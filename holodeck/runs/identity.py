"""What makes two setups, or two cases, the same."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case, Question
from holodeck.config.tool_rules import NO_RULES, ToolRules, rules_for

_CHANGES_ANSWERS = {"model", "target", "embedding_provider", "response_format", "tools", "openai", "claude"}
_ONLY_OBSERVES = {"target": {"otlp"}}
_NOT_THE_QUESTION = {"name", "section", "tags", "must_pass", "known_failure", "evaluations", "also"}
_NOT_THE_QUESTION_OF_A_CASE = _NOT_THE_QUESTION | {"forbidden_tools", "max_tool_calls", "user", "mocks", "fixture"}
"""These are hashed together with what the agent adds to them."""
_EXCERPT = 48
_canonical_json = json.JSONEncoder(sort_keys=True).encode  # `json.dumps` would build an encoder for every call.

Sources = Mapping[str, str]
"""Digests of what a configuration only points to, such as a tool's or a grader's file."""


def digest(value: Any) -> str:
    """Return a short hash of JSON data, whatever the order of its keys."""
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:16]


def setup_hash(snapshot: Agent, body_hash: str, params: Mapping[str, str], sources: Sources) -> str:
    """Return a hash of everything that can change an answer. The version's label cannot, so it is left out."""
    written = snapshot.model_dump(mode="json", include=_CHANGES_ANSWERS, exclude=_ONLY_OBSERVES, exclude_defaults=True)
    setup = _without_keys(written)
    return digest([setup, body_hash, {**params, "prompt_version": None}, dict(sources)])


def files_that_differ(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """Return the files that two runs both read, with different content, from their `files_read`.

    A file that only one of them read shows nothing: its cases may not have run.
    """
    if one == other:
        return []
    return [name for name, file_hash in one.items() if other.get(name, file_hash) != file_hash]


def case_hashes(snapshot: Agent, sources: Sources) -> list[str]:
    """Return a hash of each case's input, ground truth and checks.

    `sources` goes by the `source_key` of evaluations and files.
    """
    checks: dict[int, str] = {}  # By identity: most cases share the agent's evaluations.

    def check_digest(metric: Any) -> str:
        if id(metric) not in checks:
            judge = snapshot.judge_of(metric) if metric.needs_judge else None
            source = sources.get(metric.source_key)
            checks[id(metric)] = digest([_plain(metric), judge and [judge.provider, judge.name], source])
        return checks[id(metric)]

    def hashed_parts(case: Case, question: Question) -> list[Any]:
        left_out = _NOT_THE_QUESTION_OF_A_CASE if question is case else _NOT_THE_QUESTION
        written = question.__pydantic_serializer__.to_python(
            question, mode="json", exclude_defaults=True, exclude=left_out
        )
        parts = [written, sorted(map(check_digest, snapshot.metrics_for(case, question)))]
        if question.files:
            parts += [sources.get(file.source_key) for file in question.files]
        if case.vars and question is not case:  # A case that is its own question has them in `written`.
            parts.append(case.vars)
        return parts

    def whole_case_parts(case: Case) -> list[Any]:
        """Those that a case lacks are left out, so that it keeps the hash which it had before they existed."""
        parts: list[Any] = []
        rules = rules_for(snapshot, case)
        if rules != NO_RULES and (case.turns or rules.forbidden_tools or rules.max_tool_calls is not None):
            parts.append(_plain_rules(rules))
        if case.turns:
            parts += sorted(map(check_digest, snapshot.conversation_metrics_for(case)))
            parts += [message.model_dump(mode="json") for message in case.history or ()]
        scenario = scenario_hash(snapshot, case, sources)
        if scenario:
            parts.append(scenario)
        return parts

    return [
        digest([hashed_parts(case, question) for question in case.questions] + whole_case_parts(case))
        for case in snapshot.test_cases or ()
    ]


def scenario_hash(snapshot: Agent, case: Case, sources: Sources) -> str | None:
    """Return a hash of a case's simulated user, mocks and fixture, with their code. None if it has none of them."""
    if not (case.user or case.mocks or case.fixture):
        return None
    mocks = case.mocks or {}
    written = {name: mock.model_dump(mode="json", exclude_defaults=True) for name, mock in mocks.items()}
    references = [case.fixture, *(mocks[name].python for name in sorted(mocks))]
    user = None
    if case.user:
        model = snapshot.model_of_user(case.user)
        user = [_plain(case.user), model and [model.provider, model.name]]
        references.append(case.user.python)
    return digest([user, written, case.fixture, [sources.get(reference) for reference in references if reference]])


def _plain_rules(rules: ToolRules) -> dict[str, Any]:
    """The order of the forbidden tools changes no verdict."""
    plain: dict[str, Any] = to_jsonable_python(rules._asdict())
    return plain | {"forbidden_tools": sorted(set(map(_canonical_json, plain["forbidden_tools"])))}


def case_ids(cases: Sequence[tuple[str | None, str, str]]) -> list[str]:
    """Return an id for each (name, input, case hash) that survives reordering.

    A case goes by its name, or else by the start of its input. Where that is not enough, a digest of the input
    is added, or of the whole case. Only cases that are alike in every way are numbered.
    """
    bases = [name or _excerpt(text) for name, text, _ in cases]
    if len(set(bases)) == len(bases):
        return bases
    same_base = Counter(bases)
    same_input = Counter((base, text) for base, (_, text, _) in zip(bases, cases, strict=True))
    ids = []
    seen = Counter[str]()
    for base, (_, text, case_hash) in zip(bases, cases, strict=True):
        if same_base[base] == 1:
            case_id = base
        elif same_input[base, text] == 1:
            case_id = f"{base} [{digest(text)[:6]}]"
        else:
            case_id = f"{base} [{digest([text, case_hash])[:6]}]"
        seen[case_id] += 1
        if seen[case_id] > 1:
            case_id += f" #{seen[case_id]}"
        ids.append(case_id)
    return ids


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= _EXCERPT:
        return line or "(no input)"
    return f"{line[:_EXCERPT].rstrip()}… [{digest(text)[:6]}]"


def revised(case_hash: str, revisions: Sequence[object]) -> str:
    """Return the hash of a case whose checks have changed in HoloDeck.

    Its id is made before this, and so stays the same.
    """
    if not revisions:
        return case_hash
    return digest([case_hash, revisions])


def with_grader_revision(case_hash: str, revision: int | None) -> str:
    """Return the hash by which a case is compared, once its graders have been seen to change so many times."""
    if not revision:
        return case_hash
    return digest([case_hash, "graders", revision])


def _plain(metric: BaseModel) -> Any:
    written = _without_keys(metric.model_dump(mode="json", exclude_defaults=True))
    # Older snapshots spell out that this was off by default, for every metric. `scoring.revisions` covers it.
    written.pop("accept_thousands_separators", None)
    written.pop("regrade", None)  # It changes no verdict.
    return written


def _without_keys(value: Any) -> Any:
    """Drop models' API keys and prices, neither of which changes an answer."""
    if isinstance(value, dict):
        left_out = ("api_key", "price") if "provider" in value else ()
        return {key: _without_keys(item) for key, item in value.items() if key not in left_out}
    if isinstance(value, list):
        return [_without_keys(item) for item in value]
    return value
