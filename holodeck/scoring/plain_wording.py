"""Whether an answer plainly gives its number as the value.

There is no end to the ways of saying "more than 42", so this lists the ways of saying "42". The words on either side of
the number must be among them, or come from the question.
"""

import regex

from holodeck.scoring.numbers import PERCENT, UNITS
from holodeck.scoring.stated_numbers import REACH, StatedNumber


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _stem(word: str) -> str:
    """Enough to match "planned" and "carries" with "plan" and "carry"."""
    return regex.sub(r"(?<=(\w))\1$|(?<=...)(?:ie|[eiy])$", "", regex.sub(r"(?<=...)(?:ing|ed|(?<!s)s)$", "", word))


_COPULAS = _set("""
    is are was were be been am 's 're 'm est sont ist sind lautet beträgt es son é è sono são это равно составляет
    är er zijn wynosi adalah là هو है हैं
""")  # fmt: skip
_VERBS_OF_GIVING = _set("give gave given cost take took taken owe pay paid charge save earn lend lent leave left send")
_VERBS = _COPULAS | _VERBS_OF_GIVING | _set("""
    has have had 've do does did done get got make made need require want use uses used spend spent buy bought sell sold
    receive keep kept hold held contain include comprise carry fit seat store weigh measure last span cover stand stood
    equal total yield return print output show display list read say said report record count find found calculate
    compute obtain reach remain stay become became turn average number score win won lose lost gain add remove pick
    collect gather harvest catch caught produce create build built bake cook prepare grow grew grown plant lay laid
    eat ate eaten drink drank consume burn feed fed fill pour pack put place bring brought order book offer provide
    serve deliver ship sent own employ hire invite see saw seen meet met visit watch write wrote written draw drew paint
    run ran walk travel drive drove driven ride rode fly flew swim swam jog hike cycle climb move go went gone jump
    work study practice practise play sleep slept wait live complete finish solve answer choose chose afford borrow
    donate raise deposit withdraw withdrew refund invest share cut wash wear wore arrive occur happen attend belong
    think believe born open
    hat haben gibt kostet ergibt macht tiene tienen hay cuesta quedan fait coûte reste há tem custa costa ha
    получается всего
""")  # fmt: skip
_VERBS_OF_CHANGE = _set("""
    increase decrease rise rose risen fall fell fallen drop grow grew grown reduce change raise lower come came amount
    work add sum simplify evaluate round equal equivalent correspond convert translate bring set go went climb win won
""")  # fmt: skip
"""Those that lead to their number with "to" or "by"."""
_GIVING_STEMS, _VERB_STEMS, _CHANGE_STEMS = (
    frozenset(map(_stem, verbs)) for verbs in (_VERBS_OF_GIVING, _VERBS, _VERBS_OF_CHANGE)
)
_AMOUNTS = _set("""
    answer result solution total sum value number amount count quantity figure price cost fee charge bill balance refund
    profit loss gain discount change difference salary wage income payment budget speed rate distance length width
    height depth weight mass area volume perimeter radius size capacity temperature age time duration period score
    average mean median probability chance population increase decrease remainder consists consist
""")  # fmt: skip
_LABELS = _set("number page room gate line row floor level chapter section step day year age size version worth aged")
_CURRENCIES = _set("usd eur gbp cad aud nzd chf jpy cny inr brl mxn sek nok dkk pln")
_ASIDES = _CURRENCIES | _set("""
    a an the about around roughly approximately exactly precisely only just still also now then currently actually
    probably simply indeed definitely clearly therefore thus so hence altogether another additional extra all and
    us rs r environ etwa aproximadamente insgesamt
""")  # fmt: skip
"""Words before a number that change nothing."""
_SUBJECTS = _set("i you he she it we they")
_OBJECTS = _set("me you him her it us them the a an his their its my your our each every this that")
_RELATIONS = _set("""
    above below over under past near beyond outside inside within without from than besides versus against towards
    toward until till since before between through into like unlike minus plus times less fewer more close next half
    twice double triple square multiple factor fraction part rest most least and or nor but by
""")  # fmt: skip
"""Never the verb or the noun of a number, even if the question has them."""
_NOUNS = _CURRENCIES | _set("""
    people children men women feet teeth mice geese sheep fish deer cattle staff personnel aircraft dice yen yuan cent
    us euro m l c f k g cc sq rpm bpm kcal cal ml mb gb celsius fahrenheit kelvin second minute hour day week month year
    n j kj pa kpa atm bar mol ω ma mv kv mw hp psi gal yd fl light
""")  # fmt: skip
_SEQUELS = _set("""
    in per each every a an for on of with from at into during after when because since as so which that who by
    left remaining total overall altogether together combined apiece more fewer extra additional back off away ago now
    today yesterday tomorrow daily weekly monthly yearly annually hourly this last next exactly here there again
    old long tall wide high deep thick worth later earlier older younger longer shorter taller late early outside apart
    available before including will would can should must please according due pending present missing matching
    enrolled registered confirmed listed scheduled dans insgesamt
""")  # fmt: skip
"""What may come after a number, or after the name of what it counts."""
_VERDICTS = _set("correct right final left remaining it what how")
"""As in "42 is correct" and "42 are left"."""

