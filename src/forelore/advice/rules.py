"""A standing rule, said again at the action that it concerns."""

import math
from collections.abc import Iterator

from forelore.access.standpoint import File
from forelore.adapters.event import ToolUse
from forelore.advice.offers import Offer, quoted_ids
from forelore.capture.dialogue.topics import concern
from forelore.capture.mutes import COMMAND
from forelore.capture.recorder import MOST_RULES
from forelore.memory.shared.folder import open_folder
from forelore.recall.rules import rule_lines, shared_rule_line, unshared, with_rivals
from forelore.sessions.occasion import Occasion
from forelore.store.captured.lessons import Rule

_HEADING = "The user's standing rule on this:"
_SHARED_HEADING = "The project's shared rule on this:"
_AT_ONCE = 2


def concerned(now: Occasion, rules: list[Rule], use: ToolUse, files: list[File]) -> list[Offer]:
    """Once in a session, and in each turn that seems to break it."""
    journal, turn = now.journal, now.journal.turn_began or 0.0
    edited = [path for checkout, path in files if path in journal.turn_edits(checkout.root)]
    edited = edited if use.edited or use.command else []
    if not (use.command or edited):
        return []
    place, found = edited[0] if edited else COMMAND, list[tuple[bool, Offer]]()
    told = journal.told("rule")
    for ids, text, at, lines, heading in _standing(now, rules, edited):
        how = concern(text, command=use.command, paths=edited, written=use.written)
        name = f"{ids[0]} {turn}" if how == "breaks" else ids[0]
        # One that was just said brings nothing up.
        if (how == "breaks" or (how and at < turn)) and name not in told:
            deed = "edit" if edited else "command"
            why = f"The {deed} {'seems to break' if how == 'breaks' else 'concerns'} this rule."
            offer = Offer("rule", ids[:1], lines, 1, [("rule", name)], heading)
            found.append((how != "breaks", offer._replace(place=place, why=why, quotes=ids)))
    return [offer for _, offer in sorted(found, key=lambda pair: pair[0])[:_AT_ONCE]]


def _standing(
    now: Occasion, rules: list[Rule], edited: list[str]
) -> Iterator[tuple[list[str], str, float, str, str]]:
    """Each one's id, with those that are said beside it, its text and time, and how it is said."""
    rules = unshared(now.ctx, now.standpoint.project, rules)
    for rule in rules[:MOST_RULES]:
        # One that may have been overruled is said only beside the one that may overrule it.
        if (group := with_rivals(rule, rules))[0] == rule:
            yield (
                [one.id for one in group],
                rule.text,
                rule.at,
                "\n".join(rule_lines(group)),
                _HEADING,
            )
    if not (project := now.standpoint.project):
        return
    with open_folder(now.ctx, project) as folder:
        wide, placed = (folder.rules(), folder.rules_on(edited)) if folder else ([], [])
    for one in wide[:MOST_RULES]:
        yield (
            quoted_ids(one),
            one["content"],
            one["valid_from"],
            shared_rule_line(one),
            _SHARED_HEADING,
        )
    # It is said with its file, and again only if the edit seems to break it.
    told = now.journal.told("memory") if placed else set()
    for one in (rule for rule, _ in placed if rule["id"] in told):
        yield quoted_ids(one), one["content"], math.inf, shared_rule_line(one), _SHARED_HEADING
