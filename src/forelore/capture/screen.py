"""What a text must lose before it is kept: private parts, credentials, injections, and length."""

import re

from forelore.capture.veil import PRIVATE, veiled
from forelore.guards import injection, secrets
from forelore.guards.blocks import without_blocks

CUT = "[…]"

_TAG = re.compile(r"(?:<|&lt;)\s{0,9}(/?)\s{0,9}private(?:\s[^<>]{0,80})?(?:>|&gt;)", re.IGNORECASE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MARGIN = 8_000
"""Read past each cut, so that no cut takes away what shows a credential to be one."""
_QUERY = 2_000


def without_private(text: str) -> tuple[str, str]:
    """The text outside `<private>` tags, and that inside. One that is not closed has no end."""
    kept, hidden, depth, position = list[str](), list[str](), 0, 0
    for tag in _TAG.finditer(text):
        (hidden if depth else kept).append(text[position : tag.start()])
        kept += [] if depth or tag[1] else [PRIVATE]
        depth, position = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    (hidden if depth else kept).append(text[position:])
    return "".join(kept), " ".join(hidden)


def screened(text: str, most: int, veil: bytes = b"") -> tuple[str, str]:
    """At most so many characters, from both ends, without the words of a `veil`. Also what was
    left out as private or as a credential."""
    text, hidden = _without_secrets(text, most)
    return _ends(_without_injections(veiled(text, veil)), most), hidden


def query_of(text: str, veil: bytes = b"") -> str:
    """For searching by, which may mean sending it to a team's server or an embedder's."""
    return veiled(_without_secrets(text, _QUERY)[0], veil).replace(PRIVATE, " ").strip()


def _without_secrets(text: str, most: int) -> tuple[str, str]:
    text, hidden = without_private(_UNSTORABLE.sub(" ", text))
    text = _ends(without_blocks(text).strip(), most + 2 * _MARGIN)
    if found := secrets.find(text):
        hidden = " ".join([*(text[one.start : one.end] for one in found), hidden])
        text = secrets.redact(text)
    return _ends(text, most), hidden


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


def _without_injections(text: str) -> str:
    """There is no review to wait in, so the line goes. If that is not enough, all of it does."""
    if not injection.objection(text):
        return text
    lines = (CUT if injection.objection(line) else line for line in text.split("\n"))
    return CUT if injection.objection(rest := "\n".join(lines)) else rest
