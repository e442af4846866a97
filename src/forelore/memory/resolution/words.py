"""Splitting a sentence into classed words."""

import functools
import re
import tomllib
import unicodedata
from collections import Counter
from importlib import resources
from typing import NamedTuple

UNITS = frozenset({"duration", "size", "share", "money"})
UNKNOWN = "unknown"

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_CJK}]"
_TOKEN = re.compile(
    rf"`[^`]+`|[{_CJK}]+|\b(?:[ldns]|dell|qu)'(?=\w{{2}})"
    r"|(?<![\w.])-?\d+(?:[.,:/-]\d+)*(?=(?:ms|s|m|h|d|k|[kmgt]i?b|px|am|"
    rf"pm)?(?![^\W{_CJK}]|[-./]\w))"
    rf"|(?:--?|[#@./~]+)?{_LETTER}+(?:(?:://|::|"
    rf"[-./@:'])?{_LETTER}+)*+[+#/]*|[^\s.,!\"'“”‘’()\[\]。，、]",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"-?v?\d+(?:[.,:/-]\d+)*")
_NOTHING: frozenset[str] = frozenset()


class Lexicon(NamedTuple):
    name: str
    classes: dict[str, frozenset[str]]
    """Word -> the classes it is in. `words.toml` describes them."""
    opposites: dict[str, str]
    """Word -> the word that it negates."""
    phrases: dict[str, str]
    """Runs of words that are read as something simpler."""


class Word(NamedTuple):
    text: str
    key: str
    """What it is compared by."""
    classes: frozenset[str]

    def among(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)


def language_of(*texts: str) -> str:
    signs = sum(map(_language_signs, texts), Counter[str]())
    if signs["kana"] or signs["han"]:
        return "ja" if signs["kana"] else "zh"
    best = max(lexicons(), key=lambda name: (signs[name], name == "en"))
    return UNKNOWN if signs["foreign"] and signs[best] * 5 < signs["words"] else best


def split(sentence: str, language: str) -> list[Word]:
    lexicon = lexicons().get(language) or lexicons()["en"]
    text = unicodedata.normalize("NFKC", sentence).replace("’", "'")
    text = _phrases(lexicon.name).sub(lambda found: lexicon.phrases[found[0].lower()], text)
    if language == "en":
        text = re.sub(r"'s\b", "", re.sub(r"n't\b", " not", text).replace("'ve ", " have "))
    tokens = [part for token in _TOKEN.findall(text) for part in _segments(token, lexicon)]
    words = []
    for index, token in enumerate(tokens):
        if positive := lexicon.opposites.get(token.lower()):
            words.append(Word(token, "not", frozenset({"negation", "opposite"})))
        words.append(_word(positive or token, lexicon, first=index == 0))
    return words


@functools.cache
def lexicons() -> dict[str, Lexicon]:
    text = resources.files(__package__).joinpath("words.toml").read_text(encoding="utf-8")
    tables = tomllib.loads(text)
    common = tables.pop("common")
    return {name: _lexicon(name, table, common) for name, table in tables.items()}


def stem(word: str, language: str) -> str:
    """Crude, but the same for the forms of a word that one note and the next may use."""
    if not word.isalpha():
        return word
    if language != "en":
        return word.removesuffix("s") if len(word) > 3 else word
    for suffix, ending in (("ies", "y"), ("ied", "y"), ("ing", ""), ("ed", ""), ("s", "")):
        if (
            word.endswith(suffix)
            and len(word) > len(suffix) + 1
            and not word.endswith(("ss", "eed"))
        ):
            word = word.removesuffix(suffix) + ending
            break
    word = word.removesuffix("e") if len(word) > 2 else word
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


@functools.lru_cache(maxsize=1024)
def _language_signs(text: str) -> Counter[str]:
    """How many of its words each lexicon knows, and which scripts it has."""
    tokens = [token for token in _TOKEN.findall(text.lower()) if token[0].isalpha()]
    signs = Counter(
        name for name, known in lexicons().items() for t in tokens if t in known.classes
    )
    signs.update(
        words=len(tokens),
        foreign=not all(map(str.isascii, tokens)),
        kana=bool(re.search("[\u3040-\u30ff]", text)),
        han=bool(re.search(f"[{_CJK}]", text)),
    )
    return signs


@functools.cache
def _phrases(language: str) -> re.Pattern[str]:
    phrases = sorted(lexicons()[language].phrases, key=len, reverse=True)
    edge = "" if language in ("zh", "ja") else r"\b"
    return re.compile(f"{edge}(?:{'|'.join(map(re.escape, phrases)) or '(?!)'}){edge}", re.I)


@functools.cache
def _known_runs(language: str) -> re.Pattern[str]:
    lexicon = lexicons()[language]
    known = sorted({*lexicon.classes, *lexicon.opposites, *lexicon.opposites.values()}, key=len)
    return re.compile("|".join([*map(re.escape, reversed(known)), "[\u30a0-\u30ff]+", "."]))


def _segments(token: str, lexicon: Lexicon) -> list[str]:
    """Chinese and Japanese have no spaces: take the known words, and the rest by character."""
    return _known_runs(lexicon.name).findall(token) if re.match(f"[{_CJK}]", token) else [token]


def _word(token: str, lexicon: Lexicon, *, first: bool) -> Word:
    lowered = token.lower().strip("`")
    if _NUMBER.fullmatch(lowered):
        return Word(token, re.sub(r",(?=\d{3}\b)", "", lowered), frozenset({"number"}))
    root = stem(lowered, lexicon.name)
    classes = lexicon.classes.get(lowered, _NOTHING) | lexicon.classes.get(f"{root}*", _NOTHING)
    coded = token[0] == "`" or (
        bool(re.search(r"[\d_./:@#+]|^-|[a-z][A-Z]", token)) and len(token) > 1
    )
    # German capitalises every noun, and any language the first word.
    capital = token[0].isupper() and (token.isupper() or not (first or lexicon.name == "de"))
    plain = classes & {"calendar", "place", "negation", *UNITS} or (classes and token.isupper())
    if coded or (capital and not plain and len(token) > 1):
        return Word(token, lowered if coded or token.isupper() else root, frozenset({"name"}))
    if lexicon.name == "en" and not classes and re.fullmatch(r"\w{2,}[^e]ed", lowered):
        classes = frozenset({"verb"})
    return Word(token, root, classes)


def _lexicon(name: str, table: dict[str, str], common: dict[str, str]) -> Lexicon:
    pairs = {
        key: dict(pair.strip().split(">") for pair in table.pop(key, "").split(",") if ">" in pair)
        for key in ("opposites", "phrases")
    }
    classes: dict[str, set[str]] = {}
    for kind, words in (*common.items(), *table.items()):
        for word in words.split():
            # A star stands for every form with the same stem.
            key = f"{stem(word[:-1], name)}*" if word.endswith("*") else word
            classes.setdefault(key, set()).add(kind)
    frozen = {word: frozenset(kinds) for word, kinds in classes.items()}
    return Lexicon(name, frozen, pairs["opposites"], pairs["phrases"])
