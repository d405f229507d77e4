"""A Python function as a tool."""

import copy
import inspect
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from holodeck import user_code, user_files
from holodeck.agent.tools.base import Tool, ToolError, ToolOutput
from holodeck.config.schema.tools import FunctionTool
from holodeck.messages import ToolSpec

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


def function_tool(config: FunctionTool, function: Callable[..., Any], timeout: float) -> Tool:
    if config.parameters is None:
        properties, required = _from_signature(function)
    else:
        properties, required = config.parameters, list(config.parameters)

    async def run(args: dict[str, Any]) -> ToolOutput:
        own = copy.deepcopy(args)  # What the function changes must not alter the record of the call.
        try:
            what = f"the tool {config.name}"
            with user_files.watched():
                return ToolOutput(await user_code.call(lambda: function(**own), then=str, timeout=timeout, what=what))
        except user_code.UserCodeError as error:
            raise ToolError(str(error)) from None

    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(ToolSpec(config.name, config.description, schema), run)


def _from_signature(function: Callable[..., Any]) -> tuple[dict[str, Any], list[str]]:
    properties, required = {}, []
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            annotation = parameter.annotation
            if isinstance(annotation, str):
                # One by one, since a name imported only for type checkers would fail them all.
                with suppress(Exception):
                    annotation = eval(annotation, namespace)
            properties[name] = _schema_of(annotation)
            if parameter.default is parameter.empty:
                required.append(name)
    return properties, required


def _schema_of(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, types.UnionType, Annotated):
        return _schema_of(next(argument for argument in arguments if argument is not types.NoneType))
    if origin is Literal:
        return {**_schema_of(type(arguments[0])), "enum": list(arguments)}
    if origin is list:  # OpenAI refuses an array without `items`.
        return {"type": "array", "items": _schema_of(arguments[0]) if arguments else {}}
    return {"type": _JSON_TYPES.get(origin, "string")}
