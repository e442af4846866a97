"""Notes that their code has outgrown: listing them, and confirming those that still hold."""

from collections.abc import Iterable, Mapping

from typing_extensions import TypedDict

from forelore.access import repositories
from forelore.access.receipts import Receipt
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.git.checkout import Checkout
from forelore.memory.anchors import (
    anchors_of,
    change_anchors,
    is_stale,
    make_anchors,
    open_checker,
    place,
    renew_anchors,
)
from forelore.memory.notes import notes_in
from forelore.operation import operation
from forelore.records import AnchorState, Memory
from forelore.text import MAX_NAME, check_range, check_text, check_texts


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


class Confirmed(TypedDict):
    id: str
    anchors: list[AnchorState]
    dropped: list[str]
    """Anchors whose code is gone."""
    receipt: Receipt


def require_checkout(ctx: Context, repo: str | None, repo_root: str | None) -> Checkout:
    if checkout := repositories.checkout_of(ctx, repo, repo_root):
        return checkout
    if repo:
        raise NotFoundError(f"No checkout of '{repo}' is known on this machine. Give repo_root.")
    raise ValidationError("Give repo_root, the folder that holds the code.")


@operation("read", local=True, words="outdated notes code changed anchors drift out of date review")
def stale(
    ctx: Context,
    *,
    repo_root: str | None = None,
    repo: str | None = None,
    workspace: str | None = None,
    paths: list[str] | None = None,
    diff: bool = False,
    include_moved: bool = False,
    limit: int = 50,
) -> StaleNotes:
    """List the notes whose code has changed or is gone, with a short diff if `diff` is set.

    Nothing is retired automatically. Settle each with `confirm`, `correct` or `retire`. `paths`
    narrows the list to some files or folders.
    """
    from forelore.code.anchors.patterns import covers

    check_range("limit", limit, 1, 10_000)
    checkout = require_checkout(ctx, repo, repo_root)
    wanted = [checkout.relative(path) for path in check_texts("paths", paths or [], 1_000, 4096)]
    prefixes = tuple("" if path == "." else f"{path}/" for path in wanted) or ("",)
    notes = notes_in(ctx, checkout, workspace)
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
            diffs = {place(state): checker.diff(anchor, state) for anchor, state in pairs if diff}
            found.append(StaleNote(memory=memory, diffs={k: v for k, v in diffs.items() if v}))
    step = "Still true: confirm. Partly true: correct. No longer true: retire." if found else ""
    return {
        "notes": found,
        "count": len(memories),
        "checked": len(notes.anchors),
        "next_step": step,
    }


@operation("write", local=True, words="still true stale note re-anchor refresh accept code change")
def confirm(
    ctx: Context,
    memory_id: str,
    *,
    repo_root: str | None = None,
    repo: str | None = None,
    workspace: str | None = None,
    files: list[str] | None = None,
    symbols: list[str] | None = None,
    reason: str = "",
) -> Confirmed:
    """Say that a note is still true of the code as it is now, which makes it fresh again.

    Its anchors follow what has moved, and those whose code is gone are dropped. `files` and
    `symbols` add anchors, as for code that has taken the place of the old.
    """
    memory_id = check_text("memory_id", memory_id, MAX_NAME, required=True)
    checkout = require_checkout(ctx, repo, repo_root)
    old = anchors_of(ctx, [memory_id])["anchors"].get(memory_id, [])
    new = renew_anchors(ctx, checkout, old) + make_anchors(ctx, checkout, "", files, symbols)
    if not old and not new:
        raise NotFoundError(f"There is no memory {memory_id} with anchors. See: forelore stale")
    name = repositories.name_of(ctx, checkout)
    receipt = change_anchors(ctx, memory_id, "confirm", old, new, workspace, name, reason)[
        "receipt"
    ]
    with open_checker(ctx, checkout) as checker:
        dropped = [place(anchor) for anchor in old if checker.check(anchor)["state"] == "gone"]
        states = {place(anchor): checker.check(anchor) for anchor in new}
    return {"id": memory_id, "anchors": [*states.values()], "dropped": dropped, "receipt": receipt}


def affected_by(
    ctx: Context,
    checkout: Checkout,
    paths: Iterable[str],
    *,
    before: str = "HEAD",
    after: str | None = None,
    renames: Mapping[str, str] | None = None,
    workspace: str | None = None,
) -> list[Memory]:
    """The memories that a change to `paths` may have made untrue, with the anchors that it hit.

    `after` is a commit, `""` for what is staged, or `None` for the work tree. Give both names of
    a renamed file, and in `renames` the new name by the old one. Code that only moved makes
    nothing untrue.
    """
    notes = notes_in(ctx, checkout, workspace)
    if not notes.anchors:
        return []
    from forelore.code.anchors.effects import Change

    with open_checker(ctx, checkout) as checker:
        change = Change(checker, paths, before, after, renames or {})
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
