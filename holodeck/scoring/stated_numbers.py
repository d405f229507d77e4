"""The numbers that an answer states, and the words beside them that change what it claims."""

from dataclasses import dataclass
from decimal import Decimal

import regex

from holodeck.scoring import typography
from holodeck.scoring.numbers import NUMBER, SCALE_SIGNS, SCALE_WORDS, UNITS, value_of

_REACH = 200
"""How many characters on either side of a number can qualify it."""
_IN_A_NAME = regex.compile(r"(?<=[\p{Lu}\p{Ll}]-?|[\p{L}\d]_\{?|[\p{L}}]\^\{?-?)(?<!\b(?:USD|EUR|GBP|Rs))")
"""As in CO2, GPT-4, id_7 and cm^2."""
_PERCENT = regex.compile(r" ?(?:%|per ?cent\b)", regex.IGNORECASE)

_OPENING = (
    r"""(?:[\s(\[{"'\p{Sc}*~]|\\(?:boxed|text\w*|math\w+)|\\|\b(?:USD?|EUR|GBP|about|around|roughly|approximately))*"""
)
_CLOSING = r"""[ )\]}"'\p{Sc}*]*"""
_NEGATION = r"(?:\b(?:not|no|never|cannot|neither|nor|nicht|pas|não|non|не)\b|n't\b|不[是等于]*)"
_NUMBER_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|"
    r"twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
)
_QUALIFIER_BEFORE = regex.compile(
    rf"""(?r)(?P<word>
        {_NEGATION} (?:\ (?:be|is|es|equal|equals|to|exactly|quite|even|actually|really))*
      | \b(?: over | under | above | below | beyond | before | after | within | exceed\w* | almost | nearly | except
            | at\ (?:least|most) | up\ to | upwards\ of | (?:anything|everything)\ but | instead\ of
            | (?:\w+\ )?than (?:\ or\ equal\ to)? | minus | negative | half (?:\ of)? | twice | root\ of
            | a\ (?:minimum|maximum)\ of | {_NUMBER_WORD}\ (?:or|to) | in\ excess\ of | sqrt | log | ln | sin | cos
            | between\ \S+\ and | (?:más|menos|plus|moins|mais)\ de | (?:mehr|weniger)\ als | (?:più|meno)\ di
            | более | менее )
      | \d%?\ or | \\[dt]?frac (?:\{{[^\n]*\}}\{{ | \{{[^{{}}]*) | [)}}]\^ | (?<=[\p{{L}})π])/ | [负負]
      | (?<![<\w]) <=? | (?<![-=>]|</?\w+|^|\n) >=? | != | [≤≥≠±√] | \+/- | \\(?:[lg]eq?|[lg]t|neq?|pm|sqrt)
      | [超低高大小少多][过于] | 至[少多]
    ) {_OPENING} \Z""",
    regex.VERBOSE | regex.IGNORECASE,
)
_NEGATED_CLAUSE = regex.compile(
    rf"(?r)(?P<word>{_NEGATION}|\b(?:doubt|unlikely)\b)(?:(?! - )[^.,;:!?\n，。])*\Z", regex.IGNORECASE
)
_IN_A_RELATIVE_CLAUSE = regex.compile(
    r"(?r)\b(?:who|which|that) (?:(?:did|do|does|are|were|have|has|could|can) ?(?:not|n't|'t))\b"
    rf"(?:(?!{_NEGATION})[^.,;:!?\n])* (?:is|was|equals) {_OPENING}\Z"
)
"""As in "The number who did not pass is 42"."""
_DURATION = regex.compile(r" (?:second|minute|hour|day|week|month|year)s?\b")
_QUALIFIER_AFTER = regex.compile(
    rf"""
      {_CLOSING} (?:\\text\w*\{{\ ?)? (?P<word>
        (?i: -?(?:{SCALE_WORDS}) | (?:hundred|thousand|ten|four|fif|six|eigh)ths? | thirds?
           | squared | cubed | factorial
           | (?:\w+\ )?below\ zero | at\ (?:least|most) | is\ (?:not|wrong|incorrect|too) | isn't | -?ish
           | (?:or|and)\ (?:more|less|fewer|so|up|above|below|over|under|higher|lower|greater|a\ half)
           | (?:\w+\ )?or\ (?:more|less|fewer|older|younger|longer|later|earlier) | or\ \d+
           | (?:or|to)\ {_NUMBER_WORD} ) \b
        | (?:[kKMB]|\\?pi|π)\b | [{SCALE_SIGNS}‰] | 以[上下] | [<>≤≥]=?\ \w | \\sqrt | √ )
    | (?P<word> \+ | (?!(?:{UNITS})\b) [\p{{Lu}}\p{{Ll}}]+ )
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class StatedNumber:
    match: regex.Match[str]

    @property
    def written(self) -> str:
        return ("-" if self.match["sign"] else "") + self.match["digits"]

    @property
    def is_percent(self) -> bool:
        return bool(_PERCENT.match(self.match.string, self.match.end()))

    def value(self, *, with_separators: bool) -> Decimal | None:
        return value_of(self.match, with_separators=with_separators)

    def qualifier(self, *, in_whole_clause: bool) -> str | None:
        """The negation, bound or scale word by which the answer claims something other than this number."""
        text, (start, end) = self.match.string, self.match.span()
        before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
        if percent := _PERCENT.match(after):
            after = " " + after[percent.end() :]
        is_a_time_taken = before.lower().endswith("after ") and _DURATION.match(after)
        found = (None if is_a_time_taken else _QUALIFIER_BEFORE.search(before)) or _QUALIFIER_AFTER.match(after)
        if not found and in_whole_clause and not _IN_A_RELATIVE_CLAUSE.search(before):
            found = _NEGATED_CLAUSE.search(before)
        return found["word"] if found else None


def stated_numbers(answer: str) -> list[StatedNumber]:
    """In order. Digits that are part of a name are no number."""
    text = typography.without_latex(typography.without_emphasis(typography.plain(answer)))
    return [StatedNumber(number) for number in NUMBER.finditer(text) if not _IN_A_NAME.match(text, number.start())]
