"""Params: a run's settings, from `params:` and the command line."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

from holodeck.config.document import Map, Place, Unquoted
from holodeck.config.limits import MAX_ENV_BYTES
from holodeck.config.problems import Problem, Source, nearest, suggest
from holodeck.config.variables import substitute
from holodeck.errors import ConfigError
from holodeck.redaction.names import MASK, VARIABLE

MOST_COMBINATIONS = 200
BAD_NAME = "a param's name may use only letters, digits, '_' and '-', and cannot be provider or prompt_version."
_OVERRIDES = {"model": "name", "temperature": "temperature"}
_PREFIX = "params."


def combinations(fixed: Mapping[str, str], sweep: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Return the params of each run of a sweep."""
    for name, values in sweep.items():
        if not values:
            raise ConfigError(f"the sweep of {name} has no values. Write them as {name}=a,b,c.")
    every = itertools.product(*(dict.fromkeys(values) for values in sweep.values()))
    chosen = list(itertools.islice(every, MOST_COMBINATIONS + 1))
    if len(chosen) > MOST_COMBINATIONS:
        raise ConfigError(f"a sweep may make at most {MOST_COMBINATIONS} runs.")
    return [{**fixed, **dict(zip(sweep, values, strict=True))} for values in chosen]


class AppliedParams(NamedTuple):
    """What the loader needs once the params are in the document."""

    variables: dict[str, str]
    """Each param as `params.NAME`."""
    unset: dict[str, Place]
    written_model: Map | None
    """The model as it was before any param was given."""


def apply_params(source: Source, given: Mapping[str, str], variables: Mapping[str, str]) -> AppliedParams:
    """Put the given params over the declared ones in the document, and let them override its model."""
    root = source.root
    if root.get("params") is None and not given:
        return AppliedParams({}, {}, None)
    top = Place(source.file, 1)
    declared = _declared(source)
    own = Map()
    for name, value in given.items():
        advice = misspelling(name, declared)
        if advice:
            raise ConfigError(advice)
        own.put(name, Unquoted(value), top._replace(within=f"--param {name}"))
    params, unset = _filled(declared, own, variables)
    root.put("params", params, root.places.get("params", top))
    for name in params:
        if not is_param_name(name):
            raise source.error(Problem(("params", name), BAD_NAME))
    for name, place in unset.items():
        if name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in params:
            raise ConfigError(f"{place}: ${{{name}}} has no value yet. A param can use only those above it.")
    written = None
    if isinstance(root.get("model"), Map):
        if given:
            written = _model_with_defaults(root["model"], declared, variables)
        model = Map()  # A judge may be an alias of this map, and must not change with it.
        model.fill_from(root["model"])
        _override(model, params)
        root["model"] = model
    return AppliedParams(as_variables(params), unset, written)


def _declared(source: Source) -> Map:
    declared = source.root.get("params")
    if declared is None:
        return Map()
    if not isinstance(declared, Map):
        raise source.error(Problem(("params",), "write each param with its default, as in {tone: brief}."))
    for name, value in declared.items():
        if not isinstance(value, str):
            raise source.error(Problem(("params", name), "a param's default must be a single string or number."))
    return declared


def _model_with_defaults(model: Map, declared: Map, variables: Mapping[str, str]) -> Map:
    defaults, _ = _filled(declared, Map(), variables)
    copy = deepcopy(model)
    substitute(copy, {**variables, **as_variables(defaults)})
    _override(copy, defaults)
    return copy


def reusable_params(saved: Mapping[str, str] | None) -> dict[str, str]:
    """A run's params, to load the agent as that run did. Those that were not kept come from the agent file."""
    return {name: value for name, value in (saved or {}).items() if MASK not in value and not VARIABLE.search(value)}


def is_param_name(name: str) -> bool:
    """Return whether a param may have this name."""
    return name not in ("provider", "prompt_version") and bool(re.fullmatch(r"[\w-]+", name))


def misspelling(name: str, declared: Collection[str]) -> str | None:
    """Return a message if the name is likely a typo for a declared param. Any other need not be declared."""
    known = [*declared, *_OVERRIDES]
    if name in known:
        return None
    meant = nearest(name, known, 0.8)
    if not meant:
        return None
    return f"there is no param {name!r}. Did you mean {meant!r}? If not, declare it under 'params'."


def _filled(declared: Map, given: Map, variables: Mapping[str, str]) -> tuple[Map, dict[str, Place]]:
    """A default may use variables and the params above it. What is given stays as it was typed."""
    params = Map()
    unset: dict[str, Place] = {}
    for name, value in declared.items():
        one = Map()
        one.put(name, value, declared.places[name])
        if name in given:
            one.put(name, given[name], given.places[name])
        else:
            unset |= substitute(one, {**variables, **as_variables(params)})
        params.fill_from(one)
        if sum(map(len, params.values())) > MAX_ENV_BYTES:  # Each may repeat the one above, and so double.
            raise ConfigError(f"{one.places[name]}: with their variables filled in, the params are larger than 1 MB.")
    params.fill_from(given)
    return params, unset


def as_variables(params: Mapping[str, str]) -> dict[str, str]:
    """Return each param under the name by which a file refers to it."""
    return {_PREFIX + name: value for name, value in params.items()}


def _override(model: Map, params: Map) -> None:
    for name, key in _OVERRIDES.items():
        if params.get(name) is not None:
            model.put(key, params[name], params.places[name])


def refuse_unknown(unset: Mapping[str, Place], known: Mapping[str, str]) -> None:
    """Raise ConfigError if the agent refers to a param that has no value."""
    for name, place in unset.items():
        if not name.startswith(_PREFIX):
            continue
        if name in known:
            advice = "Give it a value."
        else:
            advice = suggest(name, list(known)) or "Give it a default under 'params'."
        raise ConfigError(f"{place}: ${{{name}}} has no value. {advice}")
