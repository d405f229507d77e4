"""Small charts in plain HTML, in which every bar and dot is a link. They need no script, so any page can hold them."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from holodeck.analysis.downsampling import downsample
from holodeck.reports import formatting
from holodeck.reports.html.figure_links import broken_href, broken_link, counted_href
from holodeck.reports.html.tags import COLOURS, Child, Html, Linker, link, muted, tab_stop, tag
from holodeck.reports.run_names import shorten
from holodeck.reports.tile_words import with_broken
from holodeck.runs.metadata import parse_timestamp
from holodeck.tiles.scope import Data, in_run

_SHAPES = "●■◆▲▼"
_DASHES = ("none", "6 3", "2 3", "8 3 2 3")
_OUTCOMES = {"yes": "passed", "no": "failed"} | {name: name for name in ("passed", "failed", "broken", "unchecked")}
_MOST_DOTS = 40
_MOST_LINKS = 200
_LONGEST_NAME = 40


def _about(point: Data) -> str:
    return formatting.prompt_and_time(point["prompt_version"], parse_timestamp(point["time"]))


def _colour(index: int) -> str:
    return f"color:{COLOURS[index % len(COLOURS)]}"


def _shape(index: int) -> str:
    return _SHAPES[index % len(_SHAPES)]


def _legend_key(index: int, name: str, more: Child = None) -> Html:
    symbol = tag("span", "", _shape(index), style=_colour(index))
    return tag("span", "", symbol, " ", name, more)


def _ends(values: Sequence[float], unit: str | None, *, from_zero: bool = True) -> tuple[float, float]:
    """Round numbers that hold every value."""
    low = min(values)
    high = max(values)
    if from_zero and unit in ("share", "score") and low >= 0 and high <= 1:
        return 0, 1
    if from_zero or low == high:
        low = min(low, 0)
        high = max(high, 0)
    step = 10.0 ** math.floor(math.log10((high - low) or 1))
    low = math.floor(low / step) * step
    high = math.ceil(round(high / step, 9)) * step
    if high <= low:
        high = low + 1
    return low, high


def _plot(marks: Child, y_ends: Sequence[str], x_ends: Sequence[Child], classes: str = "") -> Html:
    y_axis = tag("div", "hd-y", map(muted, reversed(y_ends)))
    x_axis = tag("div", "hd-x", map(muted, x_ends))
    return tag("div", "hd-chart", y_axis, tag("div", f"hd-plot {classes}", marks), x_axis)


def _time_ends(points: Sequence[Data]) -> list[str]:
    first = parse_timestamp(points[0]["time"])
    last = parse_timestamp(points[-1]["time"])
    for form in ("%Y-%m-%d", "%H:%M", "%H:%M:%S"):
        if f"{first:{form}}" != f"{last:{form}}":
            return [f"{first:{form}}", f"{last:{form}} UTC"]
    return [f"{formatting.when(last)} UTC"]


class _BarLook(NamedTuple):
    classes: str
    style: str
    sign: str


def bars(data: Data, href: Linker) -> Child:
    """Draw a stacked bar per run, under a legend with the latest counts."""
    runs = data["runs"]
    looks = _bar_looks(data["categories"])
    highest = max(sum(run["counts"].values()) for run in runs) or 1
    columns = []
    for run in runs:
        counts = {name: count for name, count in run["counts"].items() if count}
        parts = [
            tag("i", looks[name].classes, style=f"height:{100 * count / highest:.2f}%;{looks[name].style}")
            for name, count in counts.items()
        ]
        listed = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        about = f"{listed or 'none'}: {_about(run)}"
        stop = tab_stop(run is runs[-1])
        to = counted_href(in_run(data["counted"], run["run"]), href)
        columns.append(link(to, parts, title=about, aria_label=about, tabindex=stop))
    return [_bar_legend(data, looks, href), _plot(columns, ["0", f"{highest:,}"], _time_ends(runs), "hd-columns")]


def _bar_looks(names: Sequence[str]) -> dict[str, _BarLook]:
    """Outcomes have their own colours and signs. Other categories take the palette's."""
    if all(name in _OUTCOMES for name in names):
        return {name: _BarLook(f"hd-{_OUTCOMES[name]}", "", formatting.SIGNS[_OUTCOMES[name]]) for name in names}
    return {name: _BarLook("", _colour(index), "■") for index, name in enumerate(names)}


