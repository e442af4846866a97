from contextlib import closing

from forelore.git.cache import open_cache
from forelore.git.checkout import open_checkout

SCHEMA = "CREATE TABLE names (name TEXT)"


def add_and_count(repo, folder, key=None):
    with closing(open_cache(open_checkout(repo.root), folder, key, "test", SCHEMA)) as cache:
        cache.execute("INSERT INTO names VALUES ('src/merger_plan.py')")
        return cache.execute("SELECT count(*) FROM names").get


def test_with_a_key_it_is_encrypted_and_another_key_starts_anew(repo, tmp_path):
    folder = tmp_path / "cache"
    assert [add_and_count(repo, folder, digit * 64) for digit in "aab"] == [1, 2, 1]
    files = list(folder.rglob("*.db*"))
    assert files
    assert not any(b"merger_plan" in file.read_bytes() for file in files)


def test_where_nothing_can_be_written_it_lives_in_memory(repo, tmp_path):
    (tmp_path / "file").touch()
    assert [add_and_count(repo, tmp_path / "file") for _ in range(2)] == [1, 1]
