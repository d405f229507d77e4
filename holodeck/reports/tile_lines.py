"""A dashboard in the terminal."""

from collections.abc import Iterator

from holodeck.reports import formatting
from holodeck.reports.terminal import table
from holodeck.reports.tile_words import coverage, with_broken
from holodeck.tiles.scope import Data


def tile_lines(board: Data) -> Iterator[str]:
    """Yield a line for each tile. The whole of its data is in the JSON."""
    rows = [[_title(tile), formatting.one_line(_summary(tile), 110)] for tile in board["tiles"]]
    yield f"{formatting.count(board['runs'], 'complete run')} in range"
    yield from table(rows, right=set())


def _title(tile: Data) -> str:
    title = formatting.one_line(tile["title"], 50)
    phrases = coverage(tile["covers"])
    if not phrases:
        return title
    return f"{title} ({formatting.one_line('; '.join(phrases), 60)})"


def _summary(tile: Data) -> str:
    data = tile["data"]
    if data is None:
        return str(tile["message"])
    unit = data.get("unit")
    match tile["view"]:
        case "number":
            return _figure(data, unit)
        case "lines":
            return _newest_points(tile["title"], data["series"], unit)
        case "bars" | "run":
            latest = data["runs"][-1] if "runs" in data else data
            return ", ".join(f"{count:,} {name}" for name, count in latest["counts"].items())
        case "table":
            unit = data["columns"][0]["unit"]
            return ", ".join(f"{row['name']} {_figure(row['cells'][0], unit)}" for row in data["rows"])
        case "grid":
            return f"{formatting.count(len(data['rows']), 'case')} in {formatting.count(len(data['runs']), 'run')}"
    listed = data.get("items") or data.get("points") or data.get("links") or ()
    named = ", ".join(item.get("name") or item.get("case") or item.get("label", "") for item in listed)
    return named or str(data.get("value", data.get("markdown", data.get("count"))))


def _newest_points(title: str, series: list[Data], unit: str | None) -> str:
    figures = {each["name"]: _figure(each["points"][-1], unit) for each in series}
    subject = title.partition(",")[0]
    if list(figures) == [subject]:
        return figures[subject]
    return ", ".join(f"{name} {figure}" for name, figure in figures.items())


def _figure(figure: Data, unit: str | None) -> str:
    return with_broken(formatting.amount(figure["value"], unit), figure)
