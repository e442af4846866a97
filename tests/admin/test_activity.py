"""The audit trail as people read it: whole, once each, paged, and filtered by its own words."""

import ast
import random
import time
from pathlib import Path

import pytest

import forelore
from forelore import ValidationError
from forelore.access import deeds, receipts
from forelore.store import workspaces
from tests.support import with_token, write_drafts


def said(entry):
    quoted = entry["excerpt"] or "a memory" * entry["target"].startswith("mem_")
    parts = (entry["deed"], quoted, entry["more"] and f"+{entry['more']}", entry["detail"])
    return " | ".join(filter(None, parts))


def lines(service, **asked):
    return [said(entry) for entry in service.audit_log(fold=True, **asked)["entries"]][::-1]


def test_each_change_is_one_line_and_outlives_its_workspace(store):
    store.create_token("early")
    first = store.remember("The rate limit is 60.", subject_key="limit")["id"]
    second = store.remember("The rate limit is 90.", subject_key="limit")["id"]
    third = store.correct(second, "The rate limit is 99.")["id"]
    other = store.remember("Deploys need a tag.")["id"]
    store.link(third, other)
    store.update_memory(other, mtype="procedural")
    store.create_workspace("old")
    store.create_workspace("old", description="Soon gone")
    store.create_token("ci")
    store.move_memories([other], "old", dry_run=False)
    store.merge_workspaces("old", "default")
    store.remember("A client's secret plan.", workspace="client")
    store.delete_workspace("client", confirmed=True)
    store.save_settings({"LLM_MODEL": "small"})
    store.save_settings({"LLM_MODEL": "small"})
    assert lines(store) == [
        "issued a token | early",
        "saved | The rate limit is 60.",
        "saved | The rate limit is 90.",
        "corrected | The rate limit is 99.",
        "saved | Deploys need a tag.",
        "linked | The rate limit is 99. | +1",
        "edited | Deploys need a tag. | type",
        "created a workspace | old",
        "described a workspace | old",
        "issued a token | ci",
        "moved | Deploys need a tag.",
        "merged two workspaces | old into default",
        "deleted a workspace | client, with 1 memory",
        "changed the settings | the LLM provider",
    ]
    assert lines(store, q="is 60") == ["saved | The rate limit is 60."]
    assert [one["deed"] for one in store.inspect(first)["audit"]] == ["replaced", "saved"]
    assert store.verify_receipts()["valid"]


def test_a_limited_token_neither_sees_nor_finds_what_is_not_shown_to_it(store):
    store.remember("Deploys need a tag.", workspace="shop")
    store.remember("A forum praises zebras.", workspace="shop", source="web")
    store.remember(f"{'Long. ' * 40}Ends with a giraffe.", workspace="shop")
    store.remember("Salaries are paid monthly.", workspace="hr")
    store.create_workspace("layoffs")
    lead = with_token(store, store.create_token("l", role="owner", workspaces=["layoffs"])["token"])
    lead.delete_workspace("layoffs", confirmed=True)
    dana = with_token(store, store.create_token("d", role="reader", workspaces=["shop"])["token"])
    assert lines(dana, q="deploys") == ["saved | Deploys need a tag."]
    assert lines(dana, q="saved memory") == ["saved | a memory"]
    for hidden in ("zebras", "giraffe", "salaries", "layoffs", "deleted"):
        assert lines(dana, q=hidden) == []
    assert lines(store, q="deleted") == ["deleted a workspace | layoffs, with 0 memories"]


def test_any_part_of_a_line_finds_it_and_pages_hold_each_line_once(store):
    texts = ["Ключи лежат в Vault.", "Über 50% [sic] a_b*c?", "ΟΔΟΣ 7!", "C:\\Temp is Straße 1."]
    ids = [store.remember(text, workspace="Équipe")["id"] for text in texts]
    write_drafts(store, [{"content": f"Build {n} passed.", "mtype": "episodic"} for n in range(9)])
    store.retire(ids[0], reason="Moved to KMS")
    store.move_memories(ids[1:3], "default", dry_run=False)
    store.end_session(store.start_session(goal="Paginate orders")["session_id"], summary="Done.")
    receipts.record(store._ctx, "foreign_deed", workspaces.every(store._ctx.db)[0].id)
    whole = store.audit_log(fold=True)["entries"]
    chance = random.Random(1)
    for entry in whole:
        shown = f"{entry['actor']} {said(entry | {'more': 0})} {entry['workspace']}"
        for word in shown.replace("|", "").split():
            start = chance.randrange(len(word))
            part = word[start : start + 5]
            part = part.swapcase() if part.swapcase().lower() == part.lower() else part
            found = store.audit_log(fold=True, q=f"{part} {entry['deed']}")["entries"]
            assert entry["target"] in [one["target"] for one in found], (part, shown)
    assert [len(lines(store, q=q)) for q in ("%", "_", "ü*", "ключи kms", "ran")] == [2, 2, 0, 1, 1]
    for fold, limit in ((True, 1), (True, 4), (False, 3)):
        paged, cursor = [], ""
        while cursor or not paged:
            page = store.audit_log(fold=fold, limit=limit, cursor=cursor)
            paged, cursor = paged + page["entries"], page["next_cursor"]
        assert paged == store.audit_log(fold=fold)["entries"]
    assert store.audit_log(fold=True, until=whole[4]["ts"])["entries"] == whole[4:]
    with pytest.raises(ValidationError, match="earlier page"):
        store.audit_log(cursor="nan:x")


def test_changes_stay_apart_on_a_clock_that_hardly_moves(service, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for text in ("Deploys need a tag.", "Money is held in cents."):
        service.remember(text)
    assert lines(service) == ["saved | Deploys need a tag.", "saved | Money is held in cents."]


def test_each_action_that_is_recorded_by_name_has_words():
    calls = (
        node
        for path in Path(forelore.__file__).parent.rglob("*.py")
        if "receipts" in (source := path.read_text("utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and len(node.args) > 1
        if ast.unparse(node.func) in ("receipts.record", "receipts.note", "_record")
    )
    named = {call.args[1].value for call in calls if isinstance(call.args[1], ast.Constant)}
    assert len(named) > 20
    assert named <= set(deeds.KNOWN)
