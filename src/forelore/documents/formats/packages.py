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
from itertools import count
from types import MappingProxyType
from typing import NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from forelore.documents.formats import blocks, runs
from forelore.documents.formats.blocks import Span
from forelore.documents.formats.runs import VALUE
from forelore.errors import ValidationError

MAX_UNPACKED = 200 * 2**20
MAX_ENTRIES = 10_000

OPEN, CLOSE = "\U000f0001", "\U000f0002"
"""Around a remark in the text, which belongs after its paragraph."""
UNTITLED = "\U000f0003"
"""The title of a slide without one, whose text would pass for that of the slide before."""
MARGINS, COMMENTS = "Page header and footer", "Comments"

_STYLED = re.compile(r"[<:](?:vertAlign|strike)\b")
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


def word(package: Package) -> Prepared:
    styles = runs.hidden_styles(package.trees(r"word/styles\d*\.xml"))

    def parts(pattern: str) -> Iterator[ElementTree.Element]:
        return package.trees(pattern, lambda xml: runs.as_shown(xml, styles))

    comments = {
        attribute(one, "id"): _comment(one, attribute(one, "author"))
        for root in parts(r"word/comments\d*\.xml")
        for one in root
    }

    def rewrite(xml: str) -> str:
        xml = re.sub(r"<(/?\w+:)([bi])(?=[\s/>])", r"<\1\2Cs", runs.as_shown(xml, styles))
        xml = re.sub(rf"<(\w+):vertAlign\s+\w+:val{VALUE}\s*(?:/>|></\1:vertAlign>)", _shift, xml)
        return re.sub(
            rf"<(\w+):commentReference\s+\w+:id{VALUE}\s*/>",
            lambda one: runs.text(one, f"{OPEN}{comments.pop(one[2], '')}{CLOSE}"),
            xml,
        )

    data = package.rewritten(rewrite)
    margins = parts(r"word/(?:header|footer)\d*\.xml")
    asides = {MARGINS: _distinct(margins), COMMENTS: list(filter(None, comments.values()))}
    is_partial = any(re.match(r"(?i)word/[^/]*\.(?:mht|html?|rtf|docx)$", n) for n in package.names)
    warning = "It embeds text that Word has not yet merged. Save it again in Word." * is_partial
    return Prepared(data, asides, warning=warning)


def slides(package: Package) -> Prepared:
    def restyle(tag: re.Match[str]) -> str:
        plain = re.sub(rf"\s[bi]{VALUE}", "", tag[0])
        return re.sub(
            rf"\sbaseline{VALUE}",
            lambda shift: ' b="{:d}" i="{:d}"'.format(*_sides(shift[1])),
            plain,
        )

    data = package.rewritten(
        lambda xml: _slide(re.sub(r"<\w+:(?:r|defR)Pr\s[^<>]*>", restyle, xml))
    )
    roots = package.trees(r"ppt/comments/[^/]+\.xml")
    comments = [text for root in roots for one in root if (text := _comment(one))]
    shapes = (one for root in package.trees(r"ppt/slides/[^/]+\.xml") for one in named(root, "sp"))
    footers = (one for one in shapes if one.find(".//{*}ph[@type='ftr']") is not None)
    return Prepared(data, {MARGINS: _distinct(footers), COMMENTS: comments})


def workbook(package: Package) -> Prepared:
    struck = _struck_styles(package)
    roots = package.trees(r"xl/sharedStrings\.xml") if struck else ()
    strings = [one for root in roots for one in root]

    def cell(found: re.Match[str]) -> str:
        prefix, given, content = found.groups()
        style = re.search(rf"\ss{VALUE}", given)
        is_struck, value = bool(style and style[1] in struck), re.search(r"[<:]v>([^<]+)", content)
        if formula := not value and re.search(r"[<:]f(?:\s[^<>]*)?>([^<]+)", content):
            # The program that wrote it does not calculate. A result that is empty has a type.
            text = "" if re.search("""\\st=["']str""", given) else f"={formula[1]}"
        elif is_struck and value and re.search("""\\st=["']s["']""", given):
            text = escape(_text(strings[int(value[1])], is_struck=True))
        elif is_struck and f"<{prefix}is>" in content:
            text = blocks.joined([Span(re.sub("<[^<>]*>|~~", "", content), is_struck=True)])
        else:
            return found[0]
        given = re.sub(rf"\st{VALUE}", "", given)
        inner = f"<{prefix}is><{prefix}t>{text}</{prefix}t></{prefix}is>"
        return f'<{prefix}c{given} t="inlineStr">{inner}</{prefix}c>'

    def rewrite(xml: str) -> str:
        xml = re.sub(r"""(?<=formatCode=")[^"]*""", lambda code: signed(code[0]), xml)
        xml = re.sub(r"""(<(?:\w+:)?(?:row|col)\s[^<>]*?)\bhidden=["']\w+["']""", r"\1", xml)
        xml = re.sub(r"""(<(?:\w+:)?sheet\s[^<>]*?)\bstate=["']hidden["']""", r"\1", xml)
        if _STYLED.search(xml):
            xml = re.sub(r"(?s)<((?:\w+:)?)(si|is)>(.{0,200000}?)</\1\2>", _rich_text, xml)
        if struck or re.search(r"[<:]f[\s>]", xml):
            xml = re.sub(r"(?s)<((?:\w+:)?)c(\s[^<>]*[^<>/])>(.{0,200000}?)</\1c>", cell, xml)
        return xml

    asides, hidden = {}, set()
    parts = package.related("xl/workbook.xml")
    for sheet in (one for root in package.trees("xl/workbook.xml") for one in named(root, "sheet")):
        name, own = attribute(sheet, "name"), package.related(parts.get(attribute(sheet, "id"), ""))
        if attribute(sheet, "state") == "hidden":
            hidden.add(name)
        if attribute(sheet, "state") != "veryHidden":
            asides[name] = [text for part in own.values() for text in _remarks(package, part)]
    return Prepared(package.rewritten(rewrite), asides, frozenset(hidden))


