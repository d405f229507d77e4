"""From a file's own column names to the keys of a case."""

import difflib
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from holodeck.config.document import Map, Place
from holodeck.config.list_cells import is_simulated_user
from holodeck.config.problems import suggest
from holodeck.config.schema.cases import Case
from holodeck.config.schema.history import is_chat
from holodeck.config.templates import (
    MissingVarError,
    by_plain_name,
    empty_var_in,
    fill_text,
    look_up,
    names_in,
    plain_name,
    unreadable_advice,
    unreadable_placeholders,
)
from holodeck.errors import ConfigError

KEYS = tuple(Case.model_fields)
COMMON_WORDS = ("user", "history", "mocks", "fixture")
"""Keys that are like the names of columns in many data sets."""
_PLAIN_KEYS = frozenset(KEYS) - {"user", "history", "fixture"}
USUAL_NAMES = {
    "input": (
        *("question", "prompt", "user_input", "query", "user_query", "problem", "instruction", "inputs"),
        *("user_message", "messages"),
    ),
    "ground_truth": (
        *("answer", "answers", "expected_output", "expected", "expected_answer", "expected_response", "reference"),
        *("references", "reference_answer", "ideal", "target", "targets", "label", "gold", "gold_answer"),
        *("correct_answer", "correct_answers", "best_answer", "answer_key", "solution", "ground_truths"),
    ),
}
_OF_OTHER_TOOLS = re.compile(r"assert(s|ions?)?|__expected\w*|expected_tool(_calls?|s_?called)?|tools_expected")
_OWN_CHECKS = (
    *("ground_truth", "expected_tools", "evaluations", "also", "must_pass", "known_failure"),
    *("forbidden_tools", "tool_order", "max_tool_calls"),
)
_BY_LETTERS = {name.replace("_", ""): name for name in (*KEYS, *USUAL_NAMES["input"], *USUAL_NAMES["ground_truth"])}
_CONTEXT_NAMES = ("retrieved_contexts", "retrieval_contexts")
_CODE = re.compile(r"\S+\.py\b.*|[\w.]+:[^\W\d]\w*")
_MOST_LISTED = 300
MAPPING_ADVICE = "Say which is which, as in test_cases_file:"

Columns = Mapping[str, str]
"""Our name to the file's."""


def is_meant_as_a_check(name: str) -> bool:
    """Return whether a column is named like a check, ours or another tool's."""
    return _known_spelling(name) in _OWN_CHECKS or bool(_OF_OTHER_TOOLS.fullmatch(plain_name(name)))


def _known_spelling(name: str) -> str:
    """A table's header has lost its capitals, so `expectedOutput` goes by its letters alone."""
    return _BY_LETTERS.get(plain_name(name).replace("_", ""), plain_name(name))


def is_name_for(key: str, name: str) -> bool:
    """Return whether a column's name is a case's key, or a usual name for that key."""
    return _known_spelling(name) in (key, *USUAL_NAMES.get(key, ()))


def count_known(names: Sequence[str]) -> int:
    """How many of these are keys of a case, or usual names for one."""
    return len(set(map(_known_spelling, names)) & set(_BY_LETTERS.values()))


def is_by_position(columns: Columns | None) -> bool:
    """Return whether a mapping picks every column by its number."""
    return bool(columns) and all(name.isdecimal() for name in sources_of(columns or {}))


def sources_of(columns: Columns) -> Iterator[str]:
    """The names, positions and paths that a mapping reads."""
    for source in columns.values():
        if "{{" in source:
            yield from names_in(source)
        else:
            yield source


def example(found: Sequence[str], chosen: Columns | None = None) -> str:
    """The lines to write in the agent file, with the likeliest columns filled in."""
    guesses = {key: next(iter(_candidates(key, found)), "COLUMN") for key in USUAL_NAMES} | dict(chosen or {})
    written = {key: name if re.fullmatch(r"[-\w ]+", name) else json.dumps(name) for key, name in guesses.items()}
    pairs = ", ".join(f"{key}: {name}" for key, name in written.items())
    return f"{MAPPING_ADVICE} {{path: FILE, columns: {{{pairs}}}}}"


def listed(found: Sequence[str]) -> str:
    """Join column names for a message, truncating a long list."""
    return ", ".join(filter(None, found))[:_MOST_LISTED]


def usual_columns(
    found: Sequence[str], mapping: Columns, where: str, *, needs_truth: bool, has_user: bool
) -> dict[str, str]:
    """The columns that plainly are the input and the ground truth under other names.

    Beside a mapping or a column named `input`, one such as `expected` is only a var, unless the agent's checks need a
    ground truth.
    """
    used = set(map(plain_name, sources_of(mapping)))
    left = [name for name in found if plain_name(name) not in used]
    present = set(map(plain_name, [*mapping, *left]))
    has_input = bool(mapping) or not present.isdisjoint(("input", "turns")) or has_user
    wanted = []
    if not has_input:
        wanted.append("input")
    if "ground_truth" not in present and (needs_truth or not has_input):
        wanted.append("ground_truth")
    chosen: dict[str, str] = {}
    contexts = [name for name in left if plain_name(name) in _CONTEXT_NAMES]
    if contexts and "retrieval_context" not in present:
        chosen["retrieval_context"] = contexts[0]
    for key in wanted:
        candidates = _candidates(key, left)
        if len(candidates) == 1:
            chosen[key] = candidates[0]
        elif candidates:
            problem = f"{' and '.join(map(repr, candidates))} could each be the {key}"
            raise ConfigError(f"{where}: {problem}. Its columns are: {listed(found)}. {example(found, mapping)}.")
        elif key == "input":
            raise ConfigError(f"{where}: no column is named 'input'. {advice_without_input(found)}")
    return chosen


