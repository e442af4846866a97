"""Office documents, books and PDF."""

import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from forelore import parts
from forelore.documents.formats import markup, media, tables
from forelore.documents.passages import Parsed, Section, paragraphs
from forelore.errors import UnavailableError, ValidationError

with suppress(ImportError):  # PDF is read without it.
    import anydoc

MAX_UNPACKED = 200 * 2**20
MAX_ENTRIES = 10_000
MAX_PAGES = 5_000

_SCAN_PIXELS = 3_300
"""The longer side of a page for OCR: 300 dpi on letter paper."""
_PDFIUM = threading.Lock()
"""The library may not be entered by two threads at once."""


def document(data: bytes, suffix: str) -> Parsed:
    with _converting(data, suffix) as kind:
        return markup.plain_markdown(anydoc.to_markdown_bytes(data, kind))


def spreadsheet(data: bytes, suffix: str) -> Parsed:
    with _converting(data, suffix) as kind:
        blocks = anydoc.to_document(data, kind).blocks
    sections, sheet = [], ""
    for block in blocks:
        if block.kind == "heading":
            sheet = _text(block)
        elif block.table:
            grid = ([_text(slot.cell) for slot in row] for row in block.table.grid)
            place = f"sheet {sheet}" if sheet else ""
            sections.append(Section(tables.row_lines(grid), (sheet,) if sheet else (), place, "\n"))
    return Parsed(sections)


def pdf(data: bytes, language: str) -> Parsed:
    import pypdfium2

    scans: list[int] = []
    sections, cause = [], ""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pages:
            if len(pages) > MAX_PAGES:
                raise ValidationError(f"It has {len(pages):,} pages; the limit is {MAX_PAGES:,}.")
            for number in range(1, len(pages) + 1):
                try:
                    text = _page_text(pages[number - 1], language)
                except UnavailableError as error:
                    scans, text, cause = [*scans, number], "", str(error)
                sections.append(Section(paragraphs(text), place=f"page {number}"))
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise ValidationError(
            "It is protected by a password." if locked else "It is damaged, or is not a PDF."
        ) from error
    if scans and not any(section.blocks for section in sections):
        raise ValidationError(f"It is a scan. {cause}")
    listed = ", ".join(map(str, scans[:10])) + ", …" * (len(scans) > 10)
    return Parsed(
        sections, warning=f"Scanned pages were left out ({listed}). {cause}" * bool(scans)
    )


def _page_text(page: Any, language: str) -> str:
    import pypdfium2.raw

    with closing(page):
        # U+FFFE and U+0002 stand for a hyphen at the end of a line.
        text: str = page.get_textpage().get_text_range().translate({0xFFFE: "", 2: "", 13: ""})
        images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        if text.strip() or next(images, None) is None:
            return text
        media.require_ocr()
        picture = page.render(scale=_SCAN_PIXELS / max(*page.get_size(), 1), grayscale=True)
        return media.recognise(picture.to_pil(), language)


@contextmanager
def _converting(data: bytes, suffix: str) -> Iterator[Any]:
    """The format by the content, as a file saved under another extension is common."""
    if not parts.loads("anydoc"):
        cause = parts.why_missing("anydoc")
        raise UnavailableError(f"A {suffix} file cannot be read: {cause}. Save it as PDF or CSV.")
    try:
        if data.startswith(b"PK"):
            _check_archive(data)
        yield anydoc.format_from_bytes(data) or anydoc.format_from_extension(suffix)
    except anydoc.EncryptedError as error:
        raise ValidationError("It is protected by a password.") from error
    except anydoc.ResourceLimitError as error:
        raise ValidationError(f"It unpacks beyond a safety limit ({error.limit}).") from error
    except (anydoc.ConvertError, zipfile.BadZipFile) as error:
        raise ValidationError(f"It is damaged, or is not a {suffix} file ({error}).") from error


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
    if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_UNPACKED:
        raise ValidationError(
            f"It unpacks to over {MAX_UNPACKED >> 20} MB or {MAX_ENTRIES:,} parts, the limits."
        )


def _text(node: Any) -> str:
    """The text of a cell, a block or an inline."""
    if blocks := getattr(node, "blocks", None):
        return " ".join(map(_text, blocks))
    if inlines := getattr(node, "content", None):
        return "".join(map(_text, inlines))
    return getattr(node, "text", None) or " " * (getattr(node, "kind", "") == "line_break")
