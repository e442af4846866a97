"""Notes that their code has outgrown: listing them, and confirming those that still hold."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from typing_extensions import TypedDict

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
from forelore.memory.shared.folder import open_folder, warnings_in
from forelore.operation import operation
from forelore.records import Anchor, AnchorState, Memory
from forelore.store import anchors, memories


class StaleNote(TypedDict):
    memory: Memory
    diffs: dict[str, str]
    """By `path::symbol`, if asked for and the old code can still be had."""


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

        with ctx.db.write(at_memory(ctx, self.memory_id)):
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
            return receipts.record(
                ctx,
                self.action,
                stored.workspace_id,
                repo_id=stored.repo_id,
                targets=[stored.id],
                detail=self.reason,
            )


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
            found.append(StaleNote(memory=memory, diffs={k: v for k, v in diffs.items() if v}))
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
) -> Confirmed:
    """Say that a note is still true of the code as it is now, which makes it fresh again.

    Its anchors follow what has moved, and those whose code is gone are dropped. `files` and
    `symbols` add anchors, as for code that has taken the place of the old. For a shared note,
    give its path: one line of its file changes, and is to be committed.
    """
    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    if path := _shared_note(ctx, checkout, memory_id):
        from forelore.memory.shared import changes

        added = make_anchors(ctx, checkout, "", files, symbols)
        now, gone = changes.confirm(ctx, checkout, path, added)
        # Git is the record of it.
        unchained = Receipt(id="", operation="confirm", hash="")
        return {"id": path, "anchors": now, "dropped": gone, "receipt": unchained}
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
