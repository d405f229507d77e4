"""Numbers as they are written in text: where one begins and ends, and what it is worth."""

from decimal import Decimal

import regex

SCALE_WORDS = (
    r"(?:hundred|thousand|[a-z]{1,6}illion|milliard|dozen|lakh|crore)s?|grand|bn|mn|tn|mil|mln|mio|mrd|"
    r"tausend|mille|mil+ion(?:en|i|e)|milliarden?|mill[oó]n(?:es)?|milh(?:ão|ões)|тыс\w*|млн|млрд|миллион\w*"
)
SCALE_SIGNS = "十百千万萬億亿兆만억"
UNITS = (
    r"[ap]m|[AP]M|[ap]\.m|[kmµ]?g|[kcmn]m|m[lLs]|[sLhVW]|lbs?|oz|ft|mi|mph|kph|min|hrs?|sec|[KMGT]i?B|[kMG]?Hz|kWh?|"
    r"px|USD|EUR|GBP"
)
"""What may touch a number without making it another word. `m` and `k` may not, since they can be a scale."""

NUMBER = regex.compile(
    r"""
    (?P<sign> (?<![\p{Lu}\p{Ll}\d)\]%-]) - \p{Sc}? )?  # After a word or a number, it is a hyphen.
    (?P<digits>
        (?: [1-9]\d{0,2} (?:\ \d{3})+ (?!\d) | \d+ | (?<![\p{Lu}\p{Ll}\d.]) \.\d+ )
        (?: (?: [.,:/_'-] | \^\{?-? | [eE][-+]? ) \d+ )*
        (?: \ ?\p{No} | \ \d+/\d+ )*  # As in 10², 1½ and 1 1/2.
    )
    """,
    regex.VERBOSE,
)
"""All that belongs together, whether or not it is one decimal: also 7:15, 1/2, 3-5 and 1.2.3."""

PERCENT = regex.compile(r" ?(?:%|(?:per ?cent|pct)\b)", regex.IGNORECASE)
"""What makes the number before it a percentage."""
_OF_A_PERCENTAGE = regex.compile(r"(?i)(?<!\d ?)(?:\bper ?cent|%)|\b(?:rate|probability|chance|likel(?:y|ihood))\b")
_OF_AN_AMOUNT = regex.compile(r"(?i)\bhow (?:many|much|long|far|old)\b(?! (?:\w+ )?(?:per ?cent|%))")
_OF_A_LEVEL = regex.compile(r"(?i)\b(?:scores?|grades?|marks?|charged?|battery|per ?cent\w*)\b")
_OF_A_COUNT = regex.compile(r"(?i)\bhow (?:many|long)\b|\bnumber of\b|\p{Sc}")
_SENTENCE = regex.compile(r"(?:[^.?!\n]|\.\d)+\??")
_GROUPED = regex.compile(r"[1-9]\d{0,2}(?:([,_' ])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})(?=\.\d+$|$)")
"""Thousands, or India's lakhs. 3,50 and 0,500 are neither."""
_DECIMAL = regex.compile(r"(?:\d{1,400}(?:\.\d{1,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,3})?")
_REDUNDANT_ZEROS = regex.compile(r"(?<=^\d+)\.00?$|(?<=^\d\d?:\d\d):00$")
_CENTS = regex.compile(r"\d+\.\d0")
_SPACE_BEFORE_PERCENT = regex.compile(r"(?<=\d) (?=%)")
_CURRENCY_BEFORE = regex.compile(r"(?<=\p{Sc})")


def asks_for_a_percentage(question: str) -> bool:
    """Return whether the question does, so that a ground truth of 25 stands for 25%."""
    if not _OF_A_PERCENTAGE.search(question):
        return False
    asked = _what_is_asked(question)
    request = question[question.rindex(asked) :]
    is_for_an_amount = _OF_AN_AMOUNT.search(asked) and not regex.search(r"(?i)\b(?:as a|in) (?:per ?cent|%)", request)
    return bool(_OF_A_PERCENTAGE.search(request)) and not is_for_an_amount


def may_ask_for_a_percentage(question: str) -> bool:
    """Return whether the question asks for one, or for a grade or a charge where it gives those as percentages."""
    if asks_for_a_percentage(question):
        return True
    if not PERCENT.search(question):
        return False
    asked = _what_is_asked(question)
    return bool(_OF_A_LEVEL.search(asked)) and not _OF_A_COUNT.search(asked)


def _what_is_asked(question: str) -> str:
    sentences: list[str] = _SENTENCE.findall(question.strip())
    return next((sentence for sentence in reversed(sentences) if sentence.endswith("?")), sentences[-1])


def ungrouped(digits: str) -> str:
    """Remove thousands separators, but only if that is what they are."""
    grouped = _GROUPED.match(digits)
    if not grouped:
        return digits
    return regex.sub(r"\D", "", grouped[0]) + digits[grouped.end() :]


def value_of(number: regex.Match[str], *, with_separators: bool = True) -> Decimal | None:
    """Return the value of a match of NUMBER, or None for a time, a range and the like.

    It is a Decimal, so that two long ids are not rounded to one float.
    """
    digits = number["digits"]
    if with_separators:
        digits = ungrouped(digits)
    if not _DECIMAL.fullmatch(digits):
        return None
    if number["sign"]:
        return Decimal(f"-{digits}")
    return Decimal(digits)


def with_plain_numbers(text: str) -> str:
    """Write each number in its shortest usual way: $1,200.00 becomes $1200. Version 3.10 does not become 3.1."""

    def shortest(number: regex.Match[str]) -> str:
        digits = _REDUNDANT_ZEROS.sub("", ungrouped(number["digits"]))
        if _CENTS.fullmatch(digits) and _CURRENCY_BEFORE.match(text, number.start("digits")):
            digits = digits[:-1]
        return (number["sign"] or "") + digits

    return _SPACE_BEFORE_PERCENT.sub("", NUMBER.sub(shortest, text))
