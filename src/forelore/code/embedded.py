"""The code inside single-file components and notebooks, and the lines of the file that it is on."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forelore.code.ecosystems.layout import table

_MARKUP = re.compile(
    r"""(?<!["'`])<!--.*?(?:-->|\Z)"""
    # Elsewhere, as in a sentence or an attribute's value, it is only a mention of the tag.
    r"|(?:^|(?<=[>}]))[ \t]*+"
    r"""<(script|style)(?=[\s>])((?:"[^"]*+"|'[^']*+'|[^<>"'])*+)>"""
    r"(?:(?<=/>)|(.*?)(?:</\1\s*>|\Z))",
    re.DOTALL | re.MULTILINE,
)
_FRONTMATTER = re.compile(r"(?:\s|<!--.*?-->)*+---(.*?)^[ \t]*---", re.DOTALL | re.MULTILINE)
_ATTRIBUTE = re.compile(r"""(?<![\w:-])(lang|type|src)\s*=\s*["']?([^\s"'>]+)""")
_SCRIPT_TYPE = re.compile(r"module|(?:text|application)/(?:java|type|ecma)script|ts")
_TEMPLATE_USE = re.compile(
    r"<([A-Z][\w.]*+|[a-z]\w*+(?:-\w++)++)"
    r"|(?<![\w$.])([\w$][\w$.]*+)\("
    r"""|(?:@|\bon:?)[\w.:|-]{1,60}+=["{]([\w$.]++)["}]"""
)
_KEYWORDS = frozenset(
    """
    async await case catch class const default delete do else export extends for function if import
    in instanceof let new of return super switch throw try typeof var void while with yield
    """.split()  # noqa: SIM905
)

_SOURCE = re.compile(r'(?<!\\)"source"\s*:\s*')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_PYTHON_CELL = re.compile(r"\s*+(?!%%)|\s*+%%(?:time|timeit|capture|prun|debug)\b")
_TIMED = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?![\s-])")
_MAGIC = re.compile(
    r"^(\s*+)(?:(?:\w+\s*=\s*)?(?:%%?[A-Za-z]|![^=])|\?|[\w.]+\?\??\s*$|(?:pip|conda) +\w"
    r"|(?:cd|ls|mkdir) +[\w~/.-]+(?: |$)).*"
)
_QUOTED = re.compile(
    r"""("{3}|'{3})(?:\\[\s\S]|[\s\S])*?(\1|\Z)|#.*|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
)

_Cell = list[tuple[int, str]]
"""Each line of a Python cell, with the line of the JSON that it is written on."""


class Script(NamedTuple):
    language: str
    source: bytes
    lines: Sequence[int] = ()
    """The file's line for each of the script's, where they differ."""
    is_broken: bool = False


def script_of(language: str, source: bytes) -> Script:
    text = source.decode("utf-8-sig", errors="replace")
    return _notebook(text) if language == "notebook" else _component(language, text)


def _component(language: str, text: str) -> Script:
    """Each script where it stands, and a call for each of their names that the markup uses."""
    languages, position = {"ts"} if language == "astro" else set(), 0
    parts: list[tuple[bool, str]] = []
    if language == "astro" and (front := _FRONTMATTER.match(text)):
        parts += [(False, text[: front.start(1)]), (True, front[1])]
        position = front.end(1)
    for block in _MARKUP.finditer(text, position):
        parts.append((False, text[position : block.start()]))
        position = block.end()
        attributes = dict(_ATTRIBUTE.findall(block[2] or ""))
        if block[1] != "script" or not _SCRIPT_TYPE.fullmatch(attributes.get("type", "module")):
            parts.append((True, _line_ends(block[0])))
            continue
        languages.add(attributes.get("lang", ""))
        imported = f"import {json.dumps(attributes['src'])};" if "src" in attributes else ""
        # The carriage return ends a last comment, and starts no line.
        parts.append((True, f"{imported}{_line_ends(block[2])}{block[3] or ''}\r;"))
    parts.append((False, text[position:]))
    names = {name for is_code, part in parts if is_code for name in re.findall(r"[\w$]+", part)}
    names -= _KEYWORDS
    code = (part if is_code else _calls(part, names) for is_code, part in parts)
    # Plain JavaScript may hold JSX, which TypeScript's `<Type>value` rules out.
    is_typed = languages & {"ts", "typescript"} and not languages & {"tsx", "jsx"}
    return Script("typescript" if is_typed else "tsx", "".join(code).encode())


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")


def _calls(markup: str, names: set[str]) -> str:
    def calls(line: str) -> Iterator[str]:
        for tag, called, handler in _TEMPLATE_USE.findall(line):
            name = "".join(word[0].upper() + word[1:] for word in tag.split("-") if word)
            steps = (name or called or handler).split(".")
            if steps[0] in names and all(step.replace("$", "_").isidentifier() for step in steps):
                yield f";{'.'.join(steps)}();"

    return "\n".join("".join(calls(line)) for line in markup.split("\n"))


def _notebook(text: str) -> Script:
    try:
        rows = [row for cell in _cells(text) for row in _as_python(cell)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Script("python", b"", is_broken=True)
    code = "\n".join(line for _, line in rows)
    return Script("python", code.encode(errors="replace"), [at for at, _ in rows])


def _as_python(cell: _Cell) -> _Cell:
    """Without magics. A string that is left open ends with its cell."""
    rows, goes_on = [], False
    for at, line in cell:
        code, count = ("", 1) if goes_on else _MAGIC.subn(r"\1pass", _TIMED.sub(r"\1", line))
        goes_on = bool(count) and line.rstrip().endswith("\\")
        rows.append((at, code))
    quoted = _QUOTED.findall("\n".join(code for _, code in rows))
    return rows + [(rows[-1][0], start) for start, end in quoted[-1:] if start != end]


def _cells(text: str) -> Iterator[_Cell]:
    notebook = json.loads(text)
    kernel = table(notebook, "metadata", "kernelspec").get("language")
    kernel = kernel or table(notebook, "metadata", "language_info").get("name")
    if "python" not in (kernel or "python").lower():
        return
    keys, decoder = _SOURCE.finditer(text), json.JSONDecoder()
    line, counted = 1, 0
    for cell in (cell for cell in notebook["cells"] if cell.get("source")):
        # Outputs and metadata may have a key of that name too.
        for key in keys:
            value, end = decoder.raw_decode(text, key.end())
            if value == cell["source"]:
                break
        else:
            raise ValueError
        if cell["cell_type"] != "code" or not _PYTHON_CELL.match("".join(value)):
            continue
        rows, unfinished = [], ""
        for piece in _STRING.finditer(text, key.end(), end):
            line, counted = line + text.count("\n", counted, piece.start()), piece.start()
            *whole, unfinished = (unfinished + json.loads(piece[0])).split("\n")
            rows += [(line, each) for each in whole]
        yield [*rows, (line, unfinished)]
