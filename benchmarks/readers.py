"""Which words and numbers does a second reader find in a file, that its passages lack?

    python -m benchmarks.readers FOLDER... [--cache FOLDER] [--list tuning]

The second readers are not dependencies: put docx2python, python-pptx, python-calamine, odfpy,
striprtf, pypdf, html5lib and cmarkgfm on PYTHONPATH, and pandoc, pdftotext and antiword on
PATH. A file's name decides whether it is one for tuning or is held out.
"""

import argparse
import csv
import hashlib
import io
import json
import logging
import re
import subprocess
import unicodedata
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from forelore.documents import formats
from forelore.documents.passages import cut
from forelore.errors import ForeloreError
from forelore.settings import Settings

_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "small", "span", "strong", "tt", "u", "wbr"}
# What Forelore leaves out of a page on purpose.
_UNSEEN = {"head", "script", "style", "nav", "template", "svg", "select", "iframe", "video"}


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True, timeout=60)
    return done.stdout.decode(errors="replace")


def _page(source: str | bytes) -> str:
    import html5lib

    def texts(node: Any) -> Iterator[str]:
        tag = node.tag.rpartition("}")[2] if isinstance(node.tag, str) else "script"
        is_hidden = "hidden" in node.attrib or re.search(r"display:\s*none", node.get("style", ""))
        if tag not in _UNSEEN and not is_hidden:
            gap = "" if tag in _INLINE else " "
            yield gap + (node.text or "")
            for child in node:
                yield from texts(child)
                yield child.tail or ""
            yield gap

    options = {"likely_encoding": "utf-8", "useChardet": False} if isinstance(source, bytes) else {}
    return "".join(texts(html5lib.parse(source, **options)))


def _markdown(path: Path) -> str:
    from cmarkgfm import Options, github_flavored_markdown_to_html

    options = Options.CMARK_OPT_FOOTNOTES | Options.CMARK_OPT_UNSAFE
    page = github_flavored_markdown_to_html(path.read_text("utf-8"), options)
    return _page(page) + " ".join(re.findall(r'href="(http[^"%&]*)"', page))


def _word(path: Path) -> str:
    from docx2python import docx2python

    with docx2python(path) as document:
        text = "\n".join([document.text, *(comment[3] for comment in document.comments)])
    # Without the labels that this reader adds.
    return re.sub(r"----.*?----|(?:foot|end)note-?\d+\)|</?(?:a|latex)\b[^>]*>", " ", text)


def _slides(path: Path) -> str:
    from pptx import Presentation

    def texts(shapes: Any) -> Iterator[str]:
        for shape in shapes:
            yield from texts(getattr(shape, "shapes", ()))
            yield shape.text_frame.text if shape.has_text_frame else ""
            if getattr(shape, "has_table", False):
                yield from (cell.text for cell in shape.table.iter_cells())

    slides = list(Presentation(str(path)).slides)
    notes = (slide.notes_slide.notes_text_frame for slide in slides if slide.has_notes_slide)
    shown = (text for slide in slides for text in texts(slide.shapes))
    return "\n".join([*shown, *(frame.text for frame in notes if frame)])


