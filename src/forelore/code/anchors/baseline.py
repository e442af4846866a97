"""What an anchor records of its code, to tell later what has become of it."""

import re
import zlib
from typing import Any

from forelore.code.anchors.versions import WORD, Versions
from forelore.records import Anchor

FORMAT = 1
"""Raise this whenever fingerprints change. Older anchors are then judged from their blob."""

_HASHES = {"blob": 40, "commit": 40, "digest": 16}


def anchor_to(versions: Versions, path: str, symbol: str = "", commit: str | None = None) -> Anchor:
    """To the code as it is in a commit, or else now."""
    baseline: dict[str, Any] = {"v": FORMAT}
    if since := commit or versions.checkout.head:
        baseline["commit"] = since
    if version := versions.at(commit, path):
        if not commit:
            versions.keep(version)
        baseline["blob"] = version.blob
        if shape := version.shapes.get(symbol) if symbol else None:
            marks = [word_mark(word) for word in shape.words]
            baseline |= {"digest": shape.digest, "size": shape.size, "words": marks}
    return Anchor(path=path, symbol=symbol, baseline=baseline)


def usable(baseline: dict[str, Any]) -> dict[str, Any]:
    """The parts that are well formed. A baseline may have been imported, and it reaches git."""
    found = {
        name: value
        for name, length in _HASHES.items()
        if isinstance(value := baseline.get(name), str)
        and re.fullmatch(f"[0-9a-f]{{{length},64}}", value)
    }
    if baseline.get("v") != FORMAT:
        found.pop("digest", None)
    return found | {"size": sum(numbers([baseline.get("size")]))}


def numbers(value: object) -> list[int]:
    return [each for each in value if isinstance(each, int)] if isinstance(value, list) else []


def word_mark(word: str) -> int:
    return zlib.crc32(word.encode())


def word_marks(data: bytes) -> set[int]:
    return set(map(word_mark, set(WORD.findall(data.decode(errors="replace")))))
