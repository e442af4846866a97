"""Judging anchors against the work tree. Verdicts are cached; stored anchors never change."""

import bisect
import functools
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from forelore import git
from forelore.code.anchors.baseline import numbers, usable, word_mark, word_marks
from forelore.code.anchors.patterns import Matches, covers, pattern_of
from forelore.code.anchors.versions import Version, Versions
from forelore.code.grammars import family_of, lack_for
from forelore.code.lookup import Node
from forelore.git import files, patterns
from forelore.git.checkout import worktrees
from forelore.git.presence import SPARSE, UNMERGED
from forelore.records import Anchor, AnchorState, AnchorStatus

if TYPE_CHECKING:
    from forelore.code.anchors.moves import Moves


MAX_DIFF_LINES = 40
NO_MATCH = "no file matches it"
OTHER_WORKTREE = "it is in another worktree"

UNCOMMITTED = "uncommitted"
ELSEWHERE = "written on code that this branch does not have"

_MAX_COMMITS = 1_000
_MAX_MERGES = 3
_MAX_STEPS = 8
_ENTRY = re.compile(r"^(\w{40,}) ?(.*)\n+:\d+ \d+ (\w+) (\w+) ", flags=re.MULTILINE)


class _Verdict(NamedTuple):
    state: AnchorState
    marks: dict[str, str]
    """The files that it rests on, as they were."""
    head: str | None
    work: str
    """For code that was not found and not committed: the state of the whole work tree."""


class _Change(NamedTuple):
    commit: str
    parents: str
    before: str
    after: str


