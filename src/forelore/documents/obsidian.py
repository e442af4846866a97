"""What an Obsidian vault adds to Markdown: tags, aliases, wikilinks and attachments."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from forelore.documents.batches import Link
from forelore.documents.passages import Parsed, Passage, storable
from forelore.memory.drafts import MAX_KEYWORDS, Draft

_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`|%%.*?%%", re.DOTALL | re.MULTILINE)
_WIKILINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,500}?)\\?(?:\|[^\[\]\n]{0,500})?\]\]")
_LINK = re.compile(r"(!?)\[[^\[\]\n]{0,500}\]\(<?(?!\w+:)([^()<>\n\"]{1,500})>?(?:\"[^\"\n]*\")?\)")
_TAG = re.compile(r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)")
_BLOCK_ID = re.compile(r"(?<!\S)(\^[A-Za-z0-9-]+)$", re.MULTILINE)
_MOST_LISTED = 20


class _Reference(NamedTuple):
    path: str
    position: int
    target: str
    part: str
    embeds: bool


class Vault:
    """Reads each note as it passes, and resolves the links once all are known."""

    def __init__(self, names: Iterable[str]) -> None:
        self._paths: dict[str, list[str]] = {}
        self._aliases: dict[str, str] = {}
        self._parts: dict[str, dict[str, int]] = {}
        self._references: list[_Reference] = []
        for name in names:
            self._paths.setdefault(_key(posixpath.basename(name)), []).append(name)

    def refine(
        self, name: str, parsed: Parsed, passages: list[Passage], drafts: list[Draft]
    ) -> None:
        for alias in parsed.aliases:
            self._aliases.setdefault(_key(alias), name)
        parts = self._parts.setdefault(name, {})
        for at, (passage, draft) in enumerate(zip(passages, drafts, strict=True)):
            text = _CODE.sub(" ", passage.text)
            for part in (*passage.section.headings, *_BLOCK_ID.findall(text)):
                parts.setdefault(_part_key(part), at)
            tags = [*parsed.tags, *_TAG.findall(_WIKILINK.sub(" ", text))]
            words = [*(draft["keywords"] or []), *(storable(tag)[:128] for tag in tags)]
            draft["keywords"] = list(dict.fromkeys(words))[:MAX_KEYWORDS]
            attachments = self._note_references(name, at, text)
            lists = {"tags": tags, "aliases": parsed.aliases, "attachments": attachments}
            draft["metadata"] = (draft["metadata"] or {}) | {
                key: [storable(value)[:200] for value in dict.fromkeys(values)][:_MOST_LISTED]
                for key, values in lists.items()
                if values
            }

    def links(self) -> list[Link]:
        found = {}
        for path, position, target, part, embeds in self._references:
            note = self._find(path, target) or self._aliases.get(_key(target)) if target else path
            at = self._parts.get(note or "", {}).get(_part_key(part), 0)
            if note in self._parts and (note, at) != (path, position):
                found[path, position, note, at, embeds] = Link(
                    path=storable(path),
                    position=position,
                    to_path=storable(note),
                    to_position=at,
                    relation="embeds" if embeds else "links_to",
                )
        return list(found.values())

    def _note_references(self, name: str, at: int, text: str) -> list[str]:
        """Keep the links to notes for later, and return the attachments."""
        attachments = []
        for embeds, target, part in _references(text):
            file = self._find(name, target)
            if file and not file.lower().endswith(".md"):
                attachments.append(file)
            elif not file and embeds and re.search(r"\.(?!md$)[a-z]\w{1,4}$", target.lower()):
                attachments.append(target)
            else:
                self._references.append(_Reference(name, at, target, part, embeds))
        return attachments

    def _find(self, origin: str, target: str) -> str | None:
        """As Obsidian does: beside the note, from the root, or else the shortest path."""
        named = self._paths.get(_key(posixpath.basename(target)), [])
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin), target))
        for exact in (beside, target.lstrip("/")):
            if found := next((path for path in named if _key(path) == _key(exact)), None):
                return found
        endings = (path for path in named if _key(path).endswith(f"/{_key(target)}"))
        return min(endings, key=len, default=None)


def _references(text: str) -> Iterator[tuple[bool, str, str]]:
    plain = [(mark, unquote(target)) for mark, target in _LINK.findall(text)]
    for mark, reference in (*_WIKILINK.findall(text), *plain):
        target, *parts = reference.split("#")
        yield bool(mark), target.strip(), parts[-1] if parts else ""


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().removesuffix(".md")


def _part_key(part: str) -> str:
    return " ".join(re.findall(r"\w+", _key(part)))
