"""Stores that sync, each with a folder and a clock of its own."""

import json
import shutil
import time
from contextlib import contextmanager
from unittest import mock

from forelore.sync import envelope
from tests.stores import new_store


class Device:
    """A store with its own copy of the shared folder, as with Syncthing."""

    def __init__(self, root, monkeypatch):
        monkeypatch.setenv("FORELORE_HOME", str(root))
        self.service, self.folder = new_store(root / "store.db"), root / "shared"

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


def settle(devices, rounds=2):
    for _ in range(rounds):
        for device in devices:
            device.round()
            for other in devices:
                device.deliver(other, [] if other is device else None)
    return [device.round() for device in devices]


def plain_text(devices):
    files = [path for device in devices for path in device.folder.rglob("*") if path.is_file()]
    return json.dumps([envelope.unseal(Device.key, path.read_bytes()) for path in files])


@contextmanager
def clock_off_by(seconds):
    real, real_ns = time.time, time.time_ns
    with (
        mock.patch("time.time", lambda: real() + seconds),
        mock.patch("time.time_ns", lambda: real_ns() + seconds * 10**9),
    ):
        yield
