"""The libraries that have no build for some platforms, and what is lost without each."""

import sys
from importlib.util import find_spec

_PARTS = {
    "onnxruntime": ("onnxruntime", "There is no local model: search is by text or an endpoint."),
    "toktok": ("toktok-rs", "A budget counts bytes, so it is kept but holds about a quarter."),
    "anydoc": ("firecrawl-anydoc", "Office documents and RTF cannot be imported."),
    "tree_sitter": ("tree-sitter", "No code is parsed, so there is no graph and no test intent."),
}
"""By module: its package, and the loss."""


def is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


def why_missing(module: str) -> str:
    """For a module whose import has failed."""
    import platform

    package = _PARTS[module][0] if module in _PARTS else module.replace("_", "-")
    if is_installed(module):
        runtime = "; it needs Microsoft's Visual C++ Redistributable" * (sys.platform == "win32")
        return f"{package} is installed, but cannot be loaded{runtime}"
    here = f"Python {sys.version_info[0]}.{sys.version_info[1]} on {platform.system()}"
    return f"{package} is not installed, and may have no build for {here} {platform.machine()}"


def missing() -> list[tuple[str, str]]:
    """Each cause, and the loss. It loads the libraries, which is slow."""
    return [(why_missing(name), loss) for name, (_, loss) in _PARTS.items() if not loads(name)]


def loads(module: str) -> bool:
    try:
        __import__(module)
    except (ImportError, OSError):
        return False
    return True
