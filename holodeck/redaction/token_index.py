"""The tokens that a log has revealed, kept so that a search takes no longer for there being thousands."""

import re
from collections.abc import Iterable

from holodeck.redaction.names import looks_like_a_token
from holodeck.redaction.scrubber import Secret

_WORD_IN_JSON = re.compile(r"\\u....|\\.|([A-Za-z0-9]{4,})")


class TokenIndex:
    """Finds tokens by their longest run of letters and digits."""

    def __init__(self) -> None:
        self._by_word: dict[str, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_word)

    def add(self, secrets: Iterable[str | Secret]) -> None:
        """Keep those that no other conversation would have by chance."""
        for secret in secrets:
            if isinstance(secret, str) and looks_like_a_token(secret):
                word = max(_WORD_IN_JSON.findall(secret), key=len, default="")
                if word:
                    self._by_word.setdefault(word, set()).add(secret)

    def found_in(self, json_text: str) -> set[str]:
        """Return the tokens that a JSON text may hold."""
        words = self._by_word.keys() & _WORD_IN_JSON.findall(json_text)
        return {token for word in words for token in self._by_word[word] if token in json_text}
