"""The steps that every recall takes in the caller's process, around the ranking."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from forelore.access.receipts import Receipt, record_delivery
from forelore.access.repositories import checkout_of, member_roots, repo_name
from forelore.context import Context
from forelore.memory import anchors
from forelore.memory.notes import source_path, without_ignored
from forelore.recall.results import Condition, Usage
from forelore.records import Memory

M = TypeVar("M", bound=Memory)


class Where(NamedTuple):
    workspace: str | None
    repo: str | None
    repo_root: str | None
    session_id: str | None = None
    members: Mapping[str, Path] = {}
    """The repositories inside `repo_root`, whose memories are read along with its own."""

    @property
    def scope(self) -> dict[str, Any]:
        """As arguments for the half of a read that runs where the store is."""
        scope = {"workspace": self.workspace, "repo": self.repo, "session_id": self.session_id}
        return {**scope, "members": list(self.members)} if self.members else scope


def locate(
    ctx: Context,
    workspace: str | None,
    repo: str | None,
    repo_root: str | None,
    session_id: str | None = None,
) -> Where:
    members = {} if repo else member_roots(ctx, repo_root)
    return Where(workspace, repo_name(ctx, repo, repo_root), repo_root, session_id, members)


def checked(ctx: Context, where: Where, memories: Sequence[M]) -> list[M]:
    """Those that their checkout lets be served, with the state of their anchors."""
    served = list(memories)
    for repo in {memory["repo"] for memory in memories if source_path(memory)}:
        root = where.repo_root if repo == where.repo else where.members.get(repo or "")
        own = [memory for memory in memories if memory["repo"] == repo]
        checkout = checkout_of(ctx, repo, str(root) if root else None)
        kept = {memory["id"] for memory in without_ignored(checkout, own)}
        served = [memory for memory in served if memory["repo"] != repo or memory["id"] in kept]
    _check_anchors(ctx, where, served)
    return served


def _check_anchors(ctx: Context, where: Where, memories: Sequence[Memory]) -> None:
    """Against the checkout given, or else each memory's own repository where it was last seen."""
    anchored = [memory for memory in memories if memory["anchors"]]
    if anchored and (where.repo_root or where.repo):
        anchors.check_memories(ctx, checkout_of(ctx, where.repo, where.repo_root), anchored)
        for name in where.members.keys() & {memory["repo"] for memory in anchored}:
            own = [memory for memory in anchored if memory["repo"] == name]
            anchors.check_memories(ctx, checkout_of(ctx, name, str(where.members[name])), own)
        return
    for repo in {memory["repo"] for memory in anchored if memory["repo"]}:
        own = [memory for memory in anchored if memory["repo"] == repo]
        anchors.check_memories(ctx, checkout_of(ctx, repo, None), own)


def record(
    ctx: Context,
    operation: str,
    where: Where,
    ids: Sequence[str],
    usage: Usage,
    *,
    also_sent: int = 0,
    reinforce: bool = False,
) -> Receipt:
    """`also_sent` is the tokens of stored text that the result carries besides the context."""
    figures = {name: value for name, value in usage.items() if name != "omission_reasons"}
    return record_delivery(
        ctx,
        operation,
        workspace=where.workspace,
        repo=where.repo,
        session_id=where.session_id,
        memory_ids=list(ids),
        usage=figures | {"emitted_tokens": usage["context_tokens"] + also_sent},
        reinforce=reinforce,
    )


def degraded_notice(condition: Condition) -> str:
    if not condition["degraded_mode"]:
        return ""
    by = "" if condition["semantic_support"] else ", text search only"
    return f"degraded_mode{by}: {condition['degraded_reason']}."
