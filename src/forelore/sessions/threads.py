"""Open threads: finding them, and closing one."""

from collections.abc import Sequence
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.lines import line_on
from forelore.access.place import Place
from forelore.access.repositories import checkout_of, named
from forelore.access.scope import read_view
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_PATH, MAX_REASON, Distinct, FilePath, Id, Name, RepoName, Text
from forelore.operation import operation
from forelore.records import View
from forelore.sessions import stints
from forelore.sessions.outlook import judge, line_of, outlook_at
from forelore.sessions.stints import Stint
from forelore.store import sessions
from forelore.store.captured import lessons
from forelore.text import shorten

MOST_SEARCHED = 2_000

_Name = Annotated[str, Text(MAX_PATH)]
_Words = Annotated[str, Text(MAX_REASON, required=True)]


class Closed(TypedDict):
    closed: str


def stored(ctx: Context, view: View) -> list[Stint]:
    """The store's sessions that have any, without their summaries."""
    found = (one for one in sessions.with_threads(ctx.db, view, MOST_SEARCHED) if one.still_open)
    return [stints.of_session(one._replace(summary="", files=())) for one in found]


@operation("write", reads_files=True, words="done finished resolve tick off open thread todo item")
def close_thread(
    ctx: Context,
    thread: _Words,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    branch: _Name | None = None,
    package: _Name = "",
) -> Closed:
    """Close an open thread, given its text or a part that no other has.

    Where several lines of work have it, it is closed on the checkout's, or else on that of `branch`
    and `package`.
    """
    place = named(ctx, Place(workspace, repo, repo_root))
    line = line_of(ctx, place)
    if branch is not None:
        line = line_on(checkout_of(ctx, place), branch, package)
    outlook = outlook_at(ctx, place, line)
    own, is_over = outlook.captured, judge(outlook)
    # The words of a captured thread must not reach a team's server, so the choice is made here.
    every = send(ctx, Threads(place)) if ctx.has_store else []
    every += stints.with_threads(own, MOST_SEARCHED) if own else []
    having = [one for one in every if _matching(thread, one["open_threads"]) and not is_over(one)]
    here = [one for one in having if line.may_hold(one["branch"], one["worktree"], one["package"])]
    chosen = here or having
    text = _only(
        thread, _matching(thread, [text for one in chosen for text in one["open_threads"]])
    )
    chosen = [one for one in chosen if _plain(text) in map(_plain, one["open_threads"])]
    if written := [one["session_id"] for one in chosen if one["written"]]:
        send(ctx, Close(written, text))
    if own:
        wanted = {(one["key"], one["branch"], _plain(text)) for one in chosen if not one["written"]}
        kept = lessons.threads(own, MOST_SEARCHED)
        same = (one.seq for one in kept if (one.session, one.branch, _plain(one.text)) in wanted)
        lessons.close_threads(own, list(same))
    return {"closed": text}


class Threads(Request[list[Stint]]):
    """The open ones that agents have written."""

    effect = "read"
    place: Place

    def answer(self, ctx: Context) -> list[Stint]:
        return stored(ctx, read_view(ctx, self.place))


class Close(Request[None]):
    """Close a thread in each of these handoffs."""

    effect, is_repeatable = "write", True
    ids: Annotated[list[Id], Distinct(MOST_SEARCHED)]
    thread: _Words

    def answer(self, ctx: Context) -> None:
        db, wanted = ctx.db, _plain(self.thread)
        with db.write():
            for one in filter(None, (sessions.get(db, name) for name in self.ids)):
                same = {at for at, text in enumerate(one.open_threads) if _plain(text) == wanted}
                if newly := same.difference(one.closed_threads):
                    closed = sorted(same.union(one.closed_threads))
                    sessions.save(db, one._replace(closed_threads=closed))
                    receipts.record(
                        ctx,
                        "close_thread",
                        one.workspace_id,
                        repo_id=one.repo_id,
                        targets=[one.id],
                        detail=stints.closing(newly),
                    )


def _matching(words: str, texts: Sequence[str]) -> list[str]:
    wanted, distinct = _plain(words), {_plain(text): text for text in texts}
    if wanted in distinct:
        return [distinct[wanted]]
    return [text for plain, text in distinct.items() if wanted and wanted in plain]


def _only(words: str, matching: list[str]) -> str:
    if not matching:
        raise NotFoundError(f"No open thread has the words '{secrets.redact(shorten(words, 80))}'.")
    if len(matching) > 1:
        listed = "; ".join(f'"{shorten(one, 80)}"' for one in matching[:5])
        raise ValidationError(f"Several open threads have those words: {listed}. Give more of one.")
    return matching[0]


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("`", "").split()).strip('".… ')
