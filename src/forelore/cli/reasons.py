"""The side of `why` that is about code."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from forelore.cli.place import in_checkout
from forelore.cli.terminal import bold, dim, one_line
from forelore.errors import ForeloreError, NotFoundError
from forelore.limits import MAX_PATH
from forelore.recall.budget import doubts
from forelore.text import counted, day

if TYPE_CHECKING:
    from forelore.graph.reasons import CodeReasons, LineCommit

_NAME = re.compile(r"(?!mem_)[^\W\d][\w$]*(?:(?:\.|::|#)[\w$]+)*(?:\(\))?")
_REASON = 400


class Reading(NamedTuple):
    """A query, taken as the name of some code."""

    code: "CodeReasons | None" = None
    remark: str = ""
    is_certain: bool = False
    """Whether it names a file, and so cannot be a question."""


def as_code(query: str, limit: int, options: dict[str, Any]) -> Reading:
    from forelore.code.grammars import language_of
    from forelore.graph.reasons import why_code
    from forelore.graph.spots import split_target

    if len(query) > MAX_PATH or options["valid_at"] or options["known_at"]:
        return Reading()
    given, rest = split_target(query)
    if not (given or _NAME.fullmatch(rest)):
        return Reading()
    repo, file = options["repo"], _file(given) if given and not options["repo"] else None
    target, root = (f"{file}{rest}", str(file.parent)) if file else (query, None)
    asked = {"workspace": options["workspace"], "limit": limit}
    try:
        return Reading(
            in_checkout(why_code, target, repo=repo, root=root, **asked), "", bool(given)
        )
    except NotFoundError as error:
        if file:
            raise
        # `localhost:8080` is a question, as is any word that no code bears.
        return Reading(remark=str(error) if language_of(given) and " " not in given else "")
    except ForeloreError as error:
        if file or (language_of(given) and " " not in given):
            raise
        return Reading(remark="" if given else str(error))


def _file(given: str) -> Path | None:
    try:
        file = Path.cwd() / given
        return file if file.is_file() else None
    except (OSError, ValueError):
        return None


def code_lines(found: "CodeReasons") -> Iterator[str]:
    lines = "-".join(map(str, sorted({found["line"], found["end_line"]})))
    symbols = ", ".join(found["symbols"][:3])
    yield f"{bold(one_line(found['path'], 300) + ':' + lines)}  {one_line(symbols)}".rstrip()
    kinds = [
        counted(found["fixes"], "fix", "fixes") if found["fixes"] else "",
        counted(found["reverts"], "revert") if found["reverts"] else "",
    ]
    if found["changes"] > 1:
        among = f", with {' and '.join(filter(None, kinds))}" if any(kinds) else ""
        yield f"Changed in {found['changes']} commits{among}."
    if found["uncommitted"]:
        replaced = " This is the history of what was there." if found["commits"] else ""
        yield f"{counted(found['uncommitted'], 'line')} not committed yet.{replaced}"
    for commit in found["commits"]:
        yield from ("", *_commit(commit))
    if more := found["changes"] - len(found["commits"]):
        yield dim(f"\nand {more} more (-k {min(found['changes'], 50)})")
    yield from [bold("\nNotes")] if found["notes"] else []
    for note in found["notes"]:
        origin = dim(f"({day(note['valid_from'])}, {note['id']})")
        yield f'  "{one_line(note["content"], _REASON)}" {origin}'
        yield from (f"    {click.style(one_line(one, 300), fg='yellow')}" for one in doubts(note))
    yield from [bold("\nDecisions")] if found["decisions"] else []
    for decision in found["decisions"]:
        yield f"  {one_line(decision['citation'], 300)}"
        yield from _wrapped(decision["text"])
    yield from (click.style(f"\n{warning}", fg="yellow") for warning in found["warnings"])


def _commit(commit: "LineCommit") -> Iterator[str]:
    part = [
        commit["kind"],
        f"wrote {counted(commit['lines'], 'line')}" if commit["lines"] else "since replaced",
        f"reverted by {commit['reverted_by'][:8]}" if commit["reverted_by"] else "",
    ]
    said = f"{commit['commit'][:8]} {commit['date']}  {one_line(commit['subject'], 120)}"
    yield f"{said}  {dim('(' + ', '.join(filter(None, part)) + ')')}"
    yield from _wrapped(commit["reason"])


def _wrapped(text: str) -> list[str]:
    """Whole sentences, if one ends in time."""
    text = one_line(text, 2 * _REASON)
    if len(text) > _REASON:
        end = text.rfind(". ", _REASON // 3, _REASON)
        text = f"{text[: end + 1]} …" if end > 0 else one_line(text, _REASON)
    return textwrap.wrap(
        text,
        100,
        initial_indent="    ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
