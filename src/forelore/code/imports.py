"""What a parsed file imports."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from forelore.code import outline
from forelore.code.grammars import GRAMMARS
from forelore.code.outline import GLOBAL, Import
from forelore.code.syntax import Captures, Syntax

# JSDoc's types, and TypeScript's triple-slash references.
_IN_COMMENT = re.compile(
    rb"""import(?:\(\s*|(?<=@import)\s[^"'/@]{1,1000}?\bfrom\s*)["']([^"'\n]+)["']"""
)
_REFERENCE = re.compile(rb"""///\s*<reference\s+path\s*=\s*["']([^"'\n]+)""")
_REQUIRED = re.compile(r"""require\(["']([^"']+)["']\)(?:\.([\w$]+))?""")
_MAX_COMMENT = 10_000
_PATH_ATTRIBUTE = re.compile(r'\bpath\s*=\s*r?"([^"]+)"')


def imports_in(syntax: Syntax) -> list[Import]:
    found = set(_commented(syntax) if GRAMMARS[syntax.language].family == "js" else ())
    for captures in syntax.matches:
        if "import" in captures:
            found.add(_statement(syntax, captures))
        elif "import.tree" in captures:
            found.update(_tree(syntax, captures))
        elif "export.place" in captures:
            found.update(_passed_on(syntax, captures))
        elif "import.file" in captures:
            found.update(_declaration(syntax, captures["import.file"][0]))
    return sorted(found, key=lambda each: (each.line, each))


def _statement(syntax: Syntax, captures: Captures) -> Import:
    found = {key: syntax.text(nodes[0]).strip("\"'`<>") for key, nodes in captures.items()}
    module, node = found["import"], captures["import"][0]
    name = "*" if "import.all" in found else found.get("import.name", "")
    alias = found.get("import.alias", name.strip("*"))
    if "import.default" in found:
        name, alias = "default", found["import.default"]
    # Go most often names a package after the end of its path, leaving out a major version.
    alias = re.sub(r"[/.]v\d+$", "", alias).rpartition("/")[2] if "/" in alias else alias
    if node.type == "system_lib_string":
        module = f"<{module}>"
    elif syntax.language == "csharp":
        module, name = outline.dotted(module.removeprefix("global::")), name.partition("<")[0]
    scope = GLOBAL if "import.global" in found else ""
    return Import(module, name, alias, syntax.line(node.start_point[0]), scope)


def _passed_on(syntax: Syntax, captures: Captures) -> Iterator[Import]:
    """`module.exports = require("a")` and `exports.a = require("a")` export what they import."""
    place, value = captures["export.place"][0], captures["export"][0]
    if required := _REQUIRED.fullmatch(syntax.text(value)):
        alias, line = syntax.text(place).rpartition(".")[2], syntax.line(value.start_point[0])
        if alias != "exports":
            yield Import(required[1], required[2] or "", alias, line)
        elif required[2]:
            yield Import(required[1], required[2], "default", line)
        else:
            yield Import(required[1], "*", "", line)


def _tree(syntax: Syntax, captures: Captures) -> Iterator[Import]:
    node = captures["import.tree"][0]
    end = captures.get("import.alias", [node])[0].end_byte
    for leaf in outline.expand_import(
        syntax.source[node.start_byte : end].decode(errors="replace")
    ):
        yield Import(*leaf, node.start_point[0] + 1, _scope(syntax, node))


def _declaration(syntax: Syntax, name: Node) -> Iterator[Import]:
    """Rust's `mod name;`, with the file that `#[path]` gives as its module."""
    paths: list[str] = []
    is_certain = False
    before = name.parent.prev_named_sibling if name.parent else None
    while before and (before.type == "attribute_item" or before.is_extra):
        if not before.is_extra and (found := _PATH_ATTRIBUTE.findall(text := syntax.text(before))):
            paths += found
            is_certain |= "cfg_attr" not in text
        before = before.prev_named_sibling
    alias = syntax.text(name).removeprefix("r#")
    for path in paths if is_certain else [*paths, ""]:
        yield Import(path, "", alias, name.start_point[0] + 1, _scope(syntax, name))


def _scope(syntax: Syntax, node: Node) -> str:
    return scope.qualname if (scope := syntax.enclosing(node.start_byte)) else ""


def _commented(syntax: Syntax) -> Iterator[Import]:
    for pattern, start in ((_IN_COMMENT, b"/**"), (_REFERENCE, b"///")):
        for found in pattern.finditer(syntax.source):
            node = syntax.root.descendant_for_byte_range(*found.span(1))
            if node and node.is_extra and syntax.source.startswith(start, node.start_byte):
                if found.start() - node.start_byte > _MAX_COMMENT:
                    continue
                before = syntax.source[node.start_byte : found.start()]
                # Outside the braces of a type, it is an example.
                is_type = before.count(b"{") > before.count(b"}") and b"@example" not in before
                if start == b"///" or is_type or before.endswith(b"@"):
                    row = node.start_point[0] + before.count(b"\n") + found[0].count(b"\n")
                    module = ("./" if start == b"///" else "") + found[1].decode(errors="replace")
                    yield Import(module, "", "", syntax.line(row))
