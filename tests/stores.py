"""Empty stores, without running the migrations for each. Their own tests start from nothing."""

import os
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from forelore import MemoryService
from forelore.store import meta
from forelore.store.engines import open_database
from forelore.store.schema import INDEX_TABLES, TABLES

POSTGRES_URL = os.environ.get("FORELORE_TEST_POSTGRES")

# A row of the catalog has the transaction that last changed it.
_FORMAT = """
SELECT (SELECT array_agg(xmin::text ORDER BY oid) FROM pg_class),
    (SELECT array_agg(version ORDER BY version) FROM forelore_migrations)
"""
_END_OTHERS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


def engines_for(names, cases, *, on_postgresql):
    """For cases that differ only before the store is reached, so a few do for PostgreSQL."""
    rows = [("sqlite", *case) for case in cases]
    rows += [("postgresql", *cases[number]) for number in on_postgresql]
    return pytest.mark.parametrize(("store", *names), rows, indirect=["store"])


def new_store(path):
    """As `MemoryService.create`, for a store in clear."""
    if path.exists() or any(name.startswith("FORELORE_DB_KEY") for name in os.environ):
        return MemoryService.create(path)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_bytes(_empty_file())
    service = MemoryService.create(path)
    _make_distinct(service._ctx.db)
    return service


@cache
def _empty_file():
    with TemporaryDirectory() as folder:
        open_database(f"{folder}/empty.db", None).close()
        return Path(folder, "empty.db").read_bytes()


def _make_distinct(db):
    with db.write():
        meta.new_identity(db)
        meta.put(db, "cache_key", os.urandom(32).hex())


@contextmanager
def database(template="template1"):
    """The URL of a new PostgreSQL database."""
    if not POSTGRES_URL:
        pytest.skip("needs PostgreSQL with pgvector: set FORELORE_TEST_POSTGRES to its URL")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield f"{POSTGRES_URL.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class KeptDatabase(ExitStack):
    """One store on PostgreSQL for test after test. Making a database takes longer than most."""

    _db = None

    def emptied(self):
        """Its URL. If a test has changed the tables, it is that of a new one."""
        if self._db:
            self._db.run(_END_OTHERS)
        if not self._db or self._db.rows(_FORMAT) != self._format:
            self.close()
            self._url = self.enter_context(database())
            self._db = self.enter_context(closing(open_database(self._url, None)))
            self._format = self._db.rows(_FORMAT)
        tables = reversed([*TABLES, *INDEX_TABLES])
        self._db.run("; ".join(f"DELETE FROM {table}" for table in tables))
        _make_distinct(self._db)
        return self._url
