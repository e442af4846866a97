"""Which of the unread pages and commits a question is likely to need, so that those come first.

Looking for its words in the raw text is many times quicker than indexing that text.
"""

import math
from collections.abc import Mapping
from itertools import takewhile

from forelore import git, terms
from forelore.git.checkout import Checkout
from forelore.knowledge.listing import Listed, content

_MOST_WORDS = 12
_MOST_BYTES = 8_000_000
_MOST_COMMITS = 60
_SEARCH_SECONDS = 0.4


def words_of(text: str) -> list[bytes]:
    """Each as far as it agrees with its stem, so that its other forms hold it too."""
    found = (term for term in terms.split(text[:2000]) if term.kind in ("word", "pair"))
    pairs = (zip(one.text, text[one.start : one.end].lower(), strict=False) for one in found)
    starts = ("".join(a for a, _ in takewhile(lambda two: two[0] == two[1], p)) for p in pairs)
    words = dict.fromkeys(start.encode(errors="ignore") for start in starts)
    return [word for word in words if len(word) > 2][:_MOST_WORDS]


def pages(checkout: Checkout, unread: Mapping[str, Listed], words: list[bytes]) -> list[str]:
    texts, room = {}, _MOST_BYTES
    for path, listed in unread.items():
        if 0 <= listed.size <= room:
            texts[path], room = content(checkout, path, listed) or b"", room - listed.size
    return _best_first(texts, words)


def commits(checkout: Checkout, words: list[bytes], depth: int) -> list[str]:
    """Among as many as git lists in time. Its own search of them would take longer."""
    asked = "log", "-z", "--no-notes", "--format=%H %B", f"--max-count={depth}"
    output, _ = git.run_briefly(
        checkout.root, *asked, str(checkout.head), "--", seconds=_SEARCH_SECONDS
    )
    records = (record.partition(b" ") for record in output.split(b"\0")[:-1])
    return _best_first({one.decode(): text for one, _, text in records}, words)[:_MOST_COMMITS]


def _best_first(texts: Mapping[str, bytes], words: list[bytes]) -> list[str]:
    """Those that have any of the words, by BM25."""
    every = ((key, list(map(text.lower().count, words))) for key, text in texts.items())
    counts = {key: found for key, found in every if any(found)}
    holders = [sum(map(bool, column)) for column in zip(*counts.values(), strict=True)]
    weights = [math.log1p((len(texts) - n + 0.5) / (n + 0.5)) for n in holders]
    usual = sum(map(len, texts.values())) / max(len(texts), 1) or 1

    def score(key: str) -> float:
        damping = 0.3 + 0.9 * len(texts[key]) / usual
        return sum(w * n / (n + damping) for w, n in zip(weights, counts[key], strict=True))

    return sorted(counts, key=score, reverse=True)
