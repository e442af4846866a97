import json
import os
import stat

from forelore.store.engines import store_label


def findings(cli):
    return {
        found["check"]: found for found in json.loads(cli("doctor", "--json").stdout)["findings"]
    }


def test_init_encrypts_a_new_store_and_keeps_it(cli, home):
    assert "Back up the key" in cli("init").output
    key = (home / "store.key").read_text()
    cli("remember", "Zebras deploy on Tuesdays.")
    assert not any(
        b"Zebras" in path.read_bytes() for path in home.glob("forelore.db*") if path.is_file()
    )
    for name in ("store.key", "config.toml") if os.name == "posix" else ():
        assert stat.S_IMODE((home / name).stat().st_mode) == 0o600

    again = json.loads(cli("init", "--no-encryption", "--json").stdout)
    assert (again["store_created"], again["config_created"], again["encrypted"]) == (
        False,
        False,
        True,
    )
    assert (home / "store.key").read_text() == key and "Zebras" in cli("list").output


def test_a_store_in_clear_gets_no_key(cli, home):
    assert "created, not encrypted" in cli("init", "--no-encryption").output
    assert "kept, not encrypted" in cli("init").output
    assert not (home / "store.key").exists()


def test_doctor_creates_nothing_and_says_how_to_fix_each_thing(cli, home, monkeypatch):
    (home.parent / ".gemini").mkdir()
    monkeypatch.setenv("FORELORE_EMBED_MODEL", "local:nobody/nothing")
    found = findings(cli)
    assert not home.exists()
    assert found["store"]["fix"] == "Run: forelore init"
    assert found["model"]["status"] == "warning" and found["git"]["status"] == "ok"
    assert found["gemini"]["fix"] == "Run: forelore connect gemini"
    assert {"postgres", "ocr", "transcribe"} <= set(found)


def test_doctor_goes_on_past_a_lost_key_and_missing_git(cli, home, monkeypatch):
    cli("init")
    (home / "store.key").unlink()
    monkeypatch.setenv("PATH", "")
    found = findings(cli)
    assert "store.key" in found["store"]["detail"] and "Is it installed?" in found["git"]["detail"]
    assert cli("doctor").exit_code == 1
    (home / "config.toml").write_text("db = ")
    assert "not valid TOML" in findings(cli)["config"]["detail"]


def test_a_stores_password_is_never_shown():
    assert store_label("postgresql://me:p@ss@db/x?password=y") == "postgresql://db/x"
