"""Documents as Markdown text. A ConfigError here does not name the file; the caller does."""

import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from holodeck.config.document import plain_text
from holodeck.config.extras import require_extra
from holodeck.config.limits import checked_archive
from holodeck.config.tables import split_csv
from holodeck.config.workbooks import cell_range, read_sheets
from holodeck.errors import ConfigError, describe

Pages = Sequence[int] | None

# python-docx's own `text` leaves out tracked insertions, content controls, text boxes and tables inside tables.
_WORD_BLOCKS = ".//*[self::w:p or self::w:tbl][not(ancestor::w:p or ancestor::w:tbl)]"
_WORD_TEXT = (
    ".//*[self::w:p or self::w:r][not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"
)
_WORD_MOST_COLUMNS = 63


class NoTextError(ConfigError):
    """A document that is only pictures."""


def pdf_text(content: bytes, pages: Pages, note: Callable[[str], None]) -> str:
    """Return the text of a PDF's pages, and note those that are only pictures. Raises NoTextError if none has text."""
    scanned = []

    def texts() -> Iterator[str]:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of every flaw that it works around.
        for number, page in _chosen(pypdf.PdfReader(io.BytesIO(content)).pages, pages, "page"):
            text = page.extract_text().strip()
            if not text and _has_a_picture(page):
                scanned.append(str(number))
            yield text

    text = _opened("PDF", lambda: "\n\n".join(texts()).strip())
    if not text:
        raise NoTextError("these pages hold no text, as in a scan. Run OCR on the file, or attach them as images.")
    if scanned:
        note(f"these pages hold only pictures, as in a scan, and are left out: {', '.join(scanned)}.")
    return text


def _has_a_picture(page: Any) -> bool:
    drawing = page.get_contents()
    return drawing is not None and any(operator in (b"Do", b"INLINE IMAGE") for _, operator in drawing.operations)


def word_text(content: bytes) -> str:
    """Return a Word document as Markdown, with its headings, lists and tables."""

    def text(element: Any) -> str:
        return "".join(part.text if part.tag.endswith("}r") else "\n" for part in element.xpath(_WORD_TEXT)).strip("\n")

    def rows(table: Any) -> Iterator[list[str]]:
        above: list[str] = []
        for row in table.xpath("./w:tr | ./w:sdt/w:sdtContent/w:tr"):
            cells = [""] * min(row.grid_before, _WORD_MOST_COLUMNS)
            for cell in row.xpath("./w:tc | ./w:sdt/w:sdtContent/w:tc"):
                is_continued = cell.vMerge == "continue" and len(cells) < len(above)
                cell_text = above[len(cells)] if is_continued else text(cell)
                cells += [cell_text] * min(cell.grid_span, _WORD_MOST_COLUMNS)
            yield cells
            above = cells

    def blocks() -> Iterator[str]:
        import docx

        document = docx.Document(checked_archive(content))
        styles = {style.style_id: style.name or "" for style in document.styles}
        for block in document.element.body.xpath(_WORD_BLOCKS):
            if block.tag.endswith("}tbl"):
                yield _table(rows(block))
                continue
            written = text(block)
            if written.strip():
                yield _markdown_prefix(styles.get(block.style, "")) + written

    return _opened(".docx", lambda: "\n\n".join(blocks()))


def _markdown_prefix(word_style: str) -> str:
    kind, _, level = word_style.partition(" ")
    if kind == "Title" or (kind == "Heading" and level in tuple("123456789")):
        return "#" * int(level or 1) + " "
    if kind == "List":
        return "- "
    return ""


def slides_text(content: bytes, pages: Pages = None) -> str:
    """Return a presentation's slides as Markdown, with their tables and speaker notes."""

    def shapes_text(shapes: Iterable[Any]) -> Iterator[str]:
        for shape in shapes:
            if hasattr(shape, "shapes"):
                yield from shapes_text(shape.shapes)
            elif getattr(shape, "has_table", False):
                yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
            elif shape.has_text_frame and shape.text_frame.text.strip():
                yield shape.text_frame.text.replace("\v", "\n")

    def blocks() -> Iterator[str]:
        import pptx

        for number, slide in _chosen(list(pptx.Presentation(checked_archive(content)).slides), pages, "slide"):
            yield f"## Slide {number}"
            yield from shapes_text(slide.shapes)
            if slide.has_notes_slide:
                notes = slide.notes_slide.notes_text_frame
                if notes and notes.text.strip():
                    yield f"Notes: {notes.text}"

    return _opened(".pptx", lambda: "\n\n".join(blocks()))


def workbook_text(content: bytes, sheet: str | None = None, area: str | None = None) -> str:
    """Return a workbook's sheets, or one sheet or range, as Markdown tables."""
    sheets = read_sheets(content, [sheet] if sheet else None, area)
    tables = {name: _table(rows) for name, rows in sheets.items()}
    if area and not any(tables.values()):
        raise ConfigError(f"the range {area} is empty.")
    return "\n\n".join(f"## {name}\n\n{table}" for name, table in tables.items())


def csv_text(content: bytes, file: Path, area: str | None = None) -> str:
    """Return a CSV file, or a range of it, as a Markdown table."""
    rows = split_csv(plain_text(content), file, strict=False)
    left, top, right, bottom = cell_range(area)
    return _table(row[(left or 1) - 1 : right] for row in rows[(top or 1) - 1 : bottom])


def _opened(kind: str, read: Callable[[], str]) -> str:
    require_extra("documents", "Document support")
    try:
        return read()
    except ConfigError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged or locked file.
        raise ConfigError(f"this cannot be read as a {kind} file ({describe(error)}).") from None


def _chosen(items: Sequence[Any], pages: Pages, noun: str) -> list[tuple[int, Any]]:
    if pages and max(pages) > len(items):
        raise ConfigError(f"there is no {noun} {max(pages)}; the last is {len(items)}.")
    return [(number, items[number - 1]) for number in pages or range(1, len(items) + 1)]


def _table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows if any(row)]
    if not cells:
        return ""
    width = max(map(len, cells))
    lines = [cells[0], ["---"] * width, *cells[1:]]
    padded = (line + [""] * (width - len(line)) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
