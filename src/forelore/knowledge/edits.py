"""The operations on one memory, which here also take the id of a passage of knowledge.

Looking at a passage changes nothing. Changing one first makes a memory of it, which from then on
stands in for the index's passage, with history, undo and sync like any other.
"""

import functools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from forelore.access.place import Place
from forelore.access.repositories import name_of
from forelore.backend import check_effect, send, together
from forelore.context import Context
from forelore.errors import ForeloreError, NotFoundError, ValidationError
from forelore.git.checkout import open_checkout
from forelore.knowledge.copies import StandIn, source_ids
from forelore.knowledge.passages import Passage, is_passage_id
from forelore.memory import edits, inspection, revisions
from forelore.memory.drafts import Draft
from forelore.memory.intake import Write
from forelore.models.counters import count_tokens
from forelore.operation import by_name, declaration
from forelore.records import Memory

if TYPE_CHECKING:
    from forelore.knowledge.views import View

Function = TypeVar("Function", bound=Callable[..., Any])


class Found(NamedTuple):
    passage: Passage
    view: "View"
    key: str
    """Its page's path, or its commit's key."""
    position: int


def find(ctx: Context, passage_id: str, repo: str | None = None) -> Found | None:
    """In the checkouts that this process has been asked about, or else in all that are indexed."""
    from forelore.knowledge.index import view

    for roots in _holders(ctx, passage_id):
        found = {}
        for root in (Path(one) for one in roots if Path(one).is_dir() and ctx.may_read(Path(one))):
            there = view(ctx, open_checkout(root, need_git=False))
            if (passage := there.find(passage_id)) and repo in (None, "", there.repo):
                found[there.repo] = located(there, passage)
        if len(found) > 1:
            names = " and ".join(sorted(found))
            raise ValidationError(f"{passage_id} is in the repositories {names}. Name one.")
        if found:
            return next(iter(found.values()))
    return None


def located(view: "View", passage: Passage) -> Found:
    return Found(passage, view, *_spot(view, passage))


def as_memory(found: Found, count: Callable[[str], int] = count_tokens) -> Memory:
    """In the shape that every operation gives a memory."""
    passage, draft = found.passage, _draft(found, "checkout")
    memory: Any = {name: draft[name] for name in _SAME}  # type: ignore[literal-required]
    memory |= {"id": passage.id, "tokens": count(passage.text), "scope": "repo"}
    memory |= {"workspace": "", "repo": found.view.repo, "ingested_at": passage.time}
    memory |= {"importance": 0.0, "retention": 1.0, "pinned": False, "sensitivity": "normal"}
    memory |= dict.fromkeys(("session_id", "exact_value", "valid_to", "valid_to_recorded_at"))
    memory |= {"subject_key": "", "claim_kind": "", "keywords": [], "anchors": []}
    provenance = {"source": "checkout", "author": "", "citation": passage.citation}
    provenance |= {"kind": passage.kind, "review_state": "approved", "review_reason": ""}
    memory |= {"valid_from": passage.time, "conflict_with": []}
    return cast("Memory", memory | {"provenance": provenance | {"trusted": True}})


_SAME = ("title", "content", "mtype", "document", "position", "metadata")


def _draft(found: Found, source: str) -> Draft:
    passage, repo = found.passage, found.view.repo
    is_commit = passage.kind == "commit"
    about = {"importer": "commits" if is_commit else "documents", "source": repo}
    more = {name: getattr(passage, name) for name in ("path", "commit", "version", "why")}
    more |= {"status": passage.standing, "passage": passage.id}
    return {
        "content": passage.text,
        "title": passage.title,
        "citation": passage.citation,
        "kind": passage.kind,
        "mtype": "episodic" if is_commit else "semantic",
        "document": f"{source_ids(repo)[is_commit]}:{found.key}",
        "position": found.position,
        "metadata": about | {name: value for name, value in more.items() if value},
        "source": source,
        "resolve_conflicts": False,
        "redact_secrets": True,
    }


def _holders(ctx: Context, passage_id: str) -> Iterator[list[str]]:
    from forelore.knowledge.cache import Cache, files_of
    from forelore.knowledge.shelf import open_shelves
    from forelore.knowledge.upkeep import roots_of

    yield from ([str(shelf.checkout.root)] for shelf in open_shelves(ctx) if shelf.checkout)
    roots = []
    for path in files_of(ctx):
        with suppress(ForeloreError), closing(Cache.at(ctx, path)) as cache:
            if cache.rows("SELECT 1 FROM passages WHERE id = ?", passage_id):
                roots += roots_of(cache)
    yield roots


def _spot(view: "View", passage: Passage) -> tuple[str, int]:
    if page := view.pages.get(passage.path):
        return passage.path, page.numbers.index(passage.number)
    sql = "SELECT about, passages FROM sources WHERE key = ?"
    about, numbers = map(json.loads, view.cache.rows(sql, passage.commit)[0])
    return about[0], numbers.index(passage.number)


def _adopt(ctx: Context, found: Found) -> str:
    place = Place(repo=name_of(ctx, found.view.checkout, register=True))
    draft = _draft(found, "user" if ctx.caller.may("owner") else "agent")
    draft["valid_from"] = min(found.passage.time, time.time()) or None
    return send(ctx, Write([draft], place, embed=False))[0]["id"]


def missing(passage_id: str) -> NotFoundError:
    return NotFoundError(
        f"No checkout that is indexed here has the passage {passage_id[:40]}. Its text may have "
        "changed, or be on another branch. Search for it again."
    )


def _or_passage(function: Function, look: Callable[[Memory], object] | None = None) -> Function:
    declared = declaration(function)
    assert declared, function

    @functools.wraps(vars(function)["__wrapped__"])
    def call(ctx: Context, /, *args: Any, **kwargs: Any) -> Any:
        given = by_name(function, args, kwargs)
        names = [name for name in ("memory_id", "a", "b") if is_passage_id(given.get(name))]
        if not names:
            return function(ctx, **given)
        from forelore.arguments import checked

        check_effect(ctx, declared.name, declared.effect)
        given, passages = checked(function, given), {}
        repo = given.get("repo") or None
        for name in names:
            if stand_in := ctx.has_store and send(ctx, StandIn(given[name], repo)):
                given[name] = stand_in
            elif found := find(ctx, given[name], repo):
                passages[name] = found
            else:
                raise missing(given[name])
        if not passages:
            return function(ctx, **given)
        if look:
            return look(as_memory(passages["memory_id"]))
        with together(ctx):
            return function(ctx, **given | {k: _adopt(ctx, one) for k, one in passages.items()})

    vars(call)["operation"] = declared._replace(call=call)
    return cast("Function", call)


get_memory = _or_passage(inspection.get_memory, lambda memory: memory)
inspect = _or_passage(
    inspection.inspect, lambda memory: {"memory": memory, "chain": [], "links": [], "audit": []}
)
correct = _or_passage(revisions.correct)
retire = _or_passage(edits.retire)
undo = _or_passage(edits.undo)
pin = _or_passage(edits.pin)
update_memory = _or_passage(edits.update_memory)
link = _or_passage(edits.link)
