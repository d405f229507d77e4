"""Split text into words in any script."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# Scripts that put no spaces between words are scored letter by letter, each letter with its marks.
_UNSPACED_LETTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_WORD_OR_SIGN = regex.compile(rf"{_WORD.pattern}|\S")
_PIECE = regex.compile(rf"\s*(?:{_UNSPACED_LETTER.pattern}|(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}])+|\S)|\s+")


def spaced(text: str) -> str:
    """Put spaces around each letter of a script that has none between its words."""
    if text.isascii():
        return text
    return _UNSPACED_LETTER.sub(r" \g<0> ", unicodedata.normalize("NFC", text))


def words(text: str) -> list[str]:
    """Return the lower-case runs of letters and digits. A text with none, such as an emoji, gives its signs."""
    return _WORD.findall(spaced(text).lower()) or words_and_signs(text)


def words_and_signs(text: str) -> list[str]:
    """Return the lower-case words, and each other character that is not a space."""
    return _WORD_OR_SIGN.findall(spaced(text).lower())


def pieces(text: str) -> list[str]:
    """Return words and signs, each with the space before it. Joined, they give the text back."""
    return _PIECE.findall(text)
