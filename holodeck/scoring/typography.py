"""Typography is not content: a curly quote is a quote, and a no-break space is a space."""

import re
import unicodedata

_VARIANTS = {
    "'": "‘’‚‛ʼ′＇",
    '"': "“”„‟″＂",
    "-": "‐‑‒–−－",
    " ": "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
}
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff"
# NFKC is for ligatures and full-width forms only. On other signs it changes numbers: 10² would become 102.
_COMPATIBLE = [*range(0xFB00, 0xFB07), *range(0xFF01, 0xFF5F), ord("…")]
_PLAIN: dict[int, str] = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _COMPATIBLE},
    **{ord(variant): plain for plain, variants in _VARIANTS.items() for variant in variants},
    **dict.fromkeys(map(ord, _INVISIBLE), ""),
    ord("⁄"): "/",
}
_LONG_DASH = re.compile(" ?[—―] ?")
_MINUS_AND_SPACE = re.compile(r"−\s(?=\d)")
_WIDE_COMMA_IN_DIGITS = re.compile(r"(?<=\d)，(?=\d)")
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*_`])(\*{1,3}|_{1,3}|`)(?=[^\s*_`])([^\n]{1,300}?)(?<=\S)\1(?![A-Za-z0-9*_`])")
_LATEX = {"{,}": ",", "\\,": " ", "\\!": "", "\\%": "%", "\\$": "$"}
_FRACTION = re.compile(r"(?:(?<=(\d)))?\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}")
_PATTERN_PART = re.compile(
    r"""\\[NpP]\{[^}]*\} | \\. | \[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\] | \(\?[\w^-]+[:)] | \{[\d, ]+\} | .""",
    re.VERBOSE | re.DOTALL,
)
_VERBOSE_FLAG = re.compile(r"\(\?[a-zA-Z]*x")
_APOSTROPHE = re.compile(r"(?<=[^\W\d])’(?=[^\W\d])")


def plain(text: str) -> str:
    """The text as it would be typed on a plain keyboard. An em dash stands apart, so that it joins no words."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    text = _MINUS_AND_SPACE.sub("-", text)
    text = _WIDE_COMMA_IN_DIGITS.sub(", ", text)  # It separates a list, never thousands.
    return _LONG_DASH.sub(" - ", text.translate(_PLAIN))


def without_emphasis(text: str) -> str:
    """Remove Markdown's marks for bold, italics and code. A lone mark, as in `2*3` or `user_id`, stays."""
    return _EMPHASIS.sub(r"\2", text)


def without_latex(text: str) -> str:
    """Write LaTeX's signs and simple fractions plainly, so that a number which holds them is seen whole."""
    if "\\" not in text and "{,}" not in text:
        return text
    for latex, written in _LATEX.items():
        text = text.replace(latex, written)
    return _FRACTION.sub(_plain_fraction, text)


def _plain_fraction(found: re.Match[str]) -> str:
    digit_before, numerator, denominator = found.groups()
    if digit_before:  # A mixed number, such as 1 1/2.
        return f" {numerator}/{denominator}"
    return f"{numerator}/{denominator}"


def tolerant_pattern(pattern: str) -> str:
    """Let each literal quote, hyphen and space of a regular expression match its typographic variants too.

    The pattern is widened and the answer left alone, so that a pattern can still look for one of those variants.
    """
    is_verbose = bool(_VERBOSE_FLAG.search(pattern))

    def widen(part: re.Match[str]) -> str:
        literal = part[0].removeprefix("\\")
        if part[0].startswith("[") and not part[0].startswith("[^"):
            return _widened_class(part[0])
        is_layout = is_verbose and part[0] == " "
        if literal not in _VARIANTS or is_layout:
            return part[0]
        return f"[\\{literal}{_VARIANTS[literal]}]"

    return _PATTERN_PART.sub(widen, _APOSTROPHE.sub("'", unicodedata.normalize("NFC", pattern)))


def _widened_class(written: str) -> str:
    members = written[1:-1]
    if re.search(r"[ '\"]-.", members):  # A range from one of these, as in [ -~], is there to tell them apart.
        return written
    literals = set(members)
    has_hyphen = members.startswith("-") or members.endswith("-") or "\\-" in members
    if not has_hyphen:  # Any other makes a range.
        literals.discard("-")
    variants = "".join(each for character, each in _VARIANTS.items() if character in literals)
    if not variants:
        return written
    return f"(?:{written}|[{variants}])"
