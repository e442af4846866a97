"""What a shell command looked at. What it changed is learned from the checkout instead."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forelore.git.checkout import holder
from forelore.platforms import from_shell

_LONGEST = 8000
_MOST_MATCHES = 20
_PRINTERS = frozenset(
    "cat tac nl bat batcat less more head tail sed awk jq yq get-content gc type".split()  # noqa: SIM905
)
_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "select-string"})
_HARMLESS = (
    (_PRINTERS - {"awk", "yq"})
    | _SEARCHERS
    | {"cd", "ls", "pwd", "echo", "printf", "wc", "cut", "tr", "true", "stat", "which", "diff"}
)
_GIT_READERS = frozenset(
    {"blame", "diff", "log", "show", "status", "grep", "ls-files", "rev-parse"}
)
_PREFIXES = frozenset({"sudo", "time", "command", "env", "then", "do", "else", "{", "!"})
_WRAPPERS = frozenset({"timeout", "nice", "nohup", "stdbuf"})
_WRITING_OPTIONS = {
    "sed": r"-\w*i|--in-place",
    "find": r"-(exec|ok|delete|fp|fls)",
    "sort": r"-\w*o|--out",
}
"""Programs that only read unless they are given one of these."""
_SHELLS = frozenset({"sh", "bash", "zsh"})
_PUNCTUATION = "();<>|&\n"


class Command:
    def __init__(self, line: str, folder: Path) -> None:
        self.folder = folder
        """Where it ended."""
        self.read: list[Path] = []
        """Files that it printed, or searched by themselves."""
        self.named: list[Path] = []
        """Whatever it names that exists, which may be in another checkout."""
        self.only_reads = len(line) <= _LONGEST and not re.search(r"`|\$\(", line)
        """Certainly, so that git need not be asked."""
        self._follow(line[:_LONGEST], depth=2)

    def _follow(self, line: str, depth: int) -> None:
        words: list[str] = []
        outer: list[Path] = []
        tokens = self._tokens(line)
        for token in tokens:
            if not token or token.strip(_PUNCTUATION):
                words.append(token)
            elif ">" in token:
                target = next(tokens, "")
                self.only_reads &= target == "/dev/null" or ("&" in token and target.isdigit())
                self.named += self._paths(target, self.folder)
            elif token != "<":
                self._simple(words, depth)
                words = []
                outer += [self.folder] * token.count("(")
                for _ in range(min(token.count(")"), len(outer))):
                    self.folder = outer.pop()
        self._simple(words, depth)

    def _tokens(self, line: str) -> Iterator[str]:
        lexer = shlex.shlex(_without_heredocs(line), posix=True, punctuation_chars=_PUNCTUATION)
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
        lexer.escape = "" if os.name == "nt" else lexer.escape
        try:
            yield from lexer
        except ValueError:  # An open quote, as in a comment or another shell's syntax.
            self.only_reads = False

    def _simple(self, words: list[str], depth: int) -> None:
        words = _unwrapped(words)
        if not words or words[0].startswith("#"):
            return
        program, arguments = words[0].rpartition("/")[2].lower(), words[1:]
        if program in _SHELLS and depth and re.fullmatch(r"-\w*c", "".join(arguments[:1])):
            folder = self.folder
            self._follow("".join(arguments[1:2]), depth - 1)
            self.folder = folder
            return
        folder = self.folder
        while program == "git" and arguments[:1] in (["-C"], ["--no-pager"], ["-P"]):
            option, *arguments = arguments
            if option == "-C" and arguments:
                folder = next(iter(self._paths(arguments.pop(0), folder)), folder)
                self.named.append(folder)
        if program == "git" and arguments[:1] == ["show"]:
            # In `REVISION:path`, the path starts from the root unless it begins with a dot.
            top, named = holder(folder) or folder, (a.partition(":") for a in arguments)
            arguments = [
                str((folder if p[:1] == "." else top) / p) if p else a for a, _, p in named
            ]
        paths = [path for word in arguments[:200] for path in self._paths(word, folder)]
        self.named += paths
        if program in ("cd", "pushd", "set-location") and paths and paths[-1].is_dir():
            self.folder = paths[-1]
        in_git = program == "git" and "".join(arguments[:1]) in _GIT_READERS
        if writing := _WRITING_OPTIONS.get(program):
            self.only_reads &= not any(re.match(writing, word) for word in arguments)
        else:
            self.only_reads &= in_git or program in _HARMLESS
        files = list(filter(Path.is_file, paths))
        if program in _PRINTERS or ((program in _SEARCHERS or in_git) and len(files) == 1):
            self.read += files

    def _paths(self, word: str, folder: Path) -> list[Path]:
        with suppress(OSError, ValueError, RuntimeError):
            if word and word[0] != "-" and len(word) < 1000:
                path = Path(os.path.normpath(folder / Path(from_shell(word)).expanduser()))
                if path.exists():
                    return [path]
                # Only in the last part, so that no tree is walked.
                if re.search(r"[*?]", path.name):
                    matches = glob.iglob(path.name, root_dir=path.parent)  # noqa: PTH207
                    return sorted(path.parent / name for name in islice(matches, _MOST_MATCHES))
        return []


def lines_printed(line: str) -> tuple[int, int] | None:
    """The one range that a command prints with `sed`, as agents read part of a file."""
    found = re.findall(
        r"\bsed -n (?:-e )?['\"]?(\d{1,9}),(\d{1,9})p['\"]?(?:\s|$)", line[:_LONGEST]
    )
    return (int(found[0][0]), int(found[0][1])) if len(found) == 1 else None


def _unwrapped(words: list[str]) -> list[str]:
    """Without what only says how the program is to be run."""
    wrapped = False
    for at, word in enumerate(words):
        wrapped |= word in _WRAPPERS
        setting = re.match(r"\w+=", word) or (wrapped and re.match(r"[-\d]|[A-Z]+$", word))
        if not (setting or word in _PREFIXES | _WRAPPERS):
            return words[at:]
    return []


def _without_heredocs(line: str) -> str:
    kept, ending = [], None
    for row in line.replace("\\\n", " ").split("\n"):
        if ending is None:
            kept.append(row)
            opened = re.search(r"(?<!<)<<-?\s*['\"]?(\w+)", row)
            ending = opened[1] if opened else None
        elif row.strip() == ending:
            ending = None
    return "\n".join(kept)
