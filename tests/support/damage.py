"""Copies of a JSON document with one thing wrong."""

import json
import math

_ANY = [None, [], {}, "", -1]
ODD = {
    str: [
        "x" * 300,
        "\x1b[2J\x00",
        "../../x",
        "²",
        "0001-01-01T00:00+23:59",
        "2026-03-01\x1b12:00",
        "2999-12-31T23:59-23:59",
    ],
    int: [0, 10**400, 2**63, -(2**63), 10**6, 1.5],
    float: [0, math.nan, math.inf, 1.7e308, -1.7e308, 5e-324],
    bool: [True, False],
    list: [[None], [[]], [{}]],
    dict: [{"": None}],
}
ODD[type(None)] = ["x", *ODD[float], 10**400, [[]]]
MISSING = object()


def places(node, path=()):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*path, key), value
        yield from places(value, (*path, key))


def faults(document):
    """Each path with each odd value. Of the items of a list, the first that has a field stands for all."""
    seen = set()
    for path, value in places(document):
        if (
            kind := (*(key for key in path if isinstance(key, str)), isinstance(path[-1], int), type(value))
        ) not in seen:
            seen.add(kind)
            yield from ((path, odd) for odd in (MISSING, *_ANY, *ODD[type(value)]))


def damaged(document, path, value):
    parent = copy = json.loads(json.dumps(document))
    for key in path[:-1]:
        parent = parent[key]
    if value is MISSING:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(copy).encode()
