"""`learn` indexes at once, and says what it has read."""

import json

from tests.knowledge.support import WHY, served, view


def test_learn_reads_only_what_is_new_and_stores_no_memory(cli, service, repo):
    files = {"CLAUDE.md": "Run the tests first.", "docs/adr/1.md": "Pages are zero-based."}
    repo.commit(files | {"CHANGES.md": "## 1.0\n\n- First."}, "Start")
    repo.touch("prices.py", message=WHY)

    preview = cli("learn", "--dry-run", cwd=repo.root).output
    assert "Would index 3 files." in preview and "Would index 2 commits." in preview
    assert service._ctx.db.rows("SELECT * FROM repos") == [] and not served(service, repo, 0)
    said = cli("learn").output
    assert "Documents of shop: 1 rules file, 1 decision record, 1 changelog" in said
    assert "Commits: 2, 1 with a reason" in said
    assert view(service, repo, 0).is_complete and len(served(service, repo, 0)) == 5
    assert service.list_memories(history=True)["memories"] == []
    assert repo.git("status", "--porcelain") == ""

    repo.commit({"CHANGES.md": "## 1.1\n\n- Second.\n\n## 1.0\n\n- First."})
    again = json.loads(cli("learn", "--yes", "--json").stdout)
    assert again["documents"]["summary"] == "Indexed 1 passage from 1 file; 2 files unchanged."
    assert again["commits"]["summary"] == "Indexed 1 passage from 1 commit; 2 commits unchanged."
    assert again["found"] == {"rules": 1, "decision": 1, "changelog": 1, "removal": 1}


def test_a_page_that_cannot_be_read_is_named(cli, repo):
    repo.commit({"README.md": "Tea."})
    (repo.root / "NOTES.md").write_bytes(bytes(range(1, 256)) * 9)
    done = cli("learn", cwd=repo.root)
    assert done.exit_code == 3 and "NOTES.md  It is not UTF-8" in done.output


def test_a_folder_without_commits_or_without_git(service, repo, tmp_path):
    (tmp_path / "plain").mkdir()
    for root in (repo.root, tmp_path / "plain"):
        (root / "README.md").write_text("The shop sells tea.")
        learned = service.learn(repo_root=root, confirmed=True)
        assert learned["documents"]["counts"]["added"] == 1 and learned["commits"] is None
