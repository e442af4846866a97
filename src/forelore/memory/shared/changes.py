"""Writing a note's file, and confirming one. Nothing else here writes into a work tree."""

import os
import re
import time
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from forelore import atomic
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.git.checkout import Checkout
from forelore.git.files import WorkTree, blob_id
from forelore.git.ignore import NOTES_FOLDER
from forelore.memory.anchors import location, open_checker
from forelore.memory.shared.folder import Entry, open_folder
from forelore.memory.shared.format import edited
from forelore.memory.shared.problems import described
from forelore.records import Anchor, AnchorState
from forelore.text import day

_NAME_BYTES = 48
_READABLE = 0o644


def path_for(text: str, source: str) -> str:
    """Its first words, and then the random end of its id, so that two branches never take one."""
    plain = unicodedata.normalize("NFKD", text[:500].lower().replace("'", "").replace("’", ""))
    plain = unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", plain))
    words = "-".join(re.findall(r"[^\W_]+", plain))
    name = words.encode()[:_NAME_BYTES].decode(errors="ignore")
    name = name if name == words else name.rpartition("-")[0] or name
    return f"{NOTES_FOLDER}/{name or 'note'}-{source[-5:].lower()}.md"


def header_of(places: Sequence[AnchorState]) -> dict[str, list[str]]:
    """The fields that name these places."""
    if odd := [one for one in places if not location(one).isprintable()]:
        raise ValidationError(f"{location(odd[0])!r} cannot be named in a note.")
    whole = list(dict.fromkeys(one["path"] for one in places if not one["symbol"]))
    symbols = [one for one in places if one["symbol"]]
    if not whole and len(homes := {one["path"] for one in symbols}) == 1:
        return {"files": [*homes], "symbols": [one["symbol"] for one in symbols]}
    return {"files": whole, "symbols": list(dict.fromkeys(map(location, symbols)))}


def save(
    ctx: Context, checkout: Checkout, path: str, content: bytes, saved_ns: int | None = None
) -> list[AnchorState]:
    """From now on the note is about the code as it is, or as it was when it was saved before.
    Returns how that code stands."""
    tree, folder = WorkTree(checkout.root), ""
    try:
        for name in path.split("/")[:-1]:
            folder = f"{folder}/{name}".lstrip("/")
            # A link that was committed there could lead anywhere on this machine.
            if os.path.lexists(checkout.root / folder) and not tree.is_folder(folder):
                raise ValidationError(f"{folder} is not a folder, so no note can be written there.")
            (checkout.root / folder).mkdir(exist_ok=True)
        atomic.write(checkout.root / path, content, mode=_READABLE)
        if saved_ns is not None:
            os.utime(checkout.root / path, ns=(saved_ns, saved_ns))
    except OSError as error:
        raise UnavailableError(f"Cannot write {path}: {error.strerror}.") from error
    with open_folder(ctx, checkout) as notes, open_checker(ctx, checkout) as checker:
        tied = notes.anchors(notes.entries.keys() & {path}) if notes else {}
        return list(map(checker.check, tied.get(path, [])))


def confirm(
    ctx: Context, checkout: Checkout, path: str, added: list[Anchor]
) -> tuple[list[AnchorState], list[str]]:
    """Its anchors, and those that were dropped. One line changes, unless its code has moved."""
    with open_folder(ctx, checkout) as folder, open_checker(ctx, checkout) as checker:
        faults = [one for one in folder.left_out() if one["path"] == path] if folder else []
        if faults:
            raise ValidationError(described(faults[0]))
        if not (folder and (entry := folder.entries.get(path))):
            raise NotFoundError(f"There is no shared note {path}. See: forelore share")
        note, old = entry.note, folder.anchors([path]).get(path, [])
        states, new = list(map(checker.check, old)), list(map(checker.check, added))
        tree, untied = checker.versions.work_tree, folder.untied(path)
    dropped = [location(one) for one in states if one["state"] == "gone"]
    # A symbol that only the text names is looked up anew, and has no line to change.
    named = [
        (anchor, state)
        for anchor, state in zip(old, states, strict=True)
        if note.symbols or (note.files and not anchor["symbol"])
    ]
    fields: dict[str, str | list[str]] = {}
    if new or any(s["state"] == "gone" or location(s) != location(a) for a, s in named):
        kept = [state for _, state in named if state["state"] != "gone"] + new
        homes = [state | {"symbol": ""} for _, state in named if tree.status(state["path"])]
        if note.rule and not (kept or homes):
            raise ValidationError(f"All the code of this rule is gone. Delete {path}, or edit it.")
        fields |= {key: names + untied[key] for key, names in header_of(kept or homes).items()}
    # With the commit, the line is a new one each time that it has to be.
    after = f" after {checkout.head[:7]}" if checkout.head else ""
    fields["confirmed"] = f"{day(time.time())}{after}"
    status = tree.status(path)
    states = save(ctx, checkout, path, content := edited(entry.data, fields))
    with open_folder(ctx, checkout) as folder:
        if status and folder and (now := folder.entries.get(path)):
            patch = _patch(content, entry.data)
            folder.cache.save(_before(checkout, now), [patch, status.st_mtime_ns])
    return states, dropped


def put_back(ctx: Context, checkout: Checkout, path: str) -> list[AnchorState]:
    """Undo its last confirmation, to the byte. Its time goes back too, since a note that is not
    committed is about the code as it was then."""
    with open_folder(ctx, checkout) as folder:
        entry = folder.entries.get(path) if folder else None
        if not (folder and entry and (kept := folder.cache.load(_before(checkout, entry)))):
            raise ValidationError(
                f"{path} has changed since it was confirmed here, so that cannot be undone."
            )
    lines, (patch, saved_ns) = entry.data.splitlines(keepends=True), kept
    for start, end, old in reversed(patch):
        lines[start:end] = [old.encode("latin-1")]
    return save(ctx, checkout, path, b"".join(lines), saved_ns)


def _before(checkout: Checkout, entry: Entry) -> str:
    return f"before {blob_id(entry.data)} {(str(checkout.root), entry.path, entry.saved)!a}"


def _patch(new: bytes, old: bytes) -> list[tuple[int, int, str]]:
    """Only the lines of the header that differ, since the cache holds no note's text."""
    ours, theirs = (data.splitlines(keepends=True) for data in (new, old))
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return [
        (start, end, b"".join(theirs[first:last]).decode("latin-1"))
        for kind, start, end, first, last in steps
        if kind != "equal"
    ]
