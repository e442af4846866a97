"""What an answer leaves open, and which open threads it reports as done."""

import re
from collections.abc import Collection, Iterator

from forelore import terms
from forelore.capture.dialogue.prose import Sentence, running, sentences, telling_terms
from forelore.text import shorten

MOST = 5
_LONGEST = 240

_LIST = (
    r"(?:what(?:'s| is) )?(?:next(?: steps?| up)?|remaining(?: \w+){0,2}|still (?:\w+ ?){1,2}|left"
    r"|to.?dos?|(?:open|pending|outstanding|known|unresolved) (?:\w+ )?(?:items|tasks|issues|work"
    r"|questions|problems|threads)|open|pending|outstanding|follow.?ups?|left to do|blockers?"
    r"|blocked|not (?:yet )?(?:done|covered|implemented)(?: yet)?)"
)
_HEADING = (
    rf"\W*(?:(?:the|my|recommended|suggested|immediate|here(?:'s| is| are)) )*{_LIST}"
    r"(?: (?:for|to|in|before|are|is)\b.*| \(.*)?\W*"
)
_UNDONE = (
    r"\bstill (?:fails?|failing|broken|red|flaky|crash\w+|errors?|throws?|hangs?|times? out|needs?"
    r"|ha(?:s|ve) to|missing|open|pending|outstanding|un[a-z]+ed|to (?:do|be)|left"
    r"|do(?:es)?(?:n't| not))\b"
    r"|\b(?:is|are|remains?) (?:currently |now )?(?:failing|unresolved|unimplemented|untested"
    r"|blocked|unfinished|outstanding)\b|\bremains? (?:to be|broken|open)\b|\bleft to do\b"
    r"|\byet to\b|\bnot yet \w+ed\b|\bhaven't yet\b"
    r"|\b(?:is|are|has|have|did)(?:n't| not)\b[^.;,]{1,80}\byet\b"
    r"|\b(?:i|we) (?:could(?:n't| not)|(?:was|were)(?:n't| not) able to|(?:was|were) unable to)"
    r" (?:fix|finish|get|resolve|complete|reproduce)\b"
    r"|\b(?:i|we) (?:did|have)(?:n't| not) (?:get to|finish|implement)"
    r"|\b(?:the|one) (?:\w+ )?(?:next steps?|remaining \w+) (?:is|are|will be)\b"
    r"|\bwhat(?:'s| is) left is\b|\bnext steps? (?:will|includes?|involves?|would be)\b"
    r"|\bha(?:s|ve)(?:n't| not) been (?:implemented|done|tested|run|migrated|ported|wired|started)"
    r"|\b(?:is|are) (?:deferred|postponed|stubbed|only a stub)\b|\bfor a follow.?up\b"
    rf"|^(?:blocked (?:on|by)|next,(?! (?:the|an?|it|this|that|each|they)\b)"
    rf"|next (?:i|we)(?:'ll| will| need| should)|{_LIST}:) ?\S"
)
_NO_THREAD = (
    r"\?\W*$|\b(?:(?<!decide )(?<!check )(?:if|whether)|unless|why|what remains"
    r"|in case|let me know|no longer|nothing|none|previously)\b"
    r"|\b(?:was|were) still\b|\b(?:i|you) (?:can|could|may|might) (?!not)"
    r"|\[private|\boptional|✅|\[x\]|^n/a"
    r"|\bfail(?:s|ing)? (?:fast|closed|safe|loudly|gracefully)|\bas (?:expected|intended|designed)"
    r"|\bno \w+(?: \w+)? (?:is|are|remains?)\b"
)
_DONE = (
    r"\b(?:pass(?:es|ing)?|green|fixed|done|resolved|finished|complete|works|in place|no longer)\b"
    r"|^(?:(?:i|we)(?:'ve| have)? )?(?:also |now )?(?:\w+ed|wrote|written|made|ran|built|set|put)\b"
    r"|\b(?:is|are|ha(?:s|ve) been) (?:now )?\w+ed\b"
)
_NOT_DONE = r"\b(?:not|never|will|would|should|once|until|when|if|needs?|except)\b|n't\b|'ll\b|\?"
_WORDING = frozenset({"step", "remain", "todo", "left", "open", "pend", "broken", "abl", "unabl"})


def left_open(answer: str, most: int = MOST) -> list[str]:
    """Each is a clause of the answer, so that each can be closed by itself."""
    found = (clause for sentence, clause in _clauses(answer) if _is_open(sentence, clause))
    named = (shorten(clause, _LONGEST) for clause in found if _subject(clause))
    return list(dict.fromkeys(named))[:most]


def listed_as_open(summary: str) -> list[str]:
    """Only those under a heading that says so."""
    listed = {one.text for one in sentences(summary) if re.fullmatch(_HEADING, one.heading.lower())}
    return [one for one in left_open(summary, 100) if one in listed][:MOST]


def without_open(answer: str) -> list[str]:
    """Its other sentences. "The tests still fail" names too little for a thread, and so stays."""

    def is_thread(one: Sentence) -> bool:
        return all(_is_open(one, part) and _subject(part) for part in _split(one))

    return running(one for one in sentences(answer) if not is_thread(one))


class Report:
    """What an answer says is done."""

    def __init__(self, answer: str, edited: Collection[str] = ()) -> None:
        self._edited = edited
        self._done = [
            terms.content_terms(clause)
            for sentence, clause in _clauses(answer)
            if re.search(_DONE, clause.lower())
            and not (re.search(_NOT_DONE, clause.lower()) or _is_open(sentence, clause))
        ]

    def settles(self, thread: str) -> bool:
        """Only by naming nearly all that the thread names, or half beside the file that it did."""
        subject = _subject(thread) if self._done else set()
        files = [path for path in self._edited if path.rpartition("/")[2] in thread]
        rest = subject - telling_terms(" ".join(files))
        share = 0.5 if files else 0.75
        return bool(subject) and any(len(rest & done) >= share * len(rest) for done in self._done)


def is_among(thread: str, others: list[str]) -> bool:
    return any(_subject(thread) == _subject(other) for other in others)


def _clauses(answer: str) -> Iterator[tuple[Sentence, str]]:
    listed = -1
    for sentence in sentences(answer.replace("’", "'")):
        # An item's later sentences explain its first.
        own = sentence._replace(heading="") if sentence.line == listed else sentence
        listed = sentence.line
        yield from ((own, clause) for clause in _split(sentence))


def _split(sentence: Sentence) -> list[str]:
    return sentence.text.split("; ") if not sentence.heading else [sentence.text]


def _is_open(sentence: Sentence, clause: str) -> bool:
    said = clause.lower()
    stated = re.fullmatch(_HEADING, sentence.heading.lower()) or re.search(_UNDONE, said)
    return bool(stated) and not said.endswith(":") and not re.search(_NO_THREAD, said)


def _subject(thread: str) -> set[str]:
    return telling_terms(thread) - _WORDING
