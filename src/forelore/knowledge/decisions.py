"""The decision records that bear on a file."""

import re

from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.git.files import WorkTree
from forelore.knowledge.index import Indexer
from forelore.knowledge.passages import Passage
from forelore.memory.anchors import open_snapshot

_WORD = re.compile(r"[\w$]{3,}")
# Written as code, or with an underscore or an inner capital, which no ordinary word has.
_NAME = re.compile(r"`(?:[\w$]+(?:\.|::|#))*+([\w$]+)[`(]|\b(?=\w*?(?:_|[a-z][A-Z]))(\w{3,80})\b")


def decisions_on(ctx: Context, checkout: Checkout, path: str) -> list[Passage]:
    """The passages of current decision records that name this file or one of its symbols, beyond
    doubt. Those that name the file come first. It indexes nothing."""
    indexer = Indexer(ctx, checkout)
    view = indexer.run(0)
    records = [p for own, p in view.pages.items() if p.kind == "decision" and own != path]
    numbers = [n for page in records if page.status in ("", "accepted") for n in page.numbers]
    if not numbers:
        return []
    base = path.rpartition("/")[2]
    words = set(_WORD.findall((WorkTree(checkout.root).read(path) or b"").decode(errors="replace")))
    passages = view.passages(numbers)
    names = indexer.shelf.kept.setdefault("names", {})
    for one in passages:
        if one.number not in names:
            names[one.number] = {a or b for a, b in _NAME.findall(one.text)}
    likely = [one for one in passages if base in one.text or names[one.number] & words]
    if not likely:
        return []
    from forelore.code import lookup
    from forelore.code.anchors import mentions

    on_file, on_symbol = [], []
    with open_snapshot(ctx, checkout) as snapshot:
        for one in likely:
            if base in one.text and path in mentions.named_files(snapshot, one.text):
                on_file.append(one)
            elif any(lookup.matching(snapshot, name, [path]) for name in names[one.number] & words):
                # Whether another file defines the name too takes a search of them all.
                near = mentions.named_files(snapshot, one.text)
                if any(
                    node[0] == path for node in mentions.named_symbols(snapshot, one.text, near)
                ):
                    on_symbol.append(one)
    return [*on_file, *on_symbol]
