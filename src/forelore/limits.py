"""What a value may be, declared on its type. `arguments` enforces it at every door.

limit: Annotated[int, Between(1, 1000)]
files: Annotated[list[FilePath], Distinct(200)]
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from forelore.errors import ValidationError

MAX_CONTENT = 100_000
MAX_TITLE = 1_000
MAX_NAME = 200
MAX_REASON = 2_000
MAX_PATH = 4_096
MAX_BUDGET = 1_000_000
MAX_ANCHORS = 200
MOST_FILES = 5_000

Guard = Callable[[str, str], str]
"""From a field's name and its text to the text that may be used."""

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Between(NamedTuple):
    """A number's value, or a list's length."""

    low: float
    high: float

    def __get_pydantic_json_schema__(self, schema: Any, describe: Any) -> Any:
        shown = describe(schema)
        keys = ("minItems", "maxItems") if "items" in shown else ("minimum", "maximum")
        return shown | dict(zip(keys, self, strict=True))


class Distinct(NamedTuple):
    """A list of texts, of which the empty and the repeated are dropped."""

    most: int

    def __get_pydantic_json_schema__(self, schema: Any, describe: Any) -> Any:
        return describe(schema) | {"maxItems": self.most}


class Text(NamedTuple):
    """A plain `str` is `Text(MAX_CONTENT, trimmed=False)`."""

    most: int
    required: bool = False
    trimmed: bool = True
    guard: Guard | None = None
    is_path: bool = False
    """A file's name may hold bytes that are not UTF-8."""
    narrows: bool = False
    """Empty stands for none, but only space is a mistake, and must not widen a call."""

    def check(self, field: str, text: str) -> str:
        if len(text) > self.most:
            raise ValidationError(
                f"{field} has {len(text):,} characters; the limit is {self.most:,}."
            )
        if found := re.search("\0", text) if self.is_path else _UNSTORABLE.search(text):
            what = "a NUL character" if found[0] == "\0" else "a lone surrogate (invalid Unicode)"
            raise ValidationError(f"{field} has {what} at position {found.start()}. Remove it.")
        if (self.required or (self.narrows and text)) and not text.strip():
            raise ValidationError(f"{field} is empty.")
        text = text.strip() if self.trimmed else text
        return self.guard(field, text) if self.guard and text else text

    def __get_pydantic_json_schema__(self, schema: Any, describe: Any) -> Any:
        return describe(schema) | {"maxLength": self.most}


def storable(field: str, text: str) -> str:
    """For free text that is kept beside memories, such as a reason."""
    from forelore.guards import secrets

    return secrets.screen(field, text)


def promptable(field: str, text: str) -> str:
    """For text that reaches prompts and has no review to wait in, such as a handoff."""
    from forelore.guards import injection

    if why := injection.objection(storable(field, text)):
        raise ValidationError(f"{field} {why}, so nothing was stored. Reword it as plain fact.")
    return text


def _name(field: str, text: str) -> str:
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ValidationError(f"{field} must be one line without control characters.")
    return storable(field, unicodedata.normalize("NFC", text))


NAME = Text(MAX_NAME, required=True, guard=_name)

Name = Annotated[str, NAME]
RepoName = Annotated[str, NAME._replace(required=False, narrows=True)]
"""Empty is none."""
Id = Annotated[str, Text(MAX_NAME, required=True)]
Filter = Annotated[str, Text(MAX_NAME, narrows=True)]
Label = Annotated[str, Text(MAX_NAME)]
Content = Annotated[str, Text(MAX_CONTENT, required=True)]
Reason = Annotated[str, Text(MAX_REASON, guard=storable)]
FilePath = Annotated[str, Text(MAX_PATH, trimmed=False, is_path=True)]
Files = Annotated[list[FilePath], Distinct(MOST_FILES)]
Fraction = Annotated[float, Between(0.0, 1.0)]
Budget = Annotated[int, Between(0, MAX_BUDGET)]
