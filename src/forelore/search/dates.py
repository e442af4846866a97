"""The times that a question names, absolute or relative.

All times here are those of the asker's clock, counted as if that showed UTC.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

DAY = 86_400

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_THEN_YEAR = rf"(?:,?\s*(?:of\s+)?{_YEAR})?"
_AFTER_PREPOSITION = "(?:{})".format(
    "|".join(
        rf"(?<=\b{word}[ -])"
        for word in ("in", "of", "during", "since", "before", "after", "until", "last", "mid")
    )
)
_UNIT = r"(?P<unit>day|week|month|quarter|year)s?"
_COUNT = rf"(?P<count>\d{{1,3}}|one|few|couple(?: of)?|{'|'.join(_COUNTS)})"
# In German, French, Spanish, Portuguese, Italian, Dutch, Polish, Swedish and Russian.
_OTHER_MONTHS = """januar janvier enero janeiro gennaio januari stycznia января
    februar février febrero fevereiro febbraio februari lutego февраля
    märz mars marzo março maart marca марта
    april avril abril aprile kwietnia апреля
    mai mayo maio maggio mei maja maj мая
    juni juin junio junho giugno czerwca июня
    juli juillet julio julho luglio lipca июля
    august août agosto augustus augusti sierpnia августа
    september septembre septiembre setembro settembre września сентября
    oktober octobre octubre outubro ottobre października октября
    november novembre noviembre novembro listopada ноября
    dezember décembre diciembre dezembro dicembre december grudnia декабря"""
_MONTH_NUMBERS = {
    name: number
    for number, line in enumerate(_OTHER_MONTHS.splitlines(), 1)
    for name in line.split()
}
_TODAY = r"\b(?:heute|aujourd'hui|hoy|hoje|oggi|vandaag|dzisiaj|idag|сегодня)\b|今日|今天|오늘"
_YESTERDAY = r"\b(?:gestern|ayer|ontem|ieri|gisteren|wczoraj|igår|вчера)\b|昨日|昨天|어제"
_OPEN_ENDED = re.compile(r"\b(?:(since|after)|before|until)\s+(?:the\s+)?$", re.IGNORECASE)

Days = tuple[date, date]
"""The first day, and the day after the last."""


class Period(NamedTuple):
    start: float
    end: float
    weight: float = 1.0


class Mention(NamedTuple):
    start: int
    end: int
    periods: list[Period]


def mentions(text: str, now: float) -> list[Mention]:
    today = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=now)).date()
    for rules in (_ABSOLUTE, _RELATIVE):
        found: list[Mention] = []
        for pattern, read in rules:
            for match in pattern.finditer(text):
                if any(match.start() < m.end and m.start < match.end() for m in found):
                    continue
                parts = {name: part.lower() for name, part in match.groupdict().items() if part}
                if periods := _periods(read(parts, today), text[: match.start()]):
                    found.append(Mention(*match.span(), periods))
        # In "the last week of May 2023", the week is not counted from today.
        if found:
            return found[:4]
    return []


def _periods(spans: list[Days], before: str) -> list[Period]:
    periods = [Period(_seconds(first), _seconds(after)) for first, after in spans]
    if periods and (side := _OPEN_ENDED.search(before[-20:])):
        start, end, _ = periods[0]
        periods.append(Period(end, 1e12, 0.5) if side[1] else Period(-1e12, start, 0.5))
    return periods


def _seconds(day: date) -> float:
    return float((day - date(1970, 1, 1)).days * DAY)


def _months(year: int, month: int, count: int = 1) -> Days:
    first, after = (divmod(year * 12 + month - 1 + shift, 12) for shift in (0, count))
    return date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1)


def _days(first: date, count: int = 1) -> Days:
    return first, first + timedelta(count)


def _calendar(parts: dict[str, str], today: date) -> list[Days]:
    """Without a year, the date in each of the last ten."""
    years = [int(parts["year"])] if "year" in parts else range(today.year, today.year - 10, -1)
    if "season" in parts:
        return [_months(year, _SEASONS[parts["season"]], 3) for year in years]
    if "quarter" in parts:
        return [_months(year, int(parts["quarter"]) * 3 - 2, 3) for year in years]
    if "month" not in parts:
        return [_months(year, 1, 12) for year in years]
    month = _month_number(parts["month"])
    if not 1 <= month <= 12:
        return []
    months = [_months(year, month) for year in years]
    if "day" not in parts:
        return months
    days = [(first + timedelta(int(parts["day"]) - 1), first, after) for first, after in months]
    return [_days(day) for day, first, after in days if first <= day < after]


def _month_number(month: str) -> int:
    if month.isdigit():
        return int(month)
    english = (number for number, name in enumerate(_MONTHS, 1) if month.startswith(name))
    return _MONTH_NUMBERS.get(month) or next(english, 0)


def _either_order(parts: dict[str, str], today: date) -> list[Days]:
    swapped = parts | {"day": parts["month"], "month": parts["day"]}
    return _calendar(parts, today) + _calendar(swapped, today)


def _named_day(parts: dict[str, str], today: date) -> list[Days]:
    name = parts["name"]
    if name in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(name) - 1) % 7 + 1
    else:
        back = 2 if "before" in name else 1 if name in ("yesterday", "last night") else 0
    return [_days(today - timedelta(back))]


def _this_or_last(parts: dict[str, str], today: date) -> list[Days]:
    back = 0 if parts["which"] == "this" else 1
    monday = today - timedelta(today.weekday() + 7 * back)
    spans = {
        "week": _days(monday, 7),
        "weekend": _days(monday + timedelta(5), 2),
        "month": _months(today.year, today.month - back),
        "quarter": _months(today.year, (today.month - 1) // 3 * 3 + 1 - 3 * back, 3),
        "year": _months(today.year - back, 1, 12),
    }
    return [spans[parts["unit"]]]


def _length(parts: dict[str, str]) -> int:
    count = parts.get("count", "a")
    vague = {"one": 1, "few": 3}.get(count, 2)
    number = (
        int(count) if count.isdigit() else _COUNTS.index(count) + 1 if count in _COUNTS else vague
    )
    return number * _DAYS_IN[parts.get("unit", "week")]


def _ago(parts: dict[str, str], today: date) -> list[Days]:
    unit = _DAYS_IN[parts["unit"]]
    return [_days(today - timedelta(_length(parts) + unit // 2), unit)]


def _up_to_now(parts: dict[str, str], today: date) -> list[Days]:
    return [(today - timedelta(_length(parts)), today + timedelta(1))]


_Reader = Callable[[dict[str, str], date], list[Days]]


def _rules(*rules: tuple[str, _Reader]) -> list[tuple[re.Pattern[str], _Reader]]:
    return [(re.compile(rf"\b{rule}(?!\w)", re.I | re.ASCII), read) for rule, read in rules]


def _in_any_script(*rules: tuple[str, _Reader]) -> list[tuple[re.Pattern[str], _Reader]]:
    return [(re.compile(rule, re.I), read) for rule, read in rules]


_ABSOLUTE = _in_any_script(
    (rf"(?:{_YEAR}[年년] ?)?(?<!\d)(?P<month>\d\d?)[月월](?: ?(?P<day>\d\d?)[日号일])?", _calendar),
    (
        rf"\b(?P<day>\d\d?)(?:\.|er)? (?:de )?(?P<month>{'|'.join(_MONTH_NUMBERS)})\b"
        rf"(?:,? (?:de |of )?{_YEAR}\b)?",
        _calendar,
    ),
) + _rules(
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T[\d:]+Z?)?", _calendar),
    (rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}", _either_order),
    (rf"{_YEAR}-(?P<month>\d\d)", _calendar),
    (rf"{_DAY}\s+(?:of\s+)?{_MONTH}{_THEN_YEAR}", _calendar),
    (rf"{_MONTH}\s+{_DAY}{_THEN_YEAR}", _calendar),
    (rf"{_MONTH},?\s*(?:of\s+)?{_YEAR}", _calendar),
    (rf"q(?P<quarter>[1-4]){_THEN_YEAR}", _calendar),
    (rf"(?P<season>{'|'.join(_SEASONS)}),?\s+(?:of\s+)?{_YEAR}", _calendar),
    (rf"{_AFTER_PREPOSITION}{_MONTH}", _calendar),
    (rf"{_AFTER_PREPOSITION}{_YEAR}", _calendar),
)
_RELATIVE = _rules(
    (
        r"(?P<name>(?:day before )?yesterday|today|last night|this (?:morning|afternoon|evening))",
        _named_day,
    ),
    (rf"(?:last|on) (?P<name>{'|'.join(_WEEKDAYS)})", _named_day),
    (rf"{_COUNT} {_UNIT} ago", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}", _up_to_now),
    (rf"(?:past|the last) {_UNIT}(?! of)|\b(?:recently|lately)", _up_to_now),
    (r"(?P<which>this|last) (?P<unit>weekend|week|month|quarter|year)", _this_or_last),
) + _in_any_script(
    (_TODAY, lambda _, today: [_days(today)]),
    (_YESTERDAY, lambda _, today: [_days(today - timedelta(1))]),
)
