"""Macros that hide declarations from a grammar. They are blanked, so that no position changes."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

_ANNOTATIONS = re.compile(
    rb"(?<!define )\b(?:[A-Z][A-Z0-9_]{0,40}_(?:EXPORT|API)(?= +[A-Za-z_])"
    rb"|[A-Z_]{0,20}(?:GUARDED_BY|LOCKS_REQUIRED|LOCKS_EXCLUDED|LOCK_FUNCTION)\([^()\n]{0,80}\))"
)
_BRACED = re.compile(rb"\w!\s*\{")
_ITEM = re.compile(rb"\b(?:mod|use|fn|struct|enum|trait|impl|type|const|static|macro_rules)\b")
_CALL = re.compile(rb"([\w:]+!) \{")
_MAX_NESTING = 4

Parse = Callable[[bytes], Node]


def without_annotations(source: bytes) -> bytes:
    """For C and C++."""
    return _ANNOTATIONS.sub(lambda found: b" " * len(found[0]), source)


def with_items_unwrapped(source: bytes, parse: Parse) -> tuple[Node, list[tuple[int, int]]]:
    """Rust, with the items that `cfg_if! { ... }` and its like hold outside any definition; and
    the bytes that those macros take up."""
    root, spans = parse(source), []
    for _ in range(_MAX_NESTING if _BRACED.search(source) else 0):
        text = bytearray(source)
        for macro in _item_macros(root):
            bodies = [(each.start_byte + 1, each.end_byte - 1) for each in _bodies(macro)]
            items = b"\n".join(source[start:end] for start, end in bodies)
            if _ITEM.search(items) and not parse(items).has_error:
                start, end = macro.byte_range
                spans.append((start, end))
                text[start:end] = re.sub(rb"[^\n]", b" ", source[start:end])
                # Where there is room, an empty call stays, since the file does depend on the macro.
                if call := _CALL.match(source, start):
                    text[start : call.end()] = call[1] + b"{}"
                for start, end in bodies:
                    text[start:end] = source[start:end]
        if text == source:
            break
        source = bytes(text)
        root = parse(source)
    return root, spans


def _item_macros(holder: Node) -> Iterator[Node]:
    for node in holder.named_children:
        if node.type == "macro_invocation":
            yield node
        elif node.type == "impl_item" and (body := node.child_by_field_name("body")):
            yield from (each for each in body.named_children if each.type == "macro_invocation")


def _bodies(macro: Node) -> list[Node]:
    tree = macro.children[-1]
    if tree.child_count < 3 or tree.children[0].type != "{":
        return []
    if tree.children[1].type != "if":
        return [tree]
    return [each for each in tree.children if each.child_count and each.children[0].type == "{"]
