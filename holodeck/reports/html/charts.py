"""Small charts in plain HTML, in which every bar and dot is a link. They need no script, so any page can hold them."""

import math
from collections.abc import Sequence
from urllib.parse import quote

from holodeck.analysis.downsampling import thin
from holodeck.reports import formatting
from holodeck.reports.html.tags import COLOURS, Child, Html, Linker, link, muted, tab_stop, tag
from holodeck.runs.metadata import moment
from holodeck.tiles.scope import Data

_SHAPES = "●■◆▲▼"
_DASHES = ("none", "6 3", "2 3", "8 3 2 3")
_OUTCOMES = {"yes": "passed", "no": "failed"} | {name: name for name in ("passed", "failed", "broken", "unchecked")}
_MOST_DOTS, _MOST_LINKS = 40, 200


def _about(point: Data) -> str:
    return formatting.prompt_and_time(point["prompt_version"], moment(point["time"]))


def _colour(index: int) -> str:
    return f"color:{COLOURS[index % len(COLOURS)]}"


def _key(index: int, name: str, more: Child = None) -> Html:
    return tag(
        "span",
        "",
        tag("span", "", _SHAPES[index % len(_SHAPES)], style=_colour(index)),
        " ",
        formatting.one_line(name, 40),
        more,
    )


def _ends(values: Sequence[float], unit: str | None, *, from_zero: bool = True) -> tuple[float, float]:
    """Round numbers that hold every value."""
    low, high = min(values), max(values)
    if from_zero and unit in ("share", "score") and low >= 0 and high <= 1:
        return 0, 1
    if from_zero or low == high:
        low, high = min(low, 0), max(high, 0)
    step = 10.0 ** math.floor(math.log10((high - low) or 1))
    low, high = math.floor(low / step) * step, math.ceil(round(high / step, 9)) * step
    return low, high if high > low else low + 1


def _plot(marks: Child, y_ends: Sequence[str], x_ends: Sequence[Child], classes: str = "") -> Html:
    up = tag("div", "hd-y", [muted(end) for end in reversed(y_ends)])
    return tag("div", "hd-chart", up, tag("div", f"hd-plot {classes}", marks), tag("div", "hd-x", map(muted, x_ends)))


def _time_ends(points: Sequence[Data]) -> list[str]:
    first, last = moment(points[0]["time"]), moment(points[-1]["time"])
    for form in ("%Y-%m-%d", "%H:%M", "%H:%M:%S"):
        if f"{first:{form}}" != f"{last:{form}}":
            return [f"{first:{form}}", f"{last:{form}} UTC"]
    return [f"{formatting.when(last)} UTC"]


def bars(data: Data, href: Linker) -> Child:
    names, runs = data["categories"], data["runs"]
    highest = max(sum(run["counts"].values()) for run in runs) or 1
    is_outcome = all(name in _OUTCOMES for name in names)
    looks = {n: (f"hd-{_OUTCOMES[n]}", "") if is_outcome else ("", _colour(i)) for i, n in enumerate(names)}
    columns = []
    for run in runs:
        counts = {name: count for name, count in run["counts"].items() if count}
        parts = [
            tag("i", looks[n][0], style=f"height:{100 * c / highest:.2f}%;{looks[n][1]}") for n, c in counts.items()
        ]
        about = f"{', '.join(f'{count:,} {name}' for name, count in counts.items()) or 'none'}: {_about(run)}"
        stop = tab_stop(run is runs[-1])
        columns.append(link(href("Explorer", run=run["run"]), parts, title=about, aria_label=about, tabindex=stop))
    latest = next(run for run in reversed(runs) if any(run["counts"].values()))
    keys = [
        tag(
            "span",
            "",
            tag("span", classes, formatting.SIGNS[_OUTCOMES[n]] if is_outcome else "■", style=style),
            f" {latest['counts'][n]:,} {n}",
        )
        for n, (classes, style) in looks.items()
    ]
    when = muted("Latest" if latest is runs[-1] else f"{formatting.when(moment(latest['time']))} UTC")
    legend = link(href("Explorer", run=latest["run"]), when, keys, classes="hd-legend hd-plain")
    return [legend, _plot(columns, ["0", f"{highest:,}"], _time_ends(runs), "hd-columns")]


