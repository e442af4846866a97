import json
import random
import shutil
import time
from unittest import mock

import pytest

from forelore import MemoryService, UnavailableError, ValidationError
from forelore.sync import sealing
from tests.sample import everything_in, fill


class Device:
    """A store with its own copy of the shared folder, as with Syncthing."""

    def __init__(self, root, monkeypatch):
        monkeypatch.setenv("FORELORE_HOME", str(root))
        self.service, self.folder = MemoryService.create(root / "store.db"), root / "shared"

    def __getattr__(self, name):
        return getattr(self.service, name)

    def round(self, **options):
        return self.service.sync(**options)["folders"][0]

    def own_files(self):
        return sorted((self.folder / self.sync_status()["folders"][0]["device"]).glob("*.sync"))

    def deliver(self, other, files=None):
        for path in self.own_files() if files is None else files:
            (other.folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, other.folder / path.parent.name / path.name)

    def live(self):
        return sorted(memory["content"] for memory in self.list_memories()["memories"])


@pytest.fixture
def devices(tmp_path, monkeypatch):
    made = [Device(tmp_path / name, monkeypatch) for name in "abc"]
    Device.key = made[0].sync_init(str(made[0].folder), workspace="acme")["key"]
    for device in made[1:]:
        made[0].deliver(device)
        device.sync_join(str(device.folder), Device.key.upper())
    yield made
    for device in made:
        device.close()


def settle(devices, rounds=2):
    for _ in range(rounds):
        for device in devices:
            device.round()
            for other in devices:
                device.deliver(other, [] if other is device else None)
    return [device.round() for device in devices]


def plain_text(devices):
    files = [path for device in devices for path in device.folder.rglob("*.sync")]
    return json.dumps([sealing.unseal(Device.key, path.read_bytes()) for path in files])


def test_a_second_device_gets_the_workspace_but_not_what_stays_home(devices, tmp_path, monkeypatch):
    first = devices[0]
    ids = fill(first)
    first.remember("Not shared.", workspace="private")
    assert first.round(dry_run=True)["sent"] == first.sync_status()["folders"][0]["unsent"] > 20
    first.round()
    late = Device(tmp_path / "late", monkeypatch)
    first.deliver(late)
    with pytest.raises(ValidationError, match="another key"):
        late.sync_join(str(late.folder), sealing.new_key())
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
        (lambda data: sealing.seal(sealing.new_key(), {}), "another key"),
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
    ahead, real_ns = time.time() + 7200, time.time_ns
    with (
        mock.patch("time.time", lambda: ahead),
        mock.patch("time.time_ns", lambda: real_ns() + 7200 * 10**9),
    ):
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
    assert "was deleted here" in b.round()["problems"][0]
