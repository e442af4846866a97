"""Importing a real PostgreSQL database's schema."""

import pytest

from forelore import ForeloreError, ScopeError
from tests.support import as_owner

SCHEMA = """
CREATE TYPE state AS ENUM ('open', 'paid');
CREATE SCHEMA "Crm";
CREATE TABLE "Crm".customers (id integer PRIMARY KEY, email text UNIQUE);
CREATE TABLE orders (
    id bigint PRIMARY KEY, customer integer NOT NULL REFERENCES "Crm".customers,
    total integer DEFAULT 0 CHECK (total >= 0), state state
);
CREATE VIEW unpaid AS SELECT id FROM orders WHERE state = 'open';
COMMENT ON TABLE orders IS 'One row for each checkout.';
COMMENT ON COLUMN orders.total IS 'In cents.';
INSERT INTO "Crm".customers VALUES (1, 'someone@example.invalid');
"""


def test_tables_become_memories_and_keys_become_links(
    cli, service, postgres_url, monkeypatch, home
):
    import psycopg

    with psycopg.connect(postgres_url) as database:
        database.execute(SCHEMA)
    monkeypatch.setenv("SHOP_DB", f"{postgres_url}?password=open-sesame")
    done = cli("import", "postgres", "--dsn-env", "SHOP_DB", "--yes")
    assert "Imported 3 passages from 3 tables; 2 links." in done.output
    tables = {m["title"]: m for m in service.list_memories(workspace="default")["memories"]}
    assert tables["public.orders"]["content"].splitlines() == [
        "Table public.orders: One row for each checkout.",
        "- id bigint, not null",
        "- customer integer, not null",
        "- total integer, default 0. In cents.",
        "- state public.state (one of open, paid)",
        "PRIMARY KEY (id)",
        'FOREIGN KEY (customer) REFERENCES "Crm".customers(id)',
        "CHECK (total >= 0)",
    ]
    links = service.inspect(tables["public.orders"]["id"])["links"]
    key = tables["Crm.customers"]["id"], "references", "out"
    assert key in [(link["id"], link["relation"], link["direction"]) for link in links]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"open-sesame" not in stored and b"someone@" not in stored

    with psycopg.connect(postgres_url) as database:
        database.execute("DROP VIEW unpaid; ALTER TABLE orders ADD note text")
    again = service.import_postgres(dsn_env="SHOP_DB", schemas=["public"], confirmed=True)
    assert [again["counts"][name] for name in ("replaced", "missing", "links")] == [1, 1, 1]
    with pytest.raises(ForeloreError, match="no schema 'crm'"):
        service.import_postgres(dsn_env="SHOP_DB", schemas=["crm"])
    with pytest.raises(ForeloreError, match="the database does not exist"):
        service.import_postgres(dsn=f"{postgres_url}_gone")
    with pytest.raises(ScopeError):
        as_owner(service, roots=()).import_postgres(dsn=postgres_url)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"dsn": "open-sesame"}, "not a postgresql:// URL"),
        ({"dsn_env": "password=open-sesame"}, "name of a variable"),
        ({}, "FORELORE_POSTGRES_DSN is not set"),
    ],
)
def test_errors_never_repeat_the_dsn(service, given, cause):
    with pytest.raises(ForeloreError, match=cause) as raised:
        service.import_postgres(**given)
    assert "sesame" not in str(raised.value)


def test_a_program_sees_each_table_and_may_stop(service, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url) as database:
        database.execute(SCHEMA)
    seen = []
    report = service.import_postgres(
        dsn=postgres_url, progress=seen.append, cancel_check=lambda: len(seen) == 2
    )
    assert (report["state"], report["stored"]) == ("cancelled", 1)
    assert service.import_postgres(dsn=postgres_url, progress=seen.append)["stored"] == 2
    assert [(step["done"], step["total"]) for step in seen[2:]] == [(n, 3) for n in range(4)]
