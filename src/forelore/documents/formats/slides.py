"""PowerPoint files, rewritten as `packages` describes."""

import re

from forelore.documents.formats.packages import (
    COMMENTS,
    MARGINS,
    UNTITLED,
    VALUE,
    Package,
    Prepared,
    comment_of,
    distinct,
    named,
    sides,
)


def prepared(package: Package) -> Prepared:
    def restyle(tag: re.Match[str]) -> str:
        plain = re.sub(rf"\s[bi]{VALUE}", "", tag[0])
        return re.sub(
            rf"\sbaseline{VALUE}",
            lambda shift: ' b="{:d}" i="{:d}"'.format(*sides(shift[1])),
            plain,
        )

    data = package.rewritten(
        lambda xml: _slide(re.sub(r"<\w+:(?:r|defR)Pr\s[^<>]*>", restyle, xml))
    )
    roots = package.trees(r"ppt/comments/[^/]+\.xml")
    comments = [text for root in roots for one in root if (text := comment_of(one))]
    shapes = (one for root in package.trees(r"ppt/slides/[^/]+\.xml") for one in named(root, "sp"))
    footers = (one for one in shapes if one.find(".//{*}ph[@type='ftr']") is not None)
    return Prepared(data, {MARGINS: distinct(footers), COMMENTS: comments})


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