_MARKUP = regex.compile(r"</?\w+>|\^\{?\\circ|\\(?:boxed|text\w*|math\w+|left|right|q?quad)|\^\{?\d\}?")
_SENTENCE_END = regex.compile(r"(?<!\b(?:Rs|Mrs?|Ms|Dr|approx)|\.)[.!?](?!\w|\.)|[\n。]")
_CLAUSE_START = regex.compile(r"(?r)[,;:=≈→⇒，：]|[-=]>|\\approx|(?<!\b\w) - |^\s*[-+>*]|\((?=\W*$)")
_WORD = regex.compile(r"(?<=\w)'(?:s|re|ve|m)\b|\p{L}[\p{L}\p{M}\d]*|[-+*×÷^<>]")
_PLURAL = regex.compile(r"\p{L}{2,}(?<![su]|ward|(?:illion|ten|hundred|thousand)th|sten|\bmoin|\bmeno|\bmai)s")
_UNIT = regex.compile(UNITS)
_UNSPACED_LEAD = regex.compile(r"(?:[是为為有共了は]|等于|需要|[은는] ?)\W*$")
_UNSPACED_SEQUEL = regex.compile(
    r"\W*(?:[个個元円岁歳天日只本人次米件名개명원](?!.*(?:以[上下内]|未満|多|では|이[상하]))|です|になります|입니다)"
)
_LIMIT_IN_THE_SENTENCE = regex.compile(
    r"(?i)\b(?:at (?:a |the )?(?:very )?(?:most|least|best|worst|m(?:ax|in)\w*|outside|latest|earliest)|bound|"
    r"(?:upper|lower) limit|(?:low|high) end|as a floor|ceiling|if|unless|suppos\w+|used to be|except|mistaken\w*)\b"
)
_LIMIT_LATER_IN_THE_SENTENCE = regex.compile(
    r"(?i)\b(?:or|but|maybe|perhaps|possibly|too|tops|max|m(?:ax|in)imum|plus|minus|counting|then some)\b|"
    r"\b(?:hundred|thousand|[mb]illion)s?\b|"
    r"\b(?:is|was)(?: not|n't)|\bnot\W*$"
)
_COURTESY = regex.compile(
    r"(?i)(?:- )?\b(?:let me know|feel free)\b[^.!?\n]*|"
    r"(?<=[.!?\n]\s*)if\b[^.!?\n]*\b(?:please|contact|let (?:me|us) know)\b"
)
"""An offer of more help, whose "if" or "wrong" says nothing of the number."""
_IDIOM = regex.compile(r"(?i)(?<=\b(?:es|est|é)) de(?=\W*R?\W*$)|\ben total\b|(?<=\blight)-(?=year)")
"""The parts of "es de 42", "42 en total" and "light-years" that would be misread as words of their own."""
_BOUND = regex.compile(r"(?i)\b(?:cap|limit|max(?:imum)?|min(?:imum)?)(?= (?:is|was|would be|will be)\b|:)")
_ASKS_FOR_AN_AMOUNT = regex.compile(r"\bhow (?:many|much)\b")
_ASKS_FOR_A_BOUND = regex.compile(
    r"\b(?:caps?|lim\w*|max\w*|min|minim\w+|most|\w+est|least|peak|can|could|may|must|need\w*|allow\w*|requir\w+)\b"
)
_GROUP = regex.compile(r"(?i)\W*(pair|couple|triple|trio)s\b")
_RETRACTION = regex.compile(
    r"(?i)\b(?:wrong|incorrect|false|mistake|kidding|joking|scratch that|no,? wait|wait,? no)\b"
)


