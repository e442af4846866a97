"""Anchors on a pattern: what they record, and finding a file that they match."""

import re
from collections.abc import Iterator

from forelore import git
from forelore.code.anchors.baseline import anchor_to
from forelore.code.anchors.versions import Versions
from forelore.errors import NotFoundError, ValidationError
from forelore.git import files, patterns
from forelore.git.patterns import Pattern
from forelore.records import Anchor

_MAX_LENGTH = 500
_ROUTE = re.compile(r"(?<![^/])\[\[?(?:\.\.\.)?[A-Za-z]\w+\](?=[]/.]|$)")


def pattern_of(anchor: Anchor) -> Pattern | None:
    """An anchor that was made without a checkout has no baseline, and is judged by its looks."""
    baseline = anchor["baseline"]
    plain = baseline.get("pattern") if baseline else _ROUTE.findall(anchor["path"])
    if anchor["symbol"] or not isinstance(plain, list) or len(anchor["path"]) > _MAX_LENGTH:
        return None
    return patterns.parse(anchor["path"], tuple(each for each in plain if isinstance(each, str)))


def covers(anchor: Anchor, path: str) -> bool:
    """Whether a file is the anchor's own, lies in its folder, or matches its pattern."""
    if f"{path}/".startswith(f"{anchor['path']}/"):
        return True
    pattern = pattern_of(anchor)
    return pattern is not None and pattern.covers(path)


def spelled(given: str, path: str) -> str:
    """A pattern as it is stored, from its tidied `path`. Only a bare name matches at any depth."""
    if len(path) > _MAX_LENGTH or patterns.parse(path) is None:
        raise ValidationError(
            f"The pattern {path[:200]} is too large. It may have {_MAX_LENGTH} characters, and its "
            f"braces may give {patterns.MAX_ALTERNATIVES} alternatives."
        )
    rooted = "/" in given.replace("\\", "/").rstrip("/")
    return f"./{path}" if rooted and "/" not in path else path


class Matches:
    """It lists each folder once, so use one for a single request."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._checkout = versions.checkout
        self._listings: dict[str, list[str]] = {}

    def anchor(self, text: str) -> Anchor:
        """An anchor on a pattern that matches something."""
        plain: tuple[str, ...] = ()
        if brackets := patterns.brackets(text):
            names = "\0".join(self._candidates(Pattern(text).folder))
            plain = tuple(bracket for bracket in brackets if bracket in names)
        if not self.any(Pattern(text, plain)):
            deeper = f"**/{text.removeprefix('./')}"
            hint = f" Did you mean {deeper}?" if self.any(Pattern(deeper, plain)) else ""
            raise NotFoundError(
                f"No file in {self._checkout.root} matches the pattern {text}.{hint}"
            )
        anchor = anchor_to(self._versions, text)
        anchor["baseline"]["pattern"] = list(plain)
        return anchor

    def any(self, pattern: Pattern) -> bool:
        """Nearly always, the file that matched last time is still there, and nothing is listed."""
        key = f"match {(str(self._checkout.root), pattern.text, pattern.plain)!a}"
        status = self._versions.work_tree.status
        if (known := self._versions.cache.load(key)) and status(known):
            return True
        for path in filter(pattern.covers, self._candidates(pattern.folder)):
            if status(path) or path in self._versions.presence.outside:
                self._versions.cache.save(key, path)
                return True
        return False

    def _candidates(self, folder: str) -> Iterator[str]:
        if folder not in self._listings:
            self._listings[folder] = self._listed(folder)
        yield from self._listings[folder]
        # A folder that is named outright counts even if git ignores it, or it is a submodule.
        if folder and self._versions.work_tree.is_folder(folder):
            found = files.walk(self._checkout.root, folder, _is_foreign)
            yield from (entry.path for entry in found if not entry.unreadable)

    def _listed(self, folder: str) -> list[str]:
        if self._checkout.common_dir is None:
            return [] if folder else files.list_files(self._checkout)
        options = ("-z", "--cached", "--others", "--exclude-standard", "--", folder or ".")
        listed = git.text(self._checkout.root, "ls-files", *options) or ""
        return listed.split("\0")[:-1]


def _is_foreign(path: str, is_folder: bool) -> bool:
    name = path.rpartition("/")[2]
    return is_folder and (name == ".git" or not files.is_own(name))
