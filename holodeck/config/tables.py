"""Rows under a header, from CSV or Excel, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from holodeck.config.document import Place
from holodeck.config.limits import MAX_CELL_CHARACTERS, MAX_ROWS, MAX_VALUES
from holodeck.config.templates import plain_name
from holodeck.config.workbooks import ErrorCell
from holodeck.errors import ConfigError

_DELIMITERS = "\t;,|"
"""In a tie the first wins: text is full of commas, and seldom of the others."""
_MOST_TITLE_ROWS = 30

Rows = Sequence[Sequence[str]]
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    file: Path
    rows: Rows
    header_row: int
    """Counted from 1, like every row here."""
    sheet: str | None = None

    @property
    def columns(self) -> list[str]:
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
            if not any(cells) or _names(cells) == columns:  # Files joined end to end.
                continue
            record = dict.fromkeys(filter(None, columns), "")
            for position, cell in enumerate(cells):
                if position < len(columns) and columns[position]:
                    if isinstance(row[position], ErrorCell):
                        raise ConfigError(
                            f"{self.place(number, columns[position])}: this cell holds the error {cell}. Mend its "
                            "formula or, if you mean that text, type an apostrophe before it."
                        )
                    record[columns[position]] = cell
                elif cell and position:  # A first column with no header is a data frame's index.
                    raise ConfigError(
                        f"{self.place(number, str(position + 1))}: this value has no header. Add one, or put "
                        "double quotes around a cell that holds the separator."
                    )
            yield number, record


def header_row(rows: Rows, is_header: IsHeader) -> int | None:
    candidates = enumerate(rows[:_MOST_TITLE_ROWS], 1)
    return next((number for number, row in candidates if is_header(_names(row))), None)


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

    rows: list[Sequence[str]] = []
    filled = widest = 0
    try:
        for row in reader(delimiter or max(_DELIMITERS, key=width), strict):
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
