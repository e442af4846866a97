"""OpenDocument files, rewritten as `packages` describes."""

import re
from itertools import count
from xml.etree import ElementTree

from forelore.documents.formats.packages import (
    CLOSE,
    COMMENTS,
    MARGINS,
    OPEN,
    VALUE,
    Package,
    Prepared,
    attribute,
    distinct,
    look_of,
    named,
    sides,
)


def prepared(package: Package, kind: str) -> Prepared:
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
        looks = {attribute(one, "name"): look_of(one) for one in named(root, "style")}
        margins += distinct(named(root, "master-page"), looks)
    return Prepared(data, {MARGINS: margins, COMMENTS: comments}, hides=True)


def _position(tag: re.Match[str]) -> str:
    shift = re.search(rf":text-position{VALUE}", tag[2])
    is_hidden = re.search(r""":display=["']none""", tag[2])
    if not (shift or is_hidden):
        return tag[0]
    up, down = sides(shift[1]) if shift and not is_hidden else (True, True)
    return (
        f'{tag[1]} xmlns:fo2="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"'
        f' fo2:font-weight="{"bold" if up else "normal"}"'
        f' fo2:font-style="{"italic" if down else "normal"}"{tag[2]}'
    )
