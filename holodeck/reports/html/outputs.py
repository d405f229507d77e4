"""What an attempt recorded with `h`."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from holodeck.recording import image_type
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, heading, muted, tag
from holodeck.reports.html.values import LARGE_RESULT, Block, Download, Folded, code
from holodeck.runs.entry import BUILT_IN_METRICS, attempt_of
from holodeck.runs.results import TestResult

FindFile = Callable[[str | None], Path | None]
"""From a recorded file's stored name to where it is, if it is there."""

LARGEST_PICTURE = 5 * 1024**2
_MOST_SHOWN = 50


def picture(path: Path | None, name: str) -> Html:
    with suppress(OSError):
        if path and path.stat().st_size > LARGEST_PICTURE:
            return muted(f"This image is too large to show ({formatting.size(path.stat().st_size)}).")
        if path and (kind := image_type(content := path.read_bytes())):
            return tag("img", "hd-shot", src=f"data:image/{kind};base64,{base64.b64encode(content).decode()}", alt=name)
    return muted("The image is not beside the run file.")


def records(result: TestResult, find: FindFile, *, with_metrics: bool = True) -> Iterator[Block]:
    attempt = attempt_of(result)
    shown = {
        name: formatting.amount(value, unit)
        for name, (key, unit) in BUILT_IN_METRICS.items()
        if with_metrics and (value := getattr(attempt, key)) is not None
    }
    units = {metric.name: metric.unit for metric in result.metrics}
    for name, values in attempt.metrics.items():
        shown[name] = formatting.names([formatting.amount(value, units[name]) for value in values])
    pairs = [*shown.items(), *result.facts.items()]
    if not (pairs or result.outputs):
        return
    yield heading("Recorded")
    yield tag(
        "dl",
        "hd-facts hd-brief",
        (tag("div", "", tag("dt", "", k), tag("dd", "", formatting.one_line(v))) for k, v in pairs[:200]),
    )
    for output in result.outputs[:_MOST_SHOWN]:
        title = tag("small", "", output.name)
        if output.kind == "text":
            is_short = len(text := output.text or "") <= LARGE_RESULT
            yield tag("div", "", title, code(text) if is_short else None)
            yield from () if is_short else [Folded(f"Text ({formatting.size(len(text))})", text)]
            continue
        path = find(output.file)
        if output.kind == "shot":
            yield tag("div", "", tag("div", "", title), picture(path, output.name))
        else:
            yield tag(
                "div",
                "",
                title,
                muted(f" · {formatting.size(output.size)}", None if path else ", not beside the run file"),
            )
        if path and (output.kind == "file" or output.size > LARGEST_PICTURE):
            yield Download(output.name, path)
    if len(result.outputs) > _MOST_SHOWN:
        yield muted(f"{len(result.outputs) - _MOST_SHOWN:,} more are in the run file.")
