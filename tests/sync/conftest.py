import pytest

from tests.sync.devices import Device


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
