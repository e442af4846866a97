from pathlib import Path

import pytest

from forelore import MemoryService, NotFoundError, ValidationError, git
from forelore.git.checkout import open_checkout
from forelore.memory.notes import notes_for

RULE = "Headings are in sentence case."
FILES = {
    "docs/index.rst": "Index\n",
    "docs/usage.rst": "Usage\n",
    "docs/conf.py": "def setup():\n    return 1\n",
    "tools/conf.py": "def setup():\n    return 2\n",
    "app/[id]/page.tsx": "export const a = 1\n",
    "app/i/page.tsx": "export const b = 1\n",
}


@pytest.fixture
def root(repo):
    repo.commit(FILES)
    return str(repo.root)


def noted(service, root, *paths):
    return list(notes_for(service._ctx, open_checkout(Path(root), need_git=False), paths))


def states(service, root):
    (memory,) = service.recall("headings", repo_root=root)["memories"]
    return [(anchor["path"], anchor["state"]) for anchor in memory["anchors"]]


@pytest.mark.parametrize("prefix", ["", "./", "ROOT/"])
def test_the_note_comes_with_every_match_also_a_later_one(service, repo, root, prefix):
    service.remember(RULE, repo_root=root, files=[prefix.replace("ROOT", root) + "docs/*.rst"])
    repo.write({"docs/new.rst": "New\n"})
    assert states(service, root) == [("docs/*.rst", "fresh")]
    assert noted(service, root, *FILES) == ["docs/index.rst", "docs/usage.rst"]
    for result in service.impact(["docs/new.rst"], repo_root=root), service.check(repo_root=root):
        assert [note["content"] for note in result["notes"]] == [RULE]


@pytest.mark.parametrize(
    ("given", "covered"),
    [
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"]),
        ("[id]/page.tsx", ["app/[id]/page.tsx"]),
        ("app/[id]", ["app/[id]/page.tsx"]),
        ("app/[id]/*.tsx", ["app/[id]/page.tsx"]),
        ("app/[hij]/*.tsx", ["app/i/page.tsx"]),
        ("*.py", ["docs/conf.py", "tools/conf.py"]),
        ("docs\\{index,other}.rst", ["docs/index.rst"]),
    ],
)
def test_real_names_come_before_patterns(service, root, given, covered):
    note = service.remember(RULE, repo_root=root, files=[given])["id"]
    assert noted(service, root, *FILES) == covered
    service.confirm(note, repo_root=root)
    assert noted(service, root, *FILES) == covered


def test_a_deleted_file_with_brackets_does_not_turn_into_a_pattern(service, repo, root):
    service.remember(RULE, repo_root=root, files=["app/[id]/page.tsx"])
    repo.commit({"app/[id]/page.tsx": None})
    assert states(service, root) == [("app/[id]/page.tsx", "gone")]


def test_a_pattern_that_cannot_serve_is_refused_with_the_cause(service, root):
    with pytest.raises(NotFoundError, match=r"matches the pattern docs/\*\.md\.$"):
        service.remember(RULE, repo_root=root, files=["docs/*.md"])
    with pytest.raises(NotFoundError, match=r"Did you mean \*\*/\*\.rst"):
        service.remember(RULE, repo_root=root, files=[f"{root}/*.rst"])
    with pytest.raises(ValidationError, match="64 alternatives"):
        service.remember(RULE, repo_root=root, files=["{a,b}" * 7])
    with pytest.raises(ValidationError, match="outside the repository"):
        service.remember(RULE, repo_root=root, files=["../*.rst"])
    with pytest.raises(NotFoundError):
        service.remember(RULE, repo_root=root, files=["{../..,x}/*"])


