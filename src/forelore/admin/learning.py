"""Learning a repository: its rules files, decision records and docs, and commits that explain."""

import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typing_extensions import TypedDict

from forelore import git
from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of
from forelore.context import Context
from forelore.documents import files, formats
from forelore.documents.batches import Link, OnConflict
from forelore.documents.passages import Parsed, Passage, Section, cut, storable
from forelore.documents.run import Options, Report, Run
from forelore.documents.sources import Origin, SourceKind, source_id_of
from forelore.errors import UnavailableError, ValidationError
from forelore.git import ignore
from forelore.git.checkout import Checkout
from forelore.guards import secrets
from forelore.impact.history.index import read_history
from forelore.limits import Between, FilePath, Name, RepoName
from forelore.memory import anchors
from forelore.memory.drafts import Draft
from forelore.operation import operation
from forelore.text import shorten

DEFAULT_DEPTH = 5_000

_MOST_ANCHORS = 8
"""A commit that touches more files than this is not about any one of them."""
_MOST_PASSAGES = 3
_HISTORY_SECONDS = 600.0
_DECISIONS = re.compile(
    r"(?:^|/)(?:adrs?|decisions?|decision[-_]records?|rfcs?|design|proposals)/"
    r"|(?:^|/)(?:adr[-_ ]?\d|architecture\.|design\.|decisions\.)",
    re.IGNORECASE,
)
_DOCS = re.compile(
    r"^[^/]+$|(?:^|/)(?:docs?|documentation|guides?|wiki|handbook|runbooks?)/"
    r"|(?:^|/)(?:readme|contributing|hacking|development)(?:\.\w+)?$",
    re.IGNORECASE,
)
_NOT_KNOWLEDGE = re.compile(
    r"(?:^|/)(?:vendor(?:ed)?|third[-_]?party|node_modules|deps|fixtures?|testdata|tests?|testing"
    r"|__\w+__|examples?|announce|releases?|release[-_]notes|change(?:log|s)(?:\.d|s)?|_build"
    r"|issue_template|locales?|i18n|translations?)/"
    r"|(?:^|/)(?:licen[cs]e|copying|notice|authors|contributors|maintainers|code.of.conduct"
    r"|change(?:log|s|_log)|history|news|releases|(?:\w+[-_])?release.?notes|sponsors?|backers"
    r"|credits|thanks|(?:pull_request_|issue_|adr[-_]|0+-)?template)(?:[-_.][^/]*)?$"
    r"|(?:^|/)readme[-_.](?!md|rst|txt|ado)[a-z]{2}(?:[-_]\w+)?\.\w+$",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\.(?:md|markdown|mdx|rst|adoc)$|(?:^|/)readme(?:\.txt)?$", re.IGNORECASE)


class Learned(TypedDict):
    repo: str
    found: dict[str, int]
    """Files by kind (`rules`, `decision`, `document`), and commits by what they explain."""
    commits_read: int
    documents: Report
    commits: Report | None
    """None for a folder without git history."""


@operation(
    "write", reads_files=True, words="bootstrap onboard import git history commits docs adr rules"
)
def learn(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    depth: Annotated[int, Between(0, 1_000_000)] = DEFAULT_DEPTH,
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Learned:
    """Import a repository's rules files, decision records, docs and the commits that explain.

    `depth` is how many commits to look through. A second run adds only what is new. What the
    owner has `confirmed` is approved; anything else waits for review.
    """
    place = Place(workspace, repo, repo_root)
    checkout = checkout_of(ctx, place)
    if checkout is None:
        raise ValidationError("Give repo_root, the folder of the repository to learn from.")
    name, found = name_of(ctx, checkout, repo, register=not dry_run), Counter[str]()
    options = Options(replace(place, repo=name), on_conflict, retire_missing, confirmed, dry_run)
    with _anchoring(ctx, checkout) as anchor:
        run = Run(ctx, _origin(ctx, checkout, name, "documents"), options)
        run.anchor = anchor
        with run.running():
            _learn_documents(run, checkout, found)
            if not run.cancelled:
                files.settle(run, checkout.root, checkout.root, retire=retire_missing)
        documents, commits, read = run.report(), None, 0
        if checkout.head and not run.cancelled:
            options = options._replace(memory_type="episodic")
            run = Run(ctx, _origin(ctx, checkout, name, "commits"), options)
            run.anchor = anchor
            with run.running():
                read = _learn_commits(run, checkout, depth, found)
            commits = run.report("commit")
    if not (dry_run or run.cancelled):
        finish_history(ctx, checkout)
    return {
        "repo": name,
        "found": dict(found),
        "commits_read": read,
        "documents": documents,
        "commits": commits,
    }


def finish_history(ctx: Context, checkout: Checkout) -> None:
    """So that the first `impact` rests on all of it. If git cannot give it, `impact` says why."""
    with suppress(UnavailableError):
        read_history(ctx, checkout, seconds=_HISTORY_SECONDS)


def kind_of(path: str) -> str | None:
    """What a repository's file is to someone who works on it, if it is worth learning."""
    if _NOT_KNOWLEDGE.search(path):
        return None
    if files.is_rules(path):
        return "rules" if formats.format_of(path) == "markdown" else None
    if not _PROSE.search(path):
        return None
    return "decision" if _DECISIONS.search(path) else "document" if _DOCS.search(path) else None


def _origin(ctx: Context, checkout: Checkout, name: str, kind: SourceKind) -> Origin:
    return Origin(
        id=source_id_of(kind, name, None, ""),
        kind=kind,
        label=name,
        machine=ctx.machine,
        root=storable(str(checkout.root)),
        options={},
    )


def _learn_documents(run: Run, checkout: Checkout, found: Counter[str]) -> None:
    from forelore.admin.old_commits import last_changed

    root = checkout.root
    if checkout.common_dir:
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = git.fields(git.run(root, *listing))
    else:
        paths = [entry.name for entry in files.walk(root, root)]
    kinds = {path: kind for path in sorted(set(paths)) if (kind := kind_of(path))}
    excluded = ignore.excluded(checkout, kinds)
    # CLAUDE.md is often a link to AGENTS.md, and once is enough.
    wanted = [p for p in kinds if p not in excluded and _is_plain_file(root / p)]
    found.update(kinds[path] for path in wanted)
    dates = last_changed(checkout, wanted)

    def refine(name: str, _: Parsed, __: list[Passage], drafts: list[Draft]) -> None:
        for draft in drafts:
            draft["kind"], draft["valid_from"] = kinds[name], dates.get(name)

    files.feed(run, root, [files.FoundFile(path) for path in wanted], refine=refine)


def _is_plain_file(path: Path) -> bool:
    # Unlike the methods of Path, these raise nothing in a folder that cannot be read.
    return os.path.isfile(path) and not os.path.islink(path)  # noqa: PTH113, PTH114


def _learn_commits(run: Run, checkout: Checkout, depth: int, found: Counter[str]) -> int:
    from forelore.admin.old_commits import explaining, is_side_file

    commits, read = explaining(checkout, depth)
    found.update(commit.why for commit in commits)
    for done, commit in enumerate(reversed(commits)):
        run.watch.step(done, len(commits), commit.id[:10])
        if run.cancelled:
            break
        message = secrets.redact(f"{commit.subject}\n\n{commit.body}")
        main = [storable(path) for path in commit.files if not is_side_file(path)]
        about: dict[str, Any] = {"commit": commit.id, "why": commit.why}
        about |= {"files": main} if len(main) <= _MOST_ANCHORS else {}
        passages = cut([Section([message])])[:_MOST_PASSAGES]
        drafts: list[Draft] = [
            {
                "content": passage.text,
                "title": shorten(storable(message.partition("\n")[0]), 200) if at else "",
                "citation": f"commit {commit.id[:10]}",
                "kind": "commit",
                "valid_from": commit.time,
                "metadata": {k: v for k, v in about.items() if not (at and k == "files")},
            }
            for at, passage in enumerate(passages)
        ]
        run.add(commit.key, drafts, shown=f"{commit.id[:10]} {shorten(commit.subject, 100)}")
    keys = {commit.id[:7]: commit.key for commit in commits}
    run.link(
        [
            Link(path=commit.key, position=0, to_path=other, to_position=0, relation="reverts")
            for commit in commits
            if (other := keys.get(commit.reverts[:7]))
        ]
    )
    return read


@contextmanager
def _anchoring(ctx: Context, checkout: Checkout) -> Iterator[Callable[[str, Draft], None]]:
    """A commit is tied to the files that it changed, and a passage to those that it names.

    Only decisions are tied to symbols: a manual would go stale with every edit of the code.
    """
    from forelore.code.anchors import mentions
    from forelore.code.anchors.baseline import anchor_to

    with ExitStack() as stack:

        @functools.cache
        def opened() -> tuple[Any, Any]:
            snapshot = stack.enter_context(anchors.open_snapshot(ctx, checkout))
            return snapshot, stack.enter_context(anchors.open_checker(ctx, checkout)).versions

        whole_file = functools.cache(lambda path: anchor_to(opened()[1], path))

        def anchor(own_path: str, draft: Draft) -> None:
            if draft["kind"] == "decision":
                found = anchors.make_anchors(ctx, checkout, draft["content"])
            elif draft["kind"] == "commit":
                paths = (draft["metadata"] or {}).get("files", [])
                found = [whole_file(p) for p in paths if _is_plain_file(checkout.root / p)]
            else:
                named = mentions.named_files(opened()[0], draft["content"])
                found = [whole_file(path) for path in named if not _PROSE.search(path)]
            draft["anchors"] = [one for one in found if one["path"] != own_path][:_MOST_ANCHORS]

        yield anchor
