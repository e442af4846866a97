"""Reading the catalog of someone else's PostgreSQL database, in a read-only transaction."""

import re
from typing import Any, NamedTuple

from forelore.errors import NotFoundError, UnavailableError, ValidationError, missing_driver

MAX_TABLES = 20_000

_SECONDS = 10
_KINDS = {"r": "table", "p": "table", "v": "view", "m": "materialized view", "f": "foreign table"}
_SCHEMAS = """
SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
"""
# Partitions repeat their parent, and an extension's tables are not the project's.
_TABLES = """
SELECT c.oid, n.nspname || '.' || c.relname, c.relkind::text, obj_description(c.oid, 'pg_class')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = ANY(%s) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
) ORDER BY 2
"""
# Each gives a table, a line about it, and the table that this line refers to.
_COLUMNS = """
SELECT a.attrelid, concat(
    '- ', a.attname, ' ', format_type(a.atttypid, a.atttypmod),
    ' (one of ' || (
        SELECT string_agg(enumlabel, ', ' ORDER BY enumsortorder) FROM pg_enum
        WHERE enumtypid = a.atttypid
    ) || ')',
    CASE WHEN a.attnotnull THEN ', not null' END,
    CASE WHEN a.attidentity <> '' THEN ', identity' END,
    CASE WHEN a.attgenerated <> '' THEN ', generated as ' ELSE ', default ' END
        || pg_get_expr(d.adbin, d.adrelid),
    '. ' || col_description(a.attrelid, a.attnum)
), NULL::oid
FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = ANY(%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
_CONSTRAINTS = """
SELECT conrelid, concat(
    pg_get_constraintdef(oid, true), '. ' || obj_description(oid, 'pg_constraint')
), confrelid
FROM pg_constraint
WHERE conrelid = ANY(%s::oid[]) AND contype IN ('p', 'u', 'f', 'c', 'x') AND conparentid = 0
ORDER BY strpos('pufcx', contype::text), conname
"""
_INDEXES = """
SELECT i.indrelid, pg_get_indexdef(i.indexrelid, 0, true), NULL::oid FROM pg_index i
WHERE i.indrelid = ANY(%s::oid[]) AND NOT EXISTS (
    SELECT FROM pg_constraint WHERE conindid = i.indexrelid AND contype IN ('p', 'u', 'x')
) ORDER BY 2
"""
_VIEW_SOURCES = """
SELECT DISTINCT r.ev_class, 'Reads ' || d.refobjid::regclass::text, d.refobjid
FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
WHERE r.ev_class = ANY(%s::oid[]) AND d.refclassid = 'pg_class'::regclass
AND d.refobjid <> r.ev_class ORDER BY 2
"""


class Table(NamedTuple):
    name: str
    kind: str
    comment: str
    lines: list[str]
    references: list[str]


def read_schema(dsn: str, schemas: list[str]) -> tuple[str, list[Table]]:
    """The database's name, and its tables and views. No message repeats any part of the DSN."""
    try:
        import psycopg
    except ImportError as error:
        raise missing_driver("Importing a PostgreSQL schema") from error
    # SQLAlchemy's spelling names the driver, and is what many projects have in their variable.
    dsn = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", dsn)
    try:
        with psycopg.connect(dsn, connect_timeout=_SECONDS, client_encoding="utf8") as connection:
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute("SET LOCAL statement_timeout = '60s'")
            # Names are then always qualified, and nothing of the database's own can stand in.
            connection.execute("SET LOCAL search_path = pg_catalog")
            return connection.info.dbname, _tables(connection, schemas)
    except (psycopg.Error, UnicodeError) as error:
        raise UnavailableError(f"Cannot read the database: {_cause(error)}.") from None


def _tables(connection: Any, schemas: list[str]) -> list[Table]:
    present = [name for (name,) in connection.execute(_SCHEMAS)]
    if unknown := [name for name in schemas if name not in present]:
        raise NotFoundError(f"There is no schema '{unknown[0]}'. There are: {', '.join(present)}.")
    rows = connection.execute(_TABLES, [schemas or present]).fetchall()
    # A key may lead to a schema that is imported another time.
    names = {oid: name for oid, name, *_ in connection.execute(_TABLES, [present])}
    if len(rows) > MAX_TABLES:
        raise ValidationError(f"It has over {MAX_TABLES:,} tables. Name the schemas to import.")
    tables = {oid: Table(name, _KINDS[kind], note or "", [], []) for oid, name, kind, note in rows}
    for query in (_COLUMNS, _CONSTRAINTS, _INDEXES, _VIEW_SOURCES):
        for oid, line, other in connection.execute(query, [list(tables)]):
            tables[oid].lines.append(line)
            if other in names:
                tables[oid].references.append(names[other])
    return list(tables.values())


def _cause(error: Exception) -> str:
    said = str(error).lower()
    causes = {
        "authentication failed|no password": "the password was refused or is missing",
        "role .* does not exist": "the user does not exist",
        "database .* does not exist": "the database does not exist",
        "pg_hba|permission denied": "this user is not allowed in",
        "timeout": "it did not answer in time",
        "refused|no such file": "nothing is listening at that address",
        "resolve|translate host": "the host name is unknown",
        "ssl|certificate": "the TLS connection failed",
        'invalid|missing "="': "the DSN is not a postgresql:// URL or a list of key=value",
    }
    found = (cause for sign, cause in causes.items() if re.search(sign, said))
    return next(found, type(error).__name__)
