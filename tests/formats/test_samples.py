"""What each released version stored still opens, whole. The keys here open only these samples."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from forelore import MemoryService
from forelore.access.receipts import digest
from forelore.access.tokens import caller_for
from tests.formats.record import CAPTURED, SOURCE
from tests.sample import everything_in
from tests.support import with_token


@pytest.fixture(
    params=sorted(path.parent.name for path in Path(__file__).parent.glob("*/about.json"))
)
def sample(request):
    return Path(__file__).parent / request.param


def about(sample):
    return json.loads((sample / "about.json").read_text("utf-8"))


def missing(sample, service, *, shared_only=False):
    """The exported records that the store lacks, in any of the fields that they had then."""
    lines = (sample / "export.jsonl").read_text("utf-8").splitlines()[1:-1]
    records = [record for record in map(json.loads, lines) if record["type"] != "audit"]
    if shared_only:
        records = [
            r for r in records if r.get("scope") != "session" and r.get("sensitivity") != "secret"
        ]
    assert len(records) > 30
    held = everything_in(service)
    return [record for record in records if not any(record.items() <= one.items() for one in held)]


def test_the_store_opens_whole(model, sample, home, repo, tmp_path):
    home.mkdir()
    (home / "store.db").write_bytes(gzip.decompress((sample / "store.db.gz").read_bytes()))
    repo.commit(SOURCE)
    with MemoryService.create(home / "store.db") as service:
        assert missing(sample, service) == []
        assert service.verify_receipts()["valid"]
        assert caller_for(service._ctx, about(sample)["token"]).role == "reader"
        found = service.recall("zero-based pages", repo="api", repo_root=str(repo.root))
        assert (found["memories"][0]["content"], found["degraded_mode"]) == (
            "Pages are zero-based.",
            False,
        )
        assert service.remember("The rate limit is 900.", subject_key="limit", repo="api")[
            "superseded"
        ]

        folder = str(shutil.copytree(sample / "shared", tmp_path / "shared"))
        state = home / "sync" / about(sample)["state_folder"] / f"{digest(ascii(folder), 16)}.json"
        state.parent.mkdir(0o700, parents=True, exist_ok=True)
        state.touch(0o600)
        state.write_text(json.dumps(about(sample)["state"] | {"folder": folder}))
        (done,) = service.sync()["folders"]
        assert (done["problems"], done["sent"] > 0) == ([], True)


def test_the_export_imports_whole_with_its_anchors(sample, store, repo):
    store.import_export(str(sample / "export.jsonl"))
    assert missing(sample, store) == []
    repo.commit(SOURCE)
    checkout = str(repo.root.rename(repo.root.with_name("api")))
    (anchor,) = store.recall("zero-based", repo_root=checkout)["memories"][0]["anchors"]
    assert (anchor["symbol"], anchor["state"]) == ("paginate", "fresh")


def test_the_sync_folder_can_be_joined_whole(sample, service, tmp_path):
    folder = shutil.copytree(sample / "shared", tmp_path / "shared")
    assert service.sync_join(str(folder), about(sample)["sync_key"])["problems"] == []
    assert missing(sample, service, shared_only=True) == []


@pytest.mark.parametrize("limited", [False, True])
def test_an_erasure_reaches_the_backup_from_before_the_migration(sample, home, limited):
    home.mkdir()
    (home / "store.db").write_bytes(gzip.decompress((sample / "store.db.gz").read_bytes()))
    with MemoryService.create(home / "store.db") as service:
        service.backup()
        token = service.create_token("dev", workspaces=["acme"])["token"]
        who = with_token(service, token) if limited else service
        (money,) = who.list_memories(q="cents")["memories"]
        assert who.secure_erase(money["id"], confirmed=True)["status"] == "erased"
        assert not any(b"as cents" in p.read_bytes() for p in home.rglob("*") if p.is_file())
        service.restore(service.list_backups()["backups"][-1]["path"], confirmed=True)
        assert service.recall("ledger", workspace="acme")["count"]


def test_threads_that_a_later_handoff_had_replaced_stay_closed(home):
    home.mkdir()
    first = Path(__file__).with_name("v1") / "store.db.gz"
    (home / "store.db").write_bytes(gzip.decompress(first.read_bytes()))
    with closing(sqlite3.connect(home / "store.db")) as db, db:
        db.execute("CREATE TEMP TABLE one AS SELECT * FROM sessions WHERE summary <> '' LIMIT 1")
        db.execute("""UPDATE one SET id = 'ses_0', active_at = 1, open_threads = '["Old"]'""")
        db.execute("INSERT INTO sessions SELECT * FROM one")
    with MemoryService.create(home / "store.db") as service:
        *later, old = service.list_sessions()["sessions"]
    assert (old["open_threads"], old["closed_threads"]) == (["Old"], ["Old"])
    assert [one["closed_threads"] for one in later if one["open_threads"]] == [[]]


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("captured-*/file.gz")), ids=lambda f: f.parent.name
)
def test_what_was_captured_opens_whole(file, service, home):
    (home / "forelore.db.capture").write_bytes(gzip.decompress(file.read_bytes()))
    brief = service.recall_proactive(repo="api")
    (rule,) = brief["rules"]
    exchange = service.get_exchange(rule["exchange"])
    assert (exchange["prompt"], exchange["answer"], exchange["edited"]) == (*CAPTURED, ["pager.py"])
    assert brief["last_session"]["open_threads"] == ["test_last_page still fails."]
    assert "counts from zero" in service.recall("pager", repo="api")["context"]
    assert service.get_session(exchange["session"])["turns"][-1]["prompt"] == CAPTURED[0]
    if file.parent.name != "captured-v1":
        rules, handoff = service.get_session("two")["turns"][0]["replies"][0]["items"]
        assert rule["text"] in rules["text"] and handoff["muted"]
