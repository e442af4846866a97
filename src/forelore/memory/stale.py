"""Notes that their code has outgrown: listing them, and confirming those that still hold."""

import re
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore import git
from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.repositories import left_out, name_of, require_checkout
from forelore.access.scope import at_memory, fetch
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.git.checkout import Checkout
from forelore.git.revisions import Span
from forelore.limits import MAX_PATH, Between, Distinct, FilePath, Id, Name, Reason, RepoName, Text
from forelore.memory.anchors import (
    CodeNames,
    is_stale,
    location,
    make_anchors,
    open_checker,
    renew_anchors,
)
from forelore.memory.notes import anchors_of, notes_in
from forelore.memory.reversals import Recording
from forelore.memory.shared.folder import open_folder, warnings_in
from forelore.operation import operation
from forelore.records import Anchor, AnchorState, Memory
from forelore.store import anchors, memories
from forelore.text import shorten


class Culprit(TypedDict):
    id: str
    subject: str
    author: str
    time: float
    """The author's, as `git log` shows it."""


class StaleNote(TypedDict):
    memory: Memory
    diffs: dict[str, str]
    """By `path::symbol`, if asked for and the old code can still be had."""
    commits: dict[str, Culprit]
    """By `path::symbol`, the commit that outdated it, if diffs are asked for and it is known."""


class StaleNotes(TypedDict):
    notes: list[StaleNote]
    count: int
    """How many need a look; `notes` holds at most `limit` of them."""
    checked: int
    next_step: str
    warnings: list[str]
    """Why some notes were not checked."""


class Confirmed(TypedDict):
    id: str
    anchors: list[AnchorState]
    dropped: list[str]
    """Anchors whose code is gone."""
    receipt: Receipt


class Reanchor(Request[Receipt]):
    """Exchange some of a live memory's anchors, and leave the others as they are."""

    effect = "write"
    action: Literal["confirm", "link_symbol"]
    memory_id: Id
    place: Place
    remove: list[Anchor]
    add: list[Anchor]
    reason: Reason = ""

    def answer(self, ctx: Context) -> Receipt:
        from forelore.memory import drafts

        with ctx.db.write(at_memory(ctx, self.memory_id)), Recording(ctx.db) as recording:
            stored = fetch(ctx, self.memory_id, self.place)
            if self.place.repo and (repo := stored.memory["repo"]) not in (None, self.place.repo):
                raise ScopeError(f"{stored.id} is about the repository '{repo}'.")
            if (ended := stored.memory["valid_to"]) is not None and ended <= time.time():
                raise ValidationError(
                    f"{stored.id} is no longer live. Use the memory that replaced it."
                )
            before = anchors.of(ctx.db, [stored.id]).get(stored.id, [])
            kept = [anchor for anchor in before if anchor not in self.remove]
            anchors.put(ctx.db, stored.id, drafts.checked_anchors([*kept, *self.add]))
            memories.change(ctx.db, stored.id, {}, "anchors")
            receipt = receipts.record(
                ctx,
                self.action,
                stored.workspace_id,
                repo_id=stored.repo_id,
                targets=[stored.id],
                detail=self.reason,
            )
            return recording.keep(receipt, [stored.id])


@operation(
    "read", reads_files=True, words="outdated notes code changed anchors drift out of date review"
)
def stale(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    paths: Annotated[list[FilePath], Distinct(1_000)] | None = None,
    diff: bool = False,
    include_moved: bool = False,
    limit: Annotated[int, Between(1, 10_000)] = 50,
) -> StaleNotes:
    """List the notes whose code has changed or is gone, with a short diff if `diff` is set.

    Nothing is retired automatically. Settle each with `confirm`, `correct` or `retire`. `paths`
    narrows the list to some files or folders.
    """
    from forelore.code.anchors.patterns import covers

    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    wanted = [checkout.relative(path) for path in paths or ()]
    prefixes = tuple("" if path == "." else f"{path}/" for path in wanted) or ("",)
    notes = notes_in(ctx, checkout, place, despite_outage=True)
    with open_checker(ctx, checkout) as checker:
        ids = [
            memory_id
            for memory_id, anchors in notes.anchors.items()
            if any(
                (is_stale(state) or (include_moved and state["state"] == "moved"))
                and (
                    any(f"{each['path']}/".startswith(prefixes) for each in (anchor, state))
                    or any(covers(anchor, path) for path in wanted)
                )
                for anchor, state in zip(anchors, map(checker.check, anchors), strict=True)
            )
        ]
        memories = notes.checked(checker, ids)
        found = []
        for memory in memories[:limit]:
            pairs = zip(notes.anchors[memory["id"]], memory["anchors"], strict=True)
            diffs = {
                location(state): checker.diff(anchor, state) for anchor, state in pairs if diff
            }
            diffs = {place: text for place, text in diffs.items() if text}
            found.append(StaleNote(memory=memory, diffs=diffs, commits={}))
    if diff:
        _name_commits(checkout, found)
    step = "Still true: confirm. Partly true: correct. No longer true: retire." if found else ""
    return {
        "notes": found,
        "count": len(memories),
        "checked": len(notes.anchors),
        "next_step": step,
        "warnings": left_out(ctx, checkout) + warnings_in(ctx, checkout, tying=None),
    }


