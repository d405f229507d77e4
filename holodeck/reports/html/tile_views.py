"""The views of a tile that are neither charts nor tables."""

from collections.abc import Callable, Iterator
from pathlib import Path

from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.figure_links import broken_link, counted_href
from holodeck.reports.html.outputs import picture
from holodeck.reports.html.tags import Child, Html, Linker, badge, chip, link, muted, tag
from holodeck.reports.html.values import code
from holodeck.runs.metadata import parse_timestamp
from holodeck.tiles.scope import Data


def number(data: Data, href: Linker) -> Child:
    """Draw one large number, what it is made of, and how it changed."""
    to = counted_href(data["counted"], href)
    counts = f"{formatting.count(data['n'], 'attempt')} in {formatting.count(data['runs'], 'run')}"
    if data["measure"].startswith("flags"):
        counts = f"of {counts}"
    return [
        _big(formatting.amount(data["value"], data["unit"]), to),
        tag("small", "", counts, " ", broken_link(data, data["counted"], href)),
        tag("p", "", _change(data, href)),
    ]


def _change(data: Data, href: Linker) -> Child:
    earlier = data["earlier"]
    change = data["change"]
    if not earlier or (change is None and not (data["broken"] or earlier["broken"])):
        return muted("nothing earlier to compare with")
    before = [link(counted_href(earlier["counted"], href), _earlier_runs(data))]
    if earlier["broken"]:
        before += [Html(" "), broken_link(earlier, earlier["counted"], href)]
    if change is None:
        return muted("With broken attempts, it cannot be compared with ", before)
    moved = tag("span", f"hd-{_tone(change, data['better'])}", _change_text(change, data["unit"]))
    if data["compared_cases"]:
        cases = formatting.count(data["compared_cases"], "case")
        return [moved, muted(f" on {cases}, from ", before)]
    return [moved, muted(" from ", before)]


def _earlier_runs(data: Data) -> str:
    """Name them so that nobody takes the change of several runs for that of the last."""
    earlier = formatting.count(data["earlier_runs"], "run")
    if data["runs"] > 1:
        return f"the {earlier} before these {data['runs']:,}"
    if data["earlier_runs"] == 1:
        return "the run before"
    return f"the {earlier} before"


def _tone(change: float, better: str | None) -> str:
    if not round(change, 9) or not better:
        return ""
    if (change > 0) == (better == "higher"):
        return "passed"
    return "failed"


def _change_text(change: float, unit: str | None) -> str:
    if not round(change, 9):
        return "No change"
    arrow = "▲" if change > 0 else "▼"
    if unit == "share":
        return f"{arrow} {verdicts.points(abs(change)).lstrip('+')} points"
    return f"{arrow} {formatting.amount(abs(change), unit)}"


def word(data: Data, href: Linker) -> Child:
    """Draw one large word, and since when it holds."""
    since = link(_address(data["since"], href), _time(data["since"]))
    return [
        _big(formatting.one_line(data["value"], 80), _address(data, href)),
        tag("small", "", "since ", since, f", {formatting.count(data['runs'], 'run')}"),
    ]


def queue(data: Data, href: Linker) -> Child:
    """Draw how many attempts wait for a review, with a link to the first."""
    count = f"{data['count']:,}"
    to = href("Review", run=None, tile=data["tile"], part=data["part"])
    if not to:
        return [_big(count), tag("p")]
    if not data["first"]:
        return [_big(count), tag("p", "", muted("All scored."))]
    start = link(to, f"Start with {formatting.one_line(data['first']['case'], 50)}")
    return [_big(count, to), tag("p", "", start)]


def case_list(data: Data, href: Linker) -> Child:
    """Draw a list of cases, each with its flips, its value, or why it failed."""
    lines = tag("ul", "hd-lines", [_case_line(item, data, href) for item in data["items"]])
    if data.get("broken"):
        return [lines, tag("small", "", broken_link(data, data["counted"], href))]
    return lines


