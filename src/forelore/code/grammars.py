"""The languages. Each is a row here and, if it is in the graph, a file under `queries/`."""

import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from forelore import parts
from forelore.errors import UnavailableError, ValidationError

if TYPE_CHECKING:
    import tree_sitter


class Grammar(NamedTuple):
    extensions: str
    loader: str
    """The grammar's package after `tree_sitter_`, and its function unless that is `language`."""
    queries: str = ""
    """Its query files. A language without any is parsed for test intents only."""
    family: str = ""
    """Languages of one family can refer to each other, and share a module in `ecosystems`."""
    implicit_self: bool = False
    """Whether a bare name can mean a member of the enclosing class."""
    optional_semicolons: bool = False
    ordered_locals: bool = False
    """Whether a local name holds only from its declaration on."""


GRAMMARS = {
    "python": Grammar("py pyi pyw", "python", "python", "python", optional_semicolons=True),
    "javascript": Grammar(
        "js jsx mjs cjs", "javascript", "ecmascript javascript jsx", "js", optional_semicolons=True
    ),
    "typescript": Grammar(
        "ts mts cts",
        "typescript.language_typescript",
        "ecmascript typescript",
        "js",
        optional_semicolons=True,
    ),
    "tsx": Grammar(
        "tsx",
        "typescript.language_tsx",
        "ecmascript typescript jsx",
        "js",
        optional_semicolons=True,
    ),
    "go": Grammar("go", "go", "go", "go", optional_semicolons=True, ordered_locals=True),
    "rust": Grammar("rs", "rust", "rust", "rust", ordered_locals=True),
    "java": Grammar("java", "java", "java", "java", implicit_self=True, ordered_locals=True),
    "csharp": Grammar("cs", "c_sharp", "csharp", "csharp", implicit_self=True, ordered_locals=True),
    "c": Grammar("c", "c", "c", "c"),
    # A `.h` file may hold either language, and the C++ grammar reads both.
    "cpp": Grammar(
        "cc cpp cxx c++ h hh hpp hxx inl ipp tpp", "cpp", "c cpp", "c", implicit_self=True
    ),
    "sql": Grammar("sql", "sql", "sql", "sql", optional_semicolons=True),
    "terraform": Grammar("tf", "hcl", "terraform", "terraform"),
    "kotlin": Grammar("kt kts", "kotlin"),
    "scala": Grammar("scala sc", "scala"),
}
EMBEDDING = dict.fromkeys(("vue", "svelte", "astro"), "typescript") | {"notebook": "python"}
"""Formats that hold code, which `embedded.py` takes out, and the language of that code."""

_BY_EXTENSION = {end: name for name, row in GRAMMARS.items() for end in row.extensions.split()}
_IN_GRAPH = {end: name for end, name in _BY_EXTENSION.items() if GRAMMARS[name].queries} | {
    "vue": "vue",
    "svelte": "svelte",
    "astro": "astro",
    "ipynb": "notebook",
}
_SPELLINGS = _IN_GRAPH | {
    "c#": "csharp",
    "c_sharp": "csharp",
    "golang": "go",
    "hcl": "terraform",
}


def language_of(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(extension.lower()) if dot else None


def graph_language(path: str) -> str | None:
    """The file's language, if the graph covers it."""
    language = _format_of(path)
    return None if lack_of(language) else language


def lack_for(path: str) -> str:
    """The module that it would take to read a file's symbols, if that is not installed."""
    return lack_of(_format_of(path))


def require_parser(path: str = "") -> None:
    """An empty answer would pass for the news that there is no such code, or no user of it."""
    if module := lack_for(path) or lack_of("any"):
        raise UnavailableError(f"Symbols cannot be read: {parts.why_missing(module)}.")


def _format_of(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _IN_GRAPH.get(extension.lower()) if dot else None


@functools.cache
def lack_of(language: str | None) -> str:
    """The module that it would take to parse the language, if that is not installed."""
    row = GRAMMARS.get(EMBEDDING.get(language or "", language or ""))
    needed = ["tree_sitter"] * bool(language)
    needed += [f"tree_sitter_{row.loader.partition('.')[0]}"] if row else []
    return next((module for module in needed if not parts.is_installed(module)), "")


@functools.lru_cache(maxsize=20_000)
def family_of(path: str) -> str:
    language = graph_language(path)
    return GRAMMARS[EMBEDDING.get(language, language)].family if language else ""


def language_named(given: str) -> str:
    spelled = given.strip().lower().removeprefix(".")
    name = _SPELLINGS.get(spelled, spelled)
    known = list(dict.fromkeys(_IN_GRAPH.values()))
    if name not in known:
        raise ValidationError(f"The graph has no language {given[:50]!r}. Use: {', '.join(known)}.")
    if module := lack_of(name):
        raise UnavailableError(f"{name} cannot be parsed: {parts.why_missing(module)}.")
    return name


@functools.cache
def grammar_for(language: str) -> "tree_sitter.Language":
    import tree_sitter

    package, _, function = GRAMMARS[language].loader.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return tree_sitter.Language(getattr(module, function or "language")())


def parser_for(language: str) -> "tree_sitter.Parser":
    """A new parser: they are cheap, and one cannot be shared between threads."""
    import tree_sitter

    return tree_sitter.Parser(grammar_for(language))


@functools.cache
def query_for(language: str) -> "tree_sitter.Query":
    import tree_sitter

    folder = Path(__file__).with_name("queries")
    files = [folder / f"{name}.scm" for name in GRAMMARS[language].queries.split()]
    source = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return tree_sitter.Query(grammar_for(language), source)
