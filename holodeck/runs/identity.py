"""What makes two setups, or two cases, the same."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case

_CHANGES_ANSWERS = {"model", "target", "embedding_provider", "response_format", "tools", "openai", "claude"}
_EXCERPT = 48

Sources = Mapping[str, str]
"""Digests of what a configuration only points to, such as a tool's or a grader's file."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def setup_hash(snapshot: Agent, body_hash: str, params: Mapping[str, str], sources: Sources) -> str:
    """Everything that can change an answer. The version's label cannot, so it is left out."""
    setup = _without_keys(snapshot.model_dump(mode="json", include=_CHANGES_ANSWERS, exclude_defaults=True))
    return digest([setup, body_hash, {**params, "prompt_version": None}, dict(sources)])


def files_that_differ(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """Of two runs' `files_read`. One that only one of them read shows nothing: its cases may not have run."""
    return [] if one == other else [name for name, mark in one.items() if other.get(name, mark) != mark]


def case_hashes(snapshot: Agent, sources: Sources) -> list[str]:
    """Each case's input, truth and checks. `sources` goes by the `source_key` of evaluations and files."""
    checks: dict[int, str] = {}  # By identity: most cases share the agent's evaluations.

    def check_digest(metric: Any) -> str:
        if id(metric) not in checks:
            judge = snapshot.judge_of(metric) if metric.needs_judge else None
            source = sources.get(metric.source_key)
            checks[id(metric)] = digest([_plain(metric), judge and [judge.provider, judge.name], source])
        return checks[id(metric)]

    def case_hash(case: Case) -> str:
        return digest(
            [
                [
                    question.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_THE_QUESTION),
                    sorted(check_digest(metric) for metric in snapshot.metrics_for(case, question)),
                    *(sources.get(file.source_key) for file in question.files or ()),
                    *([case.vars] if case.turns and case.vars else ()),
                ]
                for question in case.questions
            ]
        )

    return [case_hash(case) for case in snapshot.test_cases or ()]


_NOT_THE_QUESTION = {"name", "section", "tags", "must_pass", "evaluations", "also"}


def case_ids(cases: Sequence[tuple[str | None, str, str]]) -> list[str]:
    """From (name, input, case hash), an id for each case that survives reordering.

    A case goes by its name, or else by the start of its input. Where that is not enough, a digest of the input
    is added, or of the whole case. Only cases that are alike in every way are numbered.
    """
    bases = [name or _excerpt(text) for name, text, _ in cases]
    if len(set(bases)) == len(bases):
        return bases
    same_base = Counter(bases)
    same_input = Counter((base, text) for base, (_, text, _) in zip(bases, cases, strict=True))
    ids, seen = [], Counter[str]()
    for base, (_, text, case_hash) in zip(bases, cases, strict=True):
        mark = digest([text, case_hash] if same_input[base, text] > 1 else text)
        case_id = f"{base} [{mark[:6]}]" if same_base[base] > 1 else base
        seen[case_id] += 1
        ids.append(case_id if seen[case_id] == 1 else f"{case_id} #{seen[case_id]}")
    return ids


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT].rstrip()}… [{digest(text)[:6]}]"


def revised(case_hash: str, revisions: Sequence[object]) -> str:
    """The hash of a case whose checks have changed in HoloDeck. Its id is made before this, and so stays the same."""
    return digest([case_hash, revisions]) if revisions else case_hash


def _plain(metric: BaseModel) -> Any:
    written = _without_keys(metric.model_dump(mode="json", exclude_defaults=True))
    # Older snapshots spell out that this was off by default, for every metric. `scoring.revisions` covers it.
    written.pop("accept_thousands_separators", None)
    return written


def _without_keys(value: Any) -> Any:
    """Neither a model's price nor where its key is written changes an answer."""
    if isinstance(value, dict):
        left_out = ("api_key", "price") if "provider" in value else ()
        return {key: _without_keys(item) for key, item in value.items() if key not in left_out}
    return [_without_keys(item) for item in value] if isinstance(value, list) else value
