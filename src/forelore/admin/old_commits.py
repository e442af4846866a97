"""The commits that explain something, picked out of a repository's history."""

import hashlib
import re
from collections.abc import Iterator
from typing import IO, Any, Literal, NamedTuple

from forelore import git
from forelore.git.checkout import Checkout

Why = Literal["revert", "breaking", "migration", "removal", "fix", "reason"]

_MAX_MESSAGE = 20_000
_MERGE_WORDS = 15
_TRAILER = re.compile(
    r"^(?:[\w-]+-(?:by|to|id|on|url)|cc|pr-url|refs?|differential revision|git-svn-id):.*$"
    r"|^\(cherry picked from.*$|^(?:-{3,}|\W*Generated with .*)$"
    r"|^#? ?Conflicts:\n(?:\n?#?[ \t]+\S+$\n?)+"
    r"|^\W*(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see):? +(?:\S*#\d+|https?:\S+)\W*)+$",
    re.IGNORECASE | re.MULTILINE,
)
_REVERTED = re.compile(
    r"This reverts commit ([0-9a-f]{7,64})(?:, reversing\s+changes made to \w+)?\.?"
)
_BOT = re.compile(
    r"\[bot\]|\b(?:dependabot|renovate|pre-commit-ci|greenkeeper|pyup)", re.IGNORECASE
)
_ROUTINE = re.compile(
    r"^(?:\W*(?:docs?|tests?|testing|style|ci|lint|examples?|changelog|release|deps)\b[^:]{0,30}:"
    r"|(?:chore|build)\((?:deps|release)|(?:fixup|squash|amend)!|wip\b|bump"
    r"|release(?:$|:| v?\d| version)|v?\d+\.\d+"
    r"|prepare (?:for )?(?:release|v?\d)|merge (?:branch|remote|tag|commit)|\[pre-commit)"
    r"|\b(?:typos?|spelling|grammar|whitespace|wording|formatting|changelog|readme|docstrings?"
    r"|linter|flake8|broken links?|copyright|unused|leftover|dead code|redundant|stray"
    r"|unneeded|unnecessary|by accident|by mistake|debug (?:print|output|log)\w*)\b",
    re.IGNORECASE,
)
_REASON = re.compile(
    r"\b(?:because|otherwise|so that|in order to|due to|caus(?:e[sd]?|ing)|the reason|rationale"
    r"|to (?:avoid|prevent|ensure|allow)|(?:this|which) (?:avoids|prevents|ensures|allows|means"
    r"|broke|breaks|made|makes)|no longer|turn(?:s|ed) out|regression|(?:led|leads?|leading) to"
    r"|result(?:s|ed|ing)? in|in favou?r of|since (?!v?\d)|the (?:problem|issue|bug) (?:is|was)"
    r"|previously|before(?=,)"
    r"|root cause|too (?:slow|many|much|large)|unmaintained|not (?:needed|necessary)"
    r"|unnecessary|(?:does|did|do|could|would|can)(?: ?not|n't|'t) (?:work|support|handle)"
    r"|as (?:it|they|this|we) |, so (?:it|we|the|they|this|there)|weil|parce que|porque)\b"
    r"|因为|ため",
    re.IGNORECASE,
)
_KINDS: dict[Any, re.Pattern[str]] = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in (
        ("revert", r"^(?:\S+: )?(?:revert|roll ?back|back ?out|undo)\b"),
        ("breaking", r"^\w+(?:\([^)]*\))?!:|\bbreaking\b"),
        (
            "migration",
            r"\b(?:migrat(?:e[sd]?|ing|ion)|switch(?:ed|ing)? (?:\S+ ){0,3}(?:to|from)"
            r"|replac(?:e[sd]?|ing) .+ (?:with|by)|instead of|in favou?r of|move[sd]? away from)\b",
        ),
        ("removal", r"\b(?:drop(?:s|ped|ping)?|remov(?:e[sd]?|ing)|deprecat\w+|disable[sd]?)\b"),
        (
            "fix",
            r"\b(?:fix\w*|bug|crash\w*|leak\w*|race|deadlock|regression|workaround|avoid|prevent)\b",
        ),
    )
}
# The words of explanation that each kind needs: without and with a phrase that gives a reason.
_LEAST_WORDS: dict[Why | None, tuple[int, int]] = {
    "revert": (0, 0),
    "breaking": (0, 0),
    "migration": (6, 3),
    "removal": (8, 3),
    "fix": (12, 5),
    None: (60, 10),
}
# A subject that gives a reason or names the successor, even if nothing follows it.
_DECISIVE = re.compile(
    r"\bmigrated? .{0,60}\b(?:to|from)\b"
    r"|\bswitch(?:ed)? .{0,30}from .+ to\b"
    r"|\b(?:in favou?r of|because|due to|so that|to avoid|CVE-\d+|GHSA)\b",
    re.IGNORECASE,
)
_STEP = re.compile(r"[*-] .{0,72}")
_SMALL_STEP = re.compile(
    r"^(?:update \S+$|apply suggestion|merge |revert |chore|wip|minor|oops)|\b(?:lint\w*|typos?|fmt"
    r"|format\w*|review\w*|feedback|changelog|tests?|testing|tweaks?|nits?|comments?|coverage)\b",
    re.IGNORECASE,
)
_SIDE = re.compile(
    r"(?:^|/)(?:docs?|tests?|testing|examples?|changelog(?:\.d)?|__tests__|spec)/"
    r"|\.(?:md|rst|lock)$|(?:^|/)(?:CHANGES|CHANGELOG|HISTORY|AUTHORS|NEWS)[^/]*$|-lock\.\w+$"
    r"|(?:^|/)test_[^/]+$|[._](?:test|spec)\.\w+$",
    re.IGNORECASE,
)


