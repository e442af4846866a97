"""A session turn by turn, in the terminal: session show."""

import textwrap
import time
from collections.abc import Iterator
from typing import Any

import click

from forelore.cli.options import json_option, repo_option
from forelore.cli.place import in_project
from forelore.cli.terminal import bold, dim, emit, one_line, printable
from forelore.sessions.grounds import ItemInfo
from forelore.sessions.record import Record, ReplyInfo, Turn, get_session
from forelore.text import counted, day

_OCCASIONS = {
    "start": "At the start",
    "compaction": "After a compaction",
    "prompt": "At the prompt",
    "turn": "As the turn began",
    "read": "On reading",
    "edit": "On editing",
    "command": "After a command",
    "failure": "After a command failed",
    "stop": "At the stop",
    "call": "When it asked",
}
_QUOTED = 600
_NOT_KEPT = "(The answer is not kept.)"
_NO_RECORD = "  There is no record of what Forelore said."
_ERASED = "(It quoted something that has been erased.)"


@click.command()
@click.argument("session_id", metavar="[ID]", default="")
@click.option("-n", "--limit", default=50, show_default=True, help="How many of its last turns.")
@repo_option
@json_option
def show(session_id: str, as_json: bool, **options: Any) -> None:
    """Show what an agent was told in each turn, why, at what cost, and what it then did.

    Without ID, it is this project's latest session. 'forelore forget ITEM' keeps an item from
    being said again there, and 'forelore undo ITEM' takes that back.
    """
    emit(in_project(get_session, session_id, new=True, **options), as_json, _session)


def _session(record: Record) -> Iterator[str]:
    one = record["session"]
    yield bold(one_line(one["title"] or "A session without a prompt", 200))
    about = one["session_id"], day(one["started_at"]), one["agent"], one["project"], one["branch"]
    yield dim(printable("  ".join(filter(None, about))))
    if one["captured"]:
        told = f"{counted(one['told'], 'item')} told in {one['bytes']:,} bytes"
        yield f"{counted(one['turns'], 'turn')}, {told}, {one['followed']} acted on"
    else:
        yield "Its turns were not captured on this machine."
    if record["earlier"]:
        yield dim(f"\n{counted(record['earlier'], 'earlier turn')}: raise --limit")
    for turn in record["turns"]:
        yield from ("", *_turn(turn))
    for stored in (stored for stored in one["records"] if stored["summary"]):
        yield f"\n{bold('Handoff')}: {printable(stored['summary'])}"


def _turn(turn: Turn) -> Iterator[str]:
    clock = dim(time.strftime("%H:%M", time.localtime(turn["at"])))
    if turn["kind"] == "summary":
        yield f"{clock} {bold('Compacted')}: {one_line(turn['answer'], _QUOTED)}"
        return
    said = f"> {one_line(turn['prompt'], _QUOTED)}" if turn["prompt"] else "Without a prompt"
    is_start = turn["replies"] and turn["replies"][0]["occasion"] == "start" and not turn["prompt"]
    name = f"  {dim(turn['id'])}" if turn["id"] else ""
    yield f"{clock} {bold('Session start' if is_start else said)}{name}"
    for reply in turn["replies"]:
        yield from _reply(reply)
    if not turn["replies"]:
        yield dim("  Forelore said nothing." if turn["replies_known"] else _NO_RECORD)
    if turn["edited"]:
        yield f"  {dim('Edited:')} {printable(', '.join(turn['edited']))}"
    if turn["answer"]:
        yield f"  {dim('Answer:')} {one_line(turn['answer'], _QUOTED)}"


def _reply(reply: ReplyInfo) -> Iterator[str]:
    when = _OCCASIONS.get(reply["occasion"], "After a tool")
    when = " ".join(filter(None, (when, ", ".join(reply["paths"]))))
    cost = f"{reply['bytes']:,} bytes, {reply['seconds']:.2f} s"
    yield f"  {printable(when)}{', to a sub-agent' * reply['to_subagent']}  {dim(cost)}"
    heading = ""
    for item in reply["items"]:
        if item["heading"] not in ("", heading):
            yield f"    {printable(item['heading'])}"
        heading = item["heading"]
        text = item["text"] or (_NOT_KEPT if item["source"] == "answer" else _ERASED)
        yield textwrap.indent(printable(text), "    ")
        yield from (dim(f"      {printable(line)}") for line in _grounds(item))


def _grounds(item: ItemInfo) -> Iterator[str]:
    if item["why"]:
        yield f"Why: {item['why']}"
    for one in item["commits"]:
        if one["commit"][:8] not in item["text"]:
            yield f"  {one['commit'][:8]} {one['date']} {one_line(one['subject'])}"
    outcome = {True: f"Acted on: {item['followed_means']}", False: "No sign that it was acted on"}
    remarks = [
        "" if item["followed"] is None else outcome[item["followed"]],
        item["memory_id"] + " has ended since" * item["memory_ended"] if item["memory_id"] else "",
        f"from session {item['session_id']}" if item["session_id"] else "",
        f"muted {item['mutable']}" * item["muted"],
        item["id"] * bool(item["mutable"]),
    ]
    if any(remarks):
        yield "; ".join(filter(None, remarks))
