"""The pages of the manual, taken apart."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
VARYING = (
    r"\d{4}-\d\d-\d\d[T ]\d\d[-:]\d\d(?:[-:]\d\d(?:\.\d+)?)?Z?",
    r"\b\d[\d.,]* ?m?s\b",
    r"(?<=key=)[\w-]+",
    r"(?<=http://)[\w.-]+:\d+",
)
"""What differs from run to run: timestamps, durations, keys, and a server's host and port."""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str
    title: str | None = None
    """The file that it is in the page's session, from `title=NAME` after its language."""

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def file(self):
        """The file that it is, if its first line is a comment that starts with the name."""
        found = re.match(r"# ([\w/-]+\.(?:py|ya?ml))\b", self.text)
        return found and found[1]


def data(text):
    """By libyaml, as the loader reads it."""
    return yaml.load(text, yaml.CSafeLoader)


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


@cache
def every_block(page):
    found = []
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            language, _, title = token.info.strip().partition(" title=")
            found.append(Block(page, token.map[0] + 1, language, token.content, title or None))
    return found


def blocks(*languages, pages=PAGES):
    """Without the files of a session, which the session tests."""
    return [block for page in pages for block in every_block(page) if block.language in languages and not block.title]


def example(page_name, words):
    """The one block of a page that has these words. test_examples.py takes a call of this for the block's test."""
    found = [block for page in PAGES if page.name == page_name for block in every_block(page) if words in block.text]
    assert len(found) == 1, f"{len(found)} blocks of {page_name} have {words!r}"
    return found[0]


def assert_shows(shown, printed):
    """A page shows what was printed, apart from spacing and VARYING. `...` stands for any text, or any lines."""
    parts = [re.escape(part.strip()) for part in _steady(shown).split("...")]
    assert re.fullmatch(".*?".join(parts), _steady(printed)), f"The page shows:\n{shown}\nThe output is:\n{printed}"


def _steady(text):
    for pattern in VARYING:
        text = re.sub(pattern, "*", text)
    return " ".join(text.split())


def spans(page):
    """The links, pictures, code and words within its paragraphs, headings and tables."""
    return [span for token in tokens(page) for span in token.children or ()]
