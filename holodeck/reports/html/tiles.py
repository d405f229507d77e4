"""A dashboard's data as HTML."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from holodeck.errors import describe
from holodeck.reports.html import charts, tile_tables, tile_views
from holodeck.reports.html.tags import Child, Html, Linker, group_heading, join, muted, tag
from holodeck.reports.tile_words import coverage
from holodeck.tiles.scope import Data

log = logging.getLogger(__name__)

FindRunsFile = Callable[[str, str | None], Path | None]
"""From a run's id and a stored name to where that file is."""

_VIEWS: dict[str, Callable[[Data, Linker], Child]] = {
    "bars": charts.bars,
    "lines": charts.lines,
    "dots": charts.dots,
    "table": tile_tables.value_table,
    "grid": tile_tables.outcome_grid,
    "number": tile_views.number,
    "word": tile_views.word,
    "queue": tile_views.queue,
    "list": tile_views.case_list,
    "run": tile_views.run_summary,
    "note": tile_views.note,
    "buttons": tile_views.buttons,
}
"""The kinds of tile share these few ways of drawing, and `outputs`, which also reads files."""


@dataclass(frozen=True)
class TileDrawer:
    """Draws tiles, with links to the runs and attempts behind them."""

    href: Linker
    find_file: FindRunsFile

    def board(self, data: Data) -> Html:
        """Draw every tile, under the heading of its group."""
        numbered = [{**tile, "number": number} for number, tile in enumerate(data["tiles"], 1)]
        return join(
            [group_heading(title), tag("div", "hd-tiles", map(self.tile, tiles))]
            for title, tiles in groupby(numbered, key=lambda tile: tile["group"])
        )

    def tile(self, tile: Data, tools: Child = None, **attributes: str) -> Html:
        """Draw one tile, with the editor's `tools` above its title."""
        try:
            body = join(self._body(tile))
        except Exception as error:  # One tile must not take the page down.
            log.warning("the %s tile could not be drawn: %s", tile["kind"], describe(error))
            body = muted("This tile could not be drawn.")
        classes = f"hd-tile hd-span-{tile['width']}"
        title = tag("h3", "", tile["title"])
        return tag("section", classes, tools, title, _coverage(tile), body, data_kind=tile["kind"], **attributes)

    def _body(self, tile: Data) -> Iterator[Child]:
        data = tile["data"]
        if data is None:
            yield tag("p", "hd-hint", muted(tile["message"]))
            return
        for part in data.get("parts") or [{"name": None, "data": data}]:
            if part["name"]:
                yield tag("h4", "", part["name"])
            place = {"width": tile["width"], "tile": str(tile["number"]), "part": part["name"]}
            if tile["view"] == "outputs":
                yield tile_views.outputs(part["data"], self.href, self.find_file)
            else:
                yield _VIEWS[tile["view"]]({**part["data"], **place}, self.href)
        for name in data.get("broken_parts", ()):
            yield [tag("h4", "", name), tag("p", "hd-broken", "! Every attempt broke.")]


def _coverage(tile: Data) -> Child:
    phrases = coverage(tile["covers"])
    if not phrases:
        return None
    return tag("small", "hd-covers", " · ".join(phrases))
