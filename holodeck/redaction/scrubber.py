"""Remove known secrets from any text, without removing an ordinary word that happens to be one."""

import codecs
import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_origin

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from holodeck.redaction.encodings import BASE64_RUN, Encodings, base64_forms, decoded_around
from holodeck.redaction.names import KNOWN_TOKEN, MASK, is_ordinary, is_secret_name, looks_like_a_token

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

SHORTEST_ANYWHERE = 8
"""A shorter value is redacted only where it stands as a word of its own."""
_SHORTEST_IN_A_NAME = 20
_SHORTEST_IN_BASE64 = 3
_LABEL = (
    r"""(?i:(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?<!primary |foreign )key|"""
    r"""pin|cv[vc]|auth(?:orization)?)\\*["']?"""
    r"""(?: ?[:=]| is| provided:) ?\\*["'`]?|bearer |://[^\s/:@]{0,100}:)"""
)
"""What says that the next word is a secret."""
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_WORD_END = r"(?![A-Za-z0-9])"
_LONGEST_PART_OF_A_NUMBER = 3
_ALONE_START = rf"{_WORD_START}(?<!\d[.,:/-])"
_ALONE_END = rf"{_WORD_END}(?![.,:/-]\d)"
"""The 42 of 3.42 or of 19:42 does not stand alone."""
_FROM_KEY_TO_VALUE = r"""(?:\\*["']? ?[:=]|\\*["'],|>|%3[dD]) ?\[?b?\\*["']?"""
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER_TYPES = frozenset({bool, int, float})
_LONGEST_CACHED_TEXT = 100
_MOST_CACHED_TEXTS = 4096


class Secret(NamedTuple):
    """A value that is known to be a secret, however ordinary it looks."""

    value: str
    after: str = ""
    """If given, the value is redacted only where this stands before it."""
    before: str = ""
    """If given, only where this follows it."""
    key: str = ""
    """If given, only where it is the value of this key, header or parameter."""


class _Rule:
    """Redacts one secret."""

    def __init__(self, secret: str | Secret) -> None:
        self.value = value_of(secret)
        self._secret = secret
        self._encodings = Encodings(self.value)
        self.literal = self._encodings.literal
        is_long = len(self.value) >= _SHORTEST_IN_A_NAME or KNOWN_TOKEN.search(self.value)
        self.is_token = isinstance(secret, str) and bool(is_long) and looks_like_a_token(secret)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        secret = self._secret
        value = self._encodings.pattern
        if isinstance(secret, Secret) and secret.key:
            key = "[-_]".join(map(re.escape, re.split("[-_]", secret.key)))
            return re.compile(f"({_WORD_START}(?i:{key}){_FROM_KEY_TO_VALUE}){value}{_ALONE_END}")
        if isinstance(secret, Secret) and (secret.after or secret.before):
            start = Encodings(secret.after).pattern or _WORD_START
            return re.compile(f"({start}){value}{_WORD_END}(?={Encodings(secret.before).pattern})")
        if isinstance(secret, str) and is_ordinary(secret):
            return re.compile(f"({_LABEL}){value}{_WORD_END}")
        if len(self.value) <= _LONGEST_PART_OF_A_NUMBER:
            return re.compile(f"{_ALONE_START}(){value}{_ALONE_END}")
        if len(self.value) < SHORTEST_ANYWHERE or is_ordinary(self.value):
            return re.compile(f"{_WORD_START}(){value}{_WORD_END}")
        return re.compile(f"(){value}")

    def redact(self, text: str) -> str:
        if not self._pattern.search(text):  # Quicker than `sub`, which first looks up its template.
            return text
        return self._pattern.sub(rf"\g<1>{MASK}", text)


