"""The decision records that bear on a file."""

import re

from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.git.files import WorkTree
from forelore.knowledge.index import Indexer
from forelore.knowledge.passages import Passage
from forelore.knowledge.views import View
from forelore.memory.anchors import open_snapshot

_WORD = re.compile(r"[\w$]{3,}")
# Written as code, or with an underscore or an inner capital, which no ordinary word has.
_NAME = re.compile(
    r"`[~.!]?([\w$]++(?:(?:\.|::|#)[\w$]++)*+)[`(]"
    r"|(?<![\w./`~-])(?=\w{0,80}?(?:_|[a-z][A-Z]))(\w{3,80})(?![\w/-]|\.\w)"
)


def decisions_on(ctx: Context, checkout: Checkout, path: str) -> list[Passage]:
    """The passages of current decision records that name this file or one of its symbols, beyond
    doubt. Those that name the file come first. It indexes nothing."""
    indexer = Indexer(ctx, checkout)
    _, view = indexer.shelf.kept.get("view", (None, None))
    # A server looks again after each hook, so a hook need not in a project that keeps no records.
    if ctx.caller.unasked and view and view.is_complete and not _current(view):
        return []
    view = indexer.run(0)
    was, records = indexer.shelf.kept.get("decisions", (None, []))
    if was is not view:
        records = [(one, _names(one.text)) for one in _current(view)]
        indexer.shelf.kept["decisions"] = view, records
    if not records:
        return []
    base, data = path.rpartition("/")[2], WorkTree(checkout.root).read(path) or b""
    words = set(_WORD.findall(data.decode(errors="replace")))
    likely = {
        one: own
        for one, names in records
        if (own := {name for name, last in names.items() if last in words}) or base in one.text
        if one.path != path
    }
    if not likely:
        return []
    from forelore.code import lookup
    from forelore.code.anchors import mentions

    with open_snapshot(ctx, checkout) as snapshot:
        on_file = [
            one
            for one in likely
            if base in one.text and path in mentions.named_files(snapshot, one.text)
        ]
        names = {name for one, own in likely.items() if one not in on_file for name in own}
        here = {name: lookup.matching(snapshot, name, [path]) for name in sorted(names)}
        # A name counts if no other file defines it, which takes a search of them all.
        asked = " ".join(f"`{name}`" for name, symbols in here.items() if symbols)
        searched = indexer.shelf.kept.setdefault("symbols", {})
        if searched.get(path, ("",))[0] != (question := f"{checkout.head} {asked}"):
            searched[path] = question, set(mentions.named_symbols(snapshot, asked, []))
    unique = {name for name, symbols in here.items() if searched[path][1] & symbols.keys()}
    return [*on_file, *(one for one, own in likely.items() if own & unique and one not in on_file)]


def _current(view: View) -> list[Passage]:
    records = (page for page in view.pages.values() if page.kind == "decision")
    numbers = (number for page in records for number in page.numbers)
    return [one for one in view.passages(numbers) if one.is_current]


def _names(text: str) -> dict[str, str]:
    """Each with its last part. `__name__` is the language's, and no project's."""
    names = (re.sub("::|#", ".", quoted or bare) for quoted, bare in _NAME.findall(text))
    return {name: name.rpartition(".")[2] for name in names if not name.startswith("__")}
