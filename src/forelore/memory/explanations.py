"""Why two memories are in conflict, as a sentence for a person.

A link keeps its reason as it was worded for an agent, by whichever version wrote it, and anyone may
give a link a reason of their own.
"""

import re

from forelore.memory import disputes

_SAME_KEY = "Both were saved under the same subject"
_SENTENCES = {
    "": "They were marked as disagreeing.",
    "changes (.+?) to (.+)": r"The newer one changes “\1” to “\2”.",
    r"(\S+(?: \S+){0,7}) became (\S+(?: \S+){0,7})": r"The newer one changes “\1” to “\2”.",
    "says (.+) where the older one says (.+)": (
        r"The newer one says “\1” where the older one says “\2”."
    ),
    "says the same": "Both say the same, for different times.",
    "may report a change to it": "The newer one may report a change to the older one.",
    "has the same subject_key, in another scope": f"{_SAME_KEY}, and apply in different places.",
    "has the same subject_key, and .*": f"{_SAME_KEY}, and only one says which aspect it is about.",
    disputes.RESTATED: "The newer one was first said earlier, and said again after the other.",
    disputes.HANDED_ON: "An earlier version of one of them was in conflict with the other.",
    disputes.BROUGHT_BACK: "They are two versions of one memory, and one was brought back.",
    "was changed on two devices at once": "The same thing was changed on two devices at once.",
    "was in doubt on another device": "They were found to disagree on another device.",
}
_OF_THE_NEWER = re.compile(
    "(says|may say|reports a change|names someone else|puts the same|has the same|draws its) .*"
)


def of_conflict(reason: str) -> str:
    for pattern, sentence in _SENTENCES.items():
        if found := re.fullmatch(pattern, reason, re.DOTALL):
            return found.expand(sentence)
    if _OF_THE_NEWER.fullmatch(reason):
        return f"The newer one {reason}."
    return f"They were marked as disagreeing: “{reason}”"
