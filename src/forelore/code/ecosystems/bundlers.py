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
    r"(?:electron\.)?(?:vite|vitest|webpack|rspack|rsbuild|rollup|svelte|nuxt|astro|vue|craco|babel"
    r"|jest)(?:\.[\w-]+)*\.conf(?:ig)?(?:\.[\w-]+)?\.(?:[cm]?[jt]s|json)|webpack\.\w+\.js"
    r"|\.babelrc(?:\.js|\.json)?|package\.json|deno\.jsonc?|import_map\.json"
)
_SETTING = re.compile(rb"\b(?:alias|_moduleAliases|moduleNameMapper|modules|modulePaths|root)\b")
_SETTING_OF_A_PACKAGE = re.compile(rb"\b(?:alias|_moduleAliases|moduleNameMapper|modulePaths)\b")
_IMPORT_MAP = re.compile(rb"\bimports\b")
_ROOTS = (b"modules", b"modulePaths", b"root")
_CONSTANT = re.compile(r"\b(?:const|let|var) +([\w$]++) *= *([^\n;]*)")
_PIECE = re.compile(r"""["'`](?:\$\{([\w$]+)\})?([^"'`]*)["'`]|(?<![\w$.])([\w$]++)(?![(.])""")
_PLAIN_REGEX = re.compile(r"\^?((?:[\w@~#/-]|\\[/$.@-])+)(\(\.[*+]\))?(\$?)")
_MAX_BYTES = 100_000
_MAX_STEPS = 3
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
            folder = folder_of(path)
            is_aside = name_of(folder).lstrip(".") in ("build", "config", "configs", "webpack")
            is_aside = is_aside and not layout.has(join(folder, "package.json"))
            self._configs.setdefault(folder_of(folder) if is_aside else folder, []).append(path)
        self._in = functools.cache(self._read)

    def around(self, folder: str) -> list[Aliases]:
        return [self._in(up) for up in upwards(folder) if up in self._configs]

    def everywhere(self) -> list[Aliases]:
        return list(map(self._in, self._configs))

    def _read(self, folder: str) -> Aliases:
        found: Aliases = {}
        for path in self._configs[folder]:
            written = _written(name_of(path), self._layout.text(path))
            bases = dict.fromkeys([folder_of(path), folder])
            for key, given in (
                _BUILT_IN.get(name_of(path).partition(".")[0], {}) | written
            ).items():
                places = [join(base, at.lstrip("/")) for base in bases for at in given]
                if "*" in key:
                    found[key] = places
                    continue
                # Webpack marks a whole name with `$`.
                name = key.removesuffix("$").rstrip("/")
                found[name] = places
                if not key.endswith("$"):
                    found[f"{name}/*"] = [join(at, "*") for at in places]
        return found


def _written(name: str, text: str) -> Aliases:
    setting = _SETTING_OF_A_PACKAGE if name == "package.json" else _SETTING
    setting = _IMPORT_MAP if name.startswith(("deno.", "import_map.")) else setting
    source = (f"({text}\n)" if name.endswith((".json", ".jsonc", "rc")) else text).encode()
    if len(source) > _MAX_BYTES or not setting.search(source) or lack_of("typescript"):
        return {}
    root = parser_for("typescript").parse(source).root_node
    constants = dict(_CONSTANT.findall(text))
    found: Aliases = {}
    for word in setting.finditer(source):
        node = root.descendant_for_byte_range(*word.span())
        node = node.parent if node and node.type == "string_fragment" else node
        holder = node and node.parent
        value = holder and holder.child_by_field_name("value")
        if not (holder and value and holder.children[0] == node):
            continue
        if word[0] not in _ROOTS:
            for key, given in _pairs(value, are_regexes=word[0] == b"moduleNameMapper"):
                if key and (place := _place(_code(given), constants)):
                    found[key] = [place]
        elif value.type == "array":
            places = (_place(_code(each), constants) for each in value.named_children)
            found["*"] = [f"{place}/*" for place in places if place]
    return found


def _pairs(value: "Node", *, are_regexes: bool) -> Iterator[tuple[str, "Node"]]:
    """From `{name: place}` or `[{find: name, replacement: place}]`."""
    if value.type != "array":
        for key, place in _fields(value).items():
            yield _as_alias(key.replace("\\\\", "\\")) if are_regexes else key, place
        return
    for each in map(_fields, value.named_children):
        if {"find", "replacement"} <= each.keys():
            key, is_regex = _text(each["find"]), each["find"].type == "regex"
            yield _as_alias(key[1:-1]) if is_regex else key, each["replacement"]


def _as_alias(regex: str) -> str:
    """Nothing, unless it is a plain name with at most a group for the rest."""
    if not (found := _PLAIN_REGEX.fullmatch(regex)):
        return ""
    return found[1].replace("\\", "") + ("*" if found[2] else found[3])


def _fields(node: "Node") -> dict[str, "Node"]:
    found = {}
    for each in node.named_children:
        if each.type == "pair":
            found[_text(each.named_children[0])] = each.named_children[-1]
        elif each.type == "shorthand_property_identifier":
            found[_text(each)] = each
    return found


def _place(code: str, constants: dict[str, str], steps: int = 0) -> str:
    """The path in `"./src"`, `resolve(root, "src")` or `new URL("./src", import.meta.url)`."""
    pieces = []
    for inserted, literal, name in _PIECE.findall(code[:500])[:8]:
        if (name := inserted or name) in constants and steps < _MAX_STEPS:
            pieces.append(_place(constants[name], constants, steps + 1))
        pieces.append(literal or "." * (name == "__dirname"))
    return "/".join(filter(None, pieces)).replace("<rootDir>", ".").replace("$1", "*")


def _code(node: "Node") -> str:
    return (node.text or b"").decode()


def _text(node: "Node") -> str:
    return _code(node).strip("\"'`")
