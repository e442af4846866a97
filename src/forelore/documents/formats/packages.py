"""Office Open XML and OpenDocument files, rewritten so that the converter leaves nothing out.

The converter reports bold and italic text, which a passage has no use for, but not what is raised
or lowered. So here, as in `legacy`, those take the place of bold and italic, and the converter
resolves their styles. Comments, headers and footers are read from their own parts.
"""

import codecs
import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple
from xml.etree import ElementTree

from forelore.documents.formats import blocks
from forelore.documents.formats.blocks import Span
from forelore.errors import ValidationError

MAX_UNPACKED = 200 * 2**20
MAX_ENTRIES = 10_000

OPEN, CLOSE = "\U000f0001", "\U000f0002"
"""Around a remark in the text, which belongs after its paragraph."""
UNTITLED = "\U000f0003"
"""The title of a slide without one, whose text would pass for that of the slide before."""
MARGINS, COMMENTS = "Page header and footer", "Comments"

VALUE = r"""\s*=\s*["']([^"']*)["']"""
_NO_TEXT = ("instrText", "delText", "Fallback", "posOffset", "align", "binary-data", "rPh")
_PLAIN = Span("")
_Looks = Mapping[str, Span | None]


class Prepared(NamedTuple):
    data: bytes
    asides: dict[str, list[str]]
    """What stands outside the text, under a heading or a sheet's name."""
    hidden: frozenset[str] = frozenset()
    """The names of sheets."""
    has_scripts: bool = True
    """Whether bold now means raised, and italic lowered."""
    warning: str = ""
    hides: bool = False
    """Whether both together mean hidden or deleted."""
    stand_ins: Mapping[str, str] = MappingProxyType({})
    """The texts of cells that the converter gives otherwise."""
    tables: Sequence[Sequence["LooseCell"]] = ()
    """Those whose cells it gives as paragraphs."""


class LooseCell(NamedTuple):
    lines: list[str]
    rows: range
    columns: range


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        entries = self._zip.infolist()
        if len(entries) > MAX_ENTRIES or sum(one.file_size for one in entries) > MAX_UNPACKED:
            raise ValidationError(
                f"It unpacks to over {MAX_UNPACKED >> 20} MB or {MAX_ENTRIES:,} parts, the limits."
            )
        if any(one.flag_bits & 1 for one in entries):
            raise ValidationError("It is protected by a password.")
        self.names = {name.replace("\\", "/"): name for name in self._zip.namelist()}

    def read(self, name: str) -> bytes:
        return self._zip.read(self.names[name])

    def tree(self, name: str, rewrite: Callable[[str], str] = str) -> ElementTree.Element:
        data = _rewritten(self.read(name), rewrite)
        if b"<!ENTITY" in data:
            raise ValidationError("It declares XML entities, which can unfold without limit.")
        return ElementTree.fromstring(data)

    def trees(
        self, pattern: str, rewrite: Callable[[str], str] = str
    ) -> Iterator[ElementTree.Element]:
        return (self.tree(name, rewrite) for name in self.names if re.fullmatch(pattern, name))

    def related(self, name: str) -> dict[str, str]:
        """The parts that a part refers to, by their ids."""
        folder, base = posixpath.split(name)
        listings = self.trees(re.escape(f"{folder}/_rels/{base}.rels"))
        paths = {
            one.get("Id", ""): posixpath.normpath(posixpath.join(folder, one.get("Target", "")))
            for listing in listings
            for one in listing
        }
        return {
            key: path.lstrip("/") for key, path in paths.items() if path.lstrip("/") in self.names
        }

    def rewritten(self, rewrite: Callable[[str], str]) -> bytes:
        with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
            for name in self.names:
                archive.writestr(name, _rewritten(self.read(name), rewrite))
        return result.getvalue()


def _rewritten(data: bytes, rewrite: Callable[[str], str]) -> bytes:
    if data.startswith((b"\xff\xfe<\0", b"\xfe\xff\0<")):
        data = re.sub(r"^<\?xml[^>]*>", "", data.decode("utf-16")).encode()
    if not data[:100].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
        return data
    return rewrite(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def named(root: ElementTree.Element, name: str) -> Iterator[ElementTree.Element]:
    return root.iterfind(f".//{{*}}{name}")


def attribute(element: ElementTree.Element, name: str) -> str:
    return next((text for key, text in element.items() if key.rpartition("}")[2] == name), "")


def comment_of(element: ElementTree.Element, author: str = "") -> str:
    text = text_of(element)
    return text and f"Comment{f' by {author}' if author else ''}: {text}"


def distinct(elements: Iterator[ElementTree.Element], looks: _Looks | None = None) -> list[str]:
    texts = dict.fromkeys(text_of(one, looks) for one in elements)
    return [text for text in texts if re.search(r"[^\W\d]", text)]


def text_of(
    element: ElementTree.Element, looks: _Looks | None = None, *, is_struck: bool = False
) -> str:
    def spans(one: ElementTree.Element, outer: Span) -> Iterator[Span]:
        name = one.tag.rpartition("}")[2]
        look = (
            look_of(one) if name == "r" else (looks or {}).get(attribute(one, "style-name"), _PLAIN)
        )
        if look is None or name in _NO_TEXT:
            return
        look = outer if look == _PLAIN else look
        yield Span(" " * (name in ("p", "h", "tab", "ptab", "br", "s", "line-break")))
        yield look._replace(text=one.text or "")
        for child in one:
            yield from spans(child, look)
            yield look._replace(text=(child.tail or "") if "opendocument" in one.tag else "")

    return " ".join(blocks.joined(spans(element, Span("", is_struck=is_struck))).split())


def look_of(element: ElementTree.Element) -> Span | None:
    """Of a run, a font or an OpenDocument style. `None` if it is hidden."""
    holders = [*element.iterfind("{*}rPr"), *element.iterfind("{*}text-properties")] or [element]
    given = {key.rpartition("}")[2]: text for one in holders for key, text in one.items()}
    given |= {x.tag.rpartition("}")[2]: attribute(x, "val") or "1" for one in holders for x in one}
    if given.get("display") == "none":
        return None
    shift = next(filter(None, map(given.get, ("vertAlign", "baseline", "text-position"))), "")
    lines = map(given.get, ("strike", "dstrike", "text-line-through-style"))
    is_struck = any(one not in (None, "0", "false", "off", "none", "noStrike") for one in lines)
    return Span("", blocks.script(*sides(shift)), is_struck)


def sides(offset: str) -> tuple[bool, bool]:
    """Whether text is raised or lowered, from how far above the line it stands."""
    offset = offset.strip().partition(" ")[0]
    is_shifted, down = bool(re.search("[1-9]|su", offset)), offset.startswith(("-", "sub"))
    return is_shifted and not down, is_shifted and down
