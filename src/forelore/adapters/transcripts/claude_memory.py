"""Claude Code's own memory: `projects/<folder>/memory`, with an index and a file for each topic."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from forelore.adapters.adapter import inner, text
from forelore.adapters.claude import ADAPTER
from forelore.adapters.transcripts import claude
from forelore.adapters.transcripts.files import LONGEST_ROW, Roots, header, parsed, time_of
from forelore.adapters.transcripts.records import Source
from forelore.errors import ValidationError

LARGEST = 1_000_000
"""Bytes of a file."""
_LONGEST_NAME = 200
"""A folder's name is cut there, and gets a hash."""
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_MODIFIED = re.compile(r"""(?m)^[ \t]*+modified:[ \t]*+["']?([^"'\s]+)""")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])\s+")
_LINK = re.compile(
    r"(?i)(?:see:? )?\**(?:\[[^]]*+\]\([^():]*\.md\)|`?[\w-]+\.md`?\**\s*(?:$|[:—–-]))"
)


def find(roots: Roots) -> Iterator[tuple[float, Source]]:
    for folder in claude.folders(roots):
        with suppress(OSError):
            times = [path.stat().st_mtime for path in _files(folder / "memory")]
            if times and _is_only_ours(folder, roots):
                yield min(times), Source(ADAPTER.name, folder / "memory", "memory")


def notes(folder: Path) -> Iterator[tuple[float, str]]:
    folder.stat()
    for path in _files(folder):
        if (status := path.stat()).st_size > LARGEST:
            raise ValidationError(f"{path} is over the limit of {LARGEST:,} bytes for a note.")
        body, at = path.read_text("utf-8-sig", "replace"), status.st_mtime
        if front := _FRONT_MATTER.match(body):
            body, modified = body[front.end() :], _MODIFIED.search(front[1])
            at = (modified and time_of({"timestamp": modified[1]})) or at
        found = _entries(body) if path.name == "MEMORY.md" else [body.strip()]
        yield from ((at, note) for note in found if note)


def _files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*.md")))


def _is_only_ours(folder: Path, roots: Roots) -> bool:
    """Projects whose paths differ only in punctuation share the folder, and so their notes."""
    began = [text(header(path, "cwd"), "cwd") for path in folder.glob("*.jsonl")]
    # Transcripts are deleted after a while, and a worktree's are in another folder.
    named = [str(root) for root in roots.spellings if len(str(root)) <= _LONGEST_NAME]
    with suppress(OSError), ADAPTER.files(None).servers.open("rb") as settings:
        named += inner(parsed(settings.read(LONGEST_ROW)) or {}, "projects")
    owners = [path for path in began + named if _name_of(path) == folder.name[:_LONGEST_NAME]]
    return bool(owners) and all(map(roots.hold, owners))


def _name_of(path: str) -> str:
    # It replaces each UTF-16 unit.
    dashed = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)
    return dashed[:_LONGEST_NAME]


def _entries(index: str) -> Iterator[str]:
    """The index may hold notes itself: each item or paragraph is one, named by its heading."""
    entries: list[tuple[str, list[str]]] = []
    heading, fenced, ended = "", False, True
    for line in index.splitlines():
        bullet = _BULLET.match(line)
        if fenced or (entries and line.startswith(("```", " ", "\t")) and line.strip()):
            entries[-1][1].append(line)
        elif title := re.match(r"(#+) (.*)", line):
            heading, ended = title[2].strip()[:200] if title[1] != "#" else "", True
        elif not line.strip():
            ended = True
        elif bullet or ended:
            entries.append((heading, [line[bullet.end() :] if bullet else line]))
            ended = False
        else:
            entries[-1][1].append(line)
        fenced ^= line.lstrip().startswith("```")
    for heading, lines in entries:
        if not _LINK.match(note := "\n".join(lines).strip()):
            yield f"{heading}: {note}" if heading and note else note
