"""Whether an edit has changed what a file does, or only how it reads."""

import re
from collections import Counter

from forelore.code.paths import is_code, name_of

_HASHED = frozenset({"py", "pyi", "rb", "sh", "bash", "pl", "r", "ex", "exs", "tcl"})
_REMARK = r"^[ \t]*+{}.*\n?"
_HASHES = re.compile(_REMARK.format("#(?!!)"), re.MULTILINE)
_DOCSTRINGS = re.compile(
    r"(?:\A\s*+|(?<=:\n)[ \t]++)[rR]?(\"\"\"|''')(?:(?!\1).){0,20000}+\1", re.DOTALL
)
# Go's directives are comments too.
_SLASHES = re.compile(
    _REMARK.format(r"//(?!go:| ?\+build)") + r"|^[ \t]*+/\*(?s:(?:(?!\*/).){0,20000}+)\*/",
    re.MULTILINE,
)
_IMPORT = re.compile(r"[ \t]*+(?:import\b|from \S+ import\b|use \w+::|#include\b|using \w)")
_LAYOUT = re.compile(r"""(["'])((?:\\.|(?!\1).){0,500}+)\1|[,;](?=\s*+[)\]}]|[ \t]*+\n)|\s++""")
_WORD = re.compile(r"\w+")


def is_respaced(old: bytes, new: bytes) -> bool:
    return old != new and b"".join(old.split()) == b"".join(new.split())


def is_same(path: str, old: bytes, new: bytes) -> bool:
    """In code, but for layout, comments, quotes and the order of imports."""
    suffix = name_of(path).suffix.lower()
    return old == new or (is_code(path) and _form(old, suffix) == _form(new, suffix))


def _form(content: bytes, suffix: str) -> tuple[Counter[str], str]:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if suffix in _HASHED:
        text = _DOCSTRINGS.sub("", _HASHES.sub("", text))
    else:
        text = _SLASHES.sub("", text)
    imported, rest, is_open = Counter[str](), [], False
    for line in text.split("\n"):
        if is_open or _IMPORT.match(line):
            imported.update(_WORD.findall(line))
            is_open = line.rstrip().endswith(("{", "(")) or (is_open and not {*"})"} & {*line})
        else:
            rest.append(line)
    return imported, _LAYOUT.sub(lambda one: f'"{one[2]}"' if one[1] else "", "\n".join(rest))
