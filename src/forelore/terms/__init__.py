"""Search terms. They are made here, not by a database, so that every engine ranks alike."""

import functools
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import apsw

from forelore.terms import languages
from forelore.terms.folding import INVISIBLE, fold, lowered

LONGEST = 64
_PASSAGE = 1_500

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being between
    both but by can can't cannot could couldn't did didn't do does doesn't doing don't during each
    for from had hadn't has hasn't have haven't having he her here hers herself him himself his how
    i if in into is isn't it its itself just me might more most much must my myself no nor not of
    off on once only or other our ours ourselves out over please same shall she should shouldn't
    so some such than that the their theirs them themselves then there these they this those through
    to too under until up us very was wasn't we were weren't what when where whether which while who
    whom whose why will with won't would wouldn't you your yours yourself""".split()  # noqa: SIM905
)

# Scripts that do not put spaces between words, or that glue particles to them.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
# Vowel signs and accents, which `\w` leaves out.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f"
    f"\u0670\u06d6-\u06ed\u0900-\u0963\u0966-\u0dff{INVISIBLE}"
)
_PART = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
# A syllable may be stored in parts, as macOS and half-width fonts do.
_SYLLABLE = "(?s).[\u1160-\u11ff\u3099\u309a\uff9e\uff9f]*"
# Compiled on first use: these ranges take longer than a hook can spare.
_CHUNK = (
    rf"(?P<unspaced>[{UNSPACED}]+)"
    rf"|{_PART}(?:(?:::|->|_+|[-./\\:@'’]){_PART})*(?:(?:\+\+|#)(?!\w))?"
)
# Not a part of an identifier, a path or an address, where "de" and "os" say nothing of a language.
_PLAIN_WORD = rf"(?<![\w./-])(?:[^\W\d_]|[{_MARKS}'])++(?![\w/-]|\.\w)"
_UNTOLD = frozenset(languages.LANGUAGES).difference(languages.OF_SCRIPT.values())
_SEPARATOR = re.compile(r"::|->|[-_./\\:@']+")
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$", re.IGNORECASE)
# Forms that a suffix stemmer cannot join.
_IRREGULAR = {
    form: forms.split()[0]
    for forms in """become became,begin began begun,break broke broken,bring brought,build built,
    buy bought,catch caught,child children,choose chose chosen,come came,draw drew drawn,
    drive drove driven,eat ate eaten,feel felt,find found,fly flew flown,forget forgot forgotten,
    freeze froze frozen,get got gotten,give gave given,go went gone goes,grow grew grown,hear heard,
    hide hid hidden,hold held,index indices,keep kept,know knew known,lead led,lose lost,make made,
    mean meant,meet met,pay paid,rebuild rebuilt,rewrite rewrote rewritten,run ran,say said,
    see saw seen,sell sold,send sent,show shown,sing sang sung,speak spoke spoken,spend spent,
    take took taken,teach taught,tell told,think thought,throw threw thrown,win won,
    write wrote written""".split(",")  # noqa: SIM905
    for form in forms.split()[1:]
}

Kind = Literal["word", "stop", "compound", "character", "pair"]


class Term(NamedTuple):
    """`compound` is a whole identifier or path, whose parts follow it as words."""

    text: str
    kind: Kind
    start: int
    end: int


def split(text: str) -> Iterator[Term]:
    """`getUserById` gives itself, `get`, `user`, `by` and `id`; CJK gives characters and pairs."""
    return iter(_recent(text)) if len(text) <= _PASSAGE else _split(text)


@functools.lru_cache(maxsize=128)
def _recent(text: str) -> tuple[Term, ...]:
    """A write or a search looks at the same few passages several times."""
    return tuple(_split(text))


def _split(text: str) -> Iterator[Term]:
    for match in re.finditer(_CHUNK, text):
        at, chunk = match.start(), match.group()
        if match.lastgroup:
            yield from _characters(chunk, at)
            continue
        for term, kind, start, end in _chunk_terms(chunk):
            yield Term(term, kind, at + start, at + end)


def content_terms(text: str) -> set[str]:
    return {term.text for term in split(text) if term.kind != "stop"}


def indexed(found: Iterable[Term], labels: str, stems: Sequence[str]) -> str:
    """What the store keeps of a passage: its terms, its labels' and its own stems, each once."""
    every = (*(term.text for term in (*found, *split(labels))), *stems)
    return " ".join(dict.fromkeys(every))


