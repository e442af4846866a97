"""Which files of a checkout are notes, and telling quickly that it has none."""

import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from forelore.context import Context
from forelore.git import cache, files
from forelore.git.checkout import Checkout, git_dirs
from forelore.git.ignore import IGNORE_FILE, NOTES_FOLDER, IgnoreRules

MAX_NOTES = 5_000

_SUFFIXES = (".md", ".markdown", ".txt")


def may_have_notes(ctx: Context, checkout: Checkout) -> bool:
    """Once the last note is deleted, the cache tells that there were some."""
    if files.WorkTree(checkout.root).is_folder(NOTES_FOLDER) or _is_sparse(checkout):
        return True
    return any(cache.folder_of(checkout, ctx.settings.cache_dir).glob("notes-*.db"))


def note_files(checkout: Checkout) -> Iterator[tuple[str, bytes, float]]:
    """Each with its content and the time when it was saved. No link is followed."""
    from forelore.memory.shared.format import MAX_BYTES

    root, tree = checkout.root, files.WorkTree(checkout.root)
    rules = IgnoreRules(root, IGNORE_FILE)

    def is_note(path: str) -> bool:
        name = path.rpartition("/")[2].lower()
        is_named = name.endswith(_SUFFIXES) and not name.startswith((".", "readme."))
        return is_named and path.isprintable() and not rules.ignores(path)

    walk = files.walk(root, NOTES_FOLDER, lambda *_: False) if tree.is_folder(NOTES_FOLDER) else ()
    here = set(filter(is_note, (entry.path for entry in islice(walk, 10 * MAX_NOTES))))
    away: dict[str, bytes | None] = {}
    if _is_sparse(checkout):
        from forelore.git.presence import Presence

        outside = Presence(root, checkout).outside - here
        paths = [path for path in outside if path.startswith(f"{NOTES_FOLDER}/") and is_note(path)]
        away = dict(zip(paths, files.read_objects(checkout, [f":{p}" for p in paths]), strict=True))
    for path in sorted({*here, *away})[: MAX_NOTES + 1]:
        if data := away.get(path):
            yield path, data, 0.0
        elif (status := tree.status(path)) and stat.S_ISREG(status.st_mode):
            with suppress(OSError), (root / path).open("rb") as file:
                yield path, file.read(min(status.st_size, MAX_BYTES) + 1), status.st_mtime


def _is_sparse(checkout: Checkout) -> bool:
    own = git_dirs(checkout.root)[0] if checkout.common_dir else None
    return own is not None and (own / "info" / "sparse-checkout").exists()
