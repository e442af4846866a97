"""A parsed file's outline: its symbols, with their signatures and doc comments, and the rest."""

import re

from tree_sitter import Node

from forelore.code import outline
from forelore.code.exports import Exports
from forelore.code.imports import imports_in
from forelore.code.outline import SKIPPED, Outline, Symbol
from forelore.code.references import Scopes, references_in
from forelore.code.syntax import Definition, Syntax, docstring_of
from forelore.text import shorten

MAX_SIGNATURE = 200
MAX_DOC = 400

_COMMENT_MARKS = re.compile(
    r"^\s*(?:/\*+|//[/!]?|\*(?!/)|#|--)|\*/\s*$|</?summary>", flags=re.MULTILINE
)


def extract(language: str, source: bytes) -> Outline:
    try:
        syntax = Syntax(language, source)
    except TimeoutError:
        return SKIPPED
    imports, scopes, exports = imports_in(syntax), Scopes(syntax), Exports(syntax)
    # `const pager = require("./pager")` is an import, not a variable that hides one.
    imported = {(each.alias, each.line) for each in imports}
    definitions = [
        each
        for each in syntax.definitions
        if each.kind != "variable" or (each.name, syntax.lines_of(each)[0]) not in imported
    ]
    packages = (each["package"][0] for each in syntax.matches if "package" in each)
    return Outline(
        [_symbol(syntax, scopes, definition) for definition in definitions],
        references_in(syntax, scopes, definitions),
        imports,
        sorted({_namespace(syntax, node) for node in packages} | _outermost(syntax)),
        exports.renamed(),
        exports.wrappers(),
        "syntax" if syntax.has_error else "",
    )


def _outermost(syntax: Syntax) -> set[str]:
    """C# may have types outside the namespaces of a file."""
    kinds = {each.type for each in syntax.root.children} if syntax.language == "csharp" else set()
    return {""} if {"namespace_declaration", "class_declaration"} <= kinds else set()


def _namespace(syntax: Syntax, name: Node) -> str:
    """C# may write `A.B` as one block inside another."""
    names, node = [name], name.parent
    while node := node and node.parent:
        if node.type == "namespace_declaration":
            names[:0] = node.children_by_field_name("name")
    return ".".join(outline.dotted(syntax.text(each)) for each in names)


def _symbol(syntax: Syntax, scopes: Scopes, definition: Definition) -> Symbol:
    node = definition.node
    value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = node.child_by_field_name("body") or value.child_by_field_name("body")
    end = min(body.start_byte if body else node.end_byte, node.start_byte + 4 * MAX_SIGNATURE)
    head = syntax.source[node.start_byte : end].decode(errors="replace")
    if body is None:
        head = head.partition("\n")[0]
        if definition.kind in ("variable", "field"):
            # A value may be a secret, and signatures are exported.
            head = definition.name if head.startswith("#") else head.partition("=")[0]
    elif syntax.language == "python":
        head = re.sub(r"\s#.*", "", head)
    held = definition.type and scopes.substitute(
        definition.type, definition.parent, node.start_byte
    )
    return Symbol(
        definition.kind,
        definition.name,
        definition.qualname,
        *syntax.lines_of(definition),
        re.sub(r"(?<=\() |,? (?=\))", "", " ".join(head.split())).rstrip(" :{(;")[:MAX_SIGNATURE],
        shorten(_doc(syntax, definition, body), MAX_DOC),
        held,
    )


def _doc(syntax: Syntax, definition: Definition, body: Node | None) -> str:
    if syntax.language == "python" and (found := docstring_of(body)):
        text = syntax.source[found.start_byte : found.end_byte].decode(errors="replace")
        return text.lstrip("rRuU").strip("\"'")
    node = definition.extent[0]
    row = node.start_point[0]
    # A comment above the first statement of a block belongs, in the tree, to the block's parent.
    if node.prev_sibling is None and node.parent:
        node = node.parent
    comments: list[str] = []
    before = node.prev_named_sibling
    while before and before.is_extra and before.end_point[0] >= row - 1 and len(comments) < 50:
        row, column = before.start_point
        if syntax.source[before.start_byte - column : before.start_byte].strip(b" \t\xef\xbb\xbf"):
            break  # It trails the code of an earlier line.
        comments.append(syntax.source[before.start_byte : before.end_byte].decode(errors="replace"))
        before = before.prev_named_sibling
    return _COMMENT_MARKS.sub("", "\n".join(reversed(comments)))
