"""Watch the functions behind the tools that a loop offers its model, since its messages do not show which ones ran."""

import importlib
import inspect
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from holodeck.manual_spans import arguments_of
from holodeck.raw_spans import Entry, SpanLog
from holodeck.recording import current_span_log
from holodeck.tracing.patches import replaced
from holodeck.usercode.entry_hooks import EntryHooks
from holodeck.usercode.file_tracking import is_users_own

_TRACE_THEIR_TOOLS = ("pydantic_ai.", "agents.models.")
_WRAPPED = ("__wrapped__", "func", "coroutine")
"""Where a decorator keeps its function. The last two are LangChain's and Anthropic's."""
_MOST_WRAPPERS = 10
_MOST_SCOPES = 200


@contextmanager
def watching(sdk: str) -> Iterator[None]:
    """Within this, a request of `openai` or `anthropic` that offers tools has their functions watched."""
    client = importlib.import_module(f"{sdk}._base_client").BaseClient
    build = client._build_request

    def watch_and_build(self: Any, options: Any, *args: Any, **named: Any) -> Any:
        log = current_span_log()
        if log:
            with suppress(Exception):  # Tracing must not break the code that it traces.
                _watch(_offered(options.json_data), log)
        return build(self, options, *args, **named)

    with replaced(client, "_build_request", watch_and_build):
        yield


def watch_by_name(names: Collection[str], target: object) -> None:
    """Watch the functions of these names that a target leads to, since its own code may call one."""
    scopes, _ = _within_reach([{"target": target, "unwrapped": _innermost(target)}])
    for name in names:
        # If a module has something of that name, a method only shares it.
        modules = [scope for scope in scopes if "__builtins__" in scope and name in scope]
        for function in map(_innermost, _callables(modules or scopes, name)):
            if function and function is not _innermost(target) and _hooks.add(function, name):
                _forbidden.add(function.__code__)


def stop_watching() -> None:
    """Give each watched function its own code back."""
    _hooks.remove_all()
    _forbidden.clear()


@contextmanager
def watching_process_pools() -> Iterator[None]:
    """Within this, a watched function counts as entered when it is handed to a pool, whose processes cannot report."""
    executor = importlib.import_module("concurrent.futures.process").ProcessPoolExecutor
    submit = executor.submit

    def submit_and_note(pool: Any, job: Any, /, *args: Any, **named: Any) -> Any:
        future = submit(pool, job, *args, **named)
        with suppress(Exception):  # Tracing must not break the code that it traces.
            _note_job(partial(job, *args, **named))
        return future

    with replaced(executor, "submit", submit_and_note):
        yield


def _note_job(job: "partial[Any]") -> None:
    """Only the function itself counts, since a decorator or a dispatcher may refuse the call."""
    tool = _hooks.label_of(job.func) if type(job.func) is FunctionType else None
    if tool:
        _note(tool, job.func.__code__, arguments_of(job.func, job.args, job.keywords))


def note_entry(tool: str, arguments: Mapping[str, Any]) -> None:
    """Called by the first statement of each watched function."""
    log = current_span_log()
    if log and tool in log.offered_tools:
        log.before_tool(tool)
    _note(tool, sys._getframe(1).f_code, arguments)


def _note(tool: str, code: CodeType, arguments: Mapping[str, Any]) -> None:
    log = current_span_log()
    if log:
        log.note_function_call(tool, arguments)
        if code in _forbidden:
            log.entered.append(Entry(tool, time.time(), is_method=code.co_qualname != code.co_name))


_hooks = EntryHooks(note_entry)
_forbidden: set[CodeType] = set()
"""The code of the functions that `watch_by_name` found."""


def _offered(body: Mapping[str, Any]) -> dict[str, set[str]]:
    """Each tool's name, with those of its parameters."""
    offered = {}
    for entry in body.get("tools", ()):
        tool = entry.get("function", entry)
        schema = tool.get("parameters") or tool.get("input_schema") or {}
        if "name" in tool:
            offered[tool["name"]] = set(schema.get("properties", ()))
    return offered


