"""Importing the notes in an Engram database."""

import hashlib
from pathlib import Path

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, named
from forelore.access.scope import DEFAULT_WORKSPACE
from forelore.admin.repositories import get_workspace_routing
from forelore.compat.databases import Migration, Row, migrate, opened, plain_memory
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.guards import injection
from forelore.memory.anchors import make_anchors
from forelore.records import Anchor
from forelore.store import marks
from forelore.text import id_at, new_id, parse_time

ORIGINAL_ID = marks.ENGRAM_ID


def import_engram(
    ctx: Context,
    path: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    dry_run: bool = True,
) -> Migration:
    """Import Engram's notes, from a repository or its `.engram/engram.db`, anchored to their files.

    `repo` or `repo_root` says whose they are, for a database that has been copied elsewhere.
    """
    file = ctx.path(path)
    file = next(
        (
            found
            for found in (file / ".engram" / "engram.db", file / "engram.db")
            if found.is_file()
        ),
        file,
    )
    if file.parent.name == ".engram":
        repo_root = str(file.parent.parent)
    with opened(file) as source:
        if not {"file_path", "content"} <= source.columns("memories"):
            raise ValidationError(f"{file} is not an Engram database.")
        notes = list(source.rows("memories"))
    name = named(ctx, Place(repo=repo, root=repo_root), register=not dry_run).repo
    routed = get_workspace_routing(ctx, name)["workspace"] if ctx.has_store else None
    place = {
        "workspace": workspace or routed or DEFAULT_WORKSPACE,
        "repo": name and {"id": new_id("repo"), "name": name, "remotes": []},
        "scope": "repo" if name else "workspace",
    }
    checkout = None if dry_run else checkout_of(ctx, Place(repo=name, root=repo_root))
    return migrate(
        ctx, file, (_memory(ctx, checkout, note, place) for note in notes), dry_run=dry_run
    )


def lenient_anchors(
    ctx: Context, checkout: Checkout | None, path: str, symbol: str
) -> list[Anchor]:
    """Engram checks neither paths nor symbols, so one that is not found is kept as it was given."""
    if checkout:
        try:
            path = checkout.relative(path)
            made = make_anchors(ctx, checkout, "", [path], [symbol] if symbol else [])
            return [anchor for anchor in made if anchor["symbol"]] or made
        except ValidationError:
            pass
    return [{"path": Path(path).as_posix(), "symbol": symbol, "baseline": {}}]


def _memory(ctx: Context, checkout: Checkout | None, note: Row, place: Row) -> Row:
    try:
        written = parse_time("created_at", note.get("created_at")) or 0.0
    except ValidationError:
        written = 0.0
    path, content = str(note["file_path"]), str(note["content"]).strip()
    # The same on every run, and made without the text, of which an erasure must leave no digest.
    identity = ascii(
        (note["id"], path, place["workspace"], place["repo"] and place["repo"]["name"])
    )
    objection = injection.objection(content)
    return (
        plain_memory(written)
        | place
        | {
            "id": id_at("mem", written, hashlib.sha256(identity.encode()).digest()),
            "content": content,
            "metadata": {ORIGINAL_ID: note["id"]},
            "anchors": lenient_anchors(ctx, checkout, path, note.get("symbol_name", "")),
            "review_state": "quarantined" if objection else "approved",
            "review_reason": objection,
        }
    )
