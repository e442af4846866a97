"""The shell, sign-in codes and the command, without a browser."""

import configparser
import re
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from forelore.cli import shortcuts
from forelore.web import dashboard_codes
from forelore.web.dashboard_codes import Codes
from tests.web.running import CONFIG, LOCAL, TOKEN, Server, running

NOBODY = {"Authorization": ""}


def test_only_the_shell_is_public_and_it_needs_no_network(service):
    with running(service) as server:
        shell = server.get("/", headers=NOBODY)
        policy = shell.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        files = re.findall(r'(?:src|href)="([^"]+)"', shell.text)
        assert len(files) >= 3 and all(name.startswith("/assets/") for name in files)
        assert {server.get(name, headers=NOBODY).status_code for name in files} == {200}
        for path in ("/assets/..%2Findex.html", "/assets/..%2F..%2Fv1%2Fstats", "/assets/"):
            assert server.get(path, headers=NOBODY).status_code == 404
        assert server.post("/v1/store_revision", headers=NOBODY).status_code == 401


def test_a_code_holds_once_for_one_purpose_store_and_address(service, monkeypatch):
    codes = Codes(CONFIG, service._ctx.settings.db)
    with running(service) as server:
        host = server.url.removeprefix("http://")

        def exchange(code, **headers):
            return server.post("/dashboard/sign-in", json={"code": code}, headers=NOBODY | headers)

        good = codes.issue("sign-in", host)
        assert exchange(good, Origin="http://example.invalid").status_code == 403
        assert exchange(good).json() == {"token": LOCAL}
        for bad in (
            *(good, "", "é.é", TOKEN),
            codes.issue("hello", host),
            codes.issue("sign-in", "127.0.0.1:1"),
            Codes(CONFIG, "another.db").issue("sign-in", host),
            Codes(CONFIG._replace(token="another"), service._ctx.settings.db).issue(
                "sign-in", host
            ),
            Codes(CONFIG._replace(dashboard_key=""), service._ctx.settings.db).issue(
                "sign-in", host
            ),
        ):
            assert exchange(bad).status_code == 401
        late = codes.issue("sign-in", host)
        monkeypatch.setattr(dashboard_codes, "LIFETIME", -1)
        assert exchange(late).status_code == 401


def test_a_restart_does_not_revive_a_code():
    code = Codes(CONFIG, "db").issue("sign-in", "host")
    time.sleep(0.01)
    assert not Codes(CONFIG, "db").redeem("sign-in", "host", code)


@contextmanager
def started(*args, cwd=None):
    """A client, signed in by the link that a real `forelore ARGS --no-open` prints."""
    command = [sys.executable, "-m", "forelore", *args, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as process:
        try:
            line = next(line for line in process.stdout if "#code=" in line)
            url, code = line.split()[-1].split("/#code=")
            with Server(url) as client:
                token = client.post("/dashboard/sign-in", json={"code": code}).json()["token"]
                assert token not in line
                client.headers["Authorization"] = f"Bearer {token}"
                yield client
        finally:
            process.terminate()


def test_the_command_serves_the_checkout_and_is_reused(repo, tmp_path, cli):
    repo.touch("app.py")
    (Path.home() / "Documents").mkdir()
    with started("dashboard", "--port", "0", cwd=repo.root) as client:
        assert client.post("/v1/list_files", json={"repo": "shop"}).json()["files"] == ["app.py"]
        roots = client.post("/v1/list_folder").json()["entries"]
        assert [root["name"] for root in roots] == ["shop", "Documents"]
        port = client.base_url.port
        again = cli("dashboard", "--no-open", "--port", port).output
        code = again.split(f":{port}/#code=")[1].strip()
        assert client.post("/dashboard/sign-in", json={"code": code}).status_code == 200
        wider = cli("dashboard", "--no-open", "--port", port, "--root", tmp_path)
        assert wider.exit_code != 0 and "Cannot listen" in wider.output


def test_another_stores_server_is_not_reused(service, monkeypatch):
    with running(service) as other:
        monkeypatch.setenv("FORELORE_PORT", str(other.base_url.port))
        with started("dashboard") as client:
            assert client.base_url.port != other.base_url.port


def test_the_demo_serves_a_throwaway_project(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    with started("demo", "--dashboard") as client:
        assert client.post("/v1/stale", json={"repo": "shop"}).json()["count"] == 3
        assert client.post("/v1/browse_sessions").json()["sessions"][0]["followed"] > 0
    assert not home.exists()
    assert list(tmp_path.glob("forelore-demo-*")) == []


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_a_shortcut_keeps_awkward_folder_names(platform, monkeypatch):
    monkeypatch.delenv("APPDATA", raising=False)
    (Path.home() / "Desktop").mkdir()
    made = shortcuts.install(["--root", "my 100% $notes"], platform)
    assert len(made) == 2 and all(path.is_relative_to(Path.home()) for path in made)
    text = made[0].read_text(encoding="utf-8")
    if platform == "darwin":
        assert shlex.split(text)[-3:] == ["dashboard", "--root", "my 100% $notes"]
    elif platform == "win32":
        assert '"dashboard" "--root" "my 100%% $notes"' in text
    else:
        entry = configparser.RawConfigParser()
        entry.read_string(text)
        assert entry["Desktop Entry"]["Exec"].endswith(r'"--root" "my 100%% \\$notes"')
        assert Path(entry["Desktop Entry"]["Icon"]).exists()
