"""What a commit message says once it is tidied, and whether that explains anything."""

import re
from typing import Any, Literal, NamedTuple

from forelore.git.subjects import is_revert

Why = Literal["revert", "breaking", "migration", "removal", "fix", "reason", ""]

MAX_MESSAGE = 20_000

_MERGE_WORDS = 15
# A trailer's value is a name, an id or an address. "request-id: is now sent" is a fact.
_TRAILER = re.compile(
    r"^[\w-]+-by:.*$|^(?:[\w-]+-(?:to|id|on|url)|cc|refs?|differential revision):"
    r"(?!.*(?-i: [a-z]++ [a-z]++ [a-z])).*$"
    r"|^\(cherry picked from.*$|^(?:-{3,}|[^\w\n]*+Generated with .*)$"
    r"|^#? ?Conflicts:\n(?:\n?#?[ \t]+\S+$\n?)+"
    r"|^[^\w\n]*+(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see):? +"
    r"(?>https?:\S+|\S*#\d+)[^\w\n]*+)++$",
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
_LEAST_WORDS: dict[Why, tuple[int, int]] = {
    "revert": (0, 0),
    "breaking": (0, 0),
    "migration": (6, 3),
    "removal": (8, 3),
    "fix": (12, 5),
    "reason": (60, 10),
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


class Explanation(NamedTuple):
    subject: str
    body: str
    reverts: str
    why: Why


def explain(message: str, *, author: str = "", is_merge: bool = False) -> Explanation:
    message = message[:MAX_MESSAGE].replace("\r\n", "\n")
    subject, _, body = message.strip().partition("\n")
    if subject.startswith("Merge pull request") and body.strip():
        subject, _, body = body.strip().partition("\n")
    # In a squashed branch, a revert is only one of its steps.
    reverted = None if body.lstrip().startswith("* ") else _REVERTED.search(body)
    subject, body = subject.strip(), _tidy(subject, body)
    # A merge mostly repeats the commits that it brings in.
    is_idle = _BOT.search(author) or (is_merge and len(body.split()) < _MERGE_WORDS)
    why = "" if is_idle or not subject else _why(subject, body, bool(reverted))
    return Explanation(subject, body, reverted[1] if reverted else "", why)


def _why(subject: str, body: str, names_undone: bool) -> Why:
    why: Why = next((kind for kind, sign in _KINDS.items() if sign.search(subject)), "reason")
    why = (
        "revert"
        if names_undone or is_revert(subject)
        else "breaking"
        if "BREAKING CHANGE" in body
        else why
    )
    reason = bool(_REASON.search(" ".join(body.split())))
    # A list of steps is not an explanation, and neither is pasted output.
    lines = re.findall(r"^(?! {4}|\t|>).+", re.sub(r"https?:\S+", "", body), re.MULTILINE)
    prose = (line for line in lines if not _STEP.fullmatch(line) or _REASON.search(line))
    words = len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}", " ".join(prose)))
    if _ROUTINE.search(subject.removeprefix('Revert "')):
        enough = words >= 4 if why == "revert" else reason and words >= 25
    else:
        enough = words >= _LEAST_WORDS[why][reason] or bool(_DECISIVE.search(subject))
    return why if enough else ""


def _tidy(subject: str, body: str) -> str:
    """A message without trailers, and without the small steps that squashing lists."""

    def step(found: re.Match[str]) -> str:
        small = found[1] in subject or (_SMALL_STEP.search(found[1]) and len(found[1]) < 60)
        return "" if small else found[0]

    body = re.sub(r"^\* (.+)$", step, _TRAILER.sub("", _REVERTED.sub("", body)), flags=re.MULTILINE)
    return re.sub(r"\n+(?=\* )", "\n", re.sub(r"\n{3,}", "\n\n", body)).strip()
