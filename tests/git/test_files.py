import pytest

from forelore import ValidationError
from forelore.git import files


def walk(root, start=""):
    return files.walk(root, start, files.ignored(root, start))


def test_a_walk_lists_links_and_enters_neither_them_nor_what_is_ignored(repo, tmp_path):
    hidden = ["build/a.md", "docs/node_modules/a.md", ".cache/a.md", "docs/a.log"]
    repo.write({".gitignore": "build/\n*.log\n", **dict.fromkeys(["docs/a.md", *hidden], "")})
    (repo.root / "docs/up").symlink_to(tmp_path)
    found = {entry.path: entry.is_link for entry in walk(repo.root)}
    assert found == {".gitignore": False, "docs/a.md": False, "docs/up": True}
    assert [entry.path for entry in walk(repo.root, "build")] == ["build/a.md"]


def test_a_folder_that_cannot_be_listed_is_named(repo):
    (entry,) = walk(repo.root, "gone")
    assert (entry.path, bool(entry.unreadable)) == ("gone", True)


def test_a_walk_past_its_limit_is_refused(repo):
    repo.write(dict.fromkeys("abc", ""))
    assert len(files.at_most(3, walk(repo.root), repo.root)) == 3
    with pytest.raises(ValidationError, match="holds over 2 files"):
        files.at_most(2, walk(repo.root), repo.root)
