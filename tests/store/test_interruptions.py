"""A job that is killed, or meets a full or read-only disk, loses nothing and can be run again."""

import gzip
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from forelore import MemoryService, ValidationError
from forelore.store import erasure
from forelore.store.migrations import migrate
from forelore.store.sqlite import SQLite
from tests.hosts.test_relay import serving
from tests.support import with_token

FACT = "The zebra ledger closes on Fridays."
_KILLED = """
import os, sys
from forelore.__main__ import main
left, sync = int(sys.argv.pop(1)), os.fsync
def fsync(handle):
    global left
    if not (left := left - 1):
        os._exit(9)
    sync(handle)
os.fsync = fsync
main()
"""


def killed(step, *arguments):
    """Whether the command got as far as its `step`th flush, where it is then killed."""
    done = subprocess.run(
        [sys.executable, "-c", _KILLED, str(step), *arguments], capture_output=True
    )
    assert done.returncode in (0, 9), done.stderr
    return done.returncode == 9


def in_clear(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]


def test_a_killed_backup_is_neither_listed_nor_beyond_an_erasure(service, home, tmp_path):
    saved = service.remember(FACT)["id"]
    assert killed(1, "backup") and killed(1, "backup", str(tmp_path / "copy.db"))
    assert service.list_backups()["backups"] == []
    service.secure_erase(saved, confirmed=True)
    assert in_clear(home) == in_clear(tmp_path) == []


def test_what_the_first_format_left_of_a_killed_backup_is_not_restored(service, home):
    saved = service.remember("Another note.")["id"]
    service.remember(FACT)
    (folder := home / "forelore.db.backups").mkdir()
    (folder / "backup_1.db").touch()
    migrate(emptied := SQLite(folder / "backup_2.db", None))
    erasure.carry_over(emptied, [erasure.Tombstone("mem_0", "ws_0", 1.0)])
    emptied.close()
    service.secure_erase(saved, confirmed=True)
    assert service.list_backups()["backups"] == []
    for path in folder.glob("*.db"):
        with pytest.raises(ValidationError, match="unfinished"):
            service.restore(str(path), confirmed=True)
    assert service.recall("zebra")["count"] == 1


def test_encrypt_finishes_wherever_it_was_killed(tmp_path, monkeypatch, cli):
    for step in count(1, 2):
        monkeypatch.setenv("FORELORE_HOME", str(home := tmp_path / str(step)))
        cli("remember", FACT), cli("backup"), cli("backup", home / "elsewhere.db")
        if not killed(step, "encrypt"):
            break
        assert FACT in cli("recall", "zebra").output
        cli("encrypt")
        assert in_clear(home) == []
        assert cli("restore", home / "elsewhere.db", "--yes").exit_code == 0
        assert FACT in cli("recall", "zebra").output
    assert step > 8


def test_a_killed_restore_changes_nothing(service, cli):
    backup = service.backup()["path"]
    service.remember(FACT)
    assert killed(1, "restore", backup, "--yes")
    assert service.recall("zebra")["count"] == len(service.list_backups()["backups"]) == 1


def test_tokens_that_were_issued_since_survive_a_restore(service):
    service.remember(FACT)
    backup = service.backup()["path"]
    secret = service.create_token("dev", workspaces=["new"])["token"]
    service.restore(backup, confirmed=True)
    assert with_token(service, secret).remember(FACT)["workspace"] == "new"


def test_a_key_that_init_makes_locks_no_other_store_out(cli, tmp_path):
    with MemoryService.create(tmp_path / "shop.db") as shop:
        shop.remember(FACT)
    cli("init")
    with MemoryService.create(tmp_path / "shop.db") as shop:
        assert (shop.recall("zebra")["count"], shop.stats()["encrypted"]) == (1, False)
        shop.restore(shop.backup()["path"], confirmed=True)


@pytest.mark.parametrize("opened", [False, True])
def test_a_running_server_follows_an_encryption_or_keeps_it_from_starting(cli, repo, opened):
    cli("remember", FACT)
    with serving(repo.root) as server:
        # The other call reads the settings, but starts no warming, which would open the store.
        server.call("execute_read", action="stats" if opened else "llm_activity")
        assert ("Stop your agents" if opened else "Encrypted") in cli("encrypt").output
        assert server.call("remember", content="Use uv.").startswith("Saved")
    assert "Use uv." in cli("recall", "uv", cwd=repo.root).output


class Disk:
    """A small one at `folder`, which only what is run through it can see."""

    def __init__(self, folder):
        self.folder = folder
        script = f"mount -t tmpfs -o size=8m tmpfs {folder} && echo && cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", script], **pipes)
        self.is_there = bool(self.holder.stdout.readline())

    def run(self, *command, cwd="/"):
        inside = ["nsenter", "--mount", f"--target={self.holder.pid}", f"--wd={cwd}"]
        done = subprocess.run([*inside, *map(str, command)], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def forelore(self, *arguments, cwd):
        return self.run(sys.executable, "-m", "forelore", *arguments, cwd=cwd)

    def spoil(self, how):
        if how == "full":
            self.run("sh", "-c", f"cat /dev/zero > {self.folder}/filling")
        else:
            assert self.run("mount", "-o", "remount,ro", self.folder)[0] == 0


@pytest.fixture
def disk(home):
    if sys.platform != "linux" or os.getuid():
        pytest.skip("needs root on Linux, to make a small disk")
    home.mkdir()
    made = Disk(home)
    with made.holder:
        assert made.is_there
        yield made


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_reads_work_and_writes_say_why_not(disk, repo, how):
    for _ in range(3):
        repo.touch("a.py", "b.py")

    def forelore(*arguments):
        return disk.forelore(*arguments, cwd=repo.root)

    forelore("init"), forelore("impact", "a.py")
    # What a killed process wrote is still in the log.
    dying = f"import os, forelore; forelore.MemoryService.create('{disk.folder}/forelore.db')"
    disk.run(sys.executable, "-c", f"{dying}.remember('{FACT}'); os._exit(0)")
    disk.run("rm", disk.folder / "forelore.db-shm")
    repo.touch("a.py", "b.py")
    repo.write({"a.py": "changed\n"})
    disk.spoil(how)
    for command, said in (("recall zebra", FACT), ("impact a.py", "b.py"), ("check", "b.py")):
        status, output = forelore(*command.split())
        assert (status, said in output, "left out" in output) == (0, True, False), output
    for command in ("remember Another.", "backup"):
        status, output = forelore(*command.split())
        assert status == 1 and output.count("\n") == 1, output
        assert any(cause in output.lower() for cause in (how, "no space")), output


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_an_older_store_is_read_where_it_cannot_be_migrated(disk, tmp_path, how):
    sample = Path(__file__).parents[1] / "formats/v1/store.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(sample.read_bytes()))
    disk.run("cp", tmp_path / "old.db", disk.folder / "forelore.db")
    disk.spoil(how)
    assert "cents" in disk.forelore("recall", "money", cwd=Path.home())[1]
    for command in (("remember", FACT), ("init",)):
        status, output = disk.forelore(*command, cwd=Path.home())
        assert status == 1 and output.count("\n") == 1, output
