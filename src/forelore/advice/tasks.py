"""The task that a session is working on."""

import re

from forelore.capture.dialogue.prose import telling_terms
from forelore.sessions.occasion import Occasion
from forelore.store.captured import exchanges

_READ = 1_000
_OPENING = r"(?:^\W*+|[.!?:;,\n] *+|\b(?:and|then) )(?:please |(?:can|could|would) you |let's )*+"
_FOR_WORDS = re.compile(
    r"(?i)^\W*+(?:wh(?:at|y|ere|ich|o)|when (?:does|is|do|was|did)|is|are|does|did|explain)\b"
    rf"|{_OPENING}(?:how (?:does|is|are|do we|come)|(?:walk|show|tell) me|help me understand"
    r"|explain (?:it|th|to me|wh|how)|i(?:'m)? (?:wonder|curious|don't understand))"
    r"|\b(?:don't|do not|without) (?:change|edit|touch)(?:ing)? anything"
)
_FOR_A_CHANGE = re.compile(
    rf"(?i){_OPENING}(?:fix|add|implement|make|change|update|remove|rename|refactor|write|switch)\b"
)


def is_question(prompt: str) -> bool:
    """Whether it asks for words, and for no change."""
    text = prompt[:_READ].replace("’", "'")
    return bool(_FOR_WORDS.search(text)) and not _FOR_A_CHANGE.search(text)


def task_of(now: Occasion) -> str:
    """Its latest prompt that has a subject, as captured. A reply such as "yes, do that" leaves the
    task as it was."""
    recent = exchanges.of_session(now.captured, now.journal.key, 3) if now.captured else []
    prompts = [now.event.prompt, *(one.prompt for one in reversed(recent))]
    return next((one for one in prompts if len(telling_terms(one)) > 1), "")
