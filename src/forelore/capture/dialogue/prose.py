"""An agent's answer as plain sentences, and the words that say what a text is about."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from forelore import terms

_FENCE = re.compile(r"\s*(```|~~~)")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[ \]\s+)?")
_COURTESY = (
    r"(?i)\W*(?:(?:you're|you are) (?:\w+ )?(?:welcome|right)|have a (?:good|great|nice)"
    r"|good (?:night|evening)|(?:i |my )?apolog|sorry|thank|(?:understood|got it|noted|sure|great"
    r"|perfect|ok|okay)\W*$|would you like|(?:do you )?want me to"
    r"|let me know|if you (?:want|like)|glad |happy to|anything else)"
)
_FAREWELL = (
    r"(?i)\b(?:thanks|thank you|thx|cheers|bye|good night|that's (?:all|it)|wrap (?:it )?up)\b"
)
_AMENDING = (
    r"(?i)\b(?:actually|instead|after all|second thoughts?|no longer|make (?:it|that)|revert|undo"
    r"|(?:bump|raise|lower|change|set|switch|reduce|increase) (?:it|that|this))\b"
)
_HEADING = re.compile(
    r"\s*(?:#{1,6}\s+(.*)|(?:\d{1,2}\.\s+)?\*{0,2}([^.!?*]{1,60}?)(?::\*{0,2}|\*\*:?))\s*"
)
_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\.)[.!?][\"')`*]{0,2}\s+(?=\S)|[。！？]"
)
_LONGEST_LINE = 4_000

# In talk about code these say nothing of its subject, however rare they are in a young store.
# They are written as `terms` stems them, so that a hook need not.
_EVERYDAY = frozenset(
    """actual ad add ahead alreadi alwai anoth anyth appli ask back bad behavior behaviour better
    break bug call case chang check code come commit complet confirm continu correct could creat
    current didnt doesnt done dont e.g edit els ensur error even everi everyth exactli exampl exist
    expect fail failur file find fine first fix follow function get give go good got great happen
    help i.e implement includ instead issu keep know last let like line ll look make mani mayb mean
    method move need never new next note now ok okai on pass perfect problem project proper properli
    put py quick re read realli remov repo result return right run sai see seem set show someth
    sound src start still stop sure take tell test thank thing think time tri try two understood
    updat us valu ve wai want well without work write wrong ye yeah yet""".split()  # noqa: SIM905
)


_ONWARD = {"left", "carri", "proce", "resum", "morn", "hello", "hi"}
_MERE_HEADINGS = {"", "summary", "changes", "result", "overview"}


class Sentence(NamedTuple):
    text: str
    heading: str = ""
    """Of the list that it is an item of, or that its paragraph follows at once."""
    line: int = 0


def sentences(text: str) -> Iterator[Sentence]:
    """Without code blocks, tables, headings and the marks of lists and emphasis."""
    heading, fence, is_first = "", "", False
    for number, line in enumerate(text.splitlines()):
        if marker := _FENCE.match(line):
            fence = "" if marker[1] == fence else fence or marker[1]
        elif fence or not line.strip(" \t-=_*") or line.lstrip().startswith(("|", "[…]")):
            continue
        elif len(line) < 100 and (title := _HEADING.fullmatch(line)):
            heading, is_first = (title[1] or title[2]).strip("*: "), True
        else:
            item = _ITEM.match(line)
            heading, is_first = heading if item or is_first else "", False
            body = line[item.end() if item else 0 :][:_LONGEST_LINE].replace("**", "").strip()
            cuts = [0, *(end.end() for end in _END.finditer(body)), len(body)]
            parts = (body[start:stop].strip() for start, stop in pairwise(cuts))
            yield from (Sentence(part, heading, number) for part in parts if part)


def telling_terms(text: str) -> set[str]:
    found = terms.split(text)
    return {one.text for one in found if one.kind not in ("stop", "character")} - _EVERYDAY


def is_small_talk(text: str) -> bool:
    """Replies such as "yes" or "go on" mean nothing without the conversation."""
    words = text.split()
    return len(words) < 3 and all(word.strip(".,!?").isalpha() for word in words) and text.isascii()


def has_subject(prompt: str) -> bool:
    """One such as "continue where we left off" has none."""
    return bool(telling_terms(prompt) - _ONWARD)


def is_farewell(prompt: str) -> bool:
    return (
        len(prompt) < 80 and bool(re.search(_FAREWELL, prompt)) and len(telling_terms(prompt)) < 3
    )


def is_courtesy(sentence: str) -> bool:
    return len(sentence) < 160 and bool(re.match(_COURTESY, sentence.replace("’", "'")))


def amends(prompt: str) -> bool:
    """Whether it changes something that it does not name again."""
    return bool(re.search(_AMENDING, prompt[:400]))


def running(found: Iterable[Sentence]) -> list[str]:
    """As running text, in which an item still has its heading and an end."""
    texts, heading = [], ""
    for one in found:
        if not is_courtesy(one.text):
            text = one.text.replace("[x] ", "Done: ", 1)
            is_new = one.heading != heading and one.heading.lower() not in _MERE_HEADINGS
            label = f"{one.heading}: " if is_new else ""
            texts.append(f"{label}{text}{'.' * (text[-1].isalnum() or text[-1] == '`')}")
            heading = one.heading
    return texts


def without(text: str, parts: Iterable[str]) -> str:
    for part in parts:
        text = text.replace(part, " ")
    return text.strip()
