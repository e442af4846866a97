"""Times, ids and the small text forms that every package shares."""

import math
import os
import re
import time
import zlib
from typing import Any, TypeVar

from forelore.errors import ValidationError
from forelore.records import When

EARLIEST_TIME = -2e9
LATEST_TIME = 32_503_680_000.0  # The year 3000: anything later was given in milliseconds.
_DAY = 86_400

Moments = TypeVar("Moments", bound=Any)

ID_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_TICK = 16_000_000
_last_id = 0


def parse_time(field: str, value: When) -> float | None:
    """Unix time from a number or an ISO 8601 date. Without a zone, a date is in UTC."""
    if value is None or value == "":
        return None
    moment = _seconds(value)
    if not EARLIEST_TIME < moment < LATEST_TIME:
        raise ValidationError(
            f"{field} must be Unix time in seconds or an ISO date such as 2026-03-01 "
            "or 2026-03-01T14:30:00Z."
        )
    return moment


def _seconds(value: object) -> float:
    from datetime import UTC, date, datetime

    try:
        if isinstance(value, date):
            value = value.isoformat()
        if not isinstance(value, str):
            return float(value) if isinstance(value, int | float) else math.nan
        # Four, six or eight digits are a year, month or day written without dashes.
        if re.fullmatch(r"-?(\d{9,}(\.\d*)?|\d+\.\d+|0)", value.strip()):
            return float(value)
        parsed = datetime.fromisoformat(value.strip().upper())
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return math.nan


def local_offset(moment: float) -> int:
    """The seconds by which this machine's clocks are ahead of UTC then."""
    # Windows knows no local time before 1970.
    return time.localtime(min(max(moment, 2 * _DAY), 2**31 - 1)).tm_gmtoff


def on_the_wall(moments: Moments, utc_offset: int) -> Moments:
    """What a clock showed, for a number or an array. A date that was given without a time is
    stored as midnight in UTC, and is that same date everywhere."""
    shown: Moments = moments + utc_offset * (moments % _DAY != 0)
    return shown


def day(moment: float) -> str:
    """The user's date."""
    from datetime import date, timedelta

    seconds = on_the_wall(moment, local_offset(moment))
    return (date(1970, 1, 1) + timedelta(seconds // _DAY)).isoformat()


def shorten(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def session_key(session: str) -> str:
    """A host's id of a session, as a name that is safe for a file."""
    plain = "".join(letter for letter in session if letter.isascii() and letter.isalnum())
    return f"{plain[-64:]}-{zlib.crc32(session.encode(errors='replace')):08x}"


def new_id(prefix: str) -> str:
    """A ULID behind a prefix. Its random part starts with the fraction of the millisecond, so
    that ids made in a row also sort in order."""
    global _last_id
    # Before Python 3.13, the clock of Windows moves only 64 times a second.
    now = time.time_ns()
    _last_id = now = _last_id + 16 if 0 <= _last_id + 16 - now < _TICK else now
    milliseconds, nanoseconds = divmod(now, 1_000_000)
    return _spelled_id(prefix, milliseconds, (nanoseconds >> 4).to_bytes(2) + os.urandom(8))


def id_at(prefix: str, moment: float, digest: bytes) -> str:
    """An id that is the same each time, for something that is imported."""
    return _spelled_id(prefix, max(0, int(moment * 1000)), digest[:10])


def time_of(record_id: str) -> float:
    """When an id was made, or 0 for one that does not say."""
    letters = record_id.partition("_")[2][:10]
    if len(letters) < 10 or letters.strip(ID_LETTERS):
        return 0.0
    return sum(ID_LETTERS.index(one) << 5 * at for at, one in enumerate(letters[::-1])) / 1000


def _spelled_id(prefix: str, milliseconds: int, rest: bytes) -> str:
    number = milliseconds << 80 | int.from_bytes(rest)
    return f"{prefix}_{''.join(ID_LETTERS[number >> shift & 31] for shift in range(125, -1, -5))}"
