"""The aliases of bundlers and frameworks. Their configuration is code, and is read, never run."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forelore.code.ecosystems.layout import Layout, folder_of, join, name_of, upwards
from forelore.code.grammars import lack_of, parser_for

if TYPE_CHECKING:
    from tree_sitter import Node

_CONFIG = (
    r"(?:vite|vitest|webpack|rspack|rsbuild|rollup|svelte|nuxt|astro|vue|craco|babel)"
    r"(?:\.[\w-]+)*\.conf(?:ig)?(?:\.[\w-]+)?\.[cm]?[jt]s|webpack\.\w+\.js"
)
_ALIAS = re.compile(rb"\balias\b")
_MAX_BYTES = 100_000
_BUILT_IN = {
    "svelte": {"$lib": ["src/lib"]},
    "nuxt": {"~": ["app", ""], "@": ["app", ""], "~~": [""], "@@": [""]},
    "vue": {"@": ["src"]},
}

Aliases = dict[str, list[str]]
"""As tsconfig's `paths`, from the repository's root."""


class Bundlers:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._configs: dict[str, list[str]] = {}
        for path in layout.like(_CONFIG):
            self._configs.setdefault(folder_of(path), []).append(path)
        self._in = functools.cache(self._read)

    def around(self, folder: str) -> list[Aliases]:
        return [self._in(up) for up in upwards(folder) if up in self._configs]

    def everywhere(self) -> list[Aliases]:
        return list(map(self._in, self._configs))

    def _read(self, folder: str) -> Aliases:
        found: Aliases = {}
        for path in self._configs[folder]:
            written = _written(self._layout.text(path).encode())
            aliases = _BUILT_IN.get(name_of(path).partition(".")[0], {}) | written
            for key, places in aliases.items():
                # SvelteKit may write `/*`, and webpack marks a whole name with `$`.
                name = key.removesuffix("$").removesuffix("/*").rstrip("/")
                found[name] = [join(folder, at.removesuffix("*").lstrip("/")) for at in places]
                if not key.endswith("$"):
                    found[f"{name}/*"] = [join(at, "*") for at in found[name]]
        return found


def _written(source: bytes) -> Aliases:
    if b"alias" not in source or len(source) > _MAX_BYTES or lack_of("typescript"):
        return {}
    root = parser_for("typescript").parse(source).root_node
    found: Aliases = {}
    for word in _ALIAS.finditer(source):
        node = root.descendant_for_byte_range(*word.span())
        holder = node and node.parent
        if holder and (value := holder.child_by_field_name("value")) and holder.children[0] == node:
            found |= {key: [place] for key, given in _pairs(value) if (place := _place(given))}
    return found


def _pairs(value: "Node") -> Iterator[tuple[str, "Node"]]:
    """From `{name: place}` or `[{find: name, replacement: place}]`."""
    if value.type != "array":
        return iter(_fields(value).items())
    entries = map(_fields, value.named_children)
    return (
        (_text(each["find"]), each["replacement"])
        for each in entries
        if {"find", "replacement"} <= each.keys() and each["find"].type == "string"
    )


def _fields(node: "Node") -> dict[str, "Node"]:
    pairs = (each.named_children for each in node.named_children if each.type == "pair")
    return {_text(pair[0]): pair[-1] for pair in pairs}


def _place(value: "Node") -> str:
    """The path in `"./src"`, `resolve(__dirname, "src")` or `new URL("./src", import.meta.url)`."""
    pieces = re.findall(r"""["'`](?:\$\{\w+\})?([^"'`]*)["'`]""", (value.text or b"").decode())
    return "/".join(pieces) if pieces else "." * (value.text == b"__dirname")


def _text(node: "Node") -> str:
    return (node.text or b"").decode().strip("\"'`")
