"""Importing a PostgreSQL database's tables, columns, keys and comments. No row is ever read."""

import os
import re
from typing import Annotated, Any

from forelore.access.place import Place
from forelore.access.repositories import named
from forelore.context import Context
from forelore.documents.batches import Link, OnConflict
from forelore.documents.passages import Section, cut
from forelore.documents.run import Options, Report, Run
from forelore.documents.sources import Origin, source_id_of
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.limits import MAX_PATH, Distinct, FilePath, Label, Name, RepoName, Text
from forelore.memory.drafts import Draft
from forelore.operation import operation
from forelore.store.foreign_schema import Table, read_schema

DSN_VARIABLE = "FORELORE_POSTGRES_DSN"


class SchemaReport(Report):
    stored: int
    """Passages added."""
    entities: int
    """Tables and views."""
    relations: int
    """Foreign keys, and the tables that views read."""


@operation("write", reads_files=True, words="database schema tables columns foreign keys sql")
def import_postgres(
    ctx: Context,
    *,
    dsn: Annotated[str, Text(MAX_PATH)] | None = None,
    dsn_env: str = DSN_VARIABLE,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    schemas: Annotated[list[Label], Distinct(1_000)] | None = None,
    source_label: Label = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> SchemaReport:
    """Import a live PostgreSQL schema: a memory for each table, and a link for each foreign key.

    The DSN is read from the variable that `dsn_env` names, and is never stored. The source is known
    by `source_label`, or else by the database's name.
    """
    if ctx.caller.roots is not None:
        raise ScopeError("A server does not connect to databases for callers. Use the command.")
    wanted = schemas or []
    database, tables = read_schema(dsn or _from_variable(dsn_env), wanted)
    place = named(ctx, Place(workspace, repo, repo_root), register=not dry_run)
    label = source_label or database
    source_id = source_id_of("postgres", place.repo, label)
    origin = Origin(id=source_id, kind="postgres", label=label, machine="", root="", options={})
    run = Run(ctx, origin, Options(place, on_conflict, retire_missing, confirmed, dry_run))
    names = {table.name for table in tables}
    reachable = names | run.known.keys()
    links = [
        Link(path=table.name, position=0, to_path=other, to_position=0, relation="references")
        for table in tables
        for other in sorted(set(table.references) & reachable)
        if other != table.name
    ]
    with run.running():
        for done, table in enumerate(tables):
            run.watch.step(done, len(tables), table.name)
            if run.cancelled:
                break
            run.add(table.name, _drafts(label, table))
        else:
            run.link(links)
            prefixes = tuple(f"{schema}." for schema in wanted) or ""
            gone = sorted(name for name in run.known.keys() - names if name.startswith(prefixes))
            run.missing(gone, retire=retire_missing)
            run.watch.step(len(tables), len(tables), "")
    report: Any = run.report("table")
    totals = {"stored": run.counts["added"], "entities": len(tables), "relations": len(links)}
    result: SchemaReport = report | totals
    return result


def _from_variable(name: str) -> str:
    if not re.fullmatch(r"\w{1,200}", name):
        raise ValidationError("dsn_env must be the name of a variable, not the DSN itself.")
    if dsn := os.environ.get(name, "").strip():
        return dsn
    raise NotFoundError(f"{name} is not set. Put the database's postgresql:// URL in it.")


def _drafts(database: str, table: Table) -> list[Draft]:
    opening = f"{table.kind.capitalize()} {table.name}"
    lines = [f"{opening}: {table.comment}" if table.comment else opening, *table.lines]
    return [
        {
            "content": passage.text if at == 0 else f"{opening}, continued\n{passage.text}",
            "title": table.name,
            "citation": f"PostgreSQL {database}, {table.kind} {table.name}",
            "kind": "schema",
        }
        for at, passage in enumerate(cut([Section(lines, joint="\n")]))
    ]
