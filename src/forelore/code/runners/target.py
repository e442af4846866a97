"""What is to be run, and the project's files around it."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from forelore.code.tests import read_source


class Choice(NamedTuple):
    names: tuple[str, ...]
    is_test: bool
    """Otherwise it is a group."""


class Run(NamedTuple):
    words: Sequence[str]
    folder: str = ""


class Target:
    """Folders are given from the root, with a slash at the end; the root itself is empty."""

    def __init__(self, root: Path, path: str, choices: Sequence[Choice]) -> None:
        self.root, self.path, self.choices = root, path, choices
        parts = path.split("/")
        self.folders = ["".join(f"{p}/" for p in parts[:at]) for at in range(len(parts))][::-1]
        """Those that hold the file, the nearest first."""

    @cached_property
    def source(self) -> str:
        return self.read(self.path)

    def read(self, path: str) -> str:
        data = read_source(self.root, path) if self.has(path) else b""
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def has(self, path: str) -> bool:
        try:
            return (self.root / path).is_file()
        except (OSError, ValueError):
            return False

    def nearest(self, *names: str) -> str | None:
        """The closest folder with one of these files."""
        return next((f for f in self.folders if any(self.has(f + name) for name in names)), None)

    def seen_from(self, folder: str) -> str:
        return self.argument(self.path.removeprefix(folder))

    @staticmethod
    def argument(path: str) -> str:
        """Spelled so that no program takes it for an option."""
        path = path.removesuffix("/")
        return path if re.match(r"[\w.]", path) else f"./{path}"


def escaped(text: str) -> str:
    """For a regular expression of JavaScript or Go."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)


def one_of(patterns: Sequence[str]) -> str:
    return patterns[0] if len(patterns) == 1 else f"({'|'.join(patterns)})"
