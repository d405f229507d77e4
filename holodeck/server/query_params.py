"""Read values from an address's query."""

_MOST_DIGITS = 11


def whole_number(text: str | None) -> int | None:
    """Return the number that the text is, or None if it is missing or is anything but a few digits."""
    if text and text.isascii() and text.isdecimal() and len(text) <= _MOST_DIGITS:
        return int(text)
    return None
