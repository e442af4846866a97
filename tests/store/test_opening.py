import sqlite3
from contextlib import closing

import pytest

from forelore import MemoryService, UnavailableError
from forelore.store import migrations, schema


def test_a_newer_store_is_refused_untouched(service, home):
    service._ctx.db.run("INSERT INTO forelore_migrations VALUES (99, 0)")
    service.close()
    before = (home / "forelore.db").read_bytes()
    with pytest.raises(UnavailableError, match="format 99"):
        MemoryService.create(home / "forelore.db")
    assert (home / "forelore.db").read_bytes() == before


def test_another_programs_database_is_refused_untouched(tmp_path):
    path = tmp_path / "theirs.db"
    with closing(sqlite3.connect(path)) as theirs:
        theirs.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    with pytest.raises(UnavailableError, match="another program"):
        MemoryService.create(path)
    assert path.read_bytes() == before


def test_a_migration_follows_a_backup_and_a_failed_one_changes_nothing(service, home, monkeypatch):
    service.remember("Use uv.")
    released = list(migrations.MIGRATIONS)

    def add_table(db):
        db.create("CREATE TABLE later (id INTEGER);")

    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, add_table, lambda db: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        MemoryService.create(home / "forelore.db")
    assert "later" not in service._ctx.db.tables()
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, add_table])
    with MemoryService.create(home / "forelore.db") as upgraded:
        assert "later" in upgraded._ctx.db.tables()
        backup = upgraded.list_backups()["backups"][0]["path"]
    monkeypatch.setattr(migrations, "MIGRATIONS", released)
    with MemoryService.create(backup) as former:
        assert former.recall("uv")["count"] == 1


def test_a_copy_knows_every_table(service):
    own = {name for name in service._ctx.db.tables() if not name.startswith("passage_terms_")}
    assert own == {*schema.TABLES, *schema.INDEX_TABLES, "forelore_migrations"}


def test_a_store_reconnects_after_postgresql_drops_its_connections(postgres_url):
    with MemoryService.create(postgres_url) as service, MemoryService.create(postgres_url) as other:
        for text in ("First.", "Second."):
            other._ctx.db.run(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
            service.remember(text)
        assert service.stats()["memories"] == 2
