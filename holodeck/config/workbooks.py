"""Excel workbooks, with each cell as the text that Excel shows."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from holodeck.errors import ConfigError, describe
from holodeck.extras import require_extra

_NUMBER_FORMAT = re.compile(r"([^0#]*)([#,]*[#0,]*0)(?:\.(0*)(#*))?([^0#E]*)")
_DATE_PART = re.compile(r"am/pm|y+|m+|d+|h+|s+", re.I)
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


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
    # Only the part for positive numbers, without colours, locales, quotes and padding.
    form = re.sub(r"\[\$([^-\]]*)[^\]]*\]", r"\1", cell.number_format.split(";")[0])
    form = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", form)
    if isinstance(value, int | float):
        return _number(value, form)
    if isinstance(value, date | time):
        return _date(value, form)
    return str(value).replace("_x000D_", "")


def _number(value: float, form: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not (parts := _NUMBER_FORMAT.fullmatch(form)):
        return f"{number:f}"
    before, whole, fixed, optional, after = parts.groups("")
    number *= 100 if "%" in after else 1
    if number.adjusted() < 15:
        number = number.quantize(Decimal(1).scaleb(-min(len(fixed + optional), 12)), ROUND_HALF_UP)
    digits, _, decimals = f"{abs(number):{',' if ',' in whole else ''}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(len(fixed), "0")
    text = digits.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")
    return f"{'-' if number < 0 else ''}{before}{text}{after}".strip()


def _date(value: date | time, form: str) -> str:
    moment = datetime.combine(date(1900, 1, 1), value) if isinstance(value, time) else value
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    if form in _LOCAL_DATES or not _DATE_PART.search(form):  # These follow the reader's own settings.
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
    hour = (moment.hour % 12 or 12) if "am/pm" in form.lower() else moment.hour

    def part(found: re.Match[str]) -> str:
        code = found[0].lower()
        names = {"am/pm": "%p", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
        is_minute = re.search(r"h\W*$", form[: found.start()], re.I) or re.match(r":s", form[found.end() :], re.I)
        numbers = {"y": moment.year, "m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
        if code in names:
            return moment.strftime(names[code])
        return str(numbers.get(code[0], moment.second)).zfill(min(len(code), 2))

    return _DATE_PART.sub(part, form)
