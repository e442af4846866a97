import sqlite3
from contextlib import closing

import pytest

from forelore import BusyError, MemoryService, NotFoundError, UnavailableError, ValidationError
from forelore.memory.drafts import content_key

TEXT = "The quokkafruit supplier is paid 8675309 by Xylophonist."
TRACES = (b"quokkafr", b"8675309", b"xylophon", content_key(TEXT).encode())


def traces_in(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [
        (path.name, trace)
        for path in files
        for trace in TRACES
        if trace in path.read_bytes().lower()
    ]


def test_nothing_of_an_erased_text_stays_in_the_store_or_its_backups(
    model, service, home, tmp_path
):
    service.remember_many([f"Filler {n} about suppliers" for n in range(40)], mtype="episodic")
    note = service.remember(TEXT, repo="api", title="Quokkafruit")["id"]
    other = service.remember("The supplier is slow.", repo="api")["id"]
    service.link(note, other, reason="quokkafruit again")
    service.backup()
    promoted = service.promote(note, "workspace", reason="everyone buys quokkafruit")["id"]
    merged = service.merge([promoted, other], f"{TEXT} It is slow.")["id"]
    service.recall("quokkafruit")
    service.backup(str(tmp_path / "elsewhere.db"))
    assert traces_in(home) and traces_in(tmp_path)

    with pytest.raises(ValidationError, match="cannot be undone"):
        service.secure_erase(note)
    assert set(service.secure_erase(note, dry_run=True)["erased"]) == {note, promoted, merged}
    result = service.secure_erase(note, confirmed=True)
    assert (result["status"], len(result["backups_erased"])) == ("erased", 2)
    assert result["other_versions"] == [other]
    assert traces_in(home, tmp_path) == []
    assert service.recall("quokkafruit")["count"] == 0
    assert service.verify_receipts()["valid"]


def test_the_reason_for_a_replacement_goes_with_the_text(store):
    old = store.remember("The budget is $10.")["id"]
    store.secure_erase(store.remember("The budget is $8675309.")["id"], confirmed=True)
    assert "8675309" not in str(store.inspect(old))
    assert store.undo(old)["restored"] == [old]


def test_a_reader_that_blocks_the_erasure_is_reported(service, home):
    note = service.remember(TEXT)["id"]
    with MemoryService.create(home / "forelore.db") as reader, reader._ctx.db.snapshot():
        reader.stats()
        result = service.secure_erase(note, confirmed=True)
    assert result["status"] == "incomplete"
    assert "another process is reading" in result["not_reached"][0]
    assert service.secure_erase(note, confirmed=True)["status"] == "erased"
    assert traces_in(home) == []


def test_a_restore_brings_back_the_past_but_not_what_was_erased(service, home, tmp_path):
    erased, retired = (service.remember(text)["id"] for text in (TEXT, "Use uv."))
    unknown = tmp_path / "copy.db"
    unknown.write_bytes((home / service.backup()["path"]).read_bytes())
    service.secure_erase(erased, confirmed=True)
    service.retire(retired)
    with MemoryService.create(home / "forelore.db") as bystander:
        assert bystander.recall("uv")["count"] == 0
        previous = service.restore(str(unknown), confirmed=True)["previous"]
        assert bystander.recall("uv")["count"] == 1
    with pytest.raises(NotFoundError):
        service.get_memory(erased)
    assert previous in [found["path"] for found in service.list_backups()["backups"]]
    assert traces_in(home) == []


def test_a_corrupt_store_can_be_restored(service, home, cli):
    service.remember("Use uv.")
    backup = service.backup()["path"]
    service.close()
    (home / "forelore.db").write_bytes(b"garbage" * 1000)
    assert "not a database" in cli("list").output
    assert cli("restore", backup, "--yes").exit_code == 0
    assert "Use uv." in cli("list").output


def test_an_encrypted_store_fails_closed(home, monkeypatch):
    path = home / "forelore.db"
    monkeypatch.setenv("FORELORE_DB_KEY", "ab" * 32)
    with MemoryService.create(path) as service:
        service.remember(TEXT)
        service.backup()
        assert traces_in(home) == []
    for key in ("cd" * 32, "", "a passphrase"):
        monkeypatch.setenv("FORELORE_DB_KEY", key)
        with pytest.raises(UnavailableError, match="key is missing or wrong"):
            MemoryService.create(path)
    with closing(sqlite3.connect(path)) as plain, pytest.raises(sqlite3.DatabaseError):
        plain.execute("SELECT * FROM memories")


def test_an_unsafe_or_missing_key_file_is_refused(home, tmp_path, monkeypatch):
    key = tmp_path / "key"
    monkeypatch.setenv("FORELORE_DB_KEY_FILE", str(key))
    with pytest.raises(ValidationError, match="Cannot read"):
        MemoryService.create(home / "forelore.db")
    key.write_text("ab" * 32)
    key.chmod(0o644)
    with pytest.raises(ValidationError, match="chmod 600"):
        MemoryService.create(home / "forelore.db")
    assert not (home / "forelore.db").exists()


def test_one_command_encrypts_a_store_and_its_backups(service, home, cli):
    service.remember(TEXT)
    service.backup()
    with (
        MemoryService.create(home / "forelore.db"),
        pytest.raises(BusyError, match="Stop your agents"),
    ):
        service.encrypt()
    assert "Back it up" in cli("encrypt").output
    assert traces_in(home) == []
    assert "quokkafruit" in cli("recall", "quokkafruit").output
    assert "encrypted already" in cli("encrypt").output


def test_erasing_one_source_of_a_merge_keeps_the_other_sources_facts(store):
    ids = [store.remember(text)["id"] for text in (TEXT, "Deploys need two approvals.")]
    store.merge(ids, f"{TEXT} Deploys need two approvals.")
    store.secure_erase(ids[0], confirmed=True)
    assert [memory["id"] for memory in store.list_memories()["memories"]] == ids[1:]


def test_a_restore_does_not_revive_a_revoked_token(service):
    service.create_token("ci")
    backup = service.backup()["path"]
    service.revoke_token("ci")
    service.restore(backup, confirmed=True)
    assert service.list_tokens()["tokens"][0]["revoked_at"]
