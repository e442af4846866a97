"""HTML, parsed by the standard's rules and read as a browser shows it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from forelore.documents.formats import blocks, tables
from forelore.documents.formats.blocks import Block, Box, Heading, Span
from forelore.documents.passages import Parsed
from forelore.errors import ValidationError

MAX_OPEN = 10_000
MAX_REOPENED = 500


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_UNSEEN = _names(
    "head title script style nav template iframe noembed noframes datalist rp desc metadata defs"
    " annotation annotation-xml audio video canvas colgroup"
)
_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_VERBATIM = _names("pre listing xmp plaintext textarea")
_LISTS = _names("ul ol menu dir")
_CELLS = _names("td th")
_GROUPS = _names("thead tbody tfoot")
_BLOCKS = _names(
    "address article aside body center dd details dialog div dl dt fieldset figcaption figure"
    " footer form header hgroup hr legend main p search section summary"
)
_CONTAINERS = _HEADINGS | _LISTS | _CELLS | _GROUPS | _names("li blockquote table tr caption")
_APART = _names("button label option text mtd mtr")
_AROUND = {"code": "``", "kbd": "``", "samp": "``", "q": "“”", "rt": "()"}
_STRUCK = _names("del s strike")
_FORMULAS = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "munder": "{}_{}",
    "mfrac": "{}/{}",
    "mroot": "{}^(1/{})",
}
# These need no end tag.
_SELF_ENDING = _names(
    "p li dd dt td th tr tbody thead tfoot option a br hr img input meta link col area source wbr"
    " param track embed"
)
_REOPENED = _names("b big code em font i nobr s small strike strong tt u")
_LOOKS = re.compile(
    r"(?<![\w-])(?:(?P<hidden>display\s*:\s*none|visibility\s*:\s*hidden)"
    r"|(?P<block>display\s*:\s*(?:block|flex|grid|list-item))|(?P<shown>display|visibility)\s*:"
    r"|(?P<super>vertical-align\s*:\s*super)|(?P<sub>vertical-align\s*:\s*sub)\b"
    r"|(?P<struck>line-through))",
    re.IGNORECASE,
)
_MOST_RULES = 300
_SPACE = re.compile(r"[ \t\n\r\f\xa0]+")


@dataclass
class _Frame:
    """An element that gathers what is in it."""

    node: LexborNode
    blocks: list[Block] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    parts: list["_Frame"] = field(default_factory=list)
    """The groups, rows or cells of a table."""
    count: int | None = None
    """The number of a list's latest item."""

    def end_line(self) -> None:
        lines = (" ".join(line.split()) for line in blocks.joined(self.spans).split("\n"))
        self.blocks += filter(None, re.split(r"\n{2,}", "\n".join(lines).strip()))
        self.spans = []


def read(text: str) -> Parsed:
    page = _parsed(text)
    parsed = blocks.outlined(_Reader(page).read())
    title = page.css_first("head > title")
    return parsed._replace(title=parsed.title or (" ".join(title.text().split()) if title else ""))


def blocks_of(text: str) -> list[Block]:
    """For a book, whose few links to the web are worth their addresses, unlike a web page's."""
    page = _parsed(text)
    for link in page.css('a[href^="http"]'):
        if (address := link.attrs["href"] or "") not in link.text():
            link.insert_after(f" ({address})")
    return _Reader(page).read()


def declared_encoding(data: bytes) -> str:
    for meta in _parsed(data[:65_536].decode("latin-1")).css("meta"):
        label = meta.attrs.get("charset")
        if not label and (meta.attrs.get("http-equiv") or "").lower() == "content-type":
            found = re.search(
                r"(?i)charset\s*=\s*[\"']?([\w:.-]+)", meta.attrs.get("content") or ""
            )
            label = found[1] if found else None
        if label and webencodings.lookup(label):
            return label
    return ""


