"""What a run may keep of a value that came from a variable.

The rule is that it keeps the reference, `${NAME}`. The value is kept only where it is plainly no secret.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from holodeck.config.document import Map, Seq, Unquoted
from holodeck.config.schema.agent import Loc
from holodeck.config.variables import Filled, Reference
from holodeck.redaction.masker import Masker
from holodeck.redaction.names import (
    KNOWN_TOKEN,
    MASK,
    hints_at_a_secret,
    is_ordinary,
    looks_like_a_token,
    names_a_thing,
)
from holodeck.redaction.scrubber import Secret

_TEXT_BLOCKS = {
    *("name", "description", "author", "instructions", "response_format", "params", "presets", "test_cases"),
    *("imported_cases", "evaluations", "forbidden_tools", "review", "dashboard", "share"),
}
_FREE_MAPS = {"body", "stdin", "headers", "env", "environment", "args", "config", "database"}
"""Whatever their keys are called, they are the user's own, and are sent to someone."""
_PLAIN_KEYS = {
    *("provider", "name", "model", "embedding_model", "fallback_model", "api_version", "description", "function"),
    *("file", "path", "source", "env_file", "cache_dir", "working_directory", "command", "python", "grader"),
}
_SIGNS_IN = re.compile(r"(?i)hook|code|sig|session")
_SHORTEST_ALONE = 12
_ADDRESS_KEYS = ("url", "endpoint", "source")
_NUMBER_OR_BOOLEAN = re.compile(r"-?\d{1,5}(\.\d+)?|true|false", re.IGNORECASE)
_ADDRESS = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*://)(?P<login>[^\s/?#]*@)?(?P<host>[^\s/?#]*)")
_USUAL_PATH = re.compile(
    r"(?:/|(?<![^/])(?:v\d\w{0,6}|api|openai|anthropic|chat|completions|responses|messages|mcp|sse|agents?|ask|answer|"
    r"query|run|invoke|predict|generate|inference)(?![^/]))*"
)


class TextForms(NamedTuple):
    """A text with variables in it, in the two forms that a run uses."""

    stored: str
    """For the snapshot."""
    hashed: str
    """For hashes: every value but a secret's."""


@dataclass
class VariableRedactor:
    """Gathers what the references in a document hide."""

    secrets: set[str] = field(default_factory=set)
    by_name: dict[str, str] = field(default_factory=dict)
    """The variables whose whole value is one of them."""
    in_addresses: set[Secret] = field(default_factory=set)
    """Values that are no secret by their looks, but are redacted where an error quotes the address that holds them."""

    def forms(self, text: Filled, loc: Loc, before: object = None) -> TextForms:
        """Return the text as it may be stored and hashed, and note the secrets in it.

        `before` is the item before this one in a list, such as the flag that it is the value of.
        """
        if loc[:2] == ("target", "command") and _key(loc) == "command":  # Its short form.
            loc = (*loc, "args")
        by_field = _secrets_by_field(text, loc, before)
        stored = []
        hashed = []
        start = 0
        for part in text.parts:
            if not isinstance(part, Reference):
                stored.append(part)
                hashed.append(part)
                start += len(part)
                continue
            known = _secrets_in(part, by_field)
            suspected = known | _tokens_in(part, loc)
            self.secrets |= suspected
            if part.value in suspected:
                self.by_name[part.name] = part.value
            stored.append(self._stored(part, text, start, loc, has_secrets=bool(suspected)))
            # What only looks like a token may be the id of a model or a flow, and then decides what is tested.
            is_setup = loc[0] != "test_cases" and not _SIGNS_IN.search(part.name)
            hashed.append(_masked(part.value, known if is_setup else suspected))
            start += len(part.value)
        return TextForms("".join(stored), "".join(hashed))

    def _stored(self, reference: Reference, text: str, start: int, loc: Loc, *, has_secrets: bool) -> str:
        value = reference.value
        address = _ADDRESS.match(text)
        if not address or (_is_text(loc) and _key(loc) not in _ADDRESS_KEYS):
            is_plain = _is_text(loc) or _is_plain_setting(loc) or _NUMBER_OR_BOOLEAN.fullmatch(value)
            if is_plain and not has_secrets:
                return value
            return reference.written
        end = start + len(value)
        touches_login = address["login"] and start < address.end("login") and end > address.start("login")
        beyond_host = text[max(start, address.end()) : end]
        is_plain = _USUAL_PATH.fullmatch(beyond_host) or _NUMBER_OR_BOOLEAN.fullmatch(beyond_host)
        if is_plain and not touches_login and not has_secrets:
            return value
        if not is_plain:
            leading = text[address.start("host") : end - len(beyond_host)]
            self.in_addresses.add(Secret(beyond_host, after=re.split("[?&]", leading)[-1] or "?"))
            # A server may quote only its path.
            if len(beyond_host) >= _SHORTEST_ALONE and not is_ordinary(beyond_host):
                self.in_addresses.add(Secret(beyond_host))
        holds_the_host = start == 0 and end >= address.end() and not _is_in(address["host"], self.secrets)
        if holds_the_host:
            return f"{address['scheme']}{address['host']}/{reference.written}"
        return reference.written