def _bar_legend(data: Data, looks: dict[str, _BarLook], href: Linker) -> Html:
    runs = data["runs"]
    latest = next(run for run in reversed(runs) if any(run["counts"].values()))
    counted = in_run(data["counted"], latest["run"])
    keys = []
    for name, look in looks.items():
        if "criterion" in counted:
            to = counted_href(counted | {"answer": name}, href)
        else:
            to = counted_href(counted, href, outcome=name)
        sign = tag("span", look.classes, look.sign, style=look.style)
        keys.append(link(to, sign, f" {latest['counts'][name]:,} {name}", classes="hd-plain"))
    when = "Latest"
    if latest is not runs[-1]:
        when = f"{formatting.when(parse_timestamp(latest['time']))} UTC"
    return tag("p", "hd-legend", muted(when), keys)


def lines(data: Data, href: Linker) -> Child:
    """Draw a line per series over the runs, with its goal. A single run gives only the values."""
    return list(_LineChart(data, href).parts())


class _LineChart:
    """Positions are percentages, from the plot's left and bottom."""

    def __init__(self, data: Data, href: Linker) -> None:
        self.data = data
        self.href = href
        self.unit = data["unit"]
        self.goal = data.get("goal") or {}
        self.series = [
            (each["name"], [point for point in each["points"] if point["value"] is not None]) for each in data["series"]
        ]
        self.names = shorten({each["name"] for each in data["series"]}, _LONGEST_NAME)
        self.counted = {each["name"]: each["counted"] for each in data["series"]}
        self.latest = {each["name"]: each["points"][-1] for each in data["series"]}
        by_run = {point["run"]: point for each in data["series"] for point in each["points"]}
        self.runs = sorted(by_run.values(), key=lambda point: point["time"])
        self.left = {run["run"]: 100 * (index + 0.5) / len(self.runs) for index, run in enumerate(self.runs)}
        values = [point["value"] for _, points in self.series for point in points]
        self.low, self.high = _ends([*values, *self.goal.values()], self.unit)

    def parts(self) -> Iterator[Html]:
        if len(self.runs) > 1:
            y_ends = [formatting.amount(self.low, self.unit), formatting.amount(self.high, self.unit)]
            yield tag("p", "hd-legend", muted("Latest"), self._legend())
            yield _plot([self._strokes(), self._marks()], y_ends, _time_ends(self.runs))
        else:
            yield tag("p", "hd-legend hd-alone", self._legend())
        if self.data.get("slowest"):
            yield tag("small", "", "Slowest cases")
            yield tag("ul", "hd-lines", map(self._slow_case, self.data["slowest"]))

    def _bottom(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low)

    def _strokes(self) -> Html:
        strokes = []
        for index, (_, points) in enumerate(self.series):
            whole = [point for point in points if not point.get("outage")]
            path = " ".join(f"{self.left[p['run']]:.2f},{100 - self._bottom(p['value']):.2f}" for p in whole)
            look = f'stroke="{COLOURS[index % len(COLOURS)]}" stroke-dasharray="{_DASHES[index % len(_DASHES)]}"'
            strokes.append(f'<polyline points="{path}" {look} stroke-width="1.7" vector-effect="non-scaling-stroke"/>')
        frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 -2 100 104" preserveAspectRatio="none" fill="none"'
        svg = f"<svg {frame}>{''.join(strokes)}</svg>"
        return tag("img", "", src=f"data:image/svg+xml,{quote(svg)}", alt="")

    def _marks(self) -> Iterator[Html]:
        """A line has every point. Past what a pointer can tell apart, only its dips and peaks are links."""
        for index, (name, points) in enumerate(self.series):
            most = max(_MOST_DOTS, _MOST_LINKS // len(self.series))
            for position in downsample([point["value"] for point in points], most):
                is_stop = index == 0 and position == len(points) - 1
                yield self._dot(index, name, points[position], is_stop=is_stop)
        yield from self._outages()
        for level in self.goal.values():
            yield tag("span", "hd-goal", style=f"bottom:{self._bottom(level):.2f}%")

    def _outages(self) -> Iterator[Html]:
        """Mark above the plot each run that has attempts which broke, and so are in no point."""
        worst: dict[str, tuple[str, Data]] = {}
        for each in self.data["series"]:
            for point in each["points"]:
                _, known = worst.get(point["run"], ("", {"broken": 0}))
                if point["broken"] > known["broken"]:
                    worst[point["run"]] = each["name"], point
        for run_id, (name, point) in worst.items():
            about = f"{point['broken']:,} broke: {_about(point)}"
            to = broken_href(in_run(self.counted[name], run_id), self.href)
            place = f"left:{self.left[run_id]:.2f}%"
            yield link(to, "!", classes="hd-outage", style=place, title=about, aria_label=about, tabindex="-1")

    def _address(self, name: str, point: Data) -> str:
        return counted_href(in_run(self.counted[name], point["run"]), self.href)

    def _dot(self, index: int, name: str, point: Data, *, is_stop: bool) -> Html:
        amount = with_broken(formatting.amount(point["value"], self.unit), point)
        about = f"{amount}, {name}: {_about(point)}"
        shape = _shape(index) if len(self.runs) <= _MOST_DOTS else ""
        if point.get("outage"):
            shape = "○"
            about += ". Some attempts broke, so it is not on the trend line"
        return link(
            self._address(name, point),
            shape,
            classes="hd-dot",
            style=f"left:{self.left[point['run']]:.2f}%;bottom:{self._bottom(point['value']):.2f}%;{_colour(index)}",
            title=about,
            aria_label=about,
            tabindex=tab_stop(is_stop),
        )

    def _legend(self) -> Iterator[Html]:
        for index, (name, points) in enumerate(self.series):
            value = self._latest_value(name, points)
            is_named_by_title = len(self.series) == 1 and self.data["title"] in (name, "Time per attempt")
            if is_named_by_title:
                yield value
            else:
                yield _legend_key(index, self.names[name], [" ", value])
        for side, level in self.goal.items():
            yield self._goal_key(side, level)
        if "scored" in self.data:
            scored = f"{self.data['scored']:,} of {self.data['attempts']:,} scored"
            yield muted(link(counted_href(self.data["counted"], self.href), scored, classes="hd-plain"))

    def _latest_value(self, name: str, points: Sequence[Data]) -> Html:
        latest = self.latest[name]
        parts: list[Child] = [tag("strong", "", "no value")]
        if points:
            amount = tag("strong", "", formatting.amount(points[-1]["value"], self.unit))
            value = link(self._address(name, points[-1]), amount, classes="hd-plain")
            parts = [value] if points[-1] is latest else [*parts, muted(" (earlier: ", value, ")")]
        if latest["broken"]:
            parts += [" ", broken_link(latest, in_run(self.counted[name], latest["run"]), self.href)]
        return tag("span", "", parts)

    def _goal_key(self, side: str, level: float) -> Html:
        text = f"goal: {side} {formatting.amount(level, self.unit)}"
        if any(point["value"] is None or point.get("outage") for point in self.latest.values()):
            return muted(text)
        meets = operator.le if side == "below" else operator.ge
        if all(meets(points[-1]["value"], level) for _, points in self.series):
            return tag("span", "hd-passed", f"✓ {text}")
        return tag("span", "hd-failed", f"✗ {text}")

    def _slow_case(self, item: Data) -> Html:
        case = link(counted_href(item["counted"], self.href), formatting.one_line(item["case"], 60))
        return tag("li", "", case, muted(formatting.duration(item["value"])))


def dots(data: Data, href: Linker) -> Child:
    """Draw a scatter plot, with a dot per setup."""
    points = data["points"]
    ends = {axis: _ends([point[axis] for point in points], data[axis]["unit"], from_zero=False) for axis in "xy"}
    labels = {axis: [formatting.amount(end, data[axis]["unit"]) for end in ends[axis]] for axis in "xy"}

    def position(point: Data, axis: str) -> str:
        low, high = ends[axis]
        return f"{100 * (point[axis] - low) / (high - low):.2f}%"

    names = shorten({point["name"] for point in (*points, *data["lost"])}, _LONGEST_NAME)
    marks = []
    keys = []
    for index, point in enumerate(points):
        values = " · ".join(formatting.amount(point[axis], data[axis]["unit"]) for axis in "yx")
        about = with_broken(f"{point['name']}: {values}", point)
        place = f"left:{position(point, 'x')};bottom:{position(point, 'y')};{_colour(index)}"
        to = counted_href(point["counted"], href)
        marks.append(link(to, _shape(index), classes="hd-dot hd-large", style=place, title=about, aria_label=about))
        figures = muted(" ", link(to, values, classes="hd-plain"), " ", broken_link(point, point["counted"], href))
        keys.append(_legend_key(index, names[point["name"]], figures))
    for point in data["lost"]:
        keys.append(muted(names[point["name"]], " ", broken_link(point, point["counted"], href)))
    x_labels = [labels["x"][0], data["x"]["title"], labels["x"][1]]
    return [tag("p", "hd-legend", keys), _plot(marks, labels["y"], x_labels)]
