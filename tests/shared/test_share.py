"""Sharing what one has stored, and how its author then sees it."""

import json

import pytest

from forelore import ForeloreError
from tests.hosts.sessions import Session, tools
from tests.shared.pay import CENTS, pay
from tests.support import as_agent


@pytest.fixture
def at(shop):
    return {"repo_root": str(shop.root)}


def told(service, at):
    """By each way of asking, which must agree."""
    on_file = [note["content"] for note in service.impact(["pay.py"], **at)["notes"]]
    recalled = service.recall("bank rejects amount cents", **at)["memories"]
    assert on_file == [one["content"] for one in recalled if "bank" in one["content"]]
    return on_file


def test_a_shared_memory_is_one_readable_file_that_its_author_hears_once(shop, service, at):
    saved = service.remember(CENTS, symbols=["charge"], pinned=True, **at)["id"]
    preview = service.share(saved, dry_run=True, **at)
    assert shop.git("status", "--porcelain") == ""
    shared = service.share(saved, **at)
    assert shared["id"].startswith(
        ".forelore/notes/the-bank-rejects-an-amount-that-is-not-in-whole-"
    )
    assert (shop.root / shared["id"]).read_text() == preview["content"]
    header = f"files: pay.py\nsymbols: charge\npinned: true\nfrom: {saved}"
    assert preview["content"] == f"---\n{header}\n---\n{CENTS}\n"
    assert shop.git("status", "--porcelain", "-uall") == f"?? {shared['id']}"
    assert not service.share(saved, **at)["written"]
    assert told(service, at) == [CENTS]
    session = Session(shop.root)
    heard = session.start() + session.prompt("what does the bank reject?") + session.read("pay.py")
    assert heard.count(CENTS) == 1


def test_from_then_on_the_file_speaks_for_the_memory(shop, service, at):
    saved = service.remember(CENTS, files=["pay.py"], **at)["id"]
    file = shop.root / service.share(saved, **at)["id"]
    file.unlink()
    assert told(service, at) == [CENTS], "A change of mind loses nothing."
    service.share(saved, **at)
    before = shop.git("rev-parse", "HEAD")
    shop.commit()
    file.write_text(file.read_text().replace("whole cents", "euro cents"))
    assert told(service, at) == [CENTS.replace("whole", "euro")]
    shop.git("rm", "-f", file)
    deleted = shop.commit()
    assert told(service, at) == []
    shop.git("checkout", before)
    assert told(service, at) == [CENTS], "This branch never had the file."
    shop.git("checkout", deleted)
    assert service.remember(CENTS, files=["pay.py"], **at)["op"] == "add"
    assert told(service, at) == [CENTS]


def test_a_note_that_says_the_same_as_a_memory_is_told_in_its_place(shop, service, at):
    service.remember(CENTS, files=["pay.py", "lib/tax.py"], **at)
    shop.write({".forelore/notes/a.md": f"files: pay.py\n{CENTS}"})
    assert told(service, at) == [CENTS]
    assert [note["content"] for note in service.impact(["lib/tax.py"], **at)["notes"]] == [CENTS]


def test_a_later_version_updates_the_file_unless_someone_has_edited_it(shop, service, at, cli):
    first = service.remember("The limit is 20 euros.", subject_key="limit", **at)["id"]
    path = service.share(first, **at)["id"]
    assert path in " ".join(service.secure_erase(first, dry_run=True)["not_reached"])
    second = service.remember("The limit is 50 euros.", subject_key="limit", **at)
    assert second["outdated_note"] == path == service.share(second["id"], **at)["id"]
    text = (shop.root / path).read_text()
    assert "50 euros" in text
    shop.write({path: text + "That is the bank's doing.\n"})
    said = cli("correct", second["id"], "The limit is 90 euros.", cwd=shop.root).output
    assert f"Edit or delete {path}" in said
    with pytest.raises(ForeloreError, match="edited since"):
        service.share(said.split()[4], **at)
    with pytest.raises(ForeloreError, match="edit or delete that file"):
        service.retire(path)


def test_what_is_private_doubtful_or_anothers_is_refused(shop, service, at):
    def saved(text, **more):
        return service.remember(text, **at | more)["id"]

    retired, stale = saved("Deploys are on Fridays."), saved(CENTS, symbols=["charge"])
    service.retire(retired)
    shop.commit(pay("amount * 2"))
    refusals = {
        "is secret": saved("The safe is behind the picture.", sensitivity="secret"),
        "is sensitive": saved("The audit is in May.", sensitivity="sensitive"),
        "not been approved": saved("The web says to use floats.", source="web"),
        "no longer live": retired,
        "stale --confirm": stale,
        "belongs to 'blog'": saved("Posts are in Markdown.", repo="blog", repo_root=None),
        "belongs to 'client'": saved("They pay late.", workspace="client", repo_root=None),
    }
    for why, memory_id in refusals.items():
        with pytest.raises(ForeloreError, match=why):
            as_agent(service).share(memory_id, **at)
    assert not (shop.root / ".forelore").exists()


def test_a_credential_that_the_guard_has_learned_of_since_is_refused(shop, service, at):
    saved = service.remember("The deploy key is kept in the vault.", **at)["id"]
    with (db := service._ctx.db).write():
        db.run("UPDATE memories SET title = ?", ("ghp_" + "a1B2" * 9,))
    with pytest.raises(ForeloreError, match="looks like") as refusal:
        service.share(saved, **at)
    assert "ghp_" not in str(refusal.value) and not (shop.root / ".forelore").exists()


def test_nothing_is_written_through_a_link_and_an_ignored_file_is_named(
    shop, service, at, tmp_path
):
    saved = service.remember(CENTS, **at)["id"]
    (shop.root / ".forelore").symlink_to(tmp_path)
    with pytest.raises(ForeloreError, match="not a folder"):
        service.share(saved, **at)
    (shop.root / ".forelore").unlink()
    shop.write({".gitignore": ".forelore/\n"})
    assert "Git ignores it" in service.share(saved, **at)["next_step"]


def test_two_branches_that_share_the_same_words_merge(shop, service, at):
    for branch, more in (("one", " in May."), ("two", " in June.")):
        shop.git("checkout", "-b", branch, "main")
        service.share(service.remember(CENTS + more, keep_both=True, **at)["id"], **at)
        shop.commit()
    shop.git("merge", "one")
    assert len(service.list_shared(**at)["notes"]) == 2


def test_an_agent_shares_as_it_remembers_and_a_user_shares_a_rule(shop, service, cli, teammate):
    said = tools(service, shop.root)("remember", content=CENTS, files=["pay.py"], share=True)
    assert "\nShared as .forelore/notes/the-bank-" in said
    Session(shop.root).turn("From now on, never force push.", "Understood.")
    (rule,) = json.loads(cli("rules", "--json", cwd=shop.root).output)["rules"]
    assert cli("share", rule["id"]).output.startswith("Wrote .forelore/notes/from-now-on-never-")
    assert Session(shop.root, "two").start().count("never force push") == 1
    shop.commit()
    session = Session(teammate().root)
    assert "The project's shared rules:" in session.start()
    session.prompt("ship it")
    assert "never force push" in session.shell("git push --force || true")
    assert CENTS in session.read("pay.py")
    assert cli("rules", cwd=session.cwd).output.startswith("1 rule shared in the repository")