def _parsed(text: str) -> LexborHTMLParser:
    # The standard's algorithm takes quadratic time in the number of elements that are open.
    unclosed: Counter[str] = Counter()
    styles: set[str] = set()
    for slash, tag, rest in re.findall(r"<(/?)([a-zA-Z][\w:-]*+)([^<>]*+)", text):
        name = tag.lower()
        if name in _SELF_ENDING or (rest.endswith("/") and name != "div"):
            continue
        unclosed[name] = max(0, unclosed[name] + (-1 if slash else 1))
        if unclosed[name] > MAX_OPEN:
            raise ValidationError(f"It is nested deeper than {MAX_OPEN:,} levels.")
        # Each different one of these that is left open is copied into every later paragraph.
        if name in _REOPENED and unclosed[name] > 10:
            styles.add(name + rest)
        if len(styles) > MAX_REOPENED:
            raise ValidationError(f"It leaves over {MAX_REOPENED} different styles open.")
    return LexborHTMLParser(text)


class _Reader:
    """Walks without recursion, since a page that closes no tags is as deep as it is long."""

    def __init__(self, page: LexborHTMLParser) -> None:
        self._root = page.body
        self._looks = _looks_by_sheet(page)
        self._frames: list[_Frame] = []
        self._scripts: list[Span] = [Span("")]
        self._open: Counter[str] = Counter()

    def read(self) -> list[Block]:
        if self._root is None:
            return []
        self._frames = [top := _Frame(self._root)]
        walks = [_children(self._root)]
        while walks:
            if (child := next(walks[-1], None)) is None:
                walks.pop()
            elif child.is_text_node:
                self._write(_SPACE.sub(" ", child.text_content or "").replace("\xad", ""))
            elif child.is_element_node and not _is_unseen(child, self._looks_of(child)):
                walks.append(self._element(child))
        top.end_line()
        return top.blocks

    def _looks_of(self, node: LexborNode) -> set[str]:
        own, by_sheet = _looks(node.attrs.get("style") or ""), self._looks.get(node.mem_id, set())
        return own | (by_sheet - {"hidden"} if own & {"block", "shown"} else by_sheet)

    def _verbatim(self, root: LexborNode) -> str:
        parts, waiting = [""], list[LexborNode | str]([root])
        while waiting:
            if isinstance(one := waiting.pop(), str):
                parts.append(one)
            elif one.is_text_node:
                parts.append(one.text_content or "")
            elif one.is_element_node and not _is_unseen(one, self._looks_of(one)):
                # Highlighters put each line in an element of its own.
                is_line = one.tag in ("div", "p", "li") and not parts[-1].endswith("\n")
                mark = "~~" * (one.tag in _STRUCK)
                start = "\n" if is_line or one.tag == "br" else "^" if one.tag == "sup" else mark
                waiting += filter(None, [mark, *reversed(list(_children(one))), start])
        return "".join(parts)

    def _write(self, text: str) -> None:
        self._frames[-1].spans.append(self._scripts[-1]._replace(text=text))

    def _element(self, node: LexborNode) -> Iterator[LexborNode]:
        """Yields each child at the moment when it is to be read."""
        tag, frame = node.tag or "", self._frames[-1]
        if self._open["td"] and (label := _icon(node)):
            self._write(f" {label} ")
        elif (shown := _replacement(node)) is not None:
            self._write(shown)
        elif tag in _VERBATIM:
            frame.end_line()
            frame.blocks += filter(None, [blocks.fenced(self._verbatim(node))])
        elif tag in _BLOCKS:
            frame.end_line()
            yield from _children(node)
            frame.end_line()
        elif tag in _CONTAINERS:
            frame.end_line()
            self._frames.append(own := _Frame(node))
            self._open[tag] += 1
            yield from _children(node)
            self._open[tag] -= 1
            self._frames.pop().end_line()
            self._close(own, frame)
        elif tag in _FORMULAS or tag == "msqrt":
            yield from self._formula(node)
        else:
            yield from self._inline(node)

    def _inline(self, node: LexborNode) -> Iterator[LexborNode]:
        tag = node.tag or ""
        looks = self._looks_of(node)
        shift = next((one for one in ("super", "sub") if one in looks), tag)
        marks: Sequence[str] = _AROUND.get(tag, "  " if tag in _APART or "block" in looks else "")
        marks = ("~~", "~~") if tag in _STRUCK or "struck" in looks else marks
        is_shifted = shift in ("sup", "super", "sub")
        if is_shifted:
            script = Span("", "lowered" if shift == "sub" else "raised")
            # A power of a power.
            self._write("^_"[shift == "sub"] if self._scripts[-1].script and tag != "span" else "")
            self._scripts.append(self._scripts[-1] if self._scripts[-1].script else script)
        self._write(marks[0] if marks else "")
        yield from _children(node)
        self._write(marks[1] if marks else "")
        if is_shifted:
            self._scripts.pop()

    def _formula(self, node: LexborNode) -> Iterator[LexborNode]:
        signs = _FORMULAS.get(node.tag or "", "√({})").split("{}")
        if node.tag == "msqrt":
            self._write(signs[0])
            yield from _children(node)
        for at, part in enumerate(node.iter() if node.tag != "msqrt" else ()):
            is_simple = part.tag in ("mi", "mn", "mo")
            self._write("".join(signs[at : at + 1]) + "(" * (not is_simple))
            yield part
            self._write(")" * (not is_simple))
        self._write(signs[-1])

    def _close(self, own: _Frame, outer: _Frame) -> None:
        tag = own.node.tag or ""
        if tag in _HEADINGS:
            # An end tag that was forgotten leaves the text below in the heading.
            name = blocks.flat(own.blocks[:1]).replace("`", "").strip("¶#\u200b ")
            outer.blocks += [Heading(int(tag[1]), name), *own.blocks[1:]] if name else []
        elif tag == "li":
            marker = _marker(own.node, outer)
            outer.blocks += blocks.item(marker, own.blocks, self._open["li"])
        elif tag in _LISTS:
            outer.blocks += blocks.runs(own.blocks)
        elif tag == "blockquote" and not self._open[tag]:
            outer.blocks += blocks.quoted(own.blocks)
        elif tag == "table":
            outer.blocks += [*own.blocks, *_table(own)]
        elif (tag in _CELLS or tag in _GROUPS or tag == "tr") and _is_in_table(outer):
            outer.parts.append(own)
        else:
            outer.blocks += own.blocks


