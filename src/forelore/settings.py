"""Settings: the environment, then an owner-only config file. Never the working directory."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from forelore import atomic
from forelore.errors import ValidationError

PREFIX = "FORELORE_"
_KEYS = ("DB_KEY", "DB_KEY_FILE")


class Settings:
    """`get("DB")` reads `FORELORE_DB`, or else `db` in `config.toml`."""

    def __init__(self, overrides: Mapping[str, str | None] | None = None) -> None:
        given = {
            name.removeprefix(PREFIX): value
            for name, value in os.environ.items()
            if name.startswith(PREFIX)
        }
        given.update(
            {name: value for name, value in (overrides or {}).items() if value is not None}
        )
        self.data_dir, self.cache_dir, self.config_dir = folders(given.get("HOME"))
        self.config_file = self.config_dir / "config.toml"
        self._given = given
        self._saved = _read_config(self.config_file)
        self.joined = ""
        """The team's server that takes the place of the user's own store, for one repository."""

    def joined_to(self, url: str) -> Self:
        settings = copy.copy(self)
        settings.joined = url
        return settings

    def get(self, name: str, default: str = "") -> str:
        return self._given.get(name, self._saved.get(name, default))

    def save(self, values: Mapping[str, str | None]) -> None:
        """Change the config file, keeping its comments. `None` removes a setting."""
        import tomlkit

        exists = self.config_file.exists()
        document = tomlkit.parse(read_private(self.config_file) if exists else "")
        for name, value in values.items():
            if value is None:
                document.pop(name.lower(), None)
            else:
                document[name.lower()] = value
        atomic.rewrite(self.config_file, tomlkit.dumps(document))
        self._saved = _read_config(self.config_file)

    def reread_key(self) -> None:
        """The store may have been made or encrypted since this process started."""
        saved = _read_config(self.config_file)
        self._saved |= {name: saved[name] for name in _KEYS if name in saved}

    @property
    def is_key_given(self) -> bool:
        """For this store, rather than saved for all."""
        return any(self._given.get(name) for name in _KEYS)

    @property
    def is_store_given(self) -> bool:
        """For this process, whatever a repository has joined."""
        return bool(self._given.get("DB"))

    @property
    def db(self) -> str:
        """A file path, `:memory:`, a `postgresql://` URL, or a team server's `http(s)://` URL."""
        return self.joined or self.own_db

    @property
    def own_db(self) -> str:
        return self.get("DB") or str(self.data_dir / "forelore.db")

    @property
    def db_key(self) -> str | None:
        """64 hex digits (a raw key) or a passphrase; `None` for a store in clear."""
        if key := self.get("DB_KEY"):
            return key
        if not (name := self.get("DB_KEY_FILE")):
            return None
        if key := read_private(Path(name).expanduser()).strip():
            return key
        raise ValidationError(f"The key file {name} is empty. Restore it from your backup.")


def read_private(path: Path) -> str:
    """Read a file that holds secrets, and refuse one that other users can read or change."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            # Windows has no mode bits; there the user's profile folder is the protection.
            if os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077:
                raise ValidationError(f"{path} is open to other users. Run: chmod 600 {path}")
            return file.read()
    except OSError as error:
        raise ValidationError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ValidationError(f"Cannot read {path}: it is not UTF-8 text.") from error


def folders(home: str | None) -> tuple[Path, Path, Path]:
    """For data, caches and config."""
    if home:
        root = Path(home).expanduser().absolute()
        return root, root / "cache", root
    from platformdirs import PlatformDirs

    usual = PlatformDirs("forelore", appauthor=False)
    return usual.user_data_path, usual.user_cache_path, usual.user_config_path


def _read_config(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    import tomllib

    try:
        table = tomllib.loads(read_private(path))
    except tomllib.TOMLDecodeError as error:
        raise ValidationError(f"{path} is not valid TOML: {error}.") from error
    return {name.upper().removeprefix(PREFIX): str(value) for name, value in table.items()}
