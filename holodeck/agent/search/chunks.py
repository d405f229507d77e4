"""Cut documents into the pieces that a search returns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from holodeck.agent import documents
from holodeck.agent.search.sources import SourceFile
from holodeck.config.document import plain_text
from holodeck.config.schema.tools import HierarchicalDocumentTool, VectorstoreTool

CHARACTERS_PER_TOKEN = 4
DEFAULT_CHUNK_TOKENS = 512

_FIRST_CLAUSE_DEPTH = 7
"""Numbered clauses rank below Markdown's six levels of headings."""
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_CLAUSES = (r"\([a-z]{1,2}\)\s", r"\(\d+\)\s", r"\([A-Z]\)\s")
_NUMBERED = (r"\d+\.?\s+[A-Z]", r"\d+\.\d+\.?\s", r"\d+\.\d+\.\d+\.?\s")
# Lines that act as headings in each kind of document, outermost first.
_DOMAINS = {
    "us_legislative": (
        r"TITLE\s+[IVXLC\d]+",
        r"Subtitle\s+[A-Z]",
        r"CHAPTER\s+\d+",
        r"(SEC\.|SECTION|§)\s*\d+",
        *_CLAUSES,
    ),
    "au_legislative": (
        r"Chapter\s+\d+",
        r"Part\s+[IVXLC\d]+",
        r"Division\s+\d+",
        r"\d+[A-Z]*\s+[A-Z]",
        *_CLAUSES[1::-1],
    ),
    "academic": _NUMBERED,
    "technical": _NUMBERED,
    "legal_contract": (r"(ARTICLE|Article)\s+[IVXLC\d]+", r"(Section\s+)?\d+\.\d*\s", *_CLAUSES[:2]),
}


@dataclass(frozen=True)
class Chunk:
    """A piece of a document, or one record."""

    source: str
    text: str
    section: str = ""
    """The headings above it."""
    fields: dict[str, str] = field(default_factory=dict)
    """A record's id and meta fields."""
    document: str = field(default="", repr=False, compare=False)
    start: int = field(default=0, compare=False)
    """Where it is in the document."""

    @property
    def searched(self) -> str:
        """The text that is indexed, under its headings."""
        if self.section:
            return f"{self.section}\n{self.text}"
        return self.text


def document_chunks(
    file: SourceFile, tool: VectorstoreTool | HierarchicalDocumentTool, note: Callable[[str], None]
) -> Iterator[Chunk]:
    """Yield a document's chunks, cut as the tool is configured."""
    if file.suffix == ".pdf":
        text = documents.pdf_text(file.content, None, lambda problem: note(f"{file.name}: {problem}"))
    elif file.suffix == ".docx":
        text = documents.word_text(file.content)
    else:
        text = plain_text(file.content)
    sections = [("", text)]
    if isinstance(tool, VectorstoreTool):
        tokens = tool.chunk_size or DEFAULT_CHUNK_TOKENS
    else:
        tokens = tool.max_chunk_tokens
        if tool.chunking_strategy == "structure":
            sections = list(_sections(text, tool))
    start = 0
    for section, body in sections:
        for piece in split(body, tokens * CHARACTERS_PER_TOKEN, (tool.chunk_overlap or 0) * CHARACTERS_PER_TOKEN):
            start = max(start, text.find(piece, start))  # From the top each time, the work would be quadratic.
            yield Chunk(file.name, piece, section, document=text, start=start)


def split(text: str, size: int, overlap: int) -> Iterator[str]:
    """Yield pieces of at most `size` characters, each ending at the strongest break in its second half."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            end = _strongest_break(text, start + size // 2, end)
        piece = text[start:end].strip()
        if piece:
            yield piece
        # The overlap starts at a word, and is small enough that the pieces move on.
        shared = 0
        if end < len(text):
            shared = min(overlap, (end - start) // 2)
        start = end - shared
        space = text.find(" ", start, end)
        if space >= 0:
            start = space + 1


def _strongest_break(text: str, start: int, end: int) -> int:
    for mark in _BREAKS:
        position = text.rfind(mark, start, end)
        if position >= 0:
            return position + len(mark)
    return end


def _sections(text: str, tool: HierarchicalDocumentTool) -> Iterator[tuple[str, str]]:
    """Yield each section's path of headings, and its text."""
    clauses = _DOMAINS.get(tool.document_domain, ())[: tool.max_subsection_depth]
    headings: dict[int, str] = {}
    lines: list[str] = []
    is_code = False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            is_code = not is_code
        heading = None if is_code else _heading(line, clauses)
        if heading:
            depth, title = heading
            body = "\n".join(lines)
            if headings and depth <= max(headings) and not body.strip():  # A heading is all it says.
                body = headings[max(headings)]
            yield " > ".join(headings.values()), body
            headings = {level: above for level, above in headings.items() if level < depth}
            headings[depth] = title
            lines = []
            if depth < _FIRST_CLAUSE_DEPTH:  # Only a numbered clause is text as well as a heading.
                continue
        lines.append(line)
    body = "\n".join(lines).strip()
    if headings and not body:
        body = headings[max(headings)]
    yield " > ".join(headings.values()), body


def _heading(line: str, clauses: Sequence[str]) -> tuple[int, str] | None:
    """Return the depth and title of a Markdown heading or a numbered clause, or None for any other line."""
    markdown = re.match(r"(#{1,6})\s+(\S.*)", line)
    if markdown:
        return len(markdown[1]), markdown[2].strip()
    for depth, clause in enumerate(clauses, _FIRST_CLAUSE_DEPTH):
        if re.match(clause, line.strip()):
            return depth, line.strip()[:80]
    return None
