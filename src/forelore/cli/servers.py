"""The HTTP server and who may reach it: serve, token, dashboard."""

import json
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from forelore.access import tokens
from forelore.cli.mcp import profile_option
from forelore.cli.options import json_option, option_of
from forelore.cli.place import open_context, repo_name
from forelore.cli.terminal import bold, dim, emit, one_line
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import find_checkout
from forelore.records import Role
from forelore.text import day
from forelore.web.config import HOST, PORT, Config, configure, token_file
from forelore.web.dashboard_codes import LIFETIME, Codes


@click.command()
@click.option("--host", help=f"[default: {HOST}] Any other needs FORELORE_API_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65_535), help=f"[default: {PORT}]")
@click.option("--read-only", is_flag=True, help="Offer only what changes nothing.")
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    help="A folder that callers may have read [default: the repository you are in].",
)
@click.option(
    "--consolidate-every",
    type=click.FloatRange(0.001, 10_000),
    metavar="HOURS",
    help="File consolidation proposals for review this often.",
)
@profile_option
def serve(roots: tuple[str, ...], profile: str, **options: Any) -> None:
    """Serve REST, MCP over HTTP and the dashboard."""
    from forelore.web.server import serve as run

    ctx = open_context()
    if not roots and not ctx.settings.get("ROOTS"):
        roots = tuple(filter(None, [_checkout_root()]))
    chosen = configure(ctx.settings, roots=roots, **options)

    def announce(url: str) -> None:
        click.echo(f"Serving on {url}\n{dim(f'The token is in {_token_source(ctx)}')}")

    with suppress(KeyboardInterrupt):
        run(ctx, chosen, announce, profile)


@click.group()
def token() -> None:
    """Issue and revoke a team's tokens."""


@token.command()
@click.argument("name")
@option_of(tokens.create_token, "--role", help="What it may do.")
@click.option(
    "-w", "--workspace", "workspaces", multiple=True, metavar="NAME", help="May be repeated."
)
@click.option("--all-workspaces", is_flag=True, help="Do not limit it to workspaces.")
@json_option
def create(
    name: str, role: Role, workspaces: tuple[str, ...], all_workspaces: bool, as_json: bool
) -> None:
    """Issue a token, and print it this once."""
    if bool(workspaces) == all_workspaces:
        raise click.UsageError("Name its workspaces with -w, or give --all-workspaces.")
    result = tokens.create_token(
        open_context(), name, role=role, workspaces=list(workspaces) or None
    )
    emit(result, as_json, lambda new: [_token_line(new), new["token"]])


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens."""
    emit(
        tokens.list_tokens(open_context()),
        as_json,
        lambda found: list(map(_token_line, found["tokens"])) or "No tokens.",
    )


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Stop a token from working."""
    emit(tokens.revoke_token(open_context(), name), as_json, _token_line)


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
    codes = Codes(config, ctx.settings.db)
    if config.port and _is_taken(config.port):
        if _will_do(codes, config.port, roots):
            _open(codes, f"http://{HOST}:{config.port}", no_open)
            return
        config = config._replace(port=port or 0)
    serve_and_open(ctx, config, no_open)


def serve_and_open(ctx: Context, config: Config, no_open: bool) -> None:
    from forelore.web.server import serve

    def announce(url: str) -> None:
        _open(Codes(config, ctx.settings.db), url, no_open)
        where = _token_source(ctx)
        click.echo(dim(f"The token in {where} signs in too, but shows nothing that was captured."))
        click.echo(dim("Ctrl+C stops the server."))

    with suppress(KeyboardInterrupt):
        serve(ctx, config._replace(is_personal=True), announce)


def _token_line(found: tokens.TokenInfo) -> str:
    places = "every workspace" if found["workspaces"] is None else ", ".join(found["workspaces"])
    when = (
        f"revoked {day(found['revoked_at'])}"
        if found["revoked_at"]
        else f"issued {day(found['created_at'])}"
    )
    return f"{bold(one_line(found['name']))}  {found['role']} of {one_line(places)}  {dim(when)}"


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

    here = _checkout_root()
    if here:
        repo_name(new=True)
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


def _checkout_root() -> str | None:
    checkout = find_checkout(Path.cwd())
    return str(checkout.root) if checkout else None


def _token_source(ctx: Context) -> str:
    given = ctx.settings.get("API_TOKEN")
    return "FORELORE_API_TOKEN" if given else str(token_file(ctx.settings))
