"""The task that a session is working on."""

from forelore.capture.dialogue.prose import telling_terms
from forelore.sessions.occasion import Occasion
from forelore.store.captured import exchanges


def task_of(now: Occasion) -> str:
    """Its latest prompt that has a subject, as captured. A reply such as "yes, do that" leaves the
    task as it was."""
    recent = exchanges.of_session(now.captured, now.journal.key, 3) if now.captured else []
    return next((one.prompt for one in reversed(recent) if len(telling_terms(one.prompt)) > 1), "")
