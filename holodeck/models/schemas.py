"""JSON Schemas as providers take them. Answers are always checked against the user's own schema."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_HOLD_SCHEMAS = (*_COMBINATORS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "$defs"),
    *("definitions", "$schema", "title", "description", "pattern", "format", "minItems", "maxItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_STRICT_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_DEFINITION = re.compile(r"#/(\$defs|definitions)/([^/]+)")


def subschemas(schema: Any) -> Iterator[Schema]:
    """The schema and all that are within it. A property that is named like a keyword is not taken for one."""
    if isinstance(schema, list):
        for item in schema:
            yield from subschemas(item)
    elif isinstance(schema, dict):
        yield schema
        for keyword in _HOLD_SCHEMAS:
            yield from subschemas(schema.get(keyword))
        for keyword in _HOLD_NAMED_SCHEMAS:
            named = schema.get(keyword)
            if isinstance(named, dict):
                yield from subschemas(list(named.values()))


def _has_type(schema: Schema, name: str) -> bool:
    types = schema.get("type")
    if isinstance(types, list):
        return name in types
    return types == name


def fits_strict_mode(schema: Schema) -> bool:
    """Return whether the schema can be sent in OpenAI's strict mode.

    OpenAI refuses a request whose strict schema goes beyond a subset of JSON Schema.
    """
    return schema.get("type") == "object" and "anyOf" not in schema and all(map(_is_strict, subschemas(schema)))


def _is_strict(schema: Schema) -> bool:
    if "$ref" in schema:
        return len(schema) == 1 and (schema["$ref"] == "#" or bool(_DEFINITION.fullmatch(schema["$ref"])))
    if not schema.keys() <= _STRICT_KEYWORDS or schema.get("format") not in _STRICT_FORMATS:
        return False
    if _has_type(schema, "array") and not isinstance(schema.get("items"), dict):
        return False
    if _has_type(schema, "object"):
        requires_all = "properties" in schema and set(schema.get("required", ())) == set(schema["properties"])
        return requires_all and schema.get("additionalProperties") is False
    return "type" in schema or "anyOf" in schema


def for_anthropic(schema: Schema) -> Schema | None:
    """Convert a schema to the subset that Anthropic's API takes.

    None where the API's subset would forbid an answer that the schema asks for, such as any key of a map.
    """
    import anthropic

    schema = copy.deepcopy(schema)
    definitions = schema.pop("definitions", None)
    if definitions:
        if definitions.keys() & schema.get("$defs", {}).keys():
            return None
        schema["$defs"] = schema.get("$defs", {}) | definitions
    for part in subschemas(schema):
        if not _survives_closing(part):
            return None
        if "$ref" in part:
            definition = _DEFINITION.fullmatch(part["$ref"])
            if not definition:
                return None
            part["$ref"] = f"#/$defs/{definition[2]}"
    try:  # The SDK moves the keywords that the API refuses into descriptions.
        return anthropic.transform_schema(schema)
    except (ValueError, TypeError, AssertionError):
        return None


def _survives_closing(schema: Schema) -> bool:
    """The API allows an object no keys but those under its own `properties`."""
    properties = schema.get("properties", {})
    if len(schema.get("allOf", ())) > 1 or (properties and not schema.keys().isdisjoint((*_COMBINATORS, "$ref"))):
        return False
    if _has_type(schema, "array") and not isinstance(schema.get("items"), dict):
        return False
    if not _has_type(schema, "object"):
        return True
    others = schema.get("additionalProperties", not properties)
    takes_other_keys = others is not False or "patternProperties" in schema
    return not takes_other_keys and set(schema.get("required", ())) <= set(properties)


def as_tool_parameters(schema: Schema) -> Schema:
    """Convert a tool's input schema to a form that every provider takes.

    Providers take only a plain object with `properties` at the top, and OpenAI no array without `items`.
    """
    schema = copy.deepcopy(schema)
    for part in subschemas(schema):
        if _has_type(part, "array"):
            part.setdefault("items", {})
    properties, required = _arguments(schema, schema, depth=0)
    left_out = {key: schema.pop(key) for key in (*_COMBINATORS, "not", "enum", "const") if key in schema}
    schema.pop("$ref", None)
    if left_out:
        rule = f"The arguments must also fit this JSON Schema: {json.dumps(left_out, ensure_ascii=False)}"
        schema["description"] = f"{schema.get('description', '')} {rule}".strip()
    schema |= {"type": "object", "properties": properties}
    if required or "required" in schema:
        schema["required"] = required
    return schema


def _arguments(schema: Any, root: Schema, depth: int) -> tuple[Schema, list[str]]:
    """The properties of every alternative, and the names that all of them require."""
    if not isinstance(schema, dict) or depth > 4:
        return {}, []
    properties = dict(schema.get("properties") or {})
    required = list(schema.get("required") or ())
    groups = [[part] for part in schema.get("allOf") or ()] + [schema.get("anyOf"), schema.get("oneOf")]
    definition = _DEFINITION.fullmatch(str(schema.get("$ref")))
    if definition:
        groups.append([root.get(definition[1], {}).get(definition[2])])
    for alternatives in filter(None, groups):
        found = [_arguments(part, root, depth + 1) for part in alternatives]
        for name in dict.fromkeys(name for own, _ in found for name in own):
            forms = list({json.dumps(own[name]): own[name] for own, _ in found if name in own}.values())
            properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
        required += [name for name in found[0][1] if all(name in names for _, names in found)]
    return properties, list(dict.fromkeys(required))
