"""The anchors of a note: what it names, found in the commit in which it was written.

Nothing depends on this machine or on later commits, so everyone gets the same ones.
"""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from forelore import git
from forelore.code.anchors import mentions
from forelore.code.anchors.baseline import anchor_to
from forelore.code.anchors.patterns import covers, spelled
from forelore.code.anchors.versions import Versions
from forelore.code.grammars import graph_language
from forelore.code.lookup import split_spec
from forelore.errors import ValidationError
from forelore.git import files, patterns
from forelore.git.checkout import Checkout, is_partial
from forelore.memory.shared.format import Named, Note
from forelore.records import Anchor
from forelore.text import shorten

_LINES = re.compile(r"(?::|#L)\d+(?:-L?\d+)?$")
_IMPORTS = re.compile(rb"(?m)^(?:import (?:type )?\{[^}]*+|from \S++ import (?:\([^)]*+|.*+))")
_RECEIVER = re.compile(r"\(\*?(\w+)\)\.")
_MOST_SEARCHED, _MOST_LATER = 50, 5
_SEARCH_SECONDS = 5.0


class Tied(NamedTuple):
    anchors: list[Anchor]
    faults: list[Named]
    """What it names in vain, and why."""
    untied: dict[str, list[str]]
    """By key, the names that no anchor stands for."""


def tidy(checkout: Checkout, given: str) -> str:
    """A path as git spells it, from how people type one. Empty if it leads outside."""
    try:
        return checkout.relative(_LINES.sub("", given.replace("\\", "/")).lstrip("/") or ".")
    except ValidationError:
        return ""


def name_and_file(spec: str) -> tuple[str, str]:
    """A symbol's dotted name, and its file if that is given."""
    path, found, name = spec.partition("::")
    if not (found and re.search(r"\.\w+$", path)):
        path, name = split_spec(_RECEIVER.sub(r"\1.", spec))
    return split_spec(_RECEIVER.sub(r"\1.", name))[1], path


def declares(data: bytes, word: str) -> bool:
    """By its looks, for a language that has no grammar here."""
    form = rb"\b(?:def|class|module|func|function) \S{0,100}?\b%b(?!\w)"
    return bool(re.search(form % re.escape(word.encode()), data))


