import subprocess
import sys
import time

import pytest

from forelore import MemoryService
from forelore.git.checkout import open_checkout
from forelore.knowledge import search
from tests.knowledge.support import WHY, view
from tests.support import Repo

MAIL = "# Mail\n\n## Sending\n\nTransactional mail is sent through {}, from the worker.\n"
CHANGES = """# Changelog

## 2.1.0 (2024-05-02)

- Uploads are limited to 20 MB, because larger ones exhausted the proxy's memory.

## 2.0.0 (2024-01-10)

- **search:** add fuzzy matching of product names (#41)
"""


def record(title, status, decision):
    return f"# {title}\n\nStatus: {status}\n\n{decision}\n"


def cited(result):
    return [one["provenance"]["citation"] for one in result.get("memories") or result["citations"]]


@pytest.fixture(params=["vectors", "text"])
def either(request):
    if request.param == "vectors":
        request.getfixturevalue("model")


def test_a_page_is_served_as_it_is_now(either, service, repo):
    repo.commit({"docs/mail.md": MAIL.format("Mailgun")})
    service.learn(repo_root=repo.root)
    repo.commit({"docs/mail.md": MAIL.format("Postmark")})
    question = "What is transactional mail sent through?"
    found = service.recall(question, repo_root=repo.root)
    answer = service.grounded_recall(question, repo_root=repo.root)
    for text in (found["context"], answer["answer"]):
        assert "Postmark" in text and "Mailgun" not in text
    assert cited(found)[0] == cited(answer)[0] == "docs/mail.md § Sending"
    assert service.grounded_recall("How do I renew a passport?", repo_root=repo.root)["abstained"]


def test_a_branch_is_not_given_the_commits_that_it_lacks(service, repo):
    repo.commit({"a.py": ""})
    repo.git("branch", "maintenance")
    commit = repo.commit(message=WHY)
    service.learn(repo_root=repo.root)
    question = "Why did we drop the Redis cache?"
    answer = service.grounded_recall(question, repo_root=repo.root)
    assert cited(answer) == [f"commit {commit[:10]}"]
    assert answer["answer"].startswith(f"[1] ({time.strftime('%Y-%m-%d', time.gmtime())}, commit ")
    repo.git("checkout", "--quiet", "maintenance")
    assert not service.recall(question, repo_root=repo.root)["memories"]
    assert service.grounded_recall(question, repo_root=repo.root)["abstained"]


def test_the_accepted_record_comes_first_and_the_others_with_their_status(either, service, repo):
    queue = "We use {} as the job queue for background jobs."
    repo.commit(
        {
            "adr/0001-celery.md": record("Job queue", "Superseded by 2", queue.format("Celery")),
            "adr/0002-dramatiq.md": record("Move to Dramatiq", "Accepted", "Jobs go to Dramatiq."),
            "adr/0003-kafka.md": "---\nstatus: rejected\n---\n# Job queue\n\n"
            + queue.format("Kafka"),
            "adr/0004-logs.md": record("Logs", "Accepted", "Logs are written as JSON."),
        }
    )
    question = "Which job queue do we use for background jobs?"
    found = service.recall(question, repo_root=repo.root)
    answer = service.grounded_recall(question, repo_root=repo.root)
    for result, text in ((found, found["context"]), (answer, answer["answer"])):
        assert cited(result)[0].startswith("adr/0002") and len(cited(result)) == 3
        assert "Job queue, superseded by adr/0002-dramatiq.md)" in text
        assert "Job queue, rejected)" in text


def test_a_changelogs_entry_comes_with_its_version_and_not_with_its_commit(either, service, repo):
    repo.commit(message="feat(search): add fuzzy matching of product names (#41)")
    repo.commit({"CHANGELOG.md": CHANGES})
    answer = service.grounded_recall("Why are uploads limited to 20 MB?", repo_root=repo.root)
    assert answer["answer"].startswith("[1] (2024-05-02, CHANGELOG.md, version 2.1.0)")
    found = service.recall("fuzzy matching", repo_root=repo.root)
    assert cited(found) == ["CHANGELOG.md, version 2.0.0"]


def test_a_commit_that_says_more_than_its_entry_takes_the_version(service, repo):
    message = "feat(search): add fuzzy matching of product names (#41)\n\nPeople misspell brands."
    commit = repo.commit({"CHANGELOG.md": CHANGES}, message)
    (found,) = service.recall("fuzzy matching", repo_root=repo.root)["memories"]
    assert found["provenance"]["citation"] == f"commit {commit[:10]}, version 2.0.0"