def languages_of(text: str) -> list[str]:
    """Nothing for English, and for a text that gives no sign."""
    return languages.identify(re.findall(_PLAIN_WORD, lowered(text)), STOP_WORDS)


def own_stems(text: str) -> list[str]:
    """Further terms for a text in a language that its script does not tell, such as German.

    A query is often too short to tell its language, so it tries them all: see `stems_of`.
    """
    if not (codes := set(languages_of(text)).difference(languages.OF_SCRIPT.values())):
        return []
    words = (text[term.start : term.end] for term in split(text) if term.kind == "word")
    return list(dict.fromkeys(one for word in words for one in stems_of(word, frozenset(codes))))


@functools.lru_cache(maxsize=20_000)
def stems_of(word: str, codes: frozenset[str] = _UNTOLD) -> tuple[str, ...]:
    """A word's stem in each such language of its script, marked with the language."""
    # In Turkish, a capital I is the dotless one.
    turkish, word = lowered(word.replace("I", "ı")), lowered(word)
    script = word and languages.script_of(word)
    return tuple(
        f"#{code}:{fold(languages.stem(turkish if code == 'tr' else word, code))[:LONGEST]}"
        for code in sorted(codes)
        if languages.LANGUAGES[code].script == script
    )


def _characters(run: str, at: int) -> Iterator[Term]:
    before = None
    for match in re.finditer(_SYLLABLE, run):
        start, end = match.span()
        yield Term(fold(match[0]), "character", at + start, at + end)
        if before is not None:
            yield Term(fold(run[before:end]), "pair", at + before, at + end)
        before = start


@functools.lru_cache(maxsize=20_000)
def _chunk_terms(chunk: str) -> tuple[Term, ...]:
    chunk = _CLITIC.sub("", chunk.replace("’", "'"))
    if chunk.lower() in STOP_WORDS:
        return (_word(chunk, 0),)
    parts, at = [], 0
    for piece in _SEPARATOR.split(chunk):
        at = chunk.index(piece, at)
        humps = list(_HUMP.finditer(piece)) if piece.isascii() and piece.isalnum() else []
        # A hash or a key has no words in it.
        if len(humps) < 2 or (len(humps) > 4 and len(piece) < 3 * len(humps)):
            parts.append(_word(piece, at))
        else:
            if piece != chunk:
                parts.append(_word(piece, at)._replace(kind="compound"))
            parts += [_word(hump.group(), at + hump.start()) for hump in humps]
        at += len(piece)
    if len(parts) > 1:
        parts.insert(0, _word(chunk, 0)._replace(kind="compound"))
    return tuple(part for part in parts if part.text)


def _word(word: str, at: int) -> Term:
    folded = fold(word)[:LONGEST]
    if folded in STOP_WORDS:
        # Capitals mark an acronym or a keyword: IT, US, WHERE.
        return Term(folded, "word" if word.isupper() and word[1:] else "stop", at, at + len(word))
    if folded.isascii() and folded.isalpha():
        folded = _stem(_IRREGULAR.get(folded, folded))
    elif folded and (code := languages.OF_SCRIPT.get(languages.script_of(folded))):
        folded = _stem_in_script(word, folded, code)
    return Term(folded, "word", at, at + len(word))


def _stem_in_script(word: str, folded: str, code: str) -> str:
    # Folding comes first, so that vowel signs and a Persian keyboard make no difference. But
    # Russian endings need their short i, and Arabic ones the letter that was folded to heh.
    spelled = lowered(word)[:LONGEST] if code == "ru" else re.sub("ه$", "ة", folded)
    return fold(languages.stem(spelled, code))


_STEMMING = threading.Lock()


def _stem(word: str) -> str:
    with _STEMMING:
        stems = _porter()(word.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None)
    return str(stems[0][2])


@functools.cache
def _porter() -> Callable[..., Any]:
    """SQLite's Porter stemmer, whose output its file format keeps stable."""
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def forms(text: str) -> list[tuple[str, ...]]:
    """For each of a filter's first words, the terms under which an index may have it."""
    return [
        (term.text, *(stems_of(text[term.start : term.end]) if term.kind == "word" else ()))
        for term in split(text)
        if term.kind != "stop"
    ][:32]
