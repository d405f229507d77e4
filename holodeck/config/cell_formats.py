"""A number or date as Excel shows it under a cell's format."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

# Quoted text, an escaped sign, a currency, or something that shows nothing: a colour, a locale, padding.
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[(?![hms]+\]|[<>=])[^\]]*\]|[_*].')
_HELD = 0xF0000
"""Literal text waits among private-use characters, so that its letters are not read as codes."""
_DATE_PART = re.compile(r"am/pm|a/p|\[(?:h+|m+|s+)\]|(?<=s)\.0+|(?<=s\])\.0+|y+|m+|d+|h+|s+", re.I)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_FRACTION = re.compile(r"(?P<whole>[0#]+ +)?[?#0]+ */ *(?P<denominator>[?#]+|[1-9]\d*)")
_ELAPSED = {"h": timedelta(hours=1), "m": timedelta(minutes=1), "s": timedelta(seconds=1)}
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


def formatted(value: float | date | time | timedelta, form: str) -> str:
    literals: dict[int, str] = {}

    def hold(found: re.Match[str]) -> str:
        literals[code := _HELD + len(literals)] = "".join(found.groups(""))
        return chr(code)

    sections = _LITERAL.sub(hold, form).split(";")
    if not isinstance(value, int | float):
        return _date(value, sections[0]).translate(literals).strip()
    section = _section_for(value, sections)
    is_only_words = section.strip() and not re.search("[0#?@]|General", section, re.I)
    text = (section if is_only_words else _number(abs(value), section)).translate(literals).strip()
    return f"-{text}" if value < 0 and not is_only_words and not text.startswith(("-", "(")) else text


def _section_for(value: float, sections: list[str]) -> str:
    """A format may have a section for each of several conditions, as a phone number's has, or for negatives."""
    conditions = [_CONDITION.search(section) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
                return _CONDITION.sub("", section)
        return "General"
    position = 1 if value < 0 else 2 if value == 0 else 0
    own = sections[position] if position < len(sections) else ""
    # An accountant's dash for zero would be no use as a value.
    return own if re.search("[0#]", own) or (own and "?" not in own and position) else sections[0]


def _fraction(value: float, form: re.Match[str]) -> str:
    whole = int(value) if form["whole"] else 0
    if form["denominator"].isdecimal():
        denominator = int(form["denominator"])
        numerator = round((value - whole) * denominator)
    else:
        numerator, denominator = (
            Fraction(value - whole).limit_denominator(10 ** len(form["denominator"]) - 1).as_integer_ratio()
        )
    if form["whole"] and numerator in (0, denominator):
        return str(whole + numerator // denominator)
    return f"{whole or ''} {numerator}/{denominator}".strip()


def _number(value: float, form: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if "?" in form and (fraction := _FRACTION.search(form)):
        return form[: fraction.start()] + _fraction(value, fraction) + form[fraction.end() :]
    # General and scientific formats give the number itself.
    if not re.search("[0#]", form) or re.search(r"[Ee][+-]", form) or number.adjusted() > 20:
        return re.sub("(?i)general", f"{number:f}", form) if "general" in form.lower() else f"{number:f}"
    if scale := re.search(r"(?<=[0#]),+(?![0#,])", form):  # A trailing comma divides by a thousand.
        number, form = number.scaleb(-3 * len(scale[0])), form[: scale.start()] + form[scale.end() :]
    number *= 100 if "%" in form else 1
    parts = re.fullmatch(r"(.*?)(?:\.([0#?]+)|(?<=[0#]))([^0#]*)", form, re.S)
    assert parts
    whole, places, after = parts.groups("")
    if number.adjusted() + len(places) < 25:
        number = number.quantize(Decimal(1).scaleb(-len(places)), ROUND_HALF_UP)
    digits, _, decimals = f"{number:f}".partition(".")
    decimals = decimals.rstrip("0").ljust(places.count("0"), "0")
    if grouped := re.search(r"[0#]+(,[0#]+)+", whole):
        shown = f"{whole[: grouped.start()]}{int(digits):,}{whole[grouped.end() :]}"
    else:
        shown = _filled(whole, digits)
    return shown + (f".{decimals}" if decimals else "") + after


def _filled(pattern: str, digits: str) -> str:
    """Digits go into the places from the right, and the first place takes all that are left."""
    places = [index for index, sign in enumerate(pattern) if sign in "0#"]
    shown = list(pattern)
    for index in reversed(places):
        taken = digits if index == places[0] else digits[-1:]
        shown[index], digits = taken or ("0" if pattern[index] == "0" else ""), digits[: -len(taken) or None]
    return "".join(shown) if places else pattern + digits


def _date(value: date | time | timedelta, form: str) -> str:
    start = datetime.combine(date(1900, 1, 1), time())
    if isinstance(value, timedelta):
        moment = start + value
    elif isinstance(value, time):
        moment = datetime.combine(start, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if form in _LOCAL_DATES or not _DATE_PART.search(form):  # These follow the reader's own settings.
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
    hour = (moment.hour % 12 or 12) if re.search("am/pm|a/p", form, re.I) else moment.hour

    def part(found: re.Match[str]) -> str:
        code = found[0].lower()
        names = {"am/pm": "%p", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
        if code in names:
            return moment.strftime(names[code])
        if code in ("a/p", "mmmmm"):
            return moment.strftime("%p" if code == "a/p" else "%B")[0]
        if code[0] == "[":
            return str((moment - start) // _ELAPSED[code[1]]).zfill(len(code) - 2)
        if code[0] == ".":
            return f".{moment.microsecond:06}"[: len(code)]
        is_minute = re.search(r"h\W*$", form[: found.start()], re.I) or re.match(r":s", form[found.end() :], re.I)
        numbers = {"y": moment.year, "m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
        return str(numbers.get(code[0], moment.second)).zfill(min(len(code), 2))

    return _DATE_PART.sub(part, form)
