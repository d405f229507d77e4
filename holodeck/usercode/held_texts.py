"""The named texts within an object or a container, of which some may be secrets."""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import MemberDescriptorType, ModuleType
from typing import Any

_MOST_VALUES = 5000
_MOST_ITEMS = 200
"""Of one container. A long one holds data, and must not crowd out the settings beside it."""


class TextSearch:
    """A search of bounded size. The nearest texts come first, since a client may lead to the whole program."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def texts_in(self, name: str, root: object) -> Iterator[tuple[str, str]]:
        """Yield each text with its name. Once the search is spent, only those that `root` itself holds."""
        waiting = deque([(name, root)])
        while waiting:
            for key, member in itertools.islice(_members(*waiting.popleft()), _MOST_ITEMS):
                if type(member) is str:
                    yield key, member
                elif id(member) not in self._seen and len(self._seen) < _MOST_VALUES:
                    self._seen[id(member)] = member
                    waiting.append((key, member))


def _members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A container's items or an object's attributes, from a copy, since another thread may be changing them."""
    kind = type(value)
    if issubclass(kind, list | tuple | set):
        yield from ((name, item) for item in tuple(value))
    elif issubclass(kind, dict):
        yield from ((key, item) for key, item in dict.copy(value).items() if type(key) is str)
    elif not issubclass(kind, type | ModuleType):
        with suppress(AttributeError):
            yield from dict(object.__getattribute__(value, "__dict__")).items()
        yield from _slots(value)


def _slots(instance: object) -> Iterator[tuple[str, Any]]:
    bases = [base for base in type(instance).__mro__ if vars(base).get("__slots__")]
    for base in bases:
        for name, member in vars(base).items():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):  # It has no value yet.
                    yield name, member.__get__(instance)
