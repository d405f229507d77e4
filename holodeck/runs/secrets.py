"""Find secrets, mask them in a configuration, and scrub their values from any text."""

import base64
import codecs
import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeVar, cast, get_origin
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from holodeck.config.document import VARIABLE
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.base import MASK
from holodeck.runs.spellings import Spellings

T = TypeVar("T")

SECRET_FIELDS = frozenset({"api_key", "password", "secret"})
"""Fields that are masked wherever they stand, as is every SecretStr."""
MASKED_MAPS = frozenset({"headers", "env", "environment"})
"""Maps that are masked whole, since a credential may go by any name there."""
SHORTEST_SECRET = 8
"""A shorter value is masked in its field but not hunted in text, where it would hit ordinary words."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"\w*((?<!mon)(?<!don)(?<!tur)(?<!oc)(?<!whis)keys?|token|secrets?|passw(or)?d|passphrase|authorization)"
)
_SECRET_LAST_WORDS = frozenset({"auth", "cookie", "credential", "credentials", "pass", "pat", "pwd"})
"""As in `X-Auth` and `DB_PASS`. Earlier in a name they are only its topic, as in `auth_provider`."""
_POINTS_TO_A_SECRET = re.compile(r"_(NAME|PATH|FILE|DIR)$")
_KEY_OF_DATA = re.compile(r"^-*(sort|partition|foreign|cache|group|lookup)[_-]?keys?$", re.I)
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
_KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:"
    r"(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-\d-|shp(?:at|ss)_|sk-(?:ant|proj|or)-"
    r"|dop_v1_|pypi-AgE)[\w-]{8,}"
    r"|(?:sk-|hf_|npm_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{20,}|AIza[\w-]{35}|A[KS]IA[A-Z0-9]{16}"
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)"
)
"""Issuers mark their tokens, so these are known under any name."""
_KNOWN_WEBHOOK = re.compile(
    r"(://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|[\w-]+\.webhook\.office\.com/\w+"
    r"|hooks\.zapier\.com/hooks/catch)/)([\w@/-]{8,})"
)
_URL_PATH = re.compile(r"https?://[^\s/]+/([^\s?#]+)")
_LOGIN_IN_URL = re.compile(r"(://[^\s/:@]*:)\S+@")
"""How a password that is too short to hunt alone is remembered."""
_SURROGATE = re.compile("[\ud800-\udfff]")


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whole words count: `x-api-key` and `PGPASSWORD` do, `max_tokens`, `sort_key` and `KEYBOARD` do not."""
    words = [word.lower() for word in _WORD.findall(_KEY_OF_DATA.sub("", name))]
    is_ambiguous = words in (["pwd"], ["pass"])  # The working folder, and an outcome.
    return any(map(_SECRET_WORD.fullmatch, words)) or (
        not _SECRET_LAST_WORDS.isdisjoint(words[-1:]) and not is_ambiguous
    )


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
        if name in _PARAMS and isinstance(value, dict) and not is_own:
            self.data(value)  # Found but not masked, so that a short value stays readable, as in `stop_token: END`.
        is_own = is_own or name in _USERS_OWN
        if isinstance(value, dict):
            if name in MASKED_MAPS and not is_own:
                self.variables(value)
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
                is_secret = is_secret_name(name) and not _POINTS_TO_A_SECRET.search(name)
                self._hide(value) if is_secret or _SCHEME.fullmatch(value) else self._settings(value)
                if "hook" in name.lower() and (url := _URL_PATH.match(value)):
                    self._hide_keys_in(url[1])

    def _hide_keys_in(self, path: str) -> None:
        """Whoever has a webhook's address may post to it. Words such as `api/orders` are no part of the secret."""
        self.found.update(part for part in path.split("/") if _CREDENTIAL.fullmatch(part))

    def _settings(self, text: str) -> str:
        """A command line, a list of headers, a connection string or JSON, as one text."""
        text = _KNOWN_TOKEN.sub(lambda token: self._hide(token[0]), text)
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
        if (value := value.strip()) in self.found or value == MASK or VARIABLE.fullmatch(value):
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
            self.found |= {part for part in parts if len(part) >= SHORTEST_SECRET and " " not in part}
        return MASK

    def _hide_login(self, user: str, password: str) -> str:
        """HTTP clients send the two together, in Base64."""
        if len(password) >= SHORTEST_SECRET:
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
            is_short = password and password != MASK and len(password) < SHORTEST_SECRET
            if password and (is_word or is_short) and not VARIABLE.fullmatch(password):
                self.found.add(f"://{user[0]}@")
            if is_word:
                return (user[1] or "") + MASK
            return user[1] + self._hide_login(name, password) if user[1] else self._hide_encoded(name)

        text = _KNOWN_WEBHOOK.sub(mask_path, _URL_USER.sub(mask, text))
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
        self._secrets: list[Spellings] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        # As in postgres://user:password@host, which is an example, and no reason to lose the word.
        new = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET or _LOGIN_IN_URL.fullmatch(secret)}
        new = {secret for secret in new if secret.lower() != "password"}
        added = map(Spellings, new - {known.value for known in self._secrets})
        # Longest first, so that a secret that contains another goes whole.
        self._secrets = sorted([*self._secrets, *added], key=lambda secret: (-len(secret.value), secret.value))

    def text(self, text: str) -> str:
        if len(text) >= SHORTEST_SECRET:
            for secret in self._secrets:
                if secret.sign in text:
                    login = _LOGIN_IN_URL.fullmatch(secret.value)
                    text = (f"{login[1]}{MASK}@" if login else MASK).join(secret.pattern.split(text))
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

    def finds_any(self, value: object) -> bool:
        return self.scrub(value) != value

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


KNOWN = Scrubber()
"""Those of the command that is running, for the terminal and the caches, which belong to no one run."""


def scrubbed_bytes(content: bytes, scrub: Callable[[str], str]) -> bytes:
    """A log or a report may quote a secret, even one that is not all UTF-8. Latin-1 keeps every other byte."""
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")
    try:
        return scrub(content.decode(encoding)).encode(encoding)
    except UnicodeDecodeError:
        return scrub(content.decode("latin-1")).encode("latin-1")


@functools.cache
def _fixed_fields(model: type[BaseModel]) -> frozenset[str]:
    """Fields with a fixed vocabulary or pattern. A secret that happens to read `standard` must not break the file."""
    return frozenset(
        name
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is Literal or any(getattr(rule, "pattern", None) for rule in field.metadata)
    )
