import re
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.manual import PAGES, ROOT, spans, tokens


def anchors(page):
    """As GitHub makes them."""
    headings = (text for token, text in pairwise(tokens(page)) if token.type == "heading_open")
    titles = ("".join(span.content for span in heading.children) for heading in headings)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def links(page):
    for token in (*tokens(page), *spans(page)):
        yield from filter(None, (token.attrGet("href"), token.attrGet("src")))
        if token.type in ("html_block", "html_inline"):
            yield from re.findall(r'(?:href|src|srcset)="([^"]+)"', token.content)


def resolves(page, link):
    if (url := urlsplit(link)).scheme:
        return True
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    if not (target.exists() and target.is_relative_to(ROOT.resolve())):
        return False
    return not url.fragment or target.suffix != ".md" or unquote(url.fragment) in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in dict.fromkeys(links(page)) if not resolves(page, link)] == []


def test_every_page_and_picture_can_be_reached_from_the_readme():
    reached = [(ROOT / "README.md").resolve()]
    for page in reached:
        if page.suffix == ".md" and page.is_file():
            reached += {(page.parent / unquote(urlsplit(link).path)).resolve() for link in links(page)} - set(reached)
    assert [path.name for path in ROOT.glob("docs/**/*.*") if path.resolve() not in reached] == []
