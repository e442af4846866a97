"""Keep a store in which a release's `learn` copied a repository, and a user then changed copies.

python -m tests.formats.learned PATH/TO/forelore NAME
"""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.support import Repo

PAGE = {
    "untouched": "Mail goes out through Mailgun.",
    "pinned": "Prices are kept as whole cents.",
    "corrected": "Refunds take five days.",
    "titled": "Backups run at night.",
    "erased": "The door code of the warehouse is written under the mat.",
    "linked": "Stock is counted each Monday.",
    "merged": "Parcels leave at noon.",
    "merged too": "Letters leave at three.",
    "important": "Never charge a card twice.",
    "retired": "Support answers by fax.",
    "secret": "The auditor comes in March.",
}
DECISION = "`paginate()` in pager.py is zero-based."
COMMITS = {
    "untouched": "Drop the Redis cache\n\nIt served stale prices, so we lost orders.",
    "erased": "Remove the VIP list\n\nIt leaked because a named customer could read it.",
    "retired": "Migrate from Celery to RQ",
    "pinned": "Switch from Flask to Starlette",
}
IMPORTED = "The office closes at six."


def shop(root):
    """The same commits each time."""
    repo = Repo(root)
    repo.git("remote", "add", "origin", "https://git.example.invalid/acme/shop.git")
    guide = "".join(f"## Part {n}\n\n{text}\n\n" for n, text in enumerate(PAGE.values()))
    files = {"docs/guide.md": f"# Guide\n\n{guide}", "docs/adr/1.md": f"# Paging\n\n{DECISION}\n"}
    files["pager.py"] = "def paginate():\n    return 0\n"
    steps = [(files, "Start"), *(({f"{n}.py": "x\n"}, m) for n, m in enumerate(COMMITS.values()))]
    for day, step in enumerate(steps, 1):
        moment = f"2024-03-0{day}T12:00:00Z"
        with mock.patch.dict(os.environ, GIT_AUTHOR_DATE=moment, GIT_COMMITTER_DATE=moment):
            repo.commit(*step)
    return repo


def record(program, target, home):
    repo = shop(home / "shop")

    def run(*words):
        done = subprocess.run(
            [program, *words, "--json"], cwd=repo.root, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    run("learn", "--yes")
    repo.write({"docs/office.md": IMPORTED})
    run("import", "documents", "docs/office.md", "--yes")
    ids = {memory["content"]: memory["id"] for memory in run("list")["memories"]}
    page, commit = ({how: ids[text] for how, text in one.items()} for one in (PAGE, COMMITS))
    for own in (page, commit):
        run("pin", own["pinned"])
        run("retire", own["retired"])
        run("erase", own["erased"], "--yes")
    run("correct", page["corrected"], "Refunds take nine days.")
    run("edit", page["titled"], "--title", "Nightly")
    run("edit", page["important"], "--importance", "0.9")
    run("link", page["linked"], run("remember", "Ines counts the stock.")["id"])
    run("merge", page["merged"], page["merged too"], "--text", "Post leaves twice a day.")
    run("remember", PAGE["secret"], "--sensitivity", "secret", "--replaces", page["secret"])
    run("stale", "--confirm", ids[DECISION])
    with closing(sqlite3.connect(os.environ["FORELORE_DB"], isolation_level=None)) as db:
        db.execute("UPDATE checkouts SET git_dir = '/work-tree/.git', root = '/work-tree'")
        db.execute("UPDATE import_sources SET root = '/work-tree'")
        db.execute("UPDATE import_sources SET options = replace(options, ?, '')", [str(home)])
        db.execute("VACUUM INTO ?", [str(home / "copy.db")])
    (target / "store.db.gz").write_bytes(gzip.compress((home / "copy.db").read_bytes(), mtime=0))


if __name__ == "__main__":
    folder = Path(__file__).parent / f"learned-{sys.argv[2]}"
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(FORELORE_HOME=scratch, FORELORE_DB=f"{scratch}/store.db")
        os.environ.update(FORELORE_EMBED_MODEL="")
        record(sys.argv[1], folder, Path(scratch))
