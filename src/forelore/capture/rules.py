"""The user's standing rules: listing, rewording, ordering and dropping them."""

import time
from contextlib import suppress
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.capture import projects
from forelore.capture.screen import without_private
from forelore.capture.veil import PRIVATE
from forelore.context import Context
from forelore.errors import ForeloreError, NotFoundError, ValidationError
from forelore.guards import secrets
from forelore.limits import Distinct, FilePath, Id, RepoName, Text, promptable
from forelore.operation import operation
from forelore.store.captured import lessons, origins
from forelore.store.captured.lessons import Rule
from forelore.store.captured.origins import Project

PREFIX = "rule_"

_Wording = Annotated[str, Text(600, required=True, guard=promptable)]


class RuleInfo(TypedDict):
    id: str
    text: str
    said_at: float
    """When it was last said."""
    may_contradict: str | None
    """An earlier rule."""
    dropped: bool
    exchange: str
    """In which it was last said."""
    memory_id: str
    """The pinned memory that it was promoted to."""


class Rules(TypedDict):
    rules: list[RuleInfo]


@operation("read", reads_files=True, words="standing instructions preferences the user has stated")
def list_rules(
    ctx: Context, *, repo: RepoName | None = None, repo_root: FilePath | None = None
) -> Rules:
    """List the standing rules that the user has stated in a project: in the order that they have
    set, and else the last said first."""
    own = projects.required(ctx, Place(repo=repo, root=repo_root))
    found = lessons.rules(own) if own else []
    is_ordered = any(rule.rank for rule in found)
    return {"rules": list(map(rule_info, lessons.in_order(found) if is_ordered else found))}


@operation("owner", reads_files=True, words="reword change correct standing rule")
def edit_rule(ctx: Context, rule_id: Id, text: _Wording) -> RuleInfo:
    """Word a standing rule anew. The memory that it was promoted to is corrected with it."""
    from forelore.capture.dialogue.topics import compare

    every, rule = fetch(ctx, rule_id)
    text, memory = " ".join(text.split()), rule.memory
    if PRIVATE in without_private(text)[0]:
        raise ValidationError("A rule is told to every session, so it cannot have a private part.")
    if memory and text != rule.text:
        memory = _corrected(ctx, every, rule, text)
    own = _project_of(every, rule)
    with own.db.write():
        rules = {one.id: one for one in lessons.rules(own, ended=True)}
        for one in rules.values():
            other = (
                rules.get(one.rival) if one.id == rule.id else one if one.rival == rule.id else None
            )
            if other and compare(text, other.text) != "contradicts":
                lessons.change_rule(own, one.id, rival="")
        lessons.change_rule(own, rule.id, wording=text, sure=True, memory=memory)
    return rule_info(fetch(ctx, rule.id)[1])


@operation("owner", reads_files=True, words="reorder prioritise standing rules first")
def order_rules(ctx: Context, rule_ids: Annotated[list[Id], Distinct(5_000)]) -> Rules:
    """Put these standing rules of one project first, in this order. A brief gives as many of the
    first as it has room for."""
    if not rule_ids:
        raise ValidationError("Name the rules that are to come first.")
    own = _project_of(*fetch(ctx, rule_ids[0]))
    places = {name.lower(): place for place, name in enumerate(rule_ids)}
    with own.db.write():
        rules = lessons.in_order(lessons.rules(own, ended=True))
        if unknown := places.keys() - {one.id.lower() for one in rules}:
            raise NotFoundError(f"That project has no rule {secrets.redact(min(unknown))}.")
        rules.sort(key=lambda one: places.get(one.id.lower(), len(places)))
        for rank, one in enumerate(rules, 1):
            lessons.change_rule(own, one.id, rank=rank)
    return {"rules": list(map(rule_info, lessons.in_order(lessons.rules(own))))}


@operation("write", reads_files=True, words="forget cancel standing rule no longer applies")
def drop_rule(
    ctx: Context, rule_id: Id, *, undo: bool = False, repo_root: FilePath | None = None
) -> RuleInfo:
    """Stop giving agents a standing rule or, with `undo`, give it again.

    A memory that it was promoted to stays, and is named for as long as it is live.
    """
    own, rule = fetch(ctx, rule_id, repo_root)
    rule = rule._replace(ended_at=None if undo else rule.ended_at or time.time())
    lessons.change_rule(own, rule.id, ended_at=rule.ended_at)
    with suppress(ForeloreError):
        rule = rule._replace(memory=live_memory(_store_of(ctx, own, rule), rule))
    return rule_info(rule)


def fetch(ctx: Context, rule_id: str, root: str | None = None) -> tuple[Project, Rule]:
    own = projects.within_reach(ctx, root)
    for rule in lessons.rules(own, ended=True) if own else ():
        if own and rule.id.lower() == rule_id.lower():
            return own, rule
    raise NotFoundError(f"There is no rule {secrets.redact(rule_id)}. See: forelore rules")


def rule_info(rule: Rule) -> RuleInfo:
    return {
        "id": rule.id,
        "text": rule.text,
        "said_at": rule.at,
        "may_contradict": rule.rival or None,
        "dropped": rule.ended_at is not None,
        "exchange": rule.exchange,
        "memory_id": rule.memory,
    }


def live_memory(ctx: Context, rule: Rule) -> str:
    """The memory that it was promoted to, or its correction. A merge has more than the rule."""
    from forelore.memory.inspection import inspect

    try:
        chain = inspect(ctx, rule.memory)["chain"] if rule.memory and ctx.has_store else []
    except NotFoundError:
        return ""
    versions, name = {one["id"]: one for one in chain}, rule.memory
    while (found := versions.pop(name, None)) and found["ended_by"] in ("corrected", "promoted"):
        name = found["successor"]
    return name if found and not found["ended_by"] else ""


def _project_of(every: Project, rule: Rule) -> Project:
    return origins.project(every.db, origins.name_of(every.db, rule.origin))


def _store_of(ctx: Context, own: Project, rule: Rule) -> Context:
    return projects.beside(ctx, origins.root_of(own.db, rule.origin))


def _corrected(ctx: Context, own: Project, rule: Rule, text: str) -> str:
    """Its memory's new id. One that has been erased or retired meanwhile is left so."""
    from forelore.memory.revisions import correct

    if not (memory_id := live_memory(there := _store_of(ctx, own, rule), rule)):
        return rule.memory
    return correct(there, memory_id, text, reason="its standing rule was reworded")["id"]
