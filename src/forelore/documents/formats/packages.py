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
from collections.abc import Callable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from forelore.documents.formats import blocks
from forelore.documents.formats.blocks import Span
from forelore.errors import ValidationError

MAX_UNPACKED = 200 * 2**20
MAX_ENTRIES = 10_000

OPEN, CLOSE = "\U000f0001", "\U000f0002"
"""Around a remark in the text, which belongs after its paragraph."""
MARGINS, COMMENTS = "Page header and footer", "Comments"

_VALUE = r"""\s*=\s*["']([^"']*)["']"""
# The Symbol font has Greek letters and signs in the places of ASCII and Latin-1.
_SYMBOL = dict(zip(b"abgdezhqiklmnxoprstufcyw", "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SYMBOL |= dict(zip(b"GDQLXPSFYW-<=>+", "ΓΔΘΛΞΠΣΦΨΩ−<=>+", strict=True))
_SYMBOL |= dict(
    zip(b"\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd6", "≤∞←→°±≥×÷≠≈√", strict=True)
)
_WINGDINGS = dict(zip(b"\xfc\xfb\xfe\xfd\xa8\x6f\xe0\xe8\xdf", "✓✗☑☒☐☐→→←", strict=True))


class Prepared(NamedTuple):
    data: bytes
    asides: dict[str, list[str]]
    """What stands outside the text, under a heading or a sheet's name."""
    hidden: frozenset[str] = frozenset()
    """The names of sheets."""
    has_scripts: bool = True
    """Whether bold now means raised, and italic lowered."""
    warning: str = ""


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

    def tree(self, name: str) -> ElementTree.Element:
        data = self.read(name)
        if b"<!ENTITY" in data:
            raise ValidationError("It declares XML entities, which can unfold without limit.")
        return ElementTree.fromstring(data)

    def trees(self, pattern: str) -> Iterator[ElementTree.Element]:
        return (self.tree(name) for name in self.names if re.fullmatch(pattern, name))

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
                data = self.read(name)
                if data.startswith((b"\xff\xfe<\0", b"\xfe\xff\0<")):
                    data = re.sub(r"^<\?xml[^>]*>", "", data.decode("utf-16")).encode()
                if data[:100].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
                    text = rewrite(data.decode(errors="surrogateescape"))
                    data = text.encode(errors="surrogateescape")
                archive.writestr(name, data)
        return result.getvalue()


def word(package: Package) -> Prepared:
    comments = {
        attribute(one, "id"): _comment(one, attribute(one, "author"))
        for root in package.trees(r"word/comments\d*\.xml")
        for one in root
    }

    def rewrite(xml: str) -> str:
        xml = re.sub(r"<(/?\w+:)([bi])(?=[\s/>])", r"<\1\2Cs", xml)
        xml = re.sub(rf"<(\w+):vertAlign\s+\w+:val{_VALUE}\s*(?:/>|></\1:vertAlign>)", _shift, xml)
        xml = re.sub(r"<(\w+):noBreakHyphen\s*/>", r"<\1:t>-</\1:t>", xml)
        xml = re.sub(r"<(\w+):sym\s[^<>]*/>", lambda one: _run_text(one, _symbol(one[0])), xml)
        xml = re.sub(r"(?s)<(\w+):ruby>(.{0,5000}?)</\1:ruby>", _ruby, xml)
        xml = re.sub(
            r"(?s)<(\w+):fldChar\s[^<>]*[^/]><\1:ffData>.{0,9000}?</\1:ffData>", _field, xml
        )
        return re.sub(
            rf"<(\w+):commentReference\s+\w+:id{_VALUE}\s*/>",
            lambda one: _run_text(one, f"{OPEN}{comments.pop(one[2], '')}{CLOSE}"),
            xml,
        )

    data = package.rewritten(rewrite)
    margins = package.trees(r"word/(?:header|footer)\d*\.xml")
    asides = {MARGINS: _distinct(margins), COMMENTS: list(filter(None, comments.values()))}
    is_partial = any(re.match(r"(?i)word/[^/]*\.(?:mht|html?|rtf|docx)$", n) for n in package.names)
    warning = "It embeds text that Word has not yet merged. Save it again in Word." * is_partial
    return Prepared(data, asides, warning=warning)


def slides(package: Package) -> Prepared:
    def restyle(tag: re.Match[str]) -> str:
        plain = re.sub(rf"\s[bi]{_VALUE}", "", tag[0])
        return re.sub(
            rf"\sbaseline{_VALUE}", lambda shift: _flags(shift[1], ' b="{}" i="{}"'), plain
        )

    data = package.rewritten(lambda xml: re.sub(r"<\w+:(?:r|defR)Pr\s[^<>]*>", restyle, xml))
    roots = package.trees(r"ppt/comments/[^/]+\.xml")
    comments = [text for root in roots for one in root if (text := _comment(one))]
    shapes = (one for root in package.trees(r"ppt/slides/[^/]+\.xml") for one in named(root, "sp"))
    footers = (one for one in shapes if one.find(".//{*}ph[@type='ftr']") is not None)
    return Prepared(data, {MARGINS: _distinct(footers), COMMENTS: comments})


def workbook(package: Package) -> Prepared:
    def rewrite(xml: str) -> str:
        xml = re.sub(r"""(<(?:\w+:)?(?:row|col)\s[^<>]*?)\bhidden=["']\w+["']""", r"\1", xml)
        xml = re.sub(r"""(<(?:\w+:)?sheet\s[^<>]*?)\bstate=["']hidden["']""", r"\1", xml)
        if "vertAlign" not in xml:
            return xml
        return re.sub(r"(?s)<((?:\w+:)?)(si|is)>(.{0,200000}?)</\1\2>", _rich_text, xml)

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

    def annotation(found: re.Match[str]) -> str:
        lines = re.findall(r"(?s)<text:p[\s>].*?</text:p>", found[0])
        text = "Comment: " + " ".join(re.sub(r"<text:(?:s|tab)\b[^<>]*>", " ", x) for x in lines)
        remark = OPEN + re.sub(r"<[^<>]*>", "", text) + CLOSE
        if kind == "odp":
            comments.append(ElementTree.fromstring(f"<p>{remark[1:-1]}</p>").text or "")
        return {"odt": remark, "ods": f"<text:p>{remark}</text:p>"}.get(kind, "")

    def rewrite(xml: str) -> str:
        xml = re.sub(rf"\s\w+:font-(?:weight|style){_VALUE}", "", xml)
        xml = re.sub(rf"\s\w+:text-position{_VALUE}", _position, xml)
        xml = re.sub(r"""\s\w+:visibility=["'](?:collapse|filter)["']""", "", xml)
        return re.sub(r"(?s)<(office\w*:annotation)[\s>].{0,100000}?</\1>", annotation, xml)

    data = package.rewritten(rewrite)
    styles = package.trees("styles.xml") if kind == "odt" else ()
    pages = (page for root in styles for page in named(root, "master-page"))
    return Prepared(data, {MARGINS: _distinct(pages), COMMENTS: comments})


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


def _distinct(elements: Iterator[ElementTree.Element]) -> list[str]:
    return [text for text in dict.fromkeys(map(_text, elements)) if re.search(r"[^\W\d]", text)]


def _text(element: ElementTree.Element) -> str:
    def pieces(one: ElementTree.Element) -> Iterator[str]:
        name = one.tag.rpartition("}")[2]
        if name not in ("instrText", "delText", "Fallback", "posOffset", "align", "binary-data"):
            is_apart = name in ("p", "h", "tab", "ptab", "br", "s", "line-break")
            yield " " * is_apart + "-" * (name == "noBreakHyphen") + (one.text or "")
            for child in one:
                yield from pieces(child)
                yield (child.tail or "") if "opendocument" in one.tag else ""

    return " ".join("".join(pieces(element)).split())


def _run_text(found: re.Match[str], text: str) -> str:
    return f"<{found[1]}:t>{escape(text)}</{found[1]}:t>"


def _shift(found: re.Match[str]) -> str:
    prefix, up, down = found[1], found[2] == "superscript", found[2] == "subscript"
    return f'<{prefix}:b {prefix}:val="{up:d}"/><{prefix}:i {prefix}:val="{down:d}"/>'


def _flags(offset: str, form: str, yes: tuple[str, str] = ("1", "1"), no: str = "0") -> str:
    """From how far above the line the text stands."""
    is_shifted = re.search("[1-9]|su", offset)
    down = offset.startswith(("-", "sub"))
    return form.format(
        yes[0] if is_shifted and not down else no, yes[1] if is_shifted and down else no
    )


def _position(found: re.Match[str]) -> str:
    form = (
        ' xmlns:fo2="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"'
        ' fo2:font-weight="{}" fo2:font-style="{}"'
    )
    return _flags(found[1].strip().partition(" ")[0], form, ("bold", "italic"), "normal")


def _symbol(tag: str) -> str:
    code = re.search(r"""char=["'](?:[fF0]0)?([0-9a-fA-F]{2,4})["']""", tag)
    number = int(code[1], 16) if code else 0
    font = (
        _SYMBOL if re.search("""["']Symbol["']""", tag) else _WINGDINGS if "ings" in tag else None
    )
    if font is None and 32 <= number < 0xD800:
        return chr(number)
    return (font or {}).get(number, "□")


def _ruby(found: re.Match[str]) -> str:
    reading, _, base = (
        re.sub(r"<[^<>]*>|\s", "", x) for x in found[2].partition(f"</{found[1]}:rt>")
    )
    return f"<{found[1]}:t>{base}({reading})</{found[1]}:t>"


def _field(found: re.Match[str]) -> str:
    """A check box or a list of an older form keeps its state out of the text."""
    values = dict(re.findall(rf":(checked|default|result)\b(?:\s+\w+:val{_VALUE})?", found[0]))
    if ":checkBox" in found[0]:
        is_on = values.get("checked", values.get("default", "0")) not in ("0", "false", "off")
        return _run_text(found, "☒" if is_on else "☐") + found[0]
    entries = dict(enumerate(re.findall(rf":listEntry\s+\w+:val{_VALUE}", found[0])))
    chosen = values.get("result") or values.get("default") or "0"
    text = entries.get(int(chosen), "") if chosen.isdecimal() else ""
    return f"<{found[1]}:t>{text}</{found[1]}:t>{found[0]}"


def _rich_text(found: re.Match[str]) -> str:
    if "vertAlign" not in found[3]:
        return found[0]
    prefix, runs = found[1], re.findall(rf"(?s)<{found[1]}r>(.*?)</{found[1]}r>", found[3])
    spans = [
        Span(
            "".join(re.findall(rf"<{prefix}t(?:\s[^<>]*)?>([^<]*)", run)),
            "raised" if 'superscript"' in run else "lowered" if 'subscript"' in run else "",
        )
        for run in runs
    ]
    text = f'<{prefix}t xml:space="preserve">{blocks.joined(spans)}</{prefix}t>'
    return f"<{prefix}{found[2]}>{text}</{prefix}{found[2]}>"
