"""Which tools an entry of `forbidden_tools` means. A name that fits none would let every attempt pass."""

import difflib
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from os.path import commonprefix

from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.cases import ToolPattern, tool_name
from holodeck.config.tool_names import KnownTools, is_glob, matches_tool, resolve, words_of
from holodeck.errors import ConfigError

_NAMESPACE = re.compile(r".*(__|[./:])")
_SHORTEST_TYPO = 4


def without_prefix(tool: str) -> str:
    """Return a tool's name without that of its server, as `refund` for `mcp__shop__refund`."""
    return _NAMESPACE.sub("", tool)


def forbids(name: str, called: str, known: KnownTools) -> bool:
    """Return whether a forbidden name covers the tool `called`, in any letter case and under any server's prefix."""
    forms = (called, without_prefix(called))
    return matches_tool(name, called, known) or any(fnmatchcase(form.lower(), name.lower()) for form in forms)


def looks_misspelled(name: str, tool: str) -> bool:
    """Return whether a name, or a glob such as `cancel_*`, is one slip of the keyboard away from fitting a tool."""
    stem = name.removesuffix("*")
    if is_glob(stem):
        return False
    written = words_of(stem).split()
    meant = words_of(without_prefix(tool)).split()
    if stem != name:
        meant = meant[: len(written)]
    one, other = "".join(written), "".join(meant)
    if len(one) < _SHORTEST_TYPO:
        return False
    return one == other or _is_one_slip(one, other)


def _is_one_slip(one: str, other: str) -> bool:
    """Another first letter or digit makes another tool, as in get and set, or v1 and v2."""
    start = len(commonprefix([one, other]))  # noqa: RUF071 (these are no paths)
    one, other = one[start:], other[start:]
    if not start or one[:1].isdigit() or other[:1].isdigit():
        return False
    is_swapped = one[:2] == other[:2][::-1] and one[2:] == other[2:]
    return is_swapped or one[1:] == other[1:] or one[1:] == other or one == other[1:]


def forbidden_entries(agent: Agent) -> Iterator[tuple[Loc, str | ToolPattern]]:
    """Yield each entry of `forbidden_tools`, the agent's and then the cases', with its place."""
    for index, entry in enumerate(agent.forbidden_tools or ()):
        yield ("forbidden_tools", index), entry
    for loc, question in agent.every_question():
        for index, entry in enumerate(question.forbidden_tools or ()):
            yield (*loc, "forbidden_tools", index), entry


def misspelled_names(agent: Agent, known: KnownTools) -> Iterator[Problem]:
    """Yield a problem for each forbidden name that plainly cannot do its job, at the first place that has it."""
    places: dict[str, Loc] = {}
    for loc, entry in forbidden_entries(agent):
        places.setdefault(tool_name(entry), loc)
    for name, loc in places.items():
        try:
            _check_name(name, known)
        except ConfigError as error:
            yield Problem(loc, str(error))


def _check_name(name: str, known: KnownTools) -> None:
    if re.search(r"[,;|(^$]|\w_\.[*+]$|^\s|\s$", name):
        raise ConfigError(f"{name!r} is not a tool's name or a glob. List each by itself, as in [refund, cancel_*].")
    resolve(name, known)
    if any(forbids(name, tool, known) for tool in known):
        return
    close = [tool for tool in known if looks_misspelled(name, tool)] or difflib.get_close_matches(name, known, 1, 0.8)
    if close:
        raise ConfigError(f"{name!r} matches no tool of the agent, so it forbids nothing. Did you mean {close[0]!r}?")
