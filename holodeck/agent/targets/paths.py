"""The parts of an answer, picked by their paths out of a JSON reply or the events of a stream."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from holodeck.config.problems import nearest
from holodeck.config.schema.target import ResponsePaths
from holodeck.config.templates import value_at
from holodeck.config.written_json import written_text
from holodeck.errors import StepError
from holodeck.models.http_replies import truncate_message

WHOLE = "$"
"""The path of the reply itself, or of an event's data."""


def found_at(data: Any, path: str) -> Any:
    """Return the value at a path, or None if there is none."""
    if path == WHOLE:
        return data
    with suppress(LookupError):
        return value_at(data, path)
    return None


def refuse_typo(documents: Iterable[Any], path: str) -> None:
    """For a path that led to nothing. A service may leave out what it has none of, but a typo must not read so."""
    parent, _, key = path.rpartition(".")
    parents = [found_at(data, parent) for data in documents]
    siblings = {name for each in parents if isinstance(each, dict) for name in each}
    meant = key not in siblings and nearest(key, siblings, cutoff=0.8)
    if meant:
        raise StepError(f"the target's reply has no {path}. Did you mean {meant!r}?")


def answer_text(value: Any) -> str:
    """Return an answer as text, whatever JSON it is."""
    if isinstance(value, str):
        return value
    return written_text(value) or json.dumps(value, ensure_ascii=False)


def parts_of(data: Any, paths: ResponsePaths) -> dict[str, Any]:
    """Pick the answer's text, tool calls and other parts out of a JSON reply. Raises StepError."""
    parts = {}
    for part, path in paths.model_dump(exclude_none=True).items():
        parts[part] = found_at(data, path)
        if parts[part] is None:
            refuse_typo([data], path)
    for part in ("text", "messages"):
        if part in parts and parts[part] is None:
            quoted = truncate_message(json.dumps(data, ensure_ascii=False))
            raise StepError(f"the target's reply has no {getattr(paths, part)}: {quoted}")
    if paths.text:
        parts["text"] = answer_text(parts["text"])
    return parts
