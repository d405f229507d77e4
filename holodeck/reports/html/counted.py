"""The attempts behind a figure, as a list to choose from."""

from collections.abc import Callable, Iterator, Sequence

from holodeck.reports import formatting
from holodeck.reports.html.figure_links import broken_href
from holodeck.reports.html.tags import Child, Html, Linker, badge, chip, link, muted, notice, tag
from holodeck.reports.tile_words import coverage, with_noun
from holodeck.tiles.selection import Counted, CountedAttempt, Selection


def counted_header(counted: Counted, href: Linker) -> Iterator[Html]:
    """Give the figure again, as its attempts make it now, and say what it covers."""
    selection = counted.selection
    size = f"{formatting.count(len(counted.attempts), 'attempt')} in {formatting.count(counted.run_count, 'run')}"
    if selection.broken:
        title = f"{size} broke"
        lost = None
    else:
        title = ", ".join(_figures(counted))
        title = f"{title}: {size}" if title else size
        lost = _left_out(counted, href)
    back = link(href("Dashboard", counted=None), "Back to the tiles")
    about = tag("p", "hd-chips", map(chip, _narrowing(selection)), lost, back)
    yield tag("header", "hd-counted", tag("h2", "", title), about)
    if counted.has_changed:
        yield notice(
            "These runs differ from the ones that the figure counted: "
            "the filters have changed since, or a run was added, replaced or removed.",
            kind="warning",
        )


def _left_out(counted: Counted, href: Linker) -> Child:
    if not counted.broken:
        return None
    to = broken_href(counted.selection.model_dump(exclude_defaults=True), href)
    return link(to, f"! {counted.broken:,} broke, not counted", classes="hd-lost")


def _figures(counted: Counted) -> Iterator[str]:
    for figure in counted.figures:
        title = figure["title"]
        if counted.selection.of != "mean":
            title += f" ({counted.selection.of})"
        if figure["measure"] not in ("runs", "attempts"):
            yield f"{title} {formatting.amount(figure['value'], figure['unit'])}"


def _narrowing(selection: Selection) -> Iterator[str]:
    yield from coverage(selection.model_dump())
    if selection.group:
        grouping, name = selection.group
        yield with_noun(grouping.replace("test", "case"), name)
    if selection.flaky:
        yield "only the setups in which it flipped"
    if selection.criterion:
        yield f"{selection.criterion}: {selection.answer or 'any answer'}"


def counted_list(
    counted: Counted,
    shown: Sequence[CountedAttempt],
    chosen: CountedAttempt | None,
    href: Callable[[CountedAttempt], str],
) -> Html:
    """List some of a figure's attempts as links, each with its run and its value."""
    rows = [
        link(
            href(each),
            badge(each.attempt.outcome),
            tag("span", "hd-name", formatting.one_line(each.attempt.case, 120), _labels(counted, each)),
            tag("small", "", _run_name(each)),
            classes="hd-case",
            aria_current=each is chosen,
        )
        for each in shown
    ]
    if not rows:
        return muted("No attempt matches.")
    return tag("nav", "hd-cases", rows, aria_label="Attempts")


def _labels(counted: Counted, each: CountedAttempt) -> Child:
    labels = []
    if each.run.tally.has_repeats:
        labels.append(f"repeat {each.attempt.repeat}")
    for figure, value in zip(counted.figures, each.values, strict=True):
        is_amount = figure["measure"].startswith(("score", "metric", "duration"))
        if is_amount and value is not None:
            labels.append(formatting.amount(value, figure["unit"]))
    return map(chip, labels)


def _run_name(each: CountedAttempt) -> str:
    return f"{formatting.when(each.run.created_at)} UTC · {formatting.one_line(formatting.setup_name(each.run), 120)}"
