"""A check in GitHub Actions: which change the job is for, annotations, and one comment."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forelore import git
from forelore.advice.findings import Finding
from forelore.cli.reports import LONGEST, TITLES, sentence
from forelore.cli.reports.markdown import HEADING
from forelore.cli.terminal import one_line
from forelore.errors import UnavailableError, ValidationError
from forelore.git.checkout import Checkout

if TYPE_CHECKING:
    import httpx2

MARK = "<!-- forelore check -->"
_SETTLED = f"{HEADING}\n\nNothing to report any more."
_PAGE, _MOST_PAGES = 100, 30
_SECONDS = 20.0


class Job:
    """What the runner tells a step."""

    def __init__(self) -> None:
        self._event: dict[str, Any] = {}
        with suppress(KeyError, OSError, ValueError):
            self._event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        self._request: dict[str, Any] = self._event.get("pull_request") or {}
        self.title = str(self._request.get("title") or "")

    def range_in(self, checkout: Checkout) -> str:
        """The pull request's own changes, however far its base has moved on since the event."""
        if self._request:
            base, head = self._request["base"], self._request["head"]["sha"]
            if git.text(checkout.root, "rev-parse", "--verify", "--quiet", "HEAD^2") == head:
                return "HEAD^1...HEAD"
            branch = f"refs/remotes/origin/{base['ref']}"
            is_fetched = git.text(checkout.root, "show-ref", "--verify", branch)
            return f"{branch if is_fetched else base['sha']}...HEAD"
        before = (self._event.get("merge_group") or {}).get("base_sha") or self._event.get("before")
        if before and str(before).strip("0"):
            return f"{before}...HEAD"
        raise ValidationError("This job is for no pull request. Name the change with a range.")

    def summarise(self, text: str) -> None:
        if text and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{text}\n")

    def comment(self, text: str) -> None:
        """Keeps one comment up to date, and makes none that would say nothing."""
        import httpx2

        if not self._request:
            return
        if not (token := os.environ.get("GITHUB_TOKEN")):
            raise UnavailableError("No comment was written, since GITHUB_TOKEN is not set.")
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        api = os.environ.get("GITHUB_API_URL", "https://api.github.com")
        issues = f"/repos/{os.environ.get('GITHUB_REPOSITORY')}/issues"
        thread = f"{issues}/{self._request['number']}/comments"
        body = f"{MARK}\n{text or _SETTLED}".encode(errors="replace").decode()
        try:
            with httpx2.Client(base_url=api, headers=headers, timeout=_SECONDS) as client:
                own = next(_own_comments(client, thread), None)
                if own and own["body"] != body:
                    client.patch(
                        f"{issues}/comments/{own['id']}", json={"body": body}
                    ).raise_for_status()
                elif text and not own:
                    client.post(thread, json={"body": body}).raise_for_status()
        except httpx2.HTTPStatusError as error:
            raise UnavailableError(_refusal(error.response.status_code)) from None
        except (httpx2.HTTPError, ValueError) as error:
            raise UnavailableError(f"No comment was written: {type(error).__name__}.") from None


def annotation(finding: Finding) -> str:
    return command(
        "notice" if finding["kind"] == "note" else "warning",
        sentence(finding),
        file=finding["path"],
        line=finding["line"],
        endLine=finding["end_line"],
        title=f"Forelore: {TITLES[finding['kind']]}",
    )


def command(name: str, message: str, **properties: object) -> str:
    """One workflow command, which no value can end or add to."""
    given = {"title": "Forelore"} | properties
    listed = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in given.items())
    return f"::{name} {listed}::{_escaped(one_line(message, LONGEST))}"


def _escaped(text: str, more: str = "") -> str:
    text = re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)
    # The runner also knows an older form of command, which may stand anywhere in a line.
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", "\ufffd", text).replace(
        "##[", "## ["
    )


def _own_comments(client: "httpx2.Client", thread: str) -> Iterator[dict[str, Any]]:
    """Anyone can begin a comment with the mark. A job's token is a bot's, and has no user."""
    user = client.get("/user")
    login = user.json()["login"] if user.is_success else None
    for page in islice(count(1), _MOST_PAGES):
        listed = client.get(thread, params={"per_page": _PAGE, "page": page})
        for one in (comments := listed.raise_for_status().json()):
            author = one.get("user") or {}
            is_own = author.get("login") == login if login else author.get("type") == "Bot"
            if is_own and (one.get("body") or "").startswith(MARK):
                yield one
        if len(comments) < _PAGE:
            return


def _refusal(status: int) -> str:
    if status not in (401, 403, 404):
        return f"No comment was written: GitHub answered with status {status}."
    return (
        "No comment was written: the job needs 'pull-requests: write', which a pull request from a "
        "fork never gets. The report is in the job's summary."
    )
