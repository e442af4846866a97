"""`learn` reads transcripts once, and nothing that was erased, paused or captured already."""

import json
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from forelore.access.place import Place
from forelore.capture import transcripts
from tests.hosts.sessions import Session

RULE = "From now on, never add snapshot tests."


@pytest.fixture
def folder(root):
    made = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root))
    made.mkdir(parents=True)
    return made


@pytest.fixture
def said(root, folder):
    """Adds a turn to a transcript of Claude Code's."""

    def add(session, prompt, answer, at=None):
        stamp = datetime.fromtimestamp(at or time.time() - 3600, UTC).isoformat()
        common = {"sessionId": session, "cwd": str(root), "gitBranch": "main", "timestamp": stamp}
        rows = [
            {"type": "user", "message": {"role": "user", "content": prompt}},
            {
                "type": "assistant",
                "message": {
                    "content": [{"type": "text", "text": answer}],
                    "stop_reason": "end_turn",
                },
            },
            {"type": "a-row-of-a-later-version"},
        ]
        with (folder / f"{session}.jsonl").open("a") as file:
            file.writelines(json.dumps(common | row) + "\n" for row in rows)

    return add


@pytest.fixture
def learn(root, cli):
    def run(*options):
        done = cli("learn", "--yes", "--json", *options, cwd=root)
        return json.loads(done.stdout)["past_sessions"] or {"exchanges": 0, "notes": 0}

    return run


def test_it_is_offered_read_once_and_then_only_where_it_has_grown(root, said, learn, cli):
    said("one", f"Port the VAT. {RULE}", "Half done. test_vat_rounding still fails.")
    assert "1 session of Claude Code" in cli("learn", "--dry-run", cwd=root).output
    assert learn("--no-sessions")["exchanges"] == 0
    past = learn()
    assert (past["exchanges"], past["skipped_rows"], past["rules"]) == (1, 1, [RULE])
    brief = Session(root, "new").start()
    assert (RULE in brief, "test_vat_rounding" in brief) == (True, True)
    assert learn()["exchanges"] == 0

    cli("forget", json.loads(cli("rules", "--json").output)["rules"][0]["id"])
    said("one", RULE, "Noted.", time.time() - 1800)
    assert (learn()["exchanges"], "No standing rules" in cli("rules").output) == (1, True)


def test_it_can_be_stopped_and_goes_on(root, service, said, learn):
    for number in range(3):
        said(f"s{number}", f"Where is table{number} kept?", "In the ledger.")
    ctx, place = service._ctx, Place(root=str(root))
    past = transcripts.read(ctx, place, transcripts.unread(ctx, place), lambda done, _: done < 1)
    assert (past["exchanges"], past["left"], learn()["exchanges"]) == (1, 2, 2)


def test_what_was_captured_paused_or_erased_does_not_come_again(root, said, learn, cli, later):
    Session(root, "live").turn("Where is the ledger kept?", "In Frankfurt.")
    said("live", "Where is the ledger kept?", "In Frankfurt.", time.time())
    cli("pause", cwd=root)
    said("paused", "Who is the client?", "A bank.", time.time() + 1)
    later(1)
    cli("resume")
    assert learn()["exchanges"] == 0
    said("erased", "Who audits us?", "Nobody.")
    cli("erase", "--captured", "--yes")
    assert learn()["exchanges"] == 0


def test_secrets_in_a_transcript_are_left_out(home, said, learn, service):
    said("one", "Use <private>wombat</private> here.", "Noted.", time.time() - 7200)
    learn()
    said("one", "And now?", "I used wombat.")
    assert learn()["exchanges"] == 1
    assert not [
        path for path in home.rglob("*") if path.is_file() and b"wombat" in path.read_bytes()
    ]


def test_claude_codes_notes_follow_their_files_and_reach_other_hosts(root, folder, said, learn):
    said("one", "Hello there, agent.", "Hello.")
    (note := folder / "memory/deploys.md").parent.mkdir()
    asked = "How does the staging deploy reach the bastion tunnel?"
    for port in ("2201", "22022"):
        note.write_text(f"A staging deploy must reach the bastion through the tunnel on {port}.\n")
        assert learn()["notes"] == 1
    told = Session(root, "two", host="codex").prompt(asked)
    assert ("22022" in told, "2201" in told) == (True, False)
    assert "bastion" not in Session(root, "three").prompt(asked).partition("Note in")[2]


def test_a_fork_and_an_erased_note_come_once_and_a_nested_project_never(
    root, folder, said, learn, cli
):
    at = time.time() - 3600
    for name in ("one", "fork"):
        said(name, "Where is the ledger kept?", "In Frankfurt.", at)
    (root / "client/.git").mkdir(parents=True)
    said("nested", "Who is the client?", "A bank.")
    nested = folder / "nested.jsonl"
    nested.write_text(nested.read_text().replace(f'"{root}"', f'"{root}/client"'))
    (folder / "memory").mkdir()
    (folder / "memory/a.md").write_text("The bastion tunnel has port 2201.\n")
    assert learn()["exchanges"] == 1
    found = json.loads(cli("recall", "bastion tunnel", "--json").stdout)["from_sessions"]
    cli("erase", found[0]["id"], "--yes")
    (folder / "memory/b.md").write_text("Releases go out on Mondays.\n")
    assert learn()["notes"] == 1
