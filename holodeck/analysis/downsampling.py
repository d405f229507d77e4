"""Fewer points for a long line, without losing its dips and peaks."""

from collections.abc import Sequence


def downsample(values: Sequence[float], most: int = 300) -> list[int]:
    """Return the positions to draw: both ends, and the lowest and highest value of each stretch."""
    if len(values) <= most:
        return list(range(len(values)))
    stretches = most // 2 - 1
    kept = {0, len(values) - 1}
    for stretch in range(stretches):
        span = range(stretch * len(values) // stretches, (stretch + 1) * len(values) // stretches)
        kept |= {min(span, key=values.__getitem__), max(span, key=values.__getitem__)}
    return sorted(kept)
