"""The source of a small function through which a test calls an agent that is not a target as it stands."""

import ast
import os
from dataclasses import dataclass, field
from pathlib import Path

from holodeck.discovery import signatures
from holodeck.discovery.candidates import Candidate
from holodeck.discovery.signatures import Slot, answer_key, fields, keyword, parameters, written
from holodeck.discovery.sources import Function, Sources
from holodeck.errors import ConfigError

ADAPTER_FILE = "holodeck_target.py"

_PYDANTIC_AI = """\
conversations = {{}}


async def answer(message: str, conversation_id: str) -> str:
    run = await agent_under_test.run(message, message_history=conversations.get(conversation_id){deps})
    conversations[conversation_id] = run.all_messages()
    return as_text(run.output)
"""
_AGENTS_SDK = """\
conversations = {{}}


async def answer(message: str, conversation_id: str) -> str:
    # After a handoff, the next turn goes to the agent that took over.
    agent, earlier = conversations.get(conversation_id, (agent_under_test, []))
    run = await Runner.run(agent, [*earlier, {{"role": "user", "content": message}}]{context})
    conversations[conversation_id] = (run.last_agent, run.to_input_list())
    return as_text(run.final_output)
"""
_CHAT_GRAPH = """\
conversations = {{}}


{define} answer(message: str, conversation_id: str) -> str:
    # A graph with a checkpointer remembers the earlier messages itself.
    earlier = [] if agent_under_test.checkpointer else conversations.get(conversation_id, [])
    config = {{"configurable": {{"thread_id": conversation_id}}}}
    state = {invoke}({{"messages": [*earlier, HumanMessage(message)]}}, config)
    conversations[conversation_id] = state["messages"]
    if "structured_response" in state:
        return as_text(state["structured_response"])
    reply = convert_to_messages(state["messages"])[-1]
    if reply.type == "human" or "__interrupt__" in state:
        raise RuntimeError("the graph stopped before it answered")
    return reply.text
"""
_OTHER_GRAPH = """\
{define} answer(message: str, conversation_id: str) -> str:
    config = {{"configurable": {{"thread_id": conversation_id}}}}
    state = {invoke}({{{input_key}: message}}, config)
    return as_text(state[{answer_key}])
"""
_AS_TEXT = '''\
def as_text(output: object) -> str:
    """Structured output is checked as JSON."""
    return output if isinstance(output, str) else to_json(output).decode()
'''
_USER = '{"role": "user", "content": message}'


