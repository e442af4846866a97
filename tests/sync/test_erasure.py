"""An erasure reaches the folder and the other devices, and takes nothing else."""

import shutil
from pathlib import Path

import pytest

from forelore import MemoryService, NotFoundError
from forelore.sync import envelope
from tests.sample import everything_in
from tests.sync.devices import Device, plain_text, settle

TEXT = "Quokkafruit is the code word."


def test_erasing_cleans_every_file_in_the_folder_at_once(devices):
    a, b, _ = devices
    note = b.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    theirs = a.folder / b.own_files()[-1].relative_to(b.folder)
    own = a.own_files()[0].parent
    shutil.copytree(theirs.parent, f"{theirs.parent} (1)")
    shutil.copytree(theirs.parent, a.folder / ".stversions" / theirs.parent.name)
    shutil.copy(theirs, theirs.with_name(f".syncthing.{theirs.name}.tmp"))
    shutil.copy(theirs, theirs.with_name(f"{theirs.stem} (conflicted copy).sync"))
    shutil.copy(theirs, own / ".0a1b2c3d.part")
    theirs.with_name(".000009-aaaaaaaa.sync.0a1b2c3d.part").write_bytes(theirs.read_bytes()[:-9])
    a.remember("Not to be sent yet.", workspace="acme")
    result = a.secure_erase(note, confirmed=True)
    assert (result["status"], result["folders_erased"]) == ("erased", [str(a.folder)])
    assert sum("until it syncs" in place for place in result["not_reached"]) == 2
    assert not any(words in plain_text([a]) for words in ("Quokkafruit", "Not to be sent"))


def test_a_copy_that_turns_up_after_the_erasure_is_cleaned(devices, tmp_path):
    a = devices[0]
    note = a.remember(TEXT, workspace="acme")["id"]
    a.round()
    own = a.own_files()[0].parent
    shutil.copytree(own, tmp_path / "old")
    a.secure_erase(note, confirmed=True)
    a.round()
    shutil.copytree(tmp_path / "old", f"{own} (1)")
    a.round()
    assert ("Quokkafruit" in plain_text([a]), a.live()) == (False, [])


def test_a_folder_or_file_out_of_reach_makes_it_incomplete_until_it_is_reached(devices, tmp_path):
    a, b, _ = devices
    note = b.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    a.folder.rename(tmp_path / "away")
    result = a.secure_erase(note, confirmed=True)
    assert (result["status"], str(a.folder) in result["not_reached"][0]) == ("incomplete", True)
    (tmp_path / "away").rename(a.folder)
    theirs = a.folder / b.own_files()[-1].relative_to(b.folder)
    theirs.write_bytes(theirs.read_bytes()[:-5])
    result = a.secure_erase(note, confirmed=True)
    assert (result["status"], theirs.name in result["not_reached"][0]) == ("incomplete", True)
    b.deliver(a)
    a.round()
    assert "Quokkafruit" not in plain_text([a])


def test_a_memory_that_was_moved_out_is_erased_on_the_other_devices_too(devices):
    a, b, _ = devices
    note = a.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    a.move_memories([note], "private", dry_run=False)
    a.secure_erase(note, confirmed=True)
    settle(devices)
    assert (b.live(), "Quokkafruit" in plain_text(devices)) == ([], False)


def test_what_only_the_folder_still_holds_is_erased_there_with_its_copies(devices):
    a, b, _ = devices
    note = a.remember(TEXT, workspace="acme", repo="api")["id"]
    settle(devices, 1)
    a.delete_workspace("acme", confirmed=True)
    for backup in a.list_backups()["backups"]:
        Path(backup["path"]).unlink()
    b.promote(note, "workspace")
    b.round()
    b.deliver(a)
    assert a.secure_erase(note, confirmed=True)["status"] == "erased"
    assert "Quokkafruit" not in plain_text([a])


def test_events_and_handoffs_are_erased_everywhere(devices):
    a, b, _ = devices
    event = a.record_event("deploy", TEXT, workspace="acme")["id"]
    session = a.start_session(workspace="acme")["session_id"]
    a.end_session(session, summary=TEXT)
    settle(devices, 1)
    assert b.secure_erase(event, confirmed=True)["also_quoted_in"] == [session]
    b.secure_erase(session, confirmed=True)
    settle(devices)
    assert "Quokkafruit" not in plain_text(devices) + str([*map(everything_in, devices)])


def test_a_memory_made_secret_later_leaves_the_folder_and_is_secret_everywhere(devices):
    a, b, _ = devices
    earlier = a.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    secret = a.remember(TEXT, workspace="acme", sensitivity="secret")["id"]
    settle(devices)
    assert "Quokkafruit" not in plain_text(devices)
    assert (b.live(), b.get_memory(earlier)["sensitivity"]) == ([], "secret")
    assert b.secure_erase(earlier, confirmed=True)["erased"] == [earlier]
    settle(devices)
    assert [memory["id"] for memory in a.list_memories(history=True)["memories"]] == [secret]


