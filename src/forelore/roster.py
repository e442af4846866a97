"""The repositories that a call to a joined server may name.

Any other name is likely that of a private project, and what is said of it must not leave.
"""

from forelore import membership
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import NotJoinedError
from forelore.store import repos


class RepoNames(Request[list[str]]):
    effect = "read"

    def answer(self, ctx: Context) -> list[str]:
        known = repos.every(ctx.db)
        if ctx.caller.workspaces is None:
            return [repo.name for repo in known]
        used = repos.used_in(ctx.db, list(ctx.caller.workspaces))
        return [repo.name for repo in known if repo.id in used]


def admit(ctx: Context, repo: str) -> None:
    """The server's name for a checkout that has joined it, though nothing may be written yet."""
    if ctx.settings.joined:
        ctx.once(_names).add(repo)


def require(ctx: Context, repo: str) -> None:
    if not ctx.settings.joined or repo in (known := ctx.once(_names)):
        return
    known.update(send(ctx, RepoNames()))
    if repo not in known:
        raise NotJoinedError(
            f"{ctx.settings.joined}, which is used here, has no repository '{repo}', so nothing "
            "about it is sent there. For another project of yours, work in its own folder."
        )


def _names(ctx: Context) -> set[str]:
    server = membership.servers(ctx.settings).get(ctx.settings.joined)
    return {one.repo for one in server.members} if server else set()
