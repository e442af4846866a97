import json

import pytest

from forelore import MemoryService


@pytest.fixture
def chained(store):
    note = store.remember("Zanzibar hosts the ledger.", workspace="w")["id"]
    store.recall("zanzibar", workspace="w")
    store.pin(note)
    store.retire(store.correct(note, "Zanzibar hosted it.", reason="Zanzibar closed")["id"])
    return store


def test_every_change_and_delivery_is_chained_without_content(chained):
    exported = chained.export_receipts(workspace="w")
    operations = [entry["operation"] for entry in exported["entries"]]
    assert operations == ["remember", "recall", "pin", "correct", "retire"]
    assert exported["verification"]["valid"]
    assert "zanzibar" not in json.dumps(exported).lower()


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        (
            "UPDATE receipts SET payload = replace(payload, 'pin', 'nip') WHERE sequence = 3",
            "edited",
        ),
        ("DELETE FROM receipts WHERE sequence = 2", "missing"),
        ("DELETE FROM receipts WHERE sequence = 1", "missing"),
        ("DELETE FROM receipts WHERE sequence = 5", "cut"),
        ("DELETE FROM receipts", "cut"),
    ],
)
def test_an_edit_a_gap_and_a_cut_tail_are_detected(chained, damage, found):
    chained._ctx.db.run(damage)
    result = chained.verify_receipts(workspace="w")
    assert not result["valid"]
    assert found in result["errors"][0]


def test_a_saved_head_reveals_a_tail_cut_with_its_record(chained):
    saved = chained.verify_receipts(workspace="w")
    anchor = {"workspace": "w", "expected_head": saved["head"], "expected_count": saved["count"]}
    chained.remember("Later.", workspace="w")
    assert chained.verify_receipts(**anchor)["valid"]
    chained._ctx.db.run("DELETE FROM receipts WHERE sequence > 4")
    chained._ctx.db.run(
        "UPDATE receipt_chains SET length = 4, head = (SELECT hash FROM "
        "receipts WHERE sequence = 4)"
    )
    assert chained.verify_receipts(workspace="w")["valid"]
    assert not chained.verify_receipts(**anchor)["valid"]


def test_a_recall_goes_through_while_another_process_writes(store):
    store.remember("Use uv.", workspace="w")
    with MemoryService.create(store._ctx.settings.db) as other, other._ctx.db.write():
        assert store.recall("uv", workspace="w", reinforce=True)["count"] == 1
    assert store.receipt_log(workspace="w")["entries"][0]["operation"] == "recall"
