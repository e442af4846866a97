import os
import random
import shutil
import time
from unittest import mock

import pytest

from forelore import UnavailableError, ValidationError
from forelore.sync import compaction, envelope, folder
from tests.sample import everything_in, fill
from tests.sync.devices import Device, clock_off_by, plain_text, settle


def test_a_second_device_gets_the_workspace_but_not_what_stays_home(devices, tmp_path, monkeypatch):
    first = devices[0]
    ids = fill(first)
    first.remember("Not shared.", workspace="private")
    assert first.round(dry_run=True)["sent"] == first.sync_status()["folders"][0]["unsent"] > 20
    first.round()
    late = Device(tmp_path / "late", monkeypatch)
    first.deliver(late)
    with pytest.raises(ValidationError, match="another key"):
        late.sync_join(str(late.folder), envelope.new_key())
    assert late.sync_join(str(late.folder), Device.key)["sent"] == 0
    assert "500" in late.recall("rate limit", repo="api")["context"]
    home_only = (ids["private"], ids["secret"], "private")
    assert everything_in(late) == [
        r
        for r in everything_in(first)
        if r.get("id") not in home_only and r.get("workspace") != "private"
    ]
    assert not any(word in plain_text([first]) for word in ("Scratch", "merger", "Not shared"))
    assert not any(b"rate limit" in path.read_bytes() for path in first.own_files())
    assert late.verify_receipts()["valid"]


def test_concurrent_corrections_both_survive_until_one_device_settles_them(devices):
    a, b, c = devices
    note = a.remember("Standup is at nine.", workspace="acme")["id"]
    settle(devices, 1)
    winner = a.correct(a.correct(note, "Standup is at ten.")["id"], "Standup is at 10:15.")["id"]
    b.correct(note, "Standup is cancelled.")
    settle(devices)
    for device in devices:
        assert device.live() == ["Standup is at 10:15.", "Standup is cancelled."]
        assert device.review_inbox()["conflict_count"] == 1
    c.resolve_conflict(winner, "this")
    settle(devices)
    assert [device.live() for device in devices] == [["Standup is at 10:15."]] * 3


def test_an_erasure_reaches_every_device_and_file_and_is_never_undone(devices, tmp_path):
    a, b, _ = devices
    note = a.remember("Quokkafruit is the code word.", workspace="acme", repo="api")["id"]
    settle(devices, 1)
    old_files = shutil.copytree(a.folder, tmp_path / "old")
    b.promote(note, "workspace")
    b.round()
    a.secure_erase(note, confirmed=True)
    a.round()
    waiting = {
        d["name"] == "this device"
        for d in a.sync_status()["folders"][0]["devices"]
        if d["pending_erasures"]
    }
    assert waiting == {False}
    settle(devices, 3)
    assert "Quokkafruit" not in plain_text(devices)
    assert not any(d["pending_erasures"] for d in a.sync_status()["folders"][0]["devices"])
    for device in devices:
        shutil.copytree(old_files, device.folder, dirs_exist_ok=True)
    settle(devices)
    assert [device.stats()["total_rows"] for device in devices] == [0, 0, 0]
    assert "Quokkafruit" not in plain_text(devices)
    assert not any(
        b"uokkafruit" in p.read_bytes() for p in tmp_path.glob("*/store.db*") if p.is_file()
    )