@pytest.mark.parametrize("corrector", [0, 1])
def test_a_merge_corrected_on_either_device_revives_nothing_when_it_goes(devices, corrector):
    a = devices[0]
    ids = [a.remember(text, workspace="acme")["id"] for text in (TEXT, "Deploy on Monday.")]
    merged = a.merge(ids, f"{TEXT} Deploy on Monday.")["id"]
    settle(devices, 1)
    devices[corrector].correct(merged, "Deploy on Friday.")
    a.secure_erase(ids[0], confirmed=True)
    settle(devices)
    assert [device.live() for device in devices] == [["Deploy on Friday."]] * 3


@pytest.mark.parametrize("heard_first", [True, False])
def test_a_passage_that_another_device_learned_for_itself_goes_too(devices, heard_first):
    a, b, _ = devices
    page = f"# Words\n\n{TEXT}\n\n# Days\n\nDeploy on Monday."
    ids = [d.ingest(page, name="page", workspace="acme", trusted=True)["facts"] for d in (a, b)]
    a.secure_erase(ids[0][0]["id"], confirmed=True)
    if not heard_first:
        b.round()
        b.deliver(a)
    settle(devices, 3)
    b.ingest(page, name="page", workspace="acme", trusted=True)
    assert [len(device.live()) for device in devices] == [1, 1, 1]
    assert "Quokkafruit" not in plain_text(devices) + str([*map(everything_in, devices)])


def test_a_file_of_the_first_format_stays_readable_by_its_device_once_cleaned(devices):
    a, b, _ = devices
    note = b.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    theirs = a.folder / b.own_files()[-1].relative_to(b.folder)
    body = envelope.unseal(Device.key, theirs.read_bytes())
    theirs.write_bytes(envelope.seal(Device.key, body | {"version": 1}))
    a.secure_erase(note, confirmed=True)
    body = envelope.unseal(Device.key, theirs.read_bytes())
    assert (body["version"], body["records"][-1]["type"]) == (1, "tombstone")


def test_an_export_that_holds_the_text_is_named_and_brings_nothing_back(store, tmp_path):
    store.export(str(tmp_path / "before.jsonl"))
    event = store.record_event("deploy", TEXT)["id"]
    path = store.export(str(tmp_path / "after.jsonl"))["path"]
    named = [p for p in store.secure_erase(event, confirmed=True)["not_reached"] if ".jsonl" in p]
    assert named == [f"the export {path}: delete it, or make it again"]
    assert (store.import_export(path)["erased"], store.list_events()["events"]) == (1, [])


def test_an_export_from_a_store_that_imported_the_same_page_brings_nothing_back(store, tmp_path):
    with MemoryService.create() as other:
        other.ingest(TEXT, name="page", trusted=True)
        path = other.export(str(tmp_path / "other.jsonl"))["path"]
    store.secure_erase(store.ingest(TEXT, name="page")["facts"][0]["id"], confirmed=True)
    assert (store.import_export(path)["erased"], store.stats()["total_rows"]) == (1, 0)


def test_an_unknown_id_is_refused(service):
    with pytest.raises(NotFoundError, match="no memory, handoff or event"):
        service.secure_erase("mem_0", confirmed=True)


def test_a_folder_that_was_left_is_named(devices):
    a = devices[0]
    note = a.remember(TEXT, workspace="acme")["id"]
    a.round()
    a.sync_leave(str(a.folder))
    assert str(a.folder) in a.secure_erase(note, confirmed=True)["not_reached"][0]


def test_an_erasure_that_arrives_while_another_process_reads_is_finished_later(devices):
    a, b, _ = devices
    note = a.remember(TEXT, workspace="acme")["id"]
    settle(devices, 1)
    a.secure_erase(note, confirmed=True)
    a.deliver(b)
    with MemoryService.create(b._ctx.db.path) as reader, reader._ctx.db.snapshot():
        reader.stats()
        assert "another process is reading" in b.round()["problems"][0]
    assert b.round()["problems"] == []
    assert not any(
        b"uokkafruit" in path.read_bytes() for path in b._ctx.db.path.parent.glob("*.db*")
    )


def test_a_store_on_either_engine_unites_hides_and_erases_with_a_device(store, devices):
    a = devices[0]
    notes = [one.remember(TEXT, workspace="acme")["id"] for one in (a, store)]
    a.remember("The merger is in May.", workspace="acme")
    a.round()
    store.sync_join(str(a.folder), Device.key)
    assert store.stats()["memories"] == 2
    store.remember("The merger is in May.", workspace="acme", sensitivity="secret")
    store.sync()
    assert sorted(store.secure_erase(notes[0], confirmed=True)["erased"]) == sorted(notes)
    assert not any(word in plain_text([a]) for word in ("Quokkafruit", "merger"))
    assert (a.round()["problems"], a.live()) == ([], [])
