"""The block around all that a hook adds to a conversation, and finding it again in other text."""

import re

OPENING, CLOSING = "<forelore>", "</forelore>"
_ESCAPED = "&lt;forelore&gt;", "&lt;/forelore&gt;"

DESCRIPTIONS: set[str] = set()
"""Those of the operations that are loaded, each on one line, as agents are shown them."""


def block(text: str) -> str:
    # Stored text must not be able to end the block, or to start another.
    inert = re.sub(r"(?i)<(?=\s*+/?\s*+forelore)", "‹", text)
    return f"{OPENING}\n{inert}\n{CLOSING}"


def without_blocks(text: str) -> str:
    """Also where a host has escaped the tags."""
    return _without(_without(text, OPENING, CLOSING), *_ESCAPED)


def _without(content: str, opening: str, closing: str) -> str:
    first, *blocks = content.split(opening)
    kept = [first]
    for block in blocks:
        inside, closed, after = block.partition(closing)
        # A sentence may well name both tags.
        before, behind = kept[-1].rpartition("\n")[2].strip(), after.partition("\n")[0].strip()
        named = "\n" not in inside and before and not before.endswith(">") and behind
        kept.append(after if closed and not named else opening + block)
    return "".join(kept)
