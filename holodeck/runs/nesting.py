"""How deep the data of a model, tool or grader may nest."""

MAX_DEPTH = 64
"""Of the data in a tool's arguments or result, or a grader's details. A run file could not hold much deeper."""


def nests_too_deeply(data: object, limit: int = MAX_DEPTH) -> bool:
    """Return whether data nests deeper than the limit.

    It goes level by level, so that data that holds itself is refused too.
    """
    level = [data]
    for _ in range(limit + 1):
        nested = {id(item): item for item in level if isinstance(item, dict | list | tuple)}.values()
        if not nested:
            return False
        level = [inner for item in nested for inner in (item.values() if isinstance(item, dict) else item)]
    return True
