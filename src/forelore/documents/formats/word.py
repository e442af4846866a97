"""Word documents, rewritten as `packages` describes, and to hold just what Word shows."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import TypeVar
from xml.etree import ElementTree
from xml.sax.saxutils import escape, unescape

from forelore.documents.formats.packages import (
    CLOSE,
    COMMENTS,
    MARGINS,
    OPEN,
    VALUE,
    Package,
    Prepared,
    attribute,
    comment_of,
    distinct,
)

LEAST_SHIFT = 4
"""In half points. Text is moved by less only to align it."""

_Style = TypeVar("_Style")
_OFF = ("0", "false", "off")
_PARTS = re.compile(
    r"<\w+:(p|r|pStyle|rStyle|vanish|rFonts)(?=[\s/>])([^<>]*)>|(<\w+:t(?:\s[^<>]*)?>)([^<]+)"
)
# The Symbol font has Greek letters and signs in the places of ASCII and Latin-1.
_SYMBOL = dict(zip(b"abgdezhqiklmnxoprstufcyw", "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SYMBOL |= dict(zip(b"GDQLXPSFYW-<=>+", "ΓΔΘΛΞΠΣΦΨΩ−<=>+", strict=True))
_SYMBOL |= dict(
    zip(b"\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd6", "≤∞←→°±≥×÷≠≈√", strict=True)
)
_WINGDINGS = dict(zip(b"\xfc\xfb\xfe\xfd\xa8\x6f\xe0\xe8\xdf", "✓✗☑☒☐☐→→←", strict=True))


def prepared(package: Package) -> Prepared:
    styles = _hidden_styles(package.trees(r"word/styles\d*\.xml"))

    def parts(pattern: str) -> Iterator[ElementTree.Element]:
        return package.trees(pattern, lambda xml: _as_shown(xml, styles))

    comments = {
        attribute(one, "id"): comment_of(one, attribute(one, "author"))
        for root in parts(r"word/comments\d*\.xml")
        for one in root
    }

    def rewrite(xml: str) -> str:
        xml = re.sub(r"<(/?\w+:)([bi])(?=[\s/>])", r"<\1\2Cs", _as_shown(xml, styles))
        xml = re.sub(rf"<(\w+):vertAlign\s+\w+:val{VALUE}\s*(?:/>|></\1:vertAlign>)", _shift, xml)
        return re.sub(
            rf"<(\w+):commentReference\s+\w+:id{VALUE}\s*/>",
            lambda one: _run_text(one, f"{OPEN}{comments.pop(one[2], '')}{CLOSE}"),
            xml,
        )

    data = package.rewritten(rewrite)
    margins = parts(r"word/(?:header|footer)\d*\.xml")
    asides = {MARGINS: distinct(margins), COMMENTS: list(filter(None, comments.values()))}
    is_partial = any(re.match(r"(?i)word/[^/]*\.(?:mht|html?|rtf|docx)$", n) for n in package.names)
    warning = "It embeds text that Word has not yet merged. Save it again in Word." * is_partial
    return Prepared(data, asides, warning=warning)


def _shift(found: re.Match[str]) -> str:
    prefix, up, down = found[1], found[2] == "superscript", found[2] == "subscript"
    return f'<{prefix}:b {prefix}:val="{up:d}"/><{prefix}:i {prefix}:val="{down:d}"/>'


def _hidden_styles(roots: Iterable[ElementTree.Element]) -> set[str]:
    hidden, bases = dict[str, bool](), dict[str, str]()
    for root in roots:
        space = root.tag.removesuffix("styles")
        for style in root.iterfind("{*}style"):
            name = style.get(f"{space}styleId", "")
            for one in style.iterfind("{*}rPr/{*}vanish"):
                hidden[name] = one.get(f"{space}val") not in _OFF
            for one in style.iterfind("{*}basedOn"):
                bases[name] = one.get(f"{space}val", "")
    return inherited(hidden, bases)


def inherited(own: dict[_Style, bool], bases: dict[_Style, _Style]) -> set[_Style]:
    """The styles that have a property, of their own or from those that they are based on."""
    for _ in range(10):
        own = {style: own[base] for style, base in bases.items() if base in own} | own
    return {style for style, has_it in own.items() if has_it}


def _as_shown(xml: str, hidden: Container[str]) -> str:
    if "wordprocessingml" not in xml[:10_000]:
        return xml
    xml = re.sub(r"(?s)<(\w+:[rp]PrChange)\s[^<>]*[^<>/]>.{0,9000}?</\1>", "", xml)
    xml = re.sub(rf"<(\w+):position\s+\w+:val{VALUE}\s*/>", _position, xml)
    xml = re.sub(r"<(\w+):noBreakHyphen\s*/>", r"<\1:t>-</\1:t>", xml)
    xml = re.sub(r"<(\w+):sym\s[^<>]*/>", lambda one: _run_text(one, _symbol(one[0])), xml)
    xml = re.sub(r"(?s)<(\w+):ruby>(.{0,5000}?)</\1:ruby>", _ruby, xml)
    xml = re.sub(r"(?s)<(\w+):fldChar\s[^<>]*[^/]><\1:ffData>.{0,9000}?</\1:ffData>", _field, xml)
    return (
        _texts(xml, hidden) if hidden or re.search(r':vanish\b|"Symbol"|"Wingdings"', xml) else xml
    )


def _run_text(found: re.Match[str], content: str) -> str:
    return f"<{found[1]}:t>{escape(content)}</{found[1]}:t>"


def _texts(xml: str, hidden: Container[str]) -> str:
    """A run's properties, and its paragraph's, come before its text."""
    in_hidden = is_hidden = False
    font: dict[int, str] = {}

    def part(found: re.Match[str]) -> str:
        nonlocal in_hidden, is_hidden, font
        name, given = found[1], re.search(rf":(?:val|ascii){VALUE}", found[2] or "")
        value = given[1] if given else ""
        if name in ("p", "pStyle"):
            in_hidden = value in hidden
        elif name in ("r", "rStyle"):
            is_hidden, font = in_hidden != (value in hidden), {}
        elif name == "vanish":
            is_hidden = value not in _OFF
        elif name == "rFonts":
            font = {"Symbol": _SYMBOL, "Wingdings": _WINGDINGS}.get(value, {})
        elif is_hidden:
            return found[3]
        elif font:
            return found[3] + escape("".join(_sign(one, font) for one in unescape(found[4])))
        return found[0]

    return _PARTS.sub(part, xml)


def _sign(letter: str, font: dict[int, str]) -> str:
    """Word stores these as they were typed, or moved to a private part of Unicode."""
    code = ord(letter) - 0xF000 * (ord(letter) >> 8 == 0xF0)
    is_shared = code == ord(" ") or (font is _SYMBOL and code < ord("@"))
    return font.get(code, chr(code) if is_shared else letter)


def _position(found: re.Match[str]) -> str:
    offset = int(found[2]) if re.fullmatch(r"-?\d{1,9}", found[2]) else 0
    side = "superscript" if offset > 0 else "subscript"
    return f'<{found[1]}:vertAlign {found[1]}:val="{side}"/>' * (abs(offset) >= LEAST_SHIFT)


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
    values = dict(re.findall(rf":(checked|default|result)\b(?:\s+\w+:val{VALUE})?", found[0]))
    if ":checkBox" in found[0]:
        is_on = values.get("checked", values.get("default", "0")) not in _OFF
        return _run_text(found, "☒" if is_on else "☐") + found[0]
    entries = dict(enumerate(re.findall(rf":listEntry\s+\w+:val{VALUE}", found[0])))
    chosen = values.get("result") or values.get("default") or "0"
    entry = entries.get(int(chosen), "") if chosen.isdecimal() else ""
    return f"<{found[1]}:t>{entry}</{found[1]}:t>{found[0]}"
