"""Which files a question about impact is about."""

import os
import re
from collections.abc import Sequence

from forelore.code.paths import is_code, name_of
from forelore.errors import NotFoundError, ValidationError
from forelore.git.files import lines_of
from forelore.git.ignore import excluded
from forelore.git.patches import Lines
from forelore.impact.history.predictor import Predictor
from forelore.impact.history.timeline import is_noise
from forelore.impact.radius import left_unasked
from forelore.text import counted

_FROM_FOLDER, _CONSIDERED = 10, 30
_RANGE = re.compile(r"L?(\d{1,12})(?: *[-–,] *L?(\d{1,12}))?")


def likeliest_file(predictor: Predictor, task: str) -> tuple[list[str], list[str]]:
    """For a task alone: the source file that the commits like it changed most, and a warning."""
    from forelore.impact.history.likeness import Likeness
    from forelore.impact.precedents import votes

    shares = votes(Likeness(predictor.timeline, task))
    ranked = sorted(shares, key=lambda file: -shares[file])[:_CONSIDERED]
    paths = [predictor.timeline.paths[file] for file in ranked]
    usable = predictor.present(paths) - excluded(predictor.index.checkout, paths)
    paths = [path for path in paths if path in usable]
    sources = [path for path in paths if is_code(path) and not name_of(path).is_test]
    if not (found := (sources or paths)[:1]):
        raise NotFoundError("No earlier commit is like this task. Name a file.")
    return found, [f"No file was named. Commits like this task mostly changed {found[0]}."]


def files_meant(predictor: Predictor, paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files meant, and a warning for each path that was not simply a tracked file."""
    files, warnings = [], []
    for path in paths:
        meant, warning = _resolve(predictor, path)
        files += meant
        warnings += [warning] if warning else []
    files = list(dict.fromkeys(files))
    return files, warnings + left_unasked(len(files))


def lines_meant(path: str, content: bytes, given: str) -> Lines:
    """From `12` or `12-20`. A range may run past the file's end."""
    found, count = _RANGE.fullmatch(given), len(lines_of(content))
    first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not first or last < first:
        raise ValidationError(f"{given} is no range of lines. They count from 1, as in 12-20.")
    if first > count:
        raise ValidationError(f"{path} has {counted(count, 'line')}, so there is no line {first}.")
    return first, min(last, count)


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
    paths = [timeline.paths[file] for file in busiest]
    return paths, f"{folder} is a folder: this is for its {which}."


def _not_found(predictor: Predictor, path: str) -> NotFoundError:
    from difflib import get_close_matches

    paths, (folder, _, name) = predictor.timeline.paths, path.rpartition("/")
    namesakes = [other for other in paths if other.rpartition("/")[2] == name]
    siblings = [other for other in paths if other.rpartition("/")[0] == folder]
    close = namesakes[:50] or get_close_matches(path[:300], siblings[:2000], 1, 0.8)
    meant = sorted(predictor.present(close))[:3]
    hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
    return NotFoundError(f"{path} does not exist in {predictor.index.checkout.root}.{hint}")
