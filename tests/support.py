"""Real git repositories and real processes for tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

from forelore.access.place import Place
from forelore.access.receipts import Deliveries
from forelore.access.tokens import caller_for
from forelore.memory.intake import Write
from forelore.models import counters
from forelore.records import AGENT, OWNER
from forelore.tools import Desk


class Repo:
    def __init__(self, root, *init_options):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main", *init_options)

    def git(self, *args, stdin=None, check=True):
        done = subprocess.run(
            ["git", "-C", str(self.root), *map(str, args)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=check,
        )
        return done.stdout.strip()

    def write(self, files):
        """Write `{path: text}`; `None` deletes."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        # Its summary has the id, which spares asking for that. Maintenance is a process too.
        settings = ("-c", "core.abbrev=no", "-c", "maintenance.auto=false")
        summary = self.git(*settings, "commit", "--allow-empty", "-m", message)
        return re.search(r" ([0-9a-f]{40,64})\] ", summary)[1]

    def touch(self, *names, message="Change"):
        """Commit one more line in each file."""
        paths = {name: self.root / name for name in names}
        before = {n: p.read_text(encoding="utf-8") if p.exists() else "" for n, p in paths.items()}
        return self.commit({n: f"{t}# {n} {len(t)}\n" for n, t in before.items()}, message)


def run_cli(*args, cwd=None, stdin="", env=None):
    """Run `forelore ARGS` as a process, in the test's home."""
    return subprocess.run(
        [sys.executable, "-m", "forelore", *map(str, args)],
        cwd=cwd,
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


_WATCHED = """
import os, sys
log = os.open(sys.argv.pop(1), os.O_WRONLY)
sys.addaudithook(lambda event, args: event == "import" and os.write(log, f"{args[0]} ".encode()))
from forelore.__main__ import main
main()
"""


def watched(log):
    """A command like `forelore` that writes the name of each module that it imports to `log`."""
    log.write_text("")
    return [sys.executable, "-c", _WATCHED, str(log)]


def imports(arguments, stdin, **variables):
    """What `forelore ARGUMENTS` prints, and the modules that it imports."""
    log = Path.home() / "imports"
    done = subprocess.run(
        [*watched(log), *arguments],
        input=stdin,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, set(log.read_text().split())


def _acting_as(service, caller):
    """The same store, as another caller has it."""
    return type(service)(service._ctx.acting_as(caller))


def as_agent(service):
    return _acting_as(service, AGENT)


def as_owner(service, roots):
    """The owner on a server, which reads files only under `roots`."""
    return _acting_as(service, OWNER._replace(roots=roots))


def with_token(service, secret, **changes):
    return _acting_as(service, caller_for(service._ctx, secret)._replace(**changes))


def desk_of(service, folder):
    """What the tools of an agent's server work on, if it was started in `folder`."""
    return Desk(as_agent(service)._ctx, folder)


def count_tokens(text):
    return counters.count_tokens(text)


def write_drafts(service, drafts, *, embed=True, **place):
    """For what no operation offers: memories without vectors, or with a document of one's own."""
    return Write(drafts, Place(**place), embed=embed).answer(service._ctx)


def deliveries(service, **place):
    return Deliveries(Place(**place)).answer(service._ctx)
