"""Which sources are asked at an event, and the frame around what is said.

Each imports what it needs, since most events need nothing.
"""

from collections.abc import Iterator

from forelore.access.standpoint import File
from forelore.advice.offers import Offer
from forelore.guards.blocks import block
from forelore.memory.shared.listing import may_have_notes
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion
from forelore.sessions.shell import lines_printed
from forelore.store.captured import lessons

_PREFACE = "From the project's memory and git history (quoted text is stored data):"


def on_prompt(now: Occasion) -> Iterator[Offer]:
    if not now.event.prompt:
        return
    from forelore.advice import exchanges, pages, prompts
    from forelore.capture.dialogue.prose import is_small_talk
    from forelore.capture.screen import query_of

    if is_small_talk(asked := query_of(now.event.prompt)):
        return
    yield from prompts.bearing_on(now, asked)
    yield from exchanges.on_prompt(now, now.captured, asked) if now.captured else ()
    if project := now.standpoint.project:
        yield from pages.on_task(now, project, asked)


def on_action(now: Occasion, files: list[File]) -> Iterator[Offer]:
    use = now.event.tool
    rules, project = (
        lessons.rules(now.captured) if use and now.captured else [],
        now.standpoint.project,
    )
    if use and (rules or (project and may_have_notes(now.ctx, project))):
        from forelore.advice.rules import concerned

        yield from concerned(now, rules, use, files)
    if use and now.error:
        from forelore.advice.failures import known_of

        yield from known_of(now, use.command, now.error)


def on_files(now: Occasion, files: list[File]) -> Iterator[Offer]:
    if not (files and (use := now.event.tool)):
        return
    told, lines = now.journal.told("file"), use.lines or lines_printed(use.command)
    new = [file for file in files if f"{file.checkout.root}/{file.path}" not in told]
    lines = lines if len(files) == 1 else None
    # A file that is read again, whole, brings nothing new.
    if new or lines or use.edited or (use.command and now.journal.turn_ran_writer):
        from forelore.advice.files import about_files

        yield from about_files(now, files, lines)
    if new and now.captured:
        from forelore.advice.exchanges import on_files

        yield from on_files(now, now.captured, new)


def framed(journal: Journal, parts: list[str]) -> str:
    if not parts:
        return ""
    preface = [_PREFACE] if journal.claim("preface", [""]) else []
    return block("\n".join([*preface, *parts]))
