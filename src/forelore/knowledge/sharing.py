"""Sharing a memory or a rule with everyone who clones the repository."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore import git
from forelore.access.bindings import Identify
from forelore.access.place import Place
from forelore.access.repositories import last_seen, name_of, require_checkout
from forelore.backend import send
from forelore.capture import exchanges, projects, rules
from forelore.context import Context
from forelore.errors import ForeloreError, ScopeError, ValidationError
from forelore.git.checkout import Checkout, open_checkout, worktrees
from forelore.git.files import WorkTree, list_files
from forelore.git.ignore import IGNORE_FILE, IgnoreRules, is_note_path
from forelore.guards import injection, secrets
from forelore.knowledge.passages import is_passage_id
from forelore.limits import FilePath, Id, Name, RepoName, Text
from forelore.memory.anchors import check_anchors, describe, is_stale, open_checker
from forelore.memory.inspection import get_memory, inspect
from forelore.memory.notes import ReadNotes, anchors_of
from forelore.memory.shared.folder import open_folder, wording
from forelore.memory.shared.problems import Problem, misplaced
from forelore.operation import operation
from forelore.records import Memory

_LONGEST_FILE = 1_000_000


class Shared(TypedDict):
    id: str
    """The note's path from the root, which is its id from now on."""
    root: str
    content: str
    """All of its file."""
    written: bool
    """False for a dry run, and if it was shared already."""
    file: Literal["new", "changed", "same"]
    """Against what was at that path."""
    next_step: str


class SharedNotes(TypedDict):
    notes: list[Memory]
    problems: list[Problem]


class _Source(NamedTuple):
    id: str
    text: str
    fields: dict[str, str | list[str]]
    earlier: dict[str, str]
    """The texts of its other versions, by id."""


@operation("write", reads_files=True, words="publish team teammates git repository markdown file")
def share(
    ctx: Context,
    memory_id: Id,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    rule: bool = False,
    dry_run: bool = False,
    previewed: Annotated[str, Text(_LONGEST_FILE)] | None = None,
) -> Shared:
    """Write a memory or a standing rule as a file under `.forelore/notes`, to be committed.

    Everyone who clones the repository is then told it. From then on the file is the note: edit or
    delete that. `rule` makes a rule of a memory, and `dry_run` only shows the file. Given that
    `previewed` content, it writes nothing else.
    """
    from forelore.memory.shared.changes import path_for, save
    from forelore.memory.shared.format import render

    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    source = _source(ctx, checkout, place, memory_id)
    fields = source.fields | ({"rule": "true"} if rule else {}) | {"from": source.id}
    content = render(fields, source.text)
    # The guards may know more than they did when it was stored.
    if found := secrets.find(content):
        raise ValidationError(
            f"{source.id} holds what looks like {found[0].kind}. It is not shared."
        )
    if why := injection.objection(content):
        raise ValidationError(f"{source.id} {why}, so no agent would be told it.")
    with open_folder(ctx, checkout) as folder:
        path = folder.shared_from({source.id, *source.earlier}) if folder else ""
        twin = folder.saying(source.text) if folder and not path else ""
        path = path or twin
        there = folder.entries[path] if folder and path else None
    is_rule = "rule" in fields
    if there and (twin or there.note.source == source.id) and (there.note.rule or not is_rule):
        content, step = there.data.decode(errors="replace"), "To change it, edit that file."
        return Shared(
            id=path,
            root=str(checkout.root),
            content=content,
            written=False,
            file="same",
            next_step=step,
        )
    known = {wording(text) for text in (source.text, *source.earlier.values())}
    if there and wording(there.note.text) not in known:
        raise ValidationError(
            f"It is shared as {path}, which has been edited since. Edit that file."
        )
    if there and there.note.rule:
        content = render({"rule": "true"} | fields, source.text)
    path = path or path_for(str(fields.get("title") or source.text), source.id)
    if not there and checkout.root.joinpath(path).exists():
        raise ValidationError(f"{path} exists already. Edit that file, or delete it.")
    if previewed is not None and previewed.strip() != content.strip():
        raise ValidationError("The file would differ from its preview, so nothing was written.")
    if not dry_run:
        save(ctx, checkout, path, content.encode())
    step = _next_step(checkout, path)
    return Shared(
        id=path,
        root=str(checkout.root),
        content=content,
        written=not dry_run,
        file="changed" if there else "new",
        next_step=step,
    )


@operation("read", reads_files=True, words="team notes rules in the repository malformed")
def list_shared(
    ctx: Context, *, repo_root: FilePath | None = None, repo: RepoName | None = None
) -> SharedNotes:
    """List the notes under `.forelore/notes`, and what is wrong with any, by file and line."""
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_folder(ctx, checkout) as folder:
        strays = misplaced(filter(WorkTree(checkout.root).status, list_files(checkout)))
        if folder is None:
            return {"notes": [], "problems": strays}
        notes = folder.memories()
        check_anchors(ctx, checkout, notes, folder.anchors(one["id"] for one in notes))
        return {"notes": notes, "problems": folder.problems() + strays}