def open_document(package: Package, kind: str) -> Prepared:
    comments: list[str] = []

    numbers = count()

    def annotation(found: re.Match[str]) -> str:
        lines = re.findall(r"(?s)<text:p[\s>].*?</text:p>", found[0])
        if kind == "odt":
            body = f"<text:p>{OPEN}Comment:{CLOSE}</text:p>{''.join(lines)}"
            note = f'<text:note text:id="comment-{next(numbers)}" text:note-class="footnote">'
            return f"{note}<text:note-body>{body}</text:note-body></text:note>"
        text = "Comment: " + " ".join(re.sub(r"<text:(?:s|tab)\b[^<>]*>", " ", x) for x in lines)
        remark = re.sub(r"<[^<>]*>", "", text)
        if kind == "ods":
            return f"<text:p>{OPEN}{remark}{CLOSE}</text:p>"
        comments.append(ElementTree.fromstring(f"<p>{remark}</p>").text or "")
        return ""

    def rewrite(xml: str) -> str:
        xml = re.sub(rf"\s\w+:font-(?:weight|style){VALUE}", "", xml)
        xml = re.sub(r"(<\w+:text-properties)(\s[^<>]*)", _position, xml)
        xml = re.sub(r"""\s\w+:visibility=["'](?:collapse|filter)["']""", "", xml)
        if kind == "odp":
            xml = re.sub(r"<text:page-number>[^<>]*</text:page-number>", "", xml)
        return re.sub(r"(?s)<(office\w*:annotation)[\s>].{0,100000}?</\1>", annotation, xml)

    data, margins = package.rewritten(rewrite), []
    for root in package.trees("styles.xml") if kind == "odt" else ():
        looks = {attribute(one, "name"): _look(one) for one in named(root, "style")}
        margins += _distinct(named(root, "master-page"), looks)
    return Prepared(data, {MARGINS: margins, COMMENTS: comments}, hides=True)


def signed(code: str) -> str:
    """A number format that tells a negative only by its colour, with a minus in place of that."""
    return re.sub(
        r"(?i)\A((?![^;]*\[(?:[<>=]|&[lg]t))[^;]*;)\[red\](?![^;]*(?:[-−]|(?<!_)\())",
        r"\1_ _ -",
        code,
    )


def named(root: ElementTree.Element, name: str) -> Iterator[ElementTree.Element]:
    return root.iterfind(f".//{{*}}{name}")


def attribute(element: ElementTree.Element, name: str) -> str:
    return next((text for key, text in element.items() if key.rpartition("}")[2] == name), "")


def _remarks(package: Package, part: str) -> list[str]:
    """The comments or text boxes of a sheet."""
    if re.search(r"(?:^|/)comments?\d*\.xml$", part):
        found = named(package.tree(part), "comment")
        return [f"Comment on {attribute(one, 'ref')}: {_text(one)}" for one in found if _text(one)]
    is_drawing = re.search(r"/drawing\d*\.xml$", part)
    return _distinct(named(package.tree(part), "txBody")) if is_drawing else []


def _comment(element: ElementTree.Element, author: str = "") -> str:
    text = _text(element)
    return text and f"Comment{f' by {author}' if author else ''}: {text}"


def _distinct(elements: Iterator[ElementTree.Element], looks: _Looks | None = None) -> list[str]:
    texts = dict.fromkeys(_text(one, looks) for one in elements)
    return [text for text in texts if re.search(r"[^\W\d]", text)]