@pytest.mark.parametrize("given", ["docs/*.rst", "docs"])
def test_it_is_gone_only_with_the_last_match(service, repo, root, given):
    note = service.remember(RULE, repo_root=root, files=[given])["id"]
    repo.git("rm", "docs/index.rst", "docs/conf.py")
    assert service.check(repo_root=root)["stale"] == service.stale(repo_root=root)["notes"] == []
    repo.git("rm", "docs/usage.rst")
    found = [service.check(repo_root=root, staged=staged) for staged in (True, False)]
    repo.commit()
    for result in (*found, service.check(repo_root=root, range="HEAD~1")):
        assert [each["id"] for each in result["stale"]] == [note]
    for paths, count in (["docs"], 1), (["docs/usage.rst"], 1), (["app"], 0):
        assert service.stale(repo_root=root, paths=paths)["count"] == count
    assert service.confirm(note, repo_root=root)["dropped"] == [given]


def test_it_follows_its_folder_and_survives_a_correction(service, repo, root):
    note = service.remember(RULE, repo_root=root, files=["docs/*.rst"])["id"]
    repo.git("mv", "docs", "manual")
    repo.commit()
    assert states(service, root) == [("manual/*.rst", "moved")]
    assert noted(service, root, "manual/index.rst", "manual/conf.py") == ["manual/index.rst"]
    assert service.check(repo_root=root, range="HEAD~1")["stale"] == []
    service.correct(note, "Headings are in title case.", repo_root=root)
    assert states(service, root) == [("manual/*.rst", "fresh")]


def test_ignored_and_sparse_files_match(service, repo, root):
    repo.commit({".gitignore": "dist/\n", "dist/a.js": ""})
    service.remember(RULE, repo_root=root, files=["dist/*.js", "docs/*.rst"])
    repo.git("sparse-checkout", "set", "app", "dist")
    assert states(service, root) == [("dist/*.js", "fresh"), ("docs/*.rst", "fresh")]


def test_a_pattern_says_where_a_symbol_is(service, root):
    made = service.remember(RULE, repo_root=root, files=["tools/*.py"], symbols=["setup"])
    assert {anchor["path"] for anchor in made["anchors"]} == {"tools/*.py", "tools/conf.py"}


def test_it_can_be_written_without_a_checkout(service, root):
    service.remember(RULE, files=["docs/*.rst", "app/[id]/page.tsx"])
    covered = ["docs/index.rst", "docs/usage.rst", "app/[id]/page.tsx"]
    assert noted(service, root, *FILES) == covered


def test_it_works_in_a_folder_without_git(service, tmp_path):
    page = tmp_path / "plain" / ".github" / "ci.yml"
    page.parent.mkdir(parents=True)
    page.touch()
    root = str(tmp_path / "plain")
    service.remember(RULE, repo_root=root, files=[".github/*.yml"])
    assert noted(service, root, ".github/ci.yml", "ci.yml") == [".github/ci.yml"]
    page.unlink()
    assert states(service, root) == [(".github/*.yml", "gone")]


def test_the_graph_has_it_on_each_file(service, root):
    service.remember(RULE, repo_root=root, files=["*.py"])
    assert RULE in str(service.code_impact(["tools/conf.py"], repo_root=root))
    assert RULE not in str(service.code_impact(["app/i/page.tsx"], repo_root=root))
    links = service.export_code_graph(repo_root=root)["graph"]["memory_links"]
    assert [link["node"] for link in links] == ["docs/conf.py", "tools/conf.py"]


def test_reading_a_note_lists_no_files(service, root, monkeypatch):
    service.remember(RULE, repo_root=root, files=["**/*.rst"])
    commands, run = [], git.run
    monkeypatch.setattr(git, "run", lambda *a, **k: commands.append(a[1]) or run(*a, **k))
    assert noted(service, root, "docs/index.rst") == ["docs/index.rst"]
    assert "ls-files" not in commands
    service.remember("Pages are in English.", repo_root=root, files=["docs/*.rst"])
    assert "ls-files" in commands


def test_it_travels_in_an_export(service, root, tmp_path):
    service.remember(RULE, repo_root=root, files=["app/[id]/*.tsx"])
    service.export(str(tmp_path / "all.jsonl"))
    with MemoryService.create(tmp_path / "other.db") as other:
        other.import_export(str(tmp_path / "all.jsonl"))
        assert noted(other, root, *FILES) == ["app/[id]/page.tsx"]
