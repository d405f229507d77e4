"""A project's Python files, parsed and never run, and which of their top-level names use which."""

import ast
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from holodeck.errors import ConfigError

MAX_FILES = 2000
MAX_BYTES = 1_000_000
_SKIPPED = {"node_modules", "site-packages", "__pycache__", "build", "dist", "test", "tests", "results", "migrations"}

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Source:
    """One file. `root` is the folder that must be on the import path for `import <module>` to load it."""

    def __init__(self, path: Path, tree: ast.Module, project: Path) -> None:
        self.path = path
        self.tree = tree
        self.root = _import_root(path, project)
        self.module = ".".join(path.relative_to(self.root).with_suffix("").parts).removesuffix(".__init__")
        self.imports = dict(self._imports())
        self.statements = list(_run_on_import(tree.body))
        self.definitions = {name: node for statement in self.statements for name, node in _defined(statement)}
        """By name, each function, class and assigned value."""
        self.mentions = {statement: self.names_in(statement) for statement in self.statements}

    def _imports(self) -> Iterator[tuple[str, str]]:
        for node in _statements_in(self.tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    package = alias.name.partition(".")[0]
                    yield (alias.asname, alias.name) if alias.asname else (package, package)
            elif isinstance(node, ast.ImportFrom):
                parents = self.path.relative_to(self.root).parts[: -node.level] if node.level else ()
                for alias in node.names:
                    yield alias.asname or alias.name, ".".join(filter(None, [*parents, node.module, alias.name]))

    def full_name(self, node: ast.AST | None) -> str:
        """Return the dotted name that an expression stands for, such as `pydantic_ai.Agent`, or empty text."""
        if isinstance(node, ast.Subscript):
            return self.full_name(node.value)
        if isinstance(node, ast.Attribute):
            owner = self.full_name(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        if node.id in self.definitions:
            return f"{self.module}.{node.id}"
        return self.imports.get(node.id, "")

    def names_in(self, node: ast.AST) -> set[str]:
        """Return the dotted name of everything that is mentioned within a node."""
        return {self.full_name(inner) for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute)} - {""}


class Sources:
    """The files of a project."""

    def __init__(self, files: Iterable[Source]) -> None:
        self.files = list(files)
        self._by_module = {source.module: source for source in self.files}
        self._uses: dict[str, set[str]] = defaultdict(set)
        for source in self.files:
            self._add_uses(source)

    def _add_uses(self, source: Source) -> None:
        for name, imported in source.imports.items():
            self._uses[f"{source.module}.{name}"].add(imported)
        for statement, mentioned in source.mentions.items():
            for name, _ in _defined(statement):
                self._uses[f"{source.module}.{name}"] |= mentioned
            for owner in _extended_by(statement):
                if isinstance(owner, ast.Name) and owner.id in source.definitions:
                    self._uses[source.full_name(owner)] |= mentioned

    def used_by(self, full_name: str) -> set[str]:
        """Return every name that this one uses, directly or through others."""
        found: set[str] = set()
        pending = [full_name]
        while pending:
            new = self._uses.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    def definition(self, source: Source, node: ast.AST | None) -> tuple[Source, ast.AST | None]:
        """Return what a name is defined as, and the file that does so."""
        module, _, name = source.full_name(node).rpartition(".")
        home = self._by_module.get(module)
        if home is None:
            return source, None
        return home, home.definitions.get(name)


def read_project(folder: Path) -> Sources:
    """Read the Python files in and below a folder, without tests, hidden folders and virtual environments."""
    paths: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if _may_hold_source(Path(parent, name)))
        paths += [Path(parent, name) for name in sorted(names) if _is_source(name)]
        if len(paths) > MAX_FILES:
            raise ConfigError(
                f"{folder} has more than {MAX_FILES:,} Python files, which is too many to search. "
                "Name your agent with --agent FILE:NAME, or write a starter agent with --provider."
            )
    return Sources(filter(None, (read_source(path, folder) for path in paths)))


def read_source(path: Path, project: Path) -> Source | None:
    """Return None for a file that cannot be read or parsed."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
        return Source(path, tree, project)
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _may_hold_source(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _SKIPPED:
        return False
    return not any(os.access(folder / marker, os.F_OK) for marker in ("pyvenv.cfg", "conda-meta"))


def _is_source(name: str) -> bool:
    return name.endswith(".py") and not name.startswith((".", "test_", "conftest", "__main__"))


def _import_root(path: Path, project: Path) -> Path:
    root = path.parent
    while root.name.isidentifier() and os.access(root / "__init__.py", os.F_OK):
        root = root.parent
    # A package below src/ needs no __init__.py.
    if root == path.parent and root.is_relative_to(project / "src"):
        return project / "src"
    return root


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    for part in ("body", "orelse", "handlers"):
        for statement in getattr(node, part, ()):
            yield statement
            yield from _statements_in(statement)


def _run_on_import(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
            continue
        if isinstance(statement, ast.If | ast.Try):
            yield from _run_on_import([*statement.orelse, *statement.body])
        else:
            yield statement


def _defined(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(statement, Function | ast.ClassDef):
        yield statement.name, statement
    elif isinstance(statement, ast.Assign):
        yield from ((target.id, statement.value) for target in statement.targets if isinstance(target, ast.Name))
    elif isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name) and statement.value:
        yield statement.target.id, statement.value


def _extended_by(statement: ast.stmt) -> Iterator[ast.expr]:
    """The objects that a statement adds to, as `builder.add_node(f)` and `@agent.tool` do."""
    nodes: list[ast.expr] = []
    if isinstance(statement, ast.Expr):
        nodes = [statement.value]
    elif isinstance(statement, Function):
        nodes = statement.decorator_list
    for node in nodes:
        is_method = False
        while isinstance(node, ast.Call | ast.Attribute):
            is_method = isinstance(node, ast.Attribute)
            node = node.value if isinstance(node, ast.Attribute) else node.func
        if is_method:
            yield node