def _sheets(path: Path) -> str:
    """Texts and whole numbers. Other values are shown by a format, which this reader ignores."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(str(path))
    rows = (row for name in book.sheet_names for row in book.get_sheet_by_name(name).to_python())
    return "\n".join(
        cell if isinstance(cell, str) else str(int(cell))
        for row in rows
        for cell in row
        if isinstance(cell, str) or (type(cell) in (int, float) and cell % 1 == 0)
    )


def _open_document(path: Path) -> str:
    from odf import opendocument

    def text(node: Any) -> str:
        name = getattr(node, "qname", ("", ""))[1]
        if name in ("tracked-changes", "binary-data", "date", "creator", "note-citation"):
            return " "
        inner = getattr(node, "data", "") + "".join(map(text, node.childNodes))
        return inner if name in ("", "span", "a") or "mark" in name else f" {inner} "

    return text(opendocument.load(str(path)).body)


def _rtf(path: Path) -> str:
    from striprtf.striprtf import rtf_to_text

    return str(rtf_to_text(path.read_text("cp1252")))


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

    fields = (PdfReader(path).get_form_text_fields() or {}).values()
    return "\n".join(
        [_run("pdftotext", path, "-"), *(one for one in fields if isinstance(one, str))]
    )


def _table(path: Path) -> str:
    text = path.read_bytes().decode(json.detect_encoding(path.read_bytes()))
    return " ".join(cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row)


def _pandoc(path: Path) -> str:
    return _page(_run("pandoc", "--sandbox", "--quiet", "--mathjax", "-t", "html", path))


def _xml(path: Path) -> str:
    nodes = ElementTree.parse(path).iter()
    return " ".join(f"{n.text or ''} {' '.join(n.attrib.values())} {n.tail or ''}" for n in nodes)


SECOND: dict[str, Callable[[Path], str]] = {
    "html": lambda path: _page(path.read_bytes()),
    "md": _markdown,
    "rst": _pandoc,
    "ipynb": _pandoc,
    "epub": _pandoc,
    "docx": _word,
    "doc": lambda path: _run("antiword", "-m", "UTF-8.txt", "-w", "0", path).replace("[pic]", ""),
    "odt": _open_document,
    "rtf": _rtf,
    "pptx": _slides,
    "odp": _open_document,
    "xlsx": _sheets,
    "xls": _sheets,
    "ods": _sheets,
    "csv": _table,
    "xml": _xml,
    "pdf": _pdf,
}


def second_reading(path: Path, cache: Path | None) -> str:
    """Empty if the second reader fails."""
    kept = cache and cache / f"{hashlib.sha256(path.read_bytes()).hexdigest()}{path.suffix}.json"
    if kept and kept.exists():
        return str(json.loads(kept.read_text()))
    try:
        with redirect_stdout(io.StringIO()):
            text = SECOND[path.suffix[1:].lower()](path)
    except (ImportError, FileNotFoundError):
        raise
    except Exception:  # noqa: BLE001
        text = ""
    if kept:
        kept.write_text(json.dumps(text))
    return text


def own_reading(path: Path) -> str:
    parsed = formats.read(path, formats.format_of(path.name) or "text", Settings())
    passages = cut(parsed.sections)
    return "\n".join(f"{one.title(parsed.title)}\n{one.text}" for one in passages)


def terms(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\xad", "")
    found = set(re.findall(r"[^\W\d_]{2,}|\d+", plain))
    return found | {one.replace(",", "") for one in re.findall(r"\d{1,3}(?:,\d{3})+", plain)}


def compare(path: Path, theirs: set[str]) -> tuple[Counter[str], str]:
    try:
        lost = theirs - terms(own_reading(path))
    except ForeloreError as error:
        return Counter(files=1, refused=1), f"refused: {error}"
    counts = Counter(files=1, whole=int(not lost))
    counts.update("numbers" if term.isdigit() else "words" for term in theirs)
    counts.update("numbers lost" if term.isdigit() else "words lost" for term in lost)
    return counts, f"{len(lost)} of {len(theirs)}: {' '.join(sorted(lost))}" if lost else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, help="Keep the second readings in this folder.")
    parser.add_argument("--formats", nargs="+", default=list(SECOND), choices=list(SECOND))
    parser.add_argument(
        "--list", choices=["tuning", "held out"], help="Name what these files lose."
    )
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for kind in options.formats:
        for path in sorted(one for folder in options.folders for one in folder.rglob(f"*.{kind}")):
            if theirs := terms(second_reading(path, options.cache)):
                part = "held out" if zlib.crc32(path.name.encode()) % 2 else "tuning"
                counts, remark = compare(path, theirs)
                totals[part, kind].update(counts)
                totals[part, "all"].update(counts)
                if remark and part == options.list:
                    print(f"{path}: {remark[:160]}")
    names = ("files", "refused", "whole", "words", "words lost", "numbers", "numbers lost")
    for part in ("tuning", "held out"):
        print(f"\n| {part} | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
        for kind in (*options.formats, "all"):
            print(f"| {kind} | {' | '.join(f'{totals[part, kind][name]:,}' for name in names)} |")


if __name__ == "__main__":
    main()
