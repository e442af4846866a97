"""What one change did to anchored code, whatever had happened to it before."""

import functools
from collections.abc import Iterable, Iterator, Mapping

from forelore import git
from forelore.code.anchors.baseline import usable
from forelore.code.anchors.checker import Checker, state_of
from forelore.code.anchors.moves import DISTINCTIVE
from forelore.code.anchors.patterns import covers
from forelore.code.anchors.versions import Version
from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.git.revisions import Span, leads_to
from forelore.records import Anchor, AnchorState

CAUSE = "this change"
_MAX_SEARCHED = 200
_MAX_COMMITS = 20


class Effects:
    def __init__(
        self, checker: Checker, span: Span, paths: Iterable[str], renames: Mapping[str, str]
    ) -> None:
        (before, after), checkout = span, checker.versions.checkout
        self._checker = checker
        self._touched = set(paths)
        self._paths = sorted(self._touched)
        self._renames = renames
        self._start, self._end = before, after
        self._tip = after or "HEAD"
        self._before = functools.partial(checker.versions.at, before)
        self._after = functools.partial(checker.versions.at, after)
        self._git = functools.cache(functools.partial(git.text, checkout.root))
        self._leads_to = functools.cache(functools.partial(leads_to, checkout))

    def effect(self, anchor: Anchor) -> AnchorState | None:
        """The anchor's state after the change, or `None` if the change leaves it as it was."""
        stored = now = Node(anchor["path"], anchor["symbol"])
        if self._checker.is_near(anchor, self._paths) or self._checker.is_lost(anchor):
            state = self._checker.check(anchor)
            now = Node(state["path"], state["symbol"])
        for node in self._origins(stored, now):
            old = self._before(node.path) if node.path in self._touched else None
            if old and not node.qualname:
                return None if self._after(node.path) else self._file_effect(old, now)
            if old and node.qualname in old.shapes:
                return self._symbol_effect(anchor, node, old, now)
        if not stored.qualname:
            return self._group_effect(anchor)
        if stored.path in self._touched or now.path in self._touched:
            return self._new_symbol_effect(anchor, stored, now)
        return None

    def _origins(self, stored: Node, now: Node) -> Iterator[Node]:
        """Where the code may have been at the start. It can have moved both before and since."""
        yield from (stored, now)
        yield from (now._replace(path=old) for old, new in self._renames.items() if new == now.path)

    def _file_effect(self, old: Version, now: Node) -> AnchorState:
        was = Node(old.path)
        for path in (self._renames.get(old.path), now.path):
            if path and self._after(path):
                return state_of(Node(path), "moved", was=was)
        added = [path for path in self._paths[:_MAX_SEARCHED] if self._before(path) is None]
        for new in filter(None, map(self._after, added)):
            if new.blob == old.blob:
                return state_of(Node(new.path), "moved", was=was)
        return state_of(was, "gone", CAUSE)

    def _group_effect(self, anchor: Anchor) -> AnchorState | None:
        """A folder or a pattern is gone with the last of its files."""
        inside = [path for path in self._paths if path != anchor["path"] and covers(anchor, path)]
        if not inside or self._after(inside[0]) or self._checker.check(anchor)["state"] == "moved":
            return None
        if self._end is None:
            remains = self._checker.check(anchor)["state"] != "gone"
        else:
            listing = ("ls-tree", "-r", "--name-only", self._end) if self._end else ("ls-files",)
            listed = self._git(*listing, "-z") or ""
            remains = any(covers(anchor, path) for path in listed.split("\0")[:-1])
        if remains or not any(map(self._before, inside[:_MAX_SEARCHED])):
            return None
        return state_of(Node(anchor["path"]), "gone", CAUSE)

    def _new_symbol_effect(self, anchor: Anchor, stored: Node, now: Node) -> AnchorState | None:
        """For a symbol that the start lacks: the change added it, or it was gone already."""
        commit, noted = usable(anchor["baseline"]).get("commit"), self._checker.digest(anchor)
        if noted is None or self._is_later(anchor):
            return None
        if commit and self._was_removed_earlier(stored, commit):
            return None
        renamed = stored._replace(path=self._renames.get(stored.path, stored.path))
        for node in (stored, now, renamed):
            if digest := self._digest(node):
                moved = node != stored and self._checker.check(anchor)["state"] == "moved"
                same = moved or digest == noted
                return None if same else state_of(node, "changed", CAUSE, was=stored)
        if self._checker.check(anchor)["state"] in ("moved", "unchecked"):
            return None
        return state_of(stored, "gone", CAUSE) if self._passed_through(anchor, noted) else None

    def _is_later(self, anchor: Anchor) -> bool:
        """Whether the note is about code that came after the change."""
        if not self._end:
            return self._checker.check(anchor)["state"] not in ("changed", "gone")
        commit = usable(anchor["baseline"]).get("commit")
        return commit is not None and self._leads_to(self._end, commit)

    def _was_removed_earlier(self, node: Node, commit: str) -> bool:
        fork = self._git("merge-base", commit, self._start)
        if fork is None:
            return any(self._digests_in(node, self._start))
        return bool(self._digest_at(fork, node)) or any(
            self._digests_in(node, f"{fork}..{self._start}")
        )

    def _passed_through(self, anchor: Anchor, noted: str) -> bool:
        """Whether the noted code, which neither end has, was there in the course of the change."""
        node = Node(anchor["path"], anchor["symbol"])
        if noted in self._digests_in(node, f"{self._start}..{self._tip}"):
            return True
        commit = usable(anchor["baseline"]).get("commit")
        if not (commit and self._leads_to(self._start, commit)):
            return False
        # Uncommitted work that was noted here may have gone on to another branch.
        elsewhere = ("--branches", "--glob=refs/stas[h]", f"^{self._tip}")
        return self._leads_to(commit, self._tip) and noted not in self._digests_in(node, *elsewhere)

    def _digests_in(self, node: Node, *revisions: str) -> Iterator[str]:
        """The symbol in the latest of some commits that touched its file."""
        commits = self._git("rev-list", f"-{_MAX_COMMITS}", *revisions, "--", node.path) or ""
        return (self._digest_at(commit, node) for commit in commits.split())

    def _symbol_effect(
        self, anchor: Anchor, was: Node, old: Version, now: Node
    ) -> AnchorState | None:
        shape, noted = old.shapes[was.qualname], self._checker.digest(anchor)
        renamed = was._replace(path=self._renames.get(was.path, was.path))
        for node in (was, now, renamed):
            if not (digest := self._digest(node)):
                continue
            # A note written after the edit already describes the new code.
            if digest == noted or (node != was and self._checker.check(anchor)["state"] == "moved"):
                same = True
            elif digest == shape.digest:
                # Both ends agree, but the note may be about an edit that was then taken back.
                same = (
                    not noted or self._is_later(anchor) or not self._passed_through(anchor, noted)
                )
            else:
                same = False
            if not same:
                return state_of(node, "changed", CAUSE, was=was)
            return None if node == was else state_of(node, "moved", was=was)
        # The work tree has moved on from the change, so look among the change's own files.
        kin = [path for path in self._paths if family_of(path) == family_of(was.path)]
        for new in filter(None, map(self._after, kin[:_MAX_SEARCHED])):
            for qualname, other in new.shapes.items():
                telling = shape.size >= DISTINCTIVE or qualname == was.qualname
                if telling and other.digest == shape.digest:
                    earlier = self._before(new.path)
                    if not (earlier and qualname in earlier.shapes):
                        return state_of(Node(new.path, qualname), "moved", was=was)
        return state_of(was, "gone", CAUSE)

    def _digest(self, node: Node) -> str:
        return self._digest_at(self._end, node)

    def _digest_at(self, revision: str | None, node: Node) -> str:
        version = self._checker.versions.at(revision, node.path)
        return version.digest(node.qualname) if version else ""
