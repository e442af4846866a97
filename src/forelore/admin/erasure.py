"""The erase operation, which reaches beyond the store into every folder that it syncs with."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import name_of
from forelore.access.scope import destination, ensure_workspace, fetch, find_workspace
from forelore.backend import Request, send
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import (
    ForeloreError,
    NotFoundError,
    ScopeError,
    UnavailableError,
    ValidationError,
)
from forelore.guards import secrets
from forelore.knowledge import erasure as indexes
from forelore.knowledge.commits import headline
from forelore.knowledge.copies import StandIn
from forelore.knowledge.edits import find, missing
from forelore.knowledge.erasure import Mark, mark_of
from forelore.knowledge.passages import is_passage_id
from forelore.knowledge.sharing import note_of
from forelore.limits import Between, Content, Id, Name, RepoName
from forelore.memory.erasure import Reach, carry_out, held_anywhere, is_foreign, plan, scrub
from forelore.operation import operation
from forelore.records import OWNER
from forelore.sessions import erasure as told
from forelore.store import erasure, memories, meta, sessions, workspaces
from forelore.store.captured import erasure as captured
from forelore.store.erasure import Held, Tombstone
from forelore.sync import exports, folder
from forelore.sync import state as states
from forelore.sync.exchange import Exchange
from forelore.text import new_id

OUT_OF_REACH = "exports and copies that Forelore cannot find, and what agents were already sent"


class Erased(TypedDict):
    id: str
    status: Literal["preview", "erased", "incomplete"]
    """`incomplete`: it is gone, but a file that could not be used may hold it still."""
    erased: list[str]
    """The record and its copies: promotions, merges, digests and versions with the same text."""
    other_versions: list[str]
    """Versions that stay. The other sources of a merge are live again, if the merge was."""
    also_quoted_in: list[str]
    """All else that holds the whole text, also what was captured. It stays."""
    backups_erased: list[str]
    folders_erased: list[str]
    """The sync folders that were cleaned."""
    not_reached: list[str]


@operation(
    "destructive",
    reads_files=True,
    words="permanently delete wipe purge destroy leaked secret personal data",
)
def secure_erase(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Erased:
    """Erase a memory, passage, handoff or event and its copies for good, from backups too.

    It needs `confirmed`; `dry_run` lists what would go. Repeat it to finish an incomplete one.
    """
    if not (confirmed or dry_run):
        raise ValidationError("Erasure cannot be undone. Preview it with dry_run, then confirm it.")
    request = Erase(memory_id, Place(workspace, repo), dry_run)
    if not is_passage_id(memory_id):
        path = note_of(ctx, memory_id) if memory_id.startswith("mem_") else ""
        result = send(ctx, request)
        result["not_reached"][:0] = [f"its shared note, {path}, and git's history"] * bool(path)
        return _also_here(ctx, result)
    if stand_in := ctx.has_store and send(ctx, StandIn(memory_id, repo or None)):
        return _also_here(ctx, send(ctx, replace(request, record_id=stand_in)), memory_id)
    if (found := find(ctx, memory_id, repo)) is None:
        return _also_here(ctx, send(ctx, request))
    passage, name = found.passage, name_of(ctx, found.view.checkout, register=not dry_run)
    mark = mark_of(name, found.key, found.position, passage.text, bool(passage.commit))
    # What is to be erased is not sent to a team's server, which has never seen it.
    texts = [] if ctx.remote else [passage.text]
    result = send(ctx, replace(request, place=Place(workspace, name), mark=mark, texts=texts))
    result["not_reached"].insert(0, _source(passage.citation))
    # A search shows a commit and its changelog entry as one, but each is erased by itself.
    if passage.kind in ("commit", "changelog") and (said := headline(passage.text)).count(" ") > 1:
        twins = set(indexes.quoting(ctx, [said])) - {memory_id, *result["also_quoted_in"]}
        result["also_quoted_in"] += sorted(twins)
    return _also_here(ctx, result, memory_id, passage.commit)


def _also_here(ctx: Context, result: Erased, *more: str) -> Erased:
    """What is kept beside the checkouts, which may not be beside the store. `more` are other ids
    that agents were told it by."""
    if result["status"] == "preview":
        return result
    missed = indexes.scrub(ctx) if ctx.remote else []
    if missed := missed + told.follow(ctx, [*result["erased"], *more]):
        return result | {"status": "incomplete", "not_reached": missed + result["not_reached"]}
    return result


class Erase(Request[Erased]):
    effect = "destructive"
    record_id: Id
    place: Place
    dry_run: bool
    mark: Mark | None = None
    """For a passage of knowledge, of which the store has no row."""
    texts: Annotated[Sequence[Content], Between(0, 1)] = ()

    def answer(self, ctx: Context) -> Erased:
        if self.mark is None:
            return _erase(ctx, *_find(ctx, self.record_id, self.place), dry_run=self.dry_run)
        workspace = destination(ctx, self.place).workspace
        home = find_workspace(ctx, workspace)
        if not (home or self.dry_run):
            with ctx.db.write():
                home = ensure_workspace(ctx, workspace)
        # The same words at the same path have the same id in every repository.
        is_taken = erasure.tombstone(ctx.db.unlimited, self.record_id)
        own = self.record_id if is_passage_id(self.record_id) and not is_taken else new_id("kno")
        first = _tombstone(ctx, own, home.id if home else "")._replace(**self.mark)
        return _erase(ctx, first, list(self.texts), dry_run=self.dry_run)


def _erase(ctx: Context, first: Tombstone, texts: list[str], *, dry_run: bool) -> Erased:
    memory_id = first.id
    planned, (quoting, private) = plan(ctx, first, texts), _captured(ctx, memory_id, texts)
    ids, reach = [one.id for one in planned.erased], Reach()
    # The files belong to the whole store, whoever erases.
    owner = ctx.acting_as(OWNER)
    if not dry_run:
        ids = carry_out(ctx, planned)
        _clean_folders(owner, reach, ids)
        scrub(owner, reach)
        reach.missed += indexes.scrub(owner)
    exports.find_in_exports(owner, ids, reach, dry_run=dry_run)
    if ctx.caller.workspaces is not None:
        reach = Reach(
            missed=reach.missed and ["the server's files: erase again later"],
            beyond=reach.beyond and ["the server's own files"],
        )
    sources = list(map(_source, planned.sources))
    # Where it was a passage itself, those that hold its text go with it or are its source.
    indexed = [] if planned.erased[0].origin else indexes.quoting(ctx, texts)
    return {
        "id": memory_id,
        "status": "preview" if dry_run else "incomplete" if reach.missed else "erased",
        "erased": ids,
        "other_versions": planned.other_versions,
        "also_quoted_in": [*planned.quoting, *quoting, *indexed],
        "backups_erased": reach.backups,
        "folders_erased": reach.folders,
        "not_reached": [*reach.missed, *reach.beyond, *sources, *private, OUT_OF_REACH],
    }


def _find(ctx: Context, record_id: str, place: Place) -> tuple[Tombstone, list[str]]:
    db = ctx.db
    if earlier := erasure.tombstone(db, record_id):
        return earlier, []
    if memories.by_ids(db, [record_id]):
        fetch(ctx, record_id, place)
    found = held_anywhere(ctx, record_id) or _held_in_folders(ctx, record_id)
    if found is None and is_passage_id(record_id):
        raise missing(record_id)
    if found is None or is_foreign(ctx, record_id):
        raise NotFoundError(f"There is no memory, handoff or event {secrets.redact(record_id)}.")
    own = workspaces.by_id(db, found.workspace_id)
    if place.workspace and own and own != find_workspace(ctx, place.workspace):
        raise ScopeError(f"{record_id} is not in the workspace '{place.workspace}'.")
    return _tombstone(ctx, record_id, found.workspace_id), found.texts


def _tombstone(ctx: Context, record_id: str, workspace_id: str) -> Tombstone:
    # Later than all that is stored. The erasure gets its true reading when it is carried out.
    clock = meta.reading(max(time.time(), meta.counter(ctx.db, "clock") / 1e6 + 1))
    return Tombstone(record_id, workspace_id, time.time(), clock)


def _source(citation: str) -> str:
    return f"its source, {citation}, though Forelore does not read it again"


def _captured(ctx: Context, record_id: str, texts: list[str]) -> tuple[list[str], list[str]]:
    """The exchanges and rules that hold the text, and what else of the private file stays."""
    try:
        own = projects.every(ctx)
    except UnavailableError as error:
        return [], [f"what was captured: {error}"]
    if not own:
        return [], []
    session = sessions.get(ctx.db, record_id)
    key = session.host_key.partition(":")[2] if session else ""
    stays = [f"what was captured in it: forelore erase --captured --session {key}"]
    quoting = erasure.holding(captured.texts(own), texts) if texts else set()
    return sorted(quoting), stays if key in captured.sessions(own) else []


def _held_in_folders(ctx: Context, record_id: str) -> Held | None:
    for state in states.load_all(ctx)[0] if ctx.caller.workspaces is None else []:
        for body in folder.bodies(state):
            for record in body["records"]:
                if record.get("id") == record_id:
                    texts = [record[name] for name in ("content", "summary") if record.get(name)]
                    return Held(state.workspaces.get(body["workspace"], ""), texts)
    return None


def _clean_folders(ctx: Context, reach: Reach, ids: list[str]) -> None:
    joined, damaged = states.load_all(ctx)
    reach.missed += [f"a sync folder: {problem}" for problem in damaged]
    reach.beyond += [f"the sync folder {one}, which this device left" for one in states.left(ctx)]
    for known in joined:
        try:
            with states.using(ctx, known) as state:
                left = Exchange(ctx, state).erase()
        except ForeloreError as error:
            reach.missed.append(f"the sync folder {known.folder}: {error}")
            continue
        reach.missed += [f"the sync folder {state.folder}: {problem}" for problem in left]
        reach.folders += [] if left else [state.folder]
        reach.beyond += [
            f"the device {name}, until it syncs"
            for device, name in state.devices.items()
            if device != state.device and not set(ids) <= set(state.cleaned.get(device, ()))
        ]
        reach.beyond.append(f"the version history of {state.folder}, if its host keeps one")
