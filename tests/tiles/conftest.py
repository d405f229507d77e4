"""Run files and reviews written by hand, and the tiles that a block makes of them."""

import html
import json
import re
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from holodeck.config.loader import load_agent
from holodeck.reports.html.tiles import TileDrawer
from holodeck.runs.indexing import entry_of
from holodeck.runs.reviews import Review, Reviews
from holodeck.runs.store import read_head, read_run
from holodeck.tiles.block import read_dashboard
from holodeck.tiles.board import View, board
from holodeck.tiles.scope import Sources
from tests.support.histories import AGENT, START, result, write_run

CRITERIA = """{
  quality: {scale: 5}, style: {scale: 5}, correct: {yes_no: true}, mistake: {choices: [none, slip, lie]}}"""


def attempt(case, outcome="p", *, ms=100, scores=None, metrics=None, flags=(), tries=(), **more):
    """A flag is "name:kind:message", a try is (ms, metrics), and a metric is a number or a list of them."""
    outcome = {"p": "passed", "f": "failed", "b": "broken"}[outcome]
    recorded = [
        {"name": name, "value": value, "unit": "ms"}
        for name, values in (metrics or {}).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return result(case, outcome, scores or {}) | {
        "case_id": case,
        "case_hash": "same",
        "outcome": outcome,
        "broken_by": None if outcome != "broken" else "evaluation" if scores else "agent",
        "answer_time_ms": ms,
        "metrics": recorded,
        "flags": [dict(zip(("name", "kind", "message"), flag.split(":"), strict=False)) for flag in flags],
        "tries": [{"step": "agent", "error": "timed out", "duration_ms": t, "metrics": m} for t, m in tries],
        **more,
    }


def _href(page, /, **changes):
    return f"{page}?{urlencode({name: value for name, value in changes.items() if value})}"


def _text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


@dataclass
class History:
    folder: Path
    criteria: str | None = None
    runs: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    attempt = staticmethod(attempt)

    def run(self, attempts, *, model="small", params=None, **metadata):
        """Runs are named r0, r1 and so on, a day apart. In a text such as "pf.b", a letter is case c0, c1, ..."""
        if isinstance(attempts, str):
            attempts = [attempt(f"c{n}", letter) for n, letter in enumerate(attempts) if letter != "."]
        path = write_run(self.folder, attempts, hour=24 * len(self.runs), model=model)
        document = json.loads(path.read_bytes()) | {"schema_version": 1}
        document["metadata"] |= {"params": {"model": model, **(params or {})}, "setup_hash": model, **metadata}
        path = path.rename(self.folder / f"r{len(self.runs)}.json")
        path.write_text(json.dumps(document), encoding="utf-8")
        self.runs.append(entry_of(path.stem, read_head(path)))

    def review(self, run, case, reviewer="Ann", **answers):
        self.reviews.append(Review(run=run, case=case, reviewer=reviewer, answers=answers))

    def load(self, block="{}"):
        """The dashboard, and what its tiles read."""
        review = f"review: {self.criteria}\n" if self.criteria else ""
        path = self.folder / "agent.yaml"
        path.write_text(f"{AGENT}dashboard: {block}\n{review}presets: {{Quick: {{repeat: 2}}}}\n", encoding="utf-8")
        file = load_agent(path)
        sources = Sources(
            self.runs,
            lambda run: read_run(self.folder / f"{run.id}.json"),
            Reviews(self.reviews),
            file.agent.review or {},
        )
        return read_dashboard(file), sources

    def board(self, block, **view):
        """As seen an hour after the last run."""
        now = START + timedelta(days=len(self.runs) - 1, hours=1)
        return json.loads(json.dumps(board(*self.load(block), View(**view, now=now)), allow_nan=False))

    def drawn(self, fields, **view):
        """A tile's text, and the query of each of its links, by the link's text or else its title."""
        drawer = TileDrawer(_href, lambda *_: None)
        markup = drawer.board(self.board(f"{{tiles: [{{{fields}}}]}}", **view))
        assert "could not be" not in markup
        links = []
        for attributes, content in re.findall(r"<a( [^>]*)>(.*?)</a>", markup):
            values = {name: html.unescape(value) for name, value in re.findall(r'(\w+)="(.*?)"', attributes)}
            name = _text(content) if len(_text(content)) > 1 else values.get("title", _text(content))
            links.append((name, dict(parse_qsl(urlsplit(values["href"]).query))))
        return _text(markup), links

    def tile(self, fields, **view):
        (tile,) = self.board(f"{{tiles: [{{{fields}}}]}}", **view)["tiles"]
        assert "could not be computed" not in (tile["message"] or "")
        return tile

    def data(self, fields, **view):
        return self.tile(fields, **view)["data"]

    def series(self, fields, **view):
        return {each["name"]: [p["value"] for p in each["points"]] for each in self.data(fields, **view)["series"]}

    def bars(self, fields, **view):
        return {bar["run"]: tuple(bar["counts"].values()) for bar in self.data(fields, **view)["runs"]}

    def table(self, fields, key="value"):
        return [(row["name"], *(cell[key] for cell in row["cells"])) for row in self.data(fields)["rows"]]

    def items(self, fields, *keys):
        return [tuple(item[key] for key in keys) for item in self.data(fields)["items"]]


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


@pytest.fixture
def reviewed(tmp_path):
    """A history whose agent declares review criteria."""
    return History(tmp_path, CRITERIA)
