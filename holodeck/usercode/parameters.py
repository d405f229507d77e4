"""The parameters of a user's function that are left for HoloDeck or a model to fill."""

import copy
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def unwrap_partial(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function within any number of partials."""
    while isinstance(function, partial):
        function = function.func
    return function


def bound_keywords(function: Callable[..., Any]) -> set[str]:
    """Return the names that a partial has fixed."""
    if isinstance(function, partial):
        return function.keywords.keys() | bound_keywords(function.func)
    return set()


def open_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters but for those that a partial has fixed."""
    bound = bound_keywords(function)
    parameters = inspect.signature(_without_wrapper_attributes(function)).parameters.values()
    return [parameter for parameter in parameters if parameter.name not in bound]


def _without_wrapper_attributes(function: Callable[..., Any]) -> Callable[..., Any]:
    """After `update_wrapper`, a partial shows the signature of the whole function."""
    if isinstance(function, partial):
        return partial(_without_wrapper_attributes(function.func), *function.args, **function.keywords)
    return function


def keywords_for(
    function: Callable[..., Any], copied: Mapping[str, Any], after: int = 0, /, **shared: Any
) -> dict[str, Any]:
    """Return those of the values that the function names as parameters, apart from its first `after`."""
    names = [parameter.name for parameter in open_parameters(function)[after:] if parameter.kind not in _VARIADIC]
    copies = {name: copy.deepcopy(copied[name]) for name in names if name in copied}
    return copies | {name: shared[name] for name in names if name in shared}


def unfilled_parameter(function: Callable[..., Any], given: Collection[str], after: int = 0) -> str | None:
    """Return a required parameter, apart from the first `after`, that is not among those given."""
    for parameter in open_parameters(function)[after:]:
        if parameter.kind not in _VARIADIC and parameter.default is parameter.empty and parameter.name not in given:
            return parameter.name
    return None
