"""Markdown, reStructuredText and plain text. Their blocks are kept as they were typed."""

import functools
import io
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from forelore.documents.formats.blocks import Outline
from forelore.documents.formats.tables import under_header
from forelore.documents.passages import UNCUT, Parsed, Section, paragraphs

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(.{0,20000}?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_DECORATION = re.compile(r"`|\*\*|\{ ?#[\w-]+ ?\}|\{/\*.{0,80}?\*/\}|</?a\b[^<>]*>|¶|\\(?=\W)")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_RULED = re.compile(r"([^\w\s])\1+")
_FOOTNOTE = r" {0,3}\[\^[^\[\]]{1,999}\]:"
_LABEL = re.compile(r"\[([^\[\]]{1,999})\]")
_ASIDE = re.compile(r"\s*\[[^\]]*\]:\s*(?:#|<>)(?:\s|$)")
"""A definition that leads nowhere is how people write a comment."""
_RST_SETTINGS = re.compile(
    r"(?:\.\. (?:_[^\n]*:|(?:currentmodule|module|highlight)::[^\n]*)(?:\n|$))+"
)
# The rule under a table's header, and what each of its rows starts with.
_RST_TABLES = (
    (re.compile(r"(?m)^ *\+=[=+]*\+$"), re.compile(r"(?m)(?<=-\+)\n(?= *\|)")),
    (re.compile(r"(?m)(?<=\n) *=+(?: +=+)+(?=\n.)"), re.compile(r"\n(?! {8})")),
    (re.compile(r"\A *\* +- .*(?:\n(?! *\* +- ).*)*"), re.compile(r"\n(?= *\* +- )")),
)
_LIST_KEYS = {"tags": "tags", "tag": "tags", "aliases": "aliases", "alias": "aliases"}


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
    if not all(map(_is_flat, properties.values())):
        lines = [text[: len(text) - len(body)].strip().strip("-.").strip("\n")]
    sections = parsed.sections
    if lines:
        first = sections[0] if sections else Section([])
        sections = [first._replace(blocks=["\n".join(lines), *first.blocks]), *sections[1:]]
    tags, aliases = (tuple(filter(None, (v.strip(" #") for v in lists[k]))) for k in lists)
    return Parsed(sections, title, tags, aliases)


def plain_markdown(text: str) -> Parsed:
    outline = Outline()
    add_markdown(outline, text)
    return outline.parsed()


def add_markdown(outline: Outline, text: str) -> None:
    """A footnote, or a link's address, follows the first block that refers to it."""
    found = list(_markdown_blocks(text))
    used = {
        label for token, block in found if token.type != "definition" for label in _labels(block)
    }
    waiting: dict[str, str] = {}
    for token, block in found:
        if token.type == "definition" and (label := _labels(block)[0]) in used:
            waiting.setdefault(label, block)
    moved = set(waiting.values())
    for token, block in found:
        if token.type == "definition" and block in moved:
            continue
        if token.type == "heading_open":
            name = _DECORATION.sub("", _LINK.sub(r"\1", token.content[:1000]))
            outline.heading(int(token.tag[1]), name + token.content[1000:])
        else:
            outline.add(block)
        if waiting and token.type != "definition":
            outline.add(*(waiting.pop(label) for label in _labels(block) if label in waiting))


def _markdown_blocks(text: str) -> Iterator[tuple[Token, str]]:
    lines, tokens = text.split("\n"), _parser().parse(text)
    tops = [(at, t, t.map[0], t.map[1]) for at, t in enumerate(tokens) if t.map and not t.level]
    done = 0
    for number, (at, token, start, end) in enumerate(tops):
        if start < done or token.type == "hr":
            continue
        following = (tops[later] for later in range(number + 1, len(tops)))
        if re.match(_FOOTNOTE, lines[start]):
            # A footnote goes on in indented paragraphs.
            more = takewhile(lambda one: one[1].type == "code_block", following)
            done = max([end, *(one[3] for one in more)])
            notes = re.split(rf"\n(?={_FOOTNOTE})", "\n".join(lines[start:done]))
            yield from ((Token("definition", "", 0), note.strip("\n")) for note in notes)
            continue
        block = "\n".join(lines[start:end]).strip("\n")
        if token.type == "heading_open":
            yield token.copy(content=tokens[at + 1].content), block
        elif not (
            _COMMENT.fullmatch(block) or (token.type == "definition" and _ASIDE.match(block))
        ):
            inner = tokens[at : tops[number + 1][0] if number + 1 < len(tops) else None]
            yield from ((token, piece) for piece in _with_headers(lines, inner, start, end))


def _with_headers(lines: list[str], tokens: list[Token], start: int, end: int) -> Iterator[str]:
    """A block in pieces if it holds a long table, which may be in a list or a quote."""
    block = "\n".join(lines[start:end]).strip("\n")
    if tokens[0].type == "html_block" and len(block) > UNCUT and "</th>" in block:
        rows = re.split(r"(?i)\n(?=\s*+<tr\b)", block)
        body = next((at for at, row in enumerate(rows) if re.search(r"(?i)<td\b", row)), 0)
        yield from under_header(rows[:body], rows[body:]) if body else [block]
        return
    for token in tokens if len(block) > UNCUT or tokens[0].type == "table_open" else ():
        if token.type == "table_open" and token.map:
            first, last = token.map
            yield "\n".join(lines[start:first]).strip("\n")
            yield from under_header(lines[first : first + 2], lines[first + 2 : last])
            start = last
    yield "\n".join(lines[start:end]).strip("\n")


def _labels(block: str) -> list[str]:
    return [" ".join(label.split()).casefold() for label in _LABEL.findall(block)] or [""]


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The properties, with lower-case names, and the rest of the text."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text
    try:
        # This loader leaves each value as it was typed: `no` and `1.10` stay text.
        given = yaml.load(found[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        given = None
    if not isinstance(given, dict):
        return {}, f"{found[1]}\n{text[found.end() :]}"
    return {str(key).lower(): value for key, value in given.items()}, text[found.end() :]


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
        name = re.sub(r":[\w:]+:(?=`)", "", lines[underline - 1][:1000])
        outline.heading(level, _DECORATION.sub("", name))
        start = underline + 1
    for block in _rst_blocks(lines[start:]):
        outline.add(block)
    return outline.parsed()


def plain(text: str) -> Parsed:
    return Parsed([Section(paragraphs(text))])


def _rst_blocks(lines: list[str]) -> Iterator[str]:
    for block in paragraphs("\n".join(lines)):
        for rule, row_start in _RST_TABLES if len(block) > UNCUT else ():
            if header := rule.search(block):
                rows = row_start.split(block[header.end() + 1 :])
                yield from under_header([block[: header.end()]], rows)
                break
        else:
            yield from [] if _RST_SETTINGS.fullmatch(block) else [block]


def _is_flat(value: object, depth: int = 0) -> bool:
    """Whether `_values` gives all of it."""
    if not isinstance(value, list | dict):
        return True
    items = list(value.values() if isinstance(value, dict) else value)
    return depth < 2 and len(items) <= 100 and all(_is_flat(one, depth + 1) for one in items)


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
    parser = MarkdownIt("commonmark", {"inline_definitions": True})
    return parser.enable("table").disable(["inline", "text_join"])
