"""Joining a repository to a team's server. All is checked before anything is changed."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from forelore import membership
from forelore.access.place import Place
from forelore.access.repositories import known_name, name_of
from forelore.access.tokens import Access, whoami
from forelore.admin.repositories import get_workspace_routing, set_workspace_routing
from forelore.admin.workspaces import list_workspaces
from forelore.backend import LOOK_LIMIT, send
from forelore.context import Context, Patience
from forelore.errors import ForeloreError, TokenError, ValidationError
from forelore.git.checkout import Checkout
from forelore.knowledge.shelf import shelf_of
from forelore.membership import Member
from forelore.memory.drafts import Draft
from forelore.memory.inspection import list_memories
from forelore.memory.intake import Write
from forelore.memory.notes import anchors_of
from forelore.records import OWNER, Memory
from forelore.remote import is_loopback
from forelore.settings import Settings

_TOKEN = re.compile(r"[!-~]{1,500}")
_COPIED_AT_ONCE = 50


class Joining:
    """Making one checks it. Nothing is written, here or on the server, until `save`."""

    def __init__(
        self,
        own: Context,
        checkout: Checkout | None,
        address: str,
        *,
        given_token: str,
        ask_token: Callable[[str], str],
        workspace: str | None = None,
        read_only: bool = False,
    ) -> None:
        """`own` is the user's own store. `ask_token` gets the reason for asking."""
        self.url, self._own, self._wanted = server_url(address), own, workspace
        if not (checkout and checkout.common_dir) or checkout.root == Path.home().resolve():
            raise ValidationError(
                "A server is joined by one repository at a time, so that your other work stays "
                "on this machine. Run this in the team's git repository."
            )
        if own.settings.is_store_given:
            raise ValidationError(
                "FORELORE_DB is set, and would be used in place of the server. Unset it. "
                "To keep that store for your other projects, name it as `db` in config.toml."
            )
        self.checkout, self.former = checkout, membership.server_of(own.settings, checkout.root)
        saved = membership.servers(own.settings).get(self.url)
        self._saved, members = saved or ("", [])
        # So no token goes to an address at which something else answers.
        with suppress(TokenError):
            self._sign_in("")
        self.access = self._choose_token(given_token, ask_token, read_only)
        if self.access["role"] == "reader" and not read_only:
            raise ValidationError(
                f"The token '{self.access['name']}' may only read, so your agents could save "
                "nothing here. Ask for a writer's token, or add --read-only."
            )
        with self._trial(self._token) as ctx:
            self.repo = name_of(ctx, checkout)
            self.workspace, self._must_map = self._choose_workspace(ctx)
            here = Member.at(checkout.root)
            self._member = here._replace(repo=self.repo, workspace=self.workspace)
            if self._token != self._saved:
                self._require_same_workspaces(ctx, members)

    @property
    def is_change(self) -> bool:
        return self.former != self.url or self._token != self._saved or self._must_map

    def own_memories(self) -> list[Memory]:
        """Those of this repository in the user's own store that a team may be given: not what is
        secret or sensitive, imported, of a session, or about all of the user's projects."""
        if not (repo := known_name(self._own, self.checkout)):
            return []
        found, cursor = list[Memory](), ""
        while True:
            page = list_memories(self._own, repo=repo, limit=1000, cursor=cursor)
            found += page["memories"]
            if not (cursor := page["next_cursor"] or ""):
                break
        plain = (one for one in found if one["sensitivity"] == "normal" and not one["document"])
        return [one for one in plain if one["scope"] == "repo"][::-1]

    def save(self) -> None:
        if self._must_map:
            with self._trial(self._token, "writer") as ctx:
                set_workspace_routing(ctx, self.workspace, self.repo)
        membership.join(self._own.settings, self._member, self.url, self._token)
        # Once it is known what was erased, pages and commits can be served through an outage.
        with suppress(ForeloreError):
            shelf_of(self._own.at(self.checkout.root), self.checkout)

    def copy(self, memories: list[Memory]) -> None:
        """After `save`. Doing so again adds nothing, since the same text is recognised."""
        team = self._own.at(self.checkout.root)
        place = Place(repo=name_of(team, self.checkout, register=True))
        for at in range(0, len(memories), _COPIED_AT_ONCE):
            send(team, Write(list(map(self._draft, memories[at : at + _COPIED_AT_ONCE])), place))

    def _draft(self, memory: Memory) -> Draft:
        return Draft(
            content=memory["content"],
            title=memory["title"],
            mtype=memory["mtype"],
            importance=memory["importance"],
            pinned=memory["pinned"],
            keywords=memory["keywords"],
            metadata=memory["metadata"],
            subject_key=memory["subject_key"],
            claim_kind=memory["claim_kind"],
            valid_from=memory["valid_from"],
            citation=memory["provenance"]["citation"],
            source=memory["provenance"]["source"],
            anchors=anchors_of(self._own, memory["id"]) if memory["anchors"] else [],
        )

    def _choose_token(self, given: str, ask: Callable[[str], str], read_only: bool) -> Access:
        reason = ""
        if self._saved and not given:
            try:
                access = self._sign_in(self._saved)
                if access["role"] != "reader" or read_only:
                    return access
                reason = "The saved token may only read."
            except TokenError:
                reason = "The saved token is no longer accepted."
        # It may have been copied with the quotes of a JSON result.
        if not _TOKEN.fullmatch(token := (given or ask(reason)).strip().strip("\"'")):
            raise ValidationError("That is not a token: one is a single word, as in flt_….")
        return self._sign_in(token)

    def _sign_in(self, token: str) -> Access:
        self._token = token
        with self._trial(token, "owner") as ctx:
            return whoami(ctx)

    def _choose_workspace(self, ctx: Context) -> tuple[str, bool]:
        """With whether the repository has yet to be mapped to it."""
        names = [one["name"] for one in list_workspaces(ctx)["workspaces"]]
        wanted, listed = self._wanted, ", ".join(names) or "none"
        routing = get_workspace_routing(ctx, self.repo)
        if routing["configured"] or self.access["whole_store"] or len(names) == 1:
            if wanted not in (None, routing["workspace"]):
                raise ValidationError(
                    f"With this token, '{self.repo}' is in the workspace '{routing['workspace']}'. "
                    "Leave out --workspace, or ask the server's owner to map it elsewhere."
                )
            return routing["workspace"], False
        if self.access["role"] == "reader":
            raise ValidationError(
                f"This token reads several workspaces ({listed}), and '{self.repo}' is mapped to "
                "none. Ask the server's owner to run: forelore workspace map NAME"
            )
        if wanted is None or wanted not in names:
            raise ValidationError(
                f"This token has several workspaces ({listed}). Say which of them is for "
                f"'{self.repo}' with --workspace NAME."
            )
        return wanted, True

    def _require_same_workspaces(self, ctx: Context, members: list[Member]) -> None:
        """A server has one token here, so a new one must not send the others' notes elsewhere."""
        for other in members:
            if other.is_same(self._member) or not Path(other.root).is_dir():
                continue
            if (now := get_workspace_routing(ctx, other.repo)["workspace"]) != other.workspace:
                raise ValidationError(
                    f"{other.root} has joined this server too, and one token serves both. This one "
                    f"would take it from the workspace '{other.workspace}' to '{now}'. Ask for a "
                    "token that keeps it there, or first run in it: forelore disconnect --server"
                )

    @contextmanager
    def _trial(self, token: str, role: str = "reader") -> Iterator[Context]:
        """With a home of its own, so that a failure is not remembered as an outage."""
        with tempfile.TemporaryDirectory() as home:
            settings = Settings({"HOME": home, "DB": self.url, "API_TOKEN": token})
            with Context(settings, OWNER.at_most(role)) as ctx:
                ctx.patience = Patience(LOOK_LIMIT, time.time() + LOOK_LIMIT)
                yield ctx


def server_url(address: str) -> str:
    """As people copy it: without a scheme, or from the dashboard or an MCP entry. An error does not
    quote it, since a token may have been put in its place."""
    given = address.strip()
    try:
        parts = urlsplit(given if "://" in given else f"//{given}")
        is_usable = parts.hostname and parts.port != 0 and re.fullmatch(r"[!-~]+", given)
    except ValueError:
        is_usable = False
    if not is_usable or parts.scheme not in ("", "http", "https") or given.startswith("flt_"):
        raise ValidationError("--server takes the server's address, as in https://HOST.")
    if "@" in parts.netloc or parts.query:
        raise ValidationError("Give the server's address alone. The token is asked for apart.")
    rest = f"{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/mcp')}"
    is_near = is_loopback(f"//{rest}")
    if parts.scheme == "http" and not is_near:
        raise ValidationError(
            f"Over plain http, anyone on the way to {parts.hostname} could read the token. "
            "Give its https address, or reach it through a tunnel to localhost."
        )
    return f"{parts.scheme or ('http' if is_near else 'https')}://{rest}"
