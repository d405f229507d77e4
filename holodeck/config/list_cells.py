"""A table's cell that holds a list: as JSON, as Python or NumPy print it, as YAML, or as names with commas."""

import ast
import difflib
import io
import json
import re
import tokenize
import warnings
from contextlib import suppress
from typing import Any

from holodeck.config.document import Place, parse_yaml
from holodeck.config.json_files import json_value
from holodeck.config.schema.history import is_chat
from holodeck.errors import ConfigError

LIST_COLUMNS = (
    *("expected_tools", "forbidden_tools", "tags", "retrieval_context", "files", "evaluations", "also", "turns"),
    *("vars", "mocks"),
)
_MAP_COLUMNS = ("vars", "user", "mocks")
_FILE_TYPES = {
    "pdf": "pdf",
    "csv": "csv",
    "xlsx": "excel",
    "docx": "word",
    "pptx": "powerpoint",
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp"), "image"),
}
_USER_START = re.compile(r"""\{\s*["']?(goal|persona|model|python|max_turns)\b""")
_CHAT_START = re.compile(r"""\[\s*\{\s*["'](role|content|from)["']""")
_NUMPY_TEXT = re.compile(r"""np\.str_\(('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\)""")
_NUMPY_ONLY = re.compile(r"""['"}]\s+\.\.\.\s+['"{]|\barray\(\[""")


def list_in(cell: str, column: str, place: Place) -> Any:
    """Parse a cell of one of the LIST_COLUMNS. Under `vars`, `user` and `mocks` it gives a map."""
    if cell.startswith("[np.str_("):
        cell = _NUMPY_TEXT.sub(r"\1", cell)
    if _NUMPY_ONLY.search(cell) and cell.startswith(("[", "{")) and _as_json(cell, place) is None:
        raise ConfigError(f"{place}: NumPy printed this list, and may have left items out. Export it as JSON.")
    if column == "retrieval_context":
        return _passages(cell, place)
    if cell[0] in "[{":
        value = _as_literal(cell, place)
        if value is None:
            value = _as_yaml(cell, place)
        if isinstance(value, dict) and column not in _MAP_COLUMNS:
            return [value]
        return value
    items = [item.strip() for item in re.split(r"[;,\n]", cell) if item.strip()]
    if column == "files":
        return [_attachment(item) for item in items]
    return items


def _passages(cell: str, place: Place) -> Any:
    """A passage may begin with a bracket, as in "[1] The pier is closed.", and is then no list."""
    if not re.match(r"""\[\s*["'\]]""", cell):
        return [cell]
    listed = _as_literal(cell, place)
    if isinstance(listed, list):
        return listed
    if listed is None and re.match(r"""\[\s*["']""", cell):
        return json_value(cell, place)  # For its error.
    return [cell]


def chat_in(cell: str, place: Place) -> Any:
    """The messages, if the cell is a list of them. Otherwise the cell."""
    if _CHAT_START.match(cell):
        messages = _as_literal(cell, place)
        if is_chat(messages):
            return messages
    return cell


def is_simulated_user(value: Any) -> bool:
    """Return whether a column named `user` holds a simulated user, and not a name, an id or a profile."""
    if isinstance(value, dict):
        return any(difflib.get_close_matches(key, ("goal", "python", "max_turns"), cutoff=0.75) for key in value)
    return isinstance(value, str) and bool(_USER_START.match(value))


def _attachment(location: str) -> dict[str, str]:
    kind = _FILE_TYPES.get(location.rpartition(".")[2].lower(), "text")
    if "://" in location:
        return {"type": kind, "url": location}
    return {"type": kind, "path": location}


def _as_json(cell: str, place: Place) -> Any:
    with suppress(ConfigError):
        return json_value(cell, place)
    return None


def _as_literal(cell: str, place: Place) -> Any:
    """JSON, or what pandas writes for a list. None if it is neither."""
    value = _as_json(cell, place)
    if value is not None:
        return value
    failures = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, tokenize.TokenError)
    with suppress(*failures), warnings.catch_warnings(action="ignore"):
        return json_value(json.dumps(ast.literal_eval(_with_commas(cell)), default=sorted), place)
    return None


def _with_commas(cell: str) -> str:
    """NumPy puts none between items, and Python would read `'Paris' 'Rome'` as one text."""
    parts: list[str] = []
    follows_an_item = False
    for token in tokenize.generate_tokens(io.StringIO(cell).readline):
        if not token.string.strip():
            continue
        is_scalar = token.type in (tokenize.STRING, tokenize.NUMBER)
        if follows_an_item and (is_scalar or token.string in ("{", "[")):
            parts.append(",")
        parts.append(token.string)
        follows_an_item = is_scalar or token.string in ("}", "]")
    return " ".join(parts)


def _as_yaml(cell: str, place: Place) -> Any:
    try:
        return parse_yaml(cell, place.file, takes_aliases=False)  # Or each cell could expand to a whole file.
    except ConfigError:
        return json_value(cell, place)  # For its error, which names the cell.
