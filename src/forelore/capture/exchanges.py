"""One exchange in full, and making a memory of an exchange or a rule."""

from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.capture import projects, rules
from forelore.capture.digest import spoken
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_CONTENT, FilePath, Id, Text
from forelore.memory.intake import Written
from forelore.memory.writes import remember
from forelore.operation import operation
from forelore.store.captured import exchanges, lessons
from forelore.store.captured.exchanges import KEPT_SECONDS, Exchange, Kind
from forelore.store.captured.origins import Project

PREFIX = "exc_"
_MOST_ANCHORS = 10


class ExchangeInfo(TypedDict):
    id: str
    kind: Kind
    host: str
    session: str
    branch: str
    at: float
    prompt: str
    answer: str
    read: list[str]
    edited: list[str]
    expires_at: float | None
    before: str | None
    after: str | None
    """The ids of its neighbours in its session."""


@operation("read", reads_files=True, words="captured conversation turn prompt answer in full")
def get_exchange(
    ctx: Context, exchange_id: Id, *, repo_root: FilePath | None = None
) -> ExchangeInfo:
    """Get a captured prompt with its answer, and the files that the turn touched."""
    own, one = fetch(ctx, exchange_id, repo_root)
    files, near = exchanges.files(own, one.seq or 0), exchanges.around(own, one, 1, 1)
    return {
        "id": one.id,
        "kind": one.kind,
        "host": one.host,
        "session": one.session,
        "branch": one.branch,
        "at": one.at,
        "prompt": one.prompt,
        "answer": one.answer,
        "read": [path for path, edited in files.items() if not edited],
        "edited": [path for path, edited in files.items() if edited],
        "expires_at": one.used_at and one.used_at + KEPT_SECONDS,
        "before": near[0].id if near[0] != one else None,
        "after": near[-1].id if near[-1] != one else None,
    }


@operation("owner", reads_files=True, words="keep share captured exchange or rule as a memory")
def promote_captured(
    ctx: Context,
    captured_id: Id,
    *,
    text: Annotated[str, Text(MAX_CONTENT)] = "",
    repo_root: FilePath | None = None,
) -> Written:
    """Make a memory of an exchange or a standing rule. It then syncs, and a team can read it.

    `text` words it anew. A rule gets a pinned memory, and stays a rule here. `repo_root` is needed
    only for a project that has no memories yet.
    """
    if captured_id.lower().startswith(rules.PREFIX):
        own, rule = rules.fetch(ctx, captured_id)
        place = _place(ctx, own, rule.origin, repo_root)
        written = remember(
            ctx,
            text or rule.text,
            repo=place.repo,
            repo_root=place.root,
            mtype="procedural",
            pinned=True,
            source="user",
            valid_from=rule.at,
        )
        lessons.change_rule(own, rule.id, memory=written["id"])
        return written
    own, one = fetch(ctx, captured_id)
    place = _place(ctx, own, one.origin, repo_root)
    said = spoken(one.kind, one.prompt, one.answer)
    checkout, files = checkout_of(ctx, place), exchanges.files(own, one.seq or 0)
    edited = [p for p in files if files[p] and checkout and (checkout.root / p).is_file()]
    written = remember(
        ctx,
        text or "\n\n".join(f"{speaker}: {words}" for speaker, words in said),
        repo=place.repo,
        repo_root=place.root,
        files=edited[:_MOST_ANCHORS],
        mtype="semantic" if text else "episodic",
        source="user",
        valid_from=one.at,
    )
    exchanges.mark_used(own, [one.id], None)
    return written


def fetch(ctx: Context, exchange_id: str, root: str | None = None) -> tuple[Project, Exchange]:
    own, name = projects.within_reach(ctx, root), PREFIX + exchange_id[len(PREFIX) :].upper()
    if own and exchange_id.lower().startswith(PREFIX) and (one := exchanges.get(own, name)):
        return own, one
    raise NotFoundError(f"There is no exchange {secrets.redact(exchange_id)}. It may have expired.")


def _place(ctx: Context, every: Project, origin: int, root: str | None) -> Place:
    """Its own project, wherever the caller stands."""
    here = projects.at(ctx, Place(root=root)) if root else None
    if here and origin in here.origins:
        return Place(root=root)
    if repo := projects.repo_of(every, origin):
        return Place(repo=repo)
    raise ValidationError("It is of another project. Run this in that one's folder.")
