"""What an attempt recorded with `h`."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from holodeck.recording import image_type
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, definition, heading, muted, tag
from holodeck.reports.html.values import LARGE_RESULT, Block, Download, Folded, code, prose
from holodeck.runs.entry import BUILT_IN_METRICS
from holodeck.runs.indexing import attempt_of
from holodeck.runs.results import Output, TestResult

FindFile = Callable[[str | None], Path | None]
"""From a recorded file's stored name to where it is, if it is there."""

LARGEST_PICTURE = 5 * 1024**2
_MOST_SHOWN = 50
_MOST_FACTS = 200
_FACT_SHOWN = 200


def picture(path: Path | None, name: str) -> Html:
    """Embed a recorded image, or say why it cannot be shown."""
    if path:
        with suppress(OSError):
            size = path.stat().st_size
            if size > LARGEST_PICTURE:
                return muted(f"This image is too large to show ({formatting.size(size)}).")
            content = path.read_bytes()
            kind = image_type(content)
            if kind:
                source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
                return tag("img", "hd-shot", src=source, alt=name)
    return muted("The image is not beside the run file.")


def records(result: TestResult, find: FindFile, *, with_metrics: bool = True) -> Iterator[Block]:
    """Show an attempt's metrics, facts and outputs. `with_metrics` is about the built-in ones, such as cost."""
    pairs = [*_metrics(result, with_built_in=with_metrics).items(), *result.facts.items()]
    if not (pairs or result.outputs):
        return
    yield heading("Recorded")
    facts = [definition(name, _fact(value)) for name, value in pairs[:_MOST_FACTS]]
    yield tag("dl", "hd-facts hd-brief", facts)
    if len(pairs) > _MOST_FACTS:
        yield muted(f"{len(pairs) - _MOST_FACTS:,} more are in the run file.")
    for output in result.outputs[:_MOST_SHOWN]:
        if output.kind == "text":
            yield from _text_output(output)
        else:
            yield from _file_output(output, find(output.file))
    if len(result.outputs) > _MOST_SHOWN:
        yield muted(f"{len(result.outputs) - _MOST_SHOWN:,} more are in the run file.")


def _fact(value: str) -> str:
    if len(value) <= _FACT_SHOWN:
        return formatting.one_line(value, _FACT_SHOWN)
    return prose(value, _FACT_SHOWN)


def _metrics(result: TestResult, *, with_built_in: bool) -> dict[str, str]:
    attempt = attempt_of(result)
    shown = {}
    if with_built_in:
        for name, (field, unit) in BUILT_IN_METRICS.items():
            value = getattr(attempt, field)
            if value is not None:
                shown[name] = formatting.amount(value, unit)
    units = {metric.name: metric.unit for metric in result.metrics}
    for name, values in attempt.metrics.items():
        shown[name] = formatting.names([formatting.amount(value, units[name]) for value in values])
    return shown


def _text_output(output: Output) -> Iterator[Block]:
    title = tag("small", "", output.name)
    text = output.text or ""
    if len(text) <= LARGE_RESULT:
        yield tag("div", "", title, code(text))
    else:
        yield tag("div", "", title)
        yield Folded(f"Text ({formatting.size(len(text))})", text)


def _file_output(output: Output, path: Path | None) -> Iterator[Block]:
    title = tag("small", "", output.name)
    if output.kind == "shot":
        yield tag("div", "", tag("div", "", title), picture(path, output.name))
    else:
        about = f" · {formatting.size(output.size)}"
        if not path:
            about += ", not beside the run file"
        yield tag("div", "", title, muted(about))
    if path and (output.kind == "file" or output.size > LARGEST_PICTURE):
        yield Download(output.name, path)
