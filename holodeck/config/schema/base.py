"""The building blocks of the schema."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, SecretStr
from pydantic_core import SchemaValidator, ValidationError, core_schema

from holodeck.config.document import typed
from holodeck.redaction.names import MASK

_BOOLEAN = SchemaValidator(core_schema.bool_schema())


class Block(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, defer_build=True, protected_namespaces=(), serialize_by_alias=True
    )

    def exactly_one_of(self, *keys: str) -> None:
        """Raise ValueError unless exactly one of these fields is set."""
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"set exactly one of {', '.join(map(repr, keys[:-1]))} and {keys[-1]!r}")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this must not be blank")
    return text


def read_switch(written: Any) -> bool | None:
    """Return what a `bool` field will make of a value such as `no`, for code that runs before validation."""
    try:
        switch: bool = _BOOLEAN.validate_python(written)
    except ValidationError:
        return None
    return switch


def as_list(value: Any) -> Any:
    """Return one text as a list of it, and anything else as it is."""
    if isinstance(value, str):
        return [value]
    return value


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value or []


Text = Annotated[str, AfterValidator(_not_blank)]
Tags = Annotated[list[str], BeforeValidator(_split_commas)]
"""A list, or one text with commas."""
Secret = Annotated[SecretStr, PlainSerializer(lambda _: MASK, return_type=str, when_used="json")]
FreeMap = Annotated[dict[str, Any], BeforeValidator(typed)]
"""A map whose keys and values are the user's own."""
Proportion = Annotated[float, Field(ge=0, le=1)]
FreeValue = Annotated[Any, BeforeValidator(typed)]
"""Any JSON data."""


def _names_a_function(text: str) -> str:
    file, _, name = text.rpartition(":")
    if not (file and name.isidentifier()):
        raise ValueError("name a function, as in file.py:function")
    return text


FunctionReference = Annotated[str, AfterValidator(_names_a_function)]
