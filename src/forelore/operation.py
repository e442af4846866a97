"""How an operation is declared. Every surface is derived from these declarations."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, cast

from forelore.context import Context
from forelore.errors import ScopeError
from forelore.guards.blocks import DESCRIPTIONS

Effect = Literal["read", "write", "destructive", "owner"]
Function = TypeVar("Function", bound=Callable[..., Any])


class Operation(NamedTuple):
    name: str
    effect: Effect
    call: Callable[..., Any]
    local: bool
    internal: bool
    whole_store: bool
    words: str

    @property
    def summary(self) -> str:
        return " ".join((self.call.__doc__ or "").strip().split("\n\n")[0].split())


def operation(
    effect: Effect,
    *,
    local: bool = False,
    internal: bool = False,
    whole_store: bool = False,
    words: str = "",
) -> Callable[[Function], Function]:
    """Declare a function of a `Context` and JSON-like arguments that returns a typed dict.

    `local`: it reads a checkout or other files, so it runs in the caller's process and reaches
    memory only through other operations. The rest run wherever the store is, which may be a
    team's server. `internal`: a step that local operations need from such a server; it is not
    offered to agents or documented. `whole_store`: it concerns every workspace, or the server.
    `words`: other ways to ask for it, for discovery.
    """

    def declare(function: Function) -> Function:
        @functools.wraps(function)
        def call(ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
            check_effect(ctx, function.__name__, effect)
            if whole_store:
                ctx.require_whole_store()
            if local or ctx.remote is None:
                return function(ctx, *args, **kwargs)
            names = function.__code__.co_varnames[1 : 1 + len(args)]
            arguments = dict(zip(names, args, strict=True)) | kwargs
            return ctx.remote.call(function.__name__, arguments, ctx.caller)

        vars(call)["operation"] = Operation(
            function.__name__, effect, call, local, internal, whole_store, words
        )
        DESCRIPTIONS.add(" ".join((function.__doc__ or "").split()))
        return cast("Function", call)

    return declare


def declaration(function: object) -> Operation | None:
    return cast("Operation | None", getattr(function, "operation", None))


def allows(ctx: Context, effect: Effect) -> bool:
    role = ctx.caller.role
    return effect == "read" or role == "owner" or (role == "writer" and effect != "owner")


def check_effect(ctx: Context, name: str, effect: Effect) -> None:
    if allows(ctx, effect):
        return
    if ctx.caller.role == "reader":
        raise ScopeError(f"'{name}' changes the store, and this access is read-only.")
    raise ScopeError(f"Only the owner may use '{name}', from the command line or the dashboard.")
