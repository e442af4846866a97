"""A passage is erased, retired or changed by its id, and stays so."""

import shutil

import pytest

from forelore import MemoryService, NotFoundError, ValidationError
from forelore.git.checkout import open_checkout
from forelore.knowledge.commits import messages
from forelore.mcp import native
from tests.knowledge.support import WHY, on_disk, served, view
from tests.support import Repo, as_agent, desk_of, with_token, write_drafts

CODE = "The door of the warehouse opens with zanzibar.\n\nType: string"
OTHER = "Deploys go out on Friday.\n\nType: string"
GUIDE = f"# Guide\n\n## Door\n\n{CODE}\n\n## Deploys\n\n{OTHER}\n"


@pytest.fixture
def shop(repo):
    repo.commit({"docs/guide.md": GUIDE}, WHY)
    return repo


def erase(service, passage_id):
    return service.secure_erase(passage_id, confirmed=True)


def forget(service, passage_id):
    return as_agent(service).forget(passage_id)


@pytest.mark.parametrize("remove", [erase, forget])
def test_it_stays_out_whatever_happens_around_it(store, shop, home, remove):
    found = served(store, shop)
    for text in (CODE, WHY):
        remove(store, found[text].id)
    assert served(store, shop).keys() == {OTHER}
    assert on_disk(home / "cache", "zanzibar") == on_disk(home / "cache", "currenc") == []
    shop.write({"docs/guide.md": GUIDE.replace("## Door\n", "## Keys\n\nAsk Ines.\n")})
    shop.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert served(store, shop).keys() == {"Ask Ines.", OTHER}
    shutil.rmtree(home / "cache")
    checkout = open_checkout(shop.root)
    assert messages(store._ctx, checkout, [checkout.head]) == {}
    shop.git("mv", "docs/guide.md", "docs/handbook.md")
    shop.git("commit", "--quiet", "--amend", "--no-edit", "--date=2020-01-01T00:00:00")
    store.learn(repo_root=shop.root)
    assert served(store, shop).keys() == {"Ask Ines.", OTHER}


def test_an_erasure_leaves_the_text_in_no_file_and_travels_by_sync(service, shop, home, tmp_path):
    service.remember("Tea is sold by weight.")
    key = service.sync_init(str(tmp_path / "shared"), workspace="default")["key"]
    with MemoryService.create(home / "laptop.db") as laptop:
        laptop.sync_join(str(tmp_path / "shared"), key)
        passage = served(laptop, shop)[CODE].id
        assert served(service, shop)[CODE].id == passage
        assert service.secure_erase(passage, dry_run=True)["erased"] == [passage]
        assert CODE in served(service, shop)
        result = erase(service, passage)
        assert result["status"] == "erased" and "docs/guide.md § Door" in result["not_reached"][0]
        laptop.sync()
        assert on_disk(home, "zanzibar") == []
        assert CODE not in served(laptop, shop)
    assert erase(service, passage)["status"] == "erased"
    assert service.verify_receipts()["valid"]
    service.import_document_tree(str(shop.root / "docs"), repo_root=shop.root, confirmed=True)
    assert on_disk(home, "zanzibar") == []


def test_erasing_a_memory_names_the_passages_that_hold_its_text(service, shop):
    passage = served(service, shop)[OTHER].id
    said = service.remember("Deploys go out on Friday.")["id"]
    assert erase(service, said)["also_quoted_in"] == [passage]


def test_erasing_one_short_commit_leaves_its_namesakes(service, repo, monkeypatch):
    ids = []
    for day in "12":
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"2024-01-0{day}T12:00:00Z")
        ids.append(repo.commit(message="Fix a typo"))
    passage = served(service, repo)["Fix a typo"]
    erase(service, passage.id)
    assert {served(service, repo)["Fix a typo"].commit, passage.commit} == set(ids)


def test_the_commands_take_a_passages_id(cli, service, shop, tmp_path):
    assert cli("learn", cwd=shop.root).exit_code == 0
    found = served(service, shop)
    shown = cli("inspect", found[CODE].id, cwd=tmp_path).stdout
    assert CODE in shown and "docs/guide.md § Door" in shown
    assert service.list_memories(history=True)["memories"] == []
    assert cli("forget", found[CODE].id).exit_code == 0
    assert cli("erase", found[WHY].id, "--yes").exit_code == 0
    assert served(service, shop).keys() == {OTHER}
    assert cli("undo", found[CODE].id).exit_code == 0
    assert [one["content"] for one in service.list_memories()["memories"]] == [CODE]
    assert cli("erase", found[CODE].id, "--yes").exit_code == 0
    assert service.list_memories(history=True)["memories"] == []
    assert served(service, shop).keys() == {OTHER}


