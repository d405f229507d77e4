"""A digest of one function's source, with what it uses, that an edit elsewhere in its file does not change."""

import ast
import hashlib
from collections.abc import Collection
from pathlib import Path

from holodeck.usercode import imports

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def definition_digest(file: Path, name: str, project: Path, left_out: Collection[Path]) -> str:
    """Return a digest of a top-level name, of those that it leads to, and of the project's files that its file imports.

    The files in `left_out` are the agent's own: an edit to one of them is a change to the agent.
    """
    statements = ast.parse(file.read_bytes()).body
    by_name: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for each in _names_set_by(statement):
            by_name.setdefault(each, []).append(statement)
    used: set[ast.stmt] = set()
    pending = [name]
    while pending:
        for statement in by_name.pop(pending.pop(), ()):
            used.add(statement)
            pending += [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
    own = [ast.unparse(statement) for statement in statements if statement in used]
    sources = imports.sources_in(project, file)
    others = [text for path, text in sources.items() if path != file.resolve() and path not in left_out]
    return hashlib.sha256("\0".join([*own, *sorted(others)]).encode()).hexdigest()


def _names_set_by(statement: ast.stmt) -> set[str]:
    """A statement such as `ORDERS["A17"] = ...` or `ORDERS.update(...)` counts as setting ORDERS."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
            is_method_call = isinstance(statement, ast.Expr) and getattr(statement.value, "func", None) is node
            if is_method_call or isinstance(node.ctx, ast.Store):
                names.add(node.value.id)
    return names
