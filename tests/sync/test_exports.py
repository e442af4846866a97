import json
import os
import subprocess
import sys
from unittest import mock

import pytest

from forelore import MemoryService, UnavailableError, ValidationError
from tests.sample import everything_in, fill


def test_an_export_imports_again_whole_and_only_once(store, tmp_path):
    fill(store)
    path = store.export(str(tmp_path / "all.jsonl"))["path"]
    with MemoryService.create() as other:
        assert other.import_export(path)["changed"]["memory"] == store.stats()["total_rows"]
        assert everything_in(other) == everything_in(store)
        assert other.import_export(path)["changed"] == {}
        assert other.recall("rate limit", repo="api")["memories"][0]["content"].endswith("500.")


def test_an_old_export_does_not_undo_an_erasure(service, tmp_path):
    note = service.remember("Quokkafruit.")["id"]
    path = service.export(str(tmp_path / "all.jsonl"))["path"]
    service.secure_erase(note, confirmed=True)
    assert service.import_export(path)["erased"] == 1
    assert service.stats()["total_rows"] == 0


def test_an_export_saved_by_an_editor_reads_the_same(service, tmp_path):
    fill(service)
    path = tmp_path / "all.jsonl"
    service.export(str(path))
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    with MemoryService.create() as other:
        other.import_export(str(path))
        assert everything_in(other) == everything_in(service)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:2] + lines[3:], "count is off"),
        (lambda lines: [*lines[:3], lines[3][:40], *lines[4:]], "line 4"),
        (lambda lines: [line.replace('"semantic"', '"dream"') for line in lines], "mtype"),
        (lambda lines: [json.dumps({"format": "forelore-export", "version": 9})], "newer"),
        (lambda lines: [], "not a Forelore export"),
    ],
)
def test_a_damaged_export_imports_nothing(service, tmp_path, damage, cause):
    fill(service)
    path = tmp_path / "all.jsonl"
    service.export(str(path))
    path.write_text("\n".join(damage(path.read_text("utf-8").splitlines())), "utf-8")
    with MemoryService.create() as other:
        with pytest.raises(ValidationError, match=cause):
            other.import_export(str(path))
        assert other.stats()["workspaces"] == 0


def test_a_store_is_copied_to_postgresql_and_back_whole(model, service, postgres_url, tmp_path):
    fill(service)
    service.create_token("ci", role="reader")
    service.copy_store(postgres_url)
    service.copy_store(str(tmp_path / "back.db"), source=postgres_url)
    for target in (postgres_url, tmp_path / "back.db"):
        with MemoryService.create(target) as copy:
            assert everything_in(copy) == everything_in(service)
            assert copy.verify_receipts() == service.verify_receipts()
            assert copy.list_tokens() == service.list_tokens()
            assert copy.stats(embedding=True)["embedding"]["awaiting_vectors"] == 0
            assert copy.remember("One more.")["op"] == "add"
    with pytest.raises(ValidationError, match="holds data"):
        service.copy_store(postgres_url)


def test_an_export_that_fills_the_disk_leaves_nothing_and_can_be_repeated(service, tmp_path):
    fill(service)
    path = tmp_path / "all.jsonl"
    with (
        mock.patch.object(os, "fsync", side_effect=OSError(28, "No space left on device")),
        pytest.raises(UnavailableError, match="No space"),
    ):
        service.export(str(path))
    assert list(tmp_path.iterdir()) == []
    service.export(str(path))
    with pytest.raises(ValidationError, match="exists already"):
        service.export(str(path))


def kill_export(path, first="pass"):
    program = f"import os; {first}; os.fsync = lambda _: os._exit(9); import forelore.__main__ as m"
    done = subprocess.run([sys.executable, "-c", f"{program}; m.main()", "export", str(path)])
    assert (done.returncode, path.exists()) == (9, False)


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without a name")
def test_a_killed_export_leaves_nothing(service, tmp_path):
    service.remember("Quokkafruit.")
    kill_export(tmp_path / "all.jsonl")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("then", ["export", "erase"])
def test_elsewhere_its_draft_goes_with_the_next_export_or_erasure(service, tmp_path, then):
    note, path = service.remember("Quokkafruit.")["id"], tmp_path / "all.jsonl"
    kill_export(path, "vars(os).pop('O_TMPFILE', None)")
    assert len(list(tmp_path.iterdir())) == 1
    service.export(str(path)) if then == "export" else service.secure_erase(note, confirmed=True)
    assert list(tmp_path.iterdir()) == [path] * (then == "export")


def test_what_an_earlier_guard_let_through_arrives_whole(service, tmp_path):
    example = 'Set DB_PASSWORD="Qp7(zR4!nWe2" in the demo.'
    saved = service.remember("A note.")["id"]
    service._ctx.db.update("memories", saved, {"content": example})
    service.export(str(tmp_path / "all.jsonl"))
    with MemoryService.create(tmp_path / "other.db") as other:
        other.import_export(str(tmp_path / "all.jsonl"))
        assert other.get_memory(saved)["content"] == example
