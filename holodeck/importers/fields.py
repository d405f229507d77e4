"""Values that every format has, read in one way."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from holodeck.errors import ConfigError, StepError
from holodeck.runs.metadata import parse_timestamp


class Loose(BaseModel):
    """A part of another tool's file, which may have keys that we do not know."""

    model_config = ConfigDict(
        extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True, protected_namespaces=()
    )


Moment = Annotated[datetime, AfterValidator(lambda moment: parse_timestamp(moment.isoformat()))]
"""ISO 8601, or seconds or milliseconds since the epoch. Without a zone it is UTC."""
Amount = Annotated[float, Field(ge=0, le=1e12)]


def iso(moment: datetime | float | None) -> str | None:
    """Return a time, which may be in seconds since the epoch, as a run file has it."""
    if not moment:
        return None
    if isinstance(moment, datetime):
        return moment.isoformat()
    return datetime.fromtimestamp(moment, UTC).isoformat()


def note_keys(left_out: Counter[str], keys: Iterable[str], owner: str = "") -> None:
    """Count keys that are not carried over."""
    left_out.update(f"the key {owner}{key}" for key in keys)


def unread_keys(record: BaseModel) -> list[str]:
    """Return the keys of a record that its model does not read, unless they are empty."""
    return [key for key, value in (record.model_extra or {}).items() if value not in (None, "", [], {})]


def error_text(error: Any) -> str | None:
    """Return an error that is a text, or an object with a message."""
    if isinstance(error, dict):
        error = error.get("message") or error
    return str(error) if error else None


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn whatever is wrong with a part of a file into a ConfigError that names its place."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "this"
        problem = "it is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{place}: {where} cannot be read: {problem}.") from None
    except (ValueError, StepError) as error:
        raise ConfigError(f"{place}: {error}.") from None
    except RecursionError:
        raise ConfigError(f"{place}: its values nest too deeply.") from None
