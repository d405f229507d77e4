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

from holodeck.config.document import Place, display_path
from holodeck.config.limits import MAX_CELL_CHARACTERS, MAX_ROWS, MAX_VALUES
from holodeck.config.templates import plain_name
from holodeck.config.workbooks import ErrorCell, RoundedCell
from holodeck.errors import ConfigError

_DELIMITERS = "\t;,|"
"""In a tie the first wins: text is full of commas, and seldom of the others."""
_MOST_TITLE_ROWS = 30
_SENTENCE = re.compile(r"[.?!]$|\w \w+ \w+ \w")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n')
"""A line for Excel, which does not count it as a row."""
_PUNCTUATION = re.compile(r"(?<![?\0])[,;|] |(?<=\d),(?=\d{3}(?!\d))|\([^()\t]*\)|\[[^\[\]\t]*\]")
"""Separators as a sentence has them: before a space, between thousands, or inside brackets."""
_QUOTED = r' *"(?P<quoted>(?:[^"]++|"")*+)" *'
_QUOTED_CELL = re.compile(_QUOTED)
_WHOLE_QUOTED_CELL = re.compile(rf"(?<![^\n{_DELIMITERS}]){_QUOTED}(?![^\n{_DELIMITERS}])")
_WHOLE_LINE = re.compile(rf'(?:{_QUOTED}|(?P<bare>(?! *")[^\n]*+| *"[^"\n]*+"(?![,;\t|"])[^\n]++))(?:\n|\Z)')

Rows = Sequence[Sequence[str]]
IsHeader = Callable[[list[str]], bool]
FindHeader = Callable[[Rows], int | None]


@dataclass(frozen=True)
class Table:
    """The rows of a CSV file or a sheet, and which of them is the header."""

    file: Path
    rows: Rows
    header_row: int
    """Counted from 1, like every row here. 0 in a table that has none, whose columns are then named 1, 2 and so on."""
    sheet: str | None = None

    @property
    def columns(self) -> list[str]:
        """The plain name of each column, which is empty for one with no header."""
        if not self.header_row:
            return [str(position + 1) for position in range(max(map(len, self.rows), default=0))]
        return [plain_name(cell) for cell in self.rows[self.header_row - 1]]

    def place(self, row: int, column: str = "") -> Place:
        """Return the place of a row, or of one of its cells."""
        within = f"row {row}"
        if self.sheet:
            within = f"sheet {self.sheet}, {within}"
        if column:
            within += f", column {column}"
        return Place(self.file, row, within)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that is not blank, with its number."""
        columns = self.columns
        if not self.header_row and self.file.suffix.lower() in (".csv", ".tsv"):
            self._refuse_uneven_rows()
        for name, count in Counter(columns).items():
            if name and count > 1:
                raise ConfigError(f"{self.place(self.header_row, name)}: two columns have this name. Rename one.")
        for number, row in enumerate(self.rows[self.header_row :], self.header_row + 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or (self.header_row and header_names(cells) == columns):  # Files joined end to end.
                continue
            record = dict.fromkeys(filter(None, columns), "")
            for position, cell in enumerate(cells):
                if position < len(columns) and columns[position]:
                    _refuse_if_damaged(row[position], self, number, columns[position])
                    record[columns[position]] = cell
                elif not position and "index" not in columns:  # A data frame's index has no header.
                    if cell and not cell.isdecimal():
                        record["index"] = cell
                elif cell and position:
                    raise ConfigError(
                        f"{self.place(number, str(position + 1))}: this value has no header. Add one, or put "
                        "double quotes around a cell that holds the separator."
                    )
            yield number, record

    def _refuse_uneven_rows(self) -> None:
        """With no header, only the other rows show that a separator in a text has shifted this row's cells."""
        widths = {number: len(row) for number, row in enumerate(self.rows, 1) if any(row)}
        usual = Counter(widths.values()).most_common(1)[0][0]
        odd = next((number for number, width in widths.items() if width != usual), None)
        if odd:
            raise ConfigError(
                f"{self.place(odd)}: this row has {widths[odd]} cells, and others have {usual}. Put double quotes "
                "around a cell that holds the separator."
            )


def _refuse_if_damaged(cell: str, table: Table, row: int, column: str) -> None:
    if isinstance(cell, ErrorCell):
        advice = "Fix its formula or, if you mean that text, type an apostrophe before it."
        raise ConfigError(f"{table.place(row, column)}: this cell holds the error {cell}. {advice}")
    if isinstance(cell, RoundedCell):
        advice = "Type it again with an apostrophe before it, which makes it text."
        raise ConfigError(f"{table.place(row, column)}: Excel kept only the first 15 digits of {cell}. {advice}")


def header_row(rows: Rows, is_header: IsHeader) -> int | None:
    """Return the number of the first row that can be the header, if any can."""
    return next(iter(possible_headers(rows, is_header)), None)


def possible_headers(rows: Rows, is_header: IsHeader) -> list[int]:
    """The rows that fit. One that holds a sentence is data, if it stands under a row as wide or under one that fits.

    One word that fits is a title, if the next row fits as well and is wider.
    """
    start = [(number, row) for number, row in enumerate(rows[:_MOST_TITLE_ROWS], 1) if any(row)]
    widths = [sum(map(bool, row)) for _, row in start]
    fits = [is_header(header_names(row)) for _, row in start]
    found: list[int] = []
    for index, (number, row) in enumerate(start):
        is_under_data = bool(found) or any(width >= widths[index] > 1 for width in widths[:index])
        is_a_title = widths[index] == 1 and fits[index + 1 : index + 2] == [True] and widths[index + 1] > 1
        if fits[index] and not is_a_title and not (is_under_data and has_a_sentence(row)):
            found.append(number)
    return found


