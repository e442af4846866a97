"""A preview says what the hooks say, and leaves no trace."""

import pytest

from forelore import NotFoundError, ValidationError
from forelore.sessions import runs
from tests.hosts.sessions import Session

TASK = "Round the invoice total half up"
NOTE = "total() works in whole cents."


def price(rule):
    return (
        f"def total(items):\n    cents = sum(items)\n    return {rule}\n\n\ndef tax():\n    pass\n"
    )


@pytest.fixture
def shop(service, repo, monkeypatch):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")
    test = "from price import total\n\ndef test_total_rounds_up():\n    total([])\n"
    repo.commit({"price.py": price("cents"), "schema.sql": "", "test_price.py": test})
    for number, subject in enumerate(("Add currencies", "Fix rounding of the invoice total")):
        repo.touch(f"other{number}.py")
        repo.commit({"price.py": price(f"round(cents, {number})"), "schema.sql": subject}, subject)
    return repo


def test_each_reply_is_the_real_hooks_own(service, shop):
    agent = Session(shop.root)
    agent.start()
    service.remember(NOTE, repo_root=shop.root, symbols=["total"])
    told = [agent.prompt(TASK)]
    given = {"file_path": str(shop.root / "price.py"), "offset": 1, "limit": 3}
    told.append(agent.said("PostToolUse", tool_name="Read", tool_input=given))
    before = service.preview_advice("price.py", repo_root=shop.root, lines="1-3", task=TASK)
    assert [one["text"] for one in before["replies"]] == told
    assert NOTE in "".join(told) and "Fix rounding" in "".join(told)

    edited = agent.edit("price.py", price("round(cents, 0)"))
    after = service.preview_advice("price.py", repo_root=shop.root, lines="1-3", task=TASK)
    assert [one["step"] for one in after["replies"]] == ["prompt", "read", "edit"]
    assert after["replies"][-1]["text"] == edited != ""
    for reply in after["replies"]:
        assert reply["size"] == len(reply["text"].encode())
        assert all(
            (one["text"] in reply["text"]) == (one["fate"] == "said") for one in reply["offers"]
        )


def test_looking_counts_as_nothing_sent(service, shop):
    service.remember(NOTE, repo_root=shop.root, symbols=["total"])

    def traces():
        journals = list(runs.folder().glob("*"))
        uses = service._ctx.db.rows("SELECT access_count, last_access FROM memories")
        return service.store_revision(), service.context_savings(), uses, journals

    before = traces()
    for task in (None, "What does total() work in, whole cents?"):
        assert NOTE in str(service.preview_advice("price.py", repo_root=shop.root, task=task))
        service.impact(["price.py"], repo_root=shop.root, lines="1-3", task=task)
    service.why_code("price.py:1-3", repo_root=shop.root)
    assert traces() == before


def test_a_secret_note_is_not_shown_as_told_and_bad_input_is_named(service, shop):
    service.remember(NOTE, repo_root=shop.root, symbols=["total"], sensitivity="secret")
    assert NOTE not in str(service.preview_advice("price.py", repo_root=shop.root))
    with pytest.raises(ValidationError, match="has 7 lines"):
        service.preview_advice("price.py", repo_root=shop.root, lines="8")
    with pytest.raises(NotFoundError, match="no file"):
        service.preview_advice("gone.py", repo_root=shop.root)
