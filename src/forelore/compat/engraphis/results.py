"""Forelore's results, with the keys that Engraphis's clients read."""

from collections.abc import Mapping
from typing import Any

Result = dict[str, Any]

# Keys that Engraphis's clients expect and that have one value here, by operation.
CONSTANTS: dict[str, Result] = {
    "consolidate": {"errors": [], "compaction": {}},
    "decide": {"advisory_only": True, "allow_auto": False},
    "export_receipts": {"complete": True},
    "index_repo": {"receipt": None, "backend": "tree-sitter", "scan_complete": True},
    "remember_many": {"stored": True},
    "secure_erase": {"export_class": "remote_erasure", "vector_index_cleanup": "deleted"},
}
# The same, for each memory in any result.
RECORD_CONSTANTS: Result = {"confidence": 1.0, "expired_at": None}

_OWN_KEYS = ("tokens", "document", "position", "answer_support", "span", "signals", "successor")
_CONTEXT_KEYS = (
    *("query", "count", "context", "usage", "valid_at", "known_at", "effective_k"),
    *("degraded_mode", "semantic_support", "note", "historical", "diagnostics"),
)
_RELATIONS = {
    "same": "reinforces",
    "replaces": "contradicts_and_supersedes",
    "conflicts": "contradicts",
}


def with_records(value: Any) -> Any:
    """Every memory within a result, as Engraphis's record. Names stand in for its ids."""
    if isinstance(value, list):
        return [with_records(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not {"provenance", "valid_to_recorded_at"} <= value.keys():
        return {key: with_records(item) for key, item in value.items()}
    ended = [[value["valid_to"], value["valid_to_recorded_at"]]] if value["valid_to"] else []
    return {key: item for key, item in value.items() if key not in _OWN_KEYS} | {
        "version": value["id"],
        "summary": value["metadata"].get("summary", ""),
        "workspace_id": value["workspace"],
        "repo_id": None if value["scope"] == "workspace" else value["repo"],
        "closure_observations": ended,
        **RECORD_CONSTANTS,
    }


def write(result: Result, _: Mapping[str, Any]) -> Result:
    replaced = result.pop("superseded_detail")
    detail = replaced and {"id": replaced[0]["id"], "content_preview": replaced[0]["content"]}
    optional = {
        name: result.pop(name)
        for name in ("resolution", "superseded", "conflicts", "anchors", "redacted")
    }
    optional |= {"superseded_detail": detail, "quarantined": result["op"] == "quarantined"}
    return result | {name: value for name, value in optional.items() if value}


def many(result: Result, _: Mapping[str, Any]) -> Result:
    results = [
        {"id": one["id"], "op": one["op"], "reason": one["resolution"]}
        | ({"conflicts": one["conflicts"]} if one["conflicts"] else {})
        for one in result["results"]
    ]
    return result | {"ops": [one["op"] for one in results], "results": results}


def recall(result: Result, given: Mapping[str, Any]) -> Result:
    echoed = {
        "retrieval_profile": "balanced",
        "candidate_depth": "fixed",
        "planning": "off",
        "mtype_limits": {},
    }
    # Engraphis's context holds memories only; the remark is in `note`.
    context = result["context"] if result["count"] else ""
    return (
        result
        | {name: given.get(name, default) for name, default in echoed.items()}
        | {"context": context}
    )


def context(result: Result, given: Mapping[str, Any]) -> Result:
    sources = [source | {"evidence_unit_id": source["id"]} for source in result["packed_sources"]]
    whole = recall(result, given)
    return {key: whole[key] for key in _CONTEXT_KEYS if key in whole} | {"sources": sources}


def memory(result: Result, _: Mapping[str, Any]) -> Result:
    return {**result["memory"], "links": result["links"], "chain": with_records(result["chain"])}


def history(result: Result, _: Mapping[str, Any]) -> Result:
    count = len(result["chain"])
    page = {"count": count, "total_count": count, "next_cursor": ""}
    return {"id": result["memory"]["id"], "versions": result["chain"], **page}


def inbox(result: Result, given: Mapping[str, Any]) -> Result:
    disputed = {dispute["newer"]["id"]: dispute["newer"] for dispute in result["conflicts"]}
    items = [
        {
            "id": one["id"],
            "review_state": one["provenance"]["review_state"],
            "quarantined": one["provenance"]["review_state"] == "quarantined",
            "conflict_with": one["conflict_with"],
            "excerpt": one["content"][:200],
        }
        for one in (*disputed.values(), *result["items"])
    ]
    return {
        "workspace": given.get("workspace"),
        "items": items,
        "count": len(items),
        "truncated": result["truncated"],
    }


def routing(result: Result, _: Mapping[str, Any]) -> Result:
    return result | {"workspace": result["workspace"] if result["configured"] else None}


def workspaces(result: Result, _: Mapping[str, Any]) -> Result:
    return {"workspaces": [one | {"visibility": "shared"} for one in result["workspaces"]]}


def forgotten(result: Result, _: Mapping[str, Any]) -> Result:
    return result | {"status": "forgotten", "deprecated": True}


def erased(result: Result, _: Mapping[str, Any]) -> Result:
    whole = result["status"] == "erased"
    return result | {
        "status": "securely_erased" if whole else "incomplete",
        "maintenance": {"secure_delete": True, "complete": whole},
        "recognised_backups_erased": len(result["backups_erased"]),
        "recognised_backups_failed": sum(
            place.startswith("the backup") for place in result["not_reached"]
        ),
        "impact": {name: result[name] for name in ("erased", "other_versions", "also_quoted_in")},
    }


def stats(result: Result, _: Mapping[str, Any]) -> Result:
    states = result["prompt_eligibility"]
    # Engraphis counts pending memories among the live ones.
    live = states["approved"] + states["pending"]
    return result | {
        "memories": live,
        "prompt_eligibility": states | {"total": live, "prompt_eligible": states["approved"]},
    }


def consolidation(result: Result, given: Mapping[str, Any]) -> Result:
    archived = [one["memory_ids"][0] for one in result["proposals"] if one["kind"] == "archive"]
    place = {"workspace_id": given.get("workspace"), "repo_id": given.get("repo")}
    return result | place | {"archived": archived}


def code_impact(result: Result, _: Mapping[str, Any]) -> Result:
    return result | {"graph": {"nodes": result["symbols"], "edges": result["inbound"]}}


def advice(result: Result, _: Mapping[str, Any]) -> Result:
    """Its clients expect numbers. Forelore measures none, so these only grade the verdict."""
    verdict = result["verdict"]
    confidence = 0.0 if not verdict else 0.5 if result["escalate_to_user"] else 0.7
    chance = (
        confidence if verdict in ("supported", "complete") else 1 - confidence if verdict else 0.5
    )
    safety = {"read_only": 0.9, "unknown": 0.5}.get(verdict, 0.1)
    keys: dict[str, Result] = {
        "guard_command": {"category": verdict, "safety_probability": safety},
        "classify_contradiction": {"verdict": _RELATIONS.get(verdict, "orthogonal")},
        "verify_support": {"supported": verdict == "supported", "probability": chance},
        "verify_completion": {
            "is_complete": verdict == "complete",
            "completion_probability": chance,
        },
        "custom": {"selected": verdict or None},
    }
    return result | {"confidence": confidence} | keys[result["kind"]]
