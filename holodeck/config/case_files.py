"""Read `test_cases_file`: YAML, JSON, JSON Lines, CSV or Excel."""

import ast
import difflib
import functools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from holodeck.config.document import Map, Place, Seq, Unquoted, parse_yaml, read_text, read_yaml, shown
from holodeck.config.json_files import json_lines, json_value
from holodeck.config.limits import MAX_DEPTH, TOO_DEEP, read_bytes
from holodeck.config.schema.cases import Case
from holodeck.config.tables import Rows, Table, csv_rows, header_row
from holodeck.config.templates import plain_name
from holodeck.config.workbooks import read_sheets
from holodeck.errors import ConfigError
from holodeck.extras import MissingExtraError

_KEYS = tuple(Case.model_fields)
_LIST_COLUMNS = ("expected_tools", "tags", "retrieval_context", "files", "evaluations", "also", "turns", "vars")
_FILE_TYPES = {
    "pdf": "pdf",
    "csv": "csv",
    "xlsx": "excel",
    "docx": "word",
    "pptx": "powerpoint",
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp"), "image"),
}


def is_yaml(file: Path) -> bool:
    return file.suffix.lower() not in _READERS


def read_cases(file: Path) -> Seq:
    cases = Seq()
    for case, place in _READERS.get(file.suffix.lower(), _from_yaml)(file):
        cases.add(_without_blanks(_with_vars(case)) if isinstance(case, Map) else case, place)
    if not cases and file.suffix.lower() != ".json" and not is_yaml(file):  # Those two can say so, with [].
        raise ConfigError(f"{shown(file)}: this file holds no cases. If it was exported, export it again.")
    return cases


def _without_blanks(case: Map) -> Map:
    """Null and empty text are what an empty cell becomes when a table is exported."""
    for key in [key for key, value in case.items() if value in (None, "") and key != "input"]:
        del case[key]
    return case


def _with_vars(written: Map) -> Map:
    """Keys that a case does not have become its vars, unless they look like a slip for one that it has."""
    if written.keys() <= Case.model_fields.keys():
        return written
    case, own = Map(), Map()
    present = {plain_name(key) for key in written}
    for key, value in written.items():
        place, name = written.places[key], plain_name(key)
        if name in _KEYS and name not in case:
            case.put(name, value, place)
        elif name in _KEYS:
            raise ConfigError(f"{place}: {name!r} is set twice. Keep one.")
        elif (meant := _misspelling_of(name)) and meant not in present:
            raise _misspelled(place, key, meant)
        else:
            own.put(key.removeprefix("vars."), "" if value is None else value, place)
    if own and isinstance(given := case.get("vars") or Map(), Map):
        own.fill_from(given)
        case.put("vars", own, next(iter(own.places.values())))
    return case


@functools.cache
def _misspelling_of(name: str) -> str | None:
    if name in _KEYS or name.startswith("vars."):
        return None
    swapped = [key for key in _KEYS if sorted(key) == sorted(name) and key[0] == name[0]]
    return next(iter(swapped or difflib.get_close_matches(name, _KEYS, n=1, cutoff=0.8)), None)


def _misspelled(place: Place, key: str, meant: str) -> ConfigError:
    return ConfigError(f"{place}: {key!r} is not known. Did you mean {meant!r}? If it is a var, call it 'vars.{key}'.")


def _listed(content: Any, file: Path) -> Any:
    cases = content.get("test_cases") if isinstance(content, dict) else content
    if not isinstance(cases, list):
        raise ConfigError(f"{Place(file, 1)}: this file must hold a list of cases, bare or under 'test_cases'.")
    return cases


def _from_yaml(file: Path) -> Iterator[tuple[Any, Place]]:
    cases = _listed(read_yaml(file), file)
    return zip(cases, cases.places, strict=True)


def _from_json(file: Path) -> Iterator[tuple[Any, Place]]:
    for number, case in enumerate(_listed(json_value(read_text(file), Place(file, 1)), file), 1):
        place = Place(file, number, f"case {number}")
        yield _placed(case, place), place


def _from_json_lines(file: Path) -> Iterator[tuple[Any, Place]]:
    return ((_placed(case, place), place) for case, place in json_lines(read_text(file), file))


