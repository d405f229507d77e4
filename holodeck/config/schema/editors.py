"""agent.yaml as a JSON Schema, for editors.

An editor types scalars as YAML does, while the loader keeps them as they were typed and fills in variables. So this
schema is the models' own, widened to accept whatever the loader does.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from holodeck.config.document import read_yaml
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.evaluations import CodeMetric, GEvalMetric, RagMetric, StandardMetric
from holodeck.config.schema.model import Model

_DEFINITIONS = "#/definitions/"
_TEXT = {"type": ["string", "number", "boolean"]}
_AS_TEXT = {
    "variable": {"type": "string", "pattern": r"\$\{"},
    "number": {"type": "string", "pattern": r"\$\{|^\s*[-+]?[\d_.]+([eE][-+]?\d+)?\s*$"},
    "boolean": {
        "type": ["string", "integer"],
        "pattern": r"\$\{|^([TtYyFfNn01]|[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$",
        "minimum": 0,
        "maximum": 1,
    },
}
_SUPPLIED: dict[type, str] = {
    Model: "name",  # By config.yaml, or by the param `model`.
    **dict.fromkeys((StandardMetric, GEvalMetric, RagMetric, CodeMetric), "type"),
}


def agent_schema(dashboard: type[BaseModel]) -> dict[str, Any]:
    """Return the JSON Schema of agent.yaml.

    `dashboard` is the model of that block, which lives with the tiles.
    """
    block: Any = dashboard | None
    whole = create_model("AgentFile", __base__=Agent, dashboard=(block, None))
    schema = whole.model_json_schema(ref_template=_DEFINITIONS + "{model}", schema_generator=_Generator)
    definitions = schema.pop("$defs")
    # Draft 7 is the newest that every editor reads.
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **schema,
        "title": "HoloDeck agent",
        "definitions": definitions,
    }


def _or_as_text(schema: JsonSchemaValue, name: str) -> JsonSchemaValue:
    return {"anyOf": [schema, _AS_TEXT[name]]}


class _Generator(GenerateJsonSchema):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._descriptions = read_yaml(Path(__file__).with_name("descriptions.yaml"))

    def field_title_should_be_set(self, _schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().model_schema(schema)
        model = schema["cls"]
        docstring = made.pop("description", None)
        kind = getattr(model, "KIND", None)
        if kind:  # A tile's docstring is for users, and any other for readers of code.
            made["properties"][kind].setdefault("description", docstring)
        for owner in reversed(model.__mro__):
            for key, text in self._descriptions.get(owner.__name__, {}).items():
                made["properties"][key]["description"] = str(text)
        for field in made["properties"].values():
            if field.get("default", ...) is None:
                del field["default"]
        if model in _SUPPLIED:
            made["required"].remove(_SUPPLIED[model])
        return made

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().str_schema(schema) | _TEXT
        if "pattern" in made:
            made["pattern"] = rf"{made['pattern']}|\$\{{"
        return made

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return _or_as_text(super().int_schema(schema), "number")

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return _or_as_text(super().float_schema(schema), "number")

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return _or_as_text(super().bool_schema(schema), "boolean")

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().literal_schema(schema)
        if "const" in made:
            return made
        return _or_as_text(made, "variable")

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().function_before_schema(schema)
        if made.get("type") == "array" and made.get("items") == _TEXT:  # Names, which may be written as one text.
            return {"anyOf": [made, {"type": [*_TEXT["type"], "null"]}]}
        return made
