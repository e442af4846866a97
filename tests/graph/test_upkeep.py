"""The graph answers in any state of the repository and of its own caches."""

import json
from contextlib import closing

import pytest

from forelore.code.index import Index
from forelore.code.snapshot import Snapshot
from forelore.git.checkout import Checkout
from forelore.impact.dependents import Links

FILES = {"tax.py": "def vat(): ...\n", "cart.py": "from tax import vat\nvat()\n"}


def test_impact_before_the_first_commit(service, repo):
    repo.write(FILES)
    repo.git("add", "tax.py")
    found = service.code_impact(repo_root=str(repo.root))
    assert found["changed_files"] == ["cart.py", "tax.py"]
    assert [symbol["id"] for symbol in found["symbols"]] == ["tax.py::vat"]


def test_a_bare_revision_means_what_was_committed_since(service, repo):
    start = repo.commit(FILES)
    repo.commit({"tax.py": "def vat(): return 1\n"})
    repo.write({"cart.py": "uncommitted = 1\n"})
    root = str(repo.root)
    assert service.code_impact(repo_root=root, git_range=start)["changed_files"] == ["tax.py"]


@pytest.mark.parametrize("setting", ["submodule.recurse=true", "diff.orderFile=.missing"])
def test_symbols_are_found_however_git_is_set(service, repo, setting):
    repo.commit(FILES)
    repo.git("config", *setting.split("="))
    root = str(repo.root)
    service.remember("It rounds down.", repo_root=root, symbols=["vat"])
    callers = service.impact(["tax.py"], repo_root=root, symbol="vat")["symbol"]["callers"]
    assert [caller["path"] for caller in callers] == ["cart.py"]


@pytest.mark.parametrize("damage", ["all", "pages", "last page", "value"])
def test_a_damaged_cache_is_rebuilt_within_the_call(service, repo, home, damage):
    repo.commit(FILES)
    before = service.code_impact(["tax.py"], repo_root=str(repo.root))
    (cache,) = home.rglob("symbols-*.db")
    data = cache.read_bytes()
    kept = {"all": 0, "pages": 4096, "last page": len(data) - 4096}.get(damage)
    if kept is None:
        damaged = data.replace(b'[[["function"', b"x" * 13)
    else:
        damaged = data[:kept].ljust(len(data), b"U")
    assert damaged != data
    cache.write_bytes(damaged)
    assert service.code_impact(["tax.py"], repo_root=str(repo.root)) == before
    assert before["dependent_files"] == ["cart.py"]


@pytest.mark.parametrize(
    ("name", "command"),
    [("history", "impact tax.py"), ("knowledge", "recall refunds"), ("knowledge", "learn")],
)
def test_other_caches_are_rebuilt_within_the_call(cli, repo, home, name, command):
    repo.commit(FILES | {"docs/a.md": "# Refunds\n\nRefunds take five days.\n"})
    before = cli(*command.split(), cwd=repo.root)
    (cache,) = home.rglob(f"{name}-*.db")
    data = cache.read_bytes()
    # The first pages stay, so that it opens.
    cache.write_bytes(data[: 4 * 4096].ljust(len(data), b"U"))
    after = cli(*command.split())
    assert (after.exit_code, after.output) == (0, before.output)
    assert b"U" * 4096 not in cache.read_bytes()


def test_answers_follow_uncommitted_manifests(repo, tmp_path):
    def aliased(target):
        return json.dumps({"compilerOptions": {"paths": {"door": [target]}}})

    def ask():
        links = Links(Snapshot(checkout, index, budget=1e9))
        return links.linked("app/a.ts", "b.ts"), links.dependents("b.ts")

    head = repo.commit({"app/a.ts": "import 'door';", "b.ts": "", "other.ts": ""})
    checkout = Checkout(repo.root, repo.root / ".git", head)
    with closing(Index(checkout, tmp_path / "cache", None)) as index:
        assert ask() == (False, [])
        repo.write({"tsconfig.json": aliased("b.ts")})
        assert ask() == ask() == (True, ["app/a.ts"])
        repo.write({"tsconfig.json": aliased("other.ts")})
        assert ask() == (False, [])


def test_a_note_on_a_function_in_a_component_goes_stale(service, repo):
    component = "<template>{}</template>\n<script>\nfunction total() {{ return {} }}\n</script>\n"
    repo.commit({"Cart.vue": component.format("a", 1)})
    root = str(repo.root)
    service.remember("It leaves out tax.", repo_root=root, symbols=["total"])
    for markup, value, state in [("\n{{ total() }}", 1, "fresh"), ("a", 2, "changed")]:
        repo.write({"Cart.vue": component.format(markup, value)})
        (symbol,) = service.search_code("total", repo_root=root)["symbols"]
        assert symbol["linked_memories"][0]["anchor"]["state"] == state
