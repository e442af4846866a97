"""Which reader a file gets, and the limits that hold for all of them.

A format has its `_SUFFIXES` and a reader in `read_text`. One that is read as bytes has a size in
`_BINARY_MEGABYTES` and its reader in `_read_binary` instead.
"""

import codecs
import importlib
import json
import re
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from forelore import parts
from forelore.documents.passages import Parsed
from forelore.errors import ForeloreError, UnavailableError, ValidationError
from forelore.settings import Settings

_SUFFIXES = {
    "markdown": "md markdown mdown mdx mdc qmd rmd",
    "text": "txt text log adoc asciidoc org tex",
    "rst": "rst rest",
    "html": "html htm xhtml",
    "json": "json jsonc json5 geojson",
    "jsonl": "jsonl ndjson",
    "notebook": "ipynb",
    "table": "csv tsv tab psv",
    "xml": "xml xsd xsl plist csproj",
    "ini": "toml ini cfg conf properties",
    "yaml": "yaml yml",
    "code": "py pyi js jsx mjs cjs ts tsx go rs java kt kts scala cs c h cc cpp hpp m swift rb php"
    " pl lua r ex exs erl hs clj dart zig sh bash zsh ps1 bat tf hcl proto graphql gradle"
    " vue svelte css scss",
    "sql": "sql",
    "office": "rtf doc docx odt ppt pptx odp xls xlsx xlsm ods",
    "book": "epub",
    "pdf": "pdf",
    "picture": "png jpg jpeg tif tiff bmp webp",
    "speech": "wav mp3 m4a flac ogg opus aac mp4 mov mkv webm",
}
_BY_SUFFIX = {f".{one}": name for name, listed in _SUFFIXES.items() for one in listed.split()}
_BY_NAME = {
    **dict.fromkeys(("readme", "changelog", "changes", "notes", "todo", "contributing"), "text"),
    **dict.fromkeys(("dockerfile", "makefile", "justfile"), "code"),
    **dict.fromkeys((".cursorrules", ".windsurfrules", ".clinerules"), "markdown"),
}
_BINARY_MEGABYTES = {"office": 100, "book": 100, "pdf": 100, "picture": 50, "speech": 500}
_TEXT_MEGABYTES = 10
_DATA = ("json", "jsonl", "notebook", "table", "xml", "ini", "yaml")
"""These may have been copied from a chat, with their code fence."""

READING = 2
"""Raise it when a reader gives other text for the same file, so that an import takes that up."""
SLOW = ("pdf", "picture", "speech")
"""These are not read again while their size and time of change stay the same."""


def format_of(path: str) -> str | None:
    name = PurePath(path.lower())
    return _BY_SUFFIX.get(name.suffix) or _BY_NAME.get(name.name)


def check_encoding(name: str) -> str:
    try:
        b" ".decode(name or "utf-8", errors="ignore")
        return codecs.lookup(name).name if name else ""
    except (LookupError, ValueError) as error:
        raise ValidationError("encoding must name a text encoding, such as cp1252.") from error