def lines(data: Data, href: Linker) -> Child:
    unit, goal = data["unit"], data.get("goal") or {}
    series = [(each["name"], [p for p in each["points"] if p["value"] is not None]) for each in data["series"]]
    every = sorted({p["run"]: p for each in data["series"] for p in each["points"]}.values(), key=lambda p: p["time"])
    across = {p["run"]: 100 * (index + 0.5) / len(every) for index, p in enumerate(every)}
    low, high = _ends([*(p["value"] for _, points in series for p in points), *goal.values()], unit)

    def up(value: float) -> float:
        return 100 * (value - low) / (high - low)

    stale = {each["name"] for each in data["series"] if each["points"] and each["points"][-1]["value"] is None}
    strokes, dots, keys = [], [], []
    for index, (name, points) in enumerate(series):
        path = " ".join(f"{across[p['run']]:.2f},{100 - up(p['value']):.2f}" for p in points)
        look = f'stroke="{COLOURS[index % len(COLOURS)]}" stroke-dasharray="{_DASHES[index % len(_DASHES)]}"'
        strokes.append(f'<polyline points="{path}" {look} stroke-width="1.7" vector-effect="non-scaling-stroke"/>')
        # The line has every point. Past what a pointer can tell apart, only its dips and peaks are links.
        for point in map(
            points.__getitem__, thin([p["value"] for p in points], max(_MOST_DOTS, _MOST_LINKS // len(series)))
        ):
            about = f"{formatting.amount(point['value'], unit)}, {name}: {_about(point)}"
            place = f"left:{across[point['run']]:.2f}%;bottom:{up(point['value']):.2f}%;{_colour(index)}"
            shape = _SHAPES[index % len(_SHAPES)] if len(every) <= _MOST_DOTS else ""
            dots.append(
                link(
                    href("Explorer", run=point["run"]),
                    shape,
                    classes="hd-dot",
                    style=place,
                    title=about,
                    aria_label=about,
                    tabindex=tab_stop(index == 0 and point is points[-1]),
                )
            )
        value = link(
            href("Explorer", run=points[-1]["run"]),
            tag("strong", "", formatting.amount(points[-1]["value"], unit)),
            classes="hd-plain",
        )
        if name in stale:
            value = tag("span", "", tag("strong", "", "no value"), muted(" (earlier: ", value, ")"))
        keys.append(
            _key(index, name, [" ", value]) if len(series) > 1 or name != data["title"] != "Time per attempt" else value
        )
    for side, level in goal.items():
        is_met = all(
            (points[-1]["value"] <= level) if side == "below" else (points[-1]["value"] >= level)
            for _, points in series
        )
        dots.append(tag("span", "hd-goal", style=f"bottom:{up(level):.2f}%"))
        classes, sign = ("hd-muted", "") if stale else ("hd-passed", "✓ ") if is_met else ("hd-failed", "✗ ")
        keys.append(tag("span", classes, f"{sign}goal: {side} {formatting.amount(level, unit)}"))
    if "scored" in data:
        keys.append(muted(f"{data['scored']:,} of {data['attempts']:,} scored"))
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 -2 100 104" preserveAspectRatio="none" fill="none"'
    svg = f"<svg {frame}>{''.join(strokes)}</svg>"
    picture = tag("img", "", src=f"data:image/svg+xml,{quote(svg)}", alt="")
    has_trend = len(every) > 1
    slowest = [
        tag(
            "li",
            "",
            link(href("Explorer", run=each["run"], case=each["case"]), formatting.one_line(each["case"], 60)),
            muted(formatting.duration(each["value"])),
        )
        for each in data.get("slowest", ())
    ]
    return [
        tag("p", "hd-legend", muted("Latest"), keys) if has_trend else tag("p", "hd-legend hd-alone", keys),
        _plot([picture, dots], [formatting.amount(low, unit), formatting.amount(high, unit)], _time_ends(every))
        if has_trend
        else None,
        [tag("small", "", "Slowest cases"), tag("ul", "hd-lines", slowest)] if slowest else None,
    ]


def dots(data: Data, href: Linker) -> Child:
    points = data["points"]
    ends = {axis: _ends([point[axis] for point in points], data[axis]["unit"], from_zero=False) for axis in "xy"}
    labels = {axis: [formatting.amount(end, data[axis]["unit"]) for end in ends[axis]] for axis in "xy"}
    marks, keys = [], []
    for index, point in enumerate(points):
        left, bottom = (100 * (point[axis] - ends[axis][0]) / (ends[axis][1] - ends[axis][0]) for axis in "xy")
        values = " · ".join(formatting.amount(point[axis], data[axis]["unit"]) for axis in "yx")
        place, to = f"left:{left:.2f}%;bottom:{bottom:.2f}%;{_colour(index)}", href("Explorer", run=point["run"])
        about = f"{point['name']}: {values}"
        marks.append(
            link(
                to, _SHAPES[index % len(_SHAPES)], classes="hd-dot hd-large", style=place, title=about, aria_label=about
            )
        )
        keys.append(_key(index, point["name"], muted(f" {values}")))
    return [
        tag("p", "hd-legend", keys),
        _plot(marks, labels["y"], [labels["x"][0], data["x"]["title"], labels["x"][1]]),
    ]
