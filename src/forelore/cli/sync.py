"""Sharing workspaces between devices: sync."""

import sys
import time
from collections.abc import Iterator

import click

from forelore.cli.options import json_option, workspace_option
from forelore.cli.place import open_context, workspace_name
from forelore.cli.terminal import PARTIAL, bold, dim, emit, printable
from forelore.errors import ValidationError
from forelore.sync import devices
from forelore.sync.exchange import Round
from forelore.text import counted


@click.group(invoke_without_command=True)
@click.option("--dry-run", is_flag=True, help="Only count what would be exchanged.")
@json_option
def sync(dry_run: bool, as_json: bool) -> None:
    """Exchange workspaces with your other devices through a shared folder."""
    if click.get_current_context().invoked_subcommand is None:
        result = devices.sync(open_context(), dry_run=dry_run)
        emit(
            result, as_json, lambda done: [line for one in done["folders"] for line in _round(one)]
        )
        if any(one["failed"] for one in result["folders"]):
            raise SystemExit(PARTIAL)


@sync.command()
@click.argument("folder")
@workspace_option
@json_option
def init(folder: str, workspace: str | None, as_json: bool) -> None:
    """Start sharing a workspace through FOLDER, and print the key."""

    def render(result: devices.Begun) -> Iterator[str]:
        yield from _round(result)
        yield f"\nkey: {bold(result['key'])}\n"
        yield "Keep the key out of the folder. On each other device, run: forelore sync join FOLDER"

    begun = devices.sync_init(open_context(), folder, workspace=workspace_name(workspace))
    emit(begun, as_json, render)


@sync.command()
@click.argument("folder")
@click.option("-w", "--workspace", metavar="NAME", help="Only this workspace [default: all].")
@json_option
def join(folder: str, workspace: str | None, as_json: bool) -> None:
    """Join FOLDER. The key is asked for, or read from FORELORE_SYNC_KEY."""
    ctx = open_context()
    key = ctx.settings.get("SYNC_KEY")
    if not key:
        key = (
            click.prompt("Key", hide_input=True, err=True)
            if sys.stdin.isatty()
            else sys.stdin.buffer.readline(4096).decode("utf-8-sig", "replace")
        )
    if not key.strip():
        raise ValidationError(
            "Joining needs the key that 'sync init' printed. Set FORELORE_SYNC_KEY."
        )
    emit(devices.sync_join(ctx, folder, key, workspace=workspace), as_json, _round)


@sync.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is unsent, and who has erasures to carry out. No folder is read."""
    emit(devices.sync_status(open_context()), as_json, _status)


@sync.command()
@click.argument("folder")
@json_option
def leave(folder: str, as_json: bool) -> None:
    """Stop syncing with FOLDER. The memories stay."""
    emit(devices.sync_leave(open_context(), folder), as_json, _status)


def _round(done: Round) -> Iterator[str]:
    verbs = ("would receive", "send") if done["dry_run"] else ("received", "sent")
    changes = f"{verbs[0]} {counted(done['received'], 'change')}, {verbs[1]} {done['sent']:,}"
    changes = "not synced" if done["failed"] else changes
    yield printable(
        f"{', '.join(done['workspaces']) or 'Nothing'} through {done['folder']}: {changes}."
    )
    if done["conflicts"]:
        yield f"  {counted(done['conflicts'], 'conflict')} to review. See: forelore conflicts"
    yield from (click.style(f"  {printable(problem)}", fg="yellow") for problem in done["problems"])


def _status(result: devices.SyncStatus) -> Iterator[str]:
    for one in result["folders"]:
        when = (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(one["synced_at"]))
            if one["synced_at"]
            else "never"
        )
        yield f"{bold(printable(one['folder']))}  {printable(', '.join(one['workspaces']))}"
        yield f"  {counted(one['unsent'], 'change')} to send. {dim(f'Last sync: {when}')}"
        for device in one["devices"]:
            pending = device["pending_erasures"]
            note = f": has yet to carry out {counted(pending, 'erasure')}" if pending else ""
            yield f"  {printable(device['name'])}{note}"
        yield from (
            click.style(f"  {printable(problem)}", fg="yellow") for problem in one["problems"]
        )
    if not result["folders"]:
        yield "Nothing is shared. Begin with: forelore sync init FOLDER"
