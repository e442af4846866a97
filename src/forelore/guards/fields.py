"""The checks on free text that is stored beside memories: reasons, titles and handoffs."""

from forelore.errors import ValidationError
from forelore.guards import injection, secrets
from forelore.text import MAX_REASON, check_text


def storable(field: str, value: object, limit: int = MAX_REASON, *, required: bool = False) -> str:
    return secrets.screen(field, check_text(field, value, limit, required=required))


def promptable(field: str, value: object, limit: int, *, required: bool = False) -> str:
    """For text that reaches prompts and has no review to wait in."""
    text = storable(field, value, limit, required=required)
    if why := injection.objection(text):
        raise ValidationError(f"{field} {why}, so nothing was stored. Reword it as plain fact.")
    return text
