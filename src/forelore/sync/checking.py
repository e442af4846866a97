"""Checking records that come from outside this process, before any is merged."""

import functools
import re
from typing import Annotated, Any

from forelore.errors import ValidationError
from forelore.memory import secrets
from forelore.sync.records import Record
from forelore.text import LATEST_TIME, MAX_CONTENT, check_name, check_range, check_text

_CLOCK = re.compile(r"\d{17}-[\w-]{1,64}")
_TIMES = (
    "valid_from",
    "valid_to",
    "ingested_at",
    "recorded_at",
    "last_access",
    "started_at",
    "ended_at",
    "ts",
)
_RANGES = {
    "stability": (0.01, 1e6),
    "importance": (0.0, 1.0),
    "position": (0, 2**31),
    "access_count": (0, 2**31),
}


def checked(given: Any) -> Record:
    """A record with the right types and within the limits.

    Its text is not guarded again: a store has accepted it, perhaps by an earlier release's rules,
    and what was stored must arrive whole.
    """
    import pydantic

    try:
        record = _adapter().validate_python(given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the record"
        raise ValidationError(secrets.redact(f"{where}: {first['msg']}.")) from None
    if record["type"] == "tombstone":
        if not re.fullmatch(r"(?:[0-9a-f]{4}:\d{1,9})?", record.get("origin", "")):
            raise ValidationError("origin does not name a passage.")
        if not record.get("clock"):
            record.pop("clock", None)  # The first format had none.
    _check_values(record)
    if "workspace" in record:
        record["workspace"] = check_name("workspace", record["workspace"])
    result: Record = record
    return result


def redacted(record: Record) -> Record:
    """For another program's records, which have passed no guard of ours."""
    screened: Any = secrets.screen_json("record", record, redacting=True)
    if record["type"] == "memory" and screened["content"] != record["content"]:
        screened["exact_value"] = None
    result: Record = screened
    return result


@functools.cache
def _adapter() -> Any:
    import pydantic

    tagged = Annotated[Record, pydantic.Field(discriminator="type")]
    return pydantic.TypeAdapter(tagged, config=pydantic.ConfigDict(allow_inf_nan=False))


def _check_values(node: dict[str, Any]) -> None:
    for name, value in node.items():
        if isinstance(value, str):
            check_text(name, value, MAX_CONTENT + 1000, required=name in ("id", "content"))
        if name in ("clock", "clocks"):
            clocks = value.values() if name == "clocks" else [value]
            if not all(map(_CLOCK.fullmatch, clocks)):
                raise ValidationError(f"{name} is not a logical clock reading.")
        elif name in _TIMES and value is not None:
            check_range(name, value, -2e9, LATEST_TIME)
        elif name in _RANGES:
            check_range(name, value, *_RANGES[name])
        elif name != "metadata" and name != "baseline":
            for item in value if isinstance(value, list) else [value]:
                _check_values(
                    item if isinstance(item, dict) else {} if item is value else {"item": item}
                )