def _case_line(item: Data, data: Data, href: Linker) -> Html:
    name = link(_address(item, href), formatting.one_line(item["case"], 80))
    if "flips" in item:
        flips = formatting.count(item["flips"], "flip")
        return tag("li", "", name, muted(f"{flips} · {item['passed']} of {item['attempts']} passed"))
    if "value" in item:
        return tag("li", "", tag("span", "", name, _labels(item)), formatting.amount(item["value"], data["unit"]))
    why = tag("div", "", tag("small", "", formatting.one_line(item["message"], 160)))
    outcome = badge(item["outcome"])
    if item["outcome"] == "passed":
        outcome = badge("passed", "passed, flagged")
    return tag("li", "", tag("span", "", name, _labels(item), why), outcome)


def _labels(item: Data) -> Iterator[Html]:
    """What tells two attempts at one case apart."""
    if item["prompt_version"] != NO_PROMPT:
        yield chip(item["prompt_version"])
    if item.get("repeat", 1) > 1:
        yield chip(f"repeat {item['repeat']}")


def outputs(data: Data, href: Linker, find_file: Callable[[str, str | None], Path | None]) -> Child:
    """Draw recorded images, texts and files side by side."""
    columns = []
    for item in data["items"]:
        to = _address(item, href)
        if item["kind"] == "shot":
            shown = picture(find_file(item["run"], item["file"]), item["name"])
        elif item["kind"] != "text":
            shown = tag("p", "", link(to, item["name"]), muted(f" · {formatting.size(item['size'])}"))
        elif item["size"] > len(item["text"]):
            shown = code(f"{item['text']}…")
        else:
            shown = code(item["text"])
        source = link(to, f"{formatting.one_line(item['case'], 40)}, {_time(item)}")
        columns.append(tag("div", "", shown, tag("div", "", tag("small", "", source))))
    return tag("div", "hd-outputs", columns)


def run_summary(data: Data, href: Linker) -> Child:
    """Draw one run's outcomes, time, params and facts."""
    labels = [_status_badge(data["status"])]
    if data["subset"]:
        labels.append(chip("subset"))
    counts = [
        link(counted_href(data["counted"], href, outcome=outcome), f"{count:,} {outcome}", classes="hd-plain")
        for outcome, count in data["counts"].items()
    ]
    facts = {"label": data["label"], "started by": data["started_by"], **data["params"], **data["facts"]}
    lines = [
        tag("li", "", muted(formatting.one_line(name, 30)), formatting.one_line(value, 60))
        for name, value in list(facts.items())[:20]
        if value
    ]
    return [
        tag("p", "hd-chips", labels, tag("span", "", Html(", ".join(counts)))),
        tag("small", "", link(_address(data, href), _time(data))),
        tag("ul", "hd-lines", lines),
    ]


def _status_badge(status: str) -> Html:
    if status == "incomplete":
        return badge("broken", status)
    return badge(status)


def note(data: Data, _href: Linker) -> Child:
    """Draw Markdown, without any raw HTML or images that it holds."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    rendered = parser.render(formatting.visible(data["markdown"]))
    return tag("div", "hd-note", Html(rendered.replace("\n", "&#10;")))


def buttons(data: Data, href: Linker) -> Child:
    """Draw a row of buttons, each for a URL, a preset, a comparison or an export."""
    return tag("p", "hd-chips", [_button(each, href) for each in data["links"]])


def _button(button: Data, href: Linker) -> Html:
    label = button["label"]
    runs = button.get("runs", [])
    if "unavailable" in button:
        return tag("span", "hd-button hd-off", f"{label} ({button['unavailable']})")
    if "url" in button:
        return tag("a", "hd-button", label, " ↗", href=button["url"], target="_blank", rel="noopener noreferrer")
    if "preset" in button:
        to = href("Dashboard", preset=button["preset"])
    elif "compare" in button and len(runs) >= 2:
        to = href("Compare", base=runs[0], new=runs[1])
    elif "compare" not in button and runs:
        to = href("Dashboard", export=runs[0])
    else:
        return tag("span", "hd-button hd-off", label, title="There are too few runs")
    return link(to, label, classes="hd-button")


def _address(item: Data, href: Linker) -> str:
    if "counted" in item:
        return counted_href(item["counted"], href)
    return href("Explorer", run=item["run"], case=item.get("case"), repeat=str(item.get("repeat", "")))


def _time(item: Data) -> str:
    return f"{formatting.when(parse_timestamp(item['time']))} UTC"


def _big(text: str, to: str = "") -> Html:
    if to:
        return tag("p", "hd-big", link(to, text, classes="hd-plain"))
    return tag("p", "hd-big", text)