def test_a_revert_and_another_version_are_no_repeats(service, repo):
    messages = ["Drop Python 3.8", "Drop Python 3.9", 'Revert "Drop Python 3.9"']
    for message in (*messages, messages[0]):
        repo.commit(message=message)
    found = service.recall("drop Python", repo_root=repo.root)["memories"]
    assert sorted(one["content"] for one in found) == sorted(messages)


def test_a_note_is_not_buried_by_pages(service, repo):
    filler = "The worker reads the setting when it starts, and logs what it has found there. " * 8
    page = "# Retry webhook deliveries {0}\n\nRetry webhook deliveries, take {0}. " + filler
    repo.commit({f"docs/retry{n}.md": page.format(n) for n in range(12)})
    note = service.remember("Webhook deliveries to Acme are signed twice.", repo_root=repo.root)
    found = service.recall("retry webhook deliveries", repo_root=repo.root, k=4, token_budget=300)
    assert note["id"] in [one["id"] for one in found["packed_sources"]]
    assert found["count"] == 4 and found["usage"]["context_tokens"] <= 300
    scores = [one["score"] for one in found["memories"]]
    assert scores == sorted(scores, reverse=True) and found["memories"][0]["relative_score"] == 1
    answer = service.grounded_recall("Are deliveries to Acme signed?", repo_root=repo.root)
    assert answer["citations"][0]["id"] == note["id"]


