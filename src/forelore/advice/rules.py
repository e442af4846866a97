"""A standing rule, said again at the action that it concerns."""

from forelore.access.standpoint import File
from forelore.adapters.event import ToolUse
from forelore.advice.offers import Offer
from forelore.capture.dialogue.topics import concern
from forelore.capture.recorder import MOST_RULES
from forelore.recall.rules import rule_lines, with_rivals
from forelore.sessions.occasion import Occasion
from forelore.store.captured.lessons import Rule

_HEADING = "The user's standing rule on this:"
_AT_ONCE = 2


def concerned(now: Occasion, rules: list[Rule], use: ToolUse, files: list[File]) -> list[Offer]:
    """Once in a session, and in each turn that seems to break it."""
    journal, turn = now.journal, now.journal.turn_began or 0.0
    edited = [path for checkout, path in files if path in journal.turn_edits(checkout.root)]
    edited = edited if use.edited or use.command else []
    if not (use.command or edited):
        return []
    found: dict[str, tuple[bool, list[Rule]]] = {}
    for rule in rules[:MOST_RULES]:
        how = concern(rule.text, command=use.command, paths=edited, written=use.written)
        # One that may have been overruled brings nothing up, and nor does one that was just said.
        is_due = how == "breaks" or (how and rule.at < turn)
        if is_due and (group := with_rivals(rule, rules))[0] == rule:
            found[f"{rule.id} {turn}" if how == "breaks" else rule.id] = how != "breaks", group
    told = journal.told("rule")
    new = sorted((name for name in found if name not in told), key=lambda name: found[name][0])
    groups = ((name, found[name][1]) for name in new[:_AT_ONCE])
    return [
        Offer("rule", [group[0].id], "\n".join(rule_lines(group)), 1, [("rule", name)], _HEADING)
        for name, group in groups
    ]
