"""A dashboard's data as HTML. The kinds of tile share these few ways of drawing."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import urlencode

from holodeck.config.prompt import NO_PROMPT
from holodeck.errors import describe
from holodeck.reports import formatting, verdicts
from holodeck.reports.html import charts
from holodeck.reports.html.outputs import picture
from holodeck.reports.html.tags import (
    Child,
    Html,
    Linker,
    badge,
    chip,
    group_heading,
    join,
    link,
    muted,
    scroller,
    tab_stop,
    table,
    tag,
)
from holodeck.reports.html.values import code
from holodeck.runs.metadata import moment
from holodeck.tiles.scope import Data

log = logging.getLogger(__name__)

_MOST_ROWS = 30
_COLUMNS_PER_WIDTH = 10


@dataclass(frozen=True)
class TileDrawer:
    href: Linker
    find_file: Callable[[str, str | None], Path | None]
    """From a run's id and a stored name."""

    def board(self, data: Data) -> Html:
        numbered = [{**tile, "number": number} for number, tile in enumerate(data["tiles"], 1)]
        return join(
            [group_heading(title), tag("div", "hd-tiles", map(self.tile, tiles))]
            for title, tiles in groupby(numbered, key=lambda tile: tile["group"])
        )

    def tile(self, tile: Data, tools: Child = None, **attributes: str) -> Html:
        try:
            body = join(self._body(tile))
        except Exception as error:  # One tile must not take the page down.
            log.warning("the %s tile could not be drawn: %s", tile["kind"], describe(error))
            body = muted("This tile could not be drawn.")
        classes = f"hd-tile hd-span-{tile['width']}"
        return tag("section", classes, tools, tag("h3", "", tile["title"]), body, data_kind=tile["kind"], **attributes)

    def _body(self, tile: Data) -> Iterator[Child]:
        if (data := tile["data"]) is None:
            yield tag("p", "hd-hint", muted(tile["message"]))
            return
        for part in data.get("parts") or [{"name": None, "data": data}]:
            yield part["name"] and tag("h4", "", part["name"])
            place = {"width": tile["width"], "tile": str(tile["number"]), "part": part["name"]}
            if chart := {"bars": charts.bars, "lines": charts.lines, "dots": charts.dots}.get(tile["view"]):
                yield chart(part["data"], self.href)
            else:
                yield getattr(self, f"_{tile['view']}")({**part["data"], **place})

    def _to(self, item: Data) -> str:
        return self.href("Explorer", run=item["run"], case=item.get("case"), repeat=str(item.get("repeat", "")))

    def _big(self, text: str, to: str | None) -> Html:
        return tag("p", "hd-big", link(to, text, classes="hd-plain") if to else text)

    def _number(self, data: Data) -> Child:
        change, unit = data["change"], data["unit"]
        before = "run" if data["earlier_runs"] == 1 else formatting.count(data["earlier_runs"], "run")
        line: Child = muted("nothing earlier to compare with")
        if change is not None:
            tone = (
                ""
                if not round(change, 9) or not data["better"]
                else "passed"
                if (change > 0) == (data["better"] == "higher")
                else "failed"
            )
            size = (
                f"{verdicts.points(abs(change)).lstrip('+')} points"
                if unit == "share"
                else formatting.amount(abs(change), unit)
            )
            moved = f"{'▲' if change > 0 else '▼'} {size}" if round(change, 9) else "No change"
            line = [tag("span", f"hd-{tone}", moved), muted(f" from the {before} before")]
        counts = f"{formatting.count(data['n'], 'attempt')} in {formatting.count(data['runs'], 'run')}"
        return [
            self._big(formatting.amount(data["value"], unit), self._to(data)),
            tag("p", "", line),
            tag("small", "", counts),
        ]

    def _word(self, data: Data) -> Child:
        since = link(self._to(data["since"]), f"{formatting.when(moment(data['since']['time']))} UTC")
        return [
            self._big(formatting.one_line(data["value"], 80), self._to(data)),
            tag("small", "", "since ", since, f", {formatting.count(data['runs'], 'run')}"),
        ]

    def _queue(self, data: Data) -> Child:
        first, to = data["first"], self.href("Review", run=None, tile=data["tile"], part=data["part"])
        start = link(to, f"Start with {formatting.one_line(first['case'], 50)}") if first else muted("All scored.")
        start = start if to else Html()
        return [self._big(f"{data['count']:,}", first and to), tag("p", "", start)]

    def _table(self, data: Data) -> Child:
        has_n = "n" in data["rows"][0]
        titles = [*(column["title"] for column in data["columns"]), *(["Attempts"] if has_n else [])]
        head = [
            tag("th", "", data["heading"], scope="col"),
            [tag("th", "hd-number", formatting.one_line(t, 30), scope="col") for t in titles],
        ]
        rows = []
        for row in data["rows"][:_MOST_ROWS]:
            cells = [tag("td", "", formatting.one_line(row["name"], 60))]
            for cell, column in zip(row["cells"], data["columns"], strict=True):
                to = self.href("Explorer", run=cell.get("run") or row["run"], q=row.get("search"))
                value = formatting.amount(cell["value"], column["unit"])
                shown = tag("strong", "hd-passed", "★ ", value, title="The best of these") if cell["best"] else value
                count = None if has_n and cell["n"] in (0, row["n"]) else tag("small", "", f" n={cell['n']:,}")
                cells.append(tag("td", "hd-number", link(to, shown, count, classes="hd-plain")))
            rows.append(tag("tr", "", cells, tag("td", "hd-number", f"{row['n']:,}") if has_n else None))
        verdict = None
        if leader := data.get("leader"):
            how = "clearly ahead of" if leader["clearly_ahead"] else "not clearly ahead of"
            chance = verdicts.p_value(leader["p_value"])
            verdict = tag("small", "", f"{leader['name']} is {how} {leader['runner_up']} on {leader['on']} ({chance}).")
        return [table(head, rows), verdict, _more(len(data["rows"]), "rows")]

    def _grid(self, data: Data) -> Child:
        """Where there are too many cases to draw, those that do not always pass come first."""
        shown = data["width"] * _COLUMNS_PER_WIDTH
        runs = data["runs"][-shown:]
        rows = data["rows"]
        if len(rows) > _MOST_ROWS:
            rows = sorted(rows, key=lambda row: set(row["cells"][-shown:]) <= {"passed", None})[:_MOST_ROWS]
        openers = [self.href("Explorer", run=run["run"]) for run in runs]
        abouts = {run["run"]: formatting.prompt_and_time(run["prompt_version"], moment(run["time"])) for run in runs}
        lines = []
        for row in rows:
            case = urlencode({"case": row["case"]})
            seen = list(zip(row["cells"][-shown:], runs, openers, strict=True))
            latest = next((run for cell, run, _ in reversed(seen) if cell), None)
            cells = [
                link(
                    to and f"{to}&{case}",
                    formatting.SIGNS.get(cell, "±"),
                    classes=f"hd-cell hd-{cell}",
                    title=f"{cell}: {abouts[run['run']]}",
                    tabindex=tab_stop(row is rows[0] and run is latest),
                )
                if cell
                else tag("span", "hd-cell")
                for cell, run, to in seen
            ]
            lines.append([tag("span", "", formatting.one_line(row["case"], 40)), tag("span", "", cells)])
        older = (
            f"The last {shown} of {len(data['runs'])} runs, oldest first."
            if len(data["runs"]) > shown
            else "Runs go across, oldest first."
        )
        return [
            scroller(tag("div", "hd-matrix", lines)),
            tag("small", "", older),
            _more(len(data["rows"]), "cases"),
        ]

    def _list(self, data: Data) -> Child:
        items = []
        for item in data["items"]:
            name = link(self._to(item), formatting.one_line(item["case"], 80))
            if "flips" in item:
                items.append(
                    tag(
                        "li",
                        "",
                        name,
                        muted(
                            f"{formatting.count(item['flips'], 'flip')} · {item['passed']} of {item['attempts']} passed"
                        ),
                    )
                )
            elif "value" in item:
                items.append(
                    tag(
                        "li",
                        "",
                        tag("span", "", name, _marks(item)),
                        formatting.amount(item["value"], data["unit"]),
                    )
                )
            else:
                why = tag("small", "", formatting.one_line(item["message"], 160))
                items.append(
                    tag(
                        "li",
                        "",
                        tag("span", "", name, _marks(item), tag("div", "", why)),
                        badge(item["outcome"], "passed, flagged" if item["outcome"] == "passed" else None),
                    )
                )
        return tag("ul", "hd-lines", items)

    def _outputs(self, data: Data) -> Child:
        def one(item: Data) -> Html:
            when = link(
                self._to(item), f"{formatting.one_line(item['case'], 40)}, {formatting.when(moment(item['time']))} UTC"
            )
            if item["kind"] == "shot":
                shown = picture(self.find_file(item["run"], item["file"]), item["name"])
            elif item["kind"] == "text":
                shown = code(item["text"] + ("…" if item["size"] > len(item["text"]) else ""))
            else:
                shown = tag("p", "", link(self._to(item), item["name"]), muted(f" · {formatting.size(item['size'])}"))
            return tag("div", "", shown, tag("div", "", tag("small", "", when)))

        return tag("div", "hd-pair", map(one, data["items"]))

    def _run(self, data: Data) -> Child:
        status = badge("broken", "incomplete") if data["status"] == "incomplete" else badge(data["status"])
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in data["counts"].items())
        facts = {"label": data["label"], "started by": data["started_by"], **data["params"], **data["facts"]}
        lines = [
            tag("li", "", muted(formatting.one_line(k, 30)), formatting.one_line(v, 60))
            for k, v in list(facts.items())[:20]
            if v
        ]
        when = link(self._to(data), f"{formatting.when(moment(data['time']))} UTC")
        return [
            tag("p", "hd-chips", status, chip("subset") if data["subset"] else None, tag("span", "", counts)),
            tag("small", "", when),
            tag("ul", "hd-lines", lines),
        ]

    def _note(self, data: Data) -> Child:
        from markdown_it import MarkdownIt

        parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
        return tag("div", "hd-note", Html(parser.render(formatting.visible(data["markdown"])).replace("\n", "&#10;")))

    def _buttons(self, data: Data) -> Child:
        def button(each: Data) -> Html:
            runs = each.get("runs", [])
            if "url" in each:
                return tag(
                    "a", "hd-button", each["label"], " ↗", href=each["url"], target="_blank", rel="noopener noreferrer"
                )
            if "preset" in each:
                to = self.href("Dashboard", preset=each["preset"])
            elif len(runs) < (2 if "compare" in each else 1):
                return tag("span", "hd-button hd-off", each["label"], title="There are too few runs")
            else:
                to = (
                    self.href("Compare", base=runs[0], new=runs[1])
                    if "compare" in each
                    else self.href("Dashboard", export=runs[0])
                )
            return link(to, each["label"], classes="hd-button")

        return tag("p", "hd-chips", map(button, data["links"]))


def _more(count: int, noun: str) -> Html | None:
    return tag("small", "", f"{_MOST_ROWS} of {count:,} {noun} are shown.") if count > _MOST_ROWS else None


def _marks(item: Data) -> Child:
    """What tells two attempts at one case apart."""
    version, repeat = item["prompt_version"], item.get("repeat", 1)
    return [chip(version) if version != NO_PROMPT else None, chip(f"repeat {repeat}") if repeat > 1 else None]