class _Base64Rule:
    """Redacts base64 that holds a short or ordinary secret, whose few characters could be in any base64 by chance."""

    is_token = False

    def __init__(self, plain: _Rule, form: str) -> None:
        self.value = self.literal = form
        self._plain = plain

    def redact(self, text: str) -> str:
        return BASE64_RUN.sub(self._masked, text)

    def _masked(self, run: re.Match[str]) -> str:
        for decoded in decoded_around(run[0], self.literal):
            is_a_credential = self._plain.value in decoded.rstrip().split(":")  # Alone, or as in user:password.
            if is_a_credential or self._plain.redact(decoded) != decoded:
                return MASK
        return run[0]


def _rules_for(secret: str | Secret) -> Iterator[_Rule | _Base64Rule]:
    plain = _Rule(secret)
    yield plain
    if isinstance(secret, Secret) and (secret.before or secret.key):
        return
    is_distinctive = len(plain.value) >= SHORTEST_ANYWHERE and not is_ordinary(plain.value)
    for form in base64_forms(plain.value):
        if is_distinctive:
            yield _Rule(Secret(form))
        elif len(plain.value) >= _SHORTEST_IN_BASE64:
            yield _Base64Rule(plain, form)


def _plain_key(key: str) -> str:
    return key.lower().replace("-", "_")


def value_of(secret: str | Secret) -> str:
    """Return the text of a secret."""
    if isinstance(secret, str):
        return secret
    return secret.value


class Scrubber:
    """Removes known secret values, as they are or escaped, and repairs text that UTF-8 cannot hold."""

    def __init__(self, secrets: Iterable[str | Secret] = ()) -> None:
        self._known: set[str | Secret] = set()
        self._keyed: set[tuple[str, str]] = set()
        self._rules: list[_Rule | _Base64Rule] = []
        self._clean_texts: set[str] = set()
        """Short texts that hold no secret. Results repeat most of theirs, such as `passed` and the input."""
        self.add(secrets)

    def add(self, secrets: Iterable[str | Secret]) -> None:
        """Redact these secrets too from now on."""
        # As in postgres://user:password@host, which is an example.
        new = {secret for secret in secrets if secret and secret != "password"} - self._known
        self._known |= new
        self._keyed |= {(_plain_key(each.key), each.value) for each in new if isinstance(each, Secret) and each.key}
        rules = [rule for secret in new for rule in _rules_for(secret)]
        # Longest first, so that a secret that contains another is redacted whole.
        self._rules = sorted([*self._rules, *rules], key=lambda rule: (-len(rule.value), rule.value))
        # Replaced, and only now: a thread that still applies the old rules then adds to the old set.
        self._clean_texts = set()

    def text(self, text: str, *, only_tokens: bool = False) -> str:
        """Return the text with its secrets redacted, or with `only_tokens` just those that look like tokens."""
        clean_texts = self._clean_texts
        is_short = len(text) <= _LONGEST_CACHED_TEXT
        if is_short and text in clean_texts:
            return text
        scrubbed = text
        for rule in self._rules:
            if rule.literal in scrubbed and (rule.is_token or not only_tokens):
                scrubbed = rule.redact(scrubbed)
        if not scrubbed.isascii():
            scrubbed = _SURROGATE.sub("\ufffd", scrubbed)
        if is_short and scrubbed is text and not only_tokens:
            if len(clean_texts) >= _MOST_CACHED_TEXTS:
                clean_texts.clear()
            clean_texts.add(text)
        return scrubbed

    def finds_any(self, value: object) -> bool:
        """Return whether scrubbing would change the value."""
        return self.scrub(value) != value

    def scrub(self, value: T) -> T:
        """Return a copy with every text in it scrubbed. A model in which nothing changes may be shared."""
        if isinstance(value, BaseModel) and self._json_if_plainly_clean(value):
            return value
        return cast(T, self._scrub(value))

    def scrub_with_json(self, model: Model) -> tuple[Model, bytes]:
        """Return the scrubbed model and its JSON, which a clean model needs to have written only once."""
        written = self._json_if_plainly_clean(model)
        if written:
            return model, written
        scrubbed = cast(Model, self._scrub_model(model))
        return scrubbed, scrubbed.__pydantic_serializer__.to_json(scrubbed)

    def _json_if_plainly_clean(self, model: BaseModel) -> bytes | None:
        """Searching its JSON is several times quicker than visiting its fields, and nearly all are clean."""
        if not getattr(type(model), "IS_WRITTEN_WHOLE", False):
            return None
        try:
            written = model.__pydantic_serializer__.to_json(model, warnings="error")
        except PydanticSerializationError:  # It holds half a surrogate pair, or something that is not JSON.
            return None
        text = written.decode()
        if any(rule.literal in text for rule in self._rules):
            return None
        return written

    def _scrub(self, value: Any, only_tokens: bool = False) -> Any:
        if isinstance(value, str):
            return self.text(value, only_tokens=only_tokens)
        if isinstance(value, list):
            return [self._scrub(item, only_tokens) for item in value]
        if isinstance(value, dict):
            return {self._scrub(key): self._scrub_entry(key, item) for key, item in value.items()}
        if isinstance(value, BaseModel):
            return self._scrub_model(value)
        return value

    def _scrub_model(self, model: BaseModel) -> BaseModel:
        fixed, identity = _special_fields(type(model))
        fields = model.__dict__
        if model.__pydantic_extra__:
            fields = fields | model.__pydantic_extra__
        changes: dict[str, Any] = {}
        for name, item in fields.items():
            if not item or type(item) in _NUMBER_TYPES or name in fixed:
                continue
            if isinstance(item, str):
                scrubbed = self.text(item, only_tokens=name in identity)
            else:
                scrubbed = self._scrub(item, name in identity)
            if scrubbed is not item and scrubbed != item:
                changes[name] = scrubbed
        if not changes:
            return model
        for parsed, written in getattr(model, "WRITTEN_FIELDS", {}).items():
            # Data shows some secrets that its text does not, such as an ordinary word under a secret's name.
            if parsed in changes and not _spells(changes.get(written, fields[written]), changes[parsed]):
                changes[written] = None
        return model.model_copy(update=changes)

    def _scrub_entry(self, key: object, value: Any) -> Any:
        """A key is a label too, as in {"password": "postgres"} and {"pin": 4821}."""
        if isinstance(value, str | int) and str(value) in self._known and is_secret_name(str(key)):
            return MASK
        if self._keyed and isinstance(value, str | int) and (_plain_key(str(key)), str(value)) in self._keyed:
            return MASK
        if type(value) is int and self.text(str(value)) == MASK:
            return MASK
        return self._scrub(value)


