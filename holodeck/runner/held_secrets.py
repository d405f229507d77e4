"""The secrets that the user's code holds, which it may have got from anywhere, at any time."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from holodeck.redaction.names import secret_in_code
from holodeck.usercode.fingerprints import texts_held


def held_secrets(functions: Iterable[Callable[..., Any]]) -> set[str]:
    """Return the secrets in the functions' globals, closures, defaults and attributes, as those are now."""
    found = set()
    for function in functions:
        with suppress(Exception):  # An object that cannot be looked into must not cost the run.
            for name, text in texts_held(function):
                secret = secret_in_code(name, text)
                if secret:
                    found.add(secret)
    return found
