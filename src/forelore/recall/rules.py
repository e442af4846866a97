"""Standing rules as text: each in the user's words, beside those that it may contradict."""

from collections.abc import Callable, Sequence

from forelore.access.place import NOW, Times
from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.memory.shared.folder import open_folder
from forelore.recall.budget import inline, outdating
from forelore.records import Memory
from forelore.store.captured.lessons import Rule, in_order
from forelore.text import day, shorten

RULES = "The user's standing rules:"
SHARED_RULES = "The project's shared rules:"
RULE_BYTES = 2_000
"""The room that the user's rules have in a hook's brief, and the shared ones too."""
_RIVALS = 2
_LONGEST = 400


def rule_line(rule: Rule) -> str:
    return inline(f'- ({day(rule.at)}) "{rule.text}"')


def with_rivals(rule: Rule, rules: Sequence[Rule]) -> list[Rule]:
    """It and those that it may contradict or be contradicted by, the last said first."""
    group, size = {rule.id}, 0
    while size < len(group):
        size = len(group)
        group |= {
            end for one in rules if group & {one.id, one.rival} for end in (one.id, one.rival)
        }
        group.discard("")
    return [one for one in rules if one.id in group]


def rule_lines(group: Sequence[Rule]) -> list[str]:
    latest, *earlier = group
    said = (
        inline(f'  Earlier, and may conflict: ({day(r.at)}) "{r.text}"') for r in earlier[:_RIVALS]
    )
    return [rule_line(latest), *said]


def rules_text(rules: Sequence[Rule], fits: Callable[[str], bool]) -> str:
    return rules_told(rules, fits)[0]


def rules_told(rules: Sequence[Rule], fits: Callable[[str], bool]) -> tuple[str, set[str]]:
    """Also the ids of those that fit. An earlier one never stands without the one that may
    overrule it."""
    lines, shown = [RULES], set[str]()

    def more(count: int) -> list[str]:
        return [f"And {count} more: forelore rules"] if count else []

    for rule in in_order(rules):
        if rule.id not in shown:
            group = with_rivals(rule, rules)
            longer = [*lines, *rule_lines(group)]
            if not fits("\n".join([*longer, *more(len(rules) - len(shown) - len(group))])):
                break
            lines, shown = longer, shown | {one.id for one in group}
    return "\n".join([*lines, *more(len(rules) - len(shown))]) if shown else "", shown


def shared_rule_line(rule: Memory) -> str:
    text = shorten(rule["content"], _LONGEST)
    rest = f" [{rule['id']}]" if text.endswith("…") else ""
    rest += f" [{said}]" if (said := outdating(rule)) else ""
    return inline(f'- ({day(rule["valid_from"])}) "{text}"{rest}')


def shared_rules_text(rules: Sequence[Memory], fits: Callable[[str], bool]) -> tuple[str, int]:
    """As many of the first as fit, and how many those are."""
    lines, text, shown = [SHARED_RULES], "", 0
    for count, rule in enumerate(rules, 1):
        lines.append(shared_rule_line(rule))
        more = [f"And {len(rules) - count} more: forelore share"] * (count < len(rules))
        if not fits(longer := "\n".join([*lines, *more])):
            break
        text, shown = longer, count
    return text, shown


def unshared(
    ctx: Context, project: Checkout | None, rules: list[Rule], times: Times = NOW
) -> list[Rule]:
    """Without those that a shared note stands for."""
    if not (project and rules):
        return rules
    with open_folder(ctx, project, times) as folder:
        return [
            rule
            for rule in rules
            if not (folder and (folder.stands_for(rule.id) or folder.stands_for(rule.memory)))
        ]