def advice_without_input(found: Sequence[str]) -> str:
    """Return the advice for a file in which no column is the input."""
    for name in found:
        if misspelling_of(plain_name(name)) == "input":
            return f"Did you mean 'input' for {name!r}?"
    return f"Its columns seem to be: {listed(found)}. {example(found)}."


def _candidates(key: str, found: Sequence[str]) -> list[str]:
    found = [name for name in found if not _OF_OTHER_TOOLS.fullmatch(plain_name(name))]
    named_so = [name for name in found if _known_spelling(name) in (key, f"{key}s")]
    return named_so or [name for name in found if _known_spelling(name) in USUAL_NAMES[key]]


@dataclass(frozen=True)
class Renaming:
    """Applies one mapping to each record of a file."""

    columns: Columns

    def check(self, records: Sequence[Map], found: Sequence[str], where: str) -> None:
        """Raise ConfigError for a mapping that cannot be applied.

        A column that no record has is a typo, and would leave every case without that part.
        """
        for placeholder in unreadable_placeholders("\n".join(self.columns.values())):
            raise ConfigError(f"{where}: in 'columns', {unreadable_advice(placeholder)} Rename the column.")
        for source in sources_of(self.columns):
            if source == "0" and is_by_position(self.columns):
                raise ConfigError(f"{where}: positions count from 1, so there is no column 0.")
            if records and not any(_has(record, source) for record in records):
                raise ConfigError(f"{where}: there is no column {source!r}. {suggest(source, list(found))}")

    def applied(self, record: Map, record_place: Place) -> Map:
        """Return the record with its columns renamed.

        A column that is mapped stays a var too, unless its name could be taken for a check or for a key of ours.
        """
        if not self.columns:
            return record
        values = by_plain_name(record)
        places = by_plain_name(record.places)
        renamed = Map()
        for key, source in self.columns.items():
            place = places.get(_head(source), record_place)
            try:
                renamed.put(key, _mapped(key, source, values), place)
            except MissingVarError as missing:
                is_half_a_path = key == "ground_truth" and values.get(_head(source))
                if key == "input" or "{{" in source or is_half_a_path:
                    raise ConfigError(f"{place}: this case has no {missing.args[0]!r}.") from None
        taken = set(map(plain_name, self.columns))
        used = set(map(plain_name, sources_of(self.columns)))
        used |= {head for head in map(_head, used) if head in KEYS or is_meant_as_a_check(head)}
        for key, value in record.items():
            name = plain_name(key)
            if name not in used and name not in taken:
                renamed.put(key, value, record.places[key])
            elif not is_meant_as_a_check(name) and self.columns.get(name) != key:
                renamed.put(f"vars.{key}", value, record.places[key])
        return renamed


def _mapped(key: str, source: str, values: Mapping[str, Any]) -> Any:
    """Raises MissingVarError, also for a check of which a part is empty. One that is all empty is not set."""
    if "{{" not in source:
        return look_up(source, values)
    text = fill_text(source, values)
    if is_meant_as_a_check(key) and text.strip():
        name = empty_var_in(source, values)
        if name:
            raise MissingVarError(name)
    return text


def _head(path: str) -> str:
    return plain_name(re.split(r"[.\[]", path)[0])


def _has(record: Map, source: str) -> bool:
    try:
        look_up(source, by_plain_name(record))
    except MissingVarError:
        return False
    return True


def with_vars(written: Map) -> Map:
    """Return the case with its unknown keys moved into `vars`. Raises ConfigError for a likely typo."""
    if _PLAIN_KEYS.issuperset(written):
        return written
    case = Map()
    own = Map()
    present = {plain_name(key) for key in written}
    for key, value in written.items():
        place = written.places[key]
        name = plain_name(key)
        if _is_plain_data(name, value):
            own.put(key, "" if value is None else value, place)
        elif name in KEYS and name not in case:
            case.put(name, value, place)
        elif name in KEYS:
            raise ConfigError(f"{place}: {name!r} is set twice. Keep one.")
        elif (meant := misspelling_of(name)) and meant not in present:
            raise misspelled(place, key, meant)
        else:
            own.put(key.removeprefix("vars."), "" if value is None else value, place)
    given = case.get("vars") or Map()
    if own and isinstance(given, Map):
        own.fill_from(given)
        case.put("vars", own, next(iter(own.places.values())))
    return case


def _is_plain_data(name: str, value: Any) -> bool:
    """Whether a column such as `user` or `story` holds the file's data, and so is no key of ours or typo for one."""
    key = misspelling_of(name) or name
    if key not in COMMON_WORDS or name == "mocks":  # Taken for a var, a mock would let the real tool run.
        return False
    if key == "history":
        return not (is_chat(value) and "role" in value[0])
    if key == "mocks":
        return not isinstance(value, dict)
    if key == "user":
        return not (is_simulated_user(value) or (isinstance(value, str) and ".py:" in value))
    return not (isinstance(value, str) and _CODE.fullmatch(value))


@functools.cache
def misspelling_of(name: str) -> str | None:
    """Return the key of a case that this name is likely a typo for, if any."""
    if name in KEYS or name.startswith("vars."):
        return None
    swapped = [key for key in KEYS if sorted(key) == sorted(name) and key[0] == name[0]]
    return next(iter(swapped or difflib.get_close_matches(name, KEYS, n=1, cutoff=0.8)), None)


def misspelled(place: Place, key: str, meant: str) -> ConfigError:
    """Return the error for a key that looks like a typo for `meant`."""
    return ConfigError(
        f"{place}: {key!r} is not known. Did you mean {meant!r}? If it is a var, call it 'vars.{key}', here or in "
        f"the 'columns' of test_cases_file."
    )
