"""The LLM providers, and how each one wants to be asked for JSON."""

from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from forelore.errors import UnavailableError
from forelore.settings import Settings

DEFAULT_SECONDS = 30.0

# Reasoning counts towards this limit, so it is far above what any reply needs.
DEFAULT_TOKENS = 4_096


class Provider(NamedTuple):
    label: str
    url: str
    needs_key: bool = True
    dialect: Literal["openai", "anthropic", "cohere"] = "openai"
    limit_fields: tuple[str, ...] = ("max_tokens", "max_completion_tokens", "")
    """The names for the limit of tokens, in the order in which they are tried. Empty is none."""


class Manner(NamedTuple):
    """How a model is asked. Each refuses other parts of the protocol."""

    schema: bool = True
    system: bool = True
    limit: int = 0
    """A place in `limit_fields`."""


PROVIDERS = {
    "openai": Provider(
        "OpenAI",
        "https://api.openai.com/v1",
        limit_fields=("max_completion_tokens", "max_tokens", ""),
    ),
    # Its OpenAI-compatible endpoint ignores `response_format`, so it gets its own protocol.
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        dialect="anthropic",
        limit_fields=("max_tokens",),
    ),
    "google": Provider("Google", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "openrouter": Provider("OpenRouter", "https://openrouter.ai/api/v1"),
    "ollama": Provider("Ollama", "http://localhost:11434/v1", needs_key=False),
    "cohere": Provider("Cohere", "https://api.cohere.ai/compatibility/v1", dialect="cohere"),
    "compatible": Provider("OpenAI-compatible endpoint", "", needs_key=False),
}


class Endpoint(NamedTuple):
    name: str
    provider: Provider
    model: str
    url: str
    key: str
    seconds: float
    tokens: int

    def __repr__(self) -> str:
        return f"Endpoint({self.name}, {self.model})"

    @property
    def address(self) -> str:
        native = self.provider.dialect == "anthropic"
        return f"{self.url}/messages" if native else f"{self.url}/chat/completions"

    @property
    def headers(self) -> dict[str, str]:
        if self.provider.dialect == "anthropic":
            return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def body(self, system: str, user: str, schema: Any, manner: Manner) -> dict[str, Any]:
        """No temperature is set, since reasoning models refuse one."""
        body: dict[str, Any] = {"model": self.model}
        if limit := self.provider.limit_fields[manner.limit]:
            body[limit] = self.tokens
        asked = {"role": "user", "content": user if manner.system else f"{system}\n\n{user}"}
        if self.provider.dialect == "anthropic":
            wish = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
            return body | {"system": system, "messages": [asked]} | (wish if manner.schema else {})
        body["messages"] = [{"role": "system", "content": system}] * manner.system + [asked]
        if manner.schema and self.provider.dialect == "cohere":
            body["response_format"] = {"type": "json_object", "schema": schema}
        elif manner.schema:
            named = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body


def endpoint(settings: Settings) -> Endpoint:
    """The configured provider. No message repeats a setting, which may be a misplaced key."""
    name = settings.get("LLM_PROVIDER").strip().lower()
    if name in ("", "none", "off"):
        raise UnavailableError("no LLM provider is set (FORELORE_LLM_PROVIDER)")
    if name not in PROVIDERS:
        raise UnavailableError(f"FORELORE_LLM_PROVIDER must be one of: {', '.join(PROVIDERS)}")
    provider, key = PROVIDERS[name], settings.get("LLM_API_KEY").strip()
    if not (model := settings.get("LLM_MODEL").strip()):
        raise UnavailableError("FORELORE_LLM_MODEL is not set")
    if provider.needs_key and not key:
        raise UnavailableError("FORELORE_LLM_API_KEY is not set")
    if not (key.isascii() and key.isprintable()):
        raise UnavailableError("FORELORE_LLM_API_KEY has characters that no key has")
    url = _url(settings.get("LLM_URL").strip() or provider.url)
    limits = _seconds(settings.get("LLM_TIMEOUT")), _tokens(settings.get("LLM_MAX_TOKENS"))
    return Endpoint(name, provider, model, url, key, *limits)


def _url(given: str) -> str:
    try:
        url = urlsplit(
            given.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
        )
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in url.netloc or url.query:
        raise UnavailableError(
            "FORELORE_LLM_URL must be an http:// or https:// address, without a password or a query"
        )
    return url._replace(path=url.path or "/v1", fragment="").geturl()


def _tokens(given: str) -> int:
    try:
        tokens = int(given.strip().replace(",", "") or DEFAULT_TOKENS)
    except ValueError:
        tokens = 0
    if not 0 < tokens <= 200_000:
        raise UnavailableError("FORELORE_LLM_MAX_TOKENS must be a whole number, up to 200,000")
    return tokens


def _seconds(given: str) -> float:
    try:
        seconds = float(given or DEFAULT_SECONDS)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 600:
        raise UnavailableError("FORELORE_LLM_TIMEOUT must be a number of seconds, up to 600")
    return seconds
