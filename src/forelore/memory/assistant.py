"""Asking the optional LLM. Every feature goes through `consult`, and has a local result."""

import time
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.memory import secrets
from forelore.models import llm, llm_log
from forelore.models.llm_providers import PROVIDERS, endpoint
from forelore.operation import operation
from forelore.text import check_range, shorten

NOT_SENT = "sensitive memories are never sent to an LLM"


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


class LlmActivity(TypedDict):
    entries: list[llm_log.Entry]


def consult(
    ctx: Context, feature: str, instructions: str, data: Any, schema: llm.Schema
) -> Consulted:
    """The caller leaves out sensitive memories. Anything like a credential is redacted here."""
    try:
        target = endpoint(ctx.settings)
    except UnavailableError as error:
        return Consulted(None, "off", str(error))
    started, reply = time.monotonic(), llm.Reply(None, 0, 0)
    try:
        reply = llm.complete(
            target, instructions, secrets.screen_json(feature, data, redacting=True), schema
        )
        consulted = Consulted(reply.value, "ok")
    except llm.LlmError as error:
        consulted = Consulted(None, error.outcome, str(error))
    llm_log.append(
        ctx.settings,
        {
            "ts": time.time(),
            "feature": feature,
            "provider": target.name,
            "model": shorten(secrets.redact(target.model), 200),
            "outcome": consulted.outcome,
            "milliseconds": round(1000 * (time.monotonic() - started)),
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
        },
    )
    return consulted


@operation("owner", local=True, whole_store=True)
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


@operation("owner", local=True, whole_store=True)
def test_llm(ctx: Context) -> LlmTest:
    """Send the LLM provider one small request that holds no memory."""
    started, schema = time.monotonic(), llm.record(status=llm.one_of("ok"))
    reply = consult(ctx, "test", "Report the status ok.", {"status": "unknown"}, schema)
    return {
        "ok": reply.outcome == "ok",
        "outcome": reply.outcome,
        "message": f"It failed: {reply.problem}." if reply.problem else "The provider answered.",
        "milliseconds": round(1000 * (time.monotonic() - started)),
    }


@operation("owner", local=True, whole_store=True)
def llm_activity(ctx: Context, *, limit: int = 100) -> LlmActivity:
    """List the outcomes of the latest calls to the LLM. No key, prompt or reply is kept."""
    return {"entries": llm_log.entries(ctx.settings)[: check_range("limit", limit, 1, 1_000)]}
