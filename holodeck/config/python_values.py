"""An agent's keys as Python values, made into the document that an agent file would give."""

import dataclasses
import enum
import inspect
import itertools
import json
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from holodeck.config.document import Map, Place, PythonScalar, Seq
from holodeck.config.limits import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES
from holodeck.errors import ConfigError
from holodeck.redaction.names import secret_in_code
from holodeck.usercode.fingerprints import function_digest
from holodeck.usercode.modules import LoadedFunction
from holodeck.usercode.parameters import unwrap_partial

_NO_FILE = "python"
"""Stands where a function's file or module would."""
_LISTS_OF_METRICS = ("metrics", "evaluations", "also")
_LOOKS_LIKE_A_FILE = re.compile(r"\S+\.(md|txt|prompt|j2|jinja2?)", re.IGNORECASE)
_FREE_MAPS = (
    "vars",
    "args",
    "turn_config",
    "ground_truth",
    "value",
    "dashboard",
    "response_format",
    "returns",
    "result",
)


class PythonValues:
    """Keys of an agent that were given in Python. Functions among them are replaced by names."""

    def __init__(self, keys: Mapping[str, Any], *, is_whole_agent: bool) -> None:
        """Unless they are the whole agent, they replace those keys of the agent file."""
        self.is_whole_agent = is_whole_agent
        self.functions: dict[str, LoadedFunction] = {}
        self.secrets: set[str] = set()
        """Those that the functions hold, in a closure, a global, a default or an attribute."""
        self.place = Place(Path("evaluate()"), 0)
        self._keys = _in_block_form(dict(keys))
        self._cases = _records(self._keys.pop("test_cases")) if "test_cases" in self._keys else None
        self.has_cases = self._cases is not None
        self._references: dict[int, str] = {}
        self._size = 0

    def document(self) -> Map:
        """Return the keys but for the cases. Each call gives a new document, since loading changes it."""
        self._size = 0
        root = Map()
        for key, value in self._keys.items():
            root.put(key, self._converted(value, key, self.place, 0), self.place)
        return root

    def cases(self) -> list[tuple[Any, Place]]:
        """Return the records that were given as cases, each with its place."""
        records = []
        for index, case in enumerate(self._cases or ()):
            place = Place(self.place.file, 0, f"cases[{index}]")
            records.append((self._converted(case, "", place, 0), place))
        return records

    def _converted(self, value: Any, key: str, place: Place, depth: int) -> Any:
        """`key` is that of the map entry that the value is, or is within."""
        if type(value) is str:
            return value
        self._size += 1
        if self._size > MAX_VALUES or depth > MAX_DEPTH:
            raise ConfigError(f"{place}: {TOO_DEEP if depth > MAX_DEPTH else TOO_MANY_VALUES}")
        if not isinstance(value, dict | list) and not callable(value):
            value = _plain(value)
        if key not in _FREE_MAPS:
            value = self._without_functions(value, key, place)
        if isinstance(value, dict):
            entries = Map()
            for name, item in value.items():
                within = key if key in _FREE_MAPS else str(name)
                entries.put(str(name), self._converted(item, within, place, depth + 1), place)
            return entries
        if isinstance(value, list):
            items = Seq()
            for item in value:
                items.add(self._converted(item, key, place, depth + 1), place)
            return items
        if value is None or isinstance(value, str):
            return value
        raise ConfigError(f"{place}: {key or 'a case'} cannot hold a {type(value).__name__}. Give text or JSON data.")

    def _without_functions(self, value: Any, key: str, place: Place) -> Any:
        if key in _LISTS_OF_METRICS and isinstance(value, list):
            return _with_distinct_names([self._metric(item) for item in value])
        if key == "tools" and isinstance(value, list):
            return [self._tool(item, place) for item in value]
        if key == "target" and isinstance(value, dict) and callable(value.get("python")):
            return value | {"python": self._register(f"{_NO_FILE}:{_name_of(value['python'])}", value["python"])}
        if key == "mocks" and isinstance(value, dict):
            return {name: self._with_python(mock) for name, mock in value.items()}
        if key == "user":
            return self._with_python(value)
        if key == "fixture" and callable(value):
            return self._reference(value)
        if key in ("expected_tools", "forbidden_tools") and callable(value):
            return _name_of(value)
        return value

    def _metric(self, metric: Any) -> Any:
        if callable(metric):
            metric = {"grader": metric}
        if not isinstance(metric, Mapping) or not callable(metric.get("grader")):
            return metric
        return {**metric, "grader": self._reference(metric["grader"])}

    def _with_python(self, block: Any) -> Any:
        """A simulated user or a mock. A function alone stands for `{"python": function}`."""
        if callable(block):
            block = {"python": block}
        if not isinstance(block, Mapping) or not callable(block.get("python")):
            return block
        return {**block, "python": self._reference(block["python"])}

    def _reference(self, function: Callable[..., Any]) -> str:
        """Two functions of the cases may share a name, and each must keep its own whatever cases come and go."""
        if id(function) not in self._references:
            loaded = self._loaded(function, is_grader=True)
            module = f"{_NO_FILE}.{loaded.digest[:8]}"
            while f"{module}:{_name_of(function)}" in self.functions:
                module += "_"
            self._references[id(function)] = f"{module}:{_name_of(function)}"
            self.functions[self._references[id(function)]] = loaded
        return self._references[id(function)]

    def _tool(self, tool: Any, place: Place) -> Any:
        if callable(tool):
            tool = {"function": tool}
        if not isinstance(tool, Mapping) or not callable(tool.get("function")):
            return tool
        function = tool["function"]
        name = tool.get("name") or _name_of(function)
        if name == "lambda":
            raise ConfigError(
                f"{place}: a model picks a tool by its name. Give it as {{'name': ..., 'function': ...}}."
            )
        self._register(f"{_NO_FILE}:{name}", function)
        description = inspect.getdoc(unwrap_partial(function)) or name.replace("_", " ")
        return {
            "name": name,
            "type": "function",
            "description": description,
            **tool,
            "file": _NO_FILE,
            "function": name,
        }

    def _register(self, reference: str, function: Callable[..., Any]) -> str:
        if reference not in self.functions:
            self.functions[reference] = self._loaded(function)
        return reference

    def _loaded(self, function: Callable[..., Any], *, is_grader: bool = False) -> LoadedFunction:
        return LoadedFunction(function, function_digest(function, self._note_if_secret, is_grader=is_grader))

    def _note_if_secret(self, name: str, value: str) -> bool:
        secret = secret_in_code(name, value)
        if secret:
            self.secrets.add(secret)
        return secret is not None


