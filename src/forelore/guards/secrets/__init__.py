"""Keeping credentials out of the store.

Every rule needs a known format or a telling context. Randomness alone is never enough, since
commit ids, UUIDs and hashes are things that a project should remember.

Time is linear in the text: a rule either looks a fixed distance ahead, or moves past all that it
has read. Hooks check paths with it, so a pattern is compiled only once the text hints at it.
"""

from typing import Any

from forelore.errors import ValidationError
from forelore.guards.secrets import columns, formats, names, positions
from forelore.guards.secrets.values import Finding

REDACTED = "[REDACTED]"


def find(text: str) -> list[Finding]:
    if len(text) < 8:
        return []
    lowered = text.lower()
    found = [*formats.find(text), *positions.find(text, lowered), *names.find(text, lowered)]
    found += columns.find(text, lowered)
    return sorted(found, key=lambda finding: (finding.start, -finding.end))


def redact(text: str, *, keep_lines: bool = False) -> str:
    """With `keep_lines`, what follows a credential of several lines stays on its own line."""
    parts, position = [], 0
    for finding in find(text):
        if finding.start >= position:
            parts += [text[position : finding.start], REDACTED]
        if keep_lines:
            parts.append("\n" * text.count("\n", max(position, finding.start), finding.end))
        position = max(position, finding.end)
    return "".join([*parts, text[position:]])


def screen(field: str, text: str, *, redacting: bool = False) -> str:
    """The text if it holds no credential. The error never repeats the credential."""
    if redacting:
        return redact(text)
    if found := find(text):
        raise ValidationError(
            f"{field} holds what looks like {found[0].kind} at character {found[0].start + 1}, so "
            "nothing was stored. Say where the secret is kept instead, or ask to redact secrets."
        )
    return text


def screen_json(field: str, value: Any, *, redacting: bool = False, name: str = "") -> Any:
    """Like `screen`, for nested values; `{"password": ...}` counts as an assignment."""
    if isinstance(value, dict):
        label = value.get("name") or value.get("key") or name
        return {
            screen(field, key, redacting=redacting): screen_json(
                field, item, redacting=redacting, name=str(label) if key == "value" else key
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [screen_json(field, item, redacting=redacting, name=name) for item in value]
    if not isinstance(value, str):
        return value
    value = screen(field, value, redacting=redacting)
    if not name:
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    assignment = f'{name}="{escaped}"'
    return value if screen(field, assignment, redacting=redacting) == assignment else REDACTED