def test_a_changed_passage_becomes_a_memory_that_stands_in_for_it(service, shop):
    found = served(service, shop)
    with pytest.raises(ValidationError, match="Nothing to change"):
        service.update_memory(found[OTHER].id)
    assert served(service, shop) == found
    service.pin(found[WHY].id)
    service.correct(found[OTHER].id, "Deploys go out daily.")
    assert served(service, shop).keys() == {CODE}
    held = {one["content"]: one["pinned"] for one in service.list_memories()["memories"]}
    assert held == {WHY: True, "Deploys go out daily.": False}
    assert service.get_memory(found[WHY].id)["provenance"]["citation"] == found[WHY].citation
    assert messages(service._ctx, open_checkout(shop.root), [found[WHY].commit])


def test_an_id_shows_nothing_that_the_checkout_no_longer_serves(service, shop):
    passage = served(service, shop)[CODE].id
    assert service.get_memory(passage)["content"] == CODE
    shop.write({"docs/guide.md": "Gone."})
    with pytest.raises(NotFoundError, match="may have changed"):
        service.get_memory(passage)


def test_one_id_in_two_repositories_needs_a_name(service, shop, tmp_path):
    blog = Repo(tmp_path / "blog")
    blog.commit({"docs/guide.md": GUIDE}, "Start a blog")
    passage = served(service, shop)[CODE].id
    served(service, blog)
    service.close()
    with pytest.raises(ValidationError, match="blog and shop"):
        service.forget(passage)
    service.forget(passage, repo="blog")
    assert CODE in served(service, shop) and CODE not in served(service, blog)


@pytest.mark.parametrize("sensitivity", ["normal", "secret"])
def test_an_imported_page_is_not_served_twice_and_stays_secret(service, shop, sensitivity):
    served(service, shop)
    place = {"repo_root": shop.root, "sensitivity": sensitivity}
    service.import_document_tree(str(shop.root / "docs"), confirmed=True, **place)
    shop.write({"docs/guide.md": f"{GUIDE}\n## More\n\nNew."})
    assert served(service, shop).keys() == {WHY, *["New."] * (sensitivity == "normal")}
    assert len(service.list_memories()["memories"]) == 2


def test_a_token_of_another_workspace_hides_nothing(service, shop):
    service.learn(repo_root=shop.root)
    outsider = with_token(service, service.create_token("dev", workspaces=["other"])["token"])
    document = service.get_memory(served(service, shop)[CODE].id)["document"]
    draft = {"content": CODE, "document": document, "sensitivity": "secret"}
    outsider.secure_erase(
        write_drafts(outsider, [draft | {"content": OTHER}])[0]["id"], confirmed=True
    )
    write_drafts(outsider, [draft])
    assert served(service, shop).keys() == {CODE, OTHER, WHY}


def test_an_index_that_cannot_be_written_serves_nothing_that_is_withheld(service, shop):
    found = served(service, shop)
    cache = view(service, shop).cache
    service.forget(found[OTHER].id)
    cache.rows("PRAGMA query_only = ON")
    assert served(service, shop).keys() == {CODE, WHY}


def test_an_agent_reads_and_changes_a_passage_through_its_tools(service, shop):
    found, desk = served(service, shop), desk_of(service, str(shop.root))
    assert "docs/guide.md § Door" in native.get_memory(desk, found[CODE].id)
    said = native.update_memory(desk, found[CODE].id, pinned=True, content="It has a key now.")
    assert said.startswith("Pinned. Corrected")
    assert native.update_memory(desk, found[WHY].id, retire=True) == "Retired."
    (memory,) = service.list_memories()["memories"]
    assert (memory["content"], memory["pinned"]) == ("It has a key now.", True)
    assert served(service, shop).keys() == {OTHER}


def test_pinning_a_passage_takes_no_sentence_from_another(service, repo):
    warning = "Never run this in production without a backup."
    reset, purge = f"It empties the queue. {warning}", f"It deletes old orders. {warning}"
    repo.commit({"README.md": f"# Reset\n\n{reset}\n\n# Purge\n\n{purge}"})
    service.pin(served(service, repo)[reset].id)
    assert served(service, repo).keys() == {purge, "Change"}


@pytest.mark.parametrize("indexed", [True, False])
def test_an_erased_subject_does_not_come_back_in_its_revert_or_unnoticed(store, repo, indexed):
    subject = "Use a special ledger for Walrus"
    repo.commit({"CHANGELOG.md": f"# 1.0.0\n\n- {subject} (#12)\n"})
    repo.commit({"ledger.py": "x = 1\n"}, f"feat: {subject} (#12)")
    if indexed:
        repo.git("revert", "--no-edit", "HEAD")
    found = served(store, repo)
    result = erase(store, found[f"feat: {subject} (#12)"].id)
    if not indexed:
        repo.git("revert", "--no-edit", "HEAD")
    (entry,) = [one for text, one in served(store, repo).items() if "Walrus" in text]
    assert entry.kind == "changelog" and result["also_quoted_in"] == [entry.id]
    assert messages(store._ctx, open_checkout(repo.root), [repo.git("rev-parse", "HEAD")]) == {}
