"""A store in which the first release's `learn` made memories of pages and commits."""

import gzip
import shutil
from pathlib import Path

import pytest

from forelore import MemoryService
from forelore.documents.revisions import INDEXED
from forelore.git.checkout import open_checkout
from forelore.knowledge.commits import messages
from forelore.store import erasure
from tests.formats.learned import COMMITS, DECISION, IMPORTED, PAGE, shop
from tests.knowledge.support import served
from tests.support import Repo

SPARE = {PAGE["untouched"], COMMITS["untouched"]}
KEPT = {
    *(PAGE[how] for how in ("pinned", "titled", "linked", "important", "secret")),
    *("Refunds take nine days.", "Post leaves twice a day.", "Ines counts the stock."),
    *(COMMITS["pinned"], DECISION, IMPORTED),
}


def unpacked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sample = Path(__file__).with_name("learned-v1") / "store.db.gz"
    path.write_bytes(gzip.decompress(sample.read_bytes()))
    return path


@pytest.fixture
def old(home):
    with MemoryService.create(unpacked(home / "store.db")) as service:
        yield service


@pytest.fixture
def repo(tmp_path):
    made = shop(tmp_path / "shop")
    made.write({"docs/office.md": IMPORTED})
    return made


def live(service, **more):
    return {m["content"]: m for m in service.list_memories(**more)["memories"]}


def test_untouched_copies_give_way_and_all_that_a_user_did_stays(old, repo, home):
    before = old.list_memories(history=True)["memories"]
    assert live(old).keys() == KEPT | SPARE
    assert served(old, repo).keys() == SPARE | {"Start"}
    assert live(old).keys() == KEPT
    after = old.list_memories(history=True)["memories"]
    assert [m["id"] for m in after] == [m["id"] for m in before]
    mail = live(old, history=True)[PAGE["untouched"]]["id"]
    assert old.inspect(mail)["chain"][0]["ended_reason"] == INDEXED
    assert old.verify_receipts()["valid"]
    ids = repo.git("rev-list", "HEAD").split()
    told = messages(old._ctx, open_checkout(repo.root), ids).values()
    assert [one.subject[:6] for one in told] == ["Switch", "Drop t", "Start"]

    shutil.rmtree(home / "cache")
    page = (repo.root / "docs/guide.md").read_text().replace("Mailgun", "Postmark")
    repo.commit({"docs/guide.md": page}, "Start")
    now = {"Mail goes out through Postmark.", COMMITS["untouched"], "Start"}
    assert served(old, repo).keys() == now


def test_a_copy_can_be_brought_back_or_imported_again(old, repo):
    assert old.learn(repo_root=repo.root)["copies_ended"] == 2
    old.undo(live(old, history=True)[COMMITS["untouched"]]["id"])
    old.import_document_tree(str(repo.root / "docs"), repo_root=repo.root, confirmed=True)
    assert served(old, repo).keys() == {"Start"}
    assert live(old).keys() >= SPARE and PAGE["erased"] not in live(old, history=True)


def test_a_reader_is_served_the_copies_and_nothing_twice(old, repo, home):
    with MemoryService.create(home / "store.db", read_only=True) as reader:
        assert not served(reader, repo).keys() & (KEPT | SPARE)
    assert live(old).keys() == KEPT | SPARE


def test_a_shallow_clone_leaves_the_commits_that_it_lacks(old, repo, tmp_path):
    repo.git("clone", "--quiet", "--depth=1", repo.root.as_uri(), tmp_path / "short")
    short = Repo(tmp_path / "short")
    short.git("remote", "set-url", "origin", repo.git("remote", "get-url", "origin"))
    assert served(old, short).keys() == {PAGE["untouched"]}
    assert live(old).keys() == KEPT | {COMMITS["untouched"]}


def test_a_pin_on_another_device_outlasts_the_take_over(old, repo, tmp_path):
    key = old.sync_init(str(tmp_path / "shared"), workspace="default")["key"]
    with MemoryService.create(tmp_path / "laptop.db") as laptop:
        laptop.sync_join(str(tmp_path / "shared"), key)
        served(old, repo)
        laptop.pin(live(laptop)[PAGE["untouched"]]["id"])
        for device in (old, laptop, old):
            device.sync()
        for device in (old, laptop):
            assert served(device, repo).keys() == {COMMITS["untouched"], "Start"}
            assert live(device)[PAGE["untouched"]]["pinned"]


def test_the_first_search_already_serves_the_checkout_and_nothing_twice(old, repo):
    page = (repo.root / "docs/guide.md").read_text().replace("Mailgun", "Postmark")
    repo.commit({"docs/guide.md": page})
    found = old.recall("mail goes out", repo_root=repo.root)["memories"]
    assert [m["content"] for m in found if "Mail" in m["content"]] == [
        "Mail goes out through Postmark."
    ]
    for text in (PAGE["pinned"], COMMITS["untouched"], PAGE["erased"], COMMITS["retired"]):
        found = [m["content"] for m in old.recall(text, repo_root=repo.root)["memories"]]
        assert found.count(text) == (text in KEPT | SPARE)


def is_erased(texts):
    return {PAGE["erased"], COMMITS["erased"]}.isdisjoint(texts)


def test_what_was_erased_stays_out_for_a_reader_too(old, repo, home):
    assert live(old)
    with MemoryService.create(home / "store.db", read_only=True) as reader:
        assert served(reader, repo).keys() == {"Start"}
    assert is_erased(served(old, repo))
    assert not erasure.unmarked(old._ctx.db)


@pytest.mark.parametrize("unasked", [True, False])
def test_an_erased_commit_is_not_told_before_the_first_search(old, repo, unasked):
    ctx = old._ctx.acting_as(old._ctx.caller._replace(unasked=unasked))
    told = messages(ctx, open_checkout(repo.root), repo.git("rev-list", "HEAD").split()).values()
    subjects = {one.subject for one in told}
    assert "Start" in subjects and "Remove the VIP list" not in subjects
    assert unasked or "Drop the Redis cache" in subjects


def test_erasures_hold_when_the_first_search_is_on_an_older_branch(old, repo, monkeypatch):
    branch = repo.git("branch", "--show-current").strip()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-03-02T13:00:00Z")
    repo.git("checkout", "--quiet", "-b", "maintenance", "HEAD~4")
    repo.commit({"docs/guide.md": "# Guide\n\nOrders are taken by phone."})
    assert "Orders are taken by phone." in served(old, repo)
    repo.git("checkout", "--quiet", branch)
    assert is_erased(served(old, repo))


def test_a_shallow_clone_finishes_once_it_is_deepened(old, repo, tmp_path):
    repo.git("clone", "--quiet", "--depth=1", repo.root.as_uri(), tmp_path / "short")
    short = Repo(tmp_path / "short")
    short.git("remote", "set-url", "origin", repo.git("remote", "get-url", "origin"))
    served(old, short)
    short.git("fetch", "--quiet", "--unshallow", repo.root.as_uri())
    assert served(old, short).keys() == SPARE | {"Start"}
    assert live(old).keys() == KEPT
