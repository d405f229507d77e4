"""Cut documents into the pieces that a search returns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from holodeck.agent import documents
from holodeck.agent.search.sources import SourceFile
from holodeck.config.document import plain_text
from holodeck.config.schema.tools import HierarchicalDocumentTool, VectorstoreTool

CHARACTERS_PER_TOKEN = 4
DEFAULT_CHUNK_TOKENS = 512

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
        return f"{self.section}\n{self.text}" if self.section else self.text


def document_chunks(file: SourceFile, tool: VectorstoreTool | HierarchicalDocumentTool) -> Iterator[Chunk]:
    readers = {".pdf": documents.pdf_text, ".docx": documents.word_text}
    text = readers.get(file.suffix, plain_text)(file.content)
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
    """Pieces of at most `size` characters, each ending at the strongest break in its second half."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            breaks = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, start + size // 2, end)) >= 0)
            end = next(breaks, end)
        if piece := text[start:end].strip():
            yield piece
        # The overlap starts at a word, and is small enough that the pieces move on.
        shared = min(overlap, (end - start) // 2) if end < len(text) else 0
        start = text.find(" ", end - shared, end) + 1 or end - shared


def _sections(text: str, tool: HierarchicalDocumentTool) -> Iterator[tuple[str, str]]:
    clauses = _DOMAINS.get(tool.document_domain, ())[: tool.max_subsection_depth]
    headings: dict[int, str] = {}
    lines: list[str] = []
    is_code = False
    for line in text.split("\n"):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        marked = None if is_code else re.match(r"(#{1,6})\s+(\S.*)", line)
        depth = next((7 + n for n, clause in enumerate(clauses) if not is_code and re.match(clause, line.strip())), 0)
        if depth := len(marked[1]) if marked else depth:
            is_bare = headings and depth <= max(headings) and not "".join(lines).strip()  # A heading is all it says.
            yield " > ".join(headings.values()), headings[max(headings)] if is_bare else "\n".join(lines)
            title = marked[2].strip() if marked else line.strip()[:80]
            headings = {level: above for level, above in headings.items() if level < depth} | {depth: title}
            lines = []
        if not marked:  # A numbered clause is text as well as a heading.
            lines.append(line)
    yield " > ".join(headings.values()), "\n".join(lines).strip() or headings.get(max(headings, default=0), "")
