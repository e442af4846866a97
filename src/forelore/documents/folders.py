"""Importing a folder of documents, or an Obsidian vault."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of
from forelore.context import Context
from forelore.documents import files, formats
from forelore.documents.batches import OnConflict
from forelore.documents.passages import storable
from forelore.documents.run import Options, Report, Run, Watch
from forelore.documents.sources import Origin, Source, check_source_id, list_sources, source_id_of
from forelore.errors import NotFoundError, ValidationError
from forelore.git.checkout import Checkout
from forelore.guards import secrets
from forelore.limits import MAX_NAME, FilePath, Label, Name, RepoName, check_choice, check_text
from forelore.operation import operation
from forelore.records import MemoryType, Scope, Sensitivity

FolderKind = Literal["documents", "obsidian"]

_REMEMBERED = ("path", "kind", "repo", "scope", "memory_type", "sensitivity", "encoding")


class Request(NamedTuple):
    path: str
    kind: FolderKind = "documents"
    repo_root: str | None = None
    source_id: str | None = None
    source_label: str = ""
    encoding: str = ""
    retire_missing: bool = False


@operation("write", local=True, words="load folder files markdown pdf docx csv docs wiki")
def import_document_tree(
    ctx: Context,
    path: FilePath,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Label | None = None,
    scope: Scope | None = None,
    memory_type: MemoryType = "semantic",
    sensitivity: Sensitivity = "normal",
    source_id: str | None = None,
    source_label: str = "",
    encoding: str = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Report:
    """Import a file or folder of documents as cited passages. A second run adds only changes.

    What the owner has `confirmed` is approved; anything else waits for review. `source_id`
    continues a source whose folder has moved. `encoding` is that of files that are not Unicode.
    """
    return import_folder(ctx, dict(locals()))


@operation("write", local=True, words="load notes wikilinks")
def import_obsidian_vault(
    ctx: Context,
    path: FilePath,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Label | None = None,
    scope: Scope | None = None,
    memory_type: MemoryType = "semantic",
    sensitivity: Sensitivity = "normal",
    source_id: str | None = None,
    source_label: str = "",
    encoding: str = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Report:
    """Import an Obsidian vault's notes, with their tags, aliases and links.

    The arguments are those of `import_document_tree`.
    """
    return import_folder(ctx, dict(locals(), kind="obsidian"))


@operation("write", local=True, words="dry run what would be imported")
def preview_document_tree(
    ctx: Context,
    path: FilePath,
    *,
    kind: FolderKind = "documents",
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    source_id: str | None = None,
    encoding: str = "",
    on_conflict: OnConflict = "error",
) -> Report:
    """Say what importing a folder or a vault would do. Nothing is written."""
    return import_folder(ctx, dict(locals(), confirmed=True, dry_run=True))


def import_folder(ctx: Context, given: dict[str, Any], watch: Watch | None = None) -> Report:
    """`given` holds the fields of a `Request` and of `Options`."""
    request = Request(**{name: given[name] for name in Request._fields if name in given})
    options = Options(**{name: given[name] for name in Options._fields if name in given})
    request = request._replace(kind=check_choice("kind", request.kind, FolderKind))
    encoding = formats.check_encoding(check_text("encoding", request.encoding, MAX_NAME))
    start = check_start(ctx, request.path)
    checkout = checkout_of(ctx, Place(repo=options.repo, root=request.repo_root))
    if checkout and request.repo_root:
        name = name_of(ctx, checkout, options.repo, register=not options.dry_run)
        options = options._replace(repo=name)
    origin, root = _locate(ctx, request, options, start, checkout)
    found = files.walk(root, start)
    run = Run(ctx, origin, options, watch)
    with run.running():
        if request.kind == "obsidian":
            from forelore.documents.obsidian import Vault

            vault = Vault(entry.name for entry in found)
            notes = [one for one in found if one.problem or one.name.lower().endswith(".md")]
            files.feed(run, root, notes, encoding, vault.refine)
            run.link(vault.links())
        else:
            files.feed(run, root, found, encoding)
        if not run.cancelled and start.is_dir():
            files.settle(run, root, start, retire=request.retire_missing)
    report = run.report("note" if request.kind == "obsidian" else "file")
    if not start.is_dir() and report["counts"]["skipped"]:
        raise ValidationError(f"{start.name} was not imported. {report['files'][0]['reason']}")
    return report


def check_start(ctx: Context, path: str | Path) -> Path:
    given = str(path) if isinstance(path, Path) else check_text("path", path, 4096, required=True)
    start = ctx.path(given)
    if not start.exists():
        raise NotFoundError(f"{given} does not exist.")
    return start


def _locate(
    ctx: Context, request: Request, options: Options, start: Path, checkout: Checkout | None
) -> tuple[Origin, Path]:
    """The source that a path belongs to, and the folder that its files are named from."""
    kind, root = request.kind, start if start.is_dir() else start.parent
    label = check_text("source_label", request.source_label, MAX_NAME)
    own = options.session_id if options.scope == "session" else None
    sources = list_sources(ctx, workspace=options.workspace)["sources"] if ctx.has_store else []
    if request.source_id:
        source_id = check_source_id(request.source_id)
        known = next((source for source in sources if source["id"] == source_id), None)
        if not known:
            raise NotFoundError(f"There is no source {source_id}. See: forelore import sources")
        root = Path(known["root"]) if _holds(ctx, known, start) else root
    elif kind == "documents" and checkout and start.is_relative_to(checkout.root):
        # As `learn` names them, so that a file is stored once, whichever clone it is read from.
        root, source_id = checkout.root, source_id_of(kind, options.repo, own, "")
    else:
        # A part of a folder that was imported whole belongs to that source.
        around = [
            (Path(source["root"]), source["id"])
            for source in sources
            if not own
            and _holds(ctx, source, start)
            and source["options"].get("scope") != "session"
            and (source["kind"], source["options"].get("repo")) == (kind, options.repo)
            and source["root"] in (str(root), source["options"].get("path"))
        ]
        fresh = root, source_id_of(kind, options.repo, own, storable(str(root)))
        root, source_id = max(around, default=fresh)
    known = next((source for source in sources if source["id"] == source_id), None)
    label = label or (known["label"] if known else "") or storable(root.name)[:MAX_NAME]
    whole = known and known["options"].get("path") == str(root)
    again = (
        request._asdict() | options._asdict() | {"path": storable(str(root if whole else start))}
    )
    return Origin(
        id=source_id,
        kind=kind,
        label=secrets.redact(label),
        machine=ctx.machine,
        root=storable(str(root)),
        options={name: again[name] for name in _REMEMBERED} | {"source_id": source_id},
    ), root


def _holds(ctx: Context, source: Source, start: Path) -> bool:
    root = Path(source["root"])
    here = source["machine"] == ctx.machine and bool(source["root"]) and ctx.may_read(root)
    return here and start.is_relative_to(root)