def read(
    path: Path, kind: str, settings: Settings, encoding: str = "", *, ocr: bool = True
) -> Parsed:
    limit = _BINARY_MEGABYTES.get(kind, _TEXT_MEGABYTES)
    try:
        if (size := path.stat().st_size) > limit << 20:
            raise ValidationError(f"It has {size / 2**20:,.1f} MB; the limit is {limit} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise ValidationError(f"It cannot be read: {error.strerror}.") from error
    if not data:
        return Parsed([])
    try:
        if kind in _BINARY_MEGABYTES:
            return _read_binary(data, kind, path.suffix.lower(), settings, encoding, ocr)
        return read_text(_decode(data, kind, encoding), kind)
    except ForeloreError:
        raise
    except Exception as error:
        # The parsers are other people's, and one odd file must not end a whole import.
        cause = "nested too deeply" if isinstance(error, RecursionError) else type(error).__name__
        raise ValidationError(f"It cannot be read as {path.suffix or kind} ({cause}).") from error


def read_text(text: str, kind: str) -> Parsed:
    from forelore.documents.formats import markup, structured

    readers: dict[str, Callable[[str], Parsed]] = {
        "markdown": markup.markdown,
        "text": markup.plain,
        "rst": markup.rst,
        "html": lambda text: _reader("html").read(text),
        "json": structured.json_document,
        "jsonl": structured.json_lines,
        "notebook": structured.notebook,
        "table": lambda text: _reader("delimited").read(text),
        "xml": structured.xml,
        "ini": structured.ini,
        "yaml": structured.yaml,
        "code": structured.code,
        "sql": structured.sql,
    }
    lines = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    text = "\n".join(lines if kind == "table" else map(str.rstrip, lines))
    if kind in _DATA and (fence := re.match(r"\s*```\w*[ \t]*\n", text)):
        text = text[fence.end() :].rstrip().removesuffix("```")
    return readers[kind](text)


def _read_binary(
    data: bytes, kind: str, suffix: str, settings: Settings, encoding: str, ocr: bool
) -> Parsed:
    language = (settings.get("OCR_LANGUAGE") or "eng") if ocr else None
    # Wikis and trackers export a web page under the name of a Word or Excel file.
    if suffix in (".doc", ".xls") and re.match(rb"(?is)\W*(?:<[!?].{0,200})?<(?:html|table)", data):
        return read_text(_decode(data, "html", encoding), "html")
    readers: dict[str, Callable[[], Parsed]] = {
        "speech": lambda: _reader("media").speech(data, settings.get("WHISPER_MODEL")),
        "picture": lambda: _reader("media").picture(data, language),
        "pdf": lambda: _reader("pdf").read(data, language),
        "book": lambda: _reader("books").read(data),
        "office": lambda: _reader("office").read(data, suffix),
    }
    return readers[kind]()


def _reader(name: str) -> Any:
    """Some libraries have no build for some platforms, which must cost only their own formats."""
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ImportError as error:
        cause = parts.why_missing((error.name or name).partition(".")[0])
        raise UnavailableError(f"It cannot be read: {cause}.") from error


def _decode(data: bytes, kind: str, encoding: str) -> str:
    """Unicode in any of its forms, or else the encoding that the file or the caller names.

    Nothing is guessed: a wrong guess would store wrong letters without a word. Valid UTF-8 counts
    before a label, which an editor does not change when it saves a file.
    """
    unicode, declared = json.detect_encoding(data), _declared(data, kind)
    # This one is written in ASCII, so it would pass for UTF-8.
    is_shifted = declared == "iso2022_jp" and data.isascii()
    for codec in filter(None, (declared if is_shifted else unicode, declared, encoding)):
        try:
            text = data.decode(codec).rstrip("\0\x1a")
        except (UnicodeDecodeError, LookupError):
            continue
        # A log may hold a stray NUL. Binary data holds many.
        if text.count("\0") <= 1 + len(text) // 1_000:
            return text
    if b"\0" in data:
        raise ValidationError("It holds binary data, not text.")
    raise ValidationError(
        "It is not UTF-8 or UTF-16. Save it as UTF-8, or name its encoding: --encoding cp1252."
    )


def _declared(data: bytes, kind: str) -> str:
    """A label means what it does to a browser, so Latin-1 has the euro sign."""
    if kind not in ("html", "xml"):
        return ""
    import webencodings

    label = _reader("html").declared_encoding(data) if kind == "html" else ""
    prolog = re.match(rb"""\s*<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.:-]+)""", data)
    label = label or (prolog[1].decode() if prolog else "")
    known = webencodings.lookup(label)
    name: str = known.codec_info.name if known else label
    # Whoever can read the label in ASCII is not looking at UTF-16.
    return "" if name.lower().startswith("utf") else {"gbk": "gb18030"}.get(name, name)
