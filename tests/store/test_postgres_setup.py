"""A database that cannot hold every memory is named, with its fix, before anything is stored."""

import pytest

from forelore import MemoryService, UnavailableError
from tests.stores import database

OLD = "UPDATE pg_extension SET extversion = '0.6.2' WHERE extname = 'vector'"


def run(url, sql):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(sql).rowcount


@pytest.mark.parametrize(
    ("template", "sql", "fix"),
    [
        ("template0 ENCODING 'SQL_ASCII' LOCALE 'C'", "", "ENCODING 'UTF8'"),
        ("template0 ENCODING 'LATIN1' LOCALE 'C'", "", "ENCODING 'UTF8'"),
        ("template1", f"CREATE EXTENSION vector; {OLD}", "ALTER EXTENSION vector UPDATE"),
        ("template1", "CREATE SCHEMA far; CREATE EXTENSION vector SCHEMA far", "search_path"),
    ],
)
def test_no_store_is_made_in_it(template, sql, fix, cli, monkeypatch):
    with database(template) as url:
        run(url, sql)
        with pytest.raises(UnavailableError, match=fix), MemoryService.create(url) as service:
            service.remember("A note.")
        monkeypatch.setenv("FORELORE_DB", url)
        done = cli("doctor")
        assert done.exit_code and fix in done.stdout
        assert not run(url, "SELECT FROM pg_tables WHERE schemaname = 'public'")


def test_a_store_that_is_there_still_opens_and_doctor_warns(postgres_url, cli, monkeypatch):
    MemoryService.create(postgres_url).close()
    run(postgres_url, OLD)
    monkeypatch.setenv("FORELORE_DB", postgres_url)
    assert not cli("remember", "A note.").exit_code
    assert "has pgvector 0.6.2" in cli("doctor").stdout
