"""A file that cannot be had just now takes nothing with it: no passage, and no anchor."""

import errno
import os
import shutil
import subprocess

import pytest

from tests.stores import engines_for
from tests.support import Repo

PAGES = {"docs/mail.md": "Mail goes through Mailgun.", "docs/tea.md": "The shop sells tea."}
CODE = {"lib/pager.py": "def paginate():\n    return 0\n", "lib/other.py": "", "app/main.py": ""}


def live(service):
    return sorted(m["content"] for m in service.list_memories(workspace="default")["memories"])


def load(service, repo):
    given = {"repo_root": str(repo.root), "confirmed": True, "retire_missing": True}
    return service.import_document_tree(str(repo.root), **given)


def conflict(repo, ours, theirs):
    repo.git("checkout", "--quiet", "-b", "side")
    repo.commit(theirs)
    repo.git("checkout", "--quiet", "main")
    repo.commit(ours)
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "side")


def sparse(repo, *_):
    repo.git("sparse-checkout", "set", "app")


def emptied(repo, *_):
    repo.write(dict.fromkeys([*PAGES, "lib/pager.py", "lib/other.py"]))


def unmounted(repo, *_):
    for name in ("docs", "lib"):
        shutil.rmtree(repo.root / name)
        (repo.root / name).symlink_to(repo.root / "nowhere")


def closed(repo, monkeypatch):
    """Permissions do not bind root, which may be running the tests."""

    def refusing(real):
        def call(path, *args, **options):
            if any(f"{repo.root}/{name}/" in str(path) for name in ("docs", "lib")):
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(path, *args, **options)

        return call

    monkeypatch.setattr(os, "lstat", refusing(os.lstat))
    monkeypatch.setattr(os, "stat", refusing(os.stat))


def merging(repo, *_):
    theirs = {"app/main.py": "b = 1\n", "docs/mail.md": None, "lib/pager.py": None}
    conflict(repo, {"app/main.py": "a = 1\n"}, theirs)


def conflicted(repo, *_):
    ours, theirs = (
        {"docs/mail.md": f"Mail goes through {name}.", "lib/pager.py": f"def {name}():\n    1\n"}
        for name in ("Postmark", "Sendmail")
    )
    conflict(repo, ours, theirs)


@engines_for(
    ["hide"],
    [[sparse], [emptied], [unmounted], [closed], [merging], [conflicted]],
    on_postgresql=[0],
)
def test_what_is_only_out_of_reach_keeps_its_passages_and_anchors(store, repo, monkeypatch, hide):
    repo.commit(PAGES | CODE | {"README.md": "A shop."})
    root = str(repo.root)
    load(store, repo)
    places = {"files": ["lib/pager.py"]}, {"symbols": ["paginate"]}, {"files": ["lib/pag*.py"]}
    notes = [
        store.remember(f"Note {n}.", repo_root=root, keep_both=True, **p)
        for n, p in enumerate(places)
    ]
    before = live(store)
    hide(repo, monkeypatch)
    load(store, repo)
    assert live(store) == before
    assert store.stale(repo_root=root)["count"] == 0
    for note in notes:
        confirmed = store.confirm(note["id"], repo_root=root)
        assert (len(confirmed["anchors"]), confirmed["dropped"]) == (1, [])


def test_a_deletion_counts_once_the_checkout_is_whole_again(service, repo):
    repo.commit(PAGES | CODE)
    load(service, repo)
    note = service.remember("Pages count from 0.", repo_root=str(repo.root), symbols=["paginate"])
    sparse(repo)
    assert service.stale(repo_root=str(repo.root))["count"] == 0
    repo.git("sparse-checkout", "disable")
    emptied(repo)
    repo.commit()
    learned = service.learn(repo_root=repo.root, confirmed=True, retire_missing=True)
    assert learned["documents"]["counts"]["retired"] == 3
    assert service.confirm(note["id"], repo_root=str(repo.root))["dropped"]


def test_code_that_moved_out_of_the_cone_is_not_gone(service, repo):
    repo.commit({"app/main.py": CODE["lib/pager.py"], "lib/other.py": ""})
    note = service.remember("Pages count from 0.", repo_root=str(repo.root), symbols=["paginate"])
    repo.commit({"app/main.py": "", "lib/other.py": CODE["lib/pager.py"]})
    sparse(repo)
    assert service.confirm(note["id"], repo_root=str(repo.root))["dropped"] == []


def test_a_submodule_that_is_not_checked_out_is_not_deleted(service, repo, tmp_path):
    Repo(tmp_path / "manual").commit({"mail.md": PAGES["docs/mail.md"]})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "manual", "manual")
    repo.commit({"README.md": "A shop."})
    service.import_document_tree(str(repo.root), confirmed=True)
    repo.git("submodule", "deinit", "manual")
    report = service.import_document_tree(str(repo.root), confirmed=True, retire_missing=True)
    assert "submodule is not checked out" in report["files"][0]["reason"]
    assert PAGES["docs/mail.md"] in live(service)


def test_an_empty_mount_point_retires_nothing(service, tmp_path):
    (share := tmp_path / "share").mkdir()
    for name, text in PAGES.items():
        (share / name.removeprefix("docs/")).write_text(text, encoding="utf-8")
    service.import_document_tree(str(share), confirmed=True)
    share.rename(tmp_path / "away")
    share.mkdir()
    service.import_document_tree(str(share), confirmed=True, retire_missing=True)
    assert live(service) == sorted(PAGES.values())


@pytest.mark.parametrize(
    ("name", "first", "second", "kept"),
    [
        (
            "a.sql",
            "SELECT tea;",
            "SELECT tea;\nINSERT INTO t VALUES " + "(1), " * 2_000,
            "SELECT tea",
        ),
        ("a.js", "let tea = 1;", "let a=1;" * 2_000, "let tea"),
        (
            "a.jsonl",
            '{"a": "%s"}\n{"b": "tea"}' % ("x " * 900),
            '{"a": "%s"}\n{"b": "te' % ("x " * 900),
            "tea",
        ),
    ],
    ids=["long line", "minified", "cut short"],
)
def test_a_file_that_is_hard_to_read_keeps_its_text(service, tmp_path, name, first, second, kept):
    for text in (first, second):
        (tmp_path / name).write_text(text, encoding="utf-8")
        report = service.import_document_tree(str(tmp_path / name), confirmed=True)
    assert any(kept in content for content in live(service))
    assert report["state"] == ("completed" if name == "a.sql" else "partial")


def test_an_ignored_page_is_withdrawn_until_it_is_no_longer_ignored(cli, service, repo):
    repo.commit(PAGES)
    assert cli("import", "documents", "docs", "--yes", cwd=repo.root).exit_code == 0
    assert "Mailgun" in cli("recall", "mail").stdout
    repo.write({".foreloreignore": "mail.md\n"})
    assert "goes through" not in cli("recall", "mail").stdout + cli("ask", "mail Mailgun").stdout
    assert service.recall("mail Mailgun")["context"].count("goes through") == 0
    assert "listed in .foreloreignore" in cli("import", "documents", "docs/mail.md", "--yes").output
    assert "listed in .foreloreignore" in cli("learn", "--yes").output
    assert live(service) == [PAGES["docs/tea.md"]]
    repo.write({".foreloreignore": None})
    cli("import", "documents", "docs", "--yes")
    assert live(service) == sorted(PAGES.values())
