"""Reading one page of a repository into its parts."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from forelore.documents import formats
from forelore.documents.passages import Section, cut, storable
from forelore.errors import ValidationError
from forelore.git.files import MAX_BYTES
from forelore.guards import secrets
from forelore.knowledge import changelogs
from forelore.knowledge.passages import Kind, Part
from forelore.knowledge.statuses import Standing, standing_of

# What opens a subject though it is no heading to the format's reader.
_DEFINITION = re.compile(
    r"\.\. (?:\w+:)?(?:data|confval|option|envvar|setting|function|class|method|attribute)::(.+)"
    r"|<h[1-6]\b[^<>]{0,200}>((?s:.){1,300}?)</h[1-6]>"
)


class Page(NamedTuple):
    kind: Kind
    """What is named like a changelog may turn out to be a document."""
    parts: list[Part]
    standing: Standing = Standing()
    problem: str = ""
    """Why it has no parts."""


def read_page(path: str, kind: Kind, data: bytes, *, finely: bool = False) -> Page:
    """`finely` gives each definition, such as a setting in a long list, passages of its own."""
    if len(data) > MAX_BYTES:
        return Page(kind, [], problem=f"It has over {MAX_BYTES // 10**6} MB.")
    # One letter in an old encoding must not cost the page, and nothing is stored for good here.
    text = data.decode(json.detect_encoding(data), errors="replace").rstrip("\0\x1a")
    if text.count("\0") + text.count("\ufffd") > 10 + len(text) // 20:
        return Page(kind, [], problem="It is not UTF-8 or UTF-16 text.")
    try:
        if kind == "changelog":
            # A key may have empty lines, and the guard knows it only in one piece.
            text = secrets.redact(text) if "PRIVATE KEY" in text else text
            if (entries := changelogs.entries(path, storable(text))) is not None:
                return Page(kind, entries)
            kind = "document"
        parsed = formats.read_text(text, formats.format_of(path) or "text")
        passages = cut(_by_definition(parsed.sections) if finely else parsed.sections)
    except ValidationError as error:
        return Page(kind, [], problem=str(error))
    except Exception as error:  # noqa: BLE001
        # The parsers are other people's, and one odd page must not stop the index.
        return Page(kind, [], problem=f"It cannot be read ({type(error).__name__}).")
    title = parsed.title or PurePosixPath(path).stem
    parts = [Part(one.text, one.title(title), one.citation(path)) for one in passages]
    return Page(kind, parts, standing_of(text) if kind == "decision" else Standing())


def _by_definition(sections: Iterable[Section]) -> Iterator[Section]:
    for section in sections:
        own, start = section, 0
        for at, block in enumerate(section.blocks):
            if found := _DEFINITION.match(block):
                yield own._replace(blocks=section.blocks[start:at])
                name = " ".join(re.sub(r"</?\w[^<>]*>", "", found[1] or found[2]).split())
                own, start = section._replace(headings=(*section.headings, name[:120])), at
        yield own._replace(blocks=section.blocks[start:])
