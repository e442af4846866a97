"""Reading a project's past sessions from the hosts' own files, as if hooks had captured them."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

from forelore.access.lines import ANY_LINE, Line
from forelore.access.place import Place
from forelore.access.repositories import require_checkout
from forelore.adapters import transcripts
from forelore.adapters.transcripts import Source, Turn
from forelore.capture import projects
from forelore.capture.recorder import Recorder
from forelore.context import Context
from forelore.errors import ForeloreError, StoreError, ValidationError
from forelore.git.checkout import Checkout, worktrees
from forelore.git.identity import storable
from forelore.git.projects import package_of
from forelore.store.captured import erasure, lessons, origins
from forelore.store.captured.origins import Project
from forelore.text import session_key

Progress = Callable[[int, int], bool]
"""Called with the files done and their total. It stops the reading by returning false."""

_NOTES = "notes:"
_LONGEST_TURN = 3_600


class Past(TypedDict):
    sessions: int
    exchanges: int
    notes: int
    rules: list[str]
    skipped_rows: int
    """Of shapes that this release does not know."""
    unreadable: list[str]
    left: int
    """Files that are still to be read."""


def unread(ctx: Context, place: Place) -> list[Source]:
    """The files that are new or have changed. None while capture is off there."""
    checkout, own = require_checkout(ctx, place), projects.required(ctx, place)
    if projects.is_off(ctx) or (own and origins.paused_since(own)):
        return []
    known = origins.stamps(own.db) if own else {}
    found = transcripts.find(_roots(checkout))
    return [one for one in found if known.get(storable(one.path)) != _stamp(one.path)]


def read(ctx: Context, place: Place, sources: list[Source], progress: Progress) -> Past:
    """Each turn is committed by itself and only once, so it can be stopped and run again."""
    checkout, own = require_checkout(ctx, place), projects.required(ctx, place, create=True)
    if not own:
        raise ValidationError("A store in memory keeps no sessions.")
    past = Past(
        sessions=0, exchanges=0, notes=0, rules=[], skipped_rows=0, unreadable=[], left=len(sources)
    )
    before = {rule.id for rule in lessons.rules(own)}
    for done, source in enumerate(sources):
        if not progress(done, len(sources)):
            break
        stamp = _stamp(source.path)
        try:
            if source.kind == "memory":
                past["notes"] += _read_notes(own, source)
            elif not _read_session(own, checkout, source, past):
                stamp = ""
        except ForeloreError as error:
            if isinstance(error, StoreError):
                raise
            past["unreadable"].append(str(error))
        else:
            origins.stamp(own.db, storable(source.path), stamp)
        past["left"] -= 1
    _drop_deleted_notes(own)
    past["rules"] = [rule.text for rule in lessons.rules(own) if rule.id not in before]
    return past


def _read_session(own: Project, checkout: Checkout, source: Source, past: Past) -> bool:
    """False if its last turn may still be going on."""
    found, roots = transcripts.read(source), _roots(checkout)
    key, turns = session_key(found.session), found.turns
    is_over = not turns or bool(turns[-1].answer) or turns[-1].at < time.time() - _LONGEST_TURN
    recorder, line, count, at = Recorder(own, source.host, key, live=False), ANY_LINE, 0, 0.0
    for turn in turns if is_over else turns[:-1]:
        # A turn is known by its time, which two may share.
        line, at = _line(checkout, roots, turn, line), max(turn.at, at + 0.001)
        with own.db.write():
            if recorder.has_seen(at, turn.prompt):
                recorder.overhear(turn.prompt)
                continue
            recorder.prompt(at, line, turn.prompt)
            recorder.touched(at, line, dict.fromkeys(_relative(roots, turn.read), False))
            recorder.answer(at, line, turn.answer, set(_relative(roots, turn.edited)), ended_at=at)
        count += 1
    if found.summary and count and not origins.has_gap(own, key, turns[0].at, found.summary_at):
        recorder.summary(found.summary_at, line, found.summary)
    past["sessions"] += bool(count)
    past["exchanges"] += count
    past["skipped_rows"] += found.skipped
    return is_over


def _read_notes(own: Project, source: Source) -> int:
    key = f"{_NOTES}{storable(source.path)}"
    return Recorder(own, source.host, key, live=False).notes(transcripts.notes(source))


def _drop_deleted_notes(own: Project) -> None:
    for key in erasure.sessions(own):
        if key.startswith(_NOTES) and not Path(key.removeprefix(_NOTES)).exists():
            Recorder(own, "", key, live=False).notes([])


def _roots(checkout: Checkout) -> list[Path]:
    """The innermost first, since worktrees are often made inside the main one."""
    common = checkout.common_dir
    main = [common.parent] if common and common.name == ".git" else []
    trees = {checkout.root, *main, *(worktrees(common) if common else ())}
    return sorted(trees, key=lambda root: -len(root.parts))


def _relative(roots: list[Path], paths: tuple[str, ...]) -> list[str]:
    held = (
        (path, next((r for r in roots if r in path.parents), None)) for path in map(Path, paths)
    )
    return [path.relative_to(root).as_posix() for path, root in held if root]


def _line(checkout: Checkout, roots: list[Path], turn: Turn, last: Line) -> Line:
    folder = Path(turn.cwd)
    root = next((one for one in roots if folder.is_relative_to(one)), None)
    if not (root and checkout.common_dir and turn.branch):
        return last
    branch = "" if turn.branch == "HEAD" else turn.branch
    return Line(storable(branch), storable(root), storable(package_of(root, folder)))


def _stamp(path: Path) -> str:
    with suppress(OSError):
        # A host's memory is a folder, whose own time does not show that a note has changed.
        files = [one.stat() for one in path.rglob("*")] if path.is_dir() else [path.stat()]
        latest = max((one.st_mtime_ns for one in files), default=0)
        return f"{len(files)} {sum(one.st_size for one in files)} {latest}"
    return ""
