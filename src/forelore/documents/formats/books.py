"""EPUB: pages of HTML, in the order of the book's spine."""

import json
import posixpath
import re
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

from forelore.documents.formats import blocks, html
from forelore.documents.formats.packages import Package, attribute, named
from forelore.documents.passages import Parsed
from forelore.errors import ValidationError

# To an HTML parser `<title/>` opens an element, which then swallows the page.
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([\w:]++)(\s[^<>]*)?/>")


def read(data: bytes) -> Parsed:
    try:
        package = Package(data)
        listing = attribute(
            next(named(package.tree("META-INF/container.xml"), "rootfile")), "full-path"
        )
        book, folder = package.tree(listing), posixpath.dirname(listing)
        items = {attribute(one, "id"): one for one in named(book, "item")}
        spine = dict.fromkeys(attribute(one, "idref") for one in named(book, "itemref"))
        pages = [items[key] for key in spine if "ml" in attribute(items[key], "media-type")]
        names = [
            posixpath.normpath(posixpath.join(folder, unquote(one.get("href", ""))))
            for one in pages
        ]
        locks = (one for root in package.trees("META-INF/encryption.xml") for one in root.iter())
        if any(unquote(one.get("URI", "")) in names for one in locks):
            raise ValidationError("It is protected against copying (DRM).")
        texts = [_text(package.read(name)) for name in names]
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError, StopIteration) as error:
        raise ValidationError(f"It is damaged, or is not a .epub file ({error}).") from error
    parsed = blocks.outlined(block for text in texts for block in html.blocks_of(text))
    title = next((one.text for one in named(book, "title") if one.text), "")
    return parsed._replace(title=" ".join(title.split()) or parsed.title)


def _text(page: bytes) -> str:
    return _EMPTY_ELEMENT.sub(r"<\1\2></\1>", page.decode(json.detect_encoding(page)))
