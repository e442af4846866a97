"""PDF: the text of each page, what was typed into its form, and its comments."""

import ctypes
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pypdfium2
from pypdfium2 import raw

from forelore.documents.formats import media, typesetting
from forelore.documents.passages import Parsed, Section, paragraphs
from forelore.errors import UnavailableError, ValidationError

MAX_PAGES = 5_000

_SCAN_PIXELS = 3_300
"""The longer side of a page for OCR: 300 dpi on letter paper."""
_PDFIUM = threading.Lock()
"""The library may not be entered by two threads at once."""
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN
_IS_PASSWORD = 1 << 13

# It would advise the user to build it from source, for a kind of form that is read well enough.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)


def read(data: bytes, language: str | None) -> Parsed:
    """Without a `language`, scanned pages are left out."""
    scans: list[int] = []
    sections, cause = [], ""
    try:
        with _PDFIUM, closing(_opened(data)) as pages:
            for number in range(1, len(pages) + 1):
                with closing(pages[number - 1]) as page:
                    try:
                        text = _page_blocks(page, language)
                    except UnavailableError as error:
                        scans, text, cause = [*scans, number], [], str(error)
                    added = list(dict.fromkeys(_annotations(page, pages.formenv)))
                sections.append(Section(text + added, place=f"page {number}"))
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise ValidationError(
            "It is protected by a password." if locked else "It is damaged, or is not a PDF."
        ) from error
    if scans and not any(section.blocks for section in sections):
        raise ValidationError(f"It is a scan. {cause}")
    listed = ", ".join(map(str, scans[:10])) + ", …" * (len(scans) > 10)
    return Parsed(
        typesetting.unbroken(sections),
        warning=f"Scanned pages were left out ({listed}). {cause}" * bool(scans),
    )


def _opened(data: bytes) -> Any:
    pages = pypdfium2.PdfDocument(data)
    problem = ""
    if len(pages) > MAX_PAGES:
        problem = f"It has {len(pages):,} pages; the limit is {MAX_PAGES:,}."
    elif pages.get_formtype() == raw.FORMTYPE_XFA_FULL:
        problem = "It is an XFA form, which only Adobe's reader shows. Print it to a PDF there."
    if problem:
        pages.close()
        raise ValidationError(problem)
    pages.init_forms(raw.FPDF_FORMFILLINFO(version=2))
    return pages


def _page_blocks(page: Any, language: str | None) -> list[str]:
    found = typesetting.Page(page.get_textpage()).blocks()
    if found or next(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), None) is None:
        return found
    if language is None:
        raise UnavailableError("They were not recognised.")
    media.require_ocr()
    picture = page.render(scale=_SCAN_PIXELS / max(*page.get_size(), 1), grayscale=True)
    return paragraphs(media.recognise(picture.to_pil(), language))


def _annotations(page: Any, form: Any) -> Iterator[str]:
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        one = raw.FPDFPage_GetAnnot(page, at)
        kind = raw.FPDFAnnot_GetSubtype(one)
        try:
            if raw.FPDFAnnot_GetFlags(one) & _UNSEEN:
                continue
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield from _field(form, one)
            elif kind not in _NO_COMMENTS and (text := _entry(one, b"Contents")):
                author = _entry(one, b"T")
                yield f"Comment{f' by {author}' if author else ''}: {text}"
        finally:
            raw.FPDFPage_CloseAnnot(one)


def _field(form: Any, one: Any) -> Iterator[str]:
    if not form:
        # A tool that copied the page has left the form behind, but not its fields.
        yield from [f"{_entry(one, b'T')}: {value}"] if (value := _entry(one, b"V")) else []
        return
    kind = raw.FPDFAnnot_GetFormFieldType(form, one)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, one)
    if kind in _TICKED:
        is_on = raw.FPDFAnnot_IsChecked(form, one)
        off = "not ticked" if kind == raw.FPDF_FORMFIELD_CHECKBOX else ""
        value = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, one) if is_on else off
        value = "ticked" if is_on and off and value.lower() in ("yes", "on", "1", "") else value
    elif kind in _CHOSEN:
        options = range(raw.FPDFAnnot_GetOptionCount(form, one))
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, one, at))
        value = (
            ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, one, n) for n in chosen) or value
        )
    elif raw.FPDFAnnot_GetFormFieldFlags(form, one) & _IS_PASSWORD:
        return
    label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, one)
    if value:
        name = label or _string(raw.FPDFAnnot_GetFormFieldName, form, one)
        yield f"{name.removesuffix(':')}: {value}"


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0").split())
