"""One round with a folder: read what is new, clean up after erasures, write what changed."""

import hashlib
import json
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ForeloreError, UnavailableError, ValidationError
from forelore.store import erasure, memories, meta, workspaces
from forelore.store.workspaces import Workspace
from forelore.sync import compaction, disputes, folder
from forelore.sync.cleanup import Cleaner, mentioned_in, secret_news, without_mention
from forelore.sync.envelope import UnreadableError
from forelore.sync.exports import embed, finish
from forelore.sync.merge import Merger
from forelore.sync.records import Reader, checked
from forelore.sync.state import State

_SKEW_SECONDS = 600


class Round(TypedDict):
    folder: str
    workspaces: list[str]
    dry_run: bool
    failed: bool
    """The folder could not be used; `problems` says why."""
    received: int
    """Records that changed something here; in a dry run, all those in unread files."""
    sent: int
    erased: int
    conflicts: int
    problems: list[str]


class Exchange:
    def __init__(self, ctx: Context, state: State, *, dry_run: bool = False) -> None:
        self._ctx, self._db, self._state, self._dry_run = ctx, ctx.db, state, dry_run
        self._merger = Merger(ctx, "sync")
        self._in_folder: set[bytes] = set()
        self._read: list[str] = []
        self._lost: list[str] = []
        self._problems: list[str] = []
        self._ahead: dict[str, float] = {}
        self._unread = self._conflicts = 0

    def run(self) -> Round:
        state = self._state
        self._receive()
        left = [] if self._dry_run else self._clean()
        sent = self._send()
        if not self._dry_run:
            try:
                compaction.compact(state)
            except ForeloreError as error:
                self._problems.append(f"This device's files were not compacted: {error}")
            left += finish(self._ctx, self._merger)
        self._problems += [f"An erasure did not reach everything: {place}" for place in left]
        state.synced_at, state.problems = time.time(), self._problems
        return {
            "folder": state.folder,
            "workspaces": [workspace.name for workspace in shared(self._ctx, state).values()],
            "dry_run": self._dry_run,
            "failed": False,
            "received": self._unread if self._dry_run else self._merger.changed.total(),
            "sent": sent,
            "erased": self._merger.changed["tombstone"],
            "conflicts": self._conflicts,
            "problems": self._problems,
        }

    def erase(self) -> list[str]:
        """A round that sends nothing but erasures. Returns what may still hold erased text.

        It receives first, since another device may have made a copy.
        """
        self._receive()
        self._state.swept = ""
        left = self._clean()
        self._send(only_erasures=True)
        embed(self._ctx, self._merger)
        return left

    def _receive(self) -> None:
        state = self._state
        present = folder.listing(Path(state.folder))
        if state.files and not present:
            raise UnavailableError(
                f"{state.folder} is empty. Mount it, or run 'forelore sync init' again."
            )
        # A clock that was set back leaves this device's own records dated in the future.
        if state.store != meta.identity(self._db) or (state.synced_at or 0) > time.time() + 1:
            state.start_over()
            state.store = meta.identity(self._db)
        self._problems += [
            f"'{name}' was deleted or merged here, and is not synced. "
            "To get it back: forelore sync join"
            for name, own in state.workspaces.items()
            if own and name not in shared(self._ctx, state)
        ]
        for name, stamp in present.items():
            if state.files.get(name) == stamp:
                continue
            try:
                self._take(name, folder.read(state, name))
                state.files[name] = stamp
                self._read.append(name)
            except UnreadableError as error:
                self._problems.append(f"{name} {error}. It was left out.")
                self._lost += [name] if folder.is_own(state, name) and error.damaged else []
        self._problems += [
            f"The clock of {device} is {seconds / 3600:.1f} hours ahead of this one. "
            "Its changes are dated by their arrival."
            for device, seconds in self._ahead.items()
        ]
        self._count_files(present)
        if not self._dry_run:
            self._conflicts = disputes.settle(self._db, self._merger.touched)

    def _count_files(self, present: dict[str, list[int]]) -> None:
        state = self._state
        folded = folder.numbers(state, state.spans.keys() & present.keys())
        for name in [name for name in state.files if name not in present]:
            number = folder.number(name)
            if not number or (number in folded.get(folder.device_of(name), ())):
                del state.files[name]
            elif folder.is_own(state, name):
                self._lost.append(name)
        state.spans = {name: span for name, span in state.spans.items() if name in state.files}
        for device, found in folder.numbers(state, [*present, *state.files]).items():
            parts = (span[2] for n, span in state.spans.items() if folder.device_of(n) == device)
            if missing := max([*found, *parts]) - len(found):
                self._problems.append(
                    f"{missing} of the files of "
                    f"{state.devices.get(device, device)} have not arrived yet."
                )

    def _take(self, name: str, body: dict[str, Any]) -> None:
        state, given = self._state, body["records"]
        if "span" in body and all(replaced in state.files for replaced in body["of"]):
            # It holds nothing new, unless a file was cleaned before this device saw that.
            given = [record for record in given if record["type"] in ("tombstone", "secret")]
        try:
            records = [checked(record) for record in given]
        except ValidationError as error:
            raise UnreadableError(f"holds a record that cannot be used ({error})") from None
        device = body["device"]
        state.devices[device] = f"{body['device_name']} ({device})"
        if body["cleaned"]:
            state.cleaned[device] = sorted({*state.cleaned.get(device, ()), *body["cleaned"]})
        if body["name"] != name:
            self._problems.append(f"{name} is a copy of {body['name']}. It can be deleted.")
        elif "span" in body:
            state.spans[name] = body["span"]
        if (ahead := body["written_at"] - time.time()) > _SKEW_SECONDS and device != state.device:
            self._ahead[state.devices[device]] = ahead
        workspace = self._workspace_for(body["workspace"])
        if workspace is None:
            # A backup may hold what was deleted here, and another workspace what was moved.
            deleted = state.workspaces.get(body["workspace"])
            erased = [r for r in records if r["type"] == "tombstone" and not self._dry_run]
            erased = [r for r in erased if deleted or erasure.held(self._db, r["id"])]
            self._merger.merge(erased, into=deleted or "none")
            return
        # The description and the mapping are only starting values; later they are local.
        is_new = body["workspace"] not in state.sent
        records = [record for record in records if is_new or record["type"] != "workspace"]
        records = self._still_shared(records)
        self._in_folder.update(map(_fingerprint, records))
        self._unread += sum(record["type"] != "workspace" for record in records) * (
            device != state.device
        )
        if not self._dry_run:
            self._merger.merge(records, into=workspace)

    def _still_shared(self, records: list[Any]) -> list[Any]:
        """Without changes to memories that have been moved to a workspace that is not shared."""
        own = {workspace.id for workspace in shared(self._ctx, self._state).values()}
        here = memories.by_ids(self._db, [r["id"] for r in records if r["type"] == "memory"])
        moved = {stored.id for stored in here.values() if stored.workspace_id not in own}
        return [r for r in records if r["type"] != "memory" or r["id"] not in moved]

    def _workspace_for(self, name: str) -> str | None:
        """A workspace that another device has begun to share appears here by itself."""
        state = self._state
        if name and name not in state.workspaces:
            if workspaces.named(self._db, name):
                # Joining would also send what is in the local one, which needs its owner's word.
                state.workspaces[name] = ""
                self._problems.append(
                    f"The folder also has '{name}', and so do you. To combine "
                    "them: forelore sync join"
                )
            elif self._dry_run:
                return ""
            else:
                with self._db.write():
                    state.workspaces[name] = workspaces.ensure(self._db, name).id
        found = shared(self._ctx, state).get(name)
        return found.id if found else None

    def _clean(self) -> list[str]:
        """Replace this device's lost files, and take out of all files what must not be there."""
        state = self._state
        folder.remove_own_drafts(state)
        for name in self._lost:
            span = {"span": state.spans[name], "of": []} if name in state.spans else {}
            folder.write(state, name, folder.content(state, name, "", []) | span)
            state.sent = dict.fromkeys(state.sent, 0)
            state.cleaned[state.device] = []
            self._in_folder.clear()
            self._problems.append(f"This device's {name} was lost, so everything is sent again.")
        cleaner = Cleaner(self._db, state)
        if not cleaner.has_work:
            return []
        if state.swept == cleaner.digest and not cleaner.finds_any(self._read):
            return []
        self._merger.changed["tombstone"] += cleaner.bury_unmerged_copies()
        left = cleaner.clean()
        state.swept = "" if left else cleaner.digest
        return left

    def _send(self, *, only_erasures: bool = False) -> int:
        state, sent = self._state, 0
        done = {*state.cleaned.get(state.device, ())}
        cleaned = sorted({one.id for one in erasure.tombstones(self._db)} - done)
        for name, workspace in shared(self._ctx, state).items():
            with self._db.snapshot():
                counter = meta.counter(self._db)
                reader = Reader(self._db, workspace, state.sent.get(name, 0))
                changes = reader.erasures() if only_erasures else outgoing(self._ctx, state, reader)
                batches = folder.batches(
                    r for r in changes if _fingerprint(r) not in self._in_folder
                )
                first = next(batches, [])
                due = first or cleaned or name not in state.sent
                for batch in chain([first], batches) if due else ():
                    sent += len(batch)
                    if not self._dry_run:
                        folder.append(state, name, [reader.about(), *batch], cleaned=cleaned)
                    done.update(cleaned)
                    cleaned = []
            if not only_erasures:
                state.sent[name] = counter
        state.cleaned[state.device] = sorted(done)
        return sent


def shared(ctx: Context, state: State) -> dict[str, Workspace]:
    found = {name: workspaces.by_id(ctx.db, own) for name, own in state.workspaces.items()}
    return {name: workspace for name, workspace in found.items() if workspace}


def outgoing(ctx: Context, state: State, reader: Reader) -> Iterator[Any]:
    """The changes, without what stays at home and what other records say of that."""
    travelling = [workspace.id for workspace in shared(ctx, state).values()]
    for record in reader.changes():
        named = mentioned_in(record)
        private = memories.private_among(ctx.db, named, travelling) if named else set()
        if record["type"] != "memory" or memories.travels(record):
            yield from without_mention([record], private)
        elif (clock := record["clocks"].get(memories.HIDDEN)) and record["endings"]:
            # A device that had it before must not keep it live once it is outdated.
            yield secret_news(ctx.db, record["id"], clock) | {"workspace": record["workspace"]}


def _fingerprint(record: Any) -> bytes:
    """Equal for a record and its echo, so that what was just received is not sent back."""
    body = {name: value for name, value in record.items() if name not in ("workspace", "repo")}
    return hashlib.blake2b(json.dumps(body, sort_keys=True).encode(), digest_size=12).digest()
