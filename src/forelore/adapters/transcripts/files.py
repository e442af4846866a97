"""What the readers share: whose a folder is, and a file of JSON rows as a stream."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forelore.adapters.adapter import Payload, listed, text
from forelore.adapters.transcripts.records import Conversation
from forelore.errors import ValidationError
from forelore.text import parse_time

LONGEST_ROW = 32_000_000
"""In bytes. A prompt's row also holds the images that were pasted into it."""
_HEAD_ROWS = 200


class Roots:
    def __init__(self, folders: Sequence[Path]) -> None:
        absolute = [folder.absolute() for folder in folders]
        self.spellings = {*absolute, *(Path(os.path.realpath(folder)) for folder in absolute)}

    def hold(self, folder: str) -> bool:
        if "\0" in folder or not Path(folder).is_absolute():
            return False
        real = Path(os.path.realpath(folder))
        # A repository that lies inside the project is another project.
        nearest = (
            one for one in (real, *real.parents) if one in self.spellings or _is_checkout(one)
        )
        return next(nearest, None) in self.spellings


def _is_checkout(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def rows(path: Path, conversation: Conversation) -> Iterator[Payload]:
    with path.open("rb") as file:
        while line := file.readline(LONGEST_ROW):
            if len(line) == LONGEST_ROW and not line.endswith(b"\n"):
                while (rest := file.readline(LONGEST_ROW // 32)) and not rest.endswith(b"\n"):
                    pass
                # It may have been a prompt, whose answer is not the last one's.
                conversation.settle()
                conversation.skipped += 1
            elif (row := parsed(line)) is not None:
                yield row
            elif line.strip():
                conversation.skipped += 1


def parsed(data: bytes) -> Payload | None:
    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(data.decode("utf-8-sig", "replace")), dict):
            return row
    return None


def header(path: Path, field: str) -> Payload:
    """The first row with this field. A file that cannot be read is nobody's, and has none."""
    with suppress(OSError):
        if path.is_file():
            head = islice(rows(path, Conversation()), _HEAD_ROWS)
            return next((row for row in head if row.get(field)), {})
    return {}


def time_of(row: Payload, field: str = "timestamp") -> float:
    with suppress(ValidationError):
        return parse_time(field, text(row, field)) or 0.0
    return 0.0


def objects(value: object) -> list[Payload]:
    return [item for item in listed(value) if isinstance(item, dict)]


def words_in(content: object) -> str:
    """The text of a message, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (text(part, "text") for part in objects(content))))
