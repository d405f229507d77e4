"""Find secrets by where they stand in a configuration, a command line or a variable, and mask them there."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from holodeck.redaction.names import (
    KNOWN_TOKEN,
    MASK,
    VARIABLE,
    is_ordinary,
    is_secret_name,
    is_secret_variable,
    is_stock_password,
    looks_like_a_token,
)
from holodeck.redaction.scrubber import SHORTEST_ANYWHERE, Secret, value_of

M = TypeVar("M", bound=BaseModel)

SECRET_FIELDS = frozenset({"api_key", "password", "secret"})
"""Fields that are masked wherever they stand, as is every SecretStr."""
MASKED_MAPS = frozenset({"headers", "env", "environment"})
"""Maps that are masked whole, since a credential may go by any name there."""

_PARAMS = frozenset({"params", "presets"})
_USERS_OWN = frozenset({"test_cases", "parameters", "response_format", "value", "dashboard", "review", *_PARAMS})
"""Test data and schemas, where `sort_key` or `environment` is just a name. Only unmistakable names count there."""
_SECRET_WORD_IN_DATA = re.compile(r"api.?key|passw(or)?d|secret|(access|auth).?token|authorization", re.I)
_CREDENTIAL = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{16,}")
"""In test data, what tells a token that signs in from a token of text."""
# A password may hold a slash, but `host:8080/a@b` has none.
_URL_USER = re.compile(r"(?<=://)(?:([^\s/:@]*:)(?!\d+[/?])([^\s@]*(?:@[^\s/@]*)*)|()([^\s/:]+))(?=@)")
_NAMED_VALUE = re.compile(r"(?<![\w.-])([\w.-]+)=([^\s;&#]+)")
_HEADER_OR_FLAG = re.compile(
    r"""(?<![\w.-])(?:(?P<flag>--[\w-]+) +(?!--)|(?P<name>[\w.-]+)["']?: *(?!//))["']?"""
    r"""(?:(?i:bearer|basic|token) +)?"""
)
_VALUE = re.compile(r"""[^\s"',;{}]+""")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{,15}\W?")
"""CI puts commit messages in variables, and `token: refreshed` in one is no header."""
_SCHEME = re.compile(r"(?i)(bearer|basic|token) +(\S+)")
_KNOWN_WEBHOOK = re.compile(
    r"(://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|[\w-]+\.webhook\.office\.com/\w+"
    r"|hooks\.zapier\.com/hooks/catch)/)([\w@/-]{8,})"
)
_URL_PATH = re.compile(r"https?://[^\s/]+/([^\s?#]+)")
_AROUND_A_REFERENCE = re.compile(r"(?i)(?:bearer|basic|token|\W)*")


class Masker:
    """Masks credentials by where they stand, and remembers their values."""

    def __init__(self, *, whole_maps: bool = True) -> None:
        self._masked_maps = MASKED_MAPS if whole_maps else frozenset()
        self.found: set[str | Secret] = set()

    @property
    def values(self) -> set[str]:
        """The text of each secret that was found."""
        return set(map(value_of, self.found))

    def agent(self, agent: M) -> M:
        """Return a copy of the agent with its secrets masked. It shares the cases that have nothing to mask."""
        cases = getattr(agent, "test_cases", None)
        if not cases:
            return self._model(agent)
        # Thousands of plain cases need not be dumped, searched and validated again.
        positions = [position for position, case in enumerate(cases) if not _is_plain_case(case)]
        masked: Any = self._model(agent.model_copy(update={"test_cases": [cases[at] for at in positions]}))
        all_cases = list(cases)
        for position, case in zip(positions, masked.test_cases, strict=True):
            all_cases[position] = case
        masked.test_cases = all_cases
        return cast(M, masked)

    def _model(self, model: M) -> M:
        """What is written into an agent file as a secret is taken for one everywhere, even if it is a word."""
        own = Masker(whole_maps=bool(self._masked_maps))
        masked = own.data(model.model_dump())
        texts = [value for value in own.found - self.found if isinstance(value, str)]
        words = [text for text in texts if is_ordinary(text) and len(text) >= SHORTEST_ANYWHERE]
        self.found |= own.found | {Secret(word) for word in words if not is_stock_password(word)}
        return type(model).model_validate(masked, extra="allow")

    def data(self, value: Any, name: str = "", *, is_own: bool = False) -> Any:
        if value is None:
            return None
        if name in _PARAMS and isinstance(value, dict) and not is_own:
            self.data(value)  # Found but not masked, so that a short value stays readable, as in `stop_token: END`.
        is_own = is_own or name in _USERS_OWN
        if isinstance(value, dict):
            if name in MASKED_MAPS and not is_own:
                self.variables(value)
            masked = {key: self.data(item, key, is_own=is_own) for key, item in value.items()}
            if name in self._masked_maps and not is_own:
                return {key: item if _is_reference(item) else MASK for key, item in masked.items()}
            return masked
        if isinstance(value, list):
            if name == "args" and not is_own:
                return self.arguments(value)
            return [self.data(item, name, is_own=is_own) for item in value]
        if isinstance(value, SecretStr):
            self.data(value.get_secret_value(), name)
            return MASK
        if isinstance(value, str):
            is_token = "token" in name.lower() and _CREDENTIAL.fullmatch(value)
            if is_secret_name(name) and (not is_own or is_token or _SECRET_WORD_IN_DATA.search(name)):
                return self._hide(value)
            if name == "body" and not is_own:
                return self._settings(value)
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
            elif previous in ("-u", "--user") and (login := re.fullmatch(r"([^\s:]+):(?!\d+$|//)(.+)", argument)):
                masked.append(f"{login[1]}:{self._hide_login(login[1], login[2])}")
            elif re.fullmatch(r"--?[\w-]+", str(previous)) and is_secret_name(previous) and argument[:2] != "--":
                masked.append(self._hide(argument))
            elif (pair := re.fullmatch(r"([\w.-]+)(=|: ?)(?!//)(.+)", argument, re.S)) and is_secret_name(pair[1]):
                masked.append(pair[1] + pair[2] + self._hide(pair[3]))
            else:
                masked.append(self._settings(argument))
        return masked

    def variables(self, variables: Mapping[str, str]) -> None:
        """Variables or headers. One of any name may hold a credential, or further settings that do."""
        for name, value in variables.items():
            if isinstance(value, str):
                is_secret = is_secret_variable(name, value)
                self._hide(value) if is_secret or _SCHEME.fullmatch(value) else self._settings(value)
                if "hook" in name.lower() and (url := _URL_PATH.match(value)):
                    self._hide_keys_in(url[1])

    def _hide_keys_in(self, path: str) -> None:
        """Whoever has a webhook's address may post to it. Words such as `api/orders` are no part of the secret."""
        self.found.update(part for part in path.split("/") if _CREDENTIAL.fullmatch(part))

    def _settings(self, text: str) -> str:
        """A command line, a list of headers, a connection string or JSON, as one text."""
        text = KNOWN_TOKEN.sub(lambda token: self._hide(token[0]), text)
        text, parts, done = self._named_values(self._urls(text)), [], 0
        for pair in _HEADER_OR_FLAG.finditer(text):
            if pair.start() < done or not is_secret_name(pair["flag"] or pair["name"]):
                continue
            value = _VALUE.match(text, pair.end())
            if value and not (pair[0] == f"{pair['name']}: " and _PLAIN_WORD.fullmatch(value[0])):
                parts += [text[done : pair.end()], self._hide(value[0])]
                done = value.end()
        return "".join([*parts, text[done:]])

    def _hide(self, value: str) -> str:
        """Also remembers each part that could be shown alone: one of several keys or cookies, or a line of a key."""
        if _is_reference(value):
            return value
        value = value.strip()
        if value in self.found or not value.strip("*"):
            return MASK
        self.found.add(value)
        if scheme := _SCHEME.fullmatch(value):
            self.found.add(scheme[2])
            if scheme[1].lower() == "basic":
                with suppress(ValueError):
                    self.found.add(base64.b64decode(scheme[2]).decode().partition(":")[2])
        elif value.startswith("{"):
            with suppress(ValueError, RecursionError):
                self.data(json.loads(value))
        elif "://" in value:
            self._settings(value)
        else:
            parts = (re.sub(r"^[\w.-]+=(?=[^=])", "", part.strip()) for part in re.split(r"[,;\n]", value))
            self.found |= {part for part in parts if len(part) >= SHORTEST_ANYWHERE and " " not in part}
        return MASK

    def _hide_login(self, user: str, password: str) -> str:
        """HTTP clients send the two together, in Base64."""
        if not is_ordinary(password) and not _is_reference(password):
            self.found.add(base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode())
        return self._hide_encoded(password)

    def _urls(self, text: str) -> str:
        if "://" not in text:
            return text

        def mask_path(hook: re.Match[str]) -> str:
            self._hide_keys_in(hook[2])
            return hook[1] + self._hide(hook[2])

        def mask(user: re.Match[str]) -> str:
            name, password = (user[1][:-1], user[2]) if user[1] else (user[4], "")
            # As in postgres://postgres:postgres@host and https://team@host, which must not cost every text that word.
            is_word = password == name if user[1] else name.isalpha()
            if is_word:
                self.found |= {Secret(password, after=f"://{name}:")} if password else set()
                return (user[1] or "") + MASK
            return user[1] + self._hide_login(name, password) if user[1] else self._hide_encoded(name)

        text = _KNOWN_WEBHOOK.sub(mask_path, _URL_USER.sub(mask, text))
        return re.sub(r"(?<=://)\S+", lambda url: self._named_values(url[0]), text)

    def _named_values(self, text: str) -> str:
        def mask(pair: re.Match[str]) -> str:
            is_secret = is_secret_name(pair[1]) or pair[1].lower() in ("pwd", "sig", "x-amz-signature")
            is_secret |= pair[1] == "code" and looks_like_a_token(pair[2])  # The key of an Azure function.
            return f"{pair[1]}={self._hide_encoded(pair[2]) if is_secret else self._named_values(pair[2])}"

        return _NAMED_VALUE.sub(mask, text) if text.count("=") < 100 else text

    def _hide_encoded(self, value: str) -> str:
        self._hide(unquote(value))
        return self._hide(value)


def _is_plain_case(case: BaseModel) -> bool:
    """Whether a case holds only flags and texts without a URL. No field of a case is named like a secret."""
    for value in case.__dict__.values():
        if not value or value is True:
            continue
        if type(value) is not str or "://" in value:
            return False
    return not case.model_extra


def _is_reference(value: object) -> bool:
    """As `${TOKEN}` and `Bearer ${TOKEN}` are."""
    if not isinstance(value, str) or not VARIABLE.search(value):
        return False
    return bool(_AROUND_A_REFERENCE.fullmatch(VARIABLE.sub("", value)))
