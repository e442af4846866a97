"""Turning the paths that a caller gives into files whose history can be asked about."""

import os
from collections.abc import Sequence
from pathlib import Path

from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.repo.checkout import Checkout, open_checkout
from forelore.repo.history.noise import is_noise
from forelore.repo.history.predictor import MOST_ASKED, Predictor
from forelore.text import counted

MOST_FILES = 5_000
_FROM_FOLDER = 10


def relative_paths(checkout: Checkout, files: Sequence[str]) -> list[str]:
    # File names need not be valid Unicode, so these are not checked as text.
    if not isinstance(files, list | tuple) or not all(isinstance(f, str | Path) for f in files):
        raise ValidationError("files must be a list of paths.")
    if len(files) > MOST_FILES:
        raise ValidationError(f"files has {len(files):,} items; the limit is {MOST_FILES:,}.")
    return list(dict.fromkeys(map(checkout.relative, files)))


def innermost(ctx: Context, checkout: Checkout, paths: list[str]) -> tuple[Checkout, list[str]]:
    """A file in a submodule has its history there, so that is where the question goes."""
    roots = {_holder(checkout.root, path) for path in paths}
    if len(roots) > 1:
        inner = max(roots, key=len)
        raise ValidationError(
            f"{inner} is a repository of its own. Ask about its files separately."
        )
    if folder := roots.pop():
        nested = open_checkout(ctx.path(checkout.root / folder))
        return nested, [path.removeprefix(f"{folder}/") for path in paths]
    return checkout, paths


def _holder(root: Path, path: str) -> str:
    while path := path.rpartition("/")[0]:
        if os.path.lexists(f"{root}/{path}/.git"):
            break
    return path


def resolve(predictor: Predictor, paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files meant, and a warning for each path that was not simply a tracked file."""
    files, warnings = [], []
    for path in paths:
        meant, warning = _resolve(predictor, path)
        files += meant
        warnings += [warning] if warning else []
    files = list(dict.fromkeys(files))
    if len(files) > MOST_ASKED:
        warnings.append(f"Only {MOST_ASKED} of the {len(files):,} files were looked into.")
    return files, warnings


def _resolve(predictor: Predictor, path: str) -> tuple[list[str], str]:
    timeline, place = predictor.timeline, f"{predictor.index.checkout.root}/{path}"
    file = timeline.number(path)
    if os.path.isdir(place) and (file is None or timeline.is_gone(file)):  # noqa: PTH112
        return _folder(predictor, path)
    exists = bool(predictor.present([path]))
    if file is None and not is_noise(path):
        return _unknown(predictor, path, exists)
    if file is None and not exists:
        raise _not_found(predictor, path)
    if file is None:
        return [path], f"{path} is a lock file or a binary, so its history is left out."
    if timeline.paths[file] != path:
        if not exists:
            return [timeline.paths[file]], f"{path} is now {timeline.paths[file]}."
        timeline.create(path)
    return [path], "" if exists else f"{path} has been deleted; this is what its history says."


def _unknown(predictor: Predictor, path: str, exists: bool) -> tuple[list[str], str]:
    """Where the file system ignores case or accents, a file has more names than git's."""
    root, other = predictor.index.checkout.root, predictor.spelled_like(path)
    if other and (root / other).exists() and (not exists or (root / other).samefile(root / path)):
        return [other], f"{path} is spelled {other} in the repository."
    if not exists:
        raise _not_found(predictor, path)
    return [path], ""


def _folder(predictor: Predictor, folder: str) -> tuple[list[str], str]:
    timeline = predictor.timeline
    if folder == ".":
        raise ValidationError("That is the whole repository. Name a file, or see 'hotspots'.")
    inside = [file for file, path in enumerate(timeline.paths) if path.startswith(f"{folder}/")]
    live = [file for file in inside if not timeline.is_gone(file)]
    busiest = sorted(live, key=timeline.activity, reverse=True)[:_FROM_FOLDER]
    if not busiest:
        raise NotFoundError(f"{folder} is a folder without files that have a history. Name a file.")
    which = counted(len(busiest), "busiest file" if len(live) > len(busiest) else "file")
    return [
        timeline.paths[file] for file in busiest
    ], f"{folder} is a folder: this is for its {which}."


def _not_found(predictor: Predictor, path: str) -> NotFoundError:
    from difflib import get_close_matches

    paths, (folder, _, name) = predictor.timeline.paths, path.rpartition("/")
    namesakes = [other for other in paths if other.rpartition("/")[2] == name]
    siblings = [other for other in paths if other.rpartition("/")[0] == folder]
    close = namesakes[:50] or get_close_matches(path[:300], siblings[:2000], 1, 0.8)
    meant = sorted(predictor.present(close))[:3]
    hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
    return NotFoundError(f"{path} does not exist in {predictor.index.checkout.root}.{hint}")
