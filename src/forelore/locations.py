"""The variables that say where Forelore's files are. Every hook imports this, so it stays light."""

import os
import sys

_OWN_PATHS = ("FORELORE_HOME", "FORELORE_DB", "FORELORE_DB_KEY_FILE")
_USUAL_FOLDERS = {
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
}
PATH_VARIABLES = (*_OWN_PATHS, *_USUAL_FOLDERS)
"""They decide where the store, its key, the config and the caches are."""
PACKAGE = "FORELORE_PACKAGE"
"""Names the host, for a server or a hook that its plugin or extension has started."""


def chosen_paths() -> dict[str, str]:
    """Those of `PATH_VARIABLES` that make a difference, each in one spelling. No URL is among
    them, since it may hold a password."""
    chosen = {}
    for name in _OWN_PATHS if os.environ.get("FORELORE_HOME") else PATH_VARIABLES:
        value = os.environ.get(name, "")
        if value.strip() and "://" not in value and value != ":memory:":
            usual = _USUAL_FOLDERS.get(name) if sys.platform == "linux" else None
            if (path := absolute(value)) != (usual and absolute(usual)):
                chosen[name] = path
    return chosen


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
