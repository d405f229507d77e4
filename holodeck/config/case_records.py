"""The records of a case file, under the file's own column names: YAML, JSON, JSON Lines, Parquet, CSV or Excel."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from holodeck.config import columns
from holodeck.config.document import Map, Place, Seq, Unquoted, display_path, read_text, read_yaml
from holodeck.config.extras import MissingExtraError
from holodeck.config.headers import HeaderFinder, looks_like_a_header
from holodeck.config.json_files import is_json_lines, json_lines, json_value
from holodeck.config.limits import MAX_DEPTH, TOO_DEEP, read_bytes
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.tables import Rows, Table, first_column_rows, split_csv
from holodeck.config.templates import value_at
from holodeck.config.workbooks import hidden_sheets, read_sheets
from holodeck.errors import ConfigError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_TABLES = (".csv", ".tsv", *_WORKBOOKS)
_OTHER_DATA = (".json", ".jsonl", ".ndjson", ".parquet")


@dataclass(frozen=True)
class Records:
    """The records that share their columns: a file's, or one sheet's."""

    where: str
    items: list[tuple[Any, Place]]
    is_table: bool = False
    """Every value is then a cell's text."""
    is_padded: bool = False
    """Each map then has the keys of all the others in its column, with null for those that it lacks."""
    note: str | None = None

    @cached_property
    def maps(self) -> list[Map]:
        """The records that are maps, as each valid one is."""
        return [record for record, _ in self.items if isinstance(record, Map)]

    @cached_property
    def names(self) -> list[str]:
        """The name of each column, in the order of first use."""
        return list(dict.fromkeys(name for record in self.maps for name in record))


def is_yaml(file: Path) -> bool:
    """Return whether a case file is read as YAML, as any is whose suffix names no other format."""
    return file.suffix.lower() not in (*_TABLES, *_OTHER_DATA)


def read_records(file: Path, source: CaseSource) -> list[Records]:
    """Read a case file, as one set of records or one for each sheet."""
    suffix = file.suffix.lower()
    if source.key and suffix != ".json" and not is_yaml(file):
        raise ConfigError(f"{display_path(file)}: 'key' is for JSON and YAML files. Remove it from test_cases_file.")
    if source.sheets and suffix not in _WORKBOOKS:
        raise ConfigError(f"{display_path(file)}: 'sheets' is for Excel workbooks. Remove it from test_cases_file.")
    if suffix in _WORKBOOKS:
        return _from_workbook(file, source)
    if suffix in _TABLES:
        return _from_sheets(file, {None: _csv_rows(file, source)}, source)
    items = [(_by_position(record, place), place) for record, place in _documents(file, suffix, source.key)]
    return [Records(display_path(file), items, is_padded=suffix == ".parquet")]


def as_document(value: Any, place: Place, depth: int = 0) -> Any:
    """Convert plain data to a document in which everything stands at one place."""
    if depth > MAX_DEPTH:
        raise ConfigError(f"{place}: {TOO_DEEP}")
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        entries = Map()
        for key, item in value.items():
            entries[key] = as_document(item, place, depth + 1)
        entries.places = dict.fromkeys(value, place)
        return entries
    if isinstance(value, list):
        items = Seq()
        for item in value:
            items.add(as_document(item, place, depth + 1), place)
        return items
    if isinstance(value, bool | int | float):
        return Unquoted(json.dumps(value))
    return value


def _documents(file: Path, suffix: str, key: str | None) -> Iterable[tuple[Any, Place]]:
    if is_yaml(file):
        cases = _list_in(read_yaml(file), file, key)
        return zip(cases, cases.places, strict=True)
    records: Iterable[tuple[Any, Place]]
    if suffix == ".parquet":
        from holodeck.config.parquet import parquet_rows

        records = parquet_rows(_naming_errors(file, lambda: read_bytes(file)), file)
    else:
        records = _json_records(read_text(file), file, key)
    return ((as_document(record, place), place) for record, place in records)


def _json_records(text: str, file: Path, key: str | None) -> Iterable[tuple[Any, Place]]:
    if file.suffix.lower() != ".json" or (not key and is_json_lines(text)):
        return json_lines(text, file)
    cases = _list_in(json_value(text, Place(file, 1)), file, key)
    return ((case, Place(file, number, f"case {number}")) for number, case in enumerate(cases, 1))


def _list_in(content: Any, file: Path, key: str | None) -> Any:
    cases = content
    if key or isinstance(content, dict):
        try:
            cases = value_at(content, key or "test_cases")
        except LookupError:
            cases = None
    if not isinstance(cases, list):
        problem = "this file must hold a list of cases, at the top level or under 'test_cases'"
        if key:
            problem = f"there is no list at {key!r}"
        raise ConfigError(f"{Place(file, 1)}: {problem}.{_where_the_lists_are(content)}")
    if isinstance(content, dict):
        for name in content:
            if columns.is_meant_as_a_check(name) or name == "defaultTest":
                raise ConfigError(f"{Place(file, 1)}: nothing reads {name!r} here. Put such checks in the agent file.")
    return cases