@pytest.mark.parametrize(
    ("damage", "report"),
    [
        (lambda data: data[: len(data) // 2], "partly copied"),
        (lambda data: b"", "partly copied"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "tampered"),
        (lambda data: envelope.seal(envelope.new_key(), {}), "another key"),
        (lambda data: b"<html>" * 20, "not a sync file"),
    ],
)
def test_a_bad_file_is_reported_and_taken_once_it_is_whole(devices, damage, report):
    a, b, _ = devices
    for text in ("First.", "Second."):
        a.remember(text, workspace="acme")
        a.round()
    a.deliver(b)
    spoiled = b.folder / a.own_files()[-2].relative_to(a.folder)
    spoiled.write_bytes(damage(spoiled.read_bytes()))
    (problem,) = b.round()["problems"]
    assert (report in problem, b.live()) == (True, ["Second."])
    a.deliver(b)
    assert (b.round()["problems"], b.live()) == ([], ["First.", "Second."])


def test_reordered_and_duplicated_files_and_a_skewed_clock_are_reported(devices):
    a, b, _ = devices
    note = a.remember("First.", workspace="acme")["id"]
    a.round()
    with clock_off_by(7200):
        a.pin(note)
        a.round()
    a.deliver(b, a.own_files()[-1:])
    late = b.folder / a.own_files()[-1].relative_to(a.folder)
    shutil.copy(late, late.with_name(f"{late.stem} (conflicted copy).sync"))
    reported = " ".join(b.round()["problems"])
    assert all(words in reported for words in ("not arrived", "is a copy", "2.0 hours ahead"))
    b.pin(note, pinned=False)
    settle(devices)
    assert [device.get_memory(note)["pinned"] for device in devices] == [False] * 3


def test_a_device_sends_everything_again_when_one_of_its_files_is_lost(devices):
    a, b, _ = devices
    a.remember("First.", workspace="acme")
    a.round()
    a.own_files()[-1].unlink()
    assert "sent again" in a.round()["problems"][-1]
    a.deliver(b)
    assert (b.round()["problems"], b.live()) == ([], ["First."])


def test_status_needs_no_folder_and_sync_refuses_an_empty_one(devices):
    a = devices[0]
    shutil.rmtree(a.folder)
    assert a.sync_status()["folders"][0]["workspaces"] == ["acme"]
    a.folder.mkdir()
    with pytest.raises(UnavailableError, match="Mount it"):
        a.round()


def test_a_restored_device_catches_up_with_its_own_later_changes(devices):
    a = devices[0]
    backup = a.backup()["path"]
    a.remember("Later.", workspace="acme")
    a.round()
    a.restore(backup, confirmed=True)
    a.round()
    assert a.live() == ["Later."]


def act(device, chance, step):
    known = [m["id"] for m in device.list_memories(history=True, review_state="any")["memories"]]
    one, other = (chance.choice(known or ["none"]) for _ in range(2))
    place = {"workspace": "acme", "repo": "api"}
    actions = [
        lambda: device.remember(f"Fact {step}.", subject_key=chance.choice(["", "k"]), **place),
        lambda: device.remember(f"Rumour {step}.", source="web", **place),
        lambda: device.correct(one, f"Correction {step}."),
        lambda: device.merge([one, other], f"Merger {step}."),
        lambda: device.promote(one, "workspace"),
        lambda: device.retire(one),
        lambda: device.undo(one),
        lambda: device.pin(one, pinned=chance.random() < 0.5),
        lambda: device.update_memory(one, title=f"Title {step}"),
        lambda: device.link(one, other, linked=chance.random() < 0.7),
        lambda: device.approve([one], dry_run=False),
        lambda: device.reject([one], dry_run=False),
        lambda: device.secure_erase(one, confirmed=True),
    ]
    try:
        chance.choice(actions[:1] * 2 + actions)()
    except ValidationError:
        return False
    return True


def comparable(device):
    """Each store has its own id for the repository, and its own time for an erasure."""
    return [
        r["id"] if r["type"] == "tombstone" else {k: v for k, v in r.items() if k != "repo"}
        for r in everything_in(device)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_three_devices_converge_under_any_order_of_changes_and_deliveries(devices, seed):
    chance, done = random.Random(seed), 0
    for step in range(70):
        device, other = chance.sample(devices, 2)
        done += act(device, chance, step)
        if chance.random() < 0.5:
            device.round()
            files = device.own_files()
            device.deliver(other, chance.sample(files, chance.randint(1, len(files))))
    last = settle(devices, 3)
    assert done > 25
    assert [(one["sent"], one["problems"]) for one in last] == [(0, [])] * 3
    assert comparable(devices[0]) == comparable(devices[1]) == comparable(devices[2])


def test_an_erasure_takes_the_same_words_from_another_device_along(devices):
    a, b, _ = devices
    note, _ = (device.remember("Quokkafruit.", workspace="acme")["id"] for device in (a, b))
    a.round()
    a.deliver(b)
    b.round()
    a.secure_erase(note, confirmed=True)
    settle(devices, 3)
    assert ([device.live() for device in devices], "Quokkafruit" in plain_text(devices)) == (
        [[]] * 3,
        False,
    )


def test_a_memory_that_was_moved_out_is_left_alone(devices):
    a, b, _ = devices
    note = a.remember("Mine now.", workspace="acme")["id"]
    settle(devices, 1)
    a.move_memories([note], "private", dry_run=False)
    b.retire(note)
    b.round()
    b.deliver(a)
    b.delete_workspace("acme", confirmed=True)
    assert (a.round()["problems"], a.live()) == ([], ["Mine now."])
    assert "was deleted or merged here" in b.round()["problems"][0]


@pytest.mark.parametrize("skew", [-120, -7200, -30 * 86_400, 120])
@pytest.mark.parametrize("key", ["limit", ""])
def test_a_write_made_after_seeing_another_comes_after_it(devices, skew, key):
    a, b, _ = devices
    a.remember("The rate limit is 100.", subject_key=key, workspace="acme")
    a.round()
    a.deliver(b)
    with clock_off_by(skew):
        b.round()
        assert b.live() == ["The rate limit is 100."]
        b.remember("The rate limit is 500.", subject_key=key, workspace="acme")
        assert b.live() == ["The rate limit is 500."]
        b.round()
    settle(devices)
    assert [device.live() for device in devices] == [["The rate limit is 500."]] * 3


def test_a_slow_device_that_had_not_seen_the_other_write_makes_a_conflict(devices):
    a, b, _ = devices
    a.remember("The rate limit is 100.", subject_key="limit", workspace="acme")
    with clock_off_by(-120):
        b.remember("The rate limit is 500.", subject_key="limit", workspace="acme")
    settle(devices)
    assert [(len(d.live()), d.review_inbox()["conflict_count"]) for d in devices] == [(2, 1)] * 3


def test_a_clock_far_ahead_delays_nothing_but_what_was_planned(devices):
    a, b, _ = devices
    old = a.remember("Standup is at nine.", workspace="acme")["id"]
    settle(devices, 1)
    with clock_off_by(365 * 86_400):
        a.correct(old, "Standup is at ten.")
        a.remember("The office closes.", valid_from=time.time() + 60, workspace="acme")
        a.round()
    a.deliver(b)
    b.round()
    a.round()
    assert a.live() == b.live() == ["Standup is at ten."]


def test_a_device_that_lost_its_clock_does_not_redate_the_others(devices):
    a, b, _ = devices
    note = a.remember("Standup is at nine.", workspace="acme")["id"]
    before = a.get_memory(note)["valid_from"]
    a.round()
    a.deliver(b)
    with clock_off_by(-20 * 365 * 86_400):
        b.round()
    settle(devices)
    assert a.get_memory(note)["valid_from"] == before


def test_the_handoff_written_last_is_the_latest_whatever_its_clock(devices):
    a, b, _ = devices
    for device, skew, summary in ((a, 0, "First."), (b, -120, "Second.")):
        with clock_off_by(skew):
            device.round()
            session = device.start_session(workspace="acme", goal=summary)["session_id"]
            device.end_session(session, summary=summary)
            device.round()
        device.deliver(b if device is a else a)
    settle(devices)
    for device in devices:
        ended = {r["ended_at"]: r["summary"] for r in everything_in(device) if "summary" in r}
        assert ended[max(ended)] == "Second."


def test_the_same_sentence_on_three_devices_becomes_one_with_what_each_added(devices):
    a, b, c = devices
    first = a.remember("Money is cents.", workspace="acme", repo="api", files=["a.py"], pinned=True)
    b.remember("money is cents", workspace="acme", repo="api", files=["b.py"], title="Money")
    c.remember("Money is cents.", workspace="acme", repo="api", importance=0.7)
    c.remember("Money is cents.", workspace="acme", repo="web")
    assert [one["sent"] for one in settle(devices, 3)] == [0, 0, 0]
    for device in devices:
        (one,) = device.list_memories(workspace="acme", repo="api")["memories"]
        assert (one["title"], one["pinned"], one["importance"]) == ("Money", True, 0.7)
        assert [anchor["path"] for anchor in one["anchors"]] == ["a.py", "b.py"]
        assert (len(device.live()), device.review_inbox()["conflict_count"]) == (2, 0)
    a.undo(first["id"])
    settle(devices)
    assert [len(device.live()) for device in devices] == [3] * 3


def test_a_sentence_said_again_outlives_the_ending_or_erasure_of_the_first(devices):
    a, b, _ = devices
    for end, text in ((a.retire, "Use uv."), (lambda x: a.secure_erase(x, confirmed=True), "Go.")):
        first = b.remember(text, workspace="acme")["id"]
        settle(devices)
        end(first)
        a.round()
        a.remember(text, workspace="acme")
        a.round()
        a.deliver(b, a.own_files()[-1:])
        b.round()
    settle(devices)
    assert [device.live() for device in devices] == [["Go.", "Use uv."]] * 3


def test_a_conflict_settled_in_opposite_ways_is_open_again(devices):
    a, b, _ = devices
    ids = [
        device.remember(text, subject_key="day", workspace="acme")["id"]
        for device, text in ((a, "Deploy on Monday."), (b, "Deploy on Friday."))
    ]
    settle(devices)
    a.resolve_conflict(ids[0], "this")
    b.resolve_conflict(ids[1], "this")
    settle(devices)
    assert [(len(d.live()), d.review_inbox()["conflict_count"]) for d in devices] == [(2, 1)] * 3


@pytest.mark.parametrize("broken", [0, 1])
def test_one_bad_folder_stops_only_itself(service, cli, tmp_path, broken):
    folders = [tmp_path / name for name in ("usb", "nas")]
    for path in folders:
        service.sync_init(str(path), workspace=path.name)
        service.remember("Use uv.", workspace=path.name)
    folders[broken].rename(tmp_path / "away")
    rounds = {one["folder"]: one for one in service.sync()["folders"]}
    assert rounds[str(folders[broken])]["failed"]
    assert rounds[str(folders[1 - broken])]["sent"] == 1
    done = cli("sync")
    assert (done.exit_code, "not synced" in done.output) == (3, True)
    assert "Cannot use the sync folder" in cli("sync", "status").output


def test_a_damaged_state_stops_only_its_folder(service, home, tmp_path):
    for name in ("usb", "nas"):
        service.sync_init(str(tmp_path / name), workspace=name)
    min(home.glob("sync/*/*.json")).write_text("{")
    assert [one["failed"] for one in service.sync()["folders"]] == [False, True]


def test_a_full_disk_leaves_no_part_of_a_file_and_loses_no_change(devices):
    a, b, _ = devices
    a.remember("First.", workspace="acme")
    before = set(a.folder.rglob("*"))
    with (
        mock.patch.object(os, "fsync", side_effect=OSError(28, "No space left on device")),
        pytest.raises(UnavailableError, match="No space"),
    ):
        a.round()
    assert set(a.folder.rglob("*")) == before
    settle(devices, 1)
    assert b.live() == ["First."]


def test_compaction_keeps_the_folder_small_and_everything_in_it(devices, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "LOOSE_FILES", 5)
    a, b, c = devices
    note = a.remember("Often changed.", workspace="acme")["id"]
    for step in range(30):
        a.remember(f"Fact {step}.", mtype="episodic", workspace="acme")
        a.update_memory(note, title=f"Title {step}")
        assert a.round()["problems"] == []
        for reader in [b, c][: 1 + (step % 13 == 0)]:
            shutil.rmtree(reader.folder / a.own_files()[0].parent.name)
            a.deliver(reader)
            assert reader.round()["problems"] == []
    assert len(a.own_files()) < 8
    assert plain_text([a]).count("Often changed.") < 8
    late = Device(tmp_path / "late", monkeypatch)
    a.deliver(late)
    assert late.sync_join(str(late.folder), Device.key)["problems"] == []
    settle(devices, 1)
    assert comparable(late) == comparable(a) == comparable(b) == comparable(c)
    a.own_files()[0].unlink()
    assert "sent again" in a.round()["problems"][-1]
    assert a.round()["problems"] == []


@pytest.mark.parametrize("step", ["append", "remove"])
def test_a_compaction_that_is_cut_short_loses_nothing(devices, monkeypatch, step):
    a, b, _ = devices
    for number in range(4):
        a.remember(f"Fact {number}.", mtype="episodic", workspace="acme")
        a.round()
    monkeypatch.setattr(compaction, "LOOSE_FILES", 3)
    real = getattr(folder, step)

    def once(*args, **options):
        real(*args, **options)
        raise KeyboardInterrupt

    with mock.patch.object(folder, step, once), pytest.raises(KeyboardInterrupt):
        a.round()
    assert a.round()["problems"] == []
    shutil.rmtree(b.folder / a.own_files()[0].parent.name)
    a.deliver(b)
    assert (b.round()["problems"], len(b.live())) == ([], 4)


def test_a_file_of_a_later_format_is_named_and_left_as_it_is(devices):
    a = devices[0]
    path = a.own_files()[0]
    newer = envelope.seal(Device.key, {"version": envelope.VERSION + 1})
    path.write_bytes(newer)
    assert "newer Forelore; run: forelore update" in a.round()["problems"][0]
    assert path.read_bytes() == newer


def test_a_doubt_outlasts_the_uniting_of_equal_sentences(devices):
    old, new = "Ann owns the tax engine.", "Bo owns the tax engine."
    devices[0].remember_many([old, new], workspace="acme")
    devices[1].remember(new, workspace="acme")
    settle(devices[:2])
    for device in devices[:2]:
        found = device.recall("tax engine", workspace="acme")["memories"]
        assert [(m["content"], "followed_by" in m) for m in found] == [(new, False), (old, True)]
