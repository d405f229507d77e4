"""What the source of a function or a class says about the values that go in and out."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from holodeck.discovery.sources import Function

_TEXT_NAMES = {"message", "msg", "question", "query", "prompt", "input", "text", "request", "task", "utterance", "q"}
_LIST_NAMES = {"messages", "history", "conversation", "chat_history"}
_SESSION_NAMES = {"conversation_id", "session_id", "thread_id", "chat_id"}
_ANSWER_NAMES = ("answer", "reply", "response", "output", "generation", "text", "content", "message", "result")


@dataclass(frozen=True)
class Slot:
    """A function's parameter, or a class's field."""

    name: str
    annotation: str
    is_required: bool

    @property
    def takes_messages(self) -> bool:
        """Whether it looks like a list of chat messages."""
        return self.name in _LIST_NAMES and not self.annotation.startswith("str")

    @property
    def takes_text(self) -> bool:
        """Whether it looks like the user's message."""
        return self.name.removeprefix("user_") in _TEXT_NAMES and self.annotation.partition(" ")[0] in ("", "str")

    @property
    def takes_session(self) -> bool:
        """Whether it looks like the id of a conversation."""
        return self.name in _SESSION_NAMES


def parameters(function: Function) -> list[Slot]:
    """Return the named parameters, without `self`."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    pairs = zip([*positional, *args.kwonlyargs], defaults, strict=True)
    return [Slot(arg.arg, written(arg.annotation), default is None) for arg, default in pairs if arg.arg != "self"]


def fields(node: ast.AST | None) -> list[Slot]:
    """Return the annotated fields of a class."""
    if not isinstance(node, ast.ClassDef):
        return []
    annotated = [statement for statement in node.body if isinstance(statement, ast.AnnAssign)]
    return [Slot(written(each.target), written(each.annotation), each.value is None) for each in annotated]


def written(node: ast.AST | None) -> str:
    """Return an expression's source, or empty text."""
    return ast.unparse(node) if node else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    """Return the value of a call's keyword argument."""
    return next((each.value for each in call.keywords if each.arg == name), None)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield what is within a function, but not within the functions that it defines."""
    nodes = list(ast.iter_child_nodes(node))
    for child in nodes:
        if not isinstance(child, Function | ast.Lambda):
            yield child
            nodes += ast.iter_child_nodes(child)


def returned(function: Function) -> list[ast.expr]:
    """Return the expression of each `return`."""
    return [node.value for node in own_nodes(function) if isinstance(node, ast.Return) and node.value]


def returned_keys(function: Function) -> list[str]:
    """Return the keys of the dict literals that a function returns."""
    literals = [node for node in returned(function) if isinstance(node, ast.Dict)]
    return [str(key.value) for literal in literals for key in literal.keys if isinstance(key, ast.Constant)]


def answer_key(keys: list[str]) -> str | None:
    """Return the key that most likely holds the answer."""
    return next((name for name in _ANSWER_NAMES if name in keys), None)