class Checker:
    """It reads each file once, so use one for a single request."""

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        self.matches = Matches(versions)
        self._checkout = versions.checkout
        self._blame = Blame(versions)
        self._touched: dict[str, set[str] | None] = {}
        self._commits: dict[str, bool] = {str(self._checkout.head): True}
        self._word_marks: dict[str, set[int]] = {}

    def check(self, anchor: Anchor) -> AnchorState:
        state = self._check_here(anchor)
        unexplained = state["state"] in ("changed", "gone") and state["detail"] in (
            UNCOMMITTED,
            ELSEWHERE,
        )
        if unexplained and self._is_in_other_worktree(anchor):
            return state_of(Node(anchor["path"], anchor["symbol"]), "unchecked", OTHER_WORKTREE)
        return state

    def _is_in_other_worktree(self, anchor: Anchor) -> bool:
        """Whether the noted code is there, and its absence here is not an edit's doing."""
        path, symbol, common = anchor["path"], anchor["symbol"], self._checkout.common_dir
        roots = [common.parent] if common and common.name == ".git" else []
        roots += worktrees(common) if common else []
        trees = (files.WorkTree(root) for root in roots if root != self._checkout.root)
        if not (having := [tree for tree in trees if tree.status(path)]):
            return False
        committed = self.versions.at(self._checkout.head, path)
        if not symbol:
            return committed is None and not self._is_committed_folder(path)
        now = self.versions.now(path)
        if (committed.digest(symbol) if committed else "") != (now.digest(symbol) if now else ""):
            return False
        theirs = (Version(self.versions, path, tree.read(path) or b"") for tree in having)
        return any(version.digest(symbol) == self.digest(anchor) for version in theirs)

    def _is_committed_folder(self, path: str) -> bool:
        return git.text(self._checkout.root, "cat-file", "-t", f"HEAD:./{path}") == "tree"

    def _check_here(self, anchor: Anchor) -> AnchorState:
        was = Node(anchor["path"], anchor["symbol"])
        if self._is_untouched(anchor):
            return state_of(was, "fresh")
        if pattern := pattern_of(anchor):
            return self._judge_pattern(anchor, pattern)
        baseline = usable(anchor["baseline"])
        key = f"verdict {(str(self._checkout.root), was, baseline)!a}"
        stored = self.versions.cache.load(key)
        if stored and self._holds(verdict := _Verdict(*stored), was):
            if verdict.head != self._checkout.head:
                self.versions.cache.save(key, verdict._replace(head=self._checkout.head))
            return verdict.state
        # These doubts are not kept, since nothing in the files shows when they end.
        if doubt := self._unavailable(was):
            return state_of(was, "unchecked", doubt)
        state, home = self._judge(was, baseline)
        if state["state"] == "gone" and (doubt := self._may_return(was._replace(path=home))):
            return state_of(was, "unchecked", doubt)
        marks = {path: self._mark(path, was) for path in (was.path, home, state["path"])}
        loose = state["state"] == "gone" and UNCOMMITTED in state["detail"]
        work = self._work_stamp if loose else ""
        self.versions.cache.save(key, _Verdict(state, marks, self._checkout.head, work))
        return state

    def _unavailable(self, was: Node) -> str:
        version, presence = self.versions.now(was.path), self.versions.presence
        if version is None:
            return presence.unavailable(was.path)
        if was.qualname and (module := lack_for(was.path)):
            return f"{module.replace('_', '-')} is not installed"
        return UNMERGED if b"<<<<<<<" in version.data and was.path in presence.unmerged else ""

    def _may_return(self, last: Node) -> str:
        presence = self.versions.presence
        doubt = presence.unavailable(last.path) or presence.may_return(last.path)
        return doubt or (SPARSE if last.qualname and presence.hides(last.name) else "")

    def is_lost(self, anchor: Anchor) -> bool:
        pattern = pattern_of(anchor)
        path = pattern.folder if pattern else anchor["path"]
        return self.versions.work_tree.status(path) is None

    def is_near(self, anchor: Anchor, paths: list[str]) -> bool:
        """Whether its code is in one of the files, or looks as if it went there. It parses none."""
        if any(covers(anchor, path) for path in paths):
            return True
        if anchor["symbol"]:
            hinted = any(self._hints_at(anchor, path) for path in paths)
            return hinted and not self._is_untouched(anchor)
        name = anchor["path"].rpartition("/")[2]
        return any(path.endswith(name) for path in paths) and self.is_lost(anchor)

    def _hints_at(self, anchor: Anchor, path: str) -> bool:
        if path not in self._word_marks:
            version = self.versions.now(path) if family_of(path) else None
            self._word_marks[path] = word_marks(version.data) if version else set()
        marks, words = self._word_marks[path], anchor["baseline"].get("words")
        if word_mark(anchor["symbol"].rpartition(".")[2]) in marks:
            return True
        return bool(words) and marks.issuperset(numbers(words))

    def is_about_here(self, anchors: list[Anchor]) -> bool:
        """For a memory that names no repository: whether it was written in this one."""
        commit = usable(anchors[0]["baseline"]).get("commit")
        if commit is None:
            return any(map(self._exists, anchors))
        if commit not in self._commits:
            asked = self._checkout.head and git.text(self._checkout.root, "cat-file", "-t", commit)
            self._commits[commit] = bool(asked)
        return self._commits[commit]

    def _exists(self, anchor: Anchor) -> bool:
        if self.versions.work_tree.status(anchor["path"]):
            return True
        pattern = pattern_of(anchor)
        return pattern is not None and self.matches.any(pattern)

    def diff(self, anchor: Anchor, state: AnchorState) -> str:
        """How a symbol differs from what the note was written on, if that can still be had."""
        import difflib
        import textwrap

        if not anchor["symbol"] or state["state"] not in ("changed", "gone"):
            return ""
        if not (original := self.versions.original(anchor["path"], usable(anchor["baseline"]))):
            return ""
        current = self.versions.now(state["path"])
        sides = original.lines(anchor["symbol"]), current.lines(state["symbol"]) if current else []
        old, new = (textwrap.dedent("\n".join(side)).splitlines() for side in sides)
        lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
        shown = [re.sub("^@@.*", "...", line)[:200] for line in lines[:MAX_DIFF_LINES]]
        if len(lines) > MAX_DIFF_LINES:
            shown.append(f"... {len(lines) - MAX_DIFF_LINES} more lines")
        return "\n".join(shown)

    def digest(self, anchor: Anchor) -> str | None:
        """The fingerprint that the note was written on."""
        baseline = usable(anchor["baseline"])
        return self._digest(Node(anchor["path"], anchor["symbol"]), baseline)

    @functools.cached_property
    def _moves(self) -> "Moves":
        from forelore.code.anchors.moves import Moves

        return Moves(self.versions)

    def _digest(self, was: Node, baseline: dict[str, Any]) -> str | None:
        if "digest" in baseline:
            return str(baseline["digest"])
        original = self.versions.original(was.path, baseline)
        return (original.digest(was.qualname) or None) if original else None

    def _is_untouched(self, anchor: Anchor) -> bool:
        if not anchor["symbol"]:
            return self.versions.work_tree.status(anchor["path"]) is not None
        version = self.versions.now(anchor["path"])
        return version is not None and version.blob == anchor["baseline"].get("blob")

    def _judge(self, was: Node, baseline: dict[str, Any]) -> tuple[AnchorState, str]:
        """The state, and the last known path of the anchor's file."""
        trail = self._moves.follow(was.path, baseline)
        if was.qualname:
            state = self._judge_symbol(was, baseline, trail.path, trail.last_path)
        elif trail.path:
            state = state_of(Node(trail.path), "moved", was=was)
        else:
            cause = self._blame.cause(Node(trail.last_path), baseline.get("commit"))
            state = state_of(was, "gone", cause)
        return state, trail.path or trail.last_path

    def _judge_pattern(self, anchor: Anchor, pattern: patterns.Pattern) -> AnchorState:
        was = Node(anchor["path"])
        if self.matches.any(pattern):
            return state_of(was, "fresh")
        presence, inside = self.versions.presence, f"{pattern.folder or '.'}/*"
        if doubt := presence.unavailable(inside):
            return state_of(was, "unchecked", doubt)
        if self.is_lost(anchor) and (folder := self._moves.follow(pattern.folder, {}).path):
            moved = patterns.parse(pattern.text.replace(pattern.folder, folder, 1), pattern.plain)
            if moved and self.matches.any(moved):
                return state_of(Node(moved.text), "moved", was=was)
        doubt = presence.may_return(inside, known=[inside])
        return state_of(was, "unchecked", doubt) if doubt else state_of(was, "gone", NO_MATCH)

    def _judge_symbol(
        self, was: Node, baseline: dict[str, Any], path: str | None, last_path: str
    ) -> AnchorState:
        digest, since = self._digest(was, baseline), baseline.get("commit")
        home = self.versions.now(path) if path else None
        if home and not files.is_source(home.data, home.path):
            return state_of(was, "unchecked", "the file is too large or is not text")
        if home and was.qualname in home.shapes:
            now, same = Node(home.path, was.qualname), home.digest(was.qualname) == digest
        elif found := self._moves.find(was, baseline | {"digest": digest}, home):
            now, same = found
        elif home and not home.parses and self._was_whole(was, baseline, home.data):
            return state_of(was, "unchecked", "the file has a syntax error")
        else:
            cause = self._removal(was, since, Node(path or last_path, was.qualname))
            return state_of(Node(path or was.path, was.qualname), "gone", cause)
        if digest is None:
            return state_of(now, "unchecked" if now == was else "moved", was=was)
        if same:
            return state_of(now, "fresh" if now == was else "moved", was=was)
        return state_of(now, "changed", self._blame.cause(now, since), was=was)

    def _removal(self, was: Node, since: str | None, last_known: Node) -> str:
        """Before it was deleted, it may have been renamed and moved, each time leaving a name."""
        node, cause = was, ""
        for _ in range(_MAX_STEPS):
            if self._blame.form(node, f"{self._checkout.head}:./{node.path}"):
                return cause if cause and self._blame.form(node, None) else UNCOMMITTED
            if (change := self._blame.change(node, "", since)) is None:
                break
            cause = f"commit {change.commit[:7]}"
            if (successor := self._moves.successor(node, change.commit)) is None:
                break
            node, since = successor, change.commit
        return cause or self._blame.cause(last_known, since)

    def _was_whole(self, was: Node, baseline: dict[str, Any], data: bytes) -> bool:
        """Whether a new syntax error may be all that hides the definition."""
        original = self.versions.original(was.path, baseline)
        newly_broken = original is None or (bool(original.shapes) and original.parses)
        return newly_broken and was.name.encode() in data

    def _mark(self, path: str, was: Node) -> str:
        if not was.qualname:
            return "present" if self.versions.work_tree.status(path) else ""
        version = self.versions.now(path)
        return version.blob if version else ""

    def _holds(self, verdict: _Verdict, was: Node) -> bool:
        if any(self._mark(path, was) != mark for path, mark in verdict.marks.items()):
            return False
        if verdict.work:
            return verdict.work == self._work_stamp
        status = verdict.state["state"]
        if verdict.head == self._checkout.head or status not in ("changed", "gone"):
            return True
        # Most commits have nothing to do with most notes.
        touched = self._touched_since(verdict.head)
        if touched is None or not touched.isdisjoint(verdict.marks):
            return False
        if status == "changed":
            return True
        name = was.path.rpartition("/")[2]
        contents = (self.versions.work_tree.read(path) or b"" for path in touched)
        if was.qualname:
            return not any(was.name.encode() in data for data in contents)
        return not any(path.endswith(name) for path in touched)

    def _touched_since(self, old: str | None) -> set[str] | None:
        if not old or not self._checkout.head:
            return None
        if old not in self._touched:
            options = ("-z", "-m", "--format=", "--name-only", "--no-renames", "-500")
            text = git.text(self._checkout.root, "log", *options, f"{old}...{self._checkout.head}")
            paths = set((text or "").split("\0"))
            self._touched[old] = paths if text is not None and len(paths) < 200 else None
        return self._touched[old]

    @functools.cached_property
    def _work_stamp(self) -> str:
        return files.work_stamp(self._checkout)


