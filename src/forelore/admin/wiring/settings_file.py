"""A host's settings file, changed in memory and then written whole or not at all."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forelore import atomic
from forelore.admin.wiring import jsonc, toml
from forelore.errors import BusyError, UnavailableError, ValidationError

MAX_BYTES = 50_000_000
_BOM = "\ufeff"


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.before = _read(path)
        self._mark = _BOM if self.before.startswith(_BOM) else ""
        self._text = self.before.removeprefix(_BOM)

    @property
    def after(self) -> str:
        """Empty if the file is to go."""
        return self._mark + self._text if self._text else ""

    @property
    def changed(self) -> bool:
        return self.after != self.before

    def replace(self, text: str) -> None:
        self._text = text

    def check_unchanged(self) -> None:
        if _read(self.path) != self.before:
            raise BusyError(f"{self.path} has just changed, so nothing was written. Try again.")

    def save(self) -> None:
        blank = "{}\n" if ".json" in self.path.suffix else ""
        try:
            if self.after or self.path.is_symlink():
                atomic.rewrite(self.path, self.after or blank)
            else:
                self.path.unlink()
        except OSError as error:
            raise UnavailableError(f"Cannot write {self.path}: {error.strerror}.") from error


class Document(TextFile):
    """JSON, which may have comments, or TOML."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._toml = path.suffix == ".toml"
        self._data = self._parsed()

    def get(self, kind: type, *keys: str) -> Any:
        """The object or list at `keys`; an empty one if there is none."""
        value = self._data
        for depth, key in enumerate(keys, 1):
            wanted = kind if depth == len(keys) else dict
            if not isinstance(value := value.get(key, wanted()), wanted):
                what = "a list" if wanted is list else "an object"
                raise self.refusal(f"'{'.'.join(keys[:depth])}' is not {what}")
        return value

    def put(self, keys: jsonc.Keys, value: Any) -> None:
        if self._toml:
            self._edit_toml(lambda text: toml.put(text, list(map(str, keys)), value))
        else:
            if jsonc.is_blank(self._text):
                self._text = f"{self._text.rstrip()}\n{{}}\n".lstrip()
            self._text = jsonc.put(self._text, keys, value)
        self._data = self._parsed()

    def remove(self, keys: jsonc.Keys) -> None:
        if self._toml:
            self._edit_toml(lambda text: toml.remove(text, list(map(str, keys))))
        else:
            self._text = jsonc.remove(self._text, keys)
        if self._text.strip() in ("", "{}"):
            self._text = ""
        self._data = self._parsed()

    def _edit_toml(self, edit: Callable[[str], str]) -> None:
        text = edit(self._text.replace("\r\n", "\n"))
        self._text = text.replace("\n", "\r\n") if "\r\n" in self.before else text

    def _parsed(self) -> Any:
        try:
            if self._toml:
                return tomllib.loads(self._text.strip())
            data = {} if jsonc.is_blank(self._text) else jsonc.loads(self._text)
        except (json.JSONDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed: {error}") from error
        if not isinstance(data, dict):
            raise self.refusal("it does not hold an object")
        return data

    def refusal(self, cause: str) -> ValidationError:
        return ValidationError(f"{self.path} was left alone, because {cause}. Fix it first.")


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValidationError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise UnavailableError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ValidationError(f"{path} was left alone, because it is not UTF-8 text.") from error
