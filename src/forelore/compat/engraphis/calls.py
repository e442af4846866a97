"""One call in Engraphis's words, as a tool or a route makes it.

A parameter that the operation behind it does not have is accepted, and has no effect.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pydantic
from pydantic.json_schema import SkipJsonSchema

from forelore import arguments
from forelore.catalog import OPERATIONS
from forelore.compat.engraphis.results import CONSTANTS, Result, with_records
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.records import Effect
from forelore.tools import fitted

Parameters = type[pydantic.BaseModel]

_Unlisted = SkipJsonSchema[float | None]
MAYBE_TEXT = (str | None, None)
MAYBE_TEXTS = (list[str] | None, None)
MAYBE_INT = (int | None, None)
MAYBE_NUMBER = (float | None, None)
TIMES = dict.fromkeys(("as_of", "valid_at", "known_at"), MAYBE_NUMBER)
UNLISTED_TIMES = dict.fromkeys(TIMES, (_Unlisted, None))
"""For a tool that lacks them in Engraphis, since its listing is to stay the same."""

_RENAMED = {"dedupe": "resolve_conflicts", "memory_type": "mtype"}


class Call(NamedTuple):
    operation: str
    parameters: Parameters
    shape: Callable[[Result, Mapping[str, Any]], Result] | None = None
    renamed: Mapping[str, str] = {}
    instead: Callable[[Context, Result], Result] | None = None
    """For the few that are more than one operation's call. `operation` then only describes it."""

    @property
    def effect(self) -> Effect:
        # Engraphis asks for confirmation before retiring, too.
        return "destructive" if self.operation == "retire" else OPERATIONS[self.operation].effect

    def run(self, ctx: Context, given: Mapping[str, Any]) -> Result:
        bound = bind(self.parameters, given)
        if bound.get("confirmed") is False and not bound.get("dry_run"):
            raise ValidationError("This needs the user's consent. Then set confirmed to true.")
        named = {self.renamed.get(name, name): value for name, value in bound.items()}
        result = self.instead(ctx, named) if self.instead else invoke(ctx, self.operation, named)
        shaped: Result = with_records(self.shape(result, bound) if self.shape else result)
        place = {name: bound[name] for name in ("workspace", "repo") if name in bound}
        shaped = place | shaped | CONSTANTS.get(self.operation, {})
        if "valid_at" in self.parameters.model_fields:
            shaped.setdefault("historical", bool(bound.keys() & TIMES))
        budget = bound.get("max_response_tokens")
        return _within(shaped, budget) if budget else shaped


def takes(**fields: Any) -> Parameters:
    """Each is a type, or a type and its default. Their limits are the operation's to check."""
    config = pydantic.ConfigDict(extra="ignore", defer_build=True)
    return pydantic.create_model("Parameters", __config__=config, **fields)


def schema_of(parameters: Parameters) -> dict[str, Any]:
    schema = parameters.model_json_schema()
    for one in schema["properties"].values():
        del one["title"]
    return {
        "type": "object",
        "properties": schema["properties"],
        "required": schema.get("required", []),
    }


def bind(parameters: Parameters, given: Mapping[str, Any]) -> Result:
    """The arguments with their defaults. A null counts as left out."""
    try:
        return _without_nulls(vars(parameters.model_validate(_without_nulls(given))))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = " is required" if first["type"] == "missing" else f": {first['msg']}"
        raise ValidationError(f"{first['loc'][0]}{problem}.") from None


def invoke(ctx: Context, name: str, given: Mapping[str, Any]) -> Result:
    function = OPERATIONS[name].call
    given = {**given, "include_sessions": False}  # There, a recall's context is memories alone.
    return dict(function(ctx, **known_to(arguments.parameters(function), given)))


def known_to(fields: Mapping[str, Any], given: Mapping[str, Any]) -> Result:
    named = {_RENAMED.get(name, name): value for name, value in given.items()}
    # There, `trusted` can only lower trust; an outside source waits for review whatever it says.
    return {n: v for n, v in named.items() if n in fields and not (n == "trusted" and v)}


def _without_nulls(values: Mapping[str, Any]) -> Result:
    return {name: value for name, value in values.items() if value is not None}


def _within(result: Result, budget: int) -> Result:
    """Programs read it, so lists lose whole items, and then texts go whole too."""
    bare = result | {name: "" for name in ("context", "answer") if name in result}
    if text := fitted(result, budget, _cut) or fitted(bare, budget, _cut):
        return dict(json.loads(text))
    raise ValidationError("max_response_tokens is too small for any reply.")


def _cut(result: Result, items: int) -> str:
    return json.dumps({k: v[:items] if isinstance(v, list) else v for k, v in result.items()})