def _children(node: LexborNode) -> Iterator[LexborNode]:
    return node.iter(include_text=True)


def _is_in_table(frame: _Frame) -> bool:
    """In SVG and MathML, the parser lets a `td` stand anywhere."""
    return frame.node.tag in ("table", "tr", *_GROUPS)


def _is_unseen(node: LexborNode, looks: set[str]) -> bool:
    attributes = node.attributes
    is_hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
    # KaTeX writes each formula twice.
    is_twin = attributes.get("class") == "katex-html"
    is_styled_away = "hidden" in looks
    # A tab is a click away.
    is_tab = attributes.get("role") == "tabpanel"
    return node.tag in _UNSEEN or is_twin or ((is_hidden or is_styled_away) and not is_tab)


def _icon(node: LexborNode) -> str | None:
    """A tick in a table of features says what it means to a screen reader. Elsewhere, icons are
    a page's controls."""
    if node.tag == "svg" and not node.css_first("text"):
        title = node.css_first("title")
        return node.attrs.get("aria-label") or (title.text() if title else None)
    is_icon = node.tag in ("i", "span") and node.first_child is None
    label = node.attrs.get("aria-label") or node.attrs.get("title") or ""
    return label if is_icon and len(label) < 40 else None


def _replacement(node: LexborNode) -> str | None:
    """The text of an element that shows something other than what it holds."""
    tag, attributes = node.tag, node.attrs
    if tag == "br":
        return "\n"
    if tag == "img":
        return f" {alt} " if (alt := attributes.get("alt")) else ""
    if tag == "select":
        chosen = node.css("option[selected]") or node.css("option")[:1]
        return f" {', '.join(' '.join(option.text().split()) for option in chosen)} "
    if tag == "input":
        kind = (attributes.get("type") or "").lower()
        if kind in ("checkbox", "radio"):
            return " [x] " if "checked" in attributes else " [ ] "
        return "" if kind in ("hidden", "password") else f" {attributes.get('value') or ''} "
    if tag == "math":
        source = node.css_first('annotation[encoding="application/x-tex"]')
        formula = source.text() if source else attributes.get("alttext")
        return f"${' '.join(formula.split())}$" if formula else None
    return None


