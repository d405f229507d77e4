import pytest
from jsonschema import Draft202012Validator

from holodeck.models.schemas import as_tool_parameters, fits_strict_mode, for_anthropic

TEXT = {"type": "string"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@pytest.mark.parametrize(
    ("part", "is_strict"),
    [
        ({"type": "string", "format": "date", "pattern": "^2"}, True),
        ({"anyOf": [closed(a=TEXT), {"type": "null"}]}, True),
        (closed(oneOf=TEXT, format=TEXT, type=TEXT), True),
        ({"type": "string", "format": "uri"}, False),
        ({"oneOf": [TEXT, {"type": "null"}]}, False),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, False),
        ({"type": "array"}, False),
        ({"type": ["object", "null"], "properties": {"a": TEXT}}, False),
        ({**closed(a=TEXT), "required": []}, False),
        ({"$ref": "#", "description": "d"}, False),
        ({}, False),
    ],
)
def test_strict_mode_is_asked_for_only_where_openai_takes_it(part, is_strict):
    assert fits_strict_mode(closed(part=part)) == is_strict


@pytest.mark.parametrize(
    "part",
    [
        {"type": "object"},
        {"type": ["object", "null"]},
        {"type": "object", "additionalProperties": TEXT},
        {"type": "object", "properties": {"a": TEXT}, "additionalProperties": True},
        {"type": "object", "patternProperties": {"^a": TEXT}, "additionalProperties": False},
        {"type": "object", "properties": {"a": TEXT}, "required": ["b"]},
        {"type": "array", "items": {"type": "object"}},
        {"allOf": [{"type": "object", "properties": {"a": TEXT}}, {"type": "object", "properties": {"b": TEXT}}]},
        {"$ref": "#/properties/other"},
        {},
    ],
)
def test_anthropic_is_given_no_schema_that_would_forbid_the_right_answer(part):
    assert for_anthropic(closed(part=part, other=TEXT)) is None


def test_anthropic_is_given_the_definitions_that_a_schema_refers_to():
    schema = closed(home={"$ref": "#/definitions/Place"}) | {"definitions": {"Place": closed(city=TEXT)}}
    validator = Draft202012Validator(for_anthropic(schema))
    assert (validator.is_valid({"home": {"city": "Rome"}}), validator.is_valid({"home": {}})) == (True, False)
    assert "definitions" in schema


@pytest.mark.parametrize(
    ("schema", "properties", "required"),
    [
        ({}, {}, None),
        ({"type": "object"}, {}, None),
        ({"oneOf": [closed(id=TEXT, kind=TEXT), closed(name=TEXT, kind=TEXT)]}, ["id", "kind", "name"], ["kind"]),
        ({"allOf": [closed(a=TEXT), {"$ref": "#/$defs/B"}], "$defs": {"B": closed(b=TEXT)}}, ["a", "b"], ["a", "b"]),
        ({"properties": {"a": TEXT, "b": TEXT}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, ["a", "b"], None),
    ],
)
def test_a_tools_parameters_are_a_plain_object(schema, properties, required):
    plain = as_tool_parameters(schema)
    assert (plain["type"], list(plain["properties"]), plain.get("required")) == ("object", list(properties), required)
    assert plain.keys().isdisjoint({"oneOf", "anyOf", "allOf"})


def test_alternatives_that_differ_in_one_argument_all_stay_possible():
    plain = as_tool_parameters({"oneOf": [closed(do={"const": "add"}), closed(do={"const": "drop"})]})
    assert plain["properties"] == {"do": {"anyOf": [{"const": "add"}, {"const": "drop"}]}}
    assert '"oneOf"' in plain["description"]
