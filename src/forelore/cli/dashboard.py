"""`forelore dashboard`."""

import json
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from forelore.cli import support
from forelore.cli.support import dim, open_context
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.web.config import HOST, Config, configure, token_file
from forelore.web.dashboard_codes import LIFETIME, Codes


@click.command()
@click.option("--no-open", is_flag=True, help="Print the sign-in link, and open no browser.")
@click.option("--port", type=click.IntRange(0, 65_535), help="[default: 8700, or else a free one]")
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder that it may read, besides your repositories, Documents, Downloads and Desktop.",
)
@click.option("--install-shortcuts", is_flag=True, help="Add it to your applications, and stop.")
def dashboard(
    no_open: bool, port: int | None, roots: tuple[str, ...], install_shortcuts: bool
) -> None:
    """See, search and look after what the agents know, in the browser."""
    if install_shortcuts:
        from forelore.cli.shortcuts import install

        options = [] if port is None else ["--port", str(port)]
        for path in install([*options, *(part for root in roots for part in ("--root", root))]):
            click.echo(f"Made {path}")
        return
    ctx = open_context()
    if ctx.remote:
        raise ValidationError(
            f"Your store is on a team's server. Open {ctx.settings.db} and sign in with your token."
        )
    config = configure(ctx.settings, host=HOST, port=port, roots=(*_usual_roots(ctx), *roots))
    codes = Codes(config.token, ctx.settings.db)
    if config.port and _is_taken(config.port):
        if _will_do(codes, config.port, roots):
            _open(codes, f"http://{HOST}:{config.port}", no_open)
            return
        config = config._replace(port=port or 0)
    serve_and_open(ctx, config, no_open)


def serve_and_open(ctx: Context, config: Config, no_open: bool) -> None:
    from forelore.web.server import serve

    def announce(url: str) -> None:
        _open(Codes(config.token, ctx.settings.db), url, no_open)
        given = ctx.settings.get("API_TOKEN")
        where = "FORELORE_API_TOKEN" if given else token_file(ctx.settings)
        click.echo(dim(f"To sign in by hand, use the token in {where}. Ctrl+C stops the server."))

    with suppress(KeyboardInterrupt):
        serve(ctx, config, announce)


def _open(codes: Codes, url: str, no_open: bool) -> None:
    import webbrowser

    link = f"{url}/#code={codes.issue('sign-in', url.removeprefix('http://'))}"
    click.echo(f"The dashboard is at {url}")

    def show() -> None:
        if no_open or not webbrowser.open(link):
            click.echo(f"This link signs you in once, within {LIFETIME // 60} minutes: {link}")

    if no_open:
        show()
    else:
        # Some browsers return only when they are closed, and the server has yet to start.
        threading.Thread(target=show).start()


def _usual_roots(ctx: Context) -> list[str]:
    import platformdirs

    from forelore.admin.repositories import list_repos

    here = support.current_checkout()
    if here:
        support.current_repo(ctx, None, register=True)
    folders = [
        *(root for repo in list_repos(ctx)["repos"] for root in repo["roots"]),
        platformdirs.user_documents_dir(),
        platformdirs.user_downloads_dir(),
        platformdirs.user_desktop_dir(),
    ]
    # A desktop that has no such folder names the home folder, with its keys, in its place.
    usable = [one for one in folders if Path(one).is_dir() and Path(one) != Path.home()]
    return list(dict.fromkeys([*filter(None, [here]), *usable]))


def _is_taken(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return True
    return False


def _will_do(codes: Codes, port: int, roots: tuple[str, ...]) -> bool:
    """Whether what listens there serves this store, and may read the folders asked for."""
    import http.client

    code = codes.issue("hello", f"{HOST}:{port}")
    connection = http.client.HTTPConnection(HOST, port, timeout=10)
    try:
        body = json.dumps({"code": code})
        connection.request("POST", "/dashboard/hello", body, {"Content-Type": "application/json"})
        reply: Any = json.loads(connection.getresponse().read(2**20))
    except (OSError, ValueError, http.client.HTTPException):
        return False
    finally:
        connection.close()
    if not isinstance(reply, dict) or reply.get("proof") != codes.proof(code):
        return False
    readable = all(any(map(Path(root).is_relative_to, reply["roots"])) for root in roots)
    return readable and not reply["read_only"]
