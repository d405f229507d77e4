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
    """Returns the tile as the form has it now."""
    schema = _schema(kind)
    form, fields = _Form(schema.get("$defs", {}), names), schema["properties"]
    own = [name for name in fields if name not in Tile.model_fields]
    rest = [name for name in Tile.model_fields if name not in (*_FIRST, *_ON_THE_GRID)]
    rest = rest if KINDS[kind].READS_RUNS else []

    def draw(name: str) -> Any:
        return form.field(name, fields[name], tile.get(name), f"{key}-{name}", is_kind=name == kind)

    values = {name: draw(name) for name in (*own, *_FIRST) if name not in hidden}
    if rest:
        with st.expander("Which cases and runs it reads", expanded=any(name in tile for name in rest)):
            values |= {name: draw(name) for name in rest}
    return {name: value for name, value in {kind: None, **tile, **values}.items() if name == kind or value is not None}


class _Form:
    def __init__(self, definitions: Mapping[str, Schema], names: Names) -> None:
        self._definitions, self._names = definitions, names

    def field(self, name: str, schema: Schema, value: Any, key: str, *, is_kind: bool = False) -> Any:
        """None stands for a field that is left empty."""
        forms = [self._resolved(each) for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
        shape, offered = schema | forms[0], self._names.get(schema[OFFERS], []) if OFFERS in schema else None
        value = schema.get("default") if value is None else value
        about: dict[str, Any] = {"key": key, "help": schema.get("description") and markdown_text(schema["description"])}
        label = "URL" if name == "url" else name.capitalize()
        if choices := shape.get("enum") or ("const" in shape and [shape["const"]]):
            return st.selectbox(label, choices, None, placeholder="Not set", **_holding(value, about))
        match shape["type"]:
            case "boolean" if is_kind:
                return True
            case "boolean":
                is_on = st.checkbox(label, bool(value), **about)
                return is_on if "default" in schema and schema["default"] is not None else is_on or None
            case "integer":
                return st.number_input(
                    label, shape.get("minimum"), shape.get("maximum"), None, 1, **_holding(value, about)
                )
            case "number":
                return st.number_input(label, value=None, format="%g", **_holding(value, about))
            case "string" if offered is not None:
                takes_any = len(forms) > 1
                text = value if isinstance(value, str) else None
                options = list(dict.fromkeys([*offered, *filter(None, [text])]))
                about |= {"placeholder": "All" if takes_any else "Choose or type", "accept_new_options": True}
                return st.selectbox(label, options, None, **_holding(text, about)) or (takes_any or None)
            case "string":
                widget = st.text_area if "contentMediaType" in shape else st.text_input
                return widget(label, value or "", **about) or None
            case "array" if "$ref" in shape["items"]:
                return self._rows(self._resolved(shape["items"]), value or [], key)
            case "array":
                return _several(label, offered or [], value or [], about) or None
            case _ if "properties" in shape:
                return self._nested(shape, value or {}, key, f"{name} ") or None
        pairs = _several(label, offered or [], [f"{k}={v}" for k, v in (value or {}).items()], about)
        return {name.strip(): text for name, _, text in (pair.partition("=") for pair in pairs)} or None

    def _resolved(self, schema: Schema) -> Schema:
        return self._definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _nested(self, shape: Schema, value: Mapping[str, Any], key: str, prefix: str = "") -> dict[str, Any]:
        given = {}
        for column, (name, schema) in zip(
            st.columns(len(shape["properties"]), vertical_alignment="bottom"), shape["properties"].items(), strict=True
        ):
            with column:
                given[name] = self.field(prefix + name, schema, value.get(name), f"{key}-{name}")
        return {name: item for name, item in given.items() if item is not None}

    def _rows(self, shape: Schema, rows: list[Any], key: str) -> list[Any] | None:
        """A row that is emptied is dropped, and there is always an empty one at the end."""
        given: list[dict[str, Any]] = []
        while len(given) <= len(rows) or given[-1]:
            with st.container(border=True):
                given.append(self._nested(shape, (rows[len(given) :] or [{}])[0], f"{key}-{len(given)}"))
        return [row for row in given if row] or None


def _holding(value: Any, about: dict[str, Any]) -> dict[str, Any]:
    """Streamlit lets a widget be cleared only if its own default is empty."""
    st.session_state.setdefault(about["key"], value)
    return about


def _several(label: str, offered: list[str], chosen: list[str], about: dict[str, Any]) -> list[str]:
    options = list(dict.fromkeys([*offered, *chosen]))
    return st.multiselect(label, options, chosen, accept_new_options=True, placeholder="Any", **about)
