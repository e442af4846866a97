"""Choosing the files of a folder, and feeding them to a run."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from forelore.documents import formats
from forelore.documents.passages import Parsed, Passage, cut, storable
from forelore.documents.run import FileStatus, Run
from forelore.errors import UnavailableError, ValidationError
from forelore.git import files
from forelore.git.checkout import find_checkout
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.git.presence import UNMERGED, Presence
from forelore.guards import secrets
from forelore.memory.drafts import MAX_KEYWORDS, Draft

Refine = Callable[[str, Parsed, list[Passage], list[Draft]], object]
"""Sees each file's name, structure, passages and drafts, and may change the drafts."""

# What agent hosts load by themselves.
_RULES = re.compile(
    r"(?:^|/)(?:(?:claude|agents?|gemini)(?:\.local|\.override)?\.md"
    r"|\.(?:cursor|windsurf|cline)rules(?:/.+)?|\.(?:cursor|claude|windsurf)/rules/.+"
    r"|\.github/(?:copilot-instructions\.md|instructions/.+))$",
    re.IGNORECASE,
)

MAX_FILES = 200_000

_CLUTTER = ("__MACOSX", "package-lock.json")
_ERASED = (
    "It was not read again, since a passage of it may have been erased and would come back. "
    "To import it, take out any such text and save the file."
)


class FoundFile(NamedTuple):
    name: str
    """The path from the root, with forward slashes."""
    problem: str = ""


def is_rules(name: str) -> bool:
    # A page of the docs that is called agents.md is about agents, not for them.
    base = name.rpartition("/")[2]
    return bool(_RULES.search(name)) and not (
        re.match("claude|agent|gemini", base) and "/." not in f"/{name}"
    )


def feed(
    run: Run,
    root: Path,
    chosen: Sequence[FoundFile],
    encoding: str = "",
    refine: Refine | None = None,
) -> None:
    unmerged = Presence(root, find_checkout(root)).unmerged
    for done, found in enumerate(chosen):
        run.watch.step(done, len(chosen), found.name)
        if run.cancelled:
            return
        kind = formats.format_of(found.name)
        if problem := found.problem or (kind and objection(root, found.name)):
            run.report_file(found.name, "failed", problem)
        elif found.name in unmerged:
            run.report_file(found.name, "skipped", _kept(UNMERGED))
        elif not kind:
            run.report_file(found.name, "skipped", "Its type is not supported.")
        else:
            _feed_file(run, root, found.name, kind, encoding, refine)
    run.flush()
    run.watch.step(len(chosen), len(chosen), "")


def settle(run: Run, root: Path, start: Path, *, retire: bool) -> None:
    """Deal with the documents under `start` that are now ignored, or no longer on the disk."""
    prefix = "" if start == root else f"{start.relative_to(root).as_posix()}/"
    # A name that had to be changed for storing cannot be looked up.
    known = [p for p in sorted(run.known) if "\ufffd" not in p and secrets.REDACTED not in p]
    rules, presence = IgnoreRules(root, IGNORE_FILE), Presence(root, find_checkout(root))
    ignored, gone = [], []
    for path in (path for path in known if path.startswith(prefix)):
        if rules.ignores(path):
            ignored.append(path)
        elif os.path.lexists(root / path):
            continue
        elif doubt := presence.unavailable(path) or presence.may_return(path, known):
            run.report_file(path, "skipped", _kept(doubt))
        else:
            gone.append(path)
    run.missing(ignored, retire=True, cause=f"It is listed in {IGNORE_FILE}.")
    run.missing(gone, retire=retire)


def drafts_of(name: str, parsed: Parsed, passages: list[Passage]) -> list[Draft]:
    title = parsed.title or PurePosixPath(name).stem
    words = dict.fromkeys(storable(word)[:128] for word in (*parsed.aliases, *parsed.tags))
    return [
        {
            "content": passage.text,
            "title": passage.title(title),
            "citation": passage.citation(name),
            "keywords": list(words)[:MAX_KEYWORDS],
            "kind": "rules" if is_rules(name) else "document",
            "metadata": {"path": storable(name), "reading": formats.READING},
        }
        for passage in passages
    ]


