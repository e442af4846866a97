"""Which of a repository's files are knowledge, by their paths."""

import re

from forelore.documents import formats
from forelore.documents.files import is_rules
from forelore.knowledge.passages import Kind

_DECISIONS = re.compile(
    r"(?:^|/)(?:adrs?|decisions?|(?:architecture[-_])?decision[-_](?:records?|log)"
    r"|architecture[-_]decisions|rfcs?|design|proposals)/"
    r"|(?:^|/)(?:adr[-_ ]?\d|architecture\.|design\.|decisions\.)",
    re.IGNORECASE,
)
_DOCS = re.compile(
    r"^[^/]+$|(?:^|/)(?:docs?|documentation|guides?|wiki|handbook|runbooks?)/"
    r"|(?:^|/)(?:readme|contributing|hacking|development)(?:\.\w+)?$",
    re.IGNORECASE,
)
_CHANGELOG = re.compile(
    r"(?:^|/)(?:change[-_]?log|changes|(?:\w+[-_])?release.?notes)(?:[-_.][^/]*)?$"
    r"|(?:^|/)(?:history|news|releases)(?:[-_.]v?\d[^/]*|\.\w+)?$"
    r"|(?:^|/)(?:release[-_]?notes|change(?:log|s)(?:\.d|s)?)/[^/]+$"
    r"|(?:^|/)releases?/[^/]*\d\.\d[^/]*$",
    re.IGNORECASE,
)
_NOT_KNOWLEDGE = re.compile(
    r"(?:^|/)(?:vendor(?:ed)?|third[-_]?party|node_modules|deps|fixtures?|testdata|tests?|testing"
    r"|__\w+__|examples?|announce|_build|issue_template|locales?|i18n|translations?)/"
    r"|(?:^|/)(?:licen[cs]e|copying|notice|authors|contributors|maintainers|code.of.conduct"
    r"|sponsors?|backers|credits|thanks|(?:pull_request_|issue_|adr[-_]|0+-|_)?template)"
    r"(?:[-_.][^/]*)?$|(?:^|/)readme[-_.](?!md|rst|txt|ado)[a-z]{2}(?:[-_]\w+)?\.\w+$",
    re.IGNORECASE,
)
# In a manual, these words open a subject: `docs/testing/plan.md`, `docs/license-keys.md`.
_SUBJECT = re.compile(
    r"(?<=/)(?:test(?:s|ing)/|(?:licen[cs]e|notice|credits|template|maintainers)[-_](?=[a-z]{3}))"
)
_MANUAL = re.compile(r"(?:^|/)(?:docs?|documentation|handbook|wiki)(?=/)")
_PROSE = re.compile(r"\.(?:md|markdown|mdx|rst|adoc)$|(?:^|/)readme(?:\.txt)?$", re.IGNORECASE)
_PLAIN_CHANGELOG = re.compile(
    r"(?:^|/)(?:(?:CHANGE_?LOG|Change[Ll]og|CHANGES|Changes|HISTORY|NEWS)"
    r"|(?i:(?:change[-_]?log|changes|history|news|release.?notes)\.(?:txt|rdoc)))$"
)
_OTHER_SUFFIXES = ("md", "markdown", "mdx", "mdc", "rst", "adoc", "txt", "rdoc", "mdown")


def kind_of(path: str) -> Kind | None:
    """What a file is to someone who works on the repository, if it is worth indexing."""
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    # Most files are code, and this spares them the patterns.
    if stem and suffix.lower() not in _OTHER_SUFFIXES:
        return None
    if is_named_like_clutter(path) and is_named_like_clutter(_without_subjects(path)):
        return None
    if is_rules(path):
        return "rules" if formats.format_of(path) == "markdown" else None
    if not _PROSE.search(path):
        return "changelog" if _PLAIN_CHANGELOG.search(path) else None
    if _DECISIONS.search(path):
        return "decision"
    return "changelog" if _CHANGELOG.search(path) else "document" if _DOCS.search(path) else None


def is_named_like_clutter(path: str) -> bool:
    return bool(_NOT_KNOWLEDGE.search(path))


def _without_subjects(path: str) -> str:
    manual = None if _DECISIONS.search(path) else _MANUAL.search(path)
    return path[: manual.end()] + _SUBJECT.sub("", path[manual.end() :]) if manual else path