def unplain_words(number: StatedNumber, question: str) -> str | None:
    """Return the words that may make the answer's claim something other than its number, or None if there are none."""
    text = number.match.string
    start, end = number.match.span()
    percent = PERCENT.match(text, end)
    if percent:
        end = percent.end()
    before = _SENTENCE_END.split(_MARKUP.sub(" ", text[max(0, start - REACH) : start]))[-1]
    before = _IDIOM.sub(" ", before)
    rest = _MARKUP.sub(" ", text[end : end + REACH])
    rest = _IDIOM.sub(" ", _COURTESY.sub(" ", rest))
    after = _SENTENCE_END.split(rest)[0]
    question = question.lower()
    doubts = _LIMIT_IN_THE_SENTENCE.findall(f"{before} {after}") + _RETRACTION.findall(f"{before} {rest}")
    doubts = [doubt for doubt in doubts if not regex.search(rf"\b{regex.escape(doubt.lower())}\b", question)]
    doubts += _LIMIT_LATER_IN_THE_SENTENCE.findall(after)
    if _ASKS_FOR_AN_AMOUNT.search(question) and not _ASKS_FOR_A_BOUND.search(question):
        doubts += _BOUND.findall(before)
    group = _GROUP.match(after)
    if group and group[1].lower() not in question:  # 42 pairs are 84 socks.
        doubts.append(group[0].strip())
    if doubts:
        return str(doubts[0])
    asked = {word for word in _WORD.findall(question) if len(word) > 2} - _RELATIONS - _OBJECTS
    lead = _last_clause(before)
    if not (_UNSPACED_LEAD.search(before) or _is_plain_lead(lead, asked)):
        return " ".join(lead[-3:])
    sequel = _WORD.findall(after.removeprefix("-"))
    has_a_unit = bool(percent or regex.search(r"\p{Sc}\s*$", before) or regex.match(r"\s*[°\p{Sc}]", after))
    if number.written == "1" and sequel and sequel[0].lower() not in _RELATIONS | _SEQUELS:  # Its noun is no plural.
        asked.add(sequel[0].lower())
    if after.startswith("-") and sequel and sequel[0] in _NOUNS:  # As in "a 42-day trip".
        return None
    if not (_UNSPACED_SEQUEL.match(after) or _is_plain_sequel(sequel, asked, has_a_unit=has_a_unit)):
        return " ".join(sequel[:3])
    return None


def _last_clause(text: str) -> list[str]:
    """Its words, without those at its end that change nothing."""
    start = _CLAUSE_START.search(text)
    if start:
        text = text[start.end() :]
    words: list[str] = _WORD.findall(text.rstrip("+*"))
    while words and words[-1].lower() in _ASIDES:
        words.pop()
    return words


def _is_plain_lead(words: list[str], asked: set[str]) -> bool:
    """As in "she has", "it costs him", "a profit of" and "it comes to"."""
    if not words:
        return True
    *earlier, last = [word.lower() for word in words]
    verbs = _VERB_STEMS | {_stem(word) for word in asked if len(word) > 3}
    if last in ("in", "for", "with", "after") or [*earlier[-1:], last] == ["il", "y"]:
        return True
    if last == "of":
        return bool(earlier) and (earlier[-1] in _AMOUNTS or earlier[-1] in asked)
    if last in ("to", "by"):
        return _ends_in_a_verb(words[:-1], _CHANGE_STEMS)
    if last in ("at", "on"):
        return _ends_in_a_verb(words[:-1], verbs)
    if last in _LABELS or last in _AMOUNTS or _stem(last) in verbs:
        return True
    is_a_name = bool(earlier) and words[-1].istitle()
    if is_a_name or last in ("up", "out", "away", "back"):
        return _is_plain_lead(words[:-1], asked)
    return _ends_in_a_verb(words, _GIVING_STEMS)


def _ends_in_a_verb(words: list[str], verbs: frozenset[str]) -> bool:
    """Or in a verb with a particle or a short object, as "adds up" and "gave her brother" do."""
    for position in range(max(0, len(words) - 4), len(words)):
        following = [word.lower() for word in words[position + 1 :]]
        is_an_object = not _OBJECTS.isdisjoint(following[:1]) and _RELATIONS.isdisjoint(following)
        if _stem(words[position].lower()) in verbs and (following in ([], ["up"], ["out"], ["down"]) or is_an_object):
            return True
    return False


def _is_plain_sequel(words: list[str], asked: set[str], *, has_a_unit: bool) -> bool:
    """As in "apples", "red roses left", "per hour" and "is the answer"."""
    counted = _noun_length(words, asked)
    first, *others = [word.lower() for word in words[counted:]] or [""]
    starts_a_clause = first == "and" and not _SUBJECTS.isdisjoint(others[:1])
    if not first or first in _SEQUELS or starts_a_clause:
        return True
    is_an_amount = counted or has_a_unit
    if first in _COPULAS or first in ("has", "have"):
        said = next((word for word in others if word not in _ASIDES | _OBJECTS | _COPULAS), "")
        if is_an_amount and (said in _SEQUELS or said.endswith(("ed", "ing"))):
            return True
        return said in _VERDICTS | _AMOUNTS | asked or _stem(said) in _VERB_STEMS
    if is_an_amount:
        return first in ("to", "along", "up", "down", "across") or first in asked or _stem(first) in _VERB_STEMS
    return first in ("remain", "remains")


def _noun_length(words: list[str], asked: set[str]) -> int:
    """How many words at the start name what is counted, as "square meters" and "degrees Celsius" do."""
    length = 0
    for position, word in enumerate(words[:3]):
        lower = word.lower()
        is_a_function_word = lower in _SEQUELS or lower in _COPULAS or lower in ("to", "and", "has", "-")
        if is_a_function_word:
            break
        if lower in _NOUNS or lower in asked or _PLURAL.fullmatch(lower) or _UNIT.fullmatch(word):
            length = position + 1
        elif length or len(word) < 3 or lower in _RELATIONS - {"square"}:
            break
    return length
