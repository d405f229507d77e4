"""Excel workbooks, with each cell as the text that Excel shows."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from holodeck.config.cell_formats import formatted
from holodeck.config.extras import require_extra
from holodeck.config.limits import MAX_FILE_BYTES, MAX_ROWS, MAX_VALUES, checked_archive
from holodeck.errors import ConfigError, describe

_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROUNDED_ID = re.compile(r"[1-9]\d{11}(?!000)\d{3}0+")


class ErrorCell(str):
    """A formula's error, such as #DIV/0!."""

    __slots__ = ()


class RoundedCell(str):
    """A whole number of over 15 digits, of which Excel has turned the last into zeros."""

    __slots__ = ()


def read_sheets(
    content: bytes, sheets: Sequence[str] | None = None, area: str | None = None
) -> dict[str, list[list[str]]]:
    """The rows of the named sheets, or of each visible one. `area` is a range such as A1:E100."""
    require_extra("documents", "Excel support")
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which are not read.
            # Otherwise openpyxl makes an object for each cell of a merged range, which may be the whole sheet.
            book = openpyxl.load_workbook(checked_archive(content), read_only=True, data_only=True)
            titles = [each.title for each in book.worksheets]
            missing = [sheet for sheet in sheets or () if sheet not in titles]
            if missing:
                raise ConfigError(f"there is no sheet {missing[0]!r}. Choose from: {', '.join(titles)}.")
            visible = [each.title for each in book.worksheets if each.sheet_state == "visible"]
            chosen = [book[title] for title in sheets or visible]
            budget = _SizeBudget()
            return {each.title: list(_rows(each, area, budget)) for each in chosen}
    except ConfigError:
        raise
    except Exception as error:
        raise ConfigError(f"this is not an .xlsx workbook ({describe(error)}). Save it again as one.") from None


def hidden_sheets(content: bytes) -> list[str]:
    """Return the names of the hidden sheets in a workbook that `read_sheets` has read."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, suppress(KeyError):
        sheets = fromstring(archive.read("xl/workbook.xml")).iter(f"{_XML}sheet")
        return [sheet.get("name", "") for sheet in sheets if sheet.get("state") == "hidden"]
    return []


def cell_range(area: str | None) -> tuple[int | None, ...]:
    """Return a range's left, top, right and bottom, counted from 1. None leaves a side open."""
    if area is None:
        return None, None, None, None
    require_extra("documents", "Excel support")
    from openpyxl.utils import range_boundaries

    try:
        return range_boundaries(area)
    except ValueError:
        raise ConfigError(f"{area!r} is not a range such as A1:E100.") from None


@dataclass
class _SizeBudget:
    """What the rest of a workbook may still hold."""

    cells: int = MAX_VALUES
    characters: int = MAX_FILE_BYTES
    """A text is stored once, however many cells show it."""


@dataclass
class _SheetScan:
    """What openpyxl's streaming reader does not tell."""

    bottom: int = 0
    right: int = 0
    """How far the values reach. A sheet's stated size may be wrong, and counts cells that only have a format."""
    merged_down_to: dict[tuple[int, int], int] = field(default_factory=dict)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)


def _scan(sheet: Any) -> _SheetScan:
    from openpyxl.utils import range_boundaries

    found = _SheetScan()
    row = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == f"{_XML}row":
                row = int(element.get("r", row + 1))
                _scan_row(element, row, found)
                element.clear()
            elif element.tag == f"{_XML}mergeCell":
                left, top, _, bottom = range_boundaries(element.get("ref", ""))
                found.merged_down_to[top or 1, left or 1] = bottom or MAX_ROWS
    return found


def _scan_row(cells: Element, row: int, found: _SheetScan) -> None:
    from openpyxl.utils import coordinate_to_tuple

    column = 0
    for cell in cells:
        name = cell.get("r")
        if name:
            _, column = coordinate_to_tuple(name)
        else:
            column += 1
        if len(cell):
            found.bottom = max(found.bottom, row)
            found.right = max(found.right, column)
        # A formula that gives empty text has the type of a text; one never calculated has none.
        is_formula = cell.find(f"{_XML}f") is not None
        if is_formula and not cell.findtext(f"{_XML}v") and cell.get("t", "n") == "n":
            found.uncalculated.add((row, column))


def _rows(sheet: Any, area: str | None, budget: _SizeBudget) -> Iterator[list[str]]:
    from openpyxl.utils import get_column_letter

    found = _scan(sheet)
    left, top, right, bottom = cell_range(area)
    left = left or 1
    top = top or 1
    right = min(right or found.right, found.right)
    bottom = min(bottom or found.bottom, found.bottom)
    if right < left or bottom < top:
        return
    budget.cells -= right * bottom
    if budget.cells < 0 or bottom > MAX_ROWS:
        raise ConfigError(
            f"sheet {sheet.title!r} reaches to {get_column_letter(right)}{bottom}, and a workbook may span "
            f"{MAX_VALUES:,} cells. Delete any stray value, or split it."
        )
    for row, column in sorted(found.uncalculated):
        if top <= row <= bottom and left <= column <= right:
            raise ConfigError(
                f"cell {get_column_letter(column)}{row} of sheet {sheet.title!r} holds a formula that was never "
                "calculated. Open the workbook in a spreadsheet program and save it."
            )
    carried: dict[int, tuple[int, str]] = {}  # A cell merged down over several rows belongs to each of them.
    for row, cells in enumerate(sheet.iter_rows(1, bottom, left, right), 1):
        texts = []
        for column, cell in enumerate(cells, left):
            if (row, column) in found.merged_down_to:
                carried[column] = found.merged_down_to[row, column], _shown(cell)
            last, text = carried.get(column, (0, ""))
            texts.append(text if row <= last else _shown(cell))
        if row >= top:
            budget.characters -= sum(map(len, texts))
            if budget.characters < 0:
                raise ConfigError(f"its cells hold over {MAX_FILE_BYTES // 1024**2} MB of text. Split it.")
            yield texts


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float | date | time | timedelta):
        text = formatted(value, cell.number_format)
        if _ROUNDED_ID.fullmatch(text):
            return RoundedCell(text)
        return text
    if cell.data_type == "e":
        return ErrorCell(value)
    # Excel spells a control character as _x000D_. That one only doubles a line end.
    return re.sub("_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), str(value).replace("_x000D_", ""))
