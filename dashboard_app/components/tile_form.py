"""A form for a tile, made from its kind's JSON Schema."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from dashboard_app.components.draw import markdown_text
from holodeck.tiles.block import KINDS
from holodeck.tiles.tile import OFFERS, Tile

Schema = dict[str, Any]
Names = Mapping[str, list[str]]

_ON_THE_GRID = ("width",)
_FIRST = ("title", "public")


@functools.cache
def _schema(kind: str) -> Schema:
    return KINDS[kind].model_json_schema()


def draw_tile_form(
    kind: str, tile: Mapping[str, Any], names: Names, key: str, hidden: Sequence[str] = ()
) -> dict[str, Any]:
    """Draw a widget for each of a tile's fields, and return the tile as the form has it now."""
    schema = _schema(kind)
    form = _Form(schema.get("$defs", {}), names)
    fields = schema["properties"]
    own = [name for name in fields if name not in Tile.model_fields]
    rest = []
    if KINDS[kind].READS_RUNS:
        rest = [name for name in Tile.model_fields if name not in (*_FIRST, *_ON_THE_GRID)]

    def draw(name: str) -> Any:
        return form.field(name, fields[name], tile.get(name), f"{key}-{name}", is_kind=name == kind)

    values = {name: draw(name) for name in (*own, *_FIRST) if name not in hidden}
    if rest:
        with st.expander("Which cases and runs it reads", expanded=any(name in tile for name in rest)):
            values |= {name: draw(name) for name in rest}
    return {name: value for name, value in {kind: None, **tile, **values}.items() if name == kind or value is not None}


class _Form:
    def __init__(self, definitions: Mapping[str, Schema], names: Names) -> None:
        self._definitions = definitions
        self._names = names

    def field(self, name: str, schema: Schema, value: Any, key: str, *, is_kind: bool = False) -> Any:
        """None stands for a field that is left empty."""
        forms = [self._resolved(each) for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
        shape = schema | forms[0]
        offered = None
        if OFFERS in schema:
            offered = self._names.get(schema[OFFERS], [])
        if value is None:
            value = schema.get("default")
        about: dict[str, Any] = {"key": key}
        if schema.get("description"):
            about["help"] = markdown_text(schema["description"])
        label = "URL" if name == "url" else name.capitalize()
        choices = _choices(shape)
        if isinstance(value, str) and "${" in value and (choices or shape["type"] != "string"):
            return st.text_input(label, **_with_initial(value, about)) or None  # No other widget holds a reference.
        if choices:
            return st.selectbox(label, choices, None, placeholder="Not set", **_with_initial(value, about))
        match shape["type"]:
            case "boolean" if is_kind:
                return True
            case "boolean":
                is_on = st.checkbox(label, bool(value), **about)
                if not is_on and schema.get("default") is None:
                    return None
                return is_on
            case "integer":
                return st.number_input(
                    label, shape.get("minimum"), shape.get("maximum"), None, 1, **_with_initial(value, about)
                )
            case "number":
                return st.number_input(label, value=None, format="%g", **_with_initial(value, about))
            case "string" if offered is not None:
                return _name_picker(label, offered, value, about, takes_any=len(forms) > 1)
            case "string":
                widget = st.text_area if "contentMediaType" in shape else st.text_input
                return widget(label, **_with_initial(value or "", about)) or None
            case "array" if "$ref" in shape["items"]:
                return self._rows(self._resolved(shape["items"]), value or [], key)
            case "array":
                return _multiselect(label, offered or [], value or [], about) or None
            case _ if "properties" in shape:
                return self._nested(shape, value or {}, key, f"{name} ") or None
        pairs = _multiselect(label, offered or [], [f"{k}={v}" for k, v in (value or {}).items()], about)
        return {name.strip(): text for name, _, text in (pair.partition("=") for pair in pairs)} or None

    def _resolved(self, schema: Schema) -> Schema:
        if "$ref" not in schema:
            return schema
        return self._definitions[schema["$ref"].rpartition("/")[2]]

    def _nested(self, shape: Schema, value: Mapping[str, Any], key: str, prefix: str = "") -> dict[str, Any]:
        given = {}
        columns = st.columns(len(shape["properties"]), vertical_alignment="bottom")
        for column, (name, schema) in zip(columns, shape["properties"].items(), strict=True):
            with column:
                given[name] = self.field(prefix + name, schema, value.get(name), f"{key}-{name}")
        return {name: item for name, item in given.items() if item is not None}

    def _rows(self, shape: Schema, rows: list[Any], key: str) -> list[Any] | None:
        """A row that is emptied is dropped, and there is always an empty one at the end."""
        given: list[dict[str, Any]] = []
        while len(given) <= len(rows) or given[-1]:
            position = len(given)
            row = rows[position] if position < len(rows) else {}
            with st.container(border=True):
                given.append(self._nested(shape, row, f"{key}-{position}"))
        return [row for row in given if row] or None


def _choices(shape: Schema) -> list[Any]:
    if shape.get("enum"):
        return list(shape["enum"])
    if "const" in shape:
        return [shape["const"]]
    return []


def _name_picker(label: str, offered: list[str], value: Any, about: dict[str, Any], *, takes_any: bool) -> Any:
    """With `takes_any`, an empty field stands for every name, which is written as `true`."""
    if not isinstance(value, str):
        value = None
    options = list(dict.fromkeys([*offered, *filter(None, [value])]))
    placeholder = "All" if takes_any else "Choose or type"
    chosen = st.selectbox(
        label, options, None, placeholder=placeholder, accept_new_options=True, **_with_initial(value, about)
    )
    if chosen:
        return chosen
    if takes_any:
        return True
    return None


def _with_initial(value: Any, about: dict[str, Any]) -> dict[str, Any]:
    """Streamlit lets a widget be cleared only if its own default is empty."""
    st.session_state.setdefault(about["key"], value)
    return about


def _multiselect(label: str, offered: list[str], chosen: list[str], about: dict[str, Any]) -> list[str]:
    options = list(dict.fromkeys([*offered, *chosen]))
    return st.multiselect(label, options, chosen, accept_new_options=True, placeholder="Any", **about)
