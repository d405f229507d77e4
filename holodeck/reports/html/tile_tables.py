"""The views of a tile that have rows and columns."""

from collections.abc import Sequence
from urllib.parse import urlencode

from holodeck.reports import formatting, verdicts
from holodeck.reports.html.tags import Child, Html, Linker, link, scroller, tab_stop, table, tag
from holodeck.runs.metadata import parse_timestamp
from holodeck.tiles.scope import Data

_MOST_ROWS = 30
_COLUMNS_PER_WIDTH = 10


def value_table(data: Data, href: Linker) -> Child:
    """Draw a table of values, with the best of each column marked."""
    has_attempts = "n" in data["rows"][0]
    titles = [column["title"] for column in data["columns"]]
    if has_attempts:
        titles.append("Attempts")
    head = [tag("th", "", data["heading"], scope="col")]
    head += [tag("th", "hd-number", formatting.one_line(title, 30), scope="col") for title in titles]
    rows = [_value_row(row, data["columns"], href, has_attempts=has_attempts) for row in data["rows"][:_MOST_ROWS]]
    return [table(head, rows), _leader_note(data.get("leader")), _truncation_note(len(data["rows"]), "rows")]


def _value_row(row: Data, columns: Sequence[Data], href: Linker, *, has_attempts: bool) -> Html:
    cells = [tag("td", "", formatting.one_line(row["name"], 60))]
    for cell, column in zip(row["cells"], columns, strict=True):
        value = formatting.amount(cell["value"], column["unit"])
        if cell["best"]:
            value = tag("strong", "hd-passed", "★ ", value, title="The best of these")
        parts = [value]
        if not has_attempts or cell["n"] not in (0, row["n"]):
            parts.append(tag("small", "", f" n={cell['n']:,}"))
        to = href("Explorer", run=cell.get("run") or row["run"], q=row.get("search"))
        cells.append(tag("td", "hd-number", link(to, parts, classes="hd-plain")))
    if has_attempts:
        cells.append(tag("td", "hd-number", f"{row['n']:,}"))
    return tag("tr", "", cells)


def _leader_note(leader: Data | None) -> Child:
    if not leader:
        return None
    how = "clearly ahead of" if leader["clearly_ahead"] else "not clearly ahead of"
    chance = verdicts.p_value(leader["p_value"])
    return tag("small", "", f"{leader['name']} is {how} {leader['runner_up']} on {leader['on']} ({chance}).")


def outcome_grid(data: Data, href: Linker) -> Child:
    """Draw each case's outcome in each run.

    Where there are too many cases to draw, those that do not always pass come first.
    """
    shown = data["width"] * _COLUMNS_PER_WIDTH
    runs = data["runs"][-shown:]
    rows = data["rows"]
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda row: set(row["cells"][-shown:]) <= {"passed", None})[:_MOST_ROWS]
    addresses = [href("Explorer", run=run["run"]) for run in runs]
    run_names = [formatting.prompt_and_time(run["prompt_version"], parse_timestamp(run["time"])) for run in runs]
    lines = []
    for row in rows:
        cells = _grid_cells(row["case"], row["cells"][-shown:], addresses, run_names, has_stop=row is rows[0])
        lines.append([tag("span", "", formatting.one_line(row["case"], 40)), tag("span", "", cells)])
    order = "Runs go across, oldest first."
    if len(data["runs"]) > shown:
        order = f"The last {shown} of {len(data['runs'])} runs, oldest first."
    grid = scroller(tag("div", "hd-matrix", lines))
    return [grid, tag("small", "", order), _truncation_note(len(data["rows"]), "cases")]


def _grid_cells(
    case: str, outcomes: Sequence[str | None], addresses: Sequence[str], run_names: Sequence[str], *, has_stop: bool
) -> list[Html]:
    query = urlencode({"case": case})
    latest = max((index for index, outcome in enumerate(outcomes) if outcome), default=None)
    cells = []
    for index, (outcome, address, run_name) in enumerate(zip(outcomes, addresses, run_names, strict=True)):
        if not outcome:
            cells.append(tag("span", "hd-cell"))
            continue
        to = f"{address}&{query}" if address else ""
        sign = formatting.SIGNS.get(outcome, "±")
        stop = tab_stop(has_stop and index == latest)
        cells.append(link(to, sign, classes=f"hd-cell hd-{outcome}", title=f"{outcome}: {run_name}", tabindex=stop))
    return cells


def _truncation_note(count: int, noun: str) -> Child:
    if count <= _MOST_ROWS:
        return None
    return tag("small", "", f"{_MOST_ROWS} of {count:,} {noun} are shown.")
