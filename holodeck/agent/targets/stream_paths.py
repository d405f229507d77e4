"""A stream in a format of the service's own, read by the paths in `response`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from holodeck.agent.targets.paths import WHOLE, answer_text, found_at, refuse_typo
from holodeck.agent.targets.stream_events import Event, apparent_framing
from holodeck.agent.targets.transcript import joined
from holodeck.config.schema.target import ResponsePaths, StreamOptions
from holodeck.errors import StepError
from holodeck.models.http_replies import truncate_message
from holodeck.models.messages import SetupError

_LISTS = ("tool_calls", "context")
_USUAL_KEYS = ("text", "content", "delta", "token", "chunk", "answer", "response", "output")
_KEEP_ALIVES = ("", "ping", "keepalive", "keep-alive", "heartbeat")
_MOST_LOOKED_AT = 200


def stream_parts(events: Sequence[Event], paths: ResponsePaths, options: StreamOptions) -> dict[str, Any]:
    """Return the parts of the answer, and when its first text came. Raises StepError."""
    parts: dict[str, Any] = {}
    for part, path in paths.model_dump(exclude_none=True, exclude={"text"}).items():
        parts[part] = items_at(events, path, options) if part in _LISTS else last_at(events, path)
    if paths.messages and parts["messages"] is None:
        raise StepError(f"no event of the target's stream has {paths.messages}")
    if paths.text:
        parts |= _text(events, paths.text, options)
    return parts


def last_at(events: Sequence[Event], path: str) -> Any:
    """Return the last value that an event has at a path, or None. Raises StepError."""
    values = _values_at(events, path)
    return values[-1] if values else None


def items_at(events: Sequence[Event], path: str, options: StreamOptions) -> list[Any]:
    """Return the items that the events have at a path, each alone or in a list. Raises StepError."""
    items: list[Any] = []
    for value in _values_at(events, path):
        new = value if isinstance(value, list) else [value]
        if options.cumulative and new[: len(items)] == items:
            items.clear()
        items += new
    return items


def _values_at(events: Sequence[Event], path: str) -> list[Any]:
    found = [found_at(event.value, path) for event in events]
    values = [value for value in found if value is not None]
    if not values:
        refuse_typo([event.value for event in events], path)
    return values


def _text(events: Sequence[Event], path: str, options: StreamOptions) -> dict[str, Any]:
    chosen = [event for event in events if options.event is None or options.event in event.names]
    found = _whole_data(chosen, options) if path == WHOLE else _data_at(chosen, path)
    if not found:
        among = f" named {options.event}" if options.event else ""
        raise undecoded(events, f"no event{among} of the target's stream has {path}")
    pieces = [(event, text) for event, text in found if text]
    if not pieces:
        return {"text": ""}
    if options.event is None:
        _refuse_several_kinds([event for event, _ in pieces], path)
    texts = [text for _, text in pieces]
    if options.cumulative is None and _repeat_each_other(texts):
        raise StepError(
            "the chunks of the target's stream repeat the text before them. If the last one is the whole answer, set "
            "stream: {cumulative: true}. To join them, set it to false"
        )
    first, _ = pieces[0]
    return {"text": joined(texts[-1:] if options.cumulative else texts), "first_token_ms": first.ms}


def _whole_data(events: Sequence[Event], options: StreamOptions) -> list[tuple[Event, str]]:
    texts = [event for event in events if event.text and not (options.end and event.is_marked(options.end))]
    if options.event is None:
        _refuse_several_kinds(texts, WHOLE)
    objects = [event for event in texts if event.data or apparent_framing(event.text.encode()) == "lines"]
    if objects:
        unless = "unless one is its last, as in stream: {end: done}"
        raise undecoded(objects, f"events of the target's stream are JSON objects, which $ does not read ({unless})")
    quoted = [event for event in texts if isinstance(event.value, str)]
    if 2 * len(quoted) > len(texts):
        refuse_unreadable(texts)
        return [(event, event.value) for event in quoted]
    return [(event, event.text) for event in texts]


def _data_at(events: Sequence[Event], path: str) -> list[tuple[Event, str]]:
    values = [(event, found_at(event.value, path)) for event in events]
    found = [(event, value) for event, value in values if value is not None]
    if len(found) > 1:  # Objects that were joined would be wire text too.
        nested = [(event, value) for event, value in found if isinstance(value, dict | list)]
        found = [(event, value) for event, value in found if not isinstance(value, dict | list)]
        kinds = {event.names for event, _ in found}
        with_text = [event for event, value in nested if event.names in kinds and _has_text(value)]
        if with_text:
            raise undecoded(with_text, f"some chunks of the target's stream have their text further inside {path}")
    return [(event, answer_text(value)) for event, value in found]


def _has_text(value: Any) -> bool:
    return any(text and path.endswith(_USUAL_KEYS) for path, text in _texts_in(value, ""))


def refuse_unreadable(events: Sequence[Event]) -> None:
    """Raise StepError for an event that should be JSON and is not, since a piece of the answer may be in it."""
    for event in events:
        is_meant_as_json = event.text.lstrip().startswith("{") or not event.label
        if event.value is None and is_meant_as_json and event.text.strip().lower() not in _KEEP_ALIVES:
            raise StepError(f"an event of the target's stream is not JSON: {truncate_message(event.text)}")


def _refuse_several_kinds(events: Sequence[Event], path: str) -> None:
    """A status or a tool's output may stand at the same path as the answer."""
    kinds = Counter(event.names for event in events)
    if len(kinds) > 1:
        (commonest, _), (other, _) = kinds.most_common(2)
        name = next((name for name in commonest if name not in other), commonest[0])
        listed = ", ".join("/".join(names) for names in kinds)
        raise SetupError(
            f"several kinds of event in the target's stream have {path} ({truncate_message(listed)}). "
            f"Say which holds the answer, as in stream: {{event: {name}}}"
        )


def _repeat_each_other(texts: Sequence[str]) -> bool:
    """Whether each chunk has all the text so far, or the last one has."""
    if len(set(texts)) < 2:
        return False
    return all(later.startswith(earlier) for earlier, later in pairwise(texts)) or texts[-1] == "".join(texts[:-1])


def undecoded(events: Sequence[Event], problem: str) -> SetupError:
    """Return the error for a stream that cannot be scored, with the YAML that is likely to read it."""
    if not events:
        return SetupError("the target's stream has no events")
    sample = events[len(events) // 2]
    advice = f"Give the path of each chunk's text, as in response: {_likely_path(events)}"
    return SetupError(f"{problem}. {advice}. An event reads: {truncate_message(sample.text)}")


def _likely_path(events: Sequence[Event]) -> str:
    """The path with a usual name, and else the one whose text changes most often."""
    texts: dict[str, set[str]] = defaultdict(set)
    for event in events[:_MOST_LOOKED_AT]:
        if not isinstance(event.value, str):
            for path, text in _texts_in(event.value, ""):
                texts[path].add(text)
    if not texts:
        return WHOLE
    path = max(texts, key=lambda path: (path.endswith(_USUAL_KEYS), len(texts[path])))
    return f'"{path}"' if path.startswith("[") else path


def _texts_in(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path.removeprefix("."), value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts_in(item, f"{path}.{key}")
    elif isinstance(value, list) and value:
        yield from _texts_in(value[0], f"{path}[0]")
