"""Types at the edges: schemas for functions, and checking JSON arguments against them."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_type_hints

import pydantic

from forelore.errors import ValidationError
from forelore.guards import secrets

_CONFIG = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())
_MOST_PROBLEMS = 3


@functools.cache
def model_of(function: Callable[..., Any]) -> type[pydantic.BaseModel]:
    """A model of a function's parameters after the first, which is its context."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]
    }
    title = "".join(word.title() for word in function.__name__.split("_"))
    return pydantic.create_model(f"{title}Arguments", __config__=_CONFIG, **fields)


def parameters(function: Callable[..., Any]) -> Mapping[str, Any]:
    return model_of(function).model_fields


def checked(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that were given, with their declared types. A `null` counts as left out."""
    fields = parameters(function)
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None or name not in fields or fields[name].is_required()
    }
    try:
        return given_in(model_of(function).model_validate(given))
    except pydantic.ValidationError as error:
        raise ValidationError(problems(error.errors())) from None


def given_in(model: pydantic.BaseModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in model.model_fields_set}


def problems(errors: Sequence[Any]) -> str:
    """Pydantic's findings in one line, without the values, which may be secret."""
    found: dict[str, str] = {}
    for error in errors:
        steps = [str(step) for step in error["loc"] if step != "body"]
        known = {"missing": "is required", "extra_forbidden": "is not an argument"}
        found.setdefault(
            steps[0] if steps else "",
            f"{'.'.join(steps) or 'The request'}: {known.get(error['type'], error['msg'])}",
        )
    text = "; ".join(list(found.values())[:_MOST_PROBLEMS])
    return secrets.redact(text.encode(errors="replace").decode())[:500] + "."


def brief_schema(function: Callable[..., Any]) -> dict[str, Any]:
    """The JSON Schema of a function's arguments, without what a model would learn nothing from."""
    schema = model_of(function).model_json_schema()
    result: dict[str, Any] = _brief(schema, schema.pop("$defs", {}))
    return result


def _brief(node: Any, definitions: Mapping[str, Any]) -> Any:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    choices = [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        node = {key: value for key, value in node.items() if key != "anyOf"} | _brief(
            choices[0], definitions
        )
    elif choices:
        node = node | {"anyOf": [_brief(choice, definitions) for choice in choices]}
    brief = {
        k: v
        for k, v in node.items()
        if k not in ("title", "additionalProperties") and (k != "default" or v)
    }
    if "properties" in node:
        brief["properties"] = {
            name: _brief(one, definitions) for name, one in node["properties"].items()
        }
    if "items" in node:
        brief["items"] = _brief(node["items"], definitions)
    return brief