class Code:
    """A commit or, with `None`, the work tree."""

    def __init__(self, versions: Versions, commit: str | None) -> None:
        self._versions, self._commit, self._checkout = versions, commit, versions.checkout

    def tie(self, note: Note) -> Tied:
        specs = [*note.symbols, *(one for one in note.files if _is_symbol(one.value))]
        places, faults = [], []
        untied: dict[str, list[str]] = {"files": [], "symbols": []}
        for line, given in (one for one in note.files if one not in specs):
            try:
                places += self._places(given)
            except ValidationError as error:
                faults.append(Named(line, str(error)))
                untied["files"].append(given)
        if not (note.files or note.symbols):
            places = [self._anchor(path) for path in self._mentioned(note.text)]
        nodes, homes = [], set()
        for line, spec in specs:
            found, fault = self._symbols(spec, places)
            nodes += found
            # A file that is named only to say where a symbol is needs no anchor of its own.
            homes |= set() if _is_symbol(spec) else {one["path"] for one in found}
            faults += [Named(line, fault)] if fault else []
            untied["symbols"] += [] if any(one["symbol"] for one in found) else [spec]
        whole = [place for place in places if place["path"] not in homes]
        if not specs:
            nodes = list(self._named_in(note.text, [place["path"] for place in places]))
        distinct = {(one["path"], one["symbol"]): one for one in (*nodes, *whole)}
        return Tied(list(distinct.values()), faults, untied)

    @functools.cached_property
    def _paths(self) -> list[str]:
        if self._commit is None:
            tree, outside = self._versions.work_tree, self._versions.presence.outside
            listed = files.list_files(self._checkout)
            return [path for path in listed if path in outside or tree.status(path)]
        return git.fields(
            git.run(self._checkout.root, "ls-tree", "-rz", "--name-only", self._commit)
        )

    def _anchor(self, path: str, symbol: str = "") -> Anchor:
        return anchor_to(self._versions, path, symbol, self._commit)

    def _places(self, given: str) -> list[Anchor]:
        if not (path := tidy(self._checkout, given)):
            raise ValidationError(f"{shorten(given, 100)} is outside the repository")
        if path == ".":
            return []
        if self._versions.at(self._commit, path):
            return [self._anchor(path)]
        if patterns.is_pattern(path) and (anchor := self._on_pattern(spelled(given, path))):
            return [anchor]
        if found := self._find(path):
            return [self._anchor(found)]
        if len(words := re.findall(r"(?:\{[^{}]*\}|[^\s,])+", given)) > 1 and all(
            "." in one or "/" in one for one in words
        ):
            return [place for word in words for place in self._places(word)]
        # It may have been committed before its code was, or be one that this clone leaves out.
        if self._versions.work_tree.status(path) or self._versions.presence.unavailable(path):
            return [Anchor(path=path, symbol="", baseline={"v": 0})]
        verb = "no file matches" if "*" in path else "there is no file"
        raise ValidationError(f"{verb} {shorten(path, 100)}")

    def _on_pattern(self, text: str) -> Anchor | None:
        names = "\0".join(self._paths) if "[" in text else ""
        plain = [bracket for bracket in patterns.brackets(text) if bracket in names]
        anchor = Anchor(path=text, symbol="", baseline={"pattern": plain})
        now = Code(self._versions, None)
        matched = any(covers(anchor, path) for code in (self, now) for path in code._paths)
        return anchor if matched else None

    def _find(self, path: str) -> str:
        """A file or folder: by its path, or else by its ending, or else in another letter case."""
        for fold in (str, str.casefold):
            wanted = fold(f"/{path}/")
            spots = ((one, fold(f"/{one}/").find(wanted)) for one in self._paths)
            found = {one[: at + len(path)]: at for one, at in spots if at >= 0}
            if len(best := [one for one in found if not found[one]] or sorted(found)) > 1:
                raise ValidationError(f"{path} could be {best[0]} or {best[1]}. Give its folder")
            if best:
                return best[0]
        return ""

    def _mentioned(self, text: str) -> Iterator[str]:
        for word in mentions.file_words(text):
            path = tidy(self._checkout, word)
            endings = [one for one in self._paths if path and f"/{one}".endswith(f"/{path}")]
            if len(endings) == 1 or ("/" in path and path in endings):
                yield path if path in endings else endings[0]

    def _symbols(self, spec: str, near: list[Anchor]) -> tuple[list[Anchor], str]:
        """With a fault, the note stays on the file, so that it is still read."""
        name, given = name_and_file(spec)
        try:
            near = self._places(given) if given else near
        except ValidationError as error:
            return [], str(error)
        found, said = self._lookup(name, near), shorten(name, 100)
        found = found or next(
            filter(None, (one._lookup(name, near) for one in self._later(name))), []
        )
        if len({one["path"] for one in found}) > 1 and not near:
            first, second = sorted({one["path"] for one in found})[:2]
            return [], f"{said} is in both {first} and {second}. Name its file"
        if found:
            return found, ""
        # Where its language has no grammar here, or this clone lacks the old content.
        word = name.rpartition(".")[2]
        paths = [one["path"] for one in near] or self._holders(name, any_language=True)
        holders = [
            one.path
            for one in filter(None, map(self._versions.now, paths))
            if (word.encode() in one.data if near else declares(one.data, word))
            and not (graph_language(one.path) and self._versions.at(self._commit, one.path))
        ]
        whole = near * bool(given) if near else list(map(self._anchor, holders))
        return whole, "" if holders else f"no definition of {said} was found"

    def _lookup(self, name: str, near: list[Anchor]) -> list[Anchor]:
        paths = [one["path"] for one in near if self._versions.at(self._commit, one["path"])]
        if (found := self._defining(name, paths)) or (near and len(paths) == len(near)):
            return found
        holders = self._holders(name)
        inside = [path for path in holders if any(covers(one, path) for one in near)]
        paths = inside if near else holders
        self._versions.read_ahead(self._commit, paths)
        versions = filter(None, (self._versions.at(self._commit, path) for path in paths))
        likely = (
            one
            for one in versions
            if mentions.may_define(one.path, _IMPORTS.sub(b"", one.data), name)
        )
        return self._defining(name, [one.path for one in likely])

    def _later(self, name: str) -> "Iterator[Code]":
        """A note may be committed before its code is. It is then about that code as it came."""
        word = name.rpartition(".")[2]
        # In a partial clone, what cannot be found may well have been there.
        if self._commit and word.isidentifier() and not is_partial(self._checkout):
            asked = ("log", "--reverse", "--format=%H", "--no-textconv", f"-S{word}")
            listed = f"{self._commit}..{self._checkout.head}"
            with suppress(git.GitError):
                output, _ = git.run_briefly(
                    self._checkout.root, *asked, listed, seconds=_SEARCH_SECONDS
                )
                yield from (
                    Code(self._versions, one) for one in output.decode().split()[:_MOST_LATER]
                )
            yield Code(self._versions, None)

    def _holders(self, name: str, *, any_language: bool = False) -> list[str]:
        word = name.rpartition(".")[2].strip("?!=")
        if self._commit is None:
            found = files.grep(self._checkout, [word])
        else:
            held = files.holders(self._checkout, [word], self._commit, _SEARCH_SECONDS)
            found = sorted(held.get(word, ()))
        sources = [path for path in found if any_language or graph_language(path)]
        sources = [path for path in sources if not path.endswith((".md", ".rst", ".txt"))]
        return sorted(sources, key=lambda path: "test" in path)[:_MOST_SEARCHED]

    def _defining(self, name: str, paths: list[str]) -> list[Anchor]:
        found = []
        for version in filter(None, (self._versions.at(self._commit, path) for path in paths)):
            if name.rpartition(".")[2].encode() in version.data:
                module = version.path.rpartition(".")[0].replace("/", ".")
                ending = (one for one in version.shapes if f".{module}.{one}".endswith(f".{name}"))
                names = [name] if name in version.shapes else ending
                found += [self._anchor(version.path, one) for one in names]
        return found

    def _named_in(self, text: str, paths: list[str]) -> Iterator[Anchor]:
        """The symbols of its own files that the text names beyond doubt."""
        for name in mentions.code_words(text, paths) if paths else ():
            if len(found := self._defining(name, paths)) == 1:
                yield found[0]


def _is_symbol(given: str) -> bool:
    """Whether it has the form `path::name`."""
    return bool(name_and_file(_LINES.sub("", given))[1])