def _text(
    element: ElementTree.Element, looks: _Looks | None = None, *, is_struck: bool = False
) -> str:
    def spans(one: ElementTree.Element, outer: Span) -> Iterator[Span]:
        name = one.tag.rpartition("}")[2]
        look = (
            _look(one) if name == "r" else (looks or {}).get(attribute(one, "style-name"), _PLAIN)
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


def _look(element: ElementTree.Element) -> Span | None:
    """Of a run, a font or an OpenDocument style. `None` if it is hidden."""
    holders = [*element.iterfind("{*}rPr"), *element.iterfind("{*}text-properties")] or [element]
    given = {key.rpartition("}")[2]: text for one in holders for key, text in one.items()}
    given |= {x.tag.rpartition("}")[2]: attribute(x, "val") or "1" for one in holders for x in one}
    if given.get("display") == "none":
        return None
    shift = next(filter(None, map(given.get, ("vertAlign", "baseline", "text-position"))), "")
    lines = map(given.get, ("strike", "dstrike", "text-line-through-style"))
    is_struck = any(one not in (None, "0", "false", "off", "none", "noStrike") for one in lines)
    return Span("", blocks.script(*_sides(shift)), is_struck)


def _struck_styles(package: Package) -> set[str]:
    for root in package.trees(r"xl/styles\.xml"):
        fonts = enumerate(map(_look, root.iterfind("{*}fonts/{*}font")))
        struck = {str(at) for at, look in fonts if look and look.is_struck}
        styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        return {str(at) for at, style in styles if style.get("fontId") in struck}
    return set()


def _slide(xml: str) -> str:
    """Without hidden shapes, and under a title of its own that says if it is hidden."""
    if not (root := re.search(r"<(\w+):sld\s[^<>]*>", xml[:5_000])):
        return xml
    p, has_title = root[1], False
    mark = " (hidden)" * bool(re.search(r"""\sshow=["'](?:0|false)""", root[0]))

    def shape(found: re.Match[str]) -> str:
        nonlocal has_title
        if re.search(r"""<\w+:cNvPr\s[^<>]*\bhidden=["'](?:1|true)""", found[0]):
            return ""
        is_title = re.search(r"""<\w+:ph\s[^<>]*type=["'](?:title|ctrTitle)""", found[0])
        if not (is_title and re.search(r":t>\s*[^<\s]", found[0])):
            return found[0]
        has_title = True
        return re.sub(r"(?s)\A.*(?=</\w+:t>)", lambda text: text[0] + mark, found[0])

    xml = re.sub(rf"(?s)<{p}:sp[\s>].*?(?:</{p}:sp>|\Z)", shape, xml)
    title = (
        f'<{p}:sp xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><{p}:nvSpPr>'
        f'<{p}:nvPr><{p}:ph type="title"/></{p}:nvPr></{p}:nvSpPr><{p}:txBody>'
        f"<a:p><a:r><a:t>{UNTITLED}{mark}</a:t></a:r></a:p></{p}:txBody></{p}:sp>"
    )
    return xml if has_title else xml.replace(f"<{p}:spTree>", f"<{p}:spTree>{title}", 1)


def _shift(found: re.Match[str]) -> str:
    prefix, up, down = found[1], found[2] == "superscript", found[2] == "subscript"
    return f'<{prefix}:b {prefix}:val="{up:d}"/><{prefix}:i {prefix}:val="{down:d}"/>'


def _sides(offset: str) -> tuple[bool, bool]:
    """Whether text is raised or lowered, from how far above the line it stands."""
    offset = offset.strip().partition(" ")[0]
    is_shifted, down = bool(re.search("[1-9]|su", offset)), offset.startswith(("-", "sub"))
    return is_shifted and not down, is_shifted and down


def _position(tag: re.Match[str]) -> str:
    shift = re.search(rf":text-position{VALUE}", tag[2])
    is_hidden = re.search(r""":display=["']none""", tag[2])
    if not (shift or is_hidden):
        return tag[0]
    up, down = _sides(shift[1]) if shift and not is_hidden else (True, True)
    return (
        f'{tag[1]} xmlns:fo2="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"'
        f' fo2:font-weight="{"bold" if up else "normal"}"'
        f' fo2:font-style="{"italic" if down else "normal"}"{tag[2]}'
    )


def _rich_text(found: re.Match[str]) -> str:
    if not _STYLED.search(found[3]):
        return found[0]
    prefix, listed = found[1], re.findall(rf"(?s)<{found[1]}r>(.*?)</{found[1]}r>", found[3])
    spans = [
        Span(
            "".join(re.findall(rf"<{prefix}t(?:\s[^<>]*)?>([^<]*)", run)),
            blocks.script('superscript"' in run, 'subscript"' in run),
            bool(re.search(r"""[<:]strike(?:\s+val=["'](?:1|true)["'])?\s*/?>""", run)),
        )
        for run in listed
    ]
    text = f'<{prefix}t xml:space="preserve">{blocks.joined(spans)}</{prefix}t>'
    return f"<{prefix}{found[2]}>{text}</{prefix}{found[2]}>"
