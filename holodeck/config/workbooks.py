"""Excel workbooks, with each cell as the text that Excel shows."""

import io
import warnings
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import Any

from holodeck.config.cell_formats import formatted
from holodeck.errors import ConfigError, describe
from holodeck.extras import require_extra


def read_sheets(content: bytes, sheet: str | None = None, area: str | None = None) -> dict[str, list[list[str]]]:
    """The rows of the named sheet, or of each visible one. `area` is a range such as A1:E100."""
    require_extra("documents", "Excel support")
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which are not read.
            values, formulas = (openpyxl.load_workbook(io.BytesIO(content), data_only=only) for only in (True, False))
    except Exception as error:
        raise ConfigError(f"this is not an .xlsx workbook ({describe(error)}). Save it again as one.") from None
    if sheet is not None and sheet not in values.sheetnames:
        raise ConfigError(f"there is no sheet {sheet!r}. Choose from: {', '.join(values.sheetnames)}.")
    chosen = [values[sheet]] if sheet else [each for each in values.worksheets if each.sheet_state == "visible"]
    return {each.title: list(_rows(each, formulas[each.title], area)) for each in chosen}


def cell_range(area: str | None) -> tuple[int | None, ...]:
    """Left, top, right and bottom, counted from 1. None leaves a side open."""
    if area is None:
        return None, None, None, None
    require_extra("documents", "Excel support")
    from openpyxl.utils import range_boundaries

    try:
        return range_boundaries(area)
    except ValueError:
        raise ConfigError(f"{area!r} is not a range such as A1:E100.") from None


def _rows(sheet: Any, formulas: Any, area: str | None) -> Iterator[list[str]]:
    left, top, right, bottom = cell_range(area)
    # A cell merged down over several rows belongs to each of them.
    merged = {
        (row, block.min_col): sheet.cell(block.min_row, block.min_col)
        for block in sheet.merged_cells.ranges
        for row in range(block.min_row, min(block.max_row, sheet.max_row) + 1)
    }
    right, bottom = min(right or sheet.max_column, sheet.max_column), min(bottom or sheet.max_row, sheet.max_row)
    for row in sheet.iter_rows(top, bottom, left, right):
        for cell in row:
            # A formula that gives empty text is stored with the type of a text; one never calculated has none.
            if cell.value is None and cell.data_type == "n" and formulas.cell(cell.row, cell.column).data_type == "f":
                raise ConfigError(
                    f"cell {cell.coordinate} of sheet {sheet.title!r} holds a formula that was never calculated. "
                    "Open the workbook in a spreadsheet program and save it."
                )
        yield [_shown(merged.get((cell.row, cell.column), cell)) for cell in row]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float | date | time | timedelta):
        return formatted(value, cell.number_format)
    return str(value).replace("_x000D_", "")
