"""What `learn` takes from a repository, and what it leaves."""

import json

import pytest

from forelore.admin.old_commits import judge
from tests.support import Repo

WHY = "Drop the Redis cache\n\nIt served stale prices after a currency change, so we lost orders."
RULES = "# Rules\n\nYou are working on the shop. NEVER commit secrets. Always run the tests first."


@pytest.mark.parametrize(
    ("message", "why"),
    [
        (WHY, "removal"),
        ('Revert "Batch the writes"\n\nThis reverts commit 1234567abc.', "revert"),
        ('Revert "Bump urllib3"\n\nVersion 2 breaks our proxies.', "revert"),
        ("fix: lock the job\n\nOtherwise two workers take the same one.", "fix"),
        (
            "Release the lock\n\nHolding it in an upload caused all of the other jobs to wait.",
            "reason",
        ),
        ("Migrate from Celery to RQ", "migration"),
        ("feat(api)!: return cents", "breaking"),
        ("Merge pull request #7 from a/b\n\nMigrate from Celery to RQ", "migration"),
        ("Fix crash", None),
        ("Fix crash\n\nCloses #12\nSigned-off-by: A Person <a@example.invalid>", None),
        ("Fix typo because it was wrong", None),
        ("Drop unused import", None),
        ("Drop Python 3.6", None),
        ("Deprecate total_seconds", None),
        ("Bump ruff from 1 to 2", None),
        ("Release 2.0.0", None),
        ("Merge branch 'main'", None),
        (
            "Add a flag (#4)\n\n* Lint\n\n* Revert it\n\nThis reverts commit 1234567.",
            None,
        ),
        ("", None),
    ],
)
def test_which_commits_explain(message, why):
    commit = judge("0" * 40, 0, message)
    assert (commit and commit.why) == why


def test_which_files_are_learned(service, repo):
    kinds = {
        "rules": "CLAUDE.md api/AGENTS.md .cursorrules .cursor/rules/style.mdc",
        "decision": "docs/adr/0001-queue.md ARCHITECTURE.md",
        "document": "README.md docs/agents.md lib/README.rst",
        None: "LICENSE.md CHANGELOG.md README.ja.md vendor/x/README.md tests/data/a.md app.py",
    }
    kind_of = {path: kind for kind, paths in kinds.items() for path in paths.split()}
    paths = {f"Shelf {number} of the shop holds tea.": path for number, path in enumerate(kind_of)}
    repo.commit({path: text for text, path in paths.items()})
    service.learn(repo_root=str(repo.root), confirmed=True)
    memories = service.list_memories(review_state="any")["memories"]
    assert {paths[m["content"]]: m["provenance"]["kind"] for m in memories} == {
        path: kind for path, kind in kind_of.items() if kind
    }


def test_learn_answers_with_the_commit_and_adds_only_what_is_new(
    cli, service, repo, monkeypatch, tmp_path
):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-03-01T12:00:00Z")
    decision = "# Paging\n\n`paginate()` in pager.py is zero-based."
    code = {"pager.py": "def paginate():\n    return 0\n", "prices.py": "", "cache.py": ""}
    repo.commit(code | {"CLAUDE.md": RULES, "docs/adr/1.md": decision}, "Start")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-05-01T12:00:00Z")
    dropped = repo.commit({"cache.py": None, "prices.py": "live = True\n"}, WHY)
    repo.touch("pager.py", message="Tidy up")

    assert "Commits that explain: 1 of 3" in cli("learn", "--dry-run", cwd=repo.root).output
    assert service._ctx.db.rows("SELECT * FROM repos") == []
    assert cli("learn", "--yes").exit_code == 0
    answer = cli("ask", "why did we drop the Redis cache?").stdout
    assert f"(2024-05-01, commit {dropped[:10]})" in answer and "stale prices" in answer
    memories = service.list_memories(workspace="default")["memories"]
    by_kind = {memory["provenance"]["kind"]: memory for memory in memories}
    assert by_kind["rules"]["provenance"]["review_state"] == "approved"
    assert by_kind["decision"]["valid_from"] == 1_709_294_400
    assert [a["symbol"] for a in by_kind["decision"]["anchors"]] == ["paginate"]
    assert [a["path"] for a in by_kind["commit"]["anchors"]] == ["prices.py"]
    assert repo.git("status", "--porcelain") == ""

    repo.git("clone", "--quiet", repo.root, tmp_path / "clone")
    Repo(tmp_path / "clone").git("revert", "--no-edit", dropped)
    again = json.loads(cli("learn", "--yes", "--json", cwd=tmp_path / "clone").stdout)
    assert again["documents"]["counts"]["added"] == 0
    assert [again["commits"]["counts"][name] for name in ("added", "links")] == [1, 1]
    assert "Nothing new" in cli("import", "documents", "docs", "--yes").output


def test_a_merge_does_not_repeat_its_commit(service, repo):
    repo.touch("a.py")
    repo.git("checkout", "--quiet", "-b", "queue")
    made = repo.touch("queue.py", message="Migrate from Celery to RQ")
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--no-ff", "queue", "-m", "Migrate the jobs from Celery to RQ (#7)")
    files = service.learn(repo_root=str(repo.root), dry_run=True)["commits"]["files"]
    assert [file["path"][:10] for file in files] == [made[:10]]


def test_a_repository_without_commits(service, repo):
    repo.write({"README.md": "The shop sells tea."})
    learned = service.learn(repo_root=str(repo.root), confirmed=True)
    assert learned["documents"]["counts"]["added"] == 1 and learned["commits"] is None
