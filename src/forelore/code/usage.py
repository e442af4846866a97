"""Where a test file's code uses each name. Comments, strings and imports use none."""

import re
from typing import TYPE_CHECKING, NamedTuple

from forelore.code.grammars import parser_for

if TYPE_CHECKING:
    from tree_sitter import Node

_CALL = re.compile(rb"(?:!|\?\.|(?:::)?<[^;()\n]{0,100}>)?[ \t]*\(")
_LABEL = re.compile(rb"[ \t]*(?:=(?![=>])|:(?![:\n\r]))")
_RECEIVER = re.compile(rb"([\w$]*)[?!]?\s*(?:(?<!\.)\.|::)\s*\Z")
_IMPORTS = frozenset(
    {"import", "import_statement", "import_from_statement", "import_declaration", "use_declaration"}
)
_FUNCTIONS = frozenset(
    {
        "function_definition",
        "function_declaration",
        "generator_function_declaration",
        "method_declaration",
        "method_definition",
        "function_item",
        "macro_definition",
    }
)


Use = tuple[int, bool, str | None]
"""Its line, whether it is a call, and the name before its dot: empty after an expression, and
`None` without a dot."""


class Helper(NamedTuple):
    name: str
    first_line: int
    last_line: int


class Usage(NamedTuple):
    uses: dict[str, list[Use]]
    """Under the name that it was imported by, where the file has given it another."""
    helpers: list[Helper]
    """The functions that the file defines, tests among them."""


def usage_of(source: bytes, language: str) -> Usage:
    usage, originals = Usage({}, []), dict[str, str]()
    root = parser_for(language).parse(source).root_node
    pending = [(root, root, False)]
    while pending:
        node, parent, is_imported = pending.pop()
        if node.named_child_count or not node.type.endswith("identifier"):
            is_imported |= node.type in _IMPORTS
            pending += [(child, node, is_imported) for child in reversed(node.named_children)]
            continue
        start, end = node.byte_range
        name = source[start:end].decode(errors="replace")
        if is_imported:
            if renamed := re.match(rb"\s+as\s+([\w$]+)", source[end : end + 200]):
                originals[renamed[1].decode()] = name
        elif _is_function(parent) and parent.child_by_field_name("name") == node:
            usage.helpers.append(Helper(name, parent.start_point[0] + 1, parent.end_point[0] + 1))
        elif not _LABEL.match(source, end):
            before = source[max(start - 60, 0) : start]
            dot = _RECEIVER.search(before) if before.rstrip().endswith((b".", b"::")) else None
            is_call = bool(_CALL.match(source, end)) or before.endswith(b"@")
            use = node.start_point[0] + 1, is_call, dot[1].decode() if dot else None
            usage.uses.setdefault(name if dot else originals.get(name, name), []).append(use)
    return usage


def _is_function(node: "Node") -> bool:
    value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
    return "function" in value.type if value else node.type in _FUNCTIONS