class Blame:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._logs: dict[tuple[str, str, str | None], list[_Change]] = {}

    def cause(self, node: Node, since: str | None) -> str:
        """`commit 1a2b3c4`, `UNCOMMITTED` or `ELSEWHERE`. A node may be a file that is gone."""
        head = self._versions.checkout.head
        present = self.form(node, None)
        if head is None or self.form(node, f"{head}:./{node.path}") != present:
            return UNCOMMITTED
        if found := self.change(node, present, since):
            return f"commit {found.commit[:7]}"
        return UNCOMMITTED if since == head else ELSEWHERE

    def change(self, node: Node, present: str, since: str | None) -> _Change | None:
        """The commit that gave it the form that it has in HEAD."""
        head = self._versions.checkout.head
        found = self._search(node, present, head, since) if head else None
        for _ in range(_MAX_MERGES):
            parents = found.parents.split() if found else []
            merged = self._search(node, present, *parents[1::-1]) if len(parents) > 1 else None
            if merged is None:
                break
            found = merged
        return found

    def _search(self, node: Node, present: str, tip: str, since: str | None) -> _Change | None:
        changes = self._log(node.path, tip, since)
        # Halving finds a commit at which the form changes, and parses few versions to do so.
        first = bisect.bisect_left(
            changes, True, key=lambda change: self.form(node, change.before) != present
        )
        if first == len(changes):
            # Code that was added and then removed looks the same at both ends.
            near = changes[:8]
            return next((c for c in near if self.form(node, c.before) != present), None)
        return changes[first]

    def _log(self, path: str, tip: str, since: str | None) -> list[_Change]:
        if (path, tip, since) not in self._logs:
            options = ["--first-parent", "-m", "--raw", "--no-abbrev", "--no-renames"]
            options += ["--format=%H %P", f"-{_MAX_COMMITS}", "--ignore-missing", tip]
            options += [f"^{since}"] if since else []
            text = git.text(self._versions.checkout.root, "log", *options, "--", path)
            self._logs[path, tip, since] = [_Change(*row) for row in _ENTRY.findall(text or "")]
        return self._logs[path, tip, since]

    def form(self, node: Node, spec: str | None) -> str:
        versions = self._versions
        version = versions.now(node.path) if spec is None else versions.stored(spec, node.path)
        if version is None:
            return ""
        return version.digest(node.qualname) if node.qualname else "present"


def state_of(
    now: Node, status: AnchorStatus, cause: str = "", *, was: Node | None = None
) -> AnchorState:
    origin = f"was {was}" if was and was != now else ""
    detail = "; ".join(filter(None, (cause, origin)))
    return AnchorState(path=now.path, symbol=now.qualname, state=status, detail=detail)
