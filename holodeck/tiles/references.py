"""`${NAME}` in a `dashboard` block. Tiles show its value, and a block that is saved or copied keeps the reference."""

from collections.abc import Collection, Mapping
from typing import Any

from holodeck.config.schema.agent import Loc
from holodeck.config.variables import Filled, names_in, names_used, texts_in
from holodeck.redaction.names import MASK
from holodeck.redaction.scrubber import Scrubber


def as_written(node: Any) -> Any:
    """Return a part of a document as plain data, with each text as it was before its variables were filled in."""
    if isinstance(node, dict):
        return {str(key): as_written(value) for key, value in node.items()}
    if isinstance(node, list):
        return [as_written(item) for item in node]
    if isinstance(node, Filled):
        return node.written
    if isinstance(node, str):
        return str(node)
    return node


def has_reference(node: Any) -> bool:
    """Return whether any text in the data holds a reference, or one that is escaped."""
    return any("${" in text for text in texts_in(node))


def with_references(filled: Any, written: Any) -> Any:
    """Return the data `filled`, with the text from `written` wherever that holds a reference."""
    if not has_reference(written):
        return filled
    if isinstance(filled, dict) and isinstance(written, dict):
        referring = [key for key, value in written.items() if has_reference(value)]
        return filled | {key: with_references(filled.get(key), written[key]) for key in referring}
    if isinstance(filled, list) and isinstance(written, list) and len(filled) == len(written):
        return list(map(with_references, filled, written))
    return written


def shown_values(block: Any, values: Mapping[str, str], scrubber: Scrubber) -> dict[str, str]:
    """Return what a page may show for each variable that a block uses. One that is not set stands for itself.

    Someone who edits the dashboard can move a reference anywhere. So a value that is redacted only where it stands,
    such as a part of an address, is redacted everywhere.
    """
    shown: dict[str, str] = {}
    for text in texts_in(block):
        redacted = scrubber.text(text)
        for name in names_in(as_written(text)):
            if name not in values or not isinstance(text, Filled):
                shown.setdefault(name, f"${{{name}}}")
            elif scrubber.text(values[name]) in redacted:
                shown.setdefault(name, scrubber.text(values[name]))
            else:
                shown[name] = MASK
    return shown


def as_unset(block: Any) -> dict[str, str]:
    """Return each variable that a block uses, standing for itself as one that is not set does."""
    return {name: f"${{{name}}}" for name in names_used(block)}


def without_unset(node: Any, places: Collection[Loc], at: Loc = ()) -> Any:
    """Return the data without the values at these places, which wait for a variable, so that their defaults hold.

    A tile is private until its `public` is known.
    """
    if isinstance(node, list):
        return [without_unset(item, places, (*at, index)) for index, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    kept = {}
    for key, value in node.items():
        if (*at, key) not in places:
            rest = without_unset(value, places, (*at, key))
            if rest or not value:
                kept[key] = rest
        elif key == "public":
            kept[key] = False
    return kept
