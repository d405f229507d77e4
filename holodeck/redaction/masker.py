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
        """Return plain data with its secrets masked.

        `name` is the key that the value stands under. `is_own` says that the keys are the user's own, as in test data.
        """
        if value is None:
            return None
        if name in _PARAMS and isinstance(value, dict) and not is_own:
            self.data(value)  # Found but not masked, so that a short value stays readable, as in `stop_token: END`.
        is_own = is_own or name in _USERS_OWN
        if isinstance(value, dict):
            return self._map(value, name, is_own)
        if isinstance(value, list):
            if name == "args" and not is_own:
                return self.arguments(value)
            return [self.data(item, name, is_own=is_own) for item in value]
        if isinstance(value, SecretStr):
            self.data(value.get_secret_value(), name)
            return MASK
        if isinstance(value, str):
            return self._text(value, name, is_own)
        if name in SECRET_FIELDS:
            return MASK
        return value

    def _map(self, entries: dict[str, Any], name: str, is_own: bool) -> dict[str, Any]:
        if name in MASKED_MAPS and not is_own:
            self.variables(entries)
        masked = {key: self.data(item, key, is_own=is_own) for key, item in entries.items()}
        if name in self._masked_maps and not is_own:
            return {key: item if _is_reference(item) else MASK for key, item in masked.items()}
        return masked

    def _text(self, text: str, name: str, is_own: bool) -> str:
        if is_secret_name(name):
            is_token = "token" in name.lower() and _CREDENTIAL.fullmatch(text)
            if not is_own or is_token or _SECRET_WORD_IN_DATA.search(name):
                return self._mask(text)
        if is_own:
            return self._urls(text)
        if name in ("body", "stdin"):
            return self._settings(text)
        is_connection_string = "conn" in name.lower() or (name.isupper() and ";" in text)
        if is_connection_string:
            text = self._named_values(text)
        return self._urls(text)

    def arguments(self, arguments: list[Any]) -> list[Any]:
        """Return a command line with `--token X`, `--token=X`, `TOKEN=X` and `Authorization: X` masked."""
        pairs = zip(["", *arguments], arguments, strict=False)
        return [self._argument(argument, previous) for previous, argument in pairs]

    def _argument(self, argument: Any, previous: Any) -> Any:
        if not isinstance(argument, str):
            return self.data(argument)
        login = re.fullmatch(r"([^\s:]+):(?!\d+$|//)(.+)", argument)
        if login and previous in ("-u", "--user"):
            return f"{login[1]}:{self._mask_login(login[1], login[2])}"
        follows_a_secret_flag = re.fullmatch(r"--?[\w-]+", str(previous)) and is_secret_name(previous)
        if follows_a_secret_flag and not argument.startswith("--"):
            return self._mask(argument)
        pair = re.fullmatch(r"([\w.-]+)(=|: ?)(?!//)(.+)", argument, re.S)
        if pair and is_secret_name(pair[1]):
            return pair[1] + pair[2] + self._mask(pair[3])
        return self._settings(argument)

    def environment(self, variables: Mapping[str, str]) -> None:
        """Find the secrets in a process's variables, which also hold other programs' switches, such as AUTO_PIN=0."""
        self.variables({name: value for name, value in variables.items() if value not in ("0", "1")})

    def variables(self, variables: Mapping[str, str]) -> None:
        """Find the secrets in variables or headers.

        One of any name may hold a credential, or further settings that do.
        """
        for name, value in variables.items():
            if not isinstance(value, str):
                continue
            if is_secret_variable(name, value) or _SCHEME.fullmatch(value):
                self._mask(value)
            else:
                self._settings(value)
            url = _URL_PATH.match(value)
            if url and "hook" in name.lower():
                self._find_keys_in(url[1])

    def _find_keys_in(self, path: str) -> None:
        """Whoever has a webhook's address may post to it. Words such as `api/orders` are no part of the secret."""
        self.found.update(part for part in path.split("/") if _CREDENTIAL.fullmatch(part))

    def _settings(self, text: str) -> str:
        """A command line, a list of headers, a connection string or JSON, as one text."""
        text = KNOWN_TOKEN.sub(lambda token: self._mask(token[0]), text)
        text = self._named_values(self._urls(text))
        parts = []
        done = 0
        for pair in _HEADER_OR_FLAG.finditer(text):
            if pair.start() < done or not is_secret_name(pair["flag"] or pair["name"]):
                continue
            value = _VALUE.match(text, pair.end())
            if value and not (pair[0] == f"{pair['name']}: " and _PLAIN_WORD.fullmatch(value[0])):
                parts += [text[done : pair.end()], self._mask(value[0])]
                done = value.end()
        return "".join([*parts, text[done:]])

    def _mask(self, value: str) -> str:
        """Also remembers each part that could be shown alone: one of several keys or cookies, or a line of a key."""
        if _is_reference(value):
            return value
        value = value.strip()
        if value in self.found or not value.strip("*"):
            return MASK
        self.found.add(value)
        scheme = _SCHEME.fullmatch(value)
        if scheme:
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

    def _mask_login(self, user: str, password: str) -> str:
        """HTTP clients send the two together, in Base64."""
        if not is_ordinary(password) and not _is_reference(password):
            self.found.add(base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode())
        return self._mask_encoded(password)

    def _urls(self, text: str) -> str:
        if "://" not in text:
            return text
        text = _URL_USER.sub(self._url_login, text)
        text = _KNOWN_WEBHOOK.sub(self._webhook_path, text)
        return re.sub(r"(?<=://)\S+", lambda url: self._named_values(url[0]), text)

    def _webhook_path(self, hook: re.Match[str]) -> str:
        self._find_keys_in(hook[2])
        return hook[1] + self._mask(hook[2])

    def _url_login(self, login: re.Match[str]) -> str:
        """A word in https://team@host or postgres://postgres:postgres@host must not be redacted from every text."""
        if not login[1]:
            if login[4].isalpha():
                return MASK
            return self._mask_encoded(login[4])
        user = login[1].removesuffix(":")
        password = login[2]
        if password != user:
            return f"{user}:{self._mask_login(user, password)}"
        if password:
            self.found.add(Secret(password, after=f"://{user}:"))
        return f"{user}:{MASK}"

    def _named_values(self, text: str) -> str:
        if text.count("=") >= 100:
            return text
        return _NAMED_VALUE.sub(self._named_value, text)

    def _named_value(self, pair: re.Match[str]) -> str:
        name, value = pair.groups()
        is_secret = is_secret_name(name) or name.lower() in ("pwd", "sig", "x-amz-signature")
        is_azure_function_key = name == "code" and looks_like_a_token(value)
        if is_secret or is_azure_function_key:
            return f"{name}={self._mask_encoded(value)}"
        return f"{name}={self._named_values(value)}"

    def _mask_encoded(self, value: str) -> str:
        self._mask(unquote(value))
        return self._mask(value)


def _is_plain_case(case: BaseModel) -> bool:
    """Whether a case holds only flags and texts without a URL. No field of a case is named like a secret."""
    for value in case.__dict__.values():
        if not value or value is True:
            continue
        if type(value) is not str or "://" in value:
            return False
    return not case.model_extra


def _is_reference(value: object) -> bool:
    """Whether a value only refers to a secret, as `${TOKEN}` and `Bearer ${TOKEN}` do."""
    if not isinstance(value, str) or not VARIABLE.search(value):
        return False
    return bool(_AROUND_A_REFERENCE.fullmatch(VARIABLE.sub("", value)))
