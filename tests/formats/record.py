"""Keep a sample of what this version stores: python -m tests.formats.record NAME

Run it when a format gets a new version. A released sample is never written again.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from forelore import MemoryService
from forelore.capture import projects
from tests.hosts.sessions import Session
from tests.sample import fill
from tests.support import Repo

SOURCE = {"pager.py": "def paginate(rows):\n    return rows[:20]\n"}
CAPTURED = (
    "Make the pager zero-based. From now on, never add snapshot tests.",
    "The pager counts from zero. test_last_page still fails.",
)


def record(target, home):
    os.environ["FORELORE_HOME"] = str(home)
    with MemoryService.create(home / "store.db") as service:
        fill(service)
        checkout = Repo(home / "api")
        checkout.write(SOURCE)
        place = {"repo": "api", "repo_root": str(checkout.root)}
        service.remember("Pages are zero-based.", symbols=["paginate"], **place)
        service._ctx.db.run("UPDATE checkouts SET git_dir = '/work-tree/.git', root = '/work-tree'")
        service.recall("rate limit", repo="api")
        token = service.create_token("ci", role="reader", workspaces=["acme"])["token"]
        with mock.patch("socket.gethostname", return_value="laptop"):
            key = service.sync_init(str(home / "shared"), workspace="acme")["key"]
        service.export(str(target / "export.jsonl"))
        service._ctx.db.run("DELETE FROM meta WHERE name LIKE '%file:%'")
        service._ctx.db.scrub()
        (target / "store.db.gz").write_bytes(
            gzip.compress(Path(service.backup()["path"]).read_bytes(), mtime=0)
        )
    shutil.copytree(home / "shared", target / "shared")
    (state,) = home.glob("sync/*/*.json")
    saved = json.loads(state.read_text("utf-8")) | {"folder": ""}
    about = {"token": token, "sync_key": key, "state_folder": state.parent.name, "state": saved}
    (target / "about.json").write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")


def record_captured(target, home):
    """The private file has versions of its own: python -m tests.formats.record captured-NAME"""
    os.environ["FORELORE_HOME"] = str(home)
    checkout = Repo(home / "api")
    checkout.commit(SOURCE)
    with MemoryService.create(home / "forelore.db") as service:
        service.start_session(repo_root=str(checkout.root))
        Session(checkout.root).turn(*CAPTURED, "pager.py")
        Session(checkout.root, "two").start()
        (rule,) = service.list_rules(repo="api")["rules"]
        service.order_rules([service.edit_rule(rule["id"], rule["text"])["id"]])
        service.mute_advice(service.get_session("two")["turns"][0]["replies"][0]["items"][1]["id"])
        file = projects.file(service._ctx)
        file.run("UPDATE exchanges SET worktree = '/work-tree', used_at = NULL")
        file.run("UPDATE threads SET worktree = '/work-tree'")
        file.run("UPDATE items SET root = ''")
        file.scrub()
    (target / "file.gz").write_bytes(gzip.compress(file.path.read_bytes(), mtime=0))


if __name__ == "__main__":
    folder = Path(__file__).parent / sys.argv[1]
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        (record_captured if folder.name.startswith("captured") else record)(folder, Path(scratch))