class CommitMessage(NamedTuple):
    id: str
    time: float
    subject: str
    body: str
    why: Why
    reverts: str
    files: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The same for a commit that was rebased or cherry-picked."""
        return hashlib.sha256(f"{self.time} {self.subject}".encode()).hexdigest()[:16]


def explaining(checkout: Checkout, depth: int) -> tuple[list[CommitMessage], int]:
    """Those of the last `depth` commits that explain something, and how many were looked at."""
    found: dict[str, CommitMessage] = {}
    count = 0
    for ids, time, author, message in _log(checkout, depth):
        count += 1
        commit_id, *parents = ids.split()
        commit = None if _BOT.search(author) else judge(commit_id, float(time or 0), message)
        # A merge mostly repeats the commits that it brings in, which are read after it.
        if commit and (len(parents) < 2 or len(commit.body.split()) >= _MERGE_WORDS):
            long = len(commit.body.split()) >= _MERGE_WORDS
            found[commit.body if long else f"{commit.subject}\n{commit.body}"] = commit
    files = _files(checkout, [commit.id for commit in found.values()])
    commits = (c._replace(files=tuple(files.get(c.id, ()))) for c in found.values())
    # A change to tests or docs alone explains nothing about the product.
    kept = [c for c in commits if not c.files or not all(map(is_side_file, c.files))]
    return list({commit.key: commit for commit in reversed(kept)}.values())[::-1], count


def judge(commit_id: str, time: float, message: str) -> CommitMessage | None:
    subject, _, body = message[:_MAX_MESSAGE].replace("\r\n", "\n").strip().partition("\n")
    if subject.startswith("Merge pull request"):
        subject, _, body = body.strip().partition("\n")
    # In a squashed branch, a revert is only one of its steps.
    reverted = None if body.lstrip().startswith("* ") else _REVERTED.search(body)
    body = _tidy(subject, body)
    why: Why | None = next((kind for kind, sign in _KINDS.items() if sign.search(subject)), None)
    why = "revert" if reverted else "breaking" if "BREAKING CHANGE" in body else why
    reason = bool(_REASON.search(" ".join(body.split())))
    # A list of steps is not an explanation, and neither is pasted output.
    lines = re.findall(r"^(?! {4}|\t|>).+", re.sub(r"https?:\S+", "", body), re.MULTILINE)
    prose = (line for line in lines if not _STEP.fullmatch(line) or _REASON.search(line))
    words = len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}", " ".join(prose)))
    if _ROUTINE.search(subject.removeprefix('Revert "')):
        enough = words >= 4 if why == "revert" else reason and words >= 25
    else:
        enough = words >= _LEAST_WORDS[why][reason] or bool(_DECISIVE.search(subject))
    if not (subject and enough):
        return None
    return CommitMessage(
        commit_id, time, subject, body, why or "reason", reverted[1] if reverted else ""
    )


def _tidy(subject: str, body: str) -> str:
    """A message without trailers, and without the small steps that squashing lists."""

    def step(found: re.Match[str]) -> str:
        small = found[1] in subject or (_SMALL_STEP.search(found[1]) and len(found[1]) < 60)
        return "" if small else found[0]

    body = re.sub(r"^\* (.+)$", step, _TRAILER.sub("", _REVERTED.sub("", body)), flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"\n+(?=\* )", "\n", body)).strip()


def is_side_file(path: str) -> bool:
    """Whether a file goes along with a change, as tests, docs and lock files do."""
    return bool(_SIDE.search(path))


def last_changed(checkout: Checkout, paths: list[str]) -> dict[str, float]:
    """When each of these files was last committed. One with uncommitted changes has no time."""
    if not checkout.head or not paths:
        return {}
    changed = git.run(checkout.root, "diff", "--name-only", "--no-renames", "-z", "HEAD", "--")
    waiting, times, time = set(paths) - set(git.fields(changed)), {}, 0.0
    arguments = ("log", "-z", "--name-only", "--no-renames", "--format=%x01%at", "HEAD", "--")
    tops = sorted({path.partition("/")[0] for path in paths})[:200]
    with git.stream(checkout.root, *arguments, *tops) as output:
        for field in _fields(output):
            if field.startswith("\1"):
                time = float(field[1:] or 0)
            elif (path := field.removeprefix("\n")) in waiting:
                waiting.remove(path)
                times[path] = time
            if not waiting:
                break
    return times


def _log(checkout: Checkout, depth: int) -> Iterator[list[str]]:
    if not checkout.head:
        return
    arguments = ("log", "-z", f"--max-count={depth}", "--format=%H %P%n%at%n%an%n%B", "HEAD", "--")
    with git.stream(checkout.root, *arguments, timeout=600) as output:
        for record in _fields(output):
            if len(parts := record.split("\n", 3)) == 4:
                yield parts


def _fields(output: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := output.read(65_536):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (field.decode(errors="replace") for field in whole)


def _files(checkout: Checkout, ids: list[str]) -> dict[str, list[str]]:
    arguments = ["log", "--no-walk=unsorted", "--stdin", "-z", "--name-only", "--no-renames"]
    arguments += ["--diff-merges=first-parent", "--format=%x01%H"]
    files: dict[str, list[str]] = {}
    if ids:
        output = git.run(checkout.root, *arguments, stdin="\n".join(ids).encode(), timeout=600)
        for record in output.decode(errors="replace").split("\1")[1:]:
            commit_id, *paths = record.split("\0")
            files[commit_id] = [path.removeprefix("\n") for path in paths if path]
    return files
