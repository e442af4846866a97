"""Importing a folder of documents, or an Obsidian vault."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of
from forelore.context import Context
from forelore.documents import files, formats
from forelore.documents.batches import OnConflict
from forelore.documents.passages import storable
from forelore.documents.run import Options, Report, Run
from forelore.documents.sources import KnownSource, Origin, Source, list_sources, source_id_of
from forelore.errors import NotFoundError, ValidationError
from forelore.git.checkout import Checkout
from forelore.guards import secrets
from forelore.limits import MAX_NAME, FilePath, Filter, Label, Name, RepoName
from forelore.operation import operation
from forelore.records import MemoryType, Scope, Sensitivity

FolderKind = Literal["documents", "obsidian"]


class Folder(NamedTuple):
    path: str
    kind: FolderKind
    source_id: str | None
    label: str
    encoding: str


@operation("write", reads_files=True, words="load folder files markdown pdf docx csv docs wiki")
def import_document_tree(
    ctx: Context,
    path: FilePath,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    scope: Scope | None = None,
    memory_type: MemoryType = "semantic",
    sensitivity: Sensitivity = "normal",
    source_id: KnownSource | None = None,
    source_label: Label = "",
    encoding: Label = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Report:
    """Import a file or folder of documents as cited passages. A second run adds only changes.

    What the owner has `confirmed` is approved; anything else waits for review. `source_id`
    continues a source whose folder has moved. `encoding` is that of files that are not Unicode.
    """
    place = Place(workspace, repo, repo_root, session_id)
    options = Options(
        place, on_conflict, retire_missing, confirmed, dry_run, scope, memory_type, sensitivity
    )
    return import_folder(ctx, Folder(path, "documents", source_id, source_label, encoding), options)


@operation("write", reads_files=True, words="load notes wikilinks")
def import_obsidian_vault(
    ctx: Context,
    path: FilePath,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    scope: Scope | None = None,
    memory_type: MemoryType = "semantic",
    sensitivity: Sensitivity = "normal",
    source_id: KnownSource | None = None,
    source_label: Label = "",
    encoding: Label = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Report:
    """Import an Obsidian vault's notes, with their tags, aliases and links.

    The arguments are those of `import_document_tree`.
    """
    place = Place(workspace, repo, repo_root, session_id)
    options = Options(
        place, on_conflict, retire_missing, confirmed, dry_run, scope, memory_type, sensitivity
    )
    return import_folder(ctx, Folder(path, "obsidian", source_id, source_label, encoding), options)


@operation("write", reads_files=True, words="dry run what would be imported")
def preview_document_tree(
    ctx: Context,
    path: FilePath,
    *,
    kind: FolderKind = "documents",
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    source_id: KnownSource | None = None,
    encoding: Label = "",
    on_conflict: OnConflict = "error",
) -> Report:
    """Say what importing a folder or a vault would do. Nothing is written."""
    options = Options(Place(workspace, repo, repo_root), on_conflict, confirmed=True, dry_run=True)
    return import_folder(ctx, Folder(path, kind, source_id, "", encoding), options)


def import_folder(ctx: Context, folder: Folder, options: Options) -> Report:
    encoding, start = formats.check_encoding(folder.encoding), check_start(ctx, folder.path)
    place = options.place
    checkout = checkout_of(ctx, place)
    if checkout and place.root:
        name = name_of(ctx, checkout, place.repo, register=not options.dry_run)
        options = options._replace(place=replace(place, repo=name))
    origin, root = _locate(ctx, folder, options, start, checkout)
    found = files.walk(root, start)
    run = Run(ctx, origin, options)
    with run.running():
        if folder.kind == "obsidian":
            from forelore.documents.obsidian import Vault

            vault = Vault(entry.name for entry in found)
            notes = [one for one in found if one.problem or one.name.lower().endswith(".md")]
            files.feed(run, root, notes, encoding, vault.refine)
            run.link(vault.links())
        else:
            files.feed(run, root, found, encoding)
        if not run.cancelled and start.is_dir():
            files.settle(run, root, start, retire=options.retire_missing)
    report = run.report("note" if folder.kind == "obsidian" else "file")
    if not start.is_dir() and report["counts"]["skipped"]:
        raise ValidationError(f"{start.name} was not imported. {report['files'][0]['reason']}")
    return report


def check_start(ctx: Context, path: str) -> Path:
    if not (given := path.strip()):
        raise ValidationError("path is empty.")
    start = ctx.path(given)
    if not start.exists():
        raise NotFoundError(f"{given} does not exist.")
    return start


def _locate(
    ctx: Context, folder: Folder, options: Options, start: Path, checkout: Checkout | None
) -> tuple[Origin, Path]:
    """The source that a path belongs to, and the folder that its files are named from."""
    kind, root = folder.kind, start if start.is_dir() else start.parent
    place = options.place
    own = place.session_id if options.scope == "session" else None
    sources = list_sources(ctx, workspace=place.workspace)["sources"] if ctx.has_store else []
    if folder.source_id:
        source_id = folder.source_id
        known = next((source for source in sources if source["id"] == source_id), None)
        if not known:
            raise NotFoundError(f"There is no source {source_id}. See: forelore import sources")
        root = Path(known["root"]) if _holds(ctx, known, start) else root
    elif kind == "documents" and checkout and start.is_relative_to(checkout.root):
        # From the root, so that a file is stored once, whichever clone it is read from.
        root, source_id = checkout.root, source_id_of(kind, place.repo, own, "")
    else:
        # A part of a folder that was imported whole belongs to that source.
        around = [
            (Path(source["root"]), source["id"])
            for source in sources
            if not own
            and _holds(ctx, source, start)
            and source["options"].get("scope") != "session"
            and (source["kind"], source["options"].get("repo")) == (kind, place.repo)
            and source["root"] in (str(root), source["options"].get("path"))
        ]
        fresh = root, source_id_of(kind, place.repo, own, storable(str(root)))
        root, source_id = max(around, default=fresh)
    known = next((source for source in sources if source["id"] == source_id), None)
    label = folder.label or (known["label"] if known else "") or storable(root.name)[:MAX_NAME]
    whole = known and known["options"].get("path") == str(root)
    again = {
        "path": storable(str(root if whole else start)),
        "kind": kind,
        "repo": place.repo,
        "scope": options.scope,
        "memory_type": options.memory_type,
        "sensitivity": options.sensitivity,
        "encoding": folder.encoding,
        "source_id": source_id,
    }
    return Origin(
        id=source_id,
        kind=kind,
        label=secrets.redact(label),
        machine=ctx.machine,
        root=storable(str(root)),
        options=again,
    ), root


def _holds(ctx: Context, source: Source, start: Path) -> bool:
    root = Path(source["root"])
    here = source["machine"] == ctx.machine and bool(source["root"]) and ctx.may_read(root)
    return here and start.is_relative_to(root)
