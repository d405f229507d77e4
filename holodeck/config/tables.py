"""Rows under a header, from CSV or Excel, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

from holodeck.config.document import Place
from holodeck.config.limits import MAX_CELL_CHARACTERS, MAX_ROWS, MAX_VALUES
from holodeck.config.templates import plain_name
from holodeck.config.workbooks import ErrorCell, RoundedCell
from holodeck.errors import ConfigError

_DELIMITERS = "\t;,|"
"""In a tie the first wins: text is full of commas, and seldom of the others."""
_MOST_TITLE_ROWS = 30
_QUOTED = r' *"(?P<quoted>(?:[^"]++|"")*+)" *'
_QUOTED_CELL = re.compile(_QUOTED)
_WHOLE_LINE = re.compile(rf'(?:{_QUOTED}|(?P<bare>(?! *")[^\n]*+| *"[^"\n]*+"(?![,;\t|"])[^\n]++))(?:\n|\Z)')

Rows = Sequence[Sequence[str]]
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    file: Path
    rows: Rows
    header_row: int
    """Counted from 1, like every row here. 0 in a table that has none, whose columns are then named 1, 2 and so on."""
    sheet: str | None = None

    @property
    def columns(self) -> list[str]:
        if not self.header_row:
            return [str(position + 1) for position in range(max(map(len, self.rows), default=0))]
        return [plain_name(cell) for cell in self.rows[self.header_row - 1]]

    def place(self, row: int, column: str = "") -> Place:
        parts = [self.sheet and f"sheet {self.sheet}", f"row {row}", column and f"column {column}"]
        return Place(self.file, row, ", ".join(filter(None, parts)))

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that is not blank, with its number."""
        columns = self.columns
        if repeated := next((name for name, count in Counter(columns).items() if name and count > 1), None):
            raise ConfigError(f"{self.place(self.header_row, repeated)}: two columns have this name. Rename one.")
        for number, row in enumerate(self.rows[self.header_row :], self.header_row + 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or (self.header_row and _names(cells) == columns):  # Files joined end to end.
                continue
            record = dict.fromkeys(filter(None, columns), "")
            for position, cell in enumerate(cells):
                if position < len(columns) and columns[position]:
                    _refuse_if_damaged(row[position], self, number, columns[position])
                    record[columns[position]] = cell
                elif not position and "index" not in columns:  # A data frame's index has no header.
                    record |= {"index": cell} if cell and not cell.isdecimal() else {}
                elif cell and position:
                    raise ConfigError(
                        f"{self.place(number, str(position + 1))}: this value has no header. Add one, or put "
                        "double quotes around a cell that holds the separator."
                    )
            yield number, record


def _refuse_if_damaged(cell: str, table: Table, row: int, column: str) -> None:
    if isinstance(cell, ErrorCell):
        advice = "Fix its formula or, if you mean that text, type an apostrophe before it."
        raise ConfigError(f"{table.place(row, column)}: this cell holds the error {cell}. {advice}")
    if isinstance(cell, RoundedCell):
        advice = "Type it again with an apostrophe before it, which makes it text."
        raise ConfigError(f"{table.place(row, column)}: Excel kept only the first 15 digits of {cell}. {advice}")


def header_row(rows: Rows, is_header: IsHeader) -> int | None:
    """The first that fits, unless that is one word, as a title may be, and the next row fits too and is wider."""
    fitting = [number for number, row in enumerate(rows[:_MOST_TITLE_ROWS], 1) if is_header(_names(row))]
    widths = [sum(map(bool, rows[number - 1])) for number in fitting]
    if len(fitting) > 1 and widths[0] == 1 < widths[1] and not any(map(any, rows[fitting[0] : fitting[1] - 1])):
        return fitting[1]
    return fitting[0] if fitting else None


def _names(row: Sequence[str]) -> list[str]:
    """A row as a header. That of a file which was joined to another still has its byte-order mark."""
    return [plain_name(cell[:100].removeprefix("\ufeff")) for cell in row]


def csv_rows(text: str, file: Path, is_header: IsHeader, delimiter: str | None = None, *, strict: bool = True) -> Rows:
    """Split by whichever separator gives the widest header or, with no header, the most rows of one width."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    if told := re.match(r'"?sep=(.)"?\n', text):  # A line for Excel, which does not count it as a row.
        text, delimiter = text[told.end() :], delimiter or told[1]

    def reader(separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)

    def width(separator: str) -> tuple[bool, int]:
        with suppress(csv.Error):
            start = list(islice(reader(separator, False), _MOST_TITLE_ROWS))
            if number := header_row(start, is_header):
                return True, len(start[number - 1]) * 2 + (separator == ",")
            return False, max(Counter(len(row) for row in start if len(row) > 1).values(), default=0)
        return False, 0

    def records() -> Iterable[list[str]]:
        separator = delimiter or max(_DELIMITERS, key=width)
        has_header, double_width = width(separator)
        if has_header and double_width < 4:
            return _one_column(text)
        return (separator == "\t" and _tab_separated_lines(text)) or reader(separator, strict)

    rows: list[Sequence[str]] = []
    filled = widest = 0
    try:
        for row in records():
            if is_filled := any(row):
                filled, widest = filled + 1, max(widest, len(row))
            rows.append(row if is_filled else ())
            if filled * widest > MAX_VALUES or len(rows) > MAX_ROWS:
                most = f"{MAX_VALUES:,} cells and {MAX_ROWS:,} rows"
                raise ConfigError(f"{Place(file, 0, f'row {len(rows)}')}: a table may have {most}. Split it.")
    except csv.Error as error:
        raise ConfigError(
            f"{Place(file, 0, f'row {len(rows) + 1}')}: {error}. A cell that starts with a double quote must end "
            'with one, and write any inside it twice ("").'
        ) from None
    return rows


def _one_column(text: str) -> Iterator[list[str]]:
    """With one column, a separator separates nothing, and people type their commas without quotes."""
    position = 0
    while position < len(text):
        line = _WHOLE_LINE.match(text, position)
        if not line:
            raise csv.Error("a quoted cell is not closed, or has another beside it")
        yield [line["bare"] if line["quoted"] is None else line["quoted"].replace('""', '"')]
        position = line.end()


def _tab_separated_lines(text: str) -> Iterator[list[str]] | None:
    """If each line is a whole row, a quote need be nothing but a quote: many programs write TSV without quoting.

    None if the lines differ in width, as they do when a quoted cell spans several.
    """
    if '"' not in text or text.count("\t") > MAX_VALUES or text.count("\n") > MAX_ROWS:
        return None
    rows = [line.split("\t") for line in text.removesuffix("\n").split("\n")]
    widths = [len(row) for row in rows if any(row)]
    if len(set(dropwhile(lambda width: width == 1, widths))) != 1:  # A title has one cell.
        return None
    uses_quoting = all(_QUOTED_CELL.fullmatch(cell) for row in rows for cell in row if cell.lstrip().startswith('"'))

    def read(cell: str) -> str:
        quoted = _QUOTED_CELL.fullmatch(cell)
        return quoted["quoted"].replace('""', '"') if quoted and (uses_quoting or '""' in quoted["quoted"]) else cell

    return ([read(cell) for cell in row] for row in rows)
