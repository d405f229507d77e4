"""What was changed between two runs: the prompt, the configuration, and the words of an answer."""

import difflib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from holodeck.analysis.tokenization import pieces
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import files_that_differ

MOST_PIECES = 6000
"""Past this, comparing word by word takes seconds, and the texts are marked as different as a whole."""


class SettingChange(NamedTuple):
    """A key of the configuration whose value differs."""

    key: str
    before: str | None
    after: str | None
    """As JSON; None when not set."""


@dataclass(frozen=True)
class SetupDifference:
    """All that differs between the setups of two runs."""

    prompt_changed: bool
    prompt_diff: list[str]
    """Unified. Empty if a run of 0.7.1 did not keep its prompt."""
    settings: list[SettingChange]
    files_changed: bool
    """Nothing above differs, yet the setup does: a tool's or target's code, or a searched document."""
    files_read: list[str]
    """Those that the agent's code read in both runs, and that differ. Values that it held are among them."""
    grader_data: list[str]
    """The same for the graders."""


def text_diff(old: str, new: str) -> list[str]:
    """Return the lines of a unified diff, without its header."""
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2))[2:]


def setup_difference(base: RunEntry, new: RunEntry) -> SetupDifference:
    """Return what was changed in the prompt, the configuration and the files between two runs."""
    prompt_changed = base.prompt_hash != new.prompt_hash
    old_prompt, old_config = base.setup
    prompt, config = new.setup
    diff = []
    if old_prompt is not None and prompt is not None:
        diff = text_diff(old_prompt, prompt)
    before, after = dict(_flat(old_config, "")), dict(_flat(config, ""))
    settings = [
        SettingChange(key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    is_unexplained = not prompt_changed and all(change.key.startswith("execution") for change in settings)
    return SetupDifference(
        prompt_changed,
        diff,
        settings,
        is_unexplained and base.setup_hash != new.setup_hash,
        files_that_differ(new.files_read, base.files_read),
        files_that_differ(new.grader_data, base.grader_data),
    )


def _flat(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flat(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        # By name, so that adding one tool does not show as a change in every later one.
        names = [
            next((item[k] for k in ("name", "metric", "metric_type", "grader") if k in item), None) for item in value
        ]
        for index, (name, item) in enumerate(zip(names, value, strict=True)):
            yield from _flat(item, f"{path}[{name if name and names.count(name) == 1 else index}]")
    else:
        yield path, json.dumps(value, ensure_ascii=False)


Spans = list[tuple[str, bool]]
"""A text in parts, each with whether the other text lacks it."""


def word_difference(before: str, after: str) -> tuple[Spans, Spans]:
    """Return both texts in parts, with the words that the other one lacks marked."""
    first, second = pieces(before), pieces(after)
    if before == after or max(len(first), len(second)) > MOST_PIECES:
        return [(before, before != after)], [(after, before != after)]
    steps = difflib.SequenceMatcher(None, first, second, autojunk=len(second) > 1000).get_opcodes()
    return (
        _spans((first[start:end], step != "equal") for step, start, end, _, _ in steps),
        _spans((second[start:end], step != "equal") for step, _, _, start, end in steps),
    )


def _spans(parts: Iterable[tuple[list[str], bool]]) -> Spans:
    """The space before a changed word is not part of the change, unless it is all of it."""
    spans = []
    for words, differs in parts:
        text = "".join(words)
        marked = text.lstrip() or text
        spans += [(text.removesuffix(marked), False), (marked, differs)]
    return spans
