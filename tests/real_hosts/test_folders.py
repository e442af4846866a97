"""Codex gives its hooks the shell's variables, but not its servers."""

import shutil

import pytest

from tests.real_hosts import shop
from tests.real_hosts.drivers import Codex
from tests.real_hosts.test_scripts import files_held_by_servers


@pytest.mark.parametrize("config", [".config", "settings"])
def test_the_server_uses_the_shells_store_and_answers_hooks(desk, config):
    shutil.move(desk.home / ".local/share", desk.home / "data")
    shutil.move(desk.home / ".config", desk.home / config)
    desk.variables |= {"XDG_DATA_HOME": desk.home / "data", "XDG_CONFIG_HOME": desk.home / config}
    settings = desk.home / config / "forelore/config.toml"
    settings.write_text(settings.read_text().replace("/.config/", f"/{config}/"))
    host, held = Codex(desk), []
    host.connect()

    def save():
        held.extend(files_held_by_servers(desk))
        return host.tool("remember", content="Invoices are numbered per calendar year.")

    run = host.run(shop.QUESTION, [save, "Done."], *host.free_hand)

    assert run.first_with("Saved mem") == 1
    assert "forelore.db" in held and len(list(desk.home.rglob("forelore.db"))) == 1
    assert "calendar year" in desk.forelore("recall", "How are invoices numbered?")
    assert "\nok      codex " in desk.forelore("doctor")
