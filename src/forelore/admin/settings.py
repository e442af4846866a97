"""The settings that the owner may read and change through an operation."""

import os
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.context import Context
from forelore.errors import ForeloreError, ValidationError
from forelore.limits import Text
from forelore.operation import operation
from forelore.settings import PREFIX

# Nothing here may say where the store is, what the server may read, or who may sign in.
NAMES = (
    *("EMBED_MODEL", "EMBED_URL", "EMBED_SPACE", "EMBED_API_KEY", "RERANK_MODEL"),
    *("LLM_PROVIDER", "LLM_MODEL", "LLM_URL", "LLM_API_KEY"),
)
_DEPENDENTS = {
    "LLM_PROVIDER": ("LLM_URL", "LLM_API_KEY"),
    "LLM_URL": ("LLM_API_KEY",),
    "EMBED_URL": ("EMBED_API_KEY",),
}
_Value = Annotated[str, Text(2_000)]
_UNSET = "\0"


class Setting(TypedDict):
    value: str
    """Always empty for a key."""
    is_set: bool
    from_environment: bool
    """The environment comes before the config file, so such a setting cannot be saved."""


class Configuration(TypedDict):
    settings: dict[str, Setting]
    config_file: str


@operation("owner", reads_files=True, whole_store=True)
def get_settings(ctx: Context) -> Configuration:
    """Get the settings of the models and the LLM provider. Keys are never returned."""
    return {
        "settings": {name: _setting(ctx, name) for name in NAMES},
        "config_file": str(ctx.settings.config_file),
    }


@operation("owner", reads_files=True, whole_store=True)
def save_settings(ctx: Context, values: dict[str, _Value | None]) -> Configuration:
    """Save settings that `get_settings` lists in the config file. A null removes one.

    A new provider or address clears the key, and a new provider the address, unless they are given.
    """
    checked = {name: _checked(name, value) for name, value in values.items()}
    before = {name: ctx.settings.get(name, _UNSET) for name in NAMES}
    ctx.settings.save(_outdated(ctx, checked) | checked)
    _note(ctx, [name for name in NAMES if ctx.settings.get(name, _UNSET) != before[name]])
    return get_settings(ctx)


def _note(ctx: Context, changed: list[str]) -> None:
    """They decide where memories' text is sent. A store that takes no entry must not bar them."""
    subjects = {"the LLM provider" if name.startswith("LLM") else "the model" for name in changed}
    if subjects and not ctx.remote and ctx.has_store:
        with suppress(ForeloreError):
            receipts.note(ctx, "save_settings", " and ".join(sorted(subjects)))


def _outdated(ctx: Context, values: dict[str, str | None]) -> dict[str, str | None]:
    """One service must never be sent another's key."""
    get, outdated = ctx.settings.get, set[str]()
    for name, dependents in _DEPENDENTS.items():
        # A key that was saved ahead of its service is meant for it.
        was_in_use = get(name) or (name == "LLM_URL" and get("LLM_PROVIDER"))
        if name in values and was_in_use and _service(values[name] or "") != _service(get(name)):
            outdated.update(one for one in dependents if get(one) and one not in values)
    return {name: _checked(name, None) for name in sorted(outdated)}


def _service(value: str) -> str:
    return urlsplit(value).netloc if _is_plain_url(value) else value


def _setting(ctx: Context, name: str) -> Setting:
    value = ctx.settings.get(name, _UNSET)
    hidden = value == _UNSET or name.endswith("_KEY")
    return {
        "value": "" if hidden else _without_credentials(value) if name.endswith("_URL") else value,
        "is_set": value != _UNSET,
        "from_environment": PREFIX + name in os.environ,
    }


def _without_credentials(url: str) -> str:
    scheme, mark, rest = url.partition("?")[0].rpartition("://")
    return scheme + mark + rest.rpartition("@")[2]


def _checked(name: str, value: str | None) -> str | None:
    if name not in NAMES:
        raise ValidationError(f"Only these settings can be saved here: {', '.join(NAMES)}.")
    if PREFIX + name in os.environ:
        raise ValidationError(f"{PREFIX}{name} is set in the environment. Change it there.")
    if value is None:
        return None
    if value and name.endswith("_URL") and not _is_plain_url(value):
        raise ValidationError(
            f"{name} must be an http:// or https:// address, without a password or a query."
        )
    return value


def _is_plain_url(value: str) -> bool:
    try:
        url = urlsplit(value)
    except ValueError:
        return False
    plain = "@" not in url.netloc and not url.query
    return url.scheme in ("http", "https") and bool(url.hostname) and plain
