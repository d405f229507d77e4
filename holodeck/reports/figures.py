"""Plotly figures. Each point's `customdata` starts with the id of its run."""

import html
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import cycle, groupby
from typing import Any

# Plotly uses NumPy if it finds it among the modules, even while another thread is only halfway through importing it.
import numpy  # noqa: F401
import plotly.graph_objects as go

from holodeck.analysis.changes import Change
from holodeck.analysis.downsampling import downsample
from holodeck.analysis.outages import outage_runs
from holodeck.analysis.scores import ScoreTrend, pass_interval
from holodeck.analysis.series import by_series, version_boundaries
from holodeck.analysis.untraced import untraced
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, verdicts
from holodeck.reports.branches import branch_name
from holodeck.reports.html.tags import COLOURS
from holodeck.reports.run_names import shorten
from holodeck.runs.entry import RunEntry

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_GREY = "rgba(128,134,146,0.55)"
_SOLID_GREY = "#808692"
_FEW = 40
"""Up to this many points, each has a full marker and its own error bar."""
_CROWDED = 100
_MOST_BOUNDARIES = 60
_LONGEST_NAME = 60


def label(text: str, limit: int = 40) -> str:
    """Escape and truncate a text for Plotly, which reads tags in labels and `%{...}` in hover templates."""
    return html.escape(formatting.one_line(text, limit), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def pass_rate_figure(
    runs: Sequence[RunEntry], changes: Sequence[Change] = (), of_other_branches: Sequence[RunEntry] = ()
) -> go.Figure:
    """Plot the pass rate over time, with a line per series, its intervals, the real changes, and other branches."""
    series = by_series([run for run in runs if run.tally.verdicts])
    names = shorten(series, _LONGEST_NAME)
    bands = []
    lines = []
    outages = []
    for (name, members), style in zip(series.items(), _styles(), strict=False):
        apart = outage_runs(members)
        outages += _outage_markers(
            [(run, 100 * (run.tally.pass_rate or 0), _rate_detail(run)) for run in members if run in apart],
            names[name],
            style,
        )
        whole = [run for run in members if run not in apart]
        for position, part in enumerate(_split_where_tracing_began(whole)):
            shown = [part[index] for index in downsample([run.tally.pass_rate or 0 for run in part])]
            rates = [100 * (run.tally.pass_rate or 0) for run in shown]
            intervals = [pass_interval(run.tally) for run in shown]
            lows = [100 * low for low, _ in intervals]
            highs = [100 * high for _, high in intervals]
            line = _line(names[name], shown, rates, list(map(_rate_detail, shown)), style)
            if position:
                line["showlegend"] = False
            if len(runs) <= _FEW or len(shown) == 1:
                line["error_y"] = {
                    "array": [high - rate for high, rate in zip(highs, rates, strict=True)],
                    "arrayminus": [rate - low for low, rate in zip(lows, rates, strict=True)],
                    "color": _faded(style["colour"], 0.45),
                    "thickness": 1.5,
                    "width": 4,
                }
            else:
                bands.append(_band(line["x"], lows, highs, style["colour"], names[name]))
            lines.append(line)
    axis = {"range": [-4, 104], "ticksuffix": "%", "tickvals": [0, 25, 50, 75, 100]}
    off_line = [run for run in of_other_branches if run.tally.verdicts][-_CROWDED:]
    traces = [*bands, *lines, *outages, *_branch_markers(off_line), *_change_markers(changes)]
    return _figure(traces, runs, axis, legend=len(series) > 1 or bool(changes or off_line), off_line=off_line)


def _split_where_tracing_began(runs: list[RunEntry]) -> list[list[RunEntry]]:
    """A line across that point would show a change that the agent did not make."""
    if not untraced(runs):
        return [runs]
    return [list(part) for _, part in groupby(runs, key=lambda run: run.could_trace)]


def _branch_markers(runs: Sequence[RunEntry]) -> list[dict[str, Any]]:
    """Other branches' runs and experiments are grey, hollow and joined to nothing."""
    if not runs:
        return []
    rates = [100 * (run.tally.pass_rate or 0) for run in runs]
    details = [f"{label(branch_name(run), 70)}: {_rate_detail(run)}" for run in runs]
    has_experiments = any(run.git_branch in (None, run.git_default_branch) for run in runs)
    name = "Off the trend" if has_experiments else "Other branches"
    trace = _line(name, runs, rates, details, {"colour": _SOLID_GREY, "symbol": "diamond-open", "dash": "solid"})
    marker = trace["marker"] | {"size": 9 if len(runs) <= _FEW else 6, "line": {"width": 1.5}}
    return [trace | {"mode": "markers", "marker": marker}]


def _rate_detail(run: RunEntry) -> str:
    counts = run.tally
    rate = f"{formatting.percent(counts.pass_rate)}</b> ({counts.passed:,} of {counts.verdicts:,})"
    return f"{rate}<br>{formatting.pass_rate_note(counts)}"


def _outage_markers(
    points: Sequence[tuple[RunEntry, float, str]], name: str, style: dict[str, str]
) -> list[dict[str, Any]]:
    """Runs that an outage may have moved stand apart from their line, hollow and with a "!"."""
    if not points:
        return []
    runs, values, details = zip(*points[-_CROWDED:], strict=True)
    trace = _line(name, runs, values, details, style)
    marks = {
        "mode": "markers+text",
        "text": formatting.SIGNS["broken"],
        "textposition": "middle right",
        "textfont": {"size": 15, "weight": 700},
        "hovertext": trace["text"],
        "hovertemplate": "%{hovertext}<br>Not on the trend line, because some attempts broke<extra></extra>",
        "marker": {"color": style["colour"], "symbol": f"{style['symbol']}-open", "size": 9},
        "showlegend": False,
    }
    return [trace | marks]


def _change_markers(changes: Sequence[Change]) -> Iterator[dict[str, Any]]:
    """A point's `customdata` goes on with the two sides of its comparison."""
    looks = {
        "regressed": ("Real drop", "triangle-down", "#d55e00"),
        "improved": ("Real gain", "triangle-up", "#009e73"),
    }
    for verdict, (name, symbol, colour) in looks.items():
        marked = [change for change in changes if change.comparison.verdict == verdict]
        if not marked:
            continue
        yield {
            "type": "scatter",
            "name": name,
            "mode": "markers",
            "x": [_time(change.first_run.created_at) for change in marked],
            "y": [100 * (change.first_run.tally.pass_rate or 0) for change in marked],
            "customdata": [[c.first_run.id, c.comparison.base.name, c.comparison.new.name] for c in marked],
            "text": [label(verdicts.change_headline(change, "this run"), 200) for change in marked],
            "hovertemplate": "%{text}<extra></extra>",
            "marker": {"symbol": symbol, "size": 17, "color": colour, "line": {"width": 1, "color": "white"}},
        }


def score_figure(trends: Sequence[ScoreTrend], runs: Sequence[RunEntry]) -> go.Figure:
    """Plot the mean scores over time.

    Each evaluation has a colour, and each series a line with its own dash, since two models are no trend.
    """
    series = {name: set(members) for name, members in by_series(runs).items()}
    lines: list[dict[str, Any]] = []
    outages = []
    for trend, style in zip(trends, _styles(), strict=False):
        for members, dash in zip(series.values(), cycle(_DASHES), strict=False):
            means = [(run, mean) for run, mean in zip(trend.runs, trend.means, strict=True) if run in members]
            if not means:
                continue
            if len(series) > 1:
                style["dash"] = dash
            apart = outage_runs([run for run, _ in means])
            marked = [(run, mean, _score_detail(trend.name, run, mean)) for run, mean in means if run in apart]
            outages += _outage_markers(marked, trend.name, style)
            whole = [(run, mean) for run, mean in means if run not in apart]
            line = _score_line(trend.name, whole, max(20, 120 // len(series)), style)
            line["showlegend"] = not lines or lines[-1]["legendgroup"] != trend.name
            lines.append(line)
    if sum(len(line["x"]) for line in lines) > _CROWDED:
        for line in lines:
            line["marker"]["size"] = min(5, line["marker"]["size"])
            line["line"]["width"] = 1.3
    if len(series) > 1:
        names = shorten(series, _LONGEST_NAME)
        lines += [_dash_key(names[name], dash) for name, dash in zip(series, cycle(_DASHES), strict=False)]
    axis = {}
    if all(trend.is_share for trend in trends):
        axis = {"range": [-0.04, 1.04], "dtick": 0.25, "tickformat": ".2f"}
    return _figure([*lines, *outages], runs, axis, legend=True)


def _score_line(
    name: str, means: Sequence[tuple[RunEntry, float]], most_points: int, style: dict[str, str]
) -> dict[str, Any]:
    shown = [means[index] for index in downsample([mean for _, mean in means], most_points)]
    details = [_score_detail(name, run, mean) for run, mean in shown]
    return _line(name, [run for run, _ in shown], [mean for _, mean in shown], details, style)


def _score_detail(name: str, run: RunEntry, mean: float) -> str:
    detail = f"{label(name)} {formatting.score(mean)}</b> ({formatting.scored_counts(run.tally.scores[name])})"
    if run.tally.broken:
        detail += f"<br>{formatting.count(run.tally.broken, 'attempt')} broke"
    return detail


def _dash_key(name: str, dash: str) -> dict[str, Any]:
    """Only an entry in the legend."""
    line = {"color": _GREY, "dash": dash}
    return {"type": "scatter", "name": label(name, 60), "x": [None], "y": [None], "mode": "lines", "line": line}


def _styles() -> Iterator[dict[str, str]]:
    for colour, symbol, dash in zip(cycle(COLOURS), cycle(_SYMBOLS), cycle(_DASHES), strict=False):
        yield {"colour": colour, "symbol": symbol, "dash": dash}


def _line(
    name: str, runs: Sequence[RunEntry], values: Sequence[float], details: Sequence[str], style: dict[str, str]
) -> dict[str, Any]:
    is_few = len(runs) <= _FEW
    return {
        "type": "scatter",
        "name": label(name, 60),
        "legendgroup": name,
        "x": [_time(run.created_at) for run in runs],
        "y": [round(value, 4) for value in values],
        "customdata": [[run.id] for run in runs],
        "text": [
            f"<b>{detail}<br>{label(formatting.setup_name(run), 80)}<br>{formatting.when(run.created_at)} UTC"
            for run, detail in zip(runs, details, strict=True)
        ],
        "hovertemplate": "%{text}<extra></extra>",
        "mode": "lines+markers",
        "line": {"color": style["colour"], "width": 2 if is_few else 1.3, "dash": style["dash"]},
        "marker": {"color": style["colour"], "symbol": style["symbol"], "size": 9 if is_few else 3},
    }


def _band(times: list[str], lows: list[float], highs: list[float], colour: str, name: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "x": times + times[::-1],
        "y": [round(value, 1) for value in highs + lows[::-1]],
        "mode": "lines",
        "fill": "toself",
        "fillcolor": _faded(colour, 0.12),
        "line": {"width": 0},
        "hoverinfo": "skip",
        "legendgroup": name,
        "showlegend": False,
    }


def _figure(
    traces: list[dict[str, Any]],
    runs: Sequence[RunEntry],
    y_axis: dict[str, Any],
    legend: bool,
    off_line: Sequence[RunEntry] = (),
) -> go.Figure:
    ends = [run.created_at for run in (runs[0], runs[-1], *off_line)]
    first, last = min(ends), max(ends)
    margin = (last - first) * 0.04 or timedelta(minutes=30)
    shapes, annotations = _boundaries(runs, last - first + 2 * margin)
    time_formats = [
        {"dtickrange": [None, 59_999], "value": "%H:%M:%S\n%Y-%m-%d"},
        {"dtickrange": [60_000, 86_399_999], "value": "%H:%M\n%Y-%m-%d"},
        {"dtickrange": [86_400_000, None], "value": "%Y-%m-%d"},
    ]
    layout = {
        "height": 320,
        "margin": {"l": 8, "r": 8, "t": 26, "b": 8},
        "xaxis": {
            "type": "date",
            "range": [_time(first - margin), _time(last + margin)],
            "tickformatstops": time_formats,
            "nticks": 5,
            "tickvals": [_time(first)] if first == last else None,
            "tickangle": 0,
            "fixedrange": True,
        },
        "yaxis": {**y_axis, "zeroline": False, "fixedrange": True},
        "showlegend": legend,
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
        "hovermode": "closest",
        "dragmode": False,
        "shapes": shapes,
        "annotations": annotations,
    }
    return go.Figure(traces, layout)


def _boundaries(runs: Sequence[RunEntry], span: timedelta) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A line where the prompt version changes. Newer labels win where there is no room for all."""
    shapes = []
    annotations = []
    labelled_from: datetime | None = None
    for run, version in reversed(version_boundaries(runs)[-_MOST_BOUNDARIES:]):
        if version == NO_PROMPT:
            continue
        time = _time(run.created_at)
        text = formatting.one_line(version, 14)
        line = {"color": _GREY, "width": 1, "dash": "dot"}
        shapes.append({"type": "line", "x0": time, "x1": time, "yref": "paper", "y0": 0, "y1": 1, "line": line})
        if labelled_from and labelled_from - run.created_at <= span * (0.02 + 0.016 * len(text)):
            continue
        labelled_from = run.created_at
        if len(text) <= 4:
            anchor = "center"
        elif runs[-1].created_at - run.created_at < span * 0.1:
            anchor = "right"
            labelled_from -= span * 0.016 * len(text)
        else:
            anchor = "left"
        place = {"x": time, "xanchor": anchor, "yref": "paper", "y": 1, "yanchor": "bottom"}
        annotations.append({**place, "text": label(text), "showarrow": False, "font": {"size": 12}})
    return shapes, annotations


def _time(time: datetime) -> str:
    """Plotly has no time zones: it draws the clock time that it is given, which is UTC."""
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds")


def _faded(colour: str, opacity: float) -> str:
    return f"rgba({','.join(str(channel) for channel in bytes.fromhex(colour[1:]))},{opacity})"