def _spells(text: str | None, value: Any) -> bool:
    try:
        return text is not None and json.loads(text) == value
    except ValueError:
        return False


KNOWN = Scrubber()
"""Those of the command that is running, for the terminal and the caches, which belong to no one run."""


def scrubbed_bytes(content: bytes, scrub: Callable[[str], str]) -> bytes:
    """Return a file's content with `scrub` applied to its text.

    A log or a report may quote a secret, even one that is not all UTF-8. Latin-1 keeps every other byte.
    """
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")
    try:
        return scrub(content.decode(encoding)).encode(encoding)
    except UnicodeDecodeError:
        return scrub(content.decode("latin-1")).encode("latin-1")


class _SpecialFields(NamedTuple):
    fixed: frozenset[str]
    """Those with a fixed vocabulary or pattern. A secret that happens to read `standard` must not break the file."""
    identity: frozenset[str]
    """Runs are compared by these, so they must not depend on someone's environment. Only a token is redacted."""


@functools.cache
def _special_fields(model: type[BaseModel]) -> _SpecialFields:
    fixed = frozenset(
        name
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is Literal or any(getattr(rule, "pattern", None) for rule in field.metadata)
    )
    return _SpecialFields(fixed, frozenset(getattr(model, "IDENTITY_FIELDS", ())))
