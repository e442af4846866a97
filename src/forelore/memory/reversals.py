"""Taking a decision back whole, by its receipt.

A decision does more than it says: the side that wins a conflict takes on the other's pin, scope,
anchors and doubts, and an approval may replace what was there. So nothing here knows the decisions.
The store tells which rows one touches, and each is put back by a new change, which syncs like any
other. Only a sensitivity that was raised stays, since no device would lower it.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Self

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import fetch
from forelore.backend import check_effect
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.records import Effect
from forelore.store import anchors, links, memories, proposals, reversals
from forelore.store.database import Database, before_change
from forelore.store.memories import RESTORED, standing
from forelore.store.reversals import KEPT_DAYS, Reversal

PREFIX = "rcpt_"
WITHDRAWN = "withdrawn"

_COLUMNS = {
    "review": ("review_state", "review_reason"),
    "key": ("subject_key", "claim_kind"),
    "pinned": ("pinned",),
    "scope": ("scope",),
}
_State = dict[str, Any]


class Undone(TypedDict):
    restored: list[str]
    withdrawn: list[str]
    receipt: Receipt


class Recording:
    """Inside a write, it notes each row as it was before its first change."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._before: dict[tuple[str, ...], Any] = {}

    def __enter__(self) -> Self:
        self._token = before_change.set(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        before_change.reset(self._token)

    def keep(self, receipt: Receipt, about: Collection[str], effect: Effect = "write") -> Receipt:
        """The decision cannot be taken back once one of the memories that it is `about` has ended
        in another way, whether it changed that one or not."""
        db, before = self._db, self._before
        changes: dict[str, dict[str, Any]] = defaultdict(dict)
        ids = {*about, *(key[1] for key in before if key[0] == "memory")}
        for memory_id, now in _states(db, ids).items():
            was = before.get(("memory", memory_id), now)
            if was is None:
                was = now | {"endings": [*now["endings"], [None, WITHDRAWN, ""]]}
            differing = {name: [was[name], now[name]] for name in now if was[name] != now[name]}
            if differing or memory_id in about:
                changes[memory_id] = {"endings": [now["endings"]] * 2} | differing
        # What a new memory is linked to is its history, and stays when it is withdrawn.
        made = {key[1] for key, was in before.items() if key[0] == "memory" and was is None}
        for (kind, owner, *rest), was in before.items():
            is_kept = kind == "memory" or made.intersection((owner, *rest))
            if not is_kept and was != (now := _read(db, kind, owner, *rest)):
                changes[owner].setdefault("rows", []).append([kind, rest, was, now])
        found = memories.by_ids(db, changes).values()
        reversals.add(
            db,
            (Reversal(receipt["id"], s.id, s.workspace_id, effect, changes[s.id]) for s in found),
        )
        return receipt

    def _note(self, *key: str) -> None:
        if key not in self._before:
            self._before[key] = _read(self._db, *key)


def reverse(ctx: Context, receipt_id: str, place: Place) -> Undone:
    """All or nothing. What somebody has put back already is left as it is."""
    db = ctx.db

    def within() -> str | None:
        places = {one.workspace_id for one in reversals.of(db, receipt_id)}
        return places.pop() if len(places) == 1 else None

    with db.write(within):
        if not (found := reversals.of(db, receipt_id)):
            raise NotFoundError(
                "There is nothing to undo under that receipt. It may have been undone or erased "
                f"already, or be over {KEPT_DAYS} days old."
            )
        check_effect(ctx, "undo", found[0].effect)
        states = _states(db, [one.memory_id for one in found])
        restored, withdrawn, now = list[str](), list[str](), time.time()
        targets: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for one in found:
            stored, state = fetch(ctx, one.memory_id, place), states[one.memory_id]
            facets = {name: pair for name, pair in one.changes.items() if name != "rows"}
            is_moved = stored.workspace_id != one.workspace_id
            if is_moved or any(state[name] not in pair for name, pair in facets.items()):
                raise ValidationError(f"{stored.id} has changed since. Undo that first.")
            due = {name: was for name, (was, _) in facets.items() if state[name] != was}
            for name, was in due.items():
                _put_back(db, stored, name, was, now)
            for kind, rest, was, left in one.changes.get("rows", ()):
                if _read(db, kind, stored.id, *rest) == left:
                    _put_row_back(db, kind, [stored.id, *rest], was)
            if "endings" in due:
                is_withdrawn = due["endings"] and due["endings"][-1][1] == WITHDRAWN
                (withdrawn if is_withdrawn else restored).append(stored.id)
            targets[stored.workspace_id, stored.repo_id].append(stored.id)
        reversals.remove(db, receipt_id)
        for (workspace_id, repo_id), ids in targets.items():
            receipt = receipts.record(
                ctx,
                "undo",
                workspace_id,
                repo_id=repo_id,
                targets=sorted(ids, key=lambda one: one not in restored),
            )
    return {"restored": restored, "withdrawn": withdrawn, "receipt": receipt}


def _states(db: Database, ids: Iterable[str]) -> dict[str, _State]:
    """By value, not by clock, so that undoing one decision leaves what the one before it left."""
    found = memories.by_ids(db, ids)
    tied, ends = anchors.of(db, found), defaultdict(list)
    for ending in memories.endings(db, found):
        ends[ending.memory_id].append(ending)
    return {
        one.id: {name: [one.row[column] for column in some] for name, some in _COLUMNS.items()}
        | {"anchors": tied.get(one.id, []), "endings": list(map(_gist, standing(ends[one.id])))}
        for one in found.values()
    }


def _gist(ending: memories.Ending) -> list[Any]:
    return [None if ending.cause == WITHDRAWN else ending.valid_to, ending.cause, ending.successor]


def _read(db: Database, kind: str, memory_id: str, *rest: str) -> Any:
    if kind == "memory":
        return _states(db, [memory_id]).get(memory_id)
    if kind == "proposal":
        return proposals.is_settled(db, *rest)
    link = links.get(db, memory_id, *rest)
    return None if link is None or link.is_withdrawn else link.removed_at is None


def _put_back(db: Database, stored: memories.Stored, name: str, was: Any, now: float) -> None:
    if name in _COLUMNS:
        memories.change(db, stored.id, dict(zip(_COLUMNS[name], was, strict=True)))
    elif name == "anchors":
        anchors.put(db, stored.id, was)
        memories.change(db, stored.id, {}, "anchors")
    else:
        every = memories.endings(db, [stored.id])
        stack = standing(every)
        while list(map(_gist, stack)) != was[: len(stack)]:
            stack.pop()
            memories.end(db, stored.id, stack[-1].valid_to if stack else None, RESTORED, now=now)
        for gist in was[len(stack) :]:
            end, cause, successor = gist
            reason = next((one.reason for one in reversed(every) if _gist(one) == gist), "")
            end = stored.memory["valid_from"] if cause == WITHDRAWN else end
            memories.end(db, stored.id, end, cause, now=now, successor=successor, reason=reason)


def _put_row_back(db: Database, kind: str, key: list[str], was: bool | None) -> None:
    if kind == "proposal":
        proposals.reopen(db, key[1])
    elif link := links.get(db, *key):
        {None: links.withdraw, True: links.reopen, False: links.remove}[was](db, link)