def _name_of(function: Callable[..., Any]) -> str:
    function = unwrap_partial(function)
    name = getattr(function, "__name__", None)
    if not isinstance(name, str):
        name = type(function).__name__
    return re.sub(r"\W", "", name)


def _with_distinct_names(metrics: list[Any]) -> list[Any]:
    """Two lambdas, or two graders from one factory, would have one label."""
    seen: dict[str, int] = {}
    for metric in metrics:
        is_unnamed_function = isinstance(metric, dict) and str(metric.get("grader")).startswith(f"{_NO_FILE}.")
        if is_unnamed_function and "name" not in metric:
            name = metric["grader"].partition(":")[2]
            seen[name] = seen.get(name, 0) + 1
            if seen[name] > 1:
                metric["name"] = f"{name} {seen[name]}"
    return metrics


def _in_block_form(keys: dict[str, Any]) -> dict[str, Any]:
    """Spell out the short forms that Python allows."""
    if len(keys.keys() & {"cases", "test_cases", "test_cases_file"}) > 1:
        raise ConfigError("give the cases once: as `cases`, `test_cases` or `test_cases_file`.")
    if isinstance(keys.get("cases"), str | os.PathLike):
        keys["test_cases_file"] = keys.pop("cases")
    elif "cases" in keys:
        keys["test_cases"] = keys.pop("cases")
    if callable(keys.get("target")) or isinstance(keys.get("target"), str):
        keys["target"] = {"python": keys["target"]}
    if isinstance(keys.get("instructions"), str):
        if _LOOKS_LIKE_A_FILE.fullmatch(keys["instructions"]):
            raise ConfigError(
                f"instructions: a string is used as the prompt itself. Give a file as Path({keys['instructions']!r})."
            )
        keys["instructions"] = {"inline": keys["instructions"]}
    elif isinstance(keys.get("instructions"), os.PathLike):
        keys["instructions"] = {"file": keys["instructions"]}
    if callable(keys.get("evaluations")):
        keys["evaluations"] = [keys["evaluations"]]
    if isinstance(keys.get("evaluations"), list | tuple):
        keys["evaluations"] = {"metrics": keys["evaluations"]}
    if hasattr(keys.get("response_format"), "model_json_schema"):
        keys["response_format"] = keys["response_format"].model_json_schema()
    return keys


def _records(cases: Any) -> list[Any]:
    """Read once, since they may come from a generator."""
    if hasattr(cases, "to_dicts"):  # Polars
        return list(cases.to_dicts())
    if hasattr(cases, "iterrows"):  # pandas
        if not cases.columns.is_unique:
            raise ConfigError("cases: two columns of the data frame have the same name. Rename one.")
        return list(_with_columns_as_meant(cases).to_dict("records"))
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise ConfigError(f"cases: give a list of dicts or a data frame, not a {type(cases).__name__}.")
    records = list(itertools.islice(cases, MAX_VALUES + 1))
    if len(records) > MAX_VALUES:
        raise ConfigError(f"cases: {TOO_MANY_VALUES}")
    return records


def _with_columns_as_meant(frame: Any) -> Any:
    """pandas makes floats of whole numbers beside an empty cell, and widens the 32-bit 0.1 to 0.10000000149."""
    frame = frame.copy()
    for name, column in frame.items():
        if str(column.dtype).lower() == "float32":
            frame[name] = column.astype(str).replace("<NA>", "nan").astype("float64")
        if column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all():
            frame[name] = column.map(int, na_action="ignore").astype("Int64")
    return frame


def as_text(value: Any) -> Any:
    """Return a number, a boolean or a path as it would be typed. Anything else is returned as it is."""
    plain = _plain(value)
    return str(plain) if isinstance(plain, str) else value


def _plain(value: Any) -> Any:
    """A dict, a list, None, or a scalar as text. What has no such form is returned as it is."""
    if isinstance(value, enum.Enum):
        value = value.value
    if type(value).__name__ == "float32":
        value = float(str(value))
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, numbers.Real | Decimal):
        return _number(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, os.PathLike | UUID | timedelta) or type(value).__name__ in ("Period", "Interval"):
        return str(value)
    return _container(value)


def _number(value: Any) -> PythonScalar | None:
    if isinstance(value, bool):
        return PythonScalar(json.dumps(value))
    if isinstance(value, float) and math.isnan(value):  # An empty cell of a data frame.
        return None
    return PythonScalar(value)


def _container(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True, by_alias=True)
    if dataclasses.is_dataclass(value) and not callable(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple):
        return list(value)
    return value
