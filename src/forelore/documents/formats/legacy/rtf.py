"""RTF, in which a group inherits the look of the one around it."""

import re
import struct

from forelore.documents.formats.packages import CLOSE, OPEN, Prepared
from forelore.documents.formats.word import LEAST_SHIFT

_TOKEN = re.compile(
    rb"\\[\\{}]|\\bin(?=\d)|\{(?:\\\*\s*)?\\(annotation|(?:head|foot)er[lrf]?)(?![a-z]) ?|[{}]"
    rb"|\\(b|i|super|sub|nosupersub|up|dn|v|deleted|mvf|plain)(?![a-z])(-?\d{1,9})? ?"
)
_Look = dict[bytes, int]


def prepared(data: bytes) -> Prepared:
    looks: list[_Look] = [{}]

    def replace(found: re.Match[bytes]) -> bytes:
        if found[1]:
            looks.append({})
            label = "Comment" if found[1] == b"annotation" else f"Page {found[1][:6].decode()}"
            return rb"{\footnote\plain " + _spelled(f"{OPEN}{label}:{CLOSE} ")
        if found[0] == b"{":
            looks.append(looks[-1])
        elif found[0] == b"}" and len(looks) > 1:
            looks.pop()
        elif found[2] == b"plain":
            looks[-1] = {}
        elif found[2]:
            looks[-1] = looks[-1] | _change(found[2], found[3])
            return _flags(looks[-1])
        return found[0]

    parts, at = [], 0
    while found := _TOKEN.search(data, at):
        parts += [data[at : found.start()], replace(found)]
        at = found.end()
        if found[0] == rb"\bin" and (size := re.match(rb"(\d{1,10}) ?", data[at : at + 11])):
            parts.append(data[at : (at := at + size.end() + int(size[1]))])
    return Prepared(b"".join([*parts, data[at:]]), {}, hides=True)


def _change(word: bytes, given: bytes | None) -> _Look:
    if word in (b"up", b"dn"):
        offset = int(given or 6)
        return {b"up": (offset if word == b"up" else -offset) * (abs(offset) >= LEAST_SHIFT)}
    is_on = given != b"0"
    side = {b"super": 1, b"sub": -1, b"nosupersub": 0}.get(word)
    return {word: is_on} if side is None else {b"super": side * is_on}


def _flags(look: _Look) -> bytes:
    is_gone = any(map(look.get, (b"v", b"deleted", b"mvf")))
    shift = look.get(b"super") or look.get(b"up", 0)
    return rb"\b%d\i%d " % (is_gone or shift > 0, is_gone or shift < 0)


def _spelled(text: str) -> bytes:
    units = struct.iter_unpack("<h", text.encode("utf-16-le"))
    return rb"{\uc0" + b"".join(rb"\u%d " % unit for (unit,) in units) + b"}"
