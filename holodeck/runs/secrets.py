"""Find secrets, mask them in a configuration, and scrub their values from any text."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, cast, get_origin
from urllib.parse import quote, quote_plus, unquote

from pydantic import BaseModel, SecretStr

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.base import MASK

T = TypeVar("T")

SECRET_FIELDS = frozenset({"api_key", "password", "secret"})
"""Fields that are masked wherever they stand, as is every SecretStr."""
MASKED_MAPS = frozenset({"headers", "env", "environment"})
"""Maps that are masked whole, since a credential may go by any name there."""
SHORTEST_SECRET = 8
"""A shorter value is masked in its field but not hunted in text, where it would hit ordinary words."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"\w*((?<!mon)(?<!don)(?<!tur)(?<!oc)(?<!whis)keys?|token|secrets?|passw(or)?d|authorization)"
)
_KEY_OF_DATA = re.compile(r"^-*(sort|partition|foreign|cache|group|lookup)[_-]?keys?$", re.I)
_USERS_OWN = frozenset(
    {"test_cases", "parameters", "response_format", "value", "dashboard", "review", "params", "presets"}
)
"""Test data and schemas, where `sort_key` or `environment` is just a name. Only unmistakable names count there."""
_SECRET_WORD_IN_DATA = re.compile(r"api.?key|passw(or)?d|secret|(access|auth).?token|authorization", re.I)
# A password may hold a slash, but `host:8080/a@b` has none.
_URL_USER = re.compile(r"(?<=://)(?:([^\s/:@]*:)(?!\d+[/?])([^\s@]*(?:@[^\s/@]*)*)|()([^\s/:]+))(?=@)")
_NAMED_VALUE = re.compile(r"(?<![\w.-])([\w.-]+)=([^\s;&#]+)")
_SURROGATE = re.compile("[\ud800-\udfff]")


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whole words count: `x-api-key` and `PGPASSWORD` do, `max_tokens`, `sort_key` and `KEYBOARD` do not."""
    return any(_SECRET_WORD.fullmatch(word.lower()) for word in _WORD.findall(_KEY_OF_DATA.sub("", name)))


class Masker:
    """Masks credentials by where they stand, and remembers their values."""

    def __init__(self, *, whole_maps: bool = True) -> None:
        self._masked_maps = MASKED_MAPS if whole_maps else frozenset()
        self.found: set[str] = set()

    def agent(self, agent: Agent) -> Agent:
        return Agent.model_validate(self.data(agent.model_dump()), extra="allow")

    def data(self, value: Any, name: str = "", *, is_own: bool = False) -> Any:
        if value is None:
            return None
        is_own = is_own or name in _USERS_OWN
        if isinstance(value, dict):
            masked = {key: self.data(item, key, is_own=is_own) for key, item in value.items()}
            return dict.fromkeys(masked, MASK) if name in self._masked_maps and not is_own else masked
        if isinstance(value, list):
            if name == "args" and not is_own:
                return self.arguments(value)
            return [self.data(item, name, is_own=is_own) for item in value]
        if isinstance(value, SecretStr):
            self.data(value.get_secret_value(), name)
            return MASK
        if isinstance(value, str):
            if is_secret_name(name) and (not is_own or _SECRET_WORD_IN_DATA.search(name)):
                return self._hide(value)
            is_connection = (
                not is_own and "=" in value and ("conn" in name.lower() or (name.isupper() and ";" in value))
            )
            return self._urls(self._named_values(value) if is_connection else value)
        return MASK if name in SECRET_FIELDS else value

    def arguments(self, arguments: list[Any]) -> list[Any]:
        """`--token X`, `--token=X`, `TOKEN=X` and `Authorization: X` on a command line."""
        masked = []
        for previous, argument in zip(["", *arguments], arguments, strict=False):
            if not isinstance(argument, str):
                masked.append(self.data(argument))
            elif re.fullmatch(r"--?[\w-]+", str(previous)) and is_secret_name(previous) and argument[:2] != "--":
                masked.append(self._hide(argument))
            elif (pair := re.fullmatch(r"([\w.-]+)(=|: ?)(?!//)(.+)", argument, re.S)) and is_secret_name(pair[1]):
                masked.append(pair[1] + pair[2] + self._hide(pair[3]))
            else:
                masked.append(self._named_values(self._urls(argument)))
        return masked

    def variables(self, variables: Mapping[str, str]) -> None:
        self.data(dict(variables))

    def _hide(self, value: str) -> str:
        self.found |= {value, value.strip(), re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())}
        return MASK

    def _urls(self, text: str) -> str:
        if "://" not in text:
            return text
        text = _URL_USER.sub(lambda user: (user[1] or "") + self._hide_encoded(user[2] or user[4] or ""), text)
        return re.sub(r"(?<=://)\S+", lambda url: self._named_values(url[0]), text)

    def _named_values(self, text: str) -> str:
        def mask(pair: re.Match[str]) -> str:
            is_secret = is_secret_name(pair[1]) or pair[1].lower() in ("pwd", "sig", "x-amz-signature")
            return f"{pair[1]}={self._hide_encoded(pair[2]) if is_secret else self._named_values(pair[2])}"

        return _NAMED_VALUE.sub(mask, text) if text.count("=") < 100 else text

    def _hide_encoded(self, value: str) -> str:
        self._hide(unquote(value))
        return self._hide(value)


class Scrubber:
    """Removes known secret values, as they are or escaped, and mends text that UTF-8 cannot hold."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {form for secret in secrets if len(secret) >= SHORTEST_SECRET for form in _forms(secret)}
        # Longest first, so that a secret that contains another goes whole.
        self._forms = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        if len(text) >= SHORTEST_SECRET:
            for form in self._forms:
                if form in text:
                    text = text.replace(form, MASK)
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

    def scrub(self, value: T) -> T:
        """A copy with every text in it scrubbed."""
        return cast(T, self._scrub(value))

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if isinstance(value, dict):
            return {self._scrub(key): self._scrub(item) for key, item in value.items()}
        if isinstance(value, BaseModel):
            fixed = _fixed_fields(type(value))
            changes = {
                name: clean
                for name, item in (value.__dict__ | (value.model_extra or {})).items()
                if item and name not in fixed and (clean := self._scrub(item)) is not item
            }
            return value.model_copy(update=changes) if changes else value
        return value


def _forms(secret: str) -> set[str]:
    escaped = json.dumps(secret)[1:-1]
    return {
        secret,
        escaped,
        escaped.replace("/", "\\/"),
        json.dumps(escaped)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        quote(secret, errors="replace"),
        quote(secret, safe="", errors="replace"),
        quote_plus(secret, errors="replace"),
    }


@functools.cache
def _fixed_fields(model: type[BaseModel]) -> frozenset[str]:
    """Fields with a fixed vocabulary or pattern. A secret that happens to read `standard` must not break the file."""
    return frozenset(
        name
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is Literal or any(getattr(rule, "pattern", None) for rule in field.metadata)
    )
