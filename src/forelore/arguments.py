"""The one check of what callers give, and its JSON Schema. Both come from the annotations.

Pydantic writes the schemas. It does not do the checking, because importing even its core would add
a sixth to the time of a short command.
"""

import dataclasses
import functools
import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from forelore.errors import ValidationError
from forelore.limits import MAX_CONTENT, Between, Distinct, Text

Shape = Callable[..., Any]
"""A function, whose first parameter is its context; a typed dict; or a dataclass."""
Check = Callable[[str, Any], Any]
"""From a field's name and what was given for it to a value of its type."""

_MOST_PROBLEMS = 3
_PLAIN = Text(MAX_CONTENT, trimmed=False)
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def checked(shape: Shape, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that were given, as their declared types. `None` counts as left out.

    An error names the field and never repeats its value, which may be secret.
    """
    values: dict[str, Any] = _object(shape)("The request", given)
    return values


def parameters(shape: Shape) -> Mapping[str, Any]:
    """Each one's default, or `...` if it has none."""
    if is_typeddict(shape):
        needed = vars(shape)["__required_keys__"]
        return {name: ... if name in needed else None for name in shape.__annotations__}
    found = list(inspect.signature(shape).parameters.values())[inspect.isfunction(shape) :]
    return {one.name: ... if one.default is one.empty else one.default for one in found}


def json_schema(shape: Shape) -> dict[str, Any]:
    """In one piece, without references."""
    import pydantic

    hints = get_type_hints(shape, include_extras=True)
    fields: dict[str, Any] = {name: (hints[name], one) for name, one in parameters(shape).items()}
    config = pydantic.ConfigDict(extra="forbid", protected_namespaces=())
    schema = pydantic.create_model("Arguments", __config__=config, **fields).model_json_schema()
    whole: dict[str, Any] = _inlined(schema, schema.pop("$defs", {}))
    return whole


def brief_schema(shape: Shape) -> dict[str, Any]:
    """Without what a model would learn nothing from."""
    schema: dict[str, Any] = _brief(json_schema(shape))
    return schema


@functools.cache
def _object(shape: Shape) -> Check:
    hints, defaults = get_type_hints(shape, include_extras=True), parameters(shape)
    checks = {name: _check(hints[name]) for name in defaults}
    needed = [name for name, default in defaults.items() if default is ...]
    # For a flag that is on by default, `None` might as well mean off.
    optional = {name for name, one in defaults.items() if one is not ... and one is not True}

    def check(field: str, given: Any) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise _mistyped(field, "an object", given)
        values, problems = {}, [f"{name} is required." for name in needed if name not in given]
        for name, value in given.items():
            try:
                if name not in checks:
                    raise _unknown(name)
                if value is not None or name not in optional:
                    values[name] = checks[name](name, value)
            except ValidationError as error:
                problems.append(str(error))
            if len(problems) >= _MOST_PROBLEMS:
                break
        if problems:
            raise ValidationError(" ".join(problems))
        return values

    return check


def _check(hint: Any, limit: Any = None) -> Check:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired, Annotated):
        limits = [part for part in parts[1:] if isinstance(part, Between | Distinct | Text)]
        return _check(parts[0], limits[-1] if limits else limit)
    if origin in (Union, UnionType):
        return _union(parts, limit)
    if origin is Literal:
        return functools.partial(_choice, {value.lower(): value for value in parts})
    if origin in (list, Sequence):
        return functools.partial(_list, _check(parts[0]), limit)
    if origin in (dict, Mapping):
        # Free-form JSON is for its reader to check.
        return functools.partial(_dict, [_check(Any if Any in parts else part) for part in parts])
    if is_typeddict(hint):
        return _object(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return lambda field, given: hint(**_object(hint)(field, given))
    if hint in (int, float):
        return functools.partial(_number, hint, limit)
    plain: dict[Any, Check] = {
        str: functools.partial(_text, limit or _PLAIN),
        bool: _flag,
        Any: lambda _, given: given,
    }
    return plain[hint]


def _union(parts: Sequence[Any], limit: Any) -> Check:
    """Of choices, or of a text and one other type; with or without `None`."""
    kinds = [part for part in parts if part is not NoneType]
    blanks: tuple[Any, ...] = (None,) if len(kinds) < len(parts) else ()
    if all(get_origin(kind) is Literal for kind in kinds):
        kinds = [Literal[tuple(value for kind in kinds for value in get_args(kind))]]
        blanks = blanks and (None, "")  # A form's or a script's unset choice.
    kinds.sort(key=lambda kind: str in (kind, *get_args(kind)[:1]))
    other, text = _check(kinds[0], limit), _check(kinds[-1], limit)

    def check(field: str, given: Any) -> Any:
        if isinstance(given, str | NoneType) and given in blanks:
            return None
        return (text if isinstance(given, str | os.PathLike | date) else other)(field, given)

    return check


def _text(limit: Text, field: str, given: Any) -> str:
    # A program may give a path or a date where JSON has text.
    if not isinstance(given, str):
        given = os.fspath(given) if isinstance(given, os.PathLike) else given
        given = given.isoformat() if isinstance(given, date) else given
    if not isinstance(given, str):
        raise _mistyped(field, "text", given)
    return limit.check(field, given)


def _choice(known: Mapping[str, str], field: str, given: Any) -> str:
    """In any letter case."""
    if isinstance(given, str) and (found := known.get(given.strip().lower())) is not None:
        return found
    raise ValidationError(f"{field} must be one of: {', '.join(known.values())}.")


def _number(kind: type, limit: Between | None, field: str, given: Any) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        number = float(given)
        fits = math.isfinite(number) and (not limit or limit.low <= number <= limit.high)
        if fits and not isinstance(given, bool) and (kind is float or number.is_integer()):
            return given if type(given) is kind else kind(number)
    bounds = f" from {limit.low:,} to {limit.high:,}" if limit else ""
    raise ValidationError(f"{field} must be a {'whole ' * (kind is int)}number{bounds}.")


def _flag(field: str, given: Any) -> bool:
    if isinstance(given, bool):
        return given
    if isinstance(given, Mapping | list) or (found := _FLAGS.get(str(given).lower())) is None:
        raise ValidationError(f"{field} must be true or false.")
    return found


def _list(item: Check, limit: Between | Distinct | None, field: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise _mistyped(field, "a list", given)
    given, distinct = list(given), isinstance(limit, Distinct)
    least, most = (0, limit.most) if isinstance(limit, Distinct) else limit or (0, math.inf)
    if not least <= len(given) <= most:
        bound = f"; the limit is {most:,}" if len(given) > most else f", and needs at least {least}"
        raise ValidationError(f"{field} has {len(given):,} items{bound}.")
    values = []
    for number, value in enumerate(given, 1):
        try:
            if not (distinct and isinstance(value, str | NoneType) and not value):
                values.append(item("it", value))
        except ValidationError as error:
            raise ValidationError(f"Item {number} of {field}: {error}") from None
    return list(dict.fromkeys(filter(None, values))) if distinct else values


def _dict(checks: Sequence[Check], field: str, given: Any) -> dict[Any, Any]:
    if not isinstance(given, Mapping):
        raise _mistyped(field, "an object", given)
    key, value = checks
    return {key(f"A key of {field}", k): value(f"A value of {field}", v) for k, v in given.items()}


def _mistyped(field: str, wanted: str, given: object) -> ValidationError:
    return ValidationError(f"{field} must be {wanted}, not {type(given).__name__}.")


def _unknown(name: object) -> ValidationError:
    from forelore.guards import secrets

    shown = secrets.redact(str(name)[:200].encode(errors="replace").decode())
    return ValidationError(f"{shown} is not an argument.")


def _inlined(node: Any, definitions: Mapping[str, Any]) -> Any:
    if isinstance(node, list):
        return [_inlined(one, definitions) for one in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    # A text under `title` is the schema's own; a field of that name has an object.
    kept = {k: v for k, v in node.items() if k != "title" or not isinstance(v, str)}
    return {key: _inlined(value, definitions) for key, value in kept.items()}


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
