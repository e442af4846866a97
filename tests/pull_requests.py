"""A pull request as GitHub hands it to a job: a merge commit, an event, and an API for comments."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.histories import grow, script
from tests.shared.pay import NOTE, pay
from tests.support import Repo

RULE = ".forelore/notes/no-print.md"
RETRY = "def send(client):\n    {}\n    return client.result()\n"
ONCE = RETRY.format("client.post(timeout=30)")
AGAIN = RETRY.format(
    "for attempt in range(5):\n        client.post_with_backoff(attempt, jitter=True)"
)


def project(repo):
    """price.py always changes with schema.sql, and retries were tried and reverted."""
    grow(repo, *(names for n in range(12) for names in (f"other{n}.py", "price.py schema.sql")))
    script(
        repo,
        ("Take payments", pay() | NOTE | {"net.py": ONCE, RULE: "rule: Never use `print()`."}),
        ("Retry requests", {"net.py": AGAIN}),
        ('Revert "Retry requests"\n\nIt charged twice.', {"net.py": ONCE}),
    )
    return repo


def careless(repo):
    """A change with something of each kind to say."""
    price = (repo.root / "price.py").read_text() + "\nRATE = 2\nprint(RATE)\n"
    return pay("amount / 100") | {"price.py": price, "net.py": AGAIN}


def job(upstream, files, folder, *fetching, title="Change prices"):
    """The job's checkout and variables. Main has moved on both before the merge and after it."""
    base = upstream.git("rev-parse", "main")
    upstream.git("checkout", "--quiet", "-B", "topic", "main")
    head = upstream.commit(files)
    upstream.git("checkout", "--quiet", "main")
    upstream.touch("schema.sql", "other1.py")
    upstream.git("checkout", "--quiet", "--detach")
    upstream.git("merge", "--quiet", "--no-ff", "-m", f"Merge {head} into {base}", head)
    upstream.git("update-ref", "refs/pull/7/merge", "HEAD")
    upstream.git("checkout", "--quiet", "main")
    upstream.touch("other2.py")
    # As actions/checkout does it: all branches only if it is to fetch all history.
    checkout, merge = Repo(folder / head), "refs/remotes/pull/7/merge"
    checkout.git("remote", "add", "origin", f"file://{upstream.root}")
    branches = (
        [] if any("depth" in one for one in fetching) else ["+refs/heads/*:refs/remotes/origin/*"]
    )
    checkout.git("fetch", "--quiet", *fetching, "origin", *branches, f"+refs/pull/7/merge:{merge}")
    checkout.git("checkout", "--quiet", "--force", merge)
    request = {"number": 7, "title": title, "head": {"sha": head}}
    event = {"pull_request": request | {"base": {"ref": "main", "sha": base}}}
    (folder / "event.json").write_text(json.dumps(event))
    (folder / "summary.md").write_text("")
    return checkout, {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "GITHUB_REPOSITORY": "team/shop",
    }


def commands(output):
    """As the runner reads them. Each line must be one."""
    found = []
    for line in re.split("\r\n|\r|\n", output)[:-1]:
        name, listed, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        pairs = (one.split("=", 1) for one in listed.split(","))
        found.append({"name": name, "text": unquote(message)} | {k: unquote(v) for k, v in pairs})
    return found


@contextmanager
def comments_api(comments, *, may_write=True):
    """Variables for a job whose token is a bot's. `comments` are those of the pull request."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url, status, reply = urlsplit(self.path), 403, {}
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            route = self.command, url.path.removeprefix("/repos/team/shop/issues/")
            if self.headers["Authorization"] != "Bearer job-token":
                status = 401
            elif route == ("GET", "7/comments"):
                size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
                status, reply = 200, comments[size * (page - 1) : size * page]
            elif may_write and route == ("POST", "7/comments"):
                status = 201
                comments.append(sent | {"id": len(comments), "user": {"type": "Bot"}})
            elif may_write and route[0] == "PATCH":
                status = 200
                comments[int(route[1].removeprefix("comments/"))].update(sent)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()
