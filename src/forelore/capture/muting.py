"""Saying that an item of advice was of no use, and taking that back."""

import re

from typing_extensions import TypedDict

from forelore.capture import mutes, projects
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.guards import secrets
from forelore.limits import Id
from forelore.operation import operation
from forelore.store.captured import advice, origins
from forelore.store.captured.advice import Mute
from forelore.store.captured.origins import Project


class MuteInfo(TypedDict):
    id: str
    source: str
    subject: str
    """A path, or the id of a commit, memory, rule, exchange or session."""
    where: str
    at: float


class Muted(MuteInfo):
    muted: bool


@operation("owner", reads_files=True, words="not useful stop saying silence unmute hint")
def mute_advice(ctx: Context, item_id: Id, *, undo: bool = False) -> Muted:
    """Keep an item that `get_session` shows from being said again where it was: on that file, or
    at that kind of moment in its project. Questions are still answered with it."""
    projects.require_at_hand(ctx)
    db, number = projects.file(ctx), re.fullmatch(rf"(?i){mutes.PREFIX}([0-9]{{1,15}})", item_id)
    if not (db and number and (mute := advice.mute_for(db, int(number[1])))):
        raise NotFoundError(
            f"There is no item of advice {secrets.redact(item_id)}. It may have expired."
        )
    if not mutes.can_be_muted(mute.source, mute.subject, mute.place):
        instead = " A rule that no longer holds can be dropped." * (mute.source == "rules")
        raise ValidationError(f"That cannot be muted.{instead}")
    own = origins.project(db, origins.name_of(db, mute.origin))
    with db.write():
        same = [one for one in advice.mutes(own) if _key(one) == _key(mute)]
        if undo:
            advice.drop_mutes(db, [one.seq for one in same])
        elif not same:
            advice.add_mute(db, mute)
    return Muted(**_info(mute), muted=not undo)


def mutes_of(own: Project) -> list[MuteInfo]:
    return [_info(one) for one in advice.mutes(own)]


def _key(mute: Mute) -> mutes.Key:
    return mutes.key_of(mute.source, mute.subject, mute.place)


def _info(mute: Mute) -> MuteInfo:
    return {
        "id": f"{mutes.PREFIX}{mute.seq}",
        "source": mute.source,
        "subject": _key(mute)[1],
        "where": mutes.where(mute.place),
        "at": mute.at,
    }
