"""The pages of the manual, taken apart."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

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


def blocks(*languages, pages=PAGES):
    return [
        Block(page, token.map[0] + 1, token.info.strip(), token.content)
        for page in pages
        for token in tokens(page)
        if token.type == "fence" and token.info.strip() in languages
    ]


def spans(page):
    """The links, pictures, code and words within its paragraphs, headings and tables."""
    return [span for token in tokens(page) for span in token.children or ()]