def _looks(style: str) -> set[str]:
    return {found.lastgroup or "" for found in _LOOKS.finditer(style)}


def _looks_by_sheet(page: LexborHTMLParser) -> dict[int, set[str]]:
    """Word processors save a look as a class. What a script or another rule may show is kept."""
    sheet = "".join(one.text() for one in page.css("style") if one.attrs.get("media") != "print")
    parts = re.split("([{}])", re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet))
    rules, showing, depth = [], set[str](), 0
    for at in range(1, len(parts), 2):
        depth = max(depth + (1 if parts[at] == "{" else -1), 0)
        looks = _looks(parts[at + 1]) if parts[at] == "{" else set()
        selector = parts[at - 1].rpartition(";")[2].strip()
        if looks & {"block", "shown"}:
            showing.update(re.findall(r"[.#][\w-]+", selector))
        if depth == 1 and looks - {"shown"}:
            rules.append((selector, looks - {"shown"}))
    found: dict[int, set[str]] = {}
    is_still = page.css_first("script") is None
    # A framework's sheet has thousands, of which few change what a text says.
    rules.sort(key=lambda rule: rule[1].isdisjoint(("super", "sub", "struck")))
    for selector, looks in rules[:_MOST_RULES]:
        names = re.findall(r"[.#][\w-]+", selector)
        if not (is_still and names and showing.isdisjoint(names)):
            looks.discard("hidden")
        with suppress(SelectolaxError):
            for node in page.css(selector) if looks and "::" not in selector else ():
                found.setdefault(node.mem_id, set()).update(looks)
    return found


def _marker(node: LexborNode, outer: _Frame) -> str:
    if outer.node.tag != "ol":
        return "-"
    step = -1 if "reversed" in outer.node.attrs else 1
    if outer.count is None:
        first = 1 if step > 0 else sum(one.tag == "li" for one in outer.node.iter())
        outer.count = _number(outer.node, "start", first) - step
    outer.count = _number(node, "value", outer.count + step)
    return f"{blocks.numeral(outer.count, outer.node.attrs.get('type') or '1')}."


def _number(node: LexborNode, name: str, default: int) -> int:
    found = re.match(r"\s*([-+]?\d{1,9})", node.attrs.get(name) or "")
    return int(found[1]) if found else default


def _table(frame: _Frame) -> list[Block]:
    """By the standard's algorithm for forming a table."""
    order = {"thead": 0, "tfoot": 2}
    grid: list[dict[int, Box]] = []
    headed: list[bool] = []
    size = 0
    for group in sorted(frame.parts, key=lambda group: order.get(group.node.tag or "", 1)):
        start, end = len(grid), len(grid) + len(group.parts)
        grid += [{} for _ in group.parts]
        for down, row in enumerate(group.parts, start):
            across = 0
            for cell in row.parts:
                while across in grid[down]:
                    across += 1
                wide = min(max(_number(cell.node, "colspan", 1), 1), 1_000)
                tall = _number(cell.node, "rowspan", 1)
                covered = grid[down : min(end, down + max(tall, 1)) if tall else end]
                tables.check_size(size := size + wide * len(covered))
                box = Box(cell.blocks, down, across)
                for places in covered:
                    places.update(dict.fromkeys(range(across, across + wide), box))
                across += wide
            tags = {cell.node.tag for cell in row.parts if cell.blocks}
            headed.append(group.node.tag == "thead" or tags == {"th"})
    # A `colspan="100"` that only means "to the end" makes no columns.
    width = max((box.column + 1 for row in grid for box in row.values()), default=0)
    tables.check_size(width * len(grid))
    if frame.node.attrs.get("role") in ("presentation", "none"):
        cells = (cell for group in frame.parts for row in group.parts for cell in row.parts)
        return [block for cell in cells for block in cell.blocks]
    boxes = [[row.get(at) for at in range(width)] for row in grid]
    first = [
        cell.node.tag for group in frame.parts for row in group.parts[:1] for cell in row.parts
    ]
    is_sideways = first[:2] == ["th", "td"]
    return blocks.table(boxes, [*headed, False].index(False) or tables.AT_THE_SIDE * is_sideways)
