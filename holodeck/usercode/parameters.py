"""The parameters of a user's function that are left for HoloDeck or a model to fill."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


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
