"""A number or date as Excel shows it under a cell's format."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal

# Quoted text, an escaped sign, a currency, or something that shows nothing: a colour, a locale, padding.
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[(?![hms]+\])[^\]]*\]|[_*].')
_HELD = 0xF0000
"""Literal text waits among private-use characters, so that its letters are not read as codes."""
_DATE_PART = re.compile(r"am/pm|\[h+\]|y+|m+|d+|h+|s+", re.I)
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


def formatted(value: float | date | time | timedelta, form: str) -> str:
    literals: dict[int, str] = {}

    def hold(found: re.Match[str]) -> str:
        literals[code := _HELD + len(literals)] = "".join(found.groups(""))
        return chr(code)

    sections = _LITERAL.sub(hold, form).split(";")
    if not isinstance(value, int | float):
        return _date(value, sections[0]).translate(literals).strip()
    has_own_sign = value < 0 and len(sections) > 1 and bool(re.search("[0#]", sections[1]))
    text = _number(abs(value), sections[has_own_sign]).translate(literals).strip()
    return f"-{text}" if value < 0 and not text.startswith(("-", "(")) else text


def _number(value: float, form: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    # General, scientific and fraction formats give the number itself.
    if not re.search("[0#]", form) or re.search(r"[Ee][+-]|\?\s*/", form) or number.adjusted() > 20:
        return f"{number:f}"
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
    hour = (moment.hour % 12 or 12) if "am/pm" in form.lower() else moment.hour

    def part(found: re.Match[str]) -> str:
        code = found[0].lower()
        names = {"am/pm": "%p", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
        if code in names:
            return moment.strftime(names[code])
        if code[0] == "[":
            return str((moment - start) // timedelta(hours=1))
        is_minute = re.search(r"h\W*$", form[: found.start()], re.I) or re.match(r":s", form[found.end() :], re.I)
        numbers = {"y": moment.year, "m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
        return str(numbers.get(code[0], moment.second)).zfill(min(len(code), 2))

    return _DATE_PART.sub(part, form)
