"""What a text must lose before it is kept: private parts, credentials, injections, and length."""

import re
import zlib

from forelore.guards import injection, secrets
from forelore.guards.blocks import without_blocks
from forelore.terms import STOP_WORDS

PRIVATE, CUT = "[private]", "[…]"

_TAG = re.compile(r"(?:<|&lt;)\s{0,9}(/?)\s{0,9}private(?:\s[^<>]{0,80})?(?:>|&gt;)", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MARGIN = 8_000
"""Read past each cut, so that no cut takes away what shows a credential to be one."""
_QUERY = 2_000
_MOST_VEILED = 2_000
_EVERYTHING = b"\0\0"


def without_private(text: str) -> tuple[str, str]:
    """The text outside `<private>` tags, and that inside. One that is not closed has no end."""
    kept, hidden, depth, position = list[str](), list[str](), 0, 0
    for tag in _TAG.finditer(text):
        (hidden if depth else kept).append(text[position : tag.start()])
        kept += [] if depth or tag[1] else [PRIVATE]
        depth, position = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    (hidden if depth else kept).append(text[position:])
    return "".join(kept), " ".join(hidden)


def screened(text: str, most: int, veil: bytes = b"") -> tuple[str, bytes]:
    """At most so many characters, from both ends, without the words of a `veil`.

    An agent repeats what it is told, without the tags or the context that gave it away. So this
    also gives the veil of what was left out: 16 bits of each word, too few to tell the word by.
    """
    text, hidden = without_private(_UNSTORABLE.sub(" ", text))
    text = _ends(without_blocks(text).strip(), most + 2 * _MARGIN)
    if found := secrets.find(text):
        hidden = " ".join([hidden, *(text[one.start : one.end] for one in found)])
        text = secrets.redact(text)
    text = _without_injections(_veiled(_ends(text, most), veil))
    words = set(_WORD.findall(hidden.lower())) - STOP_WORDS if hidden else set()
    words -= set(_WORD.findall(text.lower())) if words else set()
    marks = {_mark(word) for word in words if len(word) > 1}
    return _ends(text, most), _EVERYTHING if len(marks) > _MOST_VEILED else b"".join(sorted(marks))


def query_of(text: str) -> str:
    """For searching by, which may mean sending it to a team's server or an embedder's."""
    text = without_private(_UNSTORABLE.sub(" ", text))[0].replace(PRIVATE, " ").strip()
    return _ends(secrets.redact(_ends(text, _QUERY + 2 * _MARGIN)), _QUERY)


def _ends(text: str, most: int) -> str:
    """What is asked or concluded stands before or after a long paste, rarely inside it."""
    if len(text) <= most:
        return text
    half = (most - len(CUT) - 2) // 2
    head, tail = text[:half], text[-half:]
    # At a line's end if there is one near, and else at a word's.
    head = next((head[:at] for gap in "\n " if (at := head.rfind(gap, -200)) > 0), head)
    tail = next((tail[at + 1 :] for gap in "\n " if (at := tail.find(gap, 0, 200)) >= 0), tail)
    return f"{head}\n{CUT}\n{tail}"


def _mark(word: str) -> bytes:
    return (zlib.crc32(word.encode()) % 0xFFFF + 1).to_bytes(2)


def _veiled(text: str, veil: bytes) -> str:
    marks = {veil[at : at + 2] for at in range(0, len(veil), 2)}
    if not (marks and text):
        return text
    if _EVERYTHING in marks:
        return PRIVATE
    masked = _WORD.sub(lambda word: "\0" if _mark(word[0].lower()) in marks else word[0], text)
    return re.sub(r"\0(?:[^\w\n\0]{0,3}\0)*+", PRIVATE, masked)


def _without_injections(text: str) -> str:
    """There is no review to wait in, so the line goes. If that is not enough, all of it does."""
    if not injection.objection(text):
        return text
    lines = (CUT if injection.objection(line) else line for line in text.split("\n"))
    return CUT if injection.objection(rest := "\n".join(lines)) else rest
