"""Prose: Markdown, HTML, reStructuredText and plain text."""

import functools
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import yaml
from markdown_it import MarkdownIt

from forelore.documents.passages import Parsed, Section, grouped, paragraphs

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(.{0,20000}?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_DECORATION = re.compile(r"`|\*\*|\{ ?#[\w-]+ ?\}|\{/\*.{0,80}?\*/\}|</?a\b[^<>]*>|¶|\\(?=\W)")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_RULED = re.compile(r"([^\w\s])\1+")
_LIST_KEYS = {"tags": "tags", "tag": "tags", "aliases": "aliases", "alias": "aliases"}


class Outline:
    """Collects blocks under the headings that they follow."""

    def __init__(self) -> None:
        self._levels: dict[int, str] = {}
        self._blocks: list[str] = []
        self._sections: list[Section] = []
        self._title = ""

    def heading(self, level: int, text: str) -> None:
        self._close(level)
        name = " ".join(_DECORATION.sub("", _LINK.sub(r"\1", text[:1000])).split())
        if level == 1 and not (self._title or self._levels):
            self._title = name
        self._levels = {n: above for n, above in self._levels.items() if n < level} | {level: name}

    def add(self, block: str) -> None:
        self._blocks.append(block)

    def parsed(self) -> Parsed:
        self._close(0)
        return Parsed(self._sections, self._title)

    def _close(self, next_level: int) -> None:
        headings = tuple(filter(None, self._levels.values()))
        # A heading with nothing under it, as on a slide, is itself what the document says.
        if not self._blocks and headings and next_level <= max(self._levels):
            self._blocks.append(headings[-1])
        if self._blocks:
            self._sections.append(Section(self._blocks, headings))
        self._blocks = []


def markdown(text: str) -> Parsed:
    properties, body = front_matter(text)
    parsed = plain_markdown(body)
    lists: dict[str, list[str]] = {"tags": [], "aliases": []}
    for key in sorted(properties.keys() & _LIST_KEYS.keys()):
        kind, value = _LIST_KEYS[key], properties.pop(key)
        separator = r"[,\s]+" if kind == "tags" else ","
        lists[kind] += re.split(separator, value) if isinstance(value, str) else _values(value)
    title = " ".join(_values(properties.pop("title", ""))) or parsed.title
    lines = [f"{key}: {', '.join(_values(v))}" for key, v in properties.items() if _values(v)]
    sections = parsed.sections
    if lines:
        first = sections[0] if sections else Section([])
        sections = [first._replace(blocks=["\n".join(lines), *first.blocks]), *sections[1:]]
    tags, aliases = (tuple(filter(None, (v.strip(" #") for v in lists[k]))) for k in lists)
    return Parsed(sections, title, tags, aliases)


def plain_markdown(text: str) -> Parsed:
    lines, outline = text.split("\n"), Outline()
    tokens = _parser().parse(text)
    for at, token in enumerate(tokens):
        if token.level or not token.map or token.type == "hr":
            continue
        own = lines[token.map[0] : token.map[1]]
        block = "\n".join(own).strip("\n")
        if token.type == "heading_open":
            outline.heading(int(token.tag[1]), tokens[at + 1].content)
        elif token.type == "table_open":
            for rows in grouped(own[2:] or [""]):
                outline.add("\n".join([*own[:2], *rows]).strip())
        elif not _COMMENT.fullmatch(block):
            outline.add(block)
    return outline.parsed()


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The properties, with lower-case names, and the rest of the text."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text
    try:
        # This loader leaves each value as it was typed: `no` and `1.10` stay text.
        given = yaml.load(found[1], yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        given = None
    if not isinstance(given, dict):
        return {}, f"{found[1]}\n{text[found.end() :]}"
    return {str(key).lower(): value for key, value in given.items()}, text[found.end() :]


def html(text: str) -> Parsed:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    # On tags and comments that are never closed, the parser would take quadratic time.
    unclosed = text.find("<!--", text.rfind("-->") + 1)
    closed, mark, tail = (text if unclosed < 0 else text[:unclosed]).rpartition(">")
    text = closed + mark + tail.replace("<", "&lt;")
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(text, "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for unseen in page.select("title, script, style, nav, template, svg, [hidden]"):
        unseen.decompose()
    converter = MarkdownConverter(
        heading_style="atx",
        strip=["a"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt", "")))
    parsed = plain_markdown(converter.convert_soup(page))
    return parsed._replace(title=parsed.title or title)


def rst(text: str) -> Parsed:
    """Only the outline comes from the parser, which would drop the directives of Sphinx."""
    from docutils import core, nodes

    lines, outline, start = text.splitlines(), Outline(), 0
    # It sees the ruled lines and those above them. Inline markup can take it quadratic time.
    ruled = [bool(_RULED.fullmatch(line)) for line in [*lines, ""]]
    bare = (line[:500] if any(ruled[at : at + 2]) else "" for at, line in enumerate(lines))
    quiet = {"report_level": 5, "halt_level": 5, "warning_stream": io.StringIO()}
    closed = {"file_insertion_enabled": False, "raw_enabled": False, "_disable_config": True}
    settings = quiet | closed | {"doctitle_xform": False}
    tree = core.publish_doctree("\n".join(bare), settings_overrides=settings)
    for section in tree.findall(nodes.section):
        title = section[0]
        underline = (title.line or 0) - 1
        if not isinstance(title, nodes.title) or not start < underline < len(lines):
            continue
        overlined = underline - 2 >= start and lines[underline - 2] == lines[underline]
        for block in _rst_blocks(lines[start : underline - 1 - overlined]):
            outline.add(block)
        level = 0
        above: nodes.Element = section
        while above.parent is not None:
            level, above = level + 1, above.parent
        outline.heading(level, re.sub(r":[\w:]+:(?=`)", "", title.rawsource))
        start = underline + 1
    for block in _rst_blocks(lines[start:]):
        outline.add(block)
    return outline.parsed()


def plain(text: str) -> Parsed:
    return Parsed([Section(paragraphs(text))])


def _rst_blocks(lines: list[str]) -> Iterator[str]:
    targets = re.compile(r"(?:\.\. (?:_|currentmodule::|module::|highlight::)[^\n]*\n?)+")
    return (block for block in paragraphs("\n".join(lines)) if not targets.fullmatch(block))


def _values(value: object, depth: int = 0) -> list[str]:
    """The texts in a property. The limits keep a web of YAML aliases from unfolding."""
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    if depth > 1 or not isinstance(value, list | dict):
        return []
    if isinstance(value, dict):
        pairs = list(value.items())[:100]
        return [f"{key}: {text}" for key, item in pairs for text in _values(item, depth + 1)]
    # An unquoted [[wikilink]] is a list in a list to YAML.
    if len(value) == 1 and isinstance(value[0], list) and len(value[0]) == 1:
        return [f"[[{text}]]" for text in _values(value[0][0], 2)]
    return [text for item in value[:100] for text in _values(item, depth + 1)]


@functools.cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