@dataclass
class Adapter:
    """The part of the file that depends on the kind of agent."""

    code: str
    imports: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The variables that the code uses and only the user can set."""


def adapter_for(candidate: Candidate, project: Sources) -> Adapter | None:
    """Return None for a function that a test can call as it is."""
    if candidate.function:
        return _for_function(candidate, candidate.function)
    assert candidate.construction
    home, call = candidate.construction
    if candidate.kind == "LangGraph graph":
        return _for_graph(candidate, project)
    if candidate.kind == "pydantic-ai agent":
        if written(keyword(call, "deps_type")) in ("", "None", "type(None)"):
            return Adapter(_PYDANTIC_AI.format(deps=""))
        return Adapter(_PYDANTIC_AI.format(deps=", deps=deps"), missing=["deps"])
    if isinstance(call.func, ast.Subscript) or "agents.RunContextWrapper" in home.imports.values():
        return Adapter(_AGENTS_SDK.format(context=", context=context"), ["from agents import Runner"], ["context"])
    return Adapter(_AGENTS_SDK.format(context=""), ["from agents import Runner"])


def adapter_source(adapter: Adapter, candidate: Candidate, folder: Path) -> str:
    """Return the text of the file, which will be in `folder`. Raises ConfigError."""
    source = candidate.source
    if not all(part.isidentifier() for part in source.module.split(".")):
        raise ConfigError(f"Python cannot import {source.path.name} by that name. Rename it, and run init again.")
    imports = list(adapter.imports)
    code = [adapter.code]
    if "as_text(" in adapter.code:
        imports.append("from pydantic_core import to_json")
        code.append(_AS_TEXT)
    head = [f'"""HoloDeck calls `answer` for each turn of a test case, and it calls {candidate.full_name}."""']
    if source.root != folder:
        root = Path(os.path.relpath(source.root, folder)).as_posix()
        imports.append(f"\nsys.path.insert(0, str((Path(__file__).parent / {root!r}).resolve()))")
        head.append("import sys\nfrom pathlib import Path")
    head.append("\n".join(imports).strip())
    if candidate.construction and isinstance(candidate.node, ast.FunctionDef):
        head.append(f"from {source.module} import {candidate.name} as build\n\nagent_under_test = build()")
    else:
        head.append(f"from {source.module} import {candidate.name} as agent_under_test")
    for name in adapter.missing:
        head.append(f'raise NotImplementedError("in {ADAPTER_FILE}, replace this line with: {name} = ...")')
    gap = "\n\n" if adapter.code.startswith("conversations") else "\n\n\n"
    return "\n\n".join(filter(None, head)) + gap + "\n\n".join(code)


def _for_graph(candidate: Candidate, project: Sources) -> Adapter:
    assert candidate.construction
    home, _ = candidate.construction
    calling = {"define": "async def", "invoke": "await agent_under_test.ainvoke"}
    if any(name.endswith((".SqliteSaver", ".PostgresSaver")) for name in home.imports.values()):
        calling = {"define": "def", "invoke": "agent_under_test.invoke"}  # These checkpointers have no async methods.
    calls = [node for node in ast.walk(home.tree) if isinstance(node, ast.Call) and node.args]
    schemas = [call.args[0] for call in calls if home.full_name(call.func).endswith(".StateGraph")]
    state = project.definition(home, schemas[-1])[1] if schemas else None
    keys = [slot.name for slot in fields(state)]
    inherits = isinstance(state, ast.ClassDef) and any("State" in written(base) for base in state.bases)
    if not keys or "messages" in keys or inherits:
        imports = ["from langchain_core.messages import HumanMessage, convert_to_messages"]
        return Adapter(_CHAT_GRAPH.format(**calling), imports)
    asked = next((slot.name for slot in fields(state) if slot.takes_text), None)
    found = {"input_key": asked, "answer_key": answer_key([key for key in keys if key != asked])}
    values = {name: f'"{key}"' if key else name for name, key in found.items()}
    return Adapter(_OTHER_GRAPH.format(**calling, **values), missing=[name for name in found if not found[name]])


def _for_function(candidate: Candidate, function: Function) -> Adapter | None:
    first, *others = parameters(function)
    arguments, missing = _arguments(first, others)
    keys = signatures.returned_keys(function)
    is_stream = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in signatures.own_nodes(function))
    is_readable = written(function.returns) in ("", "str") and not keys
    is_readable |= "text" in keys and set(keys) <= {"text", "tool_calls", "context", "usage", "cost"}
    is_readable |= written(function.returns).lower().startswith("list") and not is_stream
    is_plain = set(arguments) <= {"message", "history=history", "conversation_id=conversation_id"}
    if candidate.kind == "function" and is_plain and is_readable and not is_stream:
        return None

    lines = []
    called = "agent_under_test"
    if isinstance(candidate.node, ast.ClassDef):
        needed = [slot.name for slot in _constructor_parameters(candidate.node) if slot.is_required]
        missing += needed
        made = f"agent_under_test({', '.join(f'{name}={name}' for name in needed)})"
        lines += ["if conversation_id not in conversations:", f"    conversations[conversation_id] = {made}"]
        called = f"conversations[conversation_id].{function.name}"
    call = f"{called}({', '.join(arguments)})"
    is_async = isinstance(function, ast.AsyncFunctionDef)
    if is_stream:
        lines.append(f'return "".join([chunk {"async " * is_async}for chunk in {call}])')
    else:
        lines.append(f"output = {'await ' * is_async}{call}")
        lines.append(f"return {_answer_in_output(keys, is_readable=is_readable)}")

    body = "".join(f"    {line}\n" for line in lines)
    # A target that names `history` is trusted with a case's earlier messages, so it is named only if it is used.
    offered = {"history": "history: list[dict]", "conversation_id": "conversation_id: str"}
    taken = ["message: str", *(parameter for name, parameter in offered.items() if name in body)]
    code = f"{'async ' * is_async}def answer({', '.join(taken)}):\n{body}"
    if candidate.kind == "class":
        code = f"conversations = {{}}\n\n\n{code}"
    return Adapter(code, missing=missing)


def _arguments(first: Slot, others: list[Slot]) -> tuple[list[str], list[str]]:
    """The arguments of the call, and those for which a test has no value."""
    arguments = [f"[*history, {_USER}]" if first.takes_messages else "message"]
    missing = []
    if first.takes_messages and any(slot.takes_text and slot.is_required for slot in others):
        arguments = ["history"]
    for slot in others:
        if slot.takes_messages:
            arguments.append(f"{slot.name}=history")
        elif slot.takes_session:
            arguments.append(f"{slot.name}=conversation_id")
        elif slot.is_required and slot.takes_text and arguments == ["history"]:
            arguments.append(f"{slot.name}=message")
        elif slot.is_required:
            arguments.append(f"{slot.name}=given_{slot.name}")
            missing.append(f"given_{slot.name}")
    return arguments, missing


def _constructor_parameters(node: ast.ClassDef) -> list[Slot]:
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef) and statement.name == "__init__":
            return parameters(statement)
    return fields(node) if node.decorator_list else []


def _answer_in_output(keys: list[str], *, is_readable: bool) -> str:
    if is_readable:
        return "output"
    if key := answer_key(keys):
        return f'as_text(output["{key}"])'
    return "as_text(output)"
