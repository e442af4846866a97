"""The files and symbols that a text names beyond doubt."""

import re

from forelore.code import lookup
from forelore.code.lookup import Node
from forelore.code.outline import Symbol
from forelore.code.snapshot import Snapshot
from forelore.errors import ValidationError
from forelore.git import files, ignore

MAX_MENTIONS = 20

_URL = re.compile(r"\b\w{1,20}://\S+")
_PATH = re.compile(r"[\w.@+\\/\[\]-]+")
_FILE_LIKE = re.compile(r"\.[A-Za-z]\w*$|[\\/]\w|^[A-Z][a-z]+file$")
_NAME = re.compile(r"(`?)((?<![\w$/\\-])[^\W\d][\w$]*(?:(?:\.|::|#)[^\W\d][\w$]*)*)([(`]?)")
# What no ordinary word has: an underscore, a capital after a small letter, or a qualifier.
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|\w\w(?:\.|::|#)\w\w")
_USED = re.compile(rb"(?:(?:[.(=\[!]|\b(?:return|await|import|new|assert|if|in) )[ \t]*)$")


def file_words(text: str) -> list[str]:
    """Those that look like a path."""
    words = [word.rstrip(".").strip("[]") for word in _PATH.findall(_URL.sub(" ", text))]
    likely = [word for word in dict.fromkeys(words) if len(word) < 300 and _FILE_LIKE.search(word)]
    return likely[: 5 * MAX_MENTIONS]


def code_words(text: str, near: list[str]) -> list[str]:
    """The names that are written as code, other than those of the files `near`."""
    plain = re.sub(r"(\.\w{1,4})(?:::|[:#])(?=[^\W\d])", r"\1 `", _URL.sub(" ", text))
    file_names = {path.rpartition("/")[2] for path in near}
    names = dict.fromkeys(
        lookup.split_spec(name)[1]
        for opening, name, closing in _NAME.findall(plain)
        if (opening or closing == "(" or _CODE_LIKE.search(name))
        and name not in file_names
        and len(name) < 200
    )
    return list(names)[:MAX_MENTIONS]


def named_files(snapshot: Snapshot, text: str) -> list[str]:
    found = []
    for word in file_words(text):
        try:
            path = snapshot.checkout.relative(word)
        except ValidationError:
            continue
        endings = lookup.files_ending(snapshot, path)
        # With a folder, a path from the root is exact. A bare name must be the only one.
        if len(endings) == 1 or ("/" in path and path in endings):
            found.append(path if path in endings else endings[0])
    skipped = ignore.excluded(snapshot.checkout, found)
    return [path for path in dict.fromkeys(found) if path not in skipped][:MAX_MENTIONS]


def named_symbols(snapshot: Snapshot, text: str, near: list[str]) -> list[Node]:
    """A name counts if it is written as code and has one definition, in `near` or else anywhere."""
    found = {name: lookup.matching(snapshot, name, near) for name in code_words(text, near)}
    if missing := [name for name, symbols in found.items() if not symbols]:
        holders = files.grep(snapshot.checkout, [name.rpartition(".")[2] for name in missing])
        paths = [path for path in holders if path in snapshot.paths]
        for name in missing:
            found[name] = _anywhere(snapshot, name, paths)
    return [
        node
        for name, symbols in found.items()
        for node, symbol in symbols.items()
        if len(symbols) == 1 and ("." in name or symbol.kind not in ("field", "column"))
    ]


def may_define(path: str, data: bytes, name: str) -> bool:
    """Most files that hold a name only use it, and those need not be parsed."""
    word = re.escape(name.rpartition(".")[2].encode())
    return path.endswith(".sql") or any(
        hit[1] or not _USED.search(data[max(0, hit.start() - 12) : hit.start()])
        for hit in re.finditer(rb"(?<![\w$])%b(?![\w$])(\s*=[^=])?" % word, data)
    )


def _anywhere(snapshot: Snapshot, name: str, paths: list[str]) -> dict[Node, Symbol]:
    found: dict[Node, Symbol] = {}
    snapshot.is_cut_short = False
    for path in paths:
        if may_define(path, snapshot.work_tree.read(path) or b"", name):
            found |= lookup.matching(snapshot, name, [path])
        if snapshot.is_cut_short:
            return {}  # Another definition could be in what was not read.
        if len(found) > 1:
            break
    return found
