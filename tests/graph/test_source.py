"""What `read_source` serves, and what it keeps back."""

import random

import pytest

from forelore import ScopeError, ValidationError
from forelore.guards import secrets
from tests.support import Repo, as_owner, with_token

PAGER = "class Pager:\n    def next(self):\n        return 1\n\n\ndef paginate(rows):\n    pass\n"
PASSWORD = "Qp7zR4nWe2" + "xK9mT5"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = "\n".join(
    ["-----BEGIN " + "PRIVATE KEY-----", KEY_LINE, KEY_LINE, "-----END PRIVATE KEY-----"]
)


@pytest.fixture
def read(service, repo):
    return lambda file: service.read_source(file, repo_root=repo.root)


def test_lines_and_symbols_are_those_of_the_work_tree(read, repo):
    repo.commit({"pager.py": "", "job.rb": "def run\n  1\nend\n"})
    (repo.root / "pager.py").write_bytes(PAGER.replace("\n", "\r\n").encode("utf-8-sig"))
    (repo.root / "new.txt").write_bytes(b"caf\xe9\n\nlast")
    found = read("pager.py")
    assert (found["lines"], found["parsed"]) == (PAGER.splitlines(), True)
    assert [tuple(one.values()) for one in found["symbols"]] == [
        ("Pager", 1, 3),
        ("Pager.next", 2, 3),
        ("paginate", 6, 7),
    ]
    assert (read("job.rb")["symbols"][0]["name"], read("job.rb")["parsed"]) == ("run", False)
    assert read("new.txt")["lines"] == ["caf\ufffd", "", "last"]


def test_each_symbol_can_be_asked_about_by_its_name(service, read, repo):
    repo.commit({"a.rs": "struct Job;\nimpl Job {\n    fn r#async() {}\n}\n", "pager.py": PAGER})
    for path in ("a.rs", "pager.py"):
        names = [one["name"] for one in read(path)["symbols"]]
        asked = [service.why_code(f"./{path}::{name}", repo_root=repo.root) for name in names]
        assert [one["symbols"][0] for one in asked] == names != []


def test_credentials_go_and_every_line_keeps_its_number(read, repo):
    repo.commit({"conf.py": f'DB_PASSWORD = "{PASSWORD}"\nPEM = """{KEY}"""\ndef last(): pass\n'})
    found = read("conf.py")
    assert found["redacted"]
    assert PASSWORD not in str(found) and KEY_LINE not in str(found)
    assert found["lines"][found["symbols"][-1]["line"] - 1] == "def last(): pass"
    chance, pieces = random.Random(1), [KEY, f"password={PASSWORD}", "plain", "", f"key: {KEY}"]
    for _ in range(50):
        text = chance.choice("\n ").join(chance.choices(pieces, k=5))
        kept = secrets.redact(text, keep_lines=True)
        assert kept.count("\n") == text.count("\n")
        assert kept.replace("\n", "") == secrets.redact(text).replace("\n", "")


def test_what_is_not_served_says_why(service, read, repo, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "notes.txt").write_text("hush")
    repo.write({".gitignore": ".env\n", ".foreloreignore": "private/\n", ".env": "hush"})
    repo.write({"private/plan.md": "hush", "a.bin": "hush\0", "app.min.js": "hush;" * 5_000})
    (repo.root / "link.txt").symlink_to(outside / "notes.txt")
    (repo.root / "door").symlink_to(outside)
    repo.commit()
    repo.write({"big.txt": "hush, and more to it\n" * 100_000, "tall.txt": "\n" * 100_001})
    Repo(repo.root / "inner").commit({"own.py": "hush"})
    states = {
        ".env": "ignored",
        ".git/config": "ignored",
        "private/plan.md": "ignored",
        "inner/own.py": "ignored",
        "link.txt": "link",
        "door/notes.txt": "gone",
        "inner": "folder",
        "a.bin": "binary",
        "app.min.js": "minified",
        "big.txt": "large",
        "tall.txt": "large",
        "never.py": "gone",
    }
    found = {path: read(path) for path in states}
    assert {path: one["state"] for path, one in found.items()} == states
    assert all(not one["lines"] and one["reason"].startswith(path) for path, one in found.items())
    assert "over 2 MB" in found["big.txt"]["reason"]
    for path in ("../outside/notes.txt", str(outside / "notes.txt")):
        with pytest.raises(ValidationError, match="outside the repository"):
            read(path)
    listed = service.list_files(repo_root=repo.root)["files"]
    assert {".env", "private/plan.md"}.isdisjoint(listed) and "tall.txt" in listed


def test_a_file_is_followed_through_renames_until_it_is_deleted(service, read, repo):
    repo.commit({"old.py": PAGER})
    repo.git("mv", "old.py", "new.py")
    assert (read("old.py")["state"], read("old.py")["path"]) == ("moved", "new.py")
    repo.commit()
    assert read("old.py")["reason"] == "old.py is now new.py."
    repo.write({"new.py": None})
    assert read("new.py")["reason"] == "new.py has been deleted."
    assert service.list_files(repo_root=repo.root)["files"] == []


@pytest.mark.parametrize("name", ["read_source", "preview_advice"])
def test_it_keeps_to_the_servers_roots_and_the_tokens_workspaces(service, repo, tmp_path, name):
    repo.commit({"pager.py": PAGER})
    service.remember("A note.", repo_root=repo.root)
    service.set_workspace_routing("hr", repo.root.name)

    def holder(workspace):
        made = service.create_token(workspace, role="reader", workspaces=[workspace])
        return with_token(service, made["token"])

    assert getattr(holder("hr"), name)("pager.py", repo_root=repo.root)
    for caller in (holder("shop"), as_owner(service, roots=(tmp_path / "elsewhere",))):
        with pytest.raises(ScopeError):
            getattr(caller, name)("pager.py", repo_root=repo.root)


@pytest.mark.parametrize("role", ["reader", "writer", "owner"])
def test_a_team_token_gets_the_outline_and_no_text(service, repo, role):
    repo.commit({"pager.py": PAGER})
    service.remember("A note.", repo_root=repo.root)
    repo.write({"pager.py": PAGER.replace("return 1", "return 'quokka'")})
    made = service.create_token("dana", role=role)
    held, own = with_token(service, made["token"]), as_owner(service, roots=(repo.root,))
    outline, whole = (one.read_source("pager.py", repo_root=repo.root) for one in (held, own))
    assert (outline["state"], outline["lines"], outline["line_count"]) == ("outline", [], 7)
    assert outline["symbols"] == whole["symbols"] != [] and "quokka" in whole["lines"][2]
    asked = {"repo_root": repo.root, "lines": "1-3", "task": "Fix the next page"}
    answers = (
        held.preview_advice("pager.py", **asked),
        held.impact(["pager.py"], **asked),
        held.why_code("pager.py:1-3", repo_root=repo.root),
        held.memory_graph(code=True, limit=1_000),
    )
    assert "quokka" not in str(answers) and "return 1" not in str(answers)


def test_asking_about_lines_does_not_measure_an_ignored_file(service, repo):
    repo.commit({"pager.py": PAGER, ".foreloreignore": "pager.py\n"})
    repo.write({"pager.py": PAGER * 2})
    asked = {"repo_root": repo.root, "lines": "900"}
    assert [one["step"] for one in service.preview_advice("pager.py", **asked)["replies"]] == [
        "read"
    ]
    assert not service.impact(["pager.py"], **asked).get("lines")
