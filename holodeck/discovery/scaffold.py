"""The files that `holodeck init` writes for an agent that exists, and what their user does next."""

import ast
import os
from importlib.util import find_spec
from pathlib import Path
from string import Template
from textwrap import indent
from typing import Any

import yaml

from holodeck.discovery.adapters import ADAPTER_FILE, adapter_for, adapter_source
from holodeck.discovery.candidates import Candidate, route_of
from holodeck.discovery.signatures import Slot, answer_key, fields, keyword, parameters, returned_keys, written
from holodeck.discovery.sources import Function, Source, Sources
from holodeck.examples import example_files

_SERVICE = "http://localhost:8000"
_BLOCKING_CALLS = ("input", "run", "run_sync", "invoke", "launch", "main")


def scaffold(candidate: Candidate, project: Sources, folder: Path, name: str) -> tuple[dict[str, str], list[str]]:
    """Return the files to write in `folder`, and the steps before the first run. `name` is already YAML."""
    files = {}
    steps = []
    target: dict[str, Any]
    if candidate.kind == "FastAPI route":
        target = {"http": _http_target(candidate, project)}
        steps.append(f"Start your service at {_SERVICE}, and check that `target` in agent.yaml fits its route.")
    else:
        steps += _preparations(candidate.source)
        file = Path(os.path.relpath(candidate.source.path, folder)).as_posix()
        target = {"python": f"{file}:{candidate.name}"}
        if adapter := adapter_for(candidate, project):
            files[ADAPTER_FILE] = adapter_source(adapter, candidate, folder)
            target = {"python": f"{ADAPTER_FILE}:answer"}
            if adapter.missing:
                steps.append(f"In {ADAPTER_FILE}, set {' and '.join(adapter.missing)}, which your agent needs.")
    block = indent(yaml.safe_dump(target, sort_keys=False, allow_unicode=True), "  ").rstrip()
    agent = Template(example_files("existing")["agent.yaml.in"]).safe_substitute(name=name, target=block)
    return {"agent.yaml": agent, **files}, steps


def _preparations(source: Source) -> list[str]:
    steps = []
    line = next((statement.lineno for statement in source.statements if _starts_the_agent(statement)), None)
    if line:
        steps.append(
            f"Line {line} of {source.path.name} runs whenever the file is imported, as it is for a test. "
            "Move it under `if __name__ == '__main__':`."
        )
    if not find_spec("openinference"):
        steps.append("Install HoloDeck's `tracing` extra, so that a run records the agent's model and tool calls.")
    return steps


def _starts_the_agent(statement: ast.stmt) -> bool:
    if isinstance(statement, Function | ast.ClassDef):
        return False
    called = [written(node.func).rpartition(".")[2] for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return any(name in _BLOCKING_CALLS for name in called)


def _http_target(candidate: Candidate, project: Sources) -> dict[str, Any]:
    function = candidate.function
    assert function
    route = route_of(project, candidate.source, function)
    assert route
    decorator, app = route
    path = next(iter(decorator.args), keyword(decorator, "path"))
    target: dict[str, Any] = {"url": _SERVICE + _text(keyword(app, "prefix")) + _text(path)}

    def fields_of(annotation: ast.expr | None) -> list[Slot]:
        return fields(project.definition(candidate.source, annotation)[1])

    body = next(filter(None, (fields_of(arg.annotation) for arg in function.args.args)), [])
    query = next((slot for slot in parameters(function) if slot.takes_text), None)
    if body:
        target["body"] = _body(body)
    elif query:
        target["url"] += f"?{query.name}={{{{input}}}}"
    reply = fields_of(keyword(decorator, "response_model") or function.returns)
    keys = [slot.name for slot in reply] or returned_keys(function) or _keywords_returned(function)
    if key := answer_key(keys):
        target["response"] = key
    return target


def _keywords_returned(function: Function) -> list[str]:
    returns = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    return [each.arg or "" for call in returns if isinstance(call, ast.Call) for each in call.keywords]


def _body(slots: list[Slot]) -> dict[str, Any]:
    asked = next((slot for slot in slots if slot.takes_text or slot.name == "messages"), slots[0])
    body: dict[str, Any] = {}
    for slot in slots:
        if slot is asked and slot.takes_messages:
            body[slot.name] = [{"role": "user", "content": "{{input}}"}]
        elif slot is asked:
            body[slot.name] = "{{input}}"
        elif slot.takes_messages:
            body[slot.name] = "{{history}}"
        elif slot.takes_session:
            body[slot.name] = "{{conversation_id}}"
    return body


def _text(node: ast.expr | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""
