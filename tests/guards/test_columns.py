"""A credential in a table is known by its column's name. All values are made up."""

import pytest

from forelore.guards import secrets
from tests.documents.test_folders import live, load

TABLES = [
    "| Host | Password |\n|---|---|\n| a | none |\n| db | {} |",
    "Some text.\n\nUser | Admin password (prod)\n--|--\nbob | `{}`",
    "> |Passwort|User|\n> |:-|-:|\n> |**{}**|bob|",
    "+---+----------+\n| U | Password |\n+===+==========+\n| a | {} |\n+---+----------+",
    "<table><tr><th>User<th>Password<tr><td>a<td><code>{}</code></table>",
    "User: bob; Password (prod): {}; Host: db",
]


@pytest.mark.parametrize("table", TABLES)
def test_a_password_column(table):
    for value in ("Tr0ub4dor&3", "Summer2024", "correcthorsebattery", "84731920"):
        assert secrets.redact(table.format(value)) == table.format(secrets.REDACTED)
    for value in ("in Vault", "ask Ines", "$DB_PASSWORD", "required", "auto-generated", "yes", ""):
        assert not secrets.find(table.format(value))


def test_other_columns():
    key = "9f2c4e7a1b8d3f60" + "5a7c9e1b3d5f7a2c"
    assert key not in secrets.redact(f"| Service | API key |\n|-|-|\n| mail | {key} |")
    for name, value in (
        ("Commit", key),
        ("Key", "user2024"),
        ("Token", "spacing2xl"),
        ("Pass", "120/130"),
    ):
        assert not secrets.find(f"| Password rule | {name} |\n|-|-|\n| long | {value} |")


def test_no_format_lets_one_through_an_import(service, tmp_path):
    rows = [(f"host{n}", f"Winter{n}x!") for n in range(150)]
    for name, start, row in (
        ("a.md", "|Host|Password|\n|-|-|", "|{}|{}|"),
        ("a.csv", "Host,Password", "{},{}"),
        ("a.html", "<table><tr><td>Host<td>Password", "<tr><td>{}<td>{}"),
    ):
        (tmp_path / name).write_text("\n".join([start, *(row.format(*one) for one in rows)]))
        load(service, tmp_path / name)
    stored = " ".join(live(service))
    assert stored.count("host149") == 3 and "Winter" not in stored
