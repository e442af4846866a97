"""The one check of what callers give, and its JSON Schema. Both come from the annotations.

Pydantic's validator does the work. Its schema is put together here because importing `pydantic`
itself would double the time of a short command.
"""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

import pydantic_core
from pydantic_core import core_schema as core
from typing_extensions import get_type_hints, is_typeddict

from forelore.errors import ValidationError
from forelore.limits import MAX_CONTENT, Between, Distinct, Text

Shape = Callable[..., Any]
"""A function, whose first parameter is its context; a typed dict; or a dataclass."""

_MOST_PROBLEMS = 3
_PLAIN = Text(MAX_CONTENT, trimmed=False)
_KINDS = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
}
_PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is not an argument",
    "invalid_key": "is not an argument",
    "too_long": "has {actual_length} items; the limit is {max_length:,}",
    "too_short": "has {actual_length} items, and needs at least {min_length:,}",
}


def checked(shape: Shape, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that were given, as their declared types. `None` counts as left out."""
    try:
        values: dict[str, Any] = _validator(shape).validate_python(given)
    except pydantic_core.ValidationError as error:
        raise ValidationError(problems(error.errors(include_url=False))) from None
    return values


def parameters(shape: Shape) -> Mapping[str, Any]:
    """Each one's default, or `...` if it has none."""
    if is_typeddict(shape):
        needed = vars(shape)["__required_keys__"]
        return {name: ... if name in needed else None for name in shape.__annotations__}
    found = list(inspect.signature(shape).parameters.values())[inspect.isfunction(shape) :]
    return {one.name: ... if one.default is one.empty else one.default for one in found}


def json_schema(shape: Shape) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    class Untitled(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    return Untitled().generate(_object(shape))


def brief_schema(shape: Shape) -> dict[str, Any]:
    """Without what a model would learn nothing from."""
    schema: dict[str, Any] = _brief(json_schema(shape))
    return schema


@functools.cache
def _validator(shape: Shape) -> pydantic_core.SchemaValidator:
    return pydantic_core.SchemaValidator(_object(shape))


def _object(shape: Shape) -> Any:
    hints, defaults = get_type_hints(shape, include_extras=True), parameters(shape)
    fields = {
        name: core.typed_dict_field(
            _schema(hints[name], name),
            required=default is ...,
            metadata=_shown(default=default) if isinstance(default, str | int | float) else None,
        )
        for name, default in defaults.items()
    }
    # For a flag that is on by default, `None` might as well mean off.
    optional = {name for name, one in defaults.items() if one is not ... and one is not True}

    def without_nulls(given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in optional}

    schema = core.typed_dict_schema(fields, extra_behavior="forbid")
    return core.no_info_before_validator_function(without_nulls, schema)


def _schema(hint: Any, field: str, limit: Any = None) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired):
        return _schema(parts[0], field)
    if origin is Annotated:
        rules = [part for part in parts[1:] if not isinstance(part, str)]
        schema = _schema(parts[0], field, rules[-1] if rules else limit)
        told = isinstance(parts[-1], str)
        return schema | {"metadata": _shown(description=parts[-1])} if told else schema
    if origin in (Union, UnionType):
        return _union(parts, field, limit)
    if origin is Literal:
        return _choice(parts, field)
    if origin in (list, Sequence):
        return _list(_schema(parts[0], "it"), limit)
    if origin in (dict, Mapping):
        return core.dict_schema(*(_schema(part, field) for part in parts if Any not in parts))
    if is_typeddict(hint):
        return _object(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return core.no_info_after_validator_function(lambda values: hint(**values), _object(hint))
    return _scalar(hint, field, limit)


def _scalar(hint: Any, field: str, limit: Any) -> Any:
    if hint is str:
        text: Text = limit or _PLAIN
        plain = core.no_info_before_validator_function(_spelled, core.str_schema(strict=True))
        check = functools.partial(text.check, field)
        return core.no_info_after_validator_function(
            check, plain, metadata=_shown(maxLength=text.most)
        )
    if hint not in (int, float):
        assert hint in (bool, Any), hint
        return core.bool_schema() if hint is bool else core.any_schema()
    number = core.int_schema() if hint is int else core.float_schema(allow_inf_nan=False)
    if not limit:
        return core.no_info_before_validator_function(_unless_flag, number)
    message = f"{field} must be {_KINDS[hint.__name__]} from {limit.low:,} to {limit.high:,}."
    bounded: Any = {**number, "ge": limit.low, "le": limit.high}
    stated = core.custom_error_schema(bounded, "stated", custom_error_message=message)
    return core.no_info_before_validator_function(_unless_flag, stated)


def _list(items: Any, limit: Between | Distinct | None) -> Any:
    if isinstance(limit, Distinct):
        listed = core.list_schema(items, max_length=limit.most)
        filled = core.no_info_before_validator_function(_without_blanks, listed)
        return core.no_info_after_validator_function(_distinct, filled)
    least, most = map(int, limit) if limit else (None, None)
    return core.list_schema(items, min_length=least, max_length=most)


def _union(parts: Sequence[Any], field: str, limit: Any) -> Any:
    kinds = [part for part in parts if part is not NoneType]
    if all(get_origin(kind) is Literal for kind in kinds):
        schema = _choice([value for kind in kinds for value in get_args(kind)], field)
    elif len(kinds) == 1:
        schema = _schema(kinds[0], field, limit)
    else:
        schema = core.union_schema([(_schema(kind, field, limit), "") for kind in kinds])
    if len(kinds) == len(parts):
        return schema
    if get_origin(kinds[0]) is Literal:
        # A form's or a script's unset choice.
        return core.no_info_before_validator_function(
            lambda given: None if given == "" else given, core.nullable_schema(schema)
        )
    return core.nullable_schema(schema)


def _choice(values: Sequence[str], field: str) -> Any:
    """In any letter case."""
    known = {value.lower(): value for value in values}
    message = f"{field} must be one of: {', '.join(values)}."
    return core.no_info_before_validator_function(
        lambda given: known.get(given.strip().lower(), given) if isinstance(given, str) else given,
        core.custom_error_schema(
            core.literal_schema(list(values)), "stated", custom_error_message=message
        ),
    )


def _spelled(given: object) -> object:
    """A program may give a path or a date where JSON has text."""
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    return given.isoformat() if isinstance(given, date) else given


def _unless_flag(given: object) -> object:
    """Python counts `True` as 1."""
    return str(given) if isinstance(given, bool) else given


def _without_blanks(given: object) -> object:
    if isinstance(given, list | tuple):
        return [item for item in given if item is not None and item != ""]
    return given


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _shown(**entries: Any) -> dict[str, Any]:
    return {"pydantic_js_updates": entries}


def problems(errors: Sequence[Any]) -> str:
    """One for each argument, without the values, which may be secret."""
    from forelore.guards import secrets

    found: dict[object, str] = {}
    # Of a union's choices, the one that got furthest is the one that was meant.
    for error in sorted(errors, key=lambda one: (-len(one["loc"]), one["type"] != "value_error")):
        path = error["loc"][:-2] if error["loc"][-1:] == ("[key]",) else error["loc"]
        steps = [step for step in path if step != ""]
        found.setdefault(steps[0] if steps else "", _problem(error, steps))
    text = " ".join(list(found.values())[:_MOST_PROBLEMS])
    return secrets.redact(text.encode(errors="replace").decode())[:600]


def _problem(error: Any, steps: list[Any]) -> str:
    kind, details = error["type"], error.get("ctx", {})
    item = next((at for at, step in enumerate(steps) if isinstance(step, int) and at), 0)
    within = f"Item {steps[item] + 1} of {steps[item - 1]}: " if item else ""
    field = next((step for step in reversed(steps) if isinstance(step, str)), "The request")
    if kind in ("value_error", "stated"):
        return f"{within}{details.get('error', error['msg'])}"
    if kind in _PROBLEMS:
        return f"{within}{field} {_PROBLEMS[kind].format(**details)}."
    if wanted := _KINDS.get(kind.partition("_")[0]):
        field = "it" if item and item == len(steps) - 1 else field
        return f"{within}{field} must be {wanted}, not {type(error['input']).__name__}."
    return f"{within}{field}: {error['msg']}."


def _brief(node: Any) -> Any:
    choices = [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        node = {key: value for key, value in node.items() if key != "anyOf"} | _brief(choices[0])
    elif choices:
        node = node | {"anyOf": [_brief(choice) for choice in choices]}
    kept = ("anyOf", "description", "enum", "items", "properties", "required", "type")
    brief = {k: v for k, v in node.items() if k in kept or (k == "default" and v)}
    if "properties" in node:
        brief["properties"] = {name: _brief(one) for name, one in node["properties"].items()}
    if "items" in node:
        brief["items"] = _brief(node["items"])
    return brief
