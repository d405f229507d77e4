"""What a function's code says: its text, the names that it reads, and whether it changes containers."""

import ast
import dis
import functools
import inspect
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType

_CHANGING_METHODS = {
    *("append", "appendleft", "add", "update", "extend", "insert", "setdefault", "pop", "popleft", "popitem"),
    *("remove", "discard", "clear", "sort", "reverse"),
}
_CHANGING_OPERATIONS = {"STORE_SUBSCR", "DELETE_SUBSCR"}
_NEW_CONTAINER = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


def code_text(code: CodeType) -> str:
    """Return the source without its layout, which is the same under every Python. Failing that, the bytecode."""
    tree = _syntax_tree(code)
    if tree:
        return ast.unparse(tree)
    return " ".join(map(_instruction_text, _instructions(code)))


@functools.lru_cache(1024)
def attributes_read(code: CodeType) -> set[str]:
    """Return the names of the attributes and methods that it uses."""
    return {each.argval for each in _instructions(code) if each.opname in ("LOAD_ATTR", "LOAD_METHOD")}


@functools.lru_cache(1024)
def names_read(code: CodeType) -> list[str]:
    """Return the globals and closure variables that it reads and never sets."""
    read = _names(code, "LOAD_GLOBAL", "LOAD_DEREF")
    return [name for name in read if name not in names_set(code)]


@functools.lru_cache(1024)
def names_set(code: CodeType) -> list[str]:
    """Return the globals and closure variables that it sets."""
    return _names(code, "STORE_GLOBAL", "STORE_DEREF")


def _names(code: CodeType, *operations: str) -> list[str]:
    return list(dict.fromkeys(each.argval for each in _instructions(code) if each.opname in operations))


def may_keep_state(code: CodeType) -> bool:
    """Return whether it may change a list, set or dict that it did not make itself."""
    tree = _syntax_tree(code)
    if not tree:
        sets_an_item = any(each.opname in _CHANGING_OPERATIONS for each in _instructions(code))
        return sets_an_item or not attributes_read(code).isdisjoint(_CHANGING_METHODS)
    own = _names_of_new_containers(tree)
    return not all(isinstance(changed, ast.Name) and changed.id in own for changed in _changed_containers(tree))


def _changed_containers(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in _CHANGING_METHODS:
            yield node.value
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield node.value


def _names_of_new_containers(tree: ast.AST) -> set[str]:
    """The variables that are only ever given a container written out on the spot."""
    bindings: Counter[str] = Counter()
    new: Counter[str] = Counter()
    for node in ast.walk(tree):
        match node:
            case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
                bindings[name] += 1
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                new[name] += isinstance(node.value, _NEW_CONTAINER)
    return {name for name, count in bindings.items() if new[name] == count}


@functools.lru_cache(1024)
def _syntax_tree(code: CodeType) -> ast.AST | None:
    if code.co_name != "<lambda>":  # Its source is the whole statement that it stands in.
        with suppress(OSError, SyntaxError, TypeError):
            return ast.parse(textwrap.dedent(inspect.getsource(code)))
    return None


def _instruction_text(instruction: dis.Instruction) -> str:
    value = instruction.argval
    if isinstance(value, CodeType):
        return instruction.opname
    if isinstance(value, frozenset):  # Its order differs from one process to the next.
        value = sorted(map(repr, value))
    return f"{instruction.opname} {value!r}"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
