"""The numbers that an answer states, and the words beside them that change what it claims."""

from dataclasses import dataclass
from decimal import Decimal

import regex

from holodeck.scoring import typography
from holodeck.scoring.numbers import NUMBER, PERCENT, SCALE_SIGNS, SCALE_WORDS, UNITS, value_of

REACH = 200
"""How many characters on either side of a number can qualify it."""
_IN_A_NAME = regex.compile(
    r"(?<=[\p{Lu}\p{Ll}]-?|[\p{L}\d]_\{?|[\p{L}}]\^\{?-?)(?<!\b(?:USD|EUR|GBP|Rs)|\\(?:times|cdot|div|pm|approx))"
)
"""As in CO2, GPT-4, id_7 and cm^2."""

_OPENING = (
    r"""(?:[\s(\[{"'\p{Sc}*~]|\\(?:boxed|text\w*|math\w+)|\\|\b(?:USD?|EUR|GBP|about|around|roughly|approximately))*"""
)
_CLOSING = r"""[ )\]}"'\p{Sc}*]*"""
_NEGATION = (
    r"(?:\b(?:not|no|never|cannot|neither|nor|nicht|pas|não|non|не|nie|niet|inte|ikke|tidak|bukan|không|ليس)\b|"
    r"n't\b|不[是等于]*)"
)
_NUMBER_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|"
    r"twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
)
_QUALIFIER_BEFORE = regex.compile(
    rf"""(?r)(?P<word>
        {_NEGATION} (?:\ (?:be|is|es|equal|equals|to|exactly|quite|even|actually|really|the))* :?
      | \b(?: over | under | above | below | beyond | before | after | within | exceed\w* | almost | nearly | except
            | (?<!\bthe\ )tops | topped | surpass\w*
            | at\ (?:least|most) | (?<!\b(?:add|sum)\w*\ )up\ to | upwards\ of
            | (?:anything|everything)\ but | instead\ of
            | (?:\w+\ )?than (?:\ or\ equal\ to)? | minus | negative | half (?:\ of)? | twice | root\ of
            | a\ (?:min|max)(?:imum)?\ of | (?:min|max)(?:imum|\.)? | (?:shy|short|north|south|in\ excess)\ of
            | as\ (?:many|much|few|little|high|low)\ as | double | triple | thrice | quadruple
            | (?:third|quarter|tenth|square|cube|multiple|fraction)s?\ of | (?:far|different|apart)\ from
            | nowhere\ near | (?:capped|(?:tops|maxes)\ out)\ at | limited\ to | off\ by
            | {_NUMBER_WORD}\ (?:or|to) | sqrt | log | ln | sin | cos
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
_NEGATED_VERB = regex.compile(
    r"(?ri)(?P<word>\b(?:not|never|cannot)\b|n't\b)"
    r"(?: (?:think|believe|say|sure) (?:that )?(?:it|the answer)(?: is|'s| was)"
    r"|,? (?!(?:is|are|was|were|equals|so|and|but|then)\b)\p{L}+,?){0,4}"
    rf" {_OPENING}\Z"
)
"""As in "She does not have 42". In a worked solution, a negation that is further off is about something else."""
_CURRENCY_BEFORE = regex.compile(r"(?r)(?:\p{Sc}|USD|EUR|GBP) ?\Z")
_DURATION = regex.compile(r" (?:second|minute|hour|day|week|month|year)s?\b")
_RANGE_BEFORE = regex.compile(rf"(?r)(?P<word>\d(?:%| ?(?:{UNITS}))? (?:to|through)) {_OPENING}\Z")
_RANGE_AFTER = regex.compile(rf" ?(?:(?:{UNITS}) )?(?P<word>(?:to|through) \p{{Sc}}?\d+)")
_CHANGE = regex.compile(
    r"(?ri)\b(?:r[io]se|gr[eo]w|f[ae]ll|drop|increas|decreas|reduc|rais|lower|cut|went|goes|chang|round|climb|jump)"
    r"(?:(?!\. )[^;!?\n]){0,60}\Z"
)
"""What makes "17 to 18" a change that ends at 18, and not a range."""
_SCALE_OF_MONEY = regex.compile(r" (?P<word>[mbt]|MM|T)\b")
"""In "42 m" the letter is a unit, and in "$42 m" it is not."""
_DENIAL = r"""
    (?: (?:is|was|seems|looks|(?:would|must|may|might)\ be) (?:\ (?:\w+ly|just|also|still|the|an?))*
        (?: n't | \ (?:not|never|wrong|incorrect|false|too|mistake|error|impossible|unlikely) )
      | (?:can|could|would|should|must|does|will|wo) (?:\ ?not|n?'t) (?:\ \w+ly)? \ (?:be|seem|look|work) )
"""
_QUALIFIER_AFTER = regex.compile(
    rf"""
      {_CLOSING} (?:\\text\w*\{{\ ?)? (?P<word>
        (?i: (?:-|,?\ ?[(\[]?(?:in\ )?) (?:{SCALE_WORDS}) | (?:hundred|thousand|ten|four|fif|six|eigh)ths? | thirds?
           | squared | cubed | doubled | tripled | halved | tops(?![ ]\w) | factorial
           | (?:times|point)\ {_NUMBER_WORD} | {_DENIAL}
           | (?:\w+\ )?below\ zero | (?:\w+\ )?at\ (?:the\ )?(?:very\ )?(?:least|most|best|worst)
           | max | (?:min|max)imum | -?ish
           | (?:or|and)\ (?:more|less|fewer|so|up|above|below|over|under|higher|lower|greater|a\ (?:half|quarter))
           | and\ (?:change|counting) | plus(?![ ]\S) | \?\ no
           | [^.\d\n]{{0,60}}but\ (?:that|this)\ is\ (?:wrong|incorrect)
           | (?:\w+\ )?or\ (?:more|less|fewer|older|younger|longer|later|earlier) | or\ \d+
           | (?:or|to)\ {_NUMBER_WORD} ) \b
        | (?:[kKMB]|\\?pi|π)\b | [{SCALE_SIGNS}‰] | 以[上下] | [<>≤≥]=?\ \w | \\sqrt | √
        | (?:\\times|\\cdot|[×x*·])\ ?10(?:\^|[⁻\p{{No}}]) )
    | (?P<word> \+ | (?!(?:{UNITS})\b) [\p{{Lu}}\p{{Ll}}]+ )
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class StatedNumber:
    """A number in an answer, with the text around it."""

    match: regex.Match[str]

    @property
    def written(self) -> str:
        """The number as the answer has it, with its sign."""
        digits = self.match["digits"]
        if self.match["sign"]:
            return f"-{digits}"
        return digits

    @property
    def is_percent(self) -> bool:
        """Whether a percent sign, or the word, follows the number."""
        return bool(PERCENT.match(self.match.string, self.match.end()))

    def value(self, *, with_separators: bool) -> Decimal | None:
        """Return the number's value, or None if it is not one decimal."""
        return value_of(self.match, with_separators=with_separators)

    def qualifier(self, question: str, *, in_whole_clause: bool) -> str | None:
        """The negation, bound or scale word by which the answer is known to claim something other than this number."""
        text = self.match.string
        start, end = self.match.span()
        before = text[max(0, start - REACH) : start]
        after = text[end : end + REACH]
        percent = PERCENT.match(after)
        if percent:
            after = " " + after[percent.end() :]
        is_a_time_taken = before.lower().endswith("after ") and _DURATION.match(after)
        found = None
        if not is_a_time_taken:
            found = _QUALIFIER_BEFORE.search(before)
        if not found:
            found = _QUALIFIER_AFTER.match(after)
        if not found and _CURRENCY_BEFORE.search(before):
            found = _SCALE_OF_MONEY.match(after)
        if not found and not _CHANGE.search(before):
            found = _RANGE_BEFORE.search(before) or _RANGE_AFTER.match(after)
        if not found and in_whole_clause and not _IN_A_RELATIVE_CLAUSE.search(before):
            found = _NEGATED_CLAUSE.search(before)
        if not found and not regex.search(_NEGATION, question, regex.IGNORECASE):
            found = _NEGATED_VERB.search(before)
        return found["word"] if found else None


def stated_numbers(answer: str) -> list[StatedNumber]:
    """Return the numbers in an answer, in order. Digits that are part of a name are no number."""
    text = typography.without_latex(typography.without_emphasis(typography.plain(answer)))
    return [StatedNumber(number) for number in NUMBER.finditer(text) if not _IN_A_NAME.match(text, number.start())]