def walk(root: Path, start: Path) -> list[FoundFile]:
    """The files to import from under `start`: a folder's own by name, and then its folders'."""
    name = "" if start == root else start.relative_to(root).as_posix()
    if name and IgnoreRules(root, IGNORE_FILE).ignores(name, is_folder=start.is_dir()):
        raise ValidationError(f"{name} is listed in {IGNORE_FILE}, so it is not imported.")
    if not start.is_dir():
        return [FoundFile(name)]
    ignored = files.ignored(root, name, (".gitignore", IGNORE_FILE))

    def leave_out(path: str, is_folder: bool) -> bool:
        base = path.rpartition("/")[2]
        return base.startswith((".", "~$")) or base in _CLUTTER or ignored(path, is_folder)

    found = []
    entries = files.at_most(MAX_FILES, files.walk(root, name, leave_out), start)
    for path, is_link, unreadable in entries:
        if unreadable:
            found.append(FoundFile(path, f"The folder cannot be read: {unreadable}."))
        elif not is_link:
            found.append(FoundFile(path))
        elif not _leads_within(root / path, start):
            found.append(
                FoundFile(path, objection(root, path) or "It is a link out of the folder.")
            )
    return sorted(found, key=lambda one: _order(one.name))


def objection(root: Path, name: str) -> str:
    """Why a file may not be opened, or nothing."""
    try:
        target = (root / name).resolve(strict=True)
        if not target.is_relative_to(root):
            return "It is a link out of the imported folder."
        return "" if stat.S_ISREG(target.stat().st_mode) else "It is not a regular file."
    except (OSError, RuntimeError):
        return "It is gone, or is a link to nothing."


def _kept(doubt: str) -> str:
    return f"{doubt.capitalize()}, so what was learned from it stays as it is."


def _feed_file(
    run: Run, root: Path, name: str, kind: str, encoding: str, refine: Refine | None
) -> None:
    stamp = _stamp(root / name, kind) if kind in formats.SLOW else ""
    if stamp and _is_as_read(run, root, name, stamp):
        return run.report_file(name, "unchanged")
    if _would_undo_erasure(run, root, name):
        return run.report_file(name, "unchanged", _ERASED)
    if run.options.dry_run and kind in ("picture", "speech"):
        status: FileStatus = "updated" if name in run.known else "imported"
        return run.report_file(name, status, "Its text is only recognised in the import itself.")
    try:
        parsed = formats.read(root / name, kind, run.ctx.settings, encoding)
        passages = cut(parsed.sections)
    except (UnavailableError, ValidationError) as error:
        failed = isinstance(error, ValidationError)
        return run.report_file(name, "failed" if failed else "skipped", str(error))
    drafts = drafts_of(name, parsed, passages)
    if stamp and not parsed.warning:
        for draft in drafts:
            draft["metadata"] = (draft["metadata"] or {}) | {"stamp": stamp}
    if refine:
        refine(name, parsed, passages, drafts)
    if not drafts and parsed.warning:
        return run.report_file(name, "failed" if name in run.known else "skipped", parsed.warning)
    if not drafts and not (name in run.known and run.options.confirmed):
        return run.report_file(name, "skipped", "It holds no text.")
    run.add(name, drafts, parsed.warning, (at for at, p in enumerate(passages) if p.redacted))
    # What took long to read should not be lost if the run is killed.
    return run.flush() if stamp else None


def _is_as_read(run: Run, root: Path, name: str, stamp: str) -> bool:
    """What an earlier reader saw is read again, unless that takes OCR."""
    known = run.known.get(name, "")
    if known == stamp or known.split("-")[:2] != stamp.split("-")[:2]:
        return known == stamp
    try:
        return bool(formats.read(root / name, "pdf", run.ctx.settings, ocr=False).warning)
    except (UnavailableError, ValidationError):
        return True


def _would_undo_erasure(run: Run, root: Path, name: str) -> bool:
    """Nothing tells an erased passage of the first release from the rest of its file. But while
    the file is as it was then, it has nothing new to give."""
    for hole in run.holes:
        before, after = hole["before"], hole["after"]
        if name in run.known:
            is_there = name == (after if hole["is_in_after"] else before)
        else:
            is_there = _order(before) <= _order(name) and (
                not after or _order(name) <= _order(after)
            )
        with suppress(OSError):
            status = (root / name).stat() if is_there else None
            # A file that was copied here since keeps its old time of change.
            arrived = 0 if not status or name in run.known else status.st_ctime
            if status and max(status.st_mtime, arrived) <= hole["made_at"]:
                return True
    return False


def _order(name: str) -> tuple[list[str], str]:
    return name.split("/")[:-1], name


def _stamp(path: Path, kind: str) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}" + f"-{formats.READING}" * (kind == "pdf")


def _leads_within(link: Path, folder: Path) -> bool:
    """What such a link leads to is imported under its own name."""
    return Path(os.path.realpath(link)).is_relative_to(folder) and link.exists()
