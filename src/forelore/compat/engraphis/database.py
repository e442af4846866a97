"""Importing an Engraphis database. Ids are kept, so a second import adds only what is new."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forelore.compat.databases import (
    ForeignDatabase,
    Migration,
    Row,
    clock,
    migrate,
    opened,
    parsed,
    plain_memory,
)
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.identity import normal_remote
from forelore.settings import read_private
from forelore.store import links
from forelore.store.retention import MAX_STABILITY, STABILITY

_SAME = (
    *("id", "session_id", "mtype", "title", "content", "subject_key", "claim_kind", "sensitivity"),
    *("importance", "access_count", "last_access", "valid_from"),
)
# What Engraphis keeps in `metadata` and Forelore in fields or links, or has no use for.
_BOOKKEEPING = {
    *("provenance", "embed_model", "supersedes", "corrects", "promoted_from", "merge_key"),
    *("quarantine", "conflict_with", "exact_value"),
}
_CAUSES = {
    "corrects": "corrected",
    "merges": "merged",
    "promotes": "promoted",
    "replaces": "replaced",
}


def import_engraphis(ctx: Context, path: str, *, dry_run: bool = True) -> Migration:
    """Import an Engraphis database with its history, trust, pins, links and handoffs.

    An encrypted one is read with `ENGRAPHIS_DB_KEY` or `ENGRAPHIS_DB_KEY_FILE`.
    """
    file, key_file = ctx.path(path), os.environ.get("ENGRAPHIS_DB_KEY_FILE")
    key = os.environ.get("ENGRAPHIS_DB_KEY") or (key_file and read_private(Path(key_file)).strip())
    with opened(file, key or None) as source:
        if not {"workspace_id", "mtype", "provenance"} <= source.columns("memories"):
            raise ValidationError(f"{file} is not an Engraphis database.")
        return migrate(ctx, file, _Reader(source).records(), dry_run=dry_run)


class _Reader:
    def __init__(self, source: ForeignDatabase) -> None:
        self._source = source
        self._workspaces = {row["id"]: row for row in source.rows("workspaces")}
        self._repos = {row["id"]: row for row in source.rows("repos")}
        self._memories = {row["id"]: _unpacked(row) for row in source.rows("memories")}
        self._successors = {
            old: (row, relation)
            for row in self._memories.values()
            for old, relation in _predecessors(row)
        }
        self._reasons = {
            row.get("target"): row.get("detail", "")
            for row in source.rows("audit")
            if row.get("action") == "invalidate" and row.get("actor") not in ("system", "resolver")
        }
        self._closures: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for row in source.rows("memory_closures"):
            self._closures[row["memory_id"]].append((row.get("recorded_at", 0.0), row["valid_to"]))
        self._anchors = self._read_anchors()

    def records(self) -> Iterator[Row]:
        source = self._source
        yield from map(self._workspace, self._workspaces.values())
        for row in source.rows("memory_tombstones"):
            erased = {
                "type": "tombstone",
                "id": row["memory_id"],
                "erased_at": row.get("deleted_at", 0),
            }
            yield erased | self._place(row)
        yield from map(self._session, source.rows("sessions"))
        yield from map(self._memory, self._memories.values())
        yield from self._links()
        for row in source.rows("events"):
            yield {"session_id": None, **row, "type": "event", "author": "agent"} | self._place(row)
        for row in source.rows("audit"):
            if about := self._memories.get(row.get("target", "")):
                yield {"detail": "", **row, "type": "audit"} | self._place(about)

    def _place(self, row: Row) -> Row:
        workspace = self._workspaces.get(row.get("workspace_id"), {"name": "default"})
        repo = self._repos.get(row.get("repo_id"))
        return {"workspace": workspace["name"], "repo": repo and _reference(repo)}

    def _workspace(self, row: Row) -> Row:
        # A repository in just one workspace is mapped to it, so that hooks find its memories.
        homes = Counter(repo["name"] for repo in self._repos.values())
        mapped = [
            _reference(repo)
            for repo in self._repos.values()
            if repo.get("workspace_id") == row["id"]
            and (homes[repo["name"]] == 1 or _is_routed(repo))
        ]
        description = parsed(row.get("settings"), {}).get("description") or ""
        return {
            "type": "workspace",
            "workspace": row["name"],
            "description": description,
            "mapped_repos": mapped,
        }

    def _session(self, row: Row) -> Row:
        last = row.get("ended_at") or row.get("started_at", 0.0)
        return {
            **dict.fromkeys(("agent", "goal", "summary", "outcome"), ""),
            "ended_at": None,
            "started_at": last,
            **row,
            **self._place(row),
            "type": "session",
            "author": "agent",
            "active_at": last,
            "clock": clock(last),
            "open_threads": parsed(row.get("open_threads"), []),
            "files": [],
        }

    def _memory(self, row: Row) -> Row:
        metadata, provenance = row["metadata"], row["provenance"]
        state = _review_state(row)
        pin_changed = max(row.get("pinned_at", 0), row.get("unpinned_at", 0))
        own = {key: value for key, value in metadata.items() if key not in _BOOKKEEPING}
        document = metadata.get("document")
        return {
            **plain_memory(row.get("ingested_at") or row.get("valid_from", 0.0)),
            **{name: row[name] for name in _SAME if name in row},
            **self._place(row),
            "scope": "workspace" if row.get("scope", "user") == "user" else row["scope"],
            "keywords": parsed(row.get("keywords"), []),
            "metadata": own | ({"summary": row["summary"]} if row.get("summary") else {}),
            "exact_value": metadata.get("exact_value"),
            "source": provenance.get("source") or "import",
            "citation": document.get("relative_path", "") if isinstance(document, dict) else "",
            "review_state": state,
            "review_reason": "" if state == "approved" else f"was {state} in Engraphis",
            "pinned": bool(row.get("pinned")),
            "clocks": {"pinned": clock(pin_changed)} if pin_changed else {},
            # Engraphis starts at one day, where Forelore starts at a month.
            "stability": min(
                max(row.get("stability", 1.0), 0.05) * STABILITY["normal"], MAX_STABILITY
            ),
            # It closes a quarantined memory; here that stays open, so that it can be approved.
            "endings": [] if state == "quarantined" else self._endings(row),
            "anchors": self._anchors.get(row["id"], []),
        }

    def _endings(self, row: Row) -> list[Row]:
        successor, relation = self._successors.get(row["id"], ({"id": ""}, ""))
        known = set(self._closures.get(row["id"], ()))
        if "valid_to" in row and not any(end == row["valid_to"] for _, end in known):
            known.add((row.get("valid_to_recorded_at", 0.0), row["valid_to"]))
        if "expired_at" in row:
            known.add((row["expired_at"], row.get("valid_from", 0.0)))
        if not known and successor.get("provenance", {}).get("approved_from"):
            known.add((successor["ingested_at"], successor["ingested_at"]))
        about = {"cause": _CAUSES.get(relation, "retired"), "successor": successor["id"]}
        about["reason"] = self._reasons.get(row["id"], "")
        # Engraphis goes by the earliest end known, and Forelore by the last one recorded.
        return [
            {"clock": clock(at), "recorded_at": at, "valid_to": min(e for a, e in known if a <= at)}
            | about
            for at in sorted({at for at, _ in known})
        ]

    def _links(self) -> Iterator[Row]:
        for row in self._memories.values():
            since = row.get("ingested_at", 0.0)
            disputed = [
                (other, links.CONFLICTS) for other in _ids(row["metadata"].get("conflict_with"))
            ]
            for other, relation in (*_predecessors(row), *disputed):
                layer = "semantic" if relation == links.CONFLICTS else "temporal"
                yield _link(
                    {
                        "a": row["id"],
                        "b": other,
                        "relation": relation,
                        "layer": layer,
                        "created_at": since,
                    }
                )
        for row in self._source.rows("mem_links"):
            if row.get("relation") not in links.SUCCESSION:
                yield _link(row)

    def _read_anchors(self) -> dict[str, list[Row]]:
        tied = [
            row
            for row in self._source.rows("code_memory_links")
            if "valid_to" not in row and "expired_at" not in row
        ]
        wanted = {row["symbol_id"] for row in tied}
        symbols = {row["id"]: row for row in self._source.rows("symbols") if row["id"] in wanted}
        anchors: dict[str, list[Row]] = defaultdict(list)
        for row in tied:
            if symbol := symbols.get(row["symbol_id"]):
                name = symbol.get("fqname") or symbol.get("name", "")
                anchors[row["memory_id"]].append(
                    {"path": symbol.get("file", ""), "symbol": name, "baseline": {}}
                )
        return anchors


def _unpacked(row: Row) -> Row:
    return row | {name: parsed(row.get(name), {}) for name in ("metadata", "provenance")}


def _reference(repo: Row) -> Row:
    remote = normal_remote(repo.get("vcs_remote", ""))
    return {"id": repo["id"], "name": repo["name"], "remotes": [remote] if remote else []}


def _is_routed(repo: Row) -> bool:
    routing = parsed(repo.get("settings"), {}).get("workspace_routing")
    return isinstance(routing, dict) and routing.get("local") is True


def _review_state(row: Row) -> str:
    provenance = row["provenance"]
    quarantine = provenance.get("quarantined") or row["metadata"].get("quarantine")
    if quarantine or provenance.get("review_state") == "quarantined":
        return "quarantined"
    approved = (
        provenance.get("trusted") is True
        and provenance.get("review_state", "approved") == "approved"
    )
    return "approved" if approved else "pending"


def _predecessors(row: Row) -> list[tuple[str, str]]:
    metadata, provenance = row["metadata"], row["provenance"]
    named = {
        "replaces": [
            *_ids(metadata.get("supersedes")),
            *_ids(provenance.get("approved_from") or metadata.get("approved_from")),
        ],
        "corrects": _ids(metadata.get("corrects")),
        "merges": _ids(provenance.get("merges")),
        "promotes": _ids(metadata.get("promoted_from")),
    }
    return list({old: relation for relation, ids in named.items() for old in ids}.items())


def _ids(value: Any) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _link(row: Row) -> Row:
    removed = row.get("valid_to", row.get("expired_at"))
    defaults = {"relation": "related", "layer": "semantic", "reason": "", "created_at": 0.0}
    return (
        defaults
        | row
        | {
            "type": "link",
            "removed_at": removed,
            "clock": clock(removed or row.get("created_at", 0)),
        }
    )
