"""What can be run here of other platforms: their logic, and life without the parts they lack."""

import json
import os
import shlex
import subprocess
import sys
import time
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from forelore import MemoryService, UnavailableError, adapters, atomic, git, platforms
from forelore.access.standpoint import Standpoint
from forelore.admin.wiring import hook_entries
from forelore.context import Context
from forelore.git.checkout import open_checkout
from forelore.settings import Settings
from forelore.text import new_id
from tests.support import count_tokens

WITHOUT = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
from click.testing import CliRunner
from forelore.cli.main import main
done = [CliRunner().invoke(main, one, catch_exceptions=False) for one in json.loads(sys.argv[2])]
print(json.dumps([one.output for one in done]))
"""


def without(modules, root, *commands):
    """What each command prints in a process that cannot import the modules."""
    words = [sys.executable, "-c", WITHOUT, modules, json.dumps([shlex.split(c) for c in commands])]
    done = subprocess.run(words, cwd=root, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "IS_WINDOWS", True)


@pytest.fixture
def mac(monkeypatch):
    """With a file system that takes a name in any case and form."""

    def lexists(path, real=os.path.lexists):
        path = Path(path)
        names = [one.name for one in path.parent.iterdir()] if path.parent.is_dir() else []
        return real(path) or platforms._folded(path.name) in map(platforms._folded, names)

    monkeypatch.setattr(platforms, "IS_MAC", True)
    monkeypatch.setattr(os.path, "lexists", lexists)


def test_it_works_without_every_part_that_a_platform_may_lack(service, repo, monkeypatch):
    tests = "from pay import charge\n\ndef test_charge():\n    assert charge()\n"
    repo.commit({"pay.py": "def charge():\n    return 1\n", "test_pay.py": tests})
    service.remember("Charges are in cents.", symbols=["pay.py::charge"], repo_root=str(repo.root))
    repo.write({"pay.py": "def charge():\n    return 2\n", "docs/a.rtf": r"{\rtf1 Hi}"})
    repo.write({"docs/b.md": "# Refunds\n\nRefunds take five days.\n"})
    monkeypatch.delenv("FORELORE_EMBED_MODEL")
    _, recalled, imported, stale, impact, _, _, doctor = without(
        "onnxruntime toktok anydoc tree_sitter",
        repo.root,
        f"remember 'Charges need a receipt. {'请求必须带有幂等键。' * 30}'",
        "recall charges --budget 150 --json",
        "import documents docs --yes",
        "stale",
        "impact pay.py",
        "check",
        "brief refunds",
        "doctor",
    )
    found = json.loads(recalled)
    assert "Charges" in found["context"] and count_tokens(found["context"]) <= 150
    assert found["usage"]["token_counter"] == "cl100k_base.bound"
    assert "onnxruntime is not installed" in found["degraded_reason"]
    assert "firecrawl-anydoc" in imported and "not installed" in imported
    assert service.recall("refunds")["count"] == 1
    assert "Charges are in cents" in impact and "gone" not in stale + impact
    for package in ("onnxruntime", "toktok-rs", "firecrawl-anydoc", "tree-sitter"):
        assert f"{package} is not installed" in doctor
    assert "forelore reindex" not in doctor


def test_a_runtime_that_cannot_be_loaded_leaves_search_by_text(model, monkeypatch):
    from forelore import parts

    monkeypatch.setattr(parts, "loads", lambda module: module != "onnxruntime")
    with MemoryService.create(embed_model=os.environ["FORELORE_EMBED_MODEL"]) as service:
        service.remember("Deploys are forbidden on Fridays.")
        found = service.recall("deploys")
    assert found["count"] == 1 and "installed, but cannot be loaded" in found["degraded_reason"]


def test_windows_does_not_take_git_from_the_working_folder(windows, tmp_path, monkeypatch):
    for folder in (Path.cwd(), tmp_path):
        (folder / "git.exe").touch()
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", f'"{tmp_path}"']))
    assert platforms.program("git") == str(tmp_path / "git.exe")
    monkeypatch.setenv("PATH", ".")
    with pytest.raises(UnavailableError, match="Is it installed"):
        git.run(tmp_path, "version")


def test_windows_waits_for_a_reader_before_it_replaces_a_file(windows, tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 3, Path.replace

    def refusing(draft, path):
        if refusals:
            raise refusals.pop()
        replace(draft, path)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    atomic.write(tmp_path / "a", "new")
    refusals += [PermissionError(13, "Access is denied")] * 99
    with pytest.raises(UnavailableError, match="Access is denied"):
        atomic.write(tmp_path / "a", "newer")
    assert [one.read_text() for one in tmp_path.iterdir()] == ["new"]


def test_windows_appends_under_a_lock_that_stops_no_reader(tmp_path, monkeypatch):
    calls, path = [], tmp_path / "journal"

    def locking(handle, mode, _):
        calls.append((mode, os.lseek(handle, 0, os.SEEK_CUR) > 2**30, path.read_bytes()))

    fake = SimpleNamespace(locking=locking, LK_NBLCK="lock", LK_UNLCK="unlock")
    monkeypatch.setitem(sys.modules, "msvcrt", fake)
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="win32"))
    path.write_bytes(b"a")
    atomic.append(path, b"b")
    assert calls == [("lock", True, b"a"), ("unlock", True, b"ab")]


@pytest.mark.parametrize(
    ("host", "python", "start"),
    [
        ("gemini", "C:/Py/python.exe", "C:/Py/python.exe"),
        ("gemini", "C:/O'Neil, Jo/python.exe", '& "C:/O\'Neil, Jo/python.exe"'),
        ("gemini", "C:/a,b/python.exe", '& "C:/a,b/python.exe"'),
        ("gemini", "C:/$O'Neil/python.exe", "& 'C:/$O''Neil/python.exe'"),
        ("claude", "C:/Program Files/python.exe", '"C:/Program Files/python.exe"'),
        ("claude", "C:/svc$x/python.exe", "'C:/svc$x/python.exe'"),
    ],
)
def test_a_hook_is_quoted_for_its_shell_on_windows(windows, host, python, start):
    line = adapters.load(host).command_line([python, "-P", "-m", "forelore", "hook", host])
    assert line == f"{start} -P -m forelore hook {host}"
    assert hook_entries.with_call(line, "again") == "again"


def test_git_bash_paths_are_understood_on_windows_only(monkeypatch):
    assert platforms.from_shell("/c/x") == "/c/x" or platforms.IS_WINDOWS
    monkeypatch.setattr(platforms, "IS_WINDOWS", True)
    given = ["/c/x", "/cygdrive/d/x", "/c", "/cat/x", "a/c/x"]
    assert list(map(platforms.from_shell, given)) == ["c:/x", "d:/x", "c:/", "/cat/x", "a/c/x"]


def test_a_file_is_named_as_git_names_it_whatever_the_case_or_form(repo, mac):
    name = "Docs/Café.md"
    repo.commit({unicodedata.normalize("NFD", name): "a", "Same": "a", "same": "b"})
    checkout, here = open_checkout(repo.root), Standpoint(repo.root.with_name("SHOP"))
    assert here.cwd == repo.root
    for given in ("docs/CAFÉ.md", name, unicodedata.normalize("NFD", name.lower())):
        assert checkout.relative(given) == here.file(Path(given)).path == name
    assert checkout.relative(repo.root.with_name("Shop") / "docs/New.md") == "Docs/New.md"
    assert [checkout.relative(one) for one in ("Same", "same")] == ["Same", "same"]
    assert here.file(Path(".GIT/config")) is None


def test_a_mac_stays_one_machine_in_another_network(mac, monkeypatch):
    for name in ("laptop.local", "dhcp-17.hotel.example"):
        monkeypatch.setattr("socket.gethostname", lambda name=name: name)
        assert Context(Settings({"DB": "https://team.invalid"})).machine == "laptop.local"


def test_ids_sort_in_order_under_a_coarse_clock(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda now=time.time_ns(): now)  # noqa: B008
    ids = [new_id("mem") for _ in range(50)]
    assert ids == sorted(ids)


def test_more_paths_than_a_command_line_holds_are_listed(repo, monkeypatch):
    names = [f"{'folder' * 20}/{n:03}.txt" for n in range(300)]
    repo.commit(dict.fromkeys(names, "a"))
    lengths, start = [], git._start
    monkeypatch.setattr(git, "_start", lambda *a: lengths.append(len(" ".join(a[1]))) or start(*a))
    assert git.fields(git.run(repo.root, "ls-files", "-z", "--", *names)) == names
    assert max(lengths) < 31_000 < sum(lengths)


def test_doctor_refuses_a_git_that_lacks_what_is_used(cli, repo, monkeypatch):
    repo.commit({"a": "a"})
    repo.git("config", "filter.own.clean", "cat")
    real, old = git.text, "git version 2.30.2.windows.1"
    monkeypatch.setattr(git, "text", lambda *a: old if a[1] == "version" else real(*a))
    done = cli("doctor")
    assert done.exit_code and "Install git 2.31 or newer" in done.stdout
    for arguments in (["status"], ["log", "--no-such-option"]):
        with pytest.raises(UnavailableError, match=r"Install git 2\.31"):
            git.run(repo.root, *arguments)