def has_a_sentence(row: Sequence[str]) -> bool:
    """Return whether a cell of the row reads as a sentence, which a header's would not."""
    return any(map(_SENTENCE.search, row))


def header_names(row: Sequence[str]) -> list[str]:
    """A row as a header. That of a file which was joined to another still has its byte-order mark."""
    return [plain_name(cell[:100].removeprefix("\ufeff")) for cell in row]


def split_csv(
    text: str, file: Path, find_header: FindHeader | None = None, delimiter: str | None = None, *, strict: bool = True
) -> Rows:
    """Split by whichever separator gives the widest header or, with no header, the most rows of one width."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    separator_line = _SEPARATOR_LINE.match(text)
    if separator_line:
        text = text[separator_line.end() :]
        delimiter = delimiter or separator_line[1]

    def reader(separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)

    def width(separator: str) -> tuple[bool, int]:
        with suppress(csv.Error):
            start = list(islice(reader(separator, False), _MOST_TITLE_ROWS))
            if find_header and start and (number := find_header(start)):
                return True, len(start[number - 1]) * 2 + (separator == ",")
            return False, max(Counter(len(row) for row in start if len(row) > 1).values(), default=0)
        return False, 0

    def records() -> Iterable[list[str]]:
        separator = delimiter or max(_DELIMITERS, key=width)
        has_header, double_width = width(separator)
        if has_header and double_width < 4:
            return _one_column(text)
        if separator == "\t":
            lines = _tab_separated_lines(text)
            if lines is not None:
                return lines
        return reader(separator, strict)

    return _collect_rows(records, file)


def _collect_rows(records: Callable[[], Iterable[list[str]]], file: Path) -> Rows:
    """Read all rows, within the limits on a table's size."""
    rows: list[Sequence[str]] = []
    filled = widest = 0
    try:
        for row in records():
            if any(row):
                filled += 1
                widest = max(widest, len(row))
                rows.append(row)
            else:
                rows.append(())
            if filled * widest > MAX_VALUES or len(rows) > MAX_ROWS:
                most = f"{MAX_VALUES:,} cells and {MAX_ROWS:,} rows"
                raise ConfigError(f"{Place(file, 0, f'row {len(rows)}')}: a table may have {most}. Split it.")
    except csv.Error as error:
        raise ConfigError(
            f"{Place(file, 0, f'row {len(rows) + 1}')}: {error}. A cell that starts with a double quote must end "
            'with one, and write any inside it twice ("").'
        ) from None
    return rows


def first_column_rows(text: str, file: Path) -> Rows:
    """Split a file with no header, of which only the first column is used. It may have no other."""
    if _SEPARATOR_LINE.match(text):
        return split_csv(text, file)
    lines = [line.strip(" ") for line in _WHOLE_QUOTED_CELL.sub("\0", text).split("\n") if line.strip()]
    without_prose = [_PUNCTUATION.sub(lambda found: " " * len(found[0]), line) for line in lines]
    for separator in _DELIMITERS:
        ends = [line.find(separator) for line in without_prose]
        if lines and -1 not in ends and ends == [line.find(separator) for line in lines]:
            return split_csv(text, file, delimiter=separator)
    for separator in _DELIMITERS:
        if any(separator in line for line in without_prose) or _splits_evenly(lines, separator):
            raise ConfigError(
                f"{display_path(file)}: {separator!r} may separate columns here, or be part of an input. "
                f"Put double quotes around each input that holds it, or add a header."
            )
    return split_csv(text, file, lambda _: 1, "\0")


def _splits_evenly(lines: list[str], separator: str) -> bool:
    """As `France, Paris` above `Italy, Rome` does. What ends in a question is no answer, though."""
    counts = {line.count(separator) for line in lines}
    return len(counts) == 1 and 0 not in counts and not any(line.endswith("?") for line in lines)


def _one_column(text: str) -> Iterator[list[str]]:
    """With one column, a separator separates nothing, and people type their commas without quotes."""
    position = 0
    while position < len(text):
        line = _WHOLE_LINE.match(text, position)
        if not line:
            raise csv.Error("a quoted cell is not closed, or has another beside it")
        if line["quoted"] is None:
            yield [line["bare"]]
        else:
            yield [line["quoted"].replace('""', '"')]
        position = line.end()


def _is_quoted_across_lines(text: str) -> bool:
    try:
        rows = [row for row in csv.reader(io.StringIO(text), delimiter="\t", strict=True) if row]
    except csv.Error:
        return False
    return len(set(map(len, rows))) == 1 and any("\n" in cell for row in rows for cell in row)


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
    if _is_quoted_across_lines(text):
        return None
    uses_quoting = all(_QUOTED_CELL.fullmatch(cell) for row in rows for cell in row if cell.lstrip().startswith('"'))

    def read(cell: str) -> str:
        quoted = _QUOTED_CELL.fullmatch(cell)
        if quoted and (uses_quoting or '""' in quoted["quoted"]):
            return quoted["quoted"].replace('""', '"')
        return cell

    return ([read(cell) for cell in row] for row in rows)
