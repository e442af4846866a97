"""Who can see a memory. Each way out of this machine has its rule here, and nowhere else."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore.access.bindings import Identify
from forelore.access.scope import everything, workspaces_in
from forelore.backend import Request, send
from forelore.context import Context
from forelore.git.checkout import Checkout, git_dirs, worktrees
from forelore.git.ignore import is_note_path
from forelore.knowledge.copies import source_ids
from forelore.knowledge.passages import is_passage_id
from forelore.limits import MAX_PATH, Distinct, Text
from forelore.memory.shared.folder import open_folder
from forelore.operation import operation
from forelore.store import links, memories, repos, tokens
from forelore.store.memories import Stored
from forelore.sync import state as states

Who = Literal["repository", "team", "devices", "me"]
_Ids = Annotated[list[Annotated[str, Text(MAX_PATH, required=True)]], Distinct(1_000)]


class NoteFile(TypedDict):
    repo: str
    path: str


class Audiences(TypedDict):
    workspaces: dict[str, list[Who]]
    """Of their ordinary content, such as an approved memory or a handoff."""
    memories: dict[str, list[Who]]
    """Without those that do not exist. `me` stands alone, and means nobody else."""
    files: dict[str, NoteFile]
    """The shared note that each has become, if any."""


class Reach(TypedDict):
    workspaces: dict[str, list[Who]]
    memories: dict[str, list[Who]]
    texts: dict[str, str]
    """Of the approved ones."""
    repos: list[str]
    """Those that they could have been shared in."""


class ReadReach(Request[Reach]):
    """The ways out that the store knows of."""

    effect = "read"
    ids: _Ids

    def answer(self, ctx: Context) -> Reach:
        exits = _Exits(ctx)
        view = everything(ctx)
        found = memories.visible_among(ctx.db, view, self.ids)
        rewritten = {a for a, _, how in links.starting_at(ctx.db, self.ids) if how == "corrects"}
        homes = {one.repo_id for one in found}
        is_wide = any(one.row["scope"] == "workspace" for one in found)
        return {
            "workspaces": {one.name: exits.of(one.id) for one in workspaces_in(ctx, view)},
            "memories": {one.id: exits.of_memory(one, one.id in rewritten) for one in found},
            "texts": memories.texts_among(ctx.db, view._replace(states=("approved",)), self.ids),
            "repos": [one.name for one in repos.every(ctx.db) if one.id in homes or is_wide],
        }


@operation("read", reads_files=True, words="who can see private visible synced shared team")
def audience(ctx: Context, memory_ids: _Ids | None = None) -> Audiences:
    """Say who can see each workspace and these memories: me, my devices, a team or a repository."""
    ids = memory_ids or []
    of_git = [one for one in ids if is_note_path(one) or is_passage_id(one)]
    reach = send(ctx, ReadReach([one for one in ids if one not in of_git]))
    files: dict[str, NoteFile] = {}
    for repo, checkout in _checkouts(ctx, reach["repos"]):
        with open_folder(ctx, checkout) as folder:
            if folder is None:
                continue
            for memory_id, text in reach["texts"].items():
                path = folder.shared_from([memory_id]) or folder.saying(text)
                if path:
                    files.setdefault(memory_id, {"repo": repo, "path": path})
                # A note that was deleted is still in the history of every clone.
                if path or folder.stands_for(memory_id):
                    reach["memories"][memory_id].append("repository")

    def listed(found: Sequence[Who]) -> list[Who]:
        order: tuple[Who, ...] = ("repository", "team", "devices")
        return [one for one in order if one in found or (ctx.remote and one == "team")] or ["me"]

    return {
        "workspaces": {name: listed(found) for name, found in reach["workspaces"].items()},
        "memories": {one: listed(found) for one, found in reach["memories"].items()}
        | {one: ["repository"] for one in of_git},
        "files": files,
    }


class _Exits:
    def __init__(self, ctx: Context) -> None:
        whole = ctx.acting_as(ctx.caller._replace(workspaces=None))
        self._tokens = [one for one in tokens.find(whole.db) if one.revoked_at is None]
        self._is_served = whole.db.engine == "postgresql"
        joined, _ = states.load_all(whole)
        self._synced = {one for state in joined for one in state.workspaces.values()}

    def of(self, workspace_id: str, *, approved: bool = True, travels: bool = True) -> list[Who]:
        """A token reads secrets too, but only an owner's reads what has not been approved."""
        has_readers = any(
            (approved or token.role == "owner")
            and (token.workspace_ids is None or workspace_id in token.workspace_ids)
            for token in self._tokens
        )
        found: list[Who] = ["team"] if has_readers or self._is_served else []
        return [*found, "devices"] if travels and workspace_id in self._synced else found

    def of_memory(self, stored: Stored, is_rewritten: bool) -> list[Who]:
        memory = stored.memory
        found = self.of(
            stored.workspace_id,
            approved=memory["provenance"]["trusted"],
            travels=memories.travels(stored.row),
        )
        is_copy = memory["document"].partition(":")[0] in source_ids(memory["repo"] or "")
        return [*found, "repository"] if is_copy and not is_rewritten else found


def _checkouts(ctx: Context, names: list[str]) -> Iterator[tuple[str, Checkout]]:
    """They are only named, so one without notes costs no git process."""
    known = send(ctx, Identify(repos=names, machine=ctx.machine))["checkouts"] if names else {}
    for name, bindings in known.items():
        for root in (Path(one["root"]) for one in bindings):
            common = git_dirs(root)[1] if root.is_dir() else None
            for tree in dict.fromkeys([root, *(worktrees(common) if common else ())]):
                if tree.is_dir() and ctx.may_read(tree):
                    yield name, Checkout(tree, common, None)
