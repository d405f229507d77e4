"""Read `test_cases_file` into cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from holodeck.config import columns
from holodeck.config.case_records import Records, as_document, is_yaml, read_records
from holodeck.config.document import Map, Place, Seq, display_path
from holodeck.config.list_cells import LIST_COLUMNS, chat_in, is_simulated_user, list_in
from holodeck.config.schema.base import read_switch
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.templates import plain_name
from holodeck.errors import ConfigError


class CasesRead(NamedTuple):
    """The cases of one file, and how they were read."""

    cases: Seq
    notes: list[str]
    """Each column that was taken for the input or the ground truth by its name, and each sheet that was left out."""


def read_cases(file: Path, source: CaseSource, *, needs_truth: bool) -> CasesRead:
    """Read the cases in one file, with its columns renamed to the keys of a case.

    `needs_truth` says whether one of the agent's own evaluations reads a ground truth.
    """
    read = CasesRead(Seq(), [])
    for records in read_records(file, source):
        add_cases(read, records, source.columns or {}, needs_truth=needs_truth)
    if not read.cases and file.suffix.lower() != ".json" and not is_yaml(file):  # Those two can say so, with [].
        raise ConfigError(f"{display_path(file)}: this file holds no cases. If it was exported, export it again.")
    return read


def add_cases(read: CasesRead, records: Records, mapping: columns.Columns, *, needs_truth: bool) -> None:
    """Add records to those that have been read, with their columns renamed to the keys of a case."""
    if records.note:
        read.notes.append(f"{records.where}: {records.note}")
    if records.maps:
        has_user = _has_user(records)
        usual = columns.usual_columns(records.names, mapping, records.where, needs_truth=needs_truth, has_user=has_user)
        read.notes.extend(
            f"{records.where}: the column {name!r} is used as the {key}, and is also available as a var."
            for key, name in usual.items()
        )
        mapping = {**mapping, **usual}
        _require_input(mapping, records)
    for case, place in _cases(records, mapping):
        read.cases.add(case, place)


def _has_user(records: Records) -> bool:
    return "user" in records.names and any(is_simulated_user(record.get("user")) for record in records.maps)


def _require_input(mapping: columns.Columns, records: Records) -> None:
    names = set(map(plain_name, [*mapping, *records.names]))
    if names.isdisjoint(("input", "turns")) and "user" not in mapping and not _has_user(records):
        advice = f"Its columns are: {columns.listed(records.names)}. {columns.example(records.names, mapping)}."
        raise ConfigError(f"{records.where}: 'columns' does not say which is the input. {advice}")


def _cases(records: Records, mapping: columns.Columns) -> Iterator[tuple[object, Place]]:
    renaming = columns.Renaming(mapping)
    renaming.check(records.maps, records.names, records.where)
    for record, place in records.items:
        if not isinstance(record, Map):
            yield record, place  # The schema says what is wrong with it.
            continue
        case = renaming.applied(record, place)
        if records.is_padded:
            case = _without_padding(case)
        parts = case.get("input")
        if isinstance(parts, Map) and parts:
            mapped = f"{{path: FILE, columns: {{input: input.{next(iter(parts))}}}}}"
            raise ConfigError(f"{place}: this input is a map. Name the part to ask, as in test_cases_file: {mapped}.")
        if records.is_table:
            case = _from_cells(case, place)
        yield _with_turns(_without_blanks(columns.with_vars(case))), place


def _from_cells(row: Map, place: Place) -> Map:
    has_user = is_simulated_user(row.get("user"))
    if not (row.get("input") or row.get("turns") or has_user):
        raise ConfigError(f"{row.places.get('input', place)}: this cell is empty. Fill it in, or remove the row.")
    case = Map()
    for column, cell in row.items():
        at = row.places[column]
        if isinstance(cell, str) and cell and (column in LIST_COLUMNS or (column == "user" and has_user)):
            case.put(column, as_document(list_in(cell, column, at), at), at)
        elif isinstance(cell, str) and cell and column in ("input", "history"):
            case.put(column, as_document(chat_in(cell, at), at), at)
        elif cell != "" or column not in columns.KEYS or column in columns.COMMON_WORDS:
            case.put(column, as_document(cell, at), at)
    return case


def _without_padding(record: Map) -> Map:
    """In our own keys, a null stands for one that only other rows set. In a ground truth or a var, it is data."""
    case = Map()
    for key, value in record.items():
        is_data = plain_name(key) not in columns.KEYS or plain_name(key) == "ground_truth"
        if not is_data:
            value = _without_nulls(value, plain_name(key))
        case.put(key, value, record.places[key])
    return case


def _without_nulls(value: Any, within: str) -> Any:
    if isinstance(value, Seq):
        items = Seq()
        for item, place in zip(value, value.places, strict=True):
            items.add(_without_nulls(item, within), place)
        return items
    if not isinstance(value, Map):
        return value
    entries = Map()
    for key, item in value.items():
        if item is None:
            continue
        is_data = (
            within == "vars"
            or key in ("ground_truth", "returns", "result")
            or (key == "value" and read_switch(value.get("json")))
        )
        if not is_data:
            item = _without_nulls(item, key)
        entries.put(key, item, value.places[key])
    return entries


def _without_blanks(case: Map) -> Map:
    """Null and empty text are what an empty cell becomes when a table is exported."""
    needs_input = not (case.get("turns") or case.get("user"))
    blanks = [key for key, value in case.items() if value in (None, "") and not (key == "input" and needs_input)]
    for key in blanks:
        del case[key]
    return case


def _with_turns(case: Map) -> Map:
    """A data set may list a conversation as the user's messages alone, and their ground truths beside them."""
    turns = case.get("turns")
    if isinstance(turns, Seq) and all(isinstance(turn, str) for turn in turns):
        made = [{"input": turn} for turn in turns]
        truths = case.get("ground_truth")
        if isinstance(truths, list) and len(truths) == len(turns):
            del case["ground_truth"]
            for turn, truth in zip(made, truths, strict=True):
                if truth:
                    turn["ground_truth"] = truth
        case["turns"] = as_document(made, case.places["turns"])
    return case
