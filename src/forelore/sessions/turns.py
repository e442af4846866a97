"""Following what each turn reads and changes, by file tool or by shell."""

import json
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from forelore import adapters, atomic
from forelore.access.standpoint import File
from forelore.adapters.event import ToolUse
from forelore.errors import ForeloreError
from forelore.git import drift
from forelore.git.checkout import Checkout, find_checkout, holder
from forelore.sessions import journal as journals
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion
from forelore.sessions.outcomes import note_command
from forelore.sessions.shell import Command

_VIEWED = 8
"""Checkouts whose tree is noted at a turn's start. In further ones, files' times have to do."""
_QUICK, _BEARABLE = 0.08, 1.0
"""Where git takes longer than the first, new files are looked for only at the stop. Past the
second, so is every change."""
_AT_STOP = 1.5
_SWEEP = 10
"""A command that changes more files is a formatter or a generator, and brings no notes."""

_READS = re.compile(r"(?i)forelore|read|view|grep|glob|search|find|list|fetch|todo|^ls$")
_WRITES = re.compile(r"(?i)write(?<!todowrite)|edit|replace|create|delete|move|rename")
_OTHER_SERVER = re.compile(rb'"(?:name|namespace)": ?"mcp_++(?!(?:plugin_)?forelore)')
_MOST_SCANNED = 8_000_000


def begin(now: Occasion, *, viewed: bool) -> threading.Thread:
    """Start a turn. The returned thread notes the trees, while the prompt is being answered."""
    journal, moment = now.journal, now.began
    journal.begin_turn(moment, transcript_length(now))
    roots = now.standpoint.roots[:_VIEWED]
    checkouts = [one for one in map(find_checkout, roots) if one and one.common_dir]

    def note_trees() -> None:
        with suppress(ForeloreError, OSError):
            trees = {str(one.root): drift.view(one, moment) for one in checkouts}
            atomic.write(_trees_file(journal), json.dumps([moment, trees]), durable=False)

    thread = threading.Thread(target=note_trees if viewed else None, daemon=True)
    thread.start()
    return thread


def after_tool(now: Occasion, use: ToolUse) -> list[File]:
    """The files that the call has read or changed."""
    read, edited = (_files(now, [Path(name) for name in names]) for names in (use.read, use.edited))
    for checkout, path in edited:
        now.visit(checkout.root)
        now.journal.note_named(checkout.root, [path])
        if path not in now.journal.turn_edits(checkout.root):
            now.journal.note_edits(now.event.host, checkout.root, [path])
    if use.command:
        command = _command(now, use)
        note_command(now.journal, use.command)
        read += _files(now, command.read)
        if not command.only_reads:
            now.journal.note_writer()
        for checkout in _reached(now, command):
            now.visit(checkout.root)
            edited += [] if command.only_reads else _newly_changed(now, checkout)
    elif not (use.read or use.edited or use.failed) and may_write(use):
        now.journal.note_writer()
    return list(dict.fromkeys([*edited, *read]))


def at_stop(now: Occasion) -> list[Checkout]:
    """Settle what the turn has changed, and say where there is a change to judge."""
    journal, host, changed = now.journal, now.event.host, []
    trees, deadline = _trees(journal), time.monotonic() + min(_AT_STOP, now.seconds_left / 2)
    anywhere = may_have_written(now)
    for place, root in enumerate(now.standpoint.roots):
        noted = journal.turn_edits(root)
        if noted or (anywhere and (not place or time.monotonic() <= deadline)):
            found = _drift(now, _checkout(root), trees.get(str(root)))
            found = found if anywhere else found & noted
            journal.note_edits(host, root, found - noted)
            journal.note_edits(host, root, noted - found, undone=True)
        changed += [_checkout(root)] if journal.has_unjudged_edits(root) else []
    journal.end_turn()
    return changed


def head_at_start(now: Occasion, checkout: Checkout) -> str | None:
    """Of the turn."""
    before = _trees(now.journal).get(str(checkout.root))
    return before.head if before else None


def may_write(use: ToolUse) -> bool:
    """For a tool that names no file and runs no command. Its name is all there is to go by."""
    return "forelore" not in use.name and bool(
        _WRITES.search(use.name) or not _READS.search(use.name)
    )


def transcript_length(now: Occasion) -> int:
    with suppress(OSError):
        return now.event.transcript.stat().st_size if now.event.transcript else 0
    return 0


