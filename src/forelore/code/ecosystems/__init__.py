"""How each family of languages finds what a file imports. `base.Ecosystem` is their interface."""

import importlib

from forelore.code.ecosystems.base import Ecosystem

_CLASSES = {
    "python": "Python",
    "js": "JavaScript",
    "go": "Go",
    "rust": "Rust",
    "java": "Java",
    "csharp": "CSharp",
    "c": "C",
    "sql": "Sql",
    "terraform": "Terraform",
}


def of(family: str) -> type[Ecosystem]:
    """A request most often needs one, so each is loaded on first use."""
    if family not in _CLASSES:
        return Ecosystem
    name = _CLASSES[family]
    found: type[Ecosystem] = getattr(importlib.import_module(f"{__name__}.{name.lower()}"), name)
    return found