def rewritten(node: Any, rewrite: Callable[[Filled, Loc, object], str], loc: Loc = (), before: object = None) -> Any:
    """Return the document with each filled text rewritten. Parts in which nothing changes are shared, not copied."""
    if isinstance(node, Filled):
        text = rewrite(node, loc, before)
        if text == node:
            return node
        if isinstance(node, Unquoted):
            return Unquoted(text)
        return text
    if not isinstance(node, (Map, Seq)):
        return node
    changes = _changes(node, rewrite, loc)
    if not changes:
        return node
    copy: Any = type(node)()
    copy.places = node.places
    if isinstance(node, Map):
        copy.update(node)
    else:
        copy.extend(node)
    for key, value in changes.items():
        copy[key] = value
    return copy


def _changes(node: Map | Seq, rewrite: Callable[[Filled, Loc, object], str], loc: Loc) -> dict[Any, Any]:
    """The values that change, by key or position."""
    is_list = isinstance(node, Seq)
    entries: Iterable[tuple[Any, Any]] = node.items() if isinstance(node, Map) else enumerate(node)
    changes = {}
    before = None
    for key, value in entries:
        if type(value) is not str and isinstance(value, (Filled, Map, Seq)):  # Most values are plain text.
            new = rewritten(value, rewrite, (*loc, key), before)
            if new is not value:
                changes[key] = new
        if is_list:
            before = value
    return changes


def _key(loc: Loc) -> str:
    return next((part for part in reversed(loc) if isinstance(part, str)), "")


def _is_text(loc: Loc) -> bool:
    """A prompt, a param, a case or a check. A judge's account is none, though it stands among them."""
    return loc[0] in _TEXT_BLOCKS and loc[-2:-1] != ("model",)


def _is_plain_setting(loc: Loc) -> bool:
    return (_key(loc) in _PLAIN_KEYS and _FREE_MAPS.isdisjoint(loc)) or loc[-2:] == ("body", "model")


def _secrets_by_field(text: str, loc: Loc, before: object) -> set[str]:
    """Those that the text's place shows to be secrets: under `password`, after `--token`, or in a URL's login."""
    masker = Masker()
    key = _key(loc)
    if key == "args" and not _is_text(loc):
        masker.arguments([before or "", text])
    elif not _FREE_MAPS.isdisjoint(loc) and not _is_text(loc):
        masker.variables({key: text})
    else:
        masker.data(text, key, is_own=_is_text(loc))
    return masker.values


def _secrets_in(reference: Reference, by_field: set[str]) -> set[str]:
    """The value if it is a secret, or else the secrets that it holds, as a connection string holds a password."""
    name = reference.name
    value = reference.value.strip()
    masker = Masker()
    masker.variables({name: value})
    secrets = {secret for secret in masker.values | by_field if secret in value}
    if _is_in(value, by_field) and len(value) > 1:  # A part of one, as each half of `${USER}:${PASS}` under `auth` is.
        secrets.add(value)
    if not _ADDRESS.match(value) and (KNOWN_TOKEN.search(value) or hints_at_a_secret(name, value)):
        secrets.add(value)
    return secrets


def _tokens_in(reference: Reference, loc: Loc) -> set[str]:
    """What is taken for a secret by its looks alone."""
    value = reference.value.strip()
    address = _ADDRESS.match(value)
    if address:
        return set(filter(looks_like_a_token, re.split("[/?&=#]", value[address.end() :])))
    is_a_name = names_a_thing(reference.name) or _is_plain_setting(loc) or loc == ("params", "model")
    if looks_like_a_token(value) and not is_a_name:
        return {value}
    return set()


def _is_in(text: str, secrets: set[str]) -> bool:
    return any(secret == text or (text in secret and not _ADDRESS.match(secret)) for secret in secrets)


def _masked(value: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        value = value.replace(secret, MASK)
    return value
