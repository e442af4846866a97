"""How an operation is declared. Every surface is derived from these declarations."""

import functools
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar, cast

from forelore import backend, roster
from forelore.context import Context
from forelore.git.damage import rebuilding
from forelore.guards.blocks import DESCRIPTIONS
from forelore.records import Effect

Function = TypeVar("Function", bound=Callable[..., Any])


class Operation(NamedTuple):
    name: str
    effect: Effect
    call: Callable[..., Any]
    whole_store: bool
    words: str

    @property
    def is_by_id(self) -> bool:
        """Whether it is about memories that the call names, wherever they are."""
        code = vars(self.call)["__wrapped__"].__code__
        return bool({"memory_id", "source_ids", "a"}.intersection(code.co_varnames[1:2]))

    @property
    def summary(self) -> str:
        return " ".join((self.call.__doc__ or "").strip().split("\n\n")[0].split())


def operation(
    effect: Effect,
    *,
    reads_files: bool = False,
    whole_store: bool = False,
    repeatable: bool = False,
    words: str = "",
) -> Callable[[Function], Function]:
    """Declare a function of a `Context` and JSON-like arguments that returns a typed dict.

    It gets its arguments checked against their annotations, whoever calls it. One that
    `reads_files`, such as a checkout, runs in the caller's process and reaches the store only
    through the backend. The rest run wherever the store is. `whole_store`: it concerns every
    workspace, or the server. `words`: other ways to ask for it, for discovery. A read, or a write
    that is `repeatable`, starts again if it finds a cache damaged.
    """

    def declare(function: Function) -> Function:
        here = rebuilding(function) if repeatable or effect == "read" else function

        @functools.wraps(function)
        def call(ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
            from forelore.arguments import checked

            backend.check_effect(ctx, function.__name__, effect)
            if whole_store:
                ctx.require_whole_store()
            given = checked(call, by_name(function, args, kwargs))
            with backend.accounted() if effect in ("write", "destructive") else nullcontext():
                if given.get("repo") and not given.get("repo_root"):
                    roster.require(ctx, given["repo"])
                if reads_files:
                    return here(ctx, **given)
                return backend.send(ctx, _Call(function, given, effect))

        vars(call)["operation"] = Operation(function.__name__, effect, call, whole_store, words)
        DESCRIPTIONS.add(" ".join((function.__doc__ or "").split()))
        return cast("Function", call)

    return declare


def declaration(function: object) -> Operation | None:
    return cast("Operation | None", getattr(function, "operation", None))


def by_name(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """A call's arguments after its context."""
    code = getattr(function, "__wrapped__", function).__code__
    names = code.co_varnames[1 : code.co_argcount]
    if len(args) > len(names):
        raise TypeError(f"{code.co_name}() takes at most {len(names)} positional arguments.")
    return dict(**dict(zip(names, args, strict=False)), **kwargs)


class _Call(backend.Request[Any]):
    effect = "read"  # The operation's own is checked on both sides.
    function: Callable[..., Any]
    arguments: Mapping[str, Any]
    does: Effect

    def answer(self, ctx: Context) -> Any:
        return self.function(ctx, **self.arguments)

    @property
    def is_repeatable(self) -> bool:
        return self.does == "read"

    @property
    def changes_memory(self) -> bool:
        return self.does != "read"

    @property
    def is_brief(self) -> bool:
        return False

    def on_the_wire(self) -> tuple[str, Mapping[str, Any]]:
        return self.function.__name__, self.arguments
