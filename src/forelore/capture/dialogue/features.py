"""What the model of standing rules sees of a sentence, as named features."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forelore.capture.dialogue.orders import CUES, GRAMMAR, KINDS, SPELLINGS
from forelore.capture.dialogue.phrases import Phrase, words

_TOKEN = Phrase(r"""`[^`]*`|"[^"]*"|“[^“”]*”|[@.]?\w(?:[\w'./-]*\w)?(?:\(\))?|[,:;?!()]|[-–—]+""")
_BREAKS = words(", : ; - ( ) but so and")
_OPENERS = words("TALK ANGER please also just now and but so oh btw fyi actually then , : ! -")
_VERBS = words("CRAFT MANNER TASK VERB ACT")
_OPEN_KINDS = _VERBS | words("PROGRAM WORK TOOL STYLE NORM PROJECT TIME FAULT")
_SUBJECTS = words("i we you it the THIS EACH ASK MUST BE no don't never always when if can let's")
_TELLING = words("""PROGRAM WORK TOOL STYLE NORM CRAFT ACT EACH MUST WAS HEDGE REPORT THIS NUMBER
    PATH TIME FAULT SPOT HOME we you new ?""")
# After these, an order is more likely part of a task.
_SPECIFYING = words("PROGRAM ACT MUST ^TASK ?")
_NOUNS = _OPEN_KINDS | words("WORD NAME PATH QUOTE")


class Reading(NamedTuple):
    words: list[str]
    shapes: list[str]
    """A word of grammar, or the kind and ending of any other word."""
    clauses: list[list[str]]
    """The shapes of each clause, without the words that only open it."""
    cues: set[str]

    @property
    def mood(self) -> str:
        return _mood(self.clauses[0]) if self.clauses else "none"


def read(sentence: str) -> Reading:
    text = sentence.replace("’", "'")
    said = " ".join(map(_word, _TOKEN.pattern.findall(text))).replace("do not ", "don't ").split()
    shapes = [_shape(word) for word in said]
    runs = (" ".join(said[at : at + n]) for at in range(len(said)) for n in (1, 2, 3, 4))
    cues = {cue for run in runs for cue in CUES.get(run, ())}
    parts = (part for cut, part in itertools.groupby(shapes, _BREAKS.__contains__) if not cut)
    clauses = (list(itertools.dropwhile(_OPENERS.__contains__, part)) for part in parts)
    return Reading(said, shapes, [clause for clause in clauses if clause], cues)


def _word(token: str) -> str:
    """Names, paths and numbers differ from project to project, so only their form is kept."""
    low = token.lower()
    if low in KINDS or low in SPELLINGS:
        return SPELLINGS.get(low, low)
    if token[0] in '`"“':
        return "QUOTE"
    if token[0] in "-–—":
        return "-"
    if token[0].isdigit():
        return "NUMBER"
    if token[0] == "@" or "/" in token or "." in token:
        return "PATH"
    mixed = not (token.isupper() or token[1:] == low[1:])
    return "NAME" if mixed or "_" in token or token.endswith("()") else low


def _shape(word: str) -> str:
    if word in GRAMMAR or word.isupper():
        return word
    if word in KINDS:
        return KINDS[word]
    for ending, tails in (("s", ("",)), ("ing", ("", "e")), ("ed", ("", "e")), ("ly", ())):
        if word.endswith(ending) and len(word) > 3 and not word.endswith("ss"):
            stem = word.removesuffix(ending)
            forms = [*(stem + tail for tail in tails), stem[:-1], stem[:-2] + "y"]
            kinds = (KINDS[form] for form in forms if KINDS.get(form) in _OPEN_KINDS)
            return f"{next(kinds, 'WORD')}+{ending}"
    return "WORD"


def _mood(clause: list[str]) -> str:
    """How a clause opens: with a verb, a pronoun, a plural or a bare noun."""
    if clause[0] in _VERBS or clause[0] in _SUBJECTS:
        return clause[0]
    return "plural" if any(shape.endswith("+s") for shape in clause[:2]) else "noun"


def features(prompt: Sequence[Reading]) -> Iterator[set[str]]:
    """For each sentence of a prompt, its own features and those of its setting."""
    size = sum(len(sentence.words) for sentence in prompt).bit_length()
    signs = [{"edge"}, *map(_signs, prompt), {"edge"}]
    earlier: set[str] = set()
    for this, before, own, after in zip(prompt, signs, signs[1:], signs[2:], strict=False):
        found = {"bias", f"sentences:{len(prompt).bit_length()}", *_wording(this), *_grammar(this)}
        for extent in (f"size:{size}", f"length:{len(this.words).bit_length()}"):
            found.update((extent, f"{extent} {this.mood}"))
        found.update(f"sign:{a} {b}" for a, b in itertools.combinations(sorted(own), 2))
        places = {"sign": own, "before": before, "after": after, "earlier": earlier}
        yield found | {f"{place}:{sign}" for place, there in places.items() for sign in there}
        earlier |= own & _SPECIFYING


def damping(found: set[str]) -> float:
    """Without it, the many weak features of a long sentence would add up to a verdict."""
    return 10 / math.sqrt(len(found))


def _wording(this: Reading) -> Iterator[str]:
    yield from (f"word:{word}" for word in this.words)
    yield from (f"word:{a} {b}" for a, b in itertools.pairwise(["^", *this.words, "$"]))


def _grammar(this: Reading) -> Iterator[str]:
    coarse = [_coarse(shape) for shape in this.shapes]
    yield from (
        f"form:{' '.join(coarse[at : at + n])}" for n in (2, 3) for at in range(len(coarse))
    )
    for clause in this.clauses:
        yield from (f"opens:{' '.join(clause[:n])}" for n in (1, 2))
        yield f"opens:{' '.join(map(_coarse, clause[:3]))}"


def _coarse(shape: str) -> str:
    kind, plus, ending = shape.partition("+")
    if kind in _VERBS and not plus:
        return "V"
    return f"N{plus}{ending}" if kind in _NOUNS else shape


def _signs(this: Reading) -> set[str]:
    """The few broad traits, which also count in pairs and for the neighbours."""
    kinds = {shape.partition("+")[0] for shape in this.shapes}
    signs = this.cues | (kinds & _TELLING) | {f"^{_mood(clause)}" for clause in this.clauses}
    if kinds.isdisjoint(("the", "THIS", "it")):
        signs.add("generic")
    return signs
