"""Excel workbooks, rewritten as `packages` describes."""

import re
from xml.sax.saxutils import escape

from forelore.documents.formats import blocks
from forelore.documents.formats.blocks import Span
from forelore.documents.formats.packages import (
    VALUE,
    Package,
    Prepared,
    attribute,
    distinct,
    look_of,
    named,
    text_of,
)

_STYLED = re.compile(r"[<:](?:vertAlign|strike)\b")


def prepared(package: Package) -> Prepared:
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
            text = escape(text_of(strings[int(value[1])], is_struck=True))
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


def signed(code: str) -> str:
    """A number format that tells a negative only by its colour, with a minus in place of that."""
    return re.sub(
        r"(?i)\A((?![^;]*\[(?:[<>=]|&[lg]t))[^;]*;)\[red\](?![^;]*(?:[-−]|(?<!_)\())",
        r"\1_ _ -",
        code,
    )


def _remarks(package: Package, part: str) -> list[str]:
    """The comments or text boxes of a sheet."""
    if re.search(r"(?:^|/)comments?\d*\.xml$", part):
        found = named(package.tree(part), "comment")
        return [
            f"Comment on {attribute(one, 'ref')}: {text_of(one)}" for one in found if text_of(one)
        ]
    is_drawing = re.search(r"/drawing\d*\.xml$", part)
    return distinct(named(package.tree(part), "txBody")) if is_drawing else []


def _struck_styles(package: Package) -> set[str]:
    for root in package.trees(r"xl/styles\.xml"):
        fonts = enumerate(map(look_of, root.iterfind("{*}fonts/{*}font")))
        struck = {str(at) for at, look in fonts if look and look.is_struck}
        styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        return {str(at) for at, style in styles if style.get("fontId") in struck}
    return set()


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
