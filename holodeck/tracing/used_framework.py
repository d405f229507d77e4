"""Which agent framework or model SDK a Python target uses."""

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any

from holodeck.tracing import frameworks
from holodeck.usercode.file_tracking import is_users_own
from holodeck.usercode.parameters import unwrap_partial

SWITCHED_ON = {
    "pydantic_ai": "pydantic_ai",
    "langgraph": "langchain_core",
    "langchain": "langchain_core",
    "langchain_core": "langchain_core",
    "langchain_openai": "langchain_core",
    "langchain_anthropic": "langchain_core",
    "agents": "agents",
    "openai": "openai",
    "anthropic": "anthropic",
}
"""The libraries that we switch on, each with the module through which we do."""
OTHERS = ("crewai", "llama_index", "smolagents", "dspy", "autogen_agentchat", "strands", "agno", "litellm", "haystack")


def framework_of(function: Callable[..., Any], home: str) -> str | None:
    """Return the library that a target uses. `home` is the path or name of the module that it was taken from.

    Being imported is not enough, since a judge or another test may have done that.
    """
    used = _packages_used(unwrap_partial(function), _modules_at(home))
    if not frameworks.is_agents_sdk():
        used.discard("agents")
    return next((name for name in (*OTHERS, *SWITCHED_ON) if name in used and name in sys.modules), None)


def _modules_at(home: str) -> list[ModuleType]:
    if not home:
        return []
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and home in (name, vars(module).get("__file__"))
    ]


def _packages_used(function: Callable[..., Any], modules: list[ModuleType]) -> set[str]:
    """What the function names or holds, what its module has imported, and the same for the user's other modules."""
    packages: set[str] = set()
    pending: list[Any] = [function, *modules]
    if type(function) is MethodType:
        function = function.__func__
        pending.append(pending[0].__self__)
    if type(function) is FunctionType:
        pending += _modules_named(function)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A variable that has no value yet.
                pending.append(cell.cell_contents)
    visited: set[str] = set()
    while pending:
        name = _module_name(pending.pop())
        if name in visited:
            continue
        visited.add(name)
        packages.add(name.partition(".")[0])
        namespace = getattr(sys.modules.get(name), "__dict__", {})
        file = namespace.get("__file__")
        if name == "__main__" or (file and is_users_own(file)):
            values = list(namespace.values())
            own_functions = [each for each in values if type(each) is FunctionType and each.__module__ == name]
            pending += values + [module for each in own_functions for module in _modules_named(each)]
    return packages


def _modules_named(function: FunctionType) -> list[ModuleType]:
    """Such as those that it imports when it is called."""
    return [sys.modules[name] for name in function.__code__.co_names if sys.modules.get(name)]


def _module_name(value: Any) -> str:
    """Without asking an object for an attribute, which would run the user's code."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return str(vars(value).get("__name__"))
    if issubclass(kind, type | FunctionType | MethodType):
        return str(value.__module__)
    return str(kind.__module__)
