"""Which repositories have joined a team's server. Every other one keeps to the user's own store."""

import json
from pathlib import Path
from typing import NamedTuple

from forelore import atomic
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout, git_dirs, holder
from forelore.git.identity import sight
from forelore.git.projects import outermost
from forelore.settings import Settings, read_private


class Member(NamedTuple):
    """A repository. Its other clones count too, and so do its worktrees and submodules."""

    root: str
    remote: str
    mark: str
    """Stays with a checkout that is moved, and does not pass to another that takes its place."""
    repo: str = ""
    """Its name on the server when it joined, as is its workspace."""
    workspace: str = ""

    @classmethod
    def at(cls, root: Path) -> "Member":
        seen = sight(Checkout(root, git_dirs(root)[1], None), "")
        return cls(seen["root"], seen["remote"], seen.get("birth") or seen["git_dir"])

    def is_same(self, other: "Member") -> bool:
        return self.mark == other.mark or (bool(self.remote) and self.remote == other.remote)


class Server(NamedTuple):
    token: str
    members: list[Member]


def file_of(settings: Settings) -> Path:
    return settings.config_dir / "servers.json"


def servers(settings: Settings) -> dict[str, Server]:
    """By URL."""
    if not (file := file_of(settings)).is_file():
        return {}
    text = read_private(file)
    try:
        return {
            url: Server(entry["token"], [Member(**one) for one in entry["repositories"]])
            for url, entry in json.loads(text).items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        # Its text is not quoted, since it holds tokens.
        raise ValidationError(f"{file} is damaged. Delete it, and join again.") from None


def server_of(settings: Settings, folder: Path) -> str:
    """The URL of the server that a folder's repository has joined, or nothing."""
    if not ((known := servers(settings)) and (root := holder(folder.resolve()))):
        return ""
    for here in map(Member.at, dict.fromkeys((root, outermost(root)))):
        for url, server in known.items():
            if any(map(here.is_same, server.members)):
                return url
    return ""


def token_for(settings: Settings) -> str:
    """Read each time, so that a running server has a replaced token at once. The `API_TOKEN`
    setting may be that of the user's own store, so a joined server never gets it."""
    if not settings.joined:
        return settings.get("API_TOKEN").strip()
    server = servers(settings).get(settings.joined)
    return server.token if server else ""


def join(settings: Settings, member: Member, url: str, token: str) -> None:
    known = _without(servers(settings), member)
    others = known[url].members if url in known else []
    _save(settings, known | {url: Server(token, [*others, member])})


def leave(settings: Settings, root: Path) -> None:
    """A token goes with the last repository that uses it."""
    known, own = servers(settings), Member.at(root)
    rest = _without(known, own)
    _save(settings, rest if rest != known else _without(known, Member.at(outermost(root))))


def _without(known: dict[str, Server], member: Member) -> dict[str, Server]:
    return {
        url: Server(server.token, rest)
        for url, server in known.items()
        if (rest := [one for one in server.members if not one.is_same(member)])
    }


def _save(settings: Settings, known: dict[str, Server]) -> None:
    entries = {
        url: {"token": token, "repositories": [one._asdict() for one in members]}
        for url, (token, members) in known.items()
    }
    if entries:
        atomic.write(file_of(settings), json.dumps(entries, indent=2))
    else:
        file_of(settings).unlink(missing_ok=True)
