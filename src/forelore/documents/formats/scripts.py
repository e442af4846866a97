"""Superscripts and subscripts in plain text, where `10` and a raised `6` must not become 106."""

import re

_LOWERED = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|ème|[oaºª]", re.IGNORECASE)
_SIMPLE = re.compile(r"[-−+]?\d+|[^\W\d]")


def raised(text: str, before: str, after: str = "") -> str:
    """`before` and `after` are the text on either side."""
    core = text.strip()
    is_ordinal = before[-1:].isdigit() and _ORDINAL.fullmatch(core)
    is_reference = core.lstrip("®™").startswith("[") and core.endswith("]")
    if is_ordinal or is_reference or core == "TM" or not re.search(r"[\w+−-]", core):
        return text
    return _marked("^", text, after)


def lowered(text: str, after: str = "") -> str:
    if not re.search(r"\w", text) or re.fullmatch(r"[0-9+−\s-]+", text):
        return text.translate(_LOWERED)
    return _marked("_", text, after)


def _marked(sign: str, text: str, after: str) -> str:
    core = text.strip()
    runs_on = after[:1].isalnum() and not text[-1].isspace()
    shown = core if _SIMPLE.fullmatch(core) and not runs_on else f"({core})"
    return text.replace(core, sign + shown, 1)
