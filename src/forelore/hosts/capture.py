"""From a hook's event to what is kept of it. It is written before the reply, since a host may end
its server the moment that it has one."""

import time
from collections.abc import Iterable

from forelore.access.lines import ANY_LINE, Line, line_at
from forelore.access.standpoint import File
from forelore.adapters.event import ToolUse
from forelore.capture import projects
from forelore.capture.recorder import Kept, Recorder, Said
from forelore.git import branches
from forelore.git.checkout import Checkout, git_dirs
from forelore.sessions.occasion import Occasion
from forelore.sessions.outcomes import outcomes
from forelore.store.captured import advice, exchanges, origins
from forelore.store.captured.advice import Item
from forelore.store.captured.origins import Project
from forelore.text import shorten


def open_project(now: Occasion, *, trial: bool) -> None:
    """Most events need no more than this, to find that there is nothing to do."""
    ctx, event, project = now.ctx, now.event, now.standpoint.project
    if not project or trial:
        return
    writing = ctx.caller.may("write") and not projects.is_off(ctx)
    create = writing and bool(event.prompt or event.answer or event.summary)
    now.captured = projects.of(ctx, project, create=create, ask=event.moment == "start")
    now.capturing = bool(
        writing and now.captured and now.captured.is_own and not origins.paused_since(now.captured)
    )


def record(now: Occasion, files: list[File]) -> list[Kept]:
    """Returns the rules that were kept."""
    event, own, project = now.event, now.captured, now.standpoint.project
    if not (own and project):
        return []
    if event.moment == "start" and now.ctx.caller.may("write"):
        now.once_delivered.append(lambda: exchanges.expire(own))
    at, key = now.journal.turn_began or now.began, now.journal.key
    if not own.is_own or not now.ctx.caller.may("write"):
        return []
    recorder = Recorder(own, event.host, key)
    # An answer gives away what its prompt was, and a summary what any of them were.
    if not now.capturing or origins.has_gap(own, key, at, at):
        if event.prompt:
            recorder.overhear(event.prompt)
        return []
    if any(_is_paused(now, one) for one in {file.checkout for file in files} - {project}):
        recorder.withdraw(at)
        return []
    line = _line(now, ()) if event.moment in ("start", "prompt", "stop") else ANY_LINE
    if line.since:
        _follow_to_new_branch(own, project, line, at if event.moment == "stop" else now.began)
    if event.tool:
        _after_tool(now, recorder, event.tool, files)
    _note_outcomes(now, own)
    if event.reader:
        return []  # A sub-agent's prompt is not the user's, nor its answer one to the user.
    # One host repeats its summary at several events, and the recorder knows it again.
    if event.summary and not origins.has_gap(own, key, now.journal.started_at, now.began):
        recorder.summary(now.began, _line(now, _edited(now)), event.summary)
    if event.moment in ("stop", "answer"):
        edited = _edited(now)
        recorder.answer(at, _line(now, edited), event.answer, edited)
    return recorder.prompt(at, line, event.prompt) if event.prompt else []


def record_reply(now: Occasion, files: list[File], text: str, seconds: float) -> None:
    """Once the agent has it. A project's first brief comes before anything else is kept of it."""
    ctx, event, project = now.ctx, now.event, now.standpoint.project
    if not (project and ctx.caller.may("write")) or projects.is_off(ctx):
        return
    own = now.captured if now.capturing else projects.of(ctx, project, create=True, ask=False)
    if own and own.is_own:
        at, paths = now.journal.turn_began or now.began, [now.path_of(*file) for file in files]
        Recorder(own, event.host, now.journal.key).reply(
            at,
            Said(now.began, _occasion(now), paths, bool(event.reader), text, seconds),
            now.said,
        )


def record_call(last: Occasion, tool: str, text: str, began: float) -> None:
    """Only its cost is kept. The answer may have secrets, and words that no erasure could trace."""
    if last.capturing and last.captured:
        said = Said(began, "call", (), False, text, time.time() - began)
        item = Item("answer", "", "", "", f"The agent called the tool {tool}.")
        at = last.journal.turn_began or began
        Recorder(last.captured, last.event.host, last.journal.key).reply(at, said, [item])


def _occasion(now: Occasion) -> str:
    if not (use := now.event.tool):
        return "compaction" if now.event.midway else now.event.moment
    if use.command:
        return "failure" if now.error else "command"
    return "edit" if use.edited else "read" if use.read else "tool"


def _note_outcomes(now: Occasion, own: Project) -> None:
    """The journal has them too, but is not kept as long."""
    may_have_changed = now.event.tool or now.event.moment == "stop"
    if may_have_changed and (found := list(outcomes(now.journal))):
        advice.set_followed(own, now.journal.key, {o.told[:3]: o.is_followed for o in found})


def named_in(kept: list[Kept]) -> list[str]:
    return [rule.id for pair in kept for rule in pair if rule]


def notice(kept: list[Kept]) -> str:
    """One line."""
    if not kept:
        return ""
    (rule, rival), more = kept[0], len(kept) - 1
    if more:
        return f"Forelore kept {len(kept)} standing rules. To see or drop them: forelore rules"
    beside = f', beside "{shorten(rival.text, 60)}" ({rival.id})' if rival else ""
    said = f'Forelore kept a standing rule: "{shorten(rule.text, 100)}"{beside}.'
    return f"{said} To drop it: forelore forget {rule.id}"


def _is_paused(now: Occasion, other: Checkout) -> bool:
    theirs = projects.of(now.ctx, other, ask=False)
    return bool(theirs and origins.paused_since(theirs))


def _follow_to_new_branch(own: Project, project: Checkout, line: Line, before: float) -> None:
    """Work that was begun on one branch and then put on a new one takes its handoff along."""
    last = exchanges.latest_in(own, line.worktree, before)
    if last and last.branch not in (line.branches or ()) and last.at < line.since + 1:
        known = exchanges.sittings(own, 2, [line.branch, *line.former])
        edited = exchanges.edited_in(own, last.session, last.branch)
        is_new = all(one.started_at >= before for one in known)
        if is_new and edited and branches.has_taken_along(project, last.branch, edited):
            exchanges.move(own, last.session, last.branch, line.branch, line.since)


def _after_tool(now: Occasion, recorder: Recorder, use: ToolUse, files: list[File]) -> None:
    at, edited = now.journal.turn_began or now.began, _edited(now)
    paths = {path: path in edited for file in files if (path := now.path_of(*file))}
    if paths:
        recorder.touched(at, _line(now, edited), paths)
    if use.edited or any(paths.values()):
        recorder.give_up_waiting()
    if now.error:
        recorder.failure(at, use.command, now.error)
    elif use.command and not use.failed:
        recorder.success(use.command)


def _edited(now: Occasion) -> set[str]:
    """By this turn."""
    return {
        known
        for root in now.standpoint.roots
        for path in now.journal.turn_edits(root)
        if (known := now.path_of(Checkout(root, git_dirs(root)[1], None), path))
    }


def _line(now: Occasion, edited: Iterable[str]) -> Line:
    """That of the worktree that the turn has edited, which some hosts never move into."""
    project = now.standpoint.project
    if project and project.common_dir and not now.journal.turn_edits(project.root):
        trees = (one for one in now.standpoint.visited if now.journal.turn_edits(one))
        if tree := next((one for one in trees if git_dirs(one)[1] == project.common_dir), None):
            project = project._replace(root=tree)
    return line_at(project, now.standpoint.start, list(edited))