def note_of(ctx: Context, memory_id: str) -> str:
    """The file that a memory was shared as, or nothing. It is named from the root in its
    repository's last seen checkout, and in full in another clone or worktree."""
    with suppress(ForeloreError):
        for at, checkout in enumerate(_checkouts(ctx, get_memory(ctx, memory_id)["repo"])):
            with open_folder(ctx, checkout) as folder:
                if folder and (path := folder.shared_from([memory_id])):
                    return str(checkout.root / path) if at else path
    return ""


def _checkouts(ctx: Context, repo: str | None) -> Iterator[Checkout]:
    if not repo:
        return
    for binding in send(ctx, Identify(repos=[repo], machine=ctx.machine))["checkouts"][repo]:
        with suppress(ForeloreError):
            if checkout := last_seen(ctx, [binding]):
                yield checkout
                linked = worktrees(checkout.common_dir) if checkout.common_dir else []
                yield from map(open_checkout, filter(ctx.may_read, linked))


def _source(ctx: Context, checkout: Checkout, place: Place, given: str) -> _Source:
    if is_note_path(given) or is_passage_id(given):
        raise ValidationError(f"{given} is in the repository already.")
    if given.lower().startswith(exchanges.PREFIX):
        raise ValidationError(
            f"An exchange is private. Word it first: forelore promote {given} --text …"
        )
    if given.lower().startswith(rules.PREFIX):
        return _of_rule(ctx, checkout, given)
    from forelore.memory.shared.changes import header_of

    found = inspect(ctx, given, workspace=place.workspace)
    memory = found["memory"]
    _require_shareable(ctx, memory)
    _require_of_here(ctx, memory, Place(place.workspace, name_of(ctx, checkout)))
    with open_checker(ctx, checkout) as checker:
        tied = anchors_of(ctx, memory["id"]) if memory["anchors"] else []
        is_here = tied and (memory["repo"] or checker.is_about_here(tied))
        states = list(map(checker.check, tied)) if is_here else []
    # Committing it would say that it is true of the code as it is now.
    if stale := list(filter(is_stale, states)):
        raise ValidationError(
            f"{describe(stale[0])}. If it still holds, first run: forelore stale --confirm {given}"
        )
    fields: dict[str, str | list[str]] = {
        **header_of(states),
        "title": memory["title"],
        "keywords": memory["keywords"],
        "type": "" if memory["mtype"] == "semantic" else memory["mtype"],
        "pinned": "true" * memory["pinned"],
    }
    earlier = {one["id"]: one["content"] for one in found["chain"] if one["id"] != memory["id"]}
    return _Source(memory["id"], memory["content"], fields, earlier)


def _of_rule(ctx: Context, checkout: Checkout, given: str) -> _Source:
    _, rule = rules.fetch(ctx, given, str(checkout.root))
    here = projects.at(ctx, Place(root=str(checkout.root)))
    if not (here and rule.origin in here.origins):
        raise ScopeError(f"{rule.id} is of another project. Run this in that one's folder.")
    if rule.ended_at is not None:
        raise ValidationError(f"{rule.id} has been dropped.")
    return _Source(rule.id, rule.text, {"rule": "true"}, {})


def _require_shareable(ctx: Context, memory: Memory) -> None:
    name = memory["id"]
    if memory["sensitivity"] == "secret":
        raise ValidationError(f"{name} is secret, and everyone who clones would read it.")
    if memory["sensitivity"] != "normal" and not ctx.caller.may("owner"):
        raise ScopeError(f"{name} is sensitive. Only the owner may share it: forelore share {name}")
    if not memory["provenance"]["trusted"]:
        raise ValidationError(f"{name} has not been approved. See: forelore review list")
    if memory["valid_to"] is not None:
        raise ValidationError(f"{name} is no longer live, or is set to end. Share one that holds.")


def _require_of_here(ctx: Context, memory: Memory, here: Place) -> None:
    """One client's fact must not land in another's repository."""
    if memory["repo"] == here.repo:
        return
    if (
        memory["scope"] != "workspace"
        or not send(ctx, ReadNotes(here, ids=[memory["id"]]))["memories"]
    ):
        home = memory["repo"] or memory["workspace"]
        raise ScopeError(f"{memory['id']} belongs to '{home}'. Share it in a checkout of that.")


def _next_step(checkout: Checkout, path: str) -> str:
    if IgnoreRules(checkout.root, IGNORE_FILE).ignores(path):
        return f"{IGNORE_FILE} lists it, so nobody is told it until that line is taken out."
    if not checkout.common_dir:
        return "Whoever has this folder is told it."
    if git.text(checkout.root, "ls-files", "--others", "--ignored", "--exclude-standard", path):
        return "Git ignores it, so nobody else gets it. Take .forelore out of .gitignore."
    return "Commit it, and everyone who has the commit is told it."
