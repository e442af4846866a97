"""The versions of a checkout's files, and the shape of each definition in them."""

import hashlib
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from forelore.code.grammars import graph_language
from forelore.code.outline import FORM
from forelore.git import files
from forelore.git.cache import Entries
from forelore.git.checkout import Checkout
from forelore.git.presence import Presence

if TYPE_CHECKING:
    from forelore.code.anchors.fingerprint import Flattened


WORD = re.compile(r"[\w$]+")
_SPARE_SHAPES = 20_000


class Shape(NamedTuple):
    kind: str
    spans: list[list[int]]
    """The first and last line of each of its overloads."""
    digest: str
    """Of its tokens, apart from its own name."""
    size: int
    words: list[str]
    """Its longest words, by which it can be found under another name."""


class Version:
    """One content of one file."""

    def __init__(self, versions: "Versions", path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.blob = files.blob_id(data)
        self._versions = versions
        self._shapes: dict[str, Shape] | None = None
        self._flattened: dict[str, Flattened] | None = None
        self.parses = False
        """Whether it is free of syntax errors. Known once its shapes have been asked for."""

    @property
    def shapes(self) -> dict[str, Shape]:
        if self._shapes is None:
            key = f"shapes {FORM} {graph_language(self.path)} {self.blob}"
            if stored := self._versions.cache.load(key):
                self.parses, rows = stored
                self._shapes = {name: Shape(*row) for name, row in rows.items()}
            else:
                self._shapes = {name: _shape(each) for name, each in self.flattened.items()}
                self._versions.cache.save(key, [self.parses, self._shapes])
        return self._shapes

    @property
    def flattened(self) -> "dict[str, Flattened]":
        if self._flattened is None:
            self._flattened = {}
            if (language := graph_language(self.path)) and files.is_source(self.data, self.path):
                from forelore.code.anchors.fingerprint import flatten

                with suppress(TimeoutError):
                    self._flattened, self.parses = flatten(language, self.data)
        return self._flattened

    def digest(self, symbol: str) -> str:
        shape = self.shapes.get(symbol)
        return shape.digest if shape else ""

    def lines(self, symbol: str) -> list[str]:
        lines = self.data.decode("utf-8-sig", errors="replace").split("\n")
        spans = self.shapes[symbol].spans if symbol in self.shapes else []
        return [line for first, last in spans for line in lines[first - 1 : last]]


class Versions:
    """Reads each file once. The cache is opened only when something has changed."""

    def __init__(self, checkout: Checkout, folder: Path, key: str | None) -> None:
        self.checkout = checkout
        self.work_tree = files.WorkTree(checkout.root)
        self.presence = Presence(checkout.root, checkout)
        self.cache = Entries(checkout, folder, key, "anchors", _SPARE_SHAPES)
        self._now: dict[str, Version | None] = {}
        self._stored: dict[tuple[str, str], Version | None] = {}

    def close(self) -> None:
        self.cache.close()

    def now(self, path: str) -> Version | None:
        if path not in self._now:
            self._now[path] = self._version(path, self.work_tree.read(path))
        return self._now[path]

    def at(self, revision: str | None, path: str) -> Version | None:
        """The file in a commit, in git's index (`""`) or in the work tree (`None`)."""
        return self.now(path) if revision is None else self.stored(f"{revision}:./{path}", path)

    def read_ahead(self, commit: str | None, paths: list[str]) -> None:
        """With one git process for all."""
        wanted = [(f"{commit}:./{path}", path) for path in paths if commit]
        wanted = [key for key in wanted if key not in self._stored]
        found = files.read_objects(self.checkout, [spec for spec, _ in wanted])
        for key, data in zip(wanted, found, strict=True):
            self._stored[key] = self._version(key[1], data)

    def stored(self, spec: str, path: str) -> Version | None:
        if (spec, path) not in self._stored:
            data = files.read_objects(self.checkout, [spec])[0]
            self._stored[spec, path] = self._version(path, data)
        return self._stored[spec, path]

    def keep(self, version: Version) -> None:
        """Keep what a note was written on, which may never be committed, to compare with later."""
        # Source only: any other file may be one that holds secrets, as may a notebook's outputs.
        is_code = graph_language(version.path) and not files.is_notebook(version.path)
        if is_code and files.is_source(version.data, version.path):
            self.cache.put(f"{Entries.LASTING}{version.blob}", zlib.compress(version.data))

    def original(self, path: str, baseline: dict[str, Any]) -> Version | None:
        """The file as it was when it was anchored, if this machine has that."""
        if "blob" not in baseline:
            return None
        if packed := self.cache.get(f"{Entries.LASTING}{baseline['blob']}"):
            return self._version(path, zlib.decompress(packed))
        found = self.stored(baseline["blob"], path)
        if found is None and baseline.get("commit"):
            # Where git stores other line ends or uses SHA-256, the blob has another id.
            found = self.at(baseline["commit"], path)
        return found if found and found.blob == baseline["blob"] else None

    def _version(self, path: str, data: bytes | None) -> Version | None:
        return None if data is None else Version(self, path, data)


def _shape(flattened: "Flattened") -> Shape:
    text = "\1".join(flattened.tokens).encode(errors="backslashreplace")
    plain = [token for token in flattened.tokens if not token.startswith("\0")]
    found = set(WORD.findall(" ".join(plain))) - {flattened.name}
    words = [word for word in found if 3 < len(word) < 80]
    return Shape(
        flattened.kind,
        [list(span) for span in flattened.spans],
        hashlib.sha256(text).hexdigest()[:16],
        len(plain),
        sorted(words, key=lambda word: (-len(word), word))[:3],
    )
