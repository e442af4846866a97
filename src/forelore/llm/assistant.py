"""Asking the optional LLM. Every feature goes through `consult`, and has a local result."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast

from typing_extensions import TypedDict

from forelore import atomic
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.guards import secrets
from forelore.limits import Between
from forelore.llm.providers import PROVIDERS, Endpoint, Manner, endpoint
from forelore.llm.replies import LlmError
from forelore.operation import operation
from forelore.settings import Settings
from forelore.text import shorten

NOT_SENT = "sensitive memories are never sent to an LLM"

_MOST_BYTES = 200_000


class Consulted(NamedTuple):
    value: Any
    """`None` if there is no usable reply."""
    outcome: str
    problem: str = ""


class ProviderInfo(TypedDict):
    name: str
    label: str
    url: str
    needs_key: bool


class LlmStatus(TypedDict):
    enabled: bool
    provider: str
    model: str
    url: str
    has_key: bool
    problem: str
    providers: list[ProviderInfo]


class LlmTest(TypedDict):
    ok: bool
    outcome: str
    message: str
    milliseconds: int


class LogEntry(TypedDict):
    ts: float
    feature: str
    provider: str
    model: str
    outcome: str
    milliseconds: int
    input_tokens: int
    output_tokens: int


class LlmActivity(TypedDict):
    entries: list[LogEntry]


class _Status(TypedDict):
    status: Literal["ok"]


def consult(ctx: Context, feature: str, instructions: str, data: Any, shape: type) -> Consulted:
    """Ask for a reply of `shape`, a typed dict.

    The caller leaves out sensitive memories. Anything like a credential is redacted here.
    """
    if ctx.caller.unasked:
        return Consulted(None, "off", "a hook never calls an LLM")
    try:
        target = endpoint(ctx.settings)
    except UnavailableError as error:
        return Consulted(None, "off", str(error))
    from forelore.llm.client import Call

    started, manners = time.monotonic(), ctx.once(_manners)
    call = Call(target, manners.get(target, Manner()))
    try:
        screened = secrets.screen_json(feature, data, redacting=True)
        consulted = Consulted(call.complete(instructions, screened, shape), "ok")
        manners[target] = call.manner
    except LlmError as error:
        consulted = Consulted(None, error.outcome, str(error))
    _log(
        ctx.settings,
        {
            "ts": time.time(),
            "feature": feature,
            "provider": target.name,
            "model": shorten(secrets.redact(target.model), 200),
            "outcome": consulted.outcome,
            "milliseconds": round(1000 * (time.monotonic() - started)),
            "input_tokens": call.tokens[0],
            "output_tokens": call.tokens[1],
        },
    )
    return consulted


@operation("owner", reads_files=True, whole_store=True)
def llm_status(ctx: Context) -> LlmStatus:
    """Show which LLM provider is set, and whether its settings are complete. Nothing is sent."""
    name = ctx.settings.get("LLM_PROVIDER").strip().lower()
    try:
        url, problem = endpoint(ctx.settings).url, ""
    except UnavailableError as error:
        url, problem = "", "" if name in ("", "none", "off") else str(error)
    return {
        "enabled": bool(url),
        "provider": name if name in PROVIDERS else "",
        "model": secrets.redact(ctx.settings.get("LLM_MODEL")),
        "url": url,
        "has_key": bool(ctx.settings.get("LLM_API_KEY")),
        "problem": problem,
        "providers": [
            {"name": key, "label": one.label, "url": one.url, "needs_key": one.needs_key}
            for key, one in PROVIDERS.items()
        ],
    }


@operation("owner", reads_files=True, whole_store=True)
def test_llm(ctx: Context) -> LlmTest:
    """Send the LLM provider one small request that holds no memory."""
    started = time.monotonic()
    reply = consult(ctx, "test", "Report the status ok.", {"status": "unknown"}, _Status)
    return {
        "ok": reply.outcome == "ok",
        "outcome": reply.outcome,
        "message": f"It failed: {reply.problem}." if reply.problem else "The provider answered.",
        "milliseconds": round(1000 * (time.monotonic() - started)),
    }


@operation("owner", reads_files=True, whole_store=True)
def llm_activity(ctx: Context, *, limit: Annotated[int, Between(1, 1_000)] = 100) -> LlmActivity:
    """List the outcomes of the latest calls to the LLM. No key, prompt or reply is kept."""
    return {"entries": _entries(ctx.settings)[:limit]}


def _manners(_: Context) -> dict[Endpoint, Manner]:
    """What each model has taken, so that it is not sent what it refuses at every call."""
    return {}


def _log(settings: Settings, entry: LogEntry) -> None:
    """A log that cannot be written must not cost the caller its answer."""
    older, current = _files(settings)
    with suppress(OSError):
        current.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.append(current, f"{json.dumps(entry)}\n".encode())
        if current.stat().st_size > _MOST_BYTES:
            current.replace(older)


def _entries(settings: Settings) -> list[LogEntry]:
    """Newest first."""
    found = []
    for path in _files(settings):
        with suppress(OSError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
    whole = (
        e for e in found if isinstance(e, dict) and e.keys() == LogEntry.__annotations__.keys()
    )
    return [cast("LogEntry", entry) for entry in whole][::-1]


def _files(settings: Settings) -> tuple[Path, Path]:
    return settings.data_dir / "llm-activity.1.jsonl", settings.data_dir / "llm-activity.jsonl"
