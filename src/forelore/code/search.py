"""Ranking symbols for a name or for a question in plain words."""

import heapq
import re

from forelore.code import lookup, outline
from forelore.code.lookup import Node
from forelore.code.outline import VALUES
from forelore.code.paths import looks_like_test
from forelore.code.snapshot import Snapshot
from forelore.terms import STOP_WORDS

_MAX_WORDS = 32
_MAX_NAMESAKES = 5
# Words that a question uses to ask about code, rather than to describe it.
_ASKING = frozenset(
    """
    call called caller callers calls class code defined explain function handled happens
    implemented method used uses work works
    """.split()  # noqa: SIM905
)
_AS_CODE = re.compile(r"`([^`\s]+)`|([\w$./:#-]*\w)(\()?")
_CODE_LIKE = re.compile(r"_|\w[A-Z]|\w(?:\.|::|#)\w")


def named_in(snapshot: Snapshot, question: str) -> list[Node]:
    """The symbols that a question spells out, in its order."""
    found: list[Node] = []
    for position, (quoted, word, call) in enumerate(_AS_CODE.findall(question)[:200]):
        is_name = word[:1].isupper() and position > 0 and word.lower() not in STOP_WORDS
        if quoted or call or is_name or _CODE_LIKE.search(word):
            exact = _exact(snapshot, quoted or word)
            found += exact[:_MAX_NAMESAKES]
    return list(dict.fromkeys(found))


def search(snapshot: Snapshot, query: str, limit: int) -> list[Node]:
    """Exact names first, then the best matches among names, signatures and doc comments."""
    single = len(query.split()) == 1
    exact = _exact(snapshot, query) if single else named_in(snapshot, query)
    words = list(dict.fromkeys(outline.words(lookup.split_spec(query)[1] if single else query)))
    telling = [word for word in words if word not in STOP_WORDS and word not in _ASKING]
    words = (words if single else telling or words)[:_MAX_WORDS]
    wants_tests = not {"test", "tests"}.isdisjoint(words)
    hits = [
        (score * (0.5 if looks_like_test(path) and not wants_tests else 1), path, number)
        for key, number, score in snapshot.index.search(words)
        for path in snapshot.paths_with(key)
    ]
    ranked = []
    for score, path, number in heapq.nlargest(max(3 * limit, 60), hits):
        symbol = snapshot.outline(path).symbols[number]
        own = set(outline.words(symbol.name))
        weight = 1 + len(own.intersection(words)) / len(own.union(words))
        weight += 0.1 * len(set(outline.words(path)).intersection(words))
        ranked.append(
            (-score * weight * (0.6 if symbol.kind in VALUES else 1), path, symbol.qualname)
        )
    found = [*exact, *(Node(path, qualname) for _, path, qualname in sorted(ranked))]
    return list(dict.fromkeys(found))[:limit]


def _exact(snapshot: Snapshot, spec: str) -> list[Node]:
    path, name = lookup.split_spec(spec)
    found = lookup.everywhere(snapshot, name) if name else {}
    return sorted(
        (node for node in found if node.path.endswith(path)),
        key=lambda node: (found[node].kind in VALUES, looks_like_test(node.path), node),
    )
