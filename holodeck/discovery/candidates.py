"""The things in a project's source that look like an agent."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from holodeck.discovery.signatures import parameters, returned, written
from holodeck.discovery.sources import Function, Source, Sources, read_source
from holodeck.errors import ConfigError

Kind = Literal["function", "class", "pydantic-ai agent", "LangGraph graph", "Agents SDK agent", "FastAPI route"]

_CONSTRUCTORS: dict[tuple[str, str], Kind] = {
    ("pydantic_ai", "Agent"): "pydantic-ai agent",
    ("agents", "Agent"): "Agents SDK agent",
    ("langgraph", "create_react_agent"): "LangGraph graph",
    ("langchain", "create_agent"): "LangGraph graph",
    ("deepagents", "create_deep_agent"): "LangGraph graph",
}
_LLM_LIBRARIES = (
    *("openai.", "anthropic.", "litellm.", "ollama.", "google.genai.", "mistralai.", "groq.", "cohere."),
    *("pydantic_ai.", "agents.", "langchain", "langgraph.", "llama_index.", "crewai.", "smolagents.", "dspy."),
)
_AGENT_NAMES = ("answer", "chat", "respond", "reply", "ask", "agent", "run_agent", "ask_agent", "call_agent")
_METHOD_NAMES = (*_AGENT_NAMES, "run", "invoke", "send", "query", "__call__")


@dataclass(frozen=True)
class Candidate:
    """A top-level name that a test could send a message to."""

    kind: Kind
    source: Source
    name: str
    function: Function | None = None
    """The function or method that takes the message."""
    construction: tuple[Source, ast.Call] | None = None
    """For a framework's agent, the call that makes it."""

    @property
    def full_name(self) -> str:
        """Its module and its name."""
        return f"{self.source.module}.{self.name}"

    @property
    def node(self) -> ast.AST:
        """Its definition."""
        return self.source.definitions[self.name]


def find_agents(project: Sources) -> list[Candidate]:
    """Return the likely agents, without those that are only a part of another, such as its tools and sub-agents."""
    every = (_candidate(project, source, name) for source in project.files for name in source.definitions)
    found = [each for each in every if each and _is_likely(each, project)]
    uses = {each.full_name: project.used_by(each.full_name) for each in found if each.kind != "FastAPI route"}

    def is_a_part(name: str) -> bool:
        return any(name in used and other not in uses.get(name, ()) for other, used in uses.items())

    return [each for each in found if not is_a_part(each.full_name)]


def named_agent(reference: str, folder: Path) -> tuple[Candidate, Sources]:
    """Return what `FILE:NAME` names, however unlikely it looks, with the files beside it. Raises ConfigError."""
    file, _, name = reference.rpartition(":")
    path = next((path for path in (Path(file), folder / file) if path.is_file()), None)
    if not path:
        raise ConfigError(f"--agent takes a Python file and a name, such as app.py:answer, not {reference!r}.")
    source = read_source(path.resolve(), Path.cwd())
    if not source:
        raise ConfigError(f"cannot read {file} as Python. Check it with `python -m py_compile {file}`.")
    project = Sources([*_imported_by(source), source])
    if name not in source.definitions:
        raise ConfigError(
            f"{file} does not define {name!r} at its top level. Name a function or an agent that it does."
        )
    candidate = _candidate(project, source, name)
    if not candidate:
        raise ConfigError(
            f"cannot tell how to send a message to {reference}. Write a function that takes the message, calls "
            f"{name} and returns the answer, and name that function with --agent."
        )
    return candidate, project


def _imported_by(source: Source) -> Iterator[Source]:
    modules = {name for imported in source.imports.values() for name in (imported, imported.rpartition(".")[0])}
    paths = (source.root / f"{module.replace('.', '/')}.py" for module in sorted(modules))
    yield from filter(None, (read_source(path, Path.cwd()) for path in paths))


def _candidate(project: Sources, source: Source, name: str) -> Candidate | None:
    node = source.definitions[name]
    if isinstance(node, Function) and route_of(project, source, node):
        return Candidate("FastAPI route", source, name, node)
    if made := _construction(project, source, node):
        kind, home, call = made
        if not isinstance(node, Function) or not any(slot.is_required for slot in parameters(node)):
            return Candidate(kind, source, name, construction=(home, call))
    elif isinstance(node, Function) and parameters(node):
        return Candidate("function", source, name, node)
    elif isinstance(node, ast.ClassDef):
        methods = {each.name: each for each in node.body if isinstance(each, Function) and parameters(each)}
        method = next((methods[name] for name in _METHOD_NAMES if name in methods), None)
        return Candidate("class", source, name, method) if method else None
    return None


def _is_likely(candidate: Candidate, project: Sources) -> bool:
    if not candidate.function:
        return True
    if candidate.name.startswith("_"):
        return False
    if candidate.kind != "FastAPI route":
        first = parameters(candidate.function)[0]
        is_a_tool = any(
            "tool" in written(decorator).partition("(")[0] for decorator in candidate.function.decorator_list
        )
        if is_a_tool or not (first.takes_text or first.takes_messages):
            return False
    if candidate.name in _AGENT_NAMES:
        return True
    if candidate.kind == "FastAPI route":  # Its decorator leads to the app, and so to every other route.
        direct = {name for statement in candidate.function.body for name in candidate.source.names_in(statement)}
    else:
        direct = {candidate.full_name}
    used = direct.union(*map(project.used_by, direct))
    return any(name.startswith(_LLM_LIBRARIES) for name in used)


def _construction(
    project: Sources, source: Source, node: ast.AST | None, depth: int = 3
) -> tuple[Kind, Source, ast.Call] | None:
    """The call that makes a framework's agent, if that is a value or what a factory function returns."""
    if isinstance(node, ast.FunctionDef):
        assigned = {written(each.targets[0]): each.value for each in ast.walk(node) if isinstance(each, ast.Assign)}
        values = [assigned.get(written(value), value) for value in returned(node)]
        return _construction(project, source, values[-1], depth) if values else None
    if not isinstance(node, ast.Call) or not depth:
        return None
    home, factory = project.definition(source, node.func)
    if isinstance(factory, ast.FunctionDef):
        return _construction(project, home, factory, depth - 1)
    called = source.full_name(node.func).split(".")
    if not factory and (called[0], called[-1]) in _CONSTRUCTORS:
        return _CONSTRUCTORS[called[0], called[-1]], source, node
    if isinstance(node.func, ast.Attribute):
        if node.func.attr == "with_config":
            return _construction(project, source, node.func.value, depth)
        uses_langgraph = any(name.startswith("langgraph") for name in source.imports.values())
        if node.func.attr == "compile" and uses_langgraph and called[0] not in ("re", "regex"):
            return "LangGraph graph", source, node
    return None


def route_of(project: Sources, source: Source, function: Function) -> tuple[ast.Call, ast.Call] | None:
    """Return a POST route's decorator, and the call that made its FastAPI app or router."""
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and isinstance(decorator.func, ast.Attribute):
            home, app = project.definition(source, decorator.func.value)
            is_fastapi = isinstance(app, ast.Call) and home.full_name(app.func).startswith("fastapi.")
            if isinstance(app, ast.Call) and is_fastapi and decorator.func.attr == "post":
                return decorator, app
    return None
