"""What is said of who can see a memory is what those people can in fact read."""

from forelore import MemoryService
from forelore.errors import NotFoundError
from tests.support import Repo, with_token


def who(service, *ids):
    found = service.audience(list(ids))["memories"]
    return [found.get(one) for one in ids]


def kinds(service):
    session = service.start_session(workspace="shop")["session_id"]
    drafts = {
        "Invoices are sent as PDF.": {},
        "Odile is leaving in May.": {"sensitivity": "secret"},
        "The branch is half rebased.": {"scope": "session", "session_id": session},
        "A forum suggests sharding.": {"source": "web"},
    }
    made = {service.remember(t, workspace="shop", **more)["id"]: t for t, more in drafts.items()}
    return made | {service.remember("A thought.", workspace="own")["id"]: "A thought."}


def test_my_devices_are_named_for_exactly_what_reaches_another(service, tmp_path):
    made = kinds(service)
    assert who(service, *made, "mem_unknown") == [["me"]] * 5 + [None]
    key = service.sync_init(tmp_path / "folder", workspace="shop")["key"]
    assert who(service, *made) == [["devices"], ["me"], ["me"], ["devices"], ["me"]]
    assert service.audience()["workspaces"] == {"shop": ["devices"], "own": ["me"]}
    with MemoryService.create(tmp_path / "other.db") as other:
        other.sync_join(tmp_path / "folder", key)
        arrived = {one["id"] for one in other.list_memories(review_state="any")["memories"]}
    assert arrived == {one for one in made if who(service, one) == [["devices"]]}


def test_the_team_is_named_for_exactly_what_a_token_reads(service):
    made = kinds(service)

    def reads(holder, memory_id):
        try:
            return holder.get_memory(memory_id)["content"] == made[memory_id]
        except NotFoundError:
            return False

    for role, count in (("reader", 3), ("owner", 4)):
        secret = service.create_token(f"a-{role}", role=role, workspaces=["shop"])["token"]
        holder = with_token(service, secret)
        named = [found == ["team"] for found in who(service, *made)]
        assert named == [reads(holder, one) for one in made] and sum(named) == count
        own = holder.audience(list(made))
        assert own["workspaces"] == {"shop": ["team"]} and len(own["memories"]) == 4
        service.revoke_token(f"a-{role}")
    assert who(service, *made) == [["me"]] * 5


def test_the_repository_has_what_was_shared_even_after_its_file_is_deleted(service, tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit({"docs/mail.md": "# Mail\n\nMail goes out through Postmark.\n"}, "Start")
    here = {"repo_root": repo.root}
    shared, kept = (service.remember(t, **here)["id"] for t in ("Pay in cents.", "Ask Ines first."))
    path = service.share(shared, **here)["id"]
    assert who(service, shared, kept, path) == [["repository"], ["me"], ["repository"]]
    assert service.audience([shared, kept])["files"] == {shared: {"repo": "shop", "path": path}}
    repo.commit({}, "Share")
    (repo.root / path).unlink()
    repo.commit({}, "Take it back")
    found = service.audience([shared])
    assert (found["memories"], found["files"]) == ({shared: ["repository"]}, {})

    passage = service.recall("Postmark mail", **here)["memories"][0]["id"]
    copy = service.pin(passage)["id"]
    own = service.correct(copy, "Mail goes out through Mailgun.")["id"]
    assert who(service, passage, copy, own) == [["repository"], ["repository"], ["me"]]
