"""What followed on advice in the same session, which does not show that the advice caused it."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from forelore.code.paths import name_of
from forelore.sessions.journal import Journal, Source, Told

OF_NOTES: frozenset[Source] = frozenset({"note", "stale", "memory"})
"""What follows on these is seen in the store."""
SIGNS: dict[Source, str] = {
    "partner": "the file was then changed",
    "long_shot": "one of the files was then changed",
    "test": "the test was then changed or run",
    "precedent": "two of its files were then changed, or the commit looked at",
    "commit": "the commit was then looked at",
    "reversal": "the edit was taken back",
    "forgotten": "the file was then changed",
    "no_test": "a test was then changed",
    **dict.fromkeys(OF_NOTES, "it was then confirmed, corrected or retired"),
}
"""What counts as following. Other advice can be heeded without leaving any sign."""

_LONGEST_COMMAND = 8_000
_RUNS_TESTS = re.compile(
    r"(?:^|[\s/(])(?:pytest|py\.test|unittest|tox|nox|vitest|jest|mocha|rspec|phpunit|--test|nextest"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|playwright|rails|rake|dotnet|mix|manage\.py)"
    r"(?: run)? test[\w:-]*|mvnw?|gradlew?|ruby)(?=\s)"
)
_SHOWS_COMMIT = re.compile(r"\bgit\b.{0,200}?\s(?:show|log|diff|blame|revert|cherry-pick)\s")
_COMMIT_ID = re.compile(r"(?<![\w/-])[0-9a-f]{7,64}\b")


class Outcome(NamedTuple):
    told: Told
    at: float
    is_followed: bool


def note_command(journal: Journal, command: str) -> None:
    """Note which of the named tests and commits it runs or shows. Its text is not kept."""
    steps = re.split(r"&&|\|\||;|\n", command[:_LONGEST_COMMAND].replace("\\\n", " "))
    runs = [step for step in steps if _RUNS_TESTS.search(step)]
    ids = tuple(
        one for step in steps if _SHOWS_COMMIT.search(step) for one in _COMMIT_ID.findall(step)
    )
    if runs or ids:
        journal.note_followed(
            told
            for _, _, told in journal.advice()
            if (told.source in ("commit", "precedent") and told.subject.startswith(ids))
            or (told.source == "test" and any(_names(step, told.subject) for step in runs))
        )


def note_reversals(journal: Journal, root: Path, path: str, commits: Collection[str]) -> None:
    """A file now goes back on only these commits, so other reversals in it have been taken back."""
    journal.note_followed(
        told
        for _, _, told in journal.advice()
        if (told.source, told.root) == ("reversal", str(root))
        and path in told.files
        and told.subject not in commits
    )


def outcomes(journal: Journal, release: str = "") -> Iterator[Outcome]:
    """One for each thing that was told, with the size of every time that it was."""
    first: dict[tuple[str, ...], tuple[int, float, Told]] = {}
    for number, at, told in journal.advice(release):
        if earlier := first.get(told[:3]):
            number, at, told = *earlier[:2], earlier[2]._replace(size=earlier[2].size + told.size)
        first[told[:3]] = number, at, told
    edits, followed = journal.first_edits(), journal.followed()
    for key, (number, at, told) in first.items():
        yield Outcome(told, at, key in followed or _shows_in(edits, told, number))


def _shows_in(edits: dict[tuple[str, str], int], told: Told, number: int) -> bool:
    if told.source == "reversal":
        return bool(told.files) and not any((told.root, path) in edits for path in told.files)
    if told.source == "no_test":
        tests = (
            at for (root, path), at in edits.items() if root == told.root and name_of(path).is_test
        )
        return any(at > number for at in tests)
    is_about_files = told.source in ("partner", "long_shot", "test", "precedent", "forgotten")
    changed = sum(edits.get((told.root, path), 0) > number for path in told.files)
    # The file that a task is about would have been changed anyway.
    return is_about_files and changed > (told.source == "precedent")


def _names(command: str, path: str) -> bool:
    """A run of the whole suite would have come anyway, and does not count."""
    folder, _, name = path.rpartition("/")
    if name.endswith(".go"):
        package = (
            rf"[ /]{re.escape(folder.rpartition('/')[2])}/?(?:\s|$)" if folder else r" \.(?:\s|$)"
        )
        return name in command or bool(re.search(package, command))
    stem = name.rpartition(".")[0] or name
    is_role = stem in ("test", "tests", "mod", "lib", "main", "index")
    return bool(re.search(rf"(?<![\w-]){re.escape(name if is_role else stem)}(?![\w-])", command))