def _placed(value: Any, place: Place, depth: int = 0) -> Any:
    """Plain data as a document in which everything stands at one place."""
    if depth > MAX_DEPTH:
        raise ConfigError(f"{place}: {TOO_DEEP}")
    if isinstance(value, dict):
        entries = Map()
        for key, item in value.items():
            entries.put(key, _placed(item, place, depth + 1), place)
        return entries
    if isinstance(value, list):
        items = Seq()
        for item in value:
            items.add(_placed(item, place, depth + 1), place)
        return items
    return Unquoted(json.dumps(value)) if isinstance(value, bool) else value


def _is_header(columns: list[str]) -> bool:
    return "input" in columns or "turns" in columns


def _from_csv(file: Path) -> Iterator[tuple[Any, Place]]:
    return _from_tables(file, {None: csv_rows(read_text(file), file, _is_header)})


def _from_workbook(file: Path) -> Iterator[tuple[Any, Place]]:
    try:
        sheets: dict[str | None, Rows] = {**read_sheets(read_bytes(file))}  # type: ignore[dict-item]
    except MissingExtraError:
        raise
    except ConfigError as error:
        raise ConfigError(f"{shown(file)}: {error}") from None
    return _from_tables(file, sheets)


def _from_tables(file: Path, sheets: dict[str | None, Rows]) -> Iterator[tuple[Any, Place]]:
    """Every sheet with a header holds cases."""
    headers = {sheet: header_row(rows, _is_header) for sheet, rows in sheets.items()}
    if not any(any(row) for rows in sheets.values() for row in rows):
        return
    if not any(headers.values()):
        widest = max((row for rows in sheets.values() for row in rows[:5]), key=lambda r: sum(map(bool, r)), default=[])
        slip = next((cell for cell in widest if _misspelling_of(plain_name(cell)) == "input"), None)
        found = f"Did you mean 'input' for {slip!r}?" if slip else f"Its columns seem to be: {', '.join(widest)[:200]}."
        raise ConfigError(f"{shown(file)}: no row is a header with a column named 'input'. {found}")
    for sheet, header in headers.items():
        if header:
            yield from _from_table(Table(file, sheets[sheet], header, sheet if len(sheets) > 1 else None))


def _from_table(table: Table) -> Iterator[tuple[Any, Place]]:
    for column in filter(None, table.columns):
        if (meant := _misspelling_of(column)) and meant not in table.columns:
            raise _misspelled(table.place(table.header_row, column), column, meant)
    for row, record in table.records():
        if not record.get("input") and not record.get("turns"):
            raise ConfigError(f"{table.place(row, 'input')}: this cell is empty. Fill it in, or remove the row.")
        case = Map()
        for column, cell in record.items():
            if cell or column not in _KEYS:
                place = table.place(row, column)
                case.put(
                    column, _placed(_list_in(cell, column, place), place) if column in _LIST_COLUMNS else cell, place
                )
        yield case, table.place(row)


def _list_in(cell: str, column: str, place: Place) -> Any:
    """A cell for a list holds JSON or YAML, or just the names, the path or the text."""
    if column == "retrieval_context":
        if cell.startswith("['"):  # As pandas writes a list.
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return json_value(json.dumps(ast.literal_eval(cell)), place)
        return json_value(cell, place) if re.match(r'\[\s*["\]]', cell) else [cell]
    if cell[0] in "[{":
        try:
            value = parse_yaml(cell, place.file, takes_aliases=False)  # Or each cell could expand to a whole file.
        except ConfigError:
            value = json_value(cell, place)
        return [value] if isinstance(value, dict) and column != "vars" else value
    items = [item.strip() for item in re.split(r"[;,\n]", cell) if item.strip()]
    if column == "files":
        kinds = [_FILE_TYPES.get(item.rpartition(".")[2].lower(), "text") for item in items]
        return [
            {"type": kind, "url" if "://" in item else "path": item} for item, kind in zip(items, kinds, strict=True)
        ]
    return items


_READERS = {
    ".json": _from_json,
    ".jsonl": _from_json_lines,
    ".ndjson": _from_json_lines,
    ".csv": _from_csv,
    ".tsv": _from_csv,
    ".xlsx": _from_workbook,
    ".xlsm": _from_workbook,
    ".xls": _from_workbook,
}
