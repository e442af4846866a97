"""Rows of `tokens`. Only a token's hash is stored."""

import json
from typing import NamedTuple

from forelore.records import Role
from forelore.store.database import Database


class Token(NamedTuple):
    id: str
    name: str
    hash: str
    role: Role
    created_at: float
    revoked_at: float | None
    workspace_ids: list[str] | None


def put(db: Database, token: Token) -> None:
    db.insert(
        "tokens", token._asdict() | {"workspace_ids": json.dumps(token.workspace_ids)}, key="id"
    )


def find(db: Database, **equal: str) -> list[Token]:
    where = " AND ".join(f"{name} = ?" for name in equal) or "TRUE"
    rows = db.rows(
        f"SELECT {', '.join(Token._fields)} FROM tokens WHERE {where} ORDER BY name",
        list(equal.values()),
    )
    return [Token._make([*row[:-1], json.loads(row[-1])]) for row in rows]


def limited_names(db: Database) -> set[str]:
    """Of the tokens that are limited to workspaces. Such a token itself is shown none."""
    return set(db.column("SELECT name FROM tokens WHERE workspace_ids <> 'null'"))