@operation(
    "write", reads_files=True, words="still true stale note re-anchor refresh accept code change"
)
def confirm(
    ctx: Context,
    memory_id: Annotated[str, Text(MAX_PATH, required=True)],
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    files: CodeNames | None = None,
    symbols: CodeNames | None = None,
    reason: Reason = "",
    undo: bool = False,
) -> Confirmed:
    """Say that a note is still true of the code as it is now, which makes it fresh again.

    Its anchors follow what has moved, and those whose code is gone are dropped. `files` and
    `symbols` add anchors, as for code that has taken the place of the old. For a shared note,
    give its path: one line of its file changes, and is to be committed. `undo` puts that file
    back; for a stored note, `undo` the receipt.
    """
    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    if path := _shared_note(ctx, checkout, memory_id):
        from forelore.memory.shared import changes

        added = make_anchors(ctx, checkout, "", files, symbols)
        if undo:
            now, gone = changes.put_back(ctx, checkout, path), list[str]()
        else:
            now, gone = changes.confirm(ctx, checkout, path, added)
        # Git is the record of it.
        unchained = Receipt(id="", operation="confirm", hash="")
        return {"id": path, "anchors": now, "dropped": gone, "receipt": unchained}
    if undo:
        raise ValidationError(f"{memory_id} is no shared note. Undo its confirmation's receipt.")
    old = anchors_of(ctx, memory_id)
    new = renew_anchors(ctx, checkout, old) + make_anchors(ctx, checkout, "", files, symbols)
    if not old and not new:
        raise NotFoundError(f"There is no memory {memory_id} with anchors. See: forelore stale")
    place = replace(place, repo=name_of(ctx, checkout), root=None)
    receipt = send(ctx, Reanchor("confirm", memory_id, place, old, new, reason))
    with open_checker(ctx, checkout) as checker:
        dropped = [location(anchor) for anchor in old if checker.check(anchor)["state"] == "gone"]
        states = {location(anchor): checker.check(anchor) for anchor in new}
    return {"id": memory_id, "anchors": [*states.values()], "dropped": dropped, "receipt": receipt}


def _name_commits(checkout: Checkout, notes: list[StaleNote]) -> None:
    """With one git process for all."""
    from forelore.guards.secrets import redact

    blamed = [
        (note, location(state), named[1])
        for note in notes
        for state in note["memory"]["anchors"]
        if (named := re.match(r"commit ([0-9a-f]{7})\b", state["detail"]))
    ]
    if not blamed:
        return
    asked = ("log", "--no-walk", "--ignore-missing", "-z", "--format=%H%n%at%n%aN%n%s")
    listed = git.text(checkout.root, *asked, *{short for *_, short in blamed}, "--") or ""
    known = {}
    for record in filter(None, listed.split("\0")):
        commit, moment, author, subject = record.split("\n", 3)
        subject = shorten(redact(subject), 200)
        known[commit[:7]] = Culprit(id=commit, subject=subject, author=author, time=float(moment))
    for note, place, short in blamed:
        if short in known:
            note["commits"][place] = known[short]


def _shared_note(ctx: Context, checkout: Checkout, given: str) -> str:
    """The file that an id or a path stands for, if any."""
    if "/" in given or "\\" in given:
        return checkout.relative(given)
    with open_folder(ctx, checkout) as folder:
        return folder.shared_from([given]) if folder else ""


def affected_by(
    ctx: Context,
    checkout: Checkout,
    place: Place,
    span: Span,
    paths: Collection[str],
    renames: Mapping[str, str],
) -> list[Memory]:
    """The memories that a change to `paths` may have made untrue, with the anchors that it hit.

    Give both names of a renamed file, and in `renames` the new name by the old one. Code that only
    moved makes nothing untrue.
    """
    notes = notes_in(ctx, checkout, place, near=list(paths), before=span.before)
    if not notes.anchors:
        return []
    from forelore.code.anchors.effects import Effects

    with open_checker(ctx, checkout) as checker:
        change = Effects(checker, span, paths, renames)
        effects = {
            memory_id: [state for state in map(change.effect, anchors) if state and is_stale(state)]
            for memory_id, anchors in notes.anchors.items()
        }
        memories = notes.checked(
            checker, [memory_id for memory_id in effects if effects[memory_id]]
        )
    for memory in memories:
        memory["anchors"] = effects[memory["id"]]
    return memories
