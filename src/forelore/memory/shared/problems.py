"""What is wrong with a note, in words that are safe to show to an agent."""

import re
from collections.abc import Iterable

from typing_extensions import TypedDict

from forelore.git.ignore import NOTES_FOLDER


class Problem(TypedDict):
    path: str
    line: int
    message: str


def described(problem: Problem) -> str:
    """For an agent too, who must not be given in a file's name what it is not in its text."""
    from forelore.guards import injection

    is_order = injection.objection(re.sub(r"[-_/.]", " ", problem["path"]))
    path = f"{NOTES_FOLDER}/…" if is_order else problem["path"]
    return f"{path}:{problem['line']}: {problem['message']}"


def misplaced(paths: Iterable[str]) -> list[Problem]:
    """Those that a package of a monorepo keeps in a folder of its own."""
    why = f"only {NOTES_FOLDER} at the root of the repository is read. Move it there"
    return [left_out(path, 1, why) for path in paths if f"/{NOTES_FOLDER}/" in path]


def outdated(path: str) -> str:
    """For when the memory that a note was shared from has changed. Empty without a path."""
    return path and f"Agents are still told its shared note. Edit or delete {path}"


def left_out(path: str, line: int, why: str) -> Problem:
    return problem_at(path, line, f"this note is left out, since {why}")


def problem_at(path: str, line: int, message: str) -> Problem:
    """A message may repeat a word of the file."""
    from forelore.guards import injection, secrets

    said = secrets.redact(" ".join(message.split()))
    said = "this line cannot be used" if injection.objection(said) else said
    return Problem(path=path, line=line, message=said + "." * (not said.endswith("?")))
