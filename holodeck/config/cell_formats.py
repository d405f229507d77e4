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
_STRFTIME_CODES = {"am/pm": "%p", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
_INITIAL_CODES = {"a/p": "%p", "mmmmm": "%B"}
"""These show only the first letter."""
_EPOCH = datetime.combine(date(1900, 1, 1), time())
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


def formatted(value: float | date | time | timedelta, form: str) -> str:
    """Return the text that Excel shows for a value under the number format `form`."""
    literals: dict[int, str] = {}

    def hold(found: re.Match[str]) -> str:
        code = _HELD + len(literals)
        literals[code] = "".join(found.groups(""))
        return chr(code)

    sections = _LITERAL.sub(hold, form).split(";")
    if not isinstance(value, int | float):
        return _date(value, sections[0]).translate(literals).strip()
    section = _section_for(value, sections)
    is_only_words = section.strip() and not re.search("[0#?@]|General", section, re.I)
    if is_only_words:
        return section.translate(literals).strip()
    text = _number(abs(value), section).translate(literals).strip()
    if value < 0 and not text.startswith(("-", "(")):
        return f"-{text}"
    return text


def _section_for(value: float, sections: list[str]) -> str:
    """A format may have a section for each of several conditions, as a phone number's has, or for negatives."""
    conditions = [_CONDITION.search(section) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
                return _CONDITION.sub("", section)
        return "General"
    own = ""
    if value < 0 and len(sections) > 1:
        own = sections[1]
    elif value == 0 and len(sections) > 2:
        own = sections[2]
    # An accountant's dash for zero would be no use as a value.
    if re.search("[0#]", own) or (own and "?" not in own):
        return own
    return sections[0]


def _fraction(value: float, form: re.Match[str]) -> str:
    whole = int(value) if form["whole"] else 0
    if form["denominator"].isdecimal():
        denominator = int(form["denominator"])
        numerator = round((value - whole) * denominator)
    else:
        largest = 10 ** len(form["denominator"]) - 1
        numerator, denominator = Fraction(value - whole).limit_denominator(largest).as_integer_ratio()
    if form["whole"] and numerator in (0, denominator):
        return str(whole + numerator // denominator)
    return f"{whole or ''} {numerator}/{denominator}".strip()


def _number(value: float, form: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if "?" in form and (fraction := _FRACTION.search(form)):
        return form[: fraction.start()] + _fraction(value, fraction) + form[fraction.end() :]
    # General and scientific formats give the number itself.
    if not re.search("[0#]", form) or re.search(r"[Ee][+-]", form) or number.adjusted() > 20:
        if "general" in form.lower():
            return re.sub("(?i)general", f"{number:f}", form)
        return f"{number:f}"
    scale = re.search(r"(?<=[0#]),+(?![0#,])", form)
    if scale:  # A trailing comma divides by a thousand.
        number = number.scaleb(-3 * len(scale[0]))
        form = form[: scale.start()] + form[scale.end() :]
    if "%" in form:
        number *= 100
    return _fixed_point(number, form)


def _fixed_point(number: Decimal, form: str) -> str:
    parts = re.fullmatch(r"(.*?)(?:\.([0#?]+)|(?<=[0#]))([^0#]*)", form, re.S)
    assert parts
    whole, places, after = parts.groups("")
    if number.adjusted() + len(places) < 25:
        number = number.quantize(Decimal(1).scaleb(-len(places)), ROUND_HALF_UP)
    digits, _, decimals = f"{number:f}".partition(".")
    decimals = decimals.rstrip("0").ljust(places.count("0"), "0")
    shown = _whole_part(whole, digits)
    if decimals:
        shown += f".{decimals}"
    return shown + after


def _whole_part(pattern: str, digits: str) -> str:
    grouped = re.search(r"[0#]+(,[0#]+)+", pattern)
    if grouped:
        return f"{pattern[: grouped.start()]}{int(digits):,}{pattern[grouped.end() :]}"
    return _filled(pattern, digits)


def _filled(pattern: str, digits: str) -> str:
    """Digits go into the places from the right, and the first place takes all that are left."""
    places = [index for index, sign in enumerate(pattern) if sign in "0#"]
    if not places:
        return pattern + digits
    shown = list(pattern)
    for index in reversed(places):
        if not digits:
            shown[index] = pattern[index].replace("#", "")  # A 0 pads, and a # does not.
        elif index == places[0]:
            shown[index] = digits
        else:
            shown[index] = digits[-1]
            digits = digits[:-1]
    return "".join(shown)


def _date(value: date | time | timedelta, form: str) -> str:
    moment = _as_datetime(value)
    if form in _LOCAL_DATES or not _DATE_PART.search(form):  # These follow the reader's own settings.
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
    return _DATE_PART.sub(lambda found: _date_part(moment, found), form)


def _as_datetime(value: date | time | timedelta) -> datetime:
    if isinstance(value, timedelta):
        return _EPOCH + value
    if isinstance(value, time):
        return datetime.combine(_EPOCH, value)
    if isinstance(value, datetime):
        return value
    return datetime.combine(value, time())


def _date_part(moment: datetime, found: re.Match[str]) -> str:
    form = found.string
    code = found[0].lower()
    if code in _STRFTIME_CODES:
        return moment.strftime(_STRFTIME_CODES[code])
    if code in _INITIAL_CODES:
        return moment.strftime(_INITIAL_CODES[code])[0]
    if code[0] == "[":
        return str((moment - _EPOCH) // _ELAPSED[code[1]]).zfill(len(code) - 2)
    if code[0] == ".":
        return f".{moment.microsecond:06}"[: len(code)]
    numbers = {"y": moment.year, "m": moment.month, "d": moment.day, "h": moment.hour}
    if re.search("am/pm|a/p", form, re.I):
        numbers["h"] = moment.hour % 12 or 12
    if re.search(r"h\W*$", form[: found.start()], re.I) or re.match(r":s", form[found.end() :], re.I):
        numbers["m"] = moment.minute
    return str(numbers.get(code[0], moment.second)).zfill(min(len(code), 2))