def _is_by_column(content: dict[str, Any]) -> bool:
    """As pandas writes JSON by default: for each column, a map from the row's number."""
    return all(isinstance(column, dict) and "0" in column for column in content.values())


def _where_the_lists_are(content: Any) -> str:
    if not isinstance(content, dict):
        return ""
    lists = [name for name, value in content.items() if isinstance(value, list)]
    if lists:
        example = f"test_cases_file: {{path: FILE, key: {lists[0]}}}"
        return f" It has lists under: {columns.listed(lists)}. Name one, as in {example}."
    if _is_by_column(content):
        return ' A data frame must be written with orient="records".'
    return ""


def _by_position(record: Any, place: Place) -> Any:
    """A record that is a list has columns without names."""
    if not isinstance(record, Seq):
        return record
    return as_document({str(position): item for position, item in enumerate(record, 1)}, place)


def _naming_errors(file: Path, read: Callable[[], Any]) -> Any:
    """Call `read`, and put the file's name before any ConfigError that it raises."""
    try:
        return read()
    except MissingExtraError:
        raise
    except ConfigError as error:
        raise ConfigError(f"{display_path(file)}: {error}") from None


def _from_workbook(file: Path, source: CaseSource) -> list[Records]:
    content = _naming_errors(file, lambda: read_bytes(file))
    found = _from_sheets(file, _naming_errors(file, lambda: read_sheets(content, source.sheets)), source)
    if not source.sheets:
        for name in hidden_sheets(content):
            found.append(Records(display_path(file), [], note=f"the sheet {name!r} is hidden, and is not read."))
    return found


def _csv_rows(file: Path, source: CaseSource) -> Rows:
    text = read_text(file)
    mapping = source.columns or {}
    if not columns.is_by_position(mapping):
        return split_csv(text, file, HeaderFinder.for_mapping(mapping).find)
    if file.suffix.lower() == ".tsv":
        return split_csv(text, file, delimiter="\t")
    if set(columns.sources_of(mapping)) == {"1"}:
        return first_column_rows(text, file)
    return split_csv(text, file)


def _from_sheets(file: Path, sheets: dict[str | None, Rows], source: CaseSource) -> list[Records]:
    filled = {name: rows for name, rows in sheets.items() if any(cell.strip() for row in rows for cell in row)}
    found = []
    for name, rows in filled.items():
        sheet = name if len(sheets) > 1 else None
        where = display_path(file)
        if sheet:
            where += f", sheet {sheet}"
        header = _header(rows, source, where, can_choose_sheets=len(filled) > 1)
        table = Table(file, rows, header, sheet)
        found.append(Records(where, list(_table_records(table)), is_table=True))
    return found


def _header(rows: Rows, source: CaseSource, where: str, *, can_choose_sheets: bool) -> int:
    """The header's row, or 0 in a file whose columns go by their positions."""
    first = next(row for row in rows if any(row))
    mapping = source.columns or {}
    if columns.is_by_position(mapping):
        if looks_like_a_header(first, mapping):
            advice = f"{columns.example(first)}. If its first row is a case, add a header above it."
            raise ConfigError(f"{where}: this file has a header, so name its columns. {advice}")
        return 0
    finder = HeaderFinder.for_mapping(mapping)
    number = finder.find(rows)
    if number:
        rival = finder.rival(rows, number)
        if rival:
            advice = f"Remove the rows above row {rival}, or keep row {number} as the header"
            example = columns.example(rows[number - 1])
            raise ConfigError(f"{where}: rows {number} and {rival} could each be the header. {advice}. {example}.")
        return number
    widest = max(rows[:5], key=lambda row: sum(map(bool, row)))
    if not any(widest):
        widest = first
    advice = columns.advice_without_input(widest)
    if can_choose_sheets:
        advice += " If this sheet holds no cases, name those that do under 'sheets' there."
    else:
        advice += " If it has no header, give positions, as in columns: {input: 1, ground_truth: 2}."
    wanted = next(columns.sources_of(mapping), "input")
    raise ConfigError(f"{where}: no row is a header with a column named {wanted!r}. {advice}")


def _table_records(table: Table) -> Iterator[tuple[Map, Place]]:
    for row, cells in table.records():
        record = Map()
        for column, cell in cells.items():
            record.put(column, cell, table.place(row, column))
        yield record, table.place(row)
