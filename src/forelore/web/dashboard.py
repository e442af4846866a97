"""The dashboard's static shell, and the exchange of a sign-in code."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.web import browser
from forelore.web.config import Config
from forelore.web.dashboard_codes import Codes
from forelore.web.responses import as_json, refusal

STATIC = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " font-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types default"
)
# Not `mimetypes`, which on Windows takes them from a registry that other programs edit.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
_SPENT = "This sign-in link has expired or was used already. Run `forelore dashboard` again."

Code = Annotated[str, Body(embed=True, max_length=200)]


def is_public(path: str) -> bool:
    """The two routes under `/dashboard/` take a code in place of the token."""
    return path in ("/", "/dashboard/sign-in", "/dashboard/hello") or path.startswith("/assets/")


def router(ctx: Context, config: Config, visited: threading.Event) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    codes = Codes(config, ctx.settings.db)
    assets = {path.name: path for path in STATIC.glob("assets/*")}

    @routes.get("/")
    def shell() -> Response:
        visited.set()
        return _file(STATIC / "index.html", "no-cache")

    @routes.get("/assets/{name}")
    def asset(name: str) -> Response:
        if name not in assets:
            raise NotFoundError("There is no such file. Reload the page.")
        return _file(assets[name], "max-age=31536000, immutable")

    # These two run on the event loop, so that two uses of one code cannot overlap.
    @routes.post("/dashboard/sign-in")
    async def sign_in(request: Request, code: Code) -> Response:
        if not codes.redeem("sign-in", request.headers["host"], code):
            return refusal(401, "out_of_scope", _SPENT)
        return as_json({"token": browser.token_of(config)})

    @routes.post("/dashboard/hello")
    async def hello(request: Request, code: Code) -> Response:
        if not codes.redeem("hello", request.headers["host"], code):
            return refusal(401, "out_of_scope", _SPENT)
        roots = list(map(str, config.roots))
        return as_json({"proof": codes.proof(code), "roots": roots, "read_only": config.read_only})

    return routes


def _file(path: Path, caching: str) -> Response:
    headers = {"Content-Security-Policy": POLICY, "Cache-Control": caching}
    return Response(path.read_bytes(), headers=headers, media_type=_TYPES.get(path.suffix))
