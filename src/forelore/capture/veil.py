"""Leaving out of a session's later text the words that were left out of a prompt.

An agent repeats what it is told, without the tags or the context that gave it away. Each hook is a
new process and the words must not be kept, so a veil has 12 bits of each: about one word in 4,000
shares them, which is a dozen of any dictionary and no help with a password.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator

from forelore.capture.dialogue.prose import telling_terms
from forelore.terms import UNSPACED

PRIVATE = "[private]"
MOST_WORDS = 80
"""Of one prompt, and four times that of a session. More would hide other words by chance."""

_WORD = r"[^\W_]+"
_HUMP = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SECRET = r"[^\s\"'`(),;<>\[\]]++"
_PLAIN = frozenset(
    """app applic client code config custom data databas db down email host id kei log login name
    page password path server servic site system team token url user""".split()  # noqa: SIM905
)


def veil_of(hidden: str, shown: str, is_known: Callable[[str], bool]) -> bytes:
    """A word that stands in the `shown` text too, or that `is_known`, gives nothing away."""
    if not hidden.strip():
        return b""
    open_words = set(_pieces(shown.lower()))
    words = dict.fromkeys(_pieces(hidden[:100_000]))
    # Names and codes first, where there is no room for all.
    ranked = sorted(words, key=lambda word: (word.isalpha() and word.islower(), -len(word)))
    telling = (
        word.lower()
        for word in ranked[: 4 * MOST_WORDS]
        if len(word) > 1 and word.lower() not in open_words and _tells(word, is_known)
    )
    return b"".join(map(_mark, list(dict.fromkeys(telling))[:MOST_WORDS]))


def joined(veil: bytes, more: bytes) -> bytes:
    return b"".join(list(dict.fromkeys(_marks(more + veil)))[: 4 * MOST_WORDS])


def veiled(text: str, veil: bytes) -> str:
    if not (marks := set(_marks(veil))):
        return text

    def is_hidden(word: str) -> bool:
        parts = [*_pieces(word), *(hump for hump in re.findall(_HUMP, word) if len(hump) > 3)]
        return any(len(part) > 1 and _mark(part.lower()) in marks for part in parts)

    def masked(token: re.Match[str]) -> str:
        """All of it, since a password has signs in it and a file's name has a folder."""
        body = token[0].rstrip(".:!?")
        return f"\0{token[0][len(body) :]}" if is_hidden(body) else token[0]

    return re.sub(r"\0(?: \0)*+", PRIVATE, re.sub(_SECRET, masked, text))


def _tells(word: str, is_known: Callable[[str], bool]) -> bool:
    found = telling_terms(word) - _PLAIN
    return bool(found) and not all(map(is_known, found))


def _pieces(text: str) -> Iterator[str]:
    """Words or, in a script without spaces, pairs of characters."""
    for word in re.findall(_WORD, text):
        if word.isascii() or not re.search(f"[{UNSPACED}]", word):
            yield word
        else:
            yield from re.findall(f"[^{UNSPACED}]+", word)
            yield from re.findall(f"(?=([{UNSPACED}]{{2}}))", word)


def _mark(word: str) -> bytes:
    return (zlib.crc32(word.encode()) & 0xFFF).to_bytes(2)


def _marks(veil: bytes) -> Iterable[bytes]:
    return (veil[at : at + 2] for at in range(0, len(veil), 2))