def _watch(offered: dict[str, set[str]], log: SpanLog) -> None:
    if not offered:
        return
    log.offered_tools.update(offered)
    scopes, tables = _within_reach([each for frame in _users_frames() for each in (frame.f_locals, frame.f_globals)])
    for name, parameters in offered.items():
        named = _callables(scopes, name)
        listed = [each for each in _callables(tables, name) if not _only_forwards(each, name)]
        functions = [_innermost(each) for each in named or listed]
        hooked = [each for each in functions if each and _hooks.add(each, name)]
        has_no_other_way = len(hooked) == len(functions) and all(_innermost(each) in hooked for each in listed)
        if has_no_other_way and any(_takes(each, parameters) for each in hooked):
            log.watched_tools.add(name)


def _users_frames() -> list[FrameType]:
    """Those that the request is made from. None under a framework that gives each call a span."""
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if _is_users(frame.f_globals):
            frames.append(frame)
        elif frame.f_globals.get("__name__", "").startswith(_TRACE_THEIR_TOOLS):
            return []
        frame = frame.f_back
    return frames


def _within_reach(scopes: list[Mapping[str, Any]]) -> tuple[list[Mapping[str, Any]], list[dict[Any, Any]]]:
    """Return the namespaces of the user's code that these lead to, and the maps that those hold."""
    tables: dict[int, dict[Any, Any]] = {}
    seen = set(map(id, scopes))
    for scope in scopes:  # It grows meanwhile.
        if len(scopes) > _MOST_SCOPES:
            break
        for name, value in list(scope.items()):
            if type(value) is dict and name != "__builtins__":
                tables[id(value)] = value
                continue
            owner, namespace = _namespace_of(value)
            if namespace is not None and id(owner) not in seen:
                seen.add(id(owner))
                scopes.append(namespace)
    return scopes, list(tables.values())


def _namespace_of(value: Any) -> tuple[object, Mapping[str, Any] | None]:
    """Return what a module, function, class or object of the user's leads to, after what tells it from others."""
    kind = type(value)
    if kind is ModuleType or kind is FunctionType:
        namespace = value.__globals__ if kind is FunctionType else vars(value)
        return namespace, namespace if _is_users(namespace) else None
    is_class = issubclass(kind, type)
    cls = value if is_class else kind
    if not _is_users(getattr(sys.modules.get(cls.__module__), "__dict__", {})):
        return value, None
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return value, members if is_class else members | _attributes(value)


def _is_users(namespace: Mapping[str, Any]) -> bool:
    file = namespace.get("__file__")
    if isinstance(file, str):
        return is_users_own(file)
    return namespace.get("__name__") == "__main__"


def _attributes(value: object) -> dict[str, Any]:
    """Without running the object's own `__getattr__`."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        return {}


def _callables(scopes: list[Any], name: str) -> list[Any]:
    found = [scope.get(name) for scope in scopes]
    return [each for each in found if callable(each) or _wrapped(each)]


def _only_forwards(value: object, name: str) -> bool:
    return type(value) is FunctionType and value.__name__ == "<lambda>" and name in value.__code__.co_names


def _wrapped(value: object) -> object:
    if type(value) is MethodType or type(value) is staticmethod or type(value) is classmethod:
        return value.__func__
    attributes = _attributes(value)
    return next((attributes[name] for name in _WRAPPED if callable(attributes.get(name))), None)


def _innermost(value: object) -> FunctionType | None:
    """Return the user's function under its decorators, unless a call may rightly not reach one, as with a cache."""
    for _ in range(_MOST_WRAPPERS):
        if any(name.startswith("cache") for name in _attributes(value)):
            return None
        inner = _wrapped(value)
        if inner is None:
            break
        value = inner
    if type(value) is FunctionType and _is_users(value.__globals__):
        return value
    return None


def _takes(function: FunctionType, parameters: set[str]) -> bool:
    """Return whether it looks like the tool, and not like another function that happens to have its name."""
    code = function.__code__
    own = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    if not parameters:
        return own <= {"self", "cls"}
    return parameters <= own or bool(code.co_flags & inspect.CO_VARKEYWORDS or own & {"args", "arguments", "params"})
