"""The views of a tile that have rows and columns."""

from collections.abc import Sequence
from urllib.parse import urlencode

from holodeck.reports import formatting, verdicts
from holodeck.reports.html.figure_links import broken_link, counted_href, encoded
from holodeck.reports.html.tags import Child, Html, Linker, link, scroller, tab_stop, table, tag
from holodeck.reports.run_names import shorten
from holodeck.runs.metadata import parse_timestamp
from holodeck.tiles.scope import Data, in_run

_MOST_ROWS = 30
_COLUMNS_PER_WIDTH = 10
_MOST_COLUMNS_ON_A_PHONE = 2


def value_table(data: Data, href: Linker) -> Child:
    """Draw a table of values, with the best of each column marked."""
    short = shorten({column["title"] for column in data["columns"]}, 30)
    titles = [short[column["title"]] for column in data["columns"]]
    if "n" in data["rows"][0] and all(column["measure"] != "attempts" for column in data["columns"]):
        titles.append("Attempts")
    head = [tag("th", "", data["heading"], scope="col")]
    head += [tag("th", "hd-number", title, scope="col") for title in titles]
    shown = data["rows"][:_MOST_ROWS]
    names = shorten({row["name"] for row in shown}, 60)
    rows = [_value_row(row, names[row["name"]], data["columns"], titles, href) for row in shown]
    classes = "hd-wide" if len(titles) > _MOST_COLUMNS_ON_A_PHONE else ""
    return [table(head, rows, classes), _leader_note(data), _truncation_note(len(data["rows"]), "rows")]


def _value_row(row: Data, name: str, columns: Sequence[Data], titles: Sequence[str], href: Linker) -> Html:
    figures = [_value_cell(cell, row, column, href) for cell, column in zip(row["cells"], columns, strict=True)]
    if len(titles) > len(columns):
        figures.append(link(counted_href(row["counted"], href), f"{row['n']:,}", classes="hd-plain"))
    cells = [tag("td", "hd-number", figure, data_title=title) for figure, title in zip(figures, titles, strict=True)]
    return tag("tr", "", tag("td", "", name), cells)


def _value_cell(cell: Data, row: Data, column: Data, href: Linker) -> Child:
    counted = row["counted"] | column["counted"]
    value = formatting.amount(cell["value"], column["unit"])
    if cell["best"]:
        value = tag("strong", "hd-passed", "★ ", value, title="The best of these")
    parts: list[Child] = [value]
    if cell["n"] not in (0, row.get("n")):
        parts.append(tag("small", "", f" n={cell['n']:,}"))
    if cell["n"]:
        parts = [link(counted_href(counted, href), parts, classes="hd-plain")]
    if cell["broken"]:
        parts.append(tag("small", "", broken_link(cell, counted, href)))
    return parts


def _leader_note(data: Data) -> Child:
    sentences = []
    if data.get("lost_cases"):
        sentences.append(f"Ranked without the {formatting.count(data['lost_cases'], 'case')} that broke.")
    leader = data.get("leader")
    if leader and not leader["cases"]:
        sentences.append(f"{leader['name']} and {leader['runner_up']} have no case that can be compared.")
    elif leader:
        how = "clearly ahead of" if leader["clearly_ahead"] else "not clearly ahead of"
        evidence = f"{formatting.count(leader['cases'], 'case')}, {verdicts.p_value(leader['p_value'])}"
        sentences.append(f"{leader['name']} is {how} {leader['runner_up']} on {leader['on']} ({evidence}).")
    if not sentences:
        return None
    return tag("small", "", " ".join(sentences))


def outcome_grid(data: Data, href: Linker) -> Child:
    """Draw each case's outcome in each run.

    Where there are too many cases to draw, those that do not always pass come first.
    """
    shown = data["width"] * _COLUMNS_PER_WIDTH
    runs = data["runs"][-shown:]
    rows = data["rows"]
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda row: set(row["cells"][-shown:]) <= {"passed", None})[:_MOST_ROWS]
    columns = [_GridColumn(run, data["counted"], href) for run in runs]
    names = shorten({row["case"] for row in rows}, 40)
    lines = []
    for row in rows:
        cells = _grid_cells(row["case"], row["cells"][-shown:], columns, has_stop=row is rows[0])
        lines.append([tag("span", "", names[row["case"]]), tag("span", "", cells)])
    order = "Runs go across, with the newest on the right."
    if len(data["runs"]) > shown:
        order = f"The last {shown} of {len(data['runs'])} runs, with the newest on the right."
    grid = scroller(tag("div", "hd-matrix", lines))
    return [grid, tag("small", "", order), _truncation_note(len(data["rows"]), "cases")]


class _GridColumn:
    """One run of the grid. Its address is built once, since there are many cells."""

    def __init__(self, run: Data, counted: Data, href: Linker) -> None:
        self.name = formatting.prompt_and_time(run["prompt_version"], parse_timestamp(run["time"]))
        self._counted = in_run(counted, run["run"]) if run["pooled"] else None
        self._address = href("Explorer", run=None if run["pooled"] else run["run"])

    def address(self, case: str) -> str:
        """Return the address of a case's one attempt, or of the list of them where there may be several."""
        if not self._address:
            return ""
        query = {"case": case}
        if self._counted:
            query = {"counted": encoded(self._counted | {"group": ["test", case]})}
        separator = "" if self._address.endswith("?") else "&"
        return f"{self._address}{separator}{urlencode(query)}"


def _grid_cells(
    case: str, outcomes: Sequence[str | None], columns: Sequence[_GridColumn], *, has_stop: bool
) -> list[Html]:
    latest = max((index for index, outcome in enumerate(outcomes) if outcome), default=None)
    cells = []
    for index, (outcome, column) in enumerate(zip(outcomes, columns, strict=True)):
        if not outcome:
            cells.append(tag("span", "hd-cell"))
            continue
        words = outcome.split("+")
        sign = "".join(formatting.SIGNS.get(word, "±") for word in words)
        stop = tab_stop(has_stop and index == latest)
        title = f"{' and '.join(words)}: {column.name}"
        cells.append(link(column.address(case), sign, classes=f"hd-cell hd-{words[0]}", title=title, tabindex=stop))
    return cells


def _truncation_note(count: int, noun: str) -> Child:
    if count <= _MOST_ROWS:
        return None
    return tag("small", "", f"{_MOST_ROWS} of {count:,} {noun} are shown.")
