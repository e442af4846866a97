"""From a host's payload to its answer. A server and a hook that has none both come through here."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from forelore import adapters, outages
from forelore.access.standpoint import File, Standpoint
from forelore.adapters.adapter import Adapter, Origin
from forelore.adapters.event import Event
from forelore.advice import sources
from forelore.advice.offers import Offer
from forelore.capture.recorder import Kept
from forelore.context import Context
from forelore.errors import ForeloreError, NotJoinedError, OutageError, ValidationError
from forelore.git.checkout import Checkout
from forelore.hosts import capture
from forelore.hosts.setup.precedence import has_other_hooks
from forelore.sessions import runs, turns
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion
from forelore.store.captured.advice import Item

_AT_STOP = "Before you finish (if these need no change, the work is done as it is):"


class HookCall(NamedTuple):
    host: str
    payload: bytes
    variables: dict[str, str]
    ancestors: list[str]
    began: float
    deadline: float


class HookAnswer(NamedTuple):
    host: str
    output: bytes = b""
    occasion: Occasion | None = None
    failed: bool = False
    viewing: threading.Thread | None = None

    @classmethod
    def failure(cls, request: HookCall, error: Exception) -> Self:
        runs.note_failure(request.host, error)
        return cls(request.host, failed=True)

    @property
    def standpoint(self) -> Standpoint | None:
        return self.occasion.standpoint if self.occasion else None

    def settle(self, *, delivered: bool) -> None:
        """Call it once the output has reached the host, or cannot any more."""
        if now := self.occasion:
            delivered = delivered and not self.failed
            for fault in now.faults:
                runs.note_failure(self.host, fault)
            self._attempt(lambda: now.journal.settle(delivered=delivered))
            if delivered and not os.environ.get(runs.PROBE):
                for step in now.once_delivered:
                    self._attempt(step)
        if self.viewing:
            self.viewing.join()

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            with suppress(NotJoinedError):
                step()
        except Exception as error:  # noqa: BLE001 - the next step may still work
            runs.note_failure(self.host, error)


def answer(ctx: Context, request: HookCall) -> HookAnswer:
    """It raises nothing: a fault leaves silence, and its cause for `doctor`."""
    now = viewing = None
    try:
        if has_other_hooks(request.variables):
            return HookAnswer(request.host)
        adapter, event = _event(request)
        runs.note_run(request.host, "hook")
        journal = Journal.of(runs.folder(), event.session, event.reader, request.deadline)
        if event.fresh or event.moment == "compact" or journal.is_unseen(event.compaction):
            journal.forget(event.compaction)
        now = Occasion(ctx, event, journal, request.began, request.deadline)
        if _begins_turn(event, journal):
            # A start is followed by a prompt, whose trees are the ones that count.
            viewing = turns.begin(now, viewed=event.moment in ("prompt", "turn"))
        changed = turns.at_stop(now) if event.moment == "stop" else []
        files = turns.after_tool(now, event.tool) if event.tool else []
        notice = capture.notice(kept := _capture(now, files))
        parts = [*(_at_stop(now, changed) if event.moment == "stop" else _parts(now, files))]
        if away := _outage(now):
            parts.append(outages.AWAY)
            now.said.append(Item("notice", "", "", outages.AWAY, ""))
            notice = " ".join(filter(None, (notice, _news(now, away))))
        shown = adapter.notice(event, notice) if notice else {}
        # A script's answer must not change, so the agent passes it on only to a person.
        if notice and event.heard and event.attended and not shown:
            parts.append(f"Tell the user: {notice}")
            now.said.append(Item("notice", "", "", parts[-1], "", quotes=capture.named_in(kept)))
        text = sources.framed(journal, list(filter(None, parts)))
        reply = (adapter.reply(event, text) if text else {}) | shown
        if text:
            took = time.time() - request.began
            now.once_delivered.insert(0, partial(capture.record_reply, now, files, text, took))
        output = json.dumps(reply).encode() + b"\n" if reply else b""
    except Exception as error:  # noqa: BLE001 - no fault of ours may get in the agent's way
        return HookAnswer.failure(request, error)._replace(occasion=now, viewing=viewing)
    return HookAnswer(request.host, output, now, viewing=viewing)


def _event(request: HookCall) -> tuple[Adapter, Event]:
    adapter = adapters.load(request.host)
    payload = None
    with suppress(ValueError, RecursionError):
        payload = json.loads(request.payload.decode("utf-8-sig", "replace"))
    if not isinstance(payload, dict):
        raise ValidationError("The event is not a JSON object.")
    adapter = next((one for one in adapters.every() if one.recognises(payload)), adapter)
    return adapter, adapter.parse(payload, Origin(request.variables, request.ancestors))


def _begins_turn(event: Event, journal: Journal) -> bool:
    if journal.turn_began is None or (event.moment == "start" and not event.midway):
        return True
    return not event.reader and (
        event.moment == "prompt" or (event.moment == "turn" and not journal.in_turn)
    )


def _capture(now: Occasion, files: list[File]) -> list[Kept]:
    """Returns the rules that were kept. Where nothing can be kept, advice is still worth having."""
    try:
        capture.open_project(now, trial=bool(os.environ.get(runs.PROBE)))
        return capture.record(now, files)
    except ForeloreError as error:
        now.faults.append(error)
        return []


def _outage(now: Occasion) -> OutageError | None:
    """Once in a session, and not at a stop, where a word would prolong the turn."""
    if not (error := now.outage) or not _record(now).read():
        return None
    now.faults.append(error)
    may_speak = now.event.heard and now.event.moment != "stop" and not now.event.reader
    return error if may_speak and now.journal.claim("outage", [""]) else None


def _news(now: Occasion, error: OutageError) -> str:
    """A person hears of an outage once, however many sessions meet it."""
    if (record := _record(now)).is_told:
        return ""
    if now.event.attended:
        now.once_delivered.append(record.mark_told)
    return f"Forelore goes on without the team's memories. {error}"


def _record(now: Occasion) -> outages.Record:
    return outages.Record(now.ctx.settings.cache_dir, now.ctx.settings.db)


def _at_stop(now: Occasion, changed: list[Checkout]) -> Iterator[str]:
    if changed or not now.journal.is_saved:
        from forelore.advice import verdicts
        from forelore.hosts.handoffs import save_edits

        # A script's host may end its server as soon as it has the reply. A person's does not.
        if now.event.attended:
            now.once_delivered.append(lambda: save_edits(now.ctx, now.journal))
        else:
            save_edits(now.ctx, now.journal)
        if said := _advice(now, verdicts.at_stop(now, changed)):
            yield from (_AT_STOP, said)


def _parts(now: Occasion, files: list[File]) -> Iterator[str]:
    """Each part imports what it needs, since most events need nothing."""
    event, journal = now.event, now.journal
    if event.moment in ("start", "prompt"):
        from forelore.hosts.handoffs import keep_up

        keep_up(now)
    if not event.heard:
        return
    # Some hosts take no context at the start, or have no event after a compaction.
    briefs = journal.told("brief")
    if owed := not event.reader and not briefs:
        from forelore.advice import opening

        yield opening.brief(now)
        journal.claim("brief", ["partial"] if now.outage else [])
    elif event.prompt and "partial" in briefs and "late" not in briefs:
        from forelore.advice import opening

        yield opening.late_brief(now)
    offers = [*sources.on_prompt(now), *sources.on_action(now, files)]
    if not event.reader:
        from forelore.advice.leftovers import still_open

        offers += still_open(now, of_anyone=owed)
    yield _advice(now, [*offers, *sources.on_files(now, files)])


def _advice(now: Occasion, offers: list[Offer]) -> str:
    if not offers:
        return ""
    from forelore.advice.advisor import advise

    return advise(now, offers)
