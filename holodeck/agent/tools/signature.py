"""A function's parameters as a JSON Schema, and a model's arguments as the values that the function asks for."""

import inspect
import json
import sys
import types
import typing
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from holodeck.agent.tools.base import ToolNotRunError
from holodeck.config.problems import key_path
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import Scrubber
from holodeck.usercode.parameters import bound_keywords, open_parameters, unwrap_partial

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


class Signature:
    """The parameters of a tool's function, which validate and convert a model's arguments."""

    def __init__(self, function: Callable[..., Any], *, is_declared: bool, withheld: Collection[str] = ()) -> None:
        """With `is_declared`, agent.yaml has the schema, and a parameter that has none of its own takes any value.

        The `withheld` parameters are HoloDeck's to fill.
        """
        parameters = [parameter for parameter in open_parameters(function) if parameter.name not in withheld]
        self._bound = bound_keywords(function).union(withheld)
        """What a partial has fixed, such as a key or a user. The model neither sees nor sets it."""
        defined = inspect.unwrap(unwrap_partial(function))
        namespace = getattr(defined, "__globals__", None) or getattr(type(defined).__call__, "__globals__", {})
        # Fields are numbered, since Pydantic keeps names such as `schema` and `_id` for itself.
        self._parameters: dict[str, inspect.Parameter] = {}
        self._null_is_default: set[str] = set()
        """Models send null for an argument that they mean to leave out."""
        fields: dict[str, Any] = {}
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            annotation = _annotation(parameter, namespace, is_declared)
            if not annotation:
                continue
            key = f"field_{len(fields)}"
            self._parameters[key] = parameter
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[key] = (Annotated[annotation, Field(alias=parameter.name)], default)
            if default is None or (default is not ... and not _takes_none(annotation)):
                self._null_is_default.add(parameter.name)
        takes_any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        config = ConfigDict(extra="allow" if takes_any_name else "forbid", coerce_numbers_to_str=True)
        self._model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of the arguments."""
        schema = self._model.model_json_schema(schema_generator=_PlainSchema)
        schema.pop("additionalProperties", None)
        return {"type": "object", "properties": {}, "required": []} | schema

    def bind(self, args: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and the keyword arguments. Raises ToolNotRunError, with what the model got wrong."""
        for name in self._bound.intersection(args):
            raise ToolNotRunError(f"the arguments are not valid: {name}: Extra inputs are not permitted")
        given = {name: value for name, value in args.items() if value is not None or name not in self._null_is_default}
        try:
            values = self._model.model_validate_json(json.dumps(Scrubber().scrub(given)))  # For half a surrogate pair.
        except ValidationError as error:
            problems = "; ".join(f"{key_path(each['loc'])}: {each['msg']}" for each in error.errors()[:10])
            raise ToolNotRunError(f"the arguments are not valid: {problems}") from None
        positional = []
        named = dict(values.model_extra or {})
        for key, parameter in self._parameters.items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(getattr(values, key))
            elif key in values.model_fields_set or isinstance(parameter.default, FieldInfo):
                named[parameter.name] = getattr(values, key)
        return positional, named

    def by_name(self, args: dict[str, Any]) -> dict[str, Any]:
        """Return every argument as the function would have it, with its default if the model left it out."""
        positional, named = self.bind(args)
        parameters = self._parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        return defaults | dict(zip((each.name for each in parameters), positional, strict=False)) | named


def _annotation(parameter: inspect.Parameter, namespace: dict[str, Any], is_declared: bool) -> Any:
    """None for a parameter that the model cannot give and the function can go without, such as a client."""
    annotation = parameter.annotation
    if annotation is parameter.empty:
        return _untyped(parameter)
    try:
        # One by one, since a name that is imported only for type checkers would fail them all.
        holder = type("Holder", (), {"__annotations__": {"value": annotation}})
        annotation = _for_pydantic(typing.get_type_hints(holder, namespace, {}, include_extras=True)["value"])
    except Exception:
        return _untyped(parameter)
    try:
        TypeAdapter(annotation).json_schema(schema_generator=_PlainSchema)
    except PydanticUserError as error:
        if is_declared:
            return Any
        if parameter.default is not parameter.empty:
            return None
        raise ConfigError(
            f"the parameter {parameter.name!r} has a type that a model cannot give. {error.message.splitlines()[0]} "
            "Change its type, give it a default, or describe the arguments under 'parameters'."
        ) from None
    return annotation


def _takes_none(annotation: Any) -> bool:
    try:
        TypeAdapter(annotation).validate_python(None)
    except Exception:  # The user's own validators run too.
        return False
    return True


def _untyped(parameter: inspect.Parameter) -> Any:
    """Any value is passed on. The model is asked for one like the default, or else for text."""
    return Annotated[Any, Field(json_schema_extra={"type": _JSON_TYPES.get(type(parameter.default), "string")})]


def _for_pydantic(annotation: Any, enclosing: tuple[Any, ...] = ()) -> Any:
    """Before Python 3.12, Pydantic refuses `typing.TypedDict` and takes only that of `typing_extensions`."""
    if sys.version_info >= (3, 12):
        return annotation
    if annotation in enclosing:
        return dict[str, Any]
    if typing.is_typeddict(annotation):
        hints = typing.get_type_hints(annotation, include_extras=True)
        keys = {key: _for_pydantic(hint, (*enclosing, annotation)) for key, hint in hints.items()}
        optional = {key: typing.NotRequired[keys[key]] for key in annotation.__optional_keys__}
        return typing_extensions.TypedDict(annotation.__name__, keys | optional)  # type: ignore[operator]
    arguments = typing.get_args(annotation)
    converted = tuple(_for_pydantic(argument, enclosing) for argument in arguments)
    if converted == arguments:
        return annotation
    origin: Any = typing.Union if isinstance(annotation, types.UnionType) else typing.get_origin(annotation)
    if len(converted) == 1:
        return origin[converted[0]]
    return origin[converted]


class _PlainSchema(GenerateJsonSchema):
    """In the form that the most providers take, and without titles, which only repeat the names."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, _schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().model_schema(schema)
        made.pop("title", None)
        return made

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """An argument that is None unless given is just optional. Not every provider takes a union with null."""
        if schema.get("default", ...) is not None:
            return super().default_schema(schema)
        inner = schema["schema"]
        if inner["type"] == "nullable":
            inner = inner["schema"]
        return self.generate_inner(inner)

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().literal_schema(schema)
        if "const" not in made:
            return made
        value = made.pop("const")
        return {"enum": [value], **made}

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        return {"items": {}} | super().tuple_schema(schema)  # OpenAI refuses an array without `items`.
