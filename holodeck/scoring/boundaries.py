"""Find a text in another without cutting a word or a number in two."""

from typing import Literal

import regex

from holodeck.analysis.tokenization import UNSPACED
from holodeck.scoring.numbers import NUMBER, PERCENT, SCALE_SIGNS, SCALE_WORDS, UNITS

KeptWhole = Literal["percentages", "words", "numbers", "nothing"]
"""What a match must keep whole. Each of them includes those that come after it."""

_WHOLE_NUMBER = regex.compile(
    rf"{NUMBER.pattern} (?: \ ?(?i:{SCALE_WORDS})\b | [kKM]\b | \ ?[{SCALE_SIGNS}]+ )?"
    rf"| [〇零一二两三四五六七八九{SCALE_SIGNS}--\p{{Hangul}}]+",
    regex.VERBOSE | regex.VERSION1,
)
_LETTER = rf"[\p{{L}}\p{{M}}--[{UNSPACED}ー]]"
_WORD_PART = rf"[{_LETTER}\d_₀-₉]"
_MARKS = r"[*`]{1,3}"
_INSIDE_A_WORD = regex.compile(
    rf"""
      (?<={_WORD_PART}) (?={_WORD_PART})
        (?!\p{{Hangul}} (?<!\p{{Hangul}}{{2}}))  # Korean joins its endings to a number or a foreign name.
        (?!(?<=\d) (?:(?:{UNITS})\b | T\d\d:))
    | (?=\p{{M}})
    | (?<={_LETTER}) (?=-{_LETTER}) | (?<={_LETTER}-) (?={_LETTER})        # non-toxic, twenty-five
    | (?<={_LETTER}) (?=\.\p{{Ll}}) | (?<={_LETTER}\.) (?=\p{{Ll}})        # report.pdf, a.m.
    | (?<=\b\p{{Lu}}) (?=\.\p{{Lu}}\b) | (?<=\b\p{{Lu}}\.) (?=\p{{Lu}}\b)  # U.S.A.
    | (?<=[nN]) (?='[tT]\b) | (?<={_LETTER}') (?=(?i:[stdm]|re|ll|ve)\b)   # can't, I'd
    | (?<=\b\p{{L}}) (?=\+\+|\#)                                           # C++, C#
    | (?<=\b(?:[A-FO]|AB)) (?=[-+](?![\w-]))                               # A+, B-
    | (?<={_LETTER}{_MARKS}) (?={_LETTER}) | (?<={_LETTER}) (?={_MARKS}{_LETTER})  # **in**valid
    """,
    regex.VERBOSE | regex.VERSION1,
)
_INSIDE_A_TERM = regex.compile(
    r"""
      (?<=\d\ ?) (?=\ ?(?: [√π] | sqrt\( | \\(?:sqrt|pi|[dt]?frac|theta|alpha|sin|cos|tan|ln|log)(?![a-z]) ))
    | (?<=\d) (?= \^(?!\{?\\circ) | \ ?(?:\\times|\\cdot|×)\ ?10[\^⁻\p{No}] )
    | (?<= (?: √ | sqrt\ ? | \S\^ ) \(?-? | (?:π|\\pi)/ ) (?=\d)
    | (?<= (?: \^ | \\sqrt(?:\[\d\])? | \\[dt]?frac (?:\{ (?:[^{}]|\{[^{}]{0,20}\}){0,40} \})? ) \{ [^{}]{0,40} )
    """,
    regex.VERBOSE,
)
"""A factor, an exponent, or what stands under a root or in a fraction, is not the value of its term."""
_DATE = regex.compile(r"\b(\d{4})-(\d\d)-(\d\d)")
_KOREAN_ENDING = regex.compile(r"(?<=\p{Hangul}{2})\p{Hangul}")


def occurs(wanted: str, text: str, keep: KeptWhole) -> bool:
    """Whether `wanted` stands in `text` at least once with both of its ends outside what is to be kept whole."""
    start = text.find(wanted)
    if start < 0 or keep == "nothing":
        return start >= 0
    numbers_in = text
    if keep == "numbers":  # Each part of a date is then a number of its own.
        numbers_in = _DATE.sub(r"\1 \2 \3", text)
    inside_numbers = _inside_numbers(numbers_in)
    while start >= 0:
        end = start + len(wanted)
        cuts_a_number = inside_numbers[start] or inside_numbers[end]
        cuts_a_word = keep != "numbers" and _cuts_a_word(text, start, end)
        cuts_a_percentage = keep == "percentages" and wanted[-1:].isdigit() and PERCENT.match(text, end)
        if not (cuts_a_number or cuts_a_word or cuts_a_percentage):
            return True
        start = text.find(wanted, start + 1)
    return False


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    if _INSIDE_A_WORD.match(text, start) or _INSIDE_A_TERM.match(text, start) or _INSIDE_A_TERM.match(text, end):
        return True
    return bool(_INSIDE_A_WORD.match(text, end)) and not _KOREAN_ENDING.match(text, end)


def _inside_numbers(text: str) -> bytearray:
    """For each position between two characters, 1 if both belong to one number."""
    inside = bytearray(len(text) + 1)
    for number in _WHOLE_NUMBER.finditer(text):
        start, end = number.span()
        inside[start + 1 : end] = b"\1" * (end - start - 1)
    return inside
