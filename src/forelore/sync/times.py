"""Taking in another device's times without trusting its clock.

What has arrived has happened, so it is dated no later than its arrival. It then holds at once, and
whatever this device writes next comes after it. The earlier date travels back, so that all devices
tell one history.
"""

from collections.abc import Mapping
from typing import Any

PAST = (
    *("valid_from", "valid_to", "ingested_at", "recorded_at", "created_at", "removed_at"),
    *("started_at", "active_at", "ended_at"),
)
# A time that is later than the one at which it was recorded is a plan, and not a fast clock.
_RECORDED = {"valid_from": "ingested_at", "valid_to": "recorded_at"}
# A device that is further behind than this has lost its clock, and must not redate the others.
_MOST_SKEW = 86_400


def arrived(record: Mapping[str, Any], now: float) -> Any:
    result = dict(record)
    for name in PAST:
        moment = record.get(name)
        if moment is not None and now < moment <= record[_RECORDED.get(name, name)]:
            result[name] = now
    if "endings" in record:
        result["endings"] = [arrived(ending, now) for ending in record["endings"]]
    return result


def earlier(own: Mapping[str, Any], other: Mapping[str, Any], now: float) -> dict[str, float]:
    """The times at which another copy of the same record is earlier, and is believed."""
    return {
        name: other[name]
        for name in PAST
        if own.get(name) is not None and other.get(name) is not None and other[name] < own[name]
        if own[name] > now or own[name] - other[name] <= _MOST_SKEW
    }
