"""Rows under a header, from CSV or Excel, as people and spreadsheets save them."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from holodeck.config.document import Place
from holodeck.config.templates import plain_name
from holodeck.errors import ConfigError

MAX_CELL_CHARACTERS = 10_000_000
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
        if repeated := next((name for name in columns if name and columns.count(name) > 1), None):
            raise ConfigError(f"{self.place(self.header_row, repeated)}: two columns have this name. Rename one.")
        for number, row in enumerate(self.rows[self.header_row :], self.header_row + 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or [plain_name(cell[:100]) for cell in cells] == columns:  # Files joined end to end.
                continue
            record = dict.fromkeys(filter(None, columns), "")
            for position, cell in enumerate(cells):
                if position < len(columns) and columns[position]:
                    record[columns[position]] = cell
                elif cell and position:  # A first column with no header is a data frame's index.
                    raise ConfigError(
                        f"{self.place(number, str(position + 1))}: this value has no header. Add one, or put "
                        "double quotes around a cell that holds the separator."
                    )
            yield number, record


def header_row(rows: Rows, is_header: IsHeader) -> int | None:
    candidates = enumerate(rows[:_MOST_TITLE_ROWS], 1)
    return next((number for number, row in candidates if is_header([plain_name(c[:100]) for c in row])), None)


def csv_rows(text: str, file: Path, is_header: IsHeader, delimiter: str | None = None, *, strict: bool = True) -> Rows:
    """Split by whichever separator gives the widest header or, with no header, the most rows of one width."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)

    def reader(separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)

    def width(separator: str) -> tuple[bool, int]:
        with suppress(csv.Error):
            start = list(islice(reader(separator, False), _MOST_TITLE_ROWS))
            if number := header_row(start, is_header):
                return True, len(start[number - 1]) * 2 + (separator == ",")
            return False, max(Counter(len(row) for row in start if len(row) > 1).values(), default=0)
        return False, 0

    rows: list[list[str]] = []
    try:
        for row in reader(delimiter or max(_DELIMITERS, key=width), strict):
            rows.append(row)
    except csv.Error as error:
        raise ConfigError(
            f"{Place(file, 0, f'row {len(rows) + 1}')}: {error}. A cell that starts with a double quote must end "
            'with one, and write any inside it twice ("").'
        ) from None
    return rows