def may_have_written(now: Occasion) -> bool:
    """Whether the turn ran something that can write any file, or may have done so unseen."""
    return now.journal.turn_ran_writer or _called_other_server(now) or _is_blind_to_shell(now)


def of_others(now: Occasion, root: Path) -> set[str]:
    """The files that other sessions' file tools have edited during this turn."""
    began, own = now.journal.turn_began or now.began, now.journal
    others = (one for one in journals.active_since(own.path.parent, began) if one.key != own.key)
    return {path for one in others for path in one.named(root, began)} - own.named(root, began)


def _checkout(root: Path) -> Checkout:
    return find_checkout(root) or Checkout(root, None, None)


def _files(now: Occasion, paths: list[Path]) -> list[File]:
    return [file for path in paths if "\0" not in str(path) and (file := now.standpoint.file(path))]


def _command(now: Occasion, use: ToolUse) -> Command:
    cwd = now.event.cwd
    # Where a `cd` lasts, the event has the folder that the command ended in.
    if now.earlier_cwd and now.earlier_cwd != cwd and not use.folder:
        from_before = Command(use.command, now.earlier_cwd)
        if from_before.folder == cwd:
            return from_before
    return Command(use.command, cwd / use.folder)


def _reached(now: Occasion, command: Command) -> list[Checkout]:
    """The checkout that it ran in, then others that it names, unless it only read from them."""
    named = [] if command.only_reads else command.named[:50]
    *others, own = (holder(path.resolve()) for path in (*named, command.folder))
    roots = [root for root in dict.fromkeys(others) if root and root != own][:_VIEWED]
    first = find_checkout(own) if own else now.standpoint.project
    found = list(filter(None, map(find_checkout, roots)))
    return [first, *found] if first else found


def _drift(
    now: Occasion, checkout: Checkout, before: drift.Tree | None, *, untracked: bool = True
) -> set[str]:
    """What the turn has changed so far. Its commits are noted on the way."""
    journal, root = now.journal, checkout.root
    found = drift.changed(
        checkout,
        before,
        journal.turn_began or now.began,
        named=journal.turn_edits(root),
        familiar=journal.ever_edited(root),
        status=now.status(checkout, untracked=untracked) if checkout.common_dir else None,
    )
    journal.note_commits(root, found.commits)
    return set(found.paths) - of_others(now, root) if found.paths else set()


def _newly_changed(now: Occasion, checkout: Checkout) -> list[File]:
    journal = now.journal
    before, noted = _trees(journal).get(str(checkout.root)), journal.turn_edits(checkout.root)
    seconds = before.seconds if before else 0.0
    if seconds > _BEARABLE:
        return []
    new = _drift(now, checkout, before, untracked=seconds < _QUICK) - noted
    journal.note_edits(now.event.host, checkout.root, new)
    return [File(checkout, path) for path in sorted(new)] if len(new) <= _SWEEP else []


def _trees(journal: Journal) -> dict[str, drift.Tree]:
    """None while they are still being noted."""
    with suppress(OSError, ValueError):
        moment, trees = json.loads(_trees_file(journal).read_bytes())
        if moment == journal.turn_began:
            return {root: drift.Tree(*tree) for root, tree in trees.items()}
    return {}


def _trees_file(journal: Journal) -> Path:
    return journal.path.with_suffix(".trees")


def _called_other_server(now: Occasion) -> bool:
    """Most hosts run no hook for the tools of MCP servers."""
    start = max(now.journal.transcript_at_turn, transcript_length(now) - _MOST_SCANNED)
    if now.event.transcript and now.event.transcript.is_file():
        with suppress(OSError), now.event.transcript.open("rb") as file:
            file.seek(start)
            return bool(_OTHER_SERVER.search(file.read(_MOST_SCANNED)))
    return False


def _is_blind_to_shell(now: Occasion) -> bool:
    """Whether the hooks' entry matches other tools than those that `connect` writes."""
    adapter = adapters.load(now.event.host)
    if not (matchers := [h.matcher for h in adapter.hooks if h.moment == "tool" and h.matcher]):
        return False
    entries = []
    for project in (None, now.standpoint.project.root if now.standpoint.project else None):
        with suppress(OSError):
            entries.append(adapter.files(project).hooks.read_text("utf-8", "replace"))
    ours = [entry for entry in entries if "forelore" in entry]
    return bool(ours) and not any(matchers[0] in entry for entry in ours)
