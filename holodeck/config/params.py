"""Params: a run's settings, from `params:` and the command line."""

import itertools
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy

from holodeck.config.document import Map, Place, Unquoted
from holodeck.config.problems import Problem, Source, nearest, suggest
from holodeck.config.variables import substitute
from holodeck.errors import ConfigError

MOST_COMBINATIONS = 200
_OVERRIDES = {"model": "name", "temperature": "temperature"}
_PREFIX = "params."


def combinations(fixed: Mapping[str, str], sweep: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    if empty := [name for name, values in sweep.items() if not values]:
        raise ConfigError(f"the sweep of {empty[0]} has no values. Write them as {empty[0]}=a,b,c.")
    every = itertools.product(*(dict.fromkeys(values) for values in sweep.values()))
    if len(chosen := list(itertools.islice(every, MOST_COMBINATIONS + 1))) > MOST_COMBINATIONS:
        raise ConfigError(f"a sweep may make at most {MOST_COMBINATIONS} runs.")
    return [{**fixed, **dict(zip(sweep, values, strict=True))} for values in chosen]


def apply_params(
    source: Source, given: Mapping[str, str], variables: Mapping[str, str]
) -> tuple[dict[str, str], Map | None]:
    """Settle the params in the document. Returns them as variables, and the model as it was before any was given."""
    root, top = source.root, Place(source.file, 1)
    if root.get("params") is None and given:
        root.put("params", Map(), top)
    if not isinstance(params := root.get("params"), Map):
        return {}, None
    substitute(params, variables)
    written = None
    if given and isinstance(root.get("model"), Map):
        substitute(written := deepcopy(root["model"]), {**variables, **_as_variables(params)})
        _override(written, params)
    for name, value in given.items():
        if name not in params and name not in _OVERRIDES and (meant := nearest(name, [*params, *_OVERRIDES], 0.8)):
            raise ConfigError(f"there is no param {name!r}. Did you mean {meant!r}? If not, declare it under 'params'.")
        params.put(name, Unquoted(value), top._replace(within=f"--param {name}"))
    for name in params:
        if name in ("provider", "prompt_version") or not re.fullmatch(r"[\w-]+", name):
            raise source.error(Problem(("params", name), "a param cannot have this name."))
    if isinstance(root.get("model"), Map):
        own = Map()  # A judge may be an alias of this map, and must not change with it.
        own.fill_from(root["model"])
        _override(own, params)
        root["model"] = own
    return _as_variables(params), written


def _as_variables(params: Map) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in params.items() if isinstance(value, str)}


def _override(model: Map, params: Map) -> None:
    for name, key in _OVERRIDES.items():
        if params.get(name) is not None:
            model.put(key, params[name], params.places[name])


def refuse_unknown(unset: Mapping[str, Place], known: Mapping[str, str]) -> None:
    for name, place in unset.items():
        if name.startswith(_PREFIX):
            advice = (
                "Give it a value."
                if name in known
                else suggest(name, list(known)) or "Give it a default under 'params'."
            )
            raise ConfigError(f"{place}: ${{{name}}} has no value. {advice}")
