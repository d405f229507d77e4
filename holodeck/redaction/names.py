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
_KEY = r"(?<!mon)(?<!don)(?<!tur)(?<!oc)(?<!whis)key(?!word|board|note|stone|pad|frame|cloak)"
_SECRET_WORD = re.compile(rf"\w*({_KEY}s?|token|secrets?|passw(or)?d|pass(phrase|code)|authorization)|jwt|bearer")
_SECRET_LAST_WORD = re.compile(
    r"auth|cookie|credentials?|creds|pat|pin|\w*(pwd?|cv[vc])|[th]?otp"
    r"|(?!(by|com|encom|sur|over|under|tres|low|high|band|multi|ask)pass)\w*pass"
)
"""As in `X-Auth` and `DBPASS`. Earlier in a name such a word is only its topic, as in `auth_provider`."""
_SECRET_CODE = re.compile(
    r"(^|_)(m?fa|t?otp|factor|sms|recovery|backup|verification|security|access|auth|login|unlock|activation)_?codes?$"
)
_EVERYDAY_WORDS = {"auth", "cookie", "pass", "pat", "pin"}
"""Those of the last words that name other things too, as in `BOARDING_PASS_SEAT`."""
_STAGES = {"prod", "production", "staging", "stage", "dev", "test", "qa", "uat", "live", "old", "new"}
_KINDS_OF_SETTING = {"provider", "scheme", "mode", "flow", "protocol", "strategy", "backend"}
_WORKING_FOLDERS = (["pwd"], ["oldpwd"])
_ABOUT_A_SECRET = {
    *("name", "path", "file", "dir", "limit", "count", "length", "size", "ttl", "expiry", "lifetime", "type"),
    *("algorithm", "header", "prefix", "field", "column", "policy", "enabled", "required", "budget"),
    *("method", "hint", "issuer", "audience", "scope", "scopes", "symbol"),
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
_CALLS_ITSELF_SECRET = re.compile(rf"(?i)secret(?!ar)|passw|s3cr|token(?!i[sz])|{_KEY}|canary")
_SHORT_PART = re.compile(r"[A-Za-z]?\d{1,4}[A-Za-z]?|[a-z]{0,4}")
"""As a year, a seat and a file's ending are."""
_PAGE = re.compile(r"https?://[\w.-]+(:\d+)?(?P<path>[\w./-]*)")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,}")
_SPECIAL_TOKEN = re.compile(r"<[|/\w]+>|\[/?[A-Z]+\]")
"""A tokenizer's, as in `stop_token="<|im_end|>"`."""
_SHORTEST_TOKEN = 12


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Return whether a key, flag or header is named like a secret.

    Whole words count: `x-api-key` and `PGPASSWORD` do, `max_tokens`, `sort_key` and `KEYBOARD` do not.
    """
    words = _words(name)
    if words in _WORKING_FOLDERS or words == ["pass"]:  # Alone, that is an outcome.
        return False
    for before, word in itertools.pairwise(["", *words]):
        is_key_of_data = word in ("key", "keys") and before in _KINDS_OF_DATA_KEY
        if _SECRET_WORD.fullmatch(word) and not is_key_of_data:
            return True
    return any(map(_SECRET_LAST_WORD.fullmatch, words[-1:])) or bool(_SECRET_CODE.search("_".join(words)))


def is_secret_variable(name: str, value: str) -> bool:
    """Return whether an environment variable or a header holds a secret.

    A key may be a credential or a piece of data, and unless its name says which, its value must.
    """
    words = _words(name)
    if not _ABOUT_A_SECRET.isdisjoint(words[-1:]) or (words[:1] == ["max"] and value.isdecimal()):
        return False
    if not is_secret_name(name):
        return words[-2:] == ["primary", "key"] and looks_like_a_token(value)  # Azure's word for an account's key.
    if words[-1] in ("url", "uri", "endpoint", "page") and "secret" not in words and _is_a_plain_page(value):
        return False
    is_data = is_ordinary(value) or _is_a_path_or_identifier(value)
    return not (_may_name_a_key_of_data(words) and is_data)


def secret_in_code(name: str, value: str) -> str | None:
    """Return the secret that a Python variable holds, without a header's scheme, or None if it holds none."""
    value = value.removeprefix("Bearer ")
    return value if is_secret_in_code(name, value) else None


