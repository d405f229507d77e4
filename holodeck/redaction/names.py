"""Which names, and which values, are those of secrets."""

import functools
import itertools
import re

MASK = "***"
VARIABLE = re.compile(r"\$\{(params\.[\w-]+|[A-Za-z_][A-Za-z0-9_]*)\}")
"""A reference to a variable. Where one stands in place of a secret, there is nothing left to mask."""

KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:"
    r"(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-\d-|shp(?:at|ss)_|sk-(?:ant|proj|or)-"
    r"|dop_v1_|pypi-AgE)[\w-]{8,}"
    r"|(?:sk-|hf_|npm_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{20,}|AIza[\w-]{35}|A[KS]IA[A-Z0-9]{16}"
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)"
)
"""Issuers mark their tokens, so these are known under any name."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"\w*((?<!mon)(?<!don)(?<!tur)(?<!oc)(?<!whis)keys?|token|secrets?|passw(or)?d|pass(phrase|code)|authorization)"
    r"|jwt|bearer"
)
_SECRET_LAST_WORDS = {"auth", "cookie", "credential", "credentials", "creds", "pass", "pat", "pwd", "pw", "pin", "otp"}
"""As in `X-Auth` and `DB_PASS`. Earlier in a name they are only its topic, as in `auth_provider`."""
_ABOUT_A_SECRET = {
    *("name", "path", "file", "dir", "limit", "count", "length", "size", "ttl", "expiry", "lifetime", "type"),
    *("algorithm", "header", "prefix", "field", "column", "policy", "enabled", "required", "budget"),
}
"""As the last word of a variable's name: `KEY_VAULT_NAME` and `TOKEN_LIMIT` hold no secret."""
_KINDS_OF_DATA_KEY = {
    *("sort", "partition", "foreign", "primary", "cache", "group", "lookup", "project", "issue", "ticket", "space"),
    *("object", "row", "routing", "idempotency", "unique", "shard", "translation", "public", "flag", "feature"),
    *("prompt", "order", "epic", "region", "date", "table", "index", "column", "field", "metric", "locale", "label"),
}
_KINDS_OF_SECRET_KEY = {
    *("api", "access", "private", "license", "signing", "encryption", "master", "subscription", "account", "app"),
    *("client", "service", "session", "admin", "ssh", "auth", "functions"),
}
_NAMES_A_THING = {
    *("id", "name", "model", "deployment", "version", "revision", "commit", "sha", "hash", "digest", "tag", "branch"),
    *("build", "region", "host", "uuid", "sku", "number", "order", "llm", "index", "release"),
}

_STOCK_PASSWORDS = {
    *("password", "secret", "token", "key", "admin", "root", "user", "guest", "test", "testing", "example", "dummy"),
    *("changeme", "default", "postgres", "mysql", "redis", "mongo", "minioadmin", "ollama", "local", "localhost"),
    *("none", "empty", "unused", "placeholder", "anything", "not-needed", "lm-studio", "true", "false", "demo"),
}
_SPOKEN_WORD = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}")
_UNSPEAKABLE = re.compile(r"(?i)[^aeiouy]{6}|^[^aeiouy]{5}|q[^uila]|(.)\1\1|abcd|qwert")
_CALLS_ITSELF_SECRET = re.compile(r"(?i)secret|passw|s3cr|token|key|canary")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,}")
_SHORTEST_TOKEN = 12


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whole words count: `x-api-key` and `PGPASSWORD` do, `max_tokens`, `sort_key` and `KEYBOARD` do not."""
    words = _words(name)
    if words in (["pwd"], ["pass"]):  # The working folder, and an outcome.
        return False
    for before, word in itertools.pairwise(["", *words]):
        is_key_of_data = word in ("key", "keys") and before in _KINDS_OF_DATA_KEY
        if _SECRET_WORD.fullmatch(word) and not is_key_of_data:
            return True
    return not _SECRET_LAST_WORDS.isdisjoint(words[-1:])


def is_secret_variable(name: str, value: str) -> bool:
    """A key may be a credential or a piece of data, and unless its name says which, its value must."""
    words = _words(name)
    if not _ABOUT_A_SECRET.isdisjoint(words[-1:]) or (words[:1] == ["max"] and value.isdecimal()):
        return False
    if not is_secret_name(name):
        return words[-2:] == ["primary", "key"] and looks_like_a_token(value)  # Azure's word for an account's key.
    is_only_a_key = not is_secret_name("_".join(word for word in words if word not in ("key", "keys")))
    return not (is_only_a_key and _KINDS_OF_SECRET_KEY.isdisjoint(words) and is_ordinary(value))


def hints_at_a_secret(name: str, value: str) -> bool:
    """For a variable that the agent refers to, whose name may go on after the telling word, as `DB_PW_PROD` does."""
    words = _words(name)
    if words == ["pwd"] or not (_ABOUT_A_SECRET - {"header"}).isdisjoint(words[-1:]):
        return False
    if value.isdecimal() and len(value) >= 4 and not {"pin", "otp"}.isdisjoint(words):
        return True
    is_header = words[-1:] == ["header"] and is_secret_name(name) and " " in value
    return (is_header or not _SECRET_LAST_WORDS.isdisjoint(words)) and not is_ordinary(value)


def names_a_thing(name: str) -> bool:
    """As `ORDER_ID` and `GIT_SHA` do, whose values look like tokens and are none. A session's id is one."""
    words = _words(name)
    return not _NAMES_A_THING.isdisjoint(words[-1:]) and "session" not in words


def is_stock_password(value: str) -> bool:
    """One that test set-ups use by the thousand, and that protects nothing."""
    return value.lower() in _STOCK_PASSWORDS


def is_ordinary(value: str) -> bool:
    """Whether an answer could hold this value by chance: one or two words, a small number, or a few signs."""
    if len(value) < 6 or is_stock_password(value) or (value.isdecimal() and len(value) < 8):
        return True
    words = re.split(r"[ _.-]", value)
    are_words = all(_SPOKEN_WORD.fullmatch(word) and not _UNSPEAKABLE.search(word) for word in words)
    return are_words and len(words) <= 2 and not _CALLS_ITSELF_SECRET.search(value)


def looks_like_a_token(value: str) -> bool:
    """Random letters and digits, and not a name such as `claude-3-5-sonnet-20241022`."""
    if KNOWN_TOKEN.search(value) or _UUID.fullmatch(value):
        return True
    if len(value) < _SHORTEST_TOKEN or re.search(r"\s", value) or _EMAIL.fullmatch(value):
        return False
    if _CALLS_ITSELF_SECRET.search(value) and re.search(r"\d{3}", value):
        return True
    return any(map(_is_random, re.findall(r"[A-Za-z0-9]{6,}", value)))


def _is_random(run: str) -> bool:
    stretches = len(re.findall(r"\d+|\D+", run))
    if stretches >= 4 or (stretches > 1 and len(run) >= 16):
        return True
    return len(run) >= 16 and len(_WORD.findall(run)) > len(run) / 3  # Its case changes too often for camelCase.


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
