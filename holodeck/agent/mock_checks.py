"""Whether each of a run's mocks can take effect. The real tool might move money, so this is known before any call."""

import ast
import gc
import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from holodeck.agent.tools.base import Tool
from holodeck.attempt_scope import OTHER_TOOLS
from holodeck.config.loader import AgentFile
from holodeck.config.problems import Problem, suggest
from holodeck.mocking import mockable_functions
from holodeck.usercode import imports
from holodeck.usercode.file_tracking import is_users_own

_NONE_IS_MOCKABLE = (
    "the target has no mockable function, so its real tools would run. Put @holodeck.mockable directly above the "
    "`def` of each."
)


class _Use(NamedTuple):
    """One `@mockable` in the source."""

    name: str
    is_innermost: bool
    place: str


def check_mocks(file: AgentFile, tools: Collection[str] = ()) -> None:
    """Raise ConfigError for a mock that names neither one of the loop's `tools` nor a function that is mockable."""
    mocked = {name: loc for name, loc in file.mocked_names().items() if name not in tools}
    if not mocked:
        return
    uses = [use for path in _sources(file) for use in _uses_in(path)]
    known = {name for name, _ in mockable_functions()} | {use.name for use in uses}
    misplaced = {use.name: use.place for use in uses if not use.is_innermost}
    problems = []
    of_others = mocked.pop(OTHER_TOOLS, None)
    if of_others and file.agent.target:
        mocked = dict.fromkeys(misplaced, of_others) | mocked
        if not known:
            problems.append(Problem(of_others, _NONE_IS_MOCKABLE))
    for name, loc in mocked.items():
        if name in misplaced:
            advice = "Move it directly above the `def`, or the other decorator keeps the real function"
            problems.append(Problem(loc, f"@mockable is above another decorator ({misplaced[name]}). {advice}."))
        elif name not in known:
            problems.append(Problem(loc, _unknown(name, sorted({*tools, *known}), file)))
    for name in _reachable_undecorated(mocked, includes_all=bool(of_others)):
        problem = f"{name} can also be called without its @mockable, and the real one would then run"
        advice = "Write @holodeck.mockable directly above the `def`, in place of calling mockable() on the function"
        problems.append(Problem(mocked.get(name) or of_others or (), f"{problem}. {advice}."))
    if problems:
        raise file.source.error(*problems)


def _reachable_undecorated(mocked: Collection[str], *, includes_all: bool) -> list[str]:
    """Return the names of the mocked functions that something besides their wrapper holds, such as a table of tools."""
    wrappers = [(name, wrapper) for name, wrapper in mockable_functions() if includes_all or name in mocked]
    if not wrappers or not _held_elsewhere(wrappers):
        return []
    gc.collect()  # What holds one may be garbage.
    return _held_elsewhere(wrappers)


def _held_elsewhere(wrappers: list[tuple[str, Any]]) -> list[str]:
    originals = tuple(wrapper.__wrapped__ for _, wrapper in wrappers)
    own = {id(part) for _, wrapper in wrappers for part in (vars(wrapper), *wrapper.__closure__)} | {id(originals)}
    holders = [each for each in gc.get_referrers(*originals) if id(each) not in own]
    held = {id(each) for holder in holders if not isinstance(holder, FrameType) for each in gc.get_referents(holder)}
    # A bound method is made anew whenever its object is asked for it.
    names = [name for name, each in wrappers if id(each.__wrapped__) in held or inspect.ismethod(each.__wrapped__)]
    return list(dict.fromkeys(names))


def check_tool_scenarios(file: AgentFile, tools: Mapping[str, Tool]) -> None:
    """Raise ConfigError for a mock that cannot take effect in our loop, and for a tool that would lack its state."""
    check_mocks(file, {*tools, *(tool.long_name for tool in tools.values())})
    needing = [tool for tool in tools.values() if tool.state_parameter == "required"]
    for index, case in enumerate(file.agent.test_cases or ()):
        for tool in needing:
            if not case.fixture and {tool.spec.name, tool.long_name, OTHER_TOOLS}.isdisjoint(case.mocks or ()):
                problem = f"the tool {tool.spec.name} takes `state`, but this case has no 'fixture'. Give it one"
                raise file.source.error(Problem(("test_cases", index), f"{problem}, or give `state` a default."))


def _unknown(name: str, known: list[str], file: AgentFile) -> str:
    if not file.agent.target:
        return f"the agent has no tool named {name!r}, so this mock would replace nothing. {suggest(name, known)}"
    problem = f"the target has no mockable function named {name!r}, so the real one would run"
    return f"{problem}. Put @holodeck.mockable directly above its `def`. {suggest(name, known)}"


def _sources(file: AgentFile) -> set[Path]:
    """A function in these may be decorated only later: in a module that is imported late, or within the target."""
    functions = [loaded.function for loaded in file.functions.values()]
    functions += [function for _, function in mockable_functions()]
    codes = [getattr(inspect.unwrap(function), "__code__", None) for function in functions]
    paths = {Path(code.co_filename) for code in codes if code and is_users_own(code.co_filename)}
    paths |= {imports.file_of(written) or file.resolve(written) for written in file.agent_code()}
    return {source for path in paths if path.is_file() for source in imports.sources_in(file.folder, path)}


def _uses_in(path: Path) -> Iterator[_Use]:
    with suppress(SyntaxError, ValueError):  # It says what is wrong with it when it is imported.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            for decorator in node.decorator_list:
                name = _name_given_by(decorator, node.name)
                if name:
                    yield _Use(name, decorator is node.decorator_list[-1], f"{path.name}:{decorator.lineno}")


def _name_given_by(decorator: ast.expr, function_name: str) -> str | None:
    """Return the name of the mock if the decorator is `mockable`, and spells that name out."""
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    if ast.unparse(called).rpartition(".")[2] != "mockable":
        return None
    if not (isinstance(decorator, ast.Call) and decorator.keywords):
        return function_name
    given = decorator.keywords[0].value
    return str(given.value) if isinstance(given, ast.Constant) else None
