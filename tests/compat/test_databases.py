"""Importing databases that the real products wrote."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def engraphis(recorded, tmp_path):
    return shutil.copyfile(recorded / "engraphis-sample.db", tmp_path / "engraphis.db")


def test_an_engraphis_database_arrives_whole_and_only_once(store, cli, engraphis):
    before = engraphis.read_bytes()
    assert "Would import 24" in cli("import", "engraphis", engraphis, "--dry-run").output
    assert "Add --yes" in cli("import", "engraphis", engraphis).output
    assert store.stats()["total_rows"] == 0
    assert json.loads(cli("import", "engraphis", engraphis, "--yes", "--json").output)["new"] == 24
    assert json.loads(cli("import", "engraphis", engraphis, "--yes", "--json").output)["new"] == 0
    assert (engraphis.read_bytes(), len(list(engraphis.parent.iterdir()))) == (before, 1)

    stats = store.stats()
    assert (stats["total_rows"], stats["events"], stats["sessions"]) == (24, 1, 1)
    assert stats["prompt_eligibility"] == {
        "approved": 15,
        "pending": 1,
        "quarantined": 1,
        "rejected": 0,
    }
    limits = store.timeline("API rate limit", repo="api", limit=3)["history"]
    assert [v["content"].split()[5] for v in limits] == ["100", "250", "500"]
    assert (
        "250"
        in store.recall("rate limit", repo="api", valid_at=limits[1]["valid_from"] + 1)["context"]
    )
    everything = store.list_memories(history=True)["memories"]
    endings = {
        v["ended_by"]: v["ended_reason"]
        for m in everything
        for v in store.inspect(m["id"])["chain"]
    }
    assert endings == {
        "": "",
        "replaced": "",
        "retired": "gateway removed",
        "corrected": "ownership moved",
        "promoted": "applies to every repo",
        "merged": "duplicates",
    }
    (pinned,) = store.list_memories(pinned=True)["memories"]
    assert [link["relation"] for link in store.inspect(pinned["id"])["links"]] == ["causes"]
    assert [m["exact_value"]["value"] for m in everything if m["exact_value"]] == [
        "/internal/ready"
    ]
    assert len(store.start_session(repo="api")["bootstrap"]["open_threads"]) == 2
    assert store.recall("备份硬盘", workspace="homelab")["count"] == 1


def test_an_older_file_with_a_bad_row_imports_the_rest(service, cli, engraphis):
    with closing(sqlite3.connect(engraphis)) as database, database:
        database.executescript("DROP TABLE memory_closures; DROP TABLE memory_tombstones")
        database.execute("UPDATE memories SET mtype = 'dream' WHERE content LIKE 'Use pnpm%'")
    result = cli("import", "engraphis", engraphis, "--yes")
    assert (result.exit_code, "Skipped memory" in result.output) == (3, True)
    assert (service.stats()["total_rows"], service.stats()["memories"]) == (23, 14)


def test_engrams_notes_are_anchored_in_their_repository(service, cli, recorded, repo):
    (repo.root / ".engram").mkdir()
    database = shutil.copyfile(recorded / "engram-sample.db", repo.root / ".engram" / "engram.db")
    with closing(sqlite3.connect(shutil.copyfile(database, repo.root.parent / "copy.db"))) as copy:
        notes = copy.execute("SELECT file_path, content FROM memories ORDER BY id").fetchall()
    repo.touch(notes[0][0])
    assert "Imported 5 new" in cli("import", "engram", repo.root, "--yes").output
    assert "Imported 0 new" in cli("import", "engram", database, "--yes").output
    stored = service.list_memories(repo="shop")["memories"]
    assert sorted((m["anchors"][0]["path"], m["content"]) for m in stored) == sorted(notes)
    assert [path.name for path in database.parent.iterdir()] == ["engram.db"]
    found = json.loads(cli("impact", notes[0][0], "--json", cwd=repo.root).output)
    assert notes[0][1] in [note["content"] for note in found["notes"]]


@pytest.mark.parametrize(
    ("product", "name"),
    [
        ("engram", "engraphis-sample.db"),
        ("engraphis", "engram-sample.db"),
        ("engraphis", "engram.md"),
    ],
)
def test_the_wrong_file_is_refused_by_name(cli, recorded, product, name):
    result = cli("import", product, recorded / name, "--yes")
    assert (result.exit_code, f"{name} is not a" in result.output) == (1, True)


@pytest.mark.parametrize("product", ["engram", "engraphis"])
def test_what_was_erased_is_not_imported_again(service, cli, recorded, tmp_path, product):
    database = shutil.copyfile(recorded / f"{product}-sample.db", tmp_path / "theirs.db")
    cli("import", product, database, "--yes")
    note = service.list_memories()["memories"][0]
    service.secure_erase(note["id"], confirmed=True)
    assert "Imported 0 new" in cli("import", product, database, "--yes").output
    if product == "engram":
        assert "Imported 4 new" in cli("import", product, database, "-w", "other", "--yes").output
    assert note["content"] not in [m["content"] for m in service.list_memories()["memories"]]
