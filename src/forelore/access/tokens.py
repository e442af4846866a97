"""Team tokens: each has a name, a role and the workspaces that it may use."""

import hashlib
import secrets
import time
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.scope import destination, ensure_place, everything, workspaces_in
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.limits import MAX_NAME, Distinct, Label, Name, Text, storable
from forelore.operation import operation
from forelore.records import AGENT, OWNER, Caller, Role, View
from forelore.store import tokens
from forelore.store.tokens import Token
from forelore.text import new_id


class TokenInfo(TypedDict):
    name: str
    role: Role
    workspaces: list[str] | None
    """`None` is every workspace."""
    created_at: float
    revoked_at: float | None


class NewToken(TokenInfo):
    token: str
    """Shown this once."""


class Tokens(TypedDict):
    tokens: list[TokenInfo]


class Access(TypedDict):
    name: str
    role: Role
    local: bool
    """Whether it is at the machine, and so may see what hooks have captured there."""
    whole_store: bool


@operation("owner", whole_store=True)
def create_token(
    ctx: Context,
    name: Name,
    *,
    role: Role = "writer",
    workspaces: Annotated[list[Label], Distinct(200)] | None = None,
) -> NewToken:
    """Issue a token for the server, limited to a role and, if any are named, to workspaces."""
    names, secret = workspaces or [], new_secret()
    if workspaces is not None and not names:
        raise ValidationError("workspaces is empty. Name one, or leave it out for all of them.")
    with ctx.db.write():
        # The name is the author of what the token writes, so it is never used twice.
        if name in (OWNER.name, AGENT.name) or tokens.find(ctx.db, name=name):
            raise ValidationError(f"The name '{name}' is taken. Pick another.")
        ids = [ensure_place(ctx, destination(ctx, Place(one)))[0] for one in names]
        token = Token(new_id("tok"), name, _hash(secret), role, time.time(), None, ids or None)
        tokens.put(ctx.db, token)
        _record(ctx, "create_token", token)
    return {**_info(ctx, token), "token": secret}


@operation("owner", whole_store=True)
def list_tokens(ctx: Context) -> Tokens:
    """List the tokens that were issued, without their secrets."""
    return {"tokens": [_info(ctx, token) for token in tokens.find(ctx.db)]}


@operation("owner", whole_store=True)
def revoke_token(ctx: Context, name: Annotated[str, Text(MAX_NAME, guard=storable)]) -> TokenInfo:
    """Stop a token from working, on every server at once."""
    with ctx.db.write():
        if not (found := tokens.find(ctx.db, name=name)):
            raise NotFoundError(f"There is no token '{name}'. See: forelore token list")
        token = found[0]._replace(revoked_at=found[0].revoked_at or time.time())
        tokens.put(ctx.db, token)
        _record(ctx, "revoke_token", token)
    return _info(ctx, token)


@operation("read", words="who am I my role access permissions")
def whoami(ctx: Context) -> Access:
    """Say who the caller is, and what it may do."""
    return {
        "name": ctx.caller.name,
        "role": ctx.caller.role,
        "whole_store": ctx.caller.workspaces is None,
        "local": ctx.caller.roots is None or ctx.caller.is_local,
    }


def new_secret() -> str:
    return f"flt_{secrets.token_hex(32)}"


def caller_for(ctx: Context, secret: str) -> Caller | None:
    for token in tokens.find(ctx.whole_store, hash=_hash(secret)):
        if token.revoked_at is None:
            allowed = None if token.workspace_ids is None else frozenset(token.workspace_ids)
            return Caller(token.name, token.role, allowed)
    return None


def _hash(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _record(ctx: Context, action: str, token: Token) -> None:
    for workspace in workspaces_in(ctx, everything(ctx)):
        if token.workspace_ids is None or workspace.id in token.workspace_ids:
            receipts.record(ctx, action, workspace.id, targets=[token.id], detail=token.name)


def _info(ctx: Context, token: Token) -> TokenInfo:
    ids = token.workspace_ids
    names = None if ids is None else [one.name for one in workspaces_in(ctx, View(tuple(ids)))]
    return {
        "name": token.name,
        "role": token.role,
        "workspaces": names,
        "created_at": token.created_at,
        "revoked_at": token.revoked_at,
    }