def test_types_times_and_exclusions_apply_to_passages(service, repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-03-05T12:00:00Z")
    repo.commit(message="Send mail through Mailgun")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-01-01T12:00:00Z")
    repo.commit({"docs/mail.md": MAIL.format("Postmark")})

    def kinds(query="mail", **options):
        found = service.recall(query, repo_root=repo.root, **options)["memories"]
        return {one["provenance"]["kind"]: one["id"] for one in found}

    both = kinds()
    assert both.keys() == {"commit", "document"}
    for options in (
        {"mtypes": ["episodic"]},
        {"mtype_limits": {"semantic": 0}},
        {"valid_at": "2024-06-01"},
        {"known_at": "2024-06-01"},
        {"exclude_ids": [both["document"]], "k": 1},
        {"query": "what changed in March 2024?"},
    ):
        assert kinds(**options).keys() == {"commit"}, options
    assert not kinds(mtypes=["procedural"]) and not kinds(valid_at="2023-01-01")


def test_what_was_learned_is_found_however_the_place_is_named(service, repo, tmp_path):
    repo.commit(message=WHY)
    service.learn(repo_root=repo.root, workspace="team")
    other = Repo(tmp_path / "blog")
    other.commit(message="Use Redis for comments")
    service.remember("The blog is static.", repo_root=other.root, workspace="private")
    for place in ({}, {"workspace": "team"}, {"repo": "shop"}, {"repo_root": repo.root}):
        found = service.recall("Redis", **place)
        assert [(m["content"], m["repo"]) for m in found["memories"]] == [(WHY, "shop")], place
        assert "note" not in found
    assert not service.recall("Redis", workspace="private")["memories"]
    assert service.why("Redis cache", repo="shop")["answer"][0]["content"] == WHY


def test_a_passage_has_the_shape_of_a_memory_and_its_score_adds_up(service, repo):
    repo.commit(message=WHY)
    service.remember("Redis runs on port 6380.", repo_root=repo.root)
    found = service.recall("Redis", repo_root=repo.root, diagnostics=True)
    note, passage = sorted(found["memories"], key=lambda one: one["id"], reverse=True)
    assert note.keys() == passage.keys() and note["answer_support"] is None
    for one in (note, passage):
        parts = found["diagnostics"]["memories"][one["id"]]
        assert sum(parts.values()) == pytest.approx(one["score"], abs=0.01)


def test_a_brief_has_passages_only_for_a_task(service, repo):
    repo.commit(message=WHY)
    brief = service.proactive_context(task="Put back the Redis cache", repo_root=repo.root)
    assert "stale prices" in brief["context_summary"]
    assert not service.proactive_context(repo_root=repo.root)["context_summary"]


def test_a_hook_gets_no_knowledge_through_recall(service, repo):
    from forelore.access.place import Place
    from forelore.recall import delivery
    from forelore.recall.query import Query

    repo.commit(message=WHY)
    place = Place(root=str(repo.root))
    asked = Query("recall", text="Redis cache", place=place, knowledge=True, unasked=True)
    assert not delivery.look_up(service._ctx, asked)[1]["memories"]


def test_the_command_needs_no_store_and_says_that_it_went_by_text(cli, repo, monkeypatch):
    repo.commit(message=WHY)
    monkeypatch.chdir(repo.root)
    done = cli("ask", "why did we drop the Redis cache?")
    assert "stale prices" in done.stdout and done.stderr.count("model is turned off") == 1


def test_an_answer_from_part_of_the_index_says_so(service, repo, monkeypatch):
    repo.commit({"docs/mail.md": MAIL.format("Postmark")})
    monkeypatch.setattr("forelore.knowledge.index.Indexer._read_pages", lambda *_: None)
    answer = service.grounded_recall("What is mail sent through?", repo_root=repo.root)
    assert answer["abstained"] and "not yet indexed: 1 page" in answer["degraded_reason"]


def test_learn_makes_the_vectors_that_find_a_page_in_other_words(model, service, repo):
    page = "# Outgoing email\n\nReceipts are delivered to customers by Postmark.\n"
    repo.commit({"docs/email.md": page, "docs/logs.md": "# Logs\n\nLogs are written as JSON.\n"})
    service.learn(repo_root=repo.root)
    found = service.recall("mail provider", repo_root=repo.root)
    assert cited(found) == ["docs/email.md § Outgoing email"] and not found["degraded_mode"]


def test_each_setting_of_a_long_list_is_cited_by_its_name(service, repo):
    settings = {"COOKIE_NAME": "The name of the cookie.", "TIMEOUT": "Seconds until it gives up."}
    page = "".join(f".. py:data:: {name}\n\n    {text}\n\n" for name, text in settings.items())
    repo.commit({"docs/config.rst": f"Settings\n========\n\n{page}"})
    assert cited(service.recall("timeout", repo_root=repo.root)) == ["docs/config.rst § TIMEOUT"]


@pytest.mark.parametrize("text", ['"', 'a"b OR NEAR( * ^', "those", "日本語", "Redis " * 5_000])
def test_any_text_can_be_searched_for(service, repo, text):
    repo.commit(message=WHY)
    found = search.search(service._ctx, open_checkout(repo.root), text)
    assert bool(found) == ("Redis" in text)


def test_the_hooks_search_keeps_to_its_kinds_and_loads_no_numpy(service, repo, home):
    repo.commit({"docs/cache.md": "# Cache\n\nThe Redis cache holds prices.\n"}, WHY)
    view(service, repo)
    program = f"""
import pathlib, sys
from forelore.context import Context
from forelore.git.checkout import open_checkout
from forelore.knowledge.search import search
checkout = open_checkout(pathlib.Path({str(repo.root)!r}))
found = search(Context(), checkout, "Redis cache", kinds=["commit"], seconds=0)
print([(one.passage.kind, one.support > 0.5) for one in found], "numpy" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "[('commit', True)] False", done.stderr


def test_a_store_in_memory_searches_the_checkout_too(repo):
    repo.commit(message=WHY)
    with MemoryService.create(":memory:") as service:
        assert service.recall("Redis", repo_root=repo.root)["count"] == 1


def test_a_records_date_or_status_is_no_match_by_itself(service, repo):
    page = "# Use Celery\n\nDate: 2024-01-01\n\n## Status\n\nRejected\n\n"
    repo.commit({"adr/0001-celery.md": f"{page}## Decision\n\nIt loses jobs.\n"})
    found = service.recall("Why was Celery rejected?", repo_root=repo.root)
    assert found["context"].endswith('§ Decision, rejected) Use Celery: "It loses jobs."')
    assert found["count"] == 1


def test_a_few_new_passages_get_their_vectors_from_a_search(model, service, repo):
    repo.commit({"docs/email.md": "# Outgoing email\n\nReceipts are delivered by Postmark.\n"})
    found = service.recall("mail provider", repo_root=repo.root)
    assert found["count"] == 1 and not found["degraded_mode"]


def test_a_folder_of_repositories_gives_each_page_once(service, tmp_path):
    Repo(tmp_path / "work" / "shop").commit({"docs/mail.md": MAIL.format("Postmark")})
    (found,) = service.recall("transactional mail", repo_root=tmp_path / "work")["memories"]
    assert (found["repo"], found["metadata"]["path"]) == ("shop", "docs/mail.md")


def test_a_successor_that_does_not_match_is_quoted_by_its_decision(service, repo):
    new = "# Dramatiq\n\n## Context\n\nRetries vanished.\n\n## Decision\n\nUse it.\n"
    old = record("Task queue", "Superseded by 2", "The task queue is Celery.")
    repo.commit({"adr/0001-celery.md": old, "adr/0002-dramatiq.md": new})
    found = service.recall("task queue", repo_root=repo.root)
    assert cited(found)[0] == "adr/0002-dramatiq.md § Decision"
