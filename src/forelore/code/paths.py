"""What a file's path says: its words, and whether and what it tests."""

import re
from functools import lru_cache
from typing import NamedTuple

TEST_FOLDERS = frozenset(
    {"test", "tests", "testing", "__tests__", "spec", "specs", "e2e", "cypress", "t"}
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_TEST_MARK = re.compile(
    r"^tests?[_-]|^Test(?=[A-Z])|[._-](?:tests?|spec|cy|e2e|unittest|test-d)$"
    r"|(?<=[a-z0-9A-Z])(?:Tests?|TestCase|Spec|Suite|IT)$"
)
_TEST_FOLDER = re.compile(r"[a-z]Test$|[._-][Tt]ests?$")
_CODE = frozenset(
    """py pyi pyx js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt scala cs fs c h cc cpp cxx
    hh hpp m mm rb php swift ex exs erl dart lua tcl sh bash pl pm clj hs ml zig nim r jl
    groovy""".split()  # noqa: SIM905
)
_PROSE = frozenset({"md", "mdx", "markdown", "rst", "txt", "adoc", "org", "rdoc"})
# These are named after their role, so it is their folder that says what they are about.
_ROLES = frozenset({"index", "__init__", "mod", "main", "lib", "tests", "test"})


class Name(NamedTuple):
    folder: str
    suffix: str
    stem: str
    """The file's name without suffix and test marks."""
    subject: str
    """What it is about, without case and separators."""
    words: frozenset[str]
    """The words of `subject`."""
    folder_words: frozenset[str]
    is_test: bool
    marked: bool
    """Whether the name itself says that it is a test, and not just the folder."""


@lru_cache(maxsize=20_000)
def name_of(path: str) -> Name:
    folder, _, base = path.rpartition("/")
    stem, _, suffix = base.rpartition(".")
    if not stem:
        stem, suffix = base, ""
    stem, marks = _TEST_MARK.subn("", stem)
    marked = bool(marks) or stem in ("test", "tests")
    words = _words(folder.rpartition("/")[2] if stem in _ROLES and folder else stem)
    folder_words, in_tests = _folder(folder)
    subject, is_test = "".join(words), marked or in_tests
    return Name(folder, suffix, stem, subject, frozenset(words), folder_words, is_test, marked)


def is_code(path: str) -> bool:
    return name_of(path).suffix.lower() in _CODE


def is_prose(path: str) -> bool:
    return name_of(path).suffix.lower() in _PROSE


def looks_like_test(path: str) -> bool:
    return name_of(path).is_test


@lru_cache(maxsize=5_000)
def _folder(folder: str) -> tuple[frozenset[str], bool]:
    parts = folder.split("/")
    in_tests = any(part.lower() in TEST_FOLDERS or _TEST_FOLDER.search(part) for part in parts)
    return frozenset(
        _words("/".join(p for p in parts if p not in TEST_FOLDERS))
    ) - TEST_FOLDERS, in_tests


def _words(text: str) -> list[str]:
    """In lower case and without a plural's "s", so that `Models` meets `test_model`."""
    words = map(str.lower, _WORD.findall(text))
    return [word[:-1] if len(word) > 3 and word.endswith("s") else word for word in words]