def is_secret_in_code(name: str, value: str) -> bool:
    """Return whether a Python variable, attribute or dict entry holds a secret.

    These hold an agent's data too, such as an answer under the question "I lost my password".
    """
    if KNOWN_TOKEN.fullmatch(value):
        return True
    if " " in name or " " in value or not is_secret_variable(name, value):
        return False
    if _may_name_a_key_of_data(_words(name)):
        return looks_like_a_token(value)
    return not (is_ordinary(value) or _SPECIAL_TOKEN.fullmatch(value))


def _may_name_a_key_of_data(words: list[str]) -> bool:
    is_only_a_key = not is_secret_name("_".join(word for word in words if word not in ("key", "keys")))
    return is_only_a_key and _KINDS_OF_SECRET_KEY.isdisjoint(words)


def hints_at_a_secret(name: str, value: str) -> bool:
    """Return whether a variable that the agent refers to is likely a secret.

    Its name may go on after the telling word, as `DB_PW_PROD` does.
    """
    words = _words(name)
    if words in _WORKING_FOLDERS or not (_ABOUT_A_SECRET - {"header"}).isdisjoint(words[-1:]):
        return False
    if len(words) > 1 and words[-1] in _STAGES and is_secret_variable("_".join(words[:-1]), value):
        return True
    if value.isdecimal() and len(value) >= 4 and not {"pin", "otp"}.isdisjoint(words):
        return True
    if words[-1:] == ["header"] and is_secret_name(name) and " " in value:
        return not is_ordinary(value)
    telling = set(filter(_SECRET_LAST_WORD.fullmatch, words))
    if not telling or is_ordinary(value):
        return False
    is_text = words[-1] in _KINDS_OF_SETTING or _EMAIL.fullmatch(value) or _are_words(value.split(" "))
    return not (telling <= _EVERYDAY_WORDS and is_text)


def names_a_thing(name: str) -> bool:
    """Return whether a name is that of an identifier, such as `ORDER_ID` or `GIT_SHA`.

    Their values look like tokens and are none. A session's id is one.
    """
    words = _words(name)
    return not _NAMES_A_THING.isdisjoint(words[-1:]) and "session" not in words


def is_stock_password(value: str) -> bool:
    """Return whether this is a password that test set-ups use by the thousand, and that protects nothing."""
    return value.lower() in _STOCK_PASSWORDS


def is_ordinary(value: str) -> bool:
    """Whether an answer could hold this value by chance: one or two words, a small number, or a few signs."""
    if len(value) < 6 or is_stock_password(value) or (value.isdecimal() and len(value) < 8):
        return True
    words = re.split(r"[ _.-]", value)
    return all(map(_is_spoken, words)) and len(words) <= 2 and not _CALLS_ITSELF_SECRET.search(value)


def _is_spoken(word: str) -> bool:
    return bool(_SPOKEN_WORD.fullmatch(word)) and not _UNSPEAKABLE.search(word)


def _are_words(parts: list[str]) -> bool:
    """Several, of which some may be short labels, as in `Row 12A`."""
    are_plain = all(_is_spoken(part) or _SHORT_PART.fullmatch(part) for part in parts)
    return are_plain and len(parts) > 1 and any(len(part) > 2 and _is_spoken(part) for part in parts)


def _is_a_path_or_identifier(value: str) -> bool:
    """As `reports/2024/q1.csv` and `max_retry_count` are. Words with only hyphens between may be a passphrase."""
    separators = r"[_./:-]" if "/" in value else r"[_.:]"
    return _are_words(re.split(separators, value)) and not _CALLS_ITSELF_SECRET.search(value)


def _is_a_plain_page(value: str) -> bool:
    page = _PAGE.fullmatch(value)
    return page is not None and (not page["path"].strip("/") or _are_words(re.split(r"[_./-]", page["path"])))


def looks_like_a_token(value: str) -> bool:
    """Return whether a value is random letters and digits, and not a name like `claude-3-5-sonnet-20241022`."""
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
