"""What there is to know on opening a file, on reading some of its lines, and on changing them."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from forelore.access.standpoint import File
from forelore.advice import pages
from forelore.advice.lines import on_lines, reversed_by
from forelore.advice.offers import LEAST, MATCHED, WRITTEN, Offer, is_tellable
from forelore.advice.partners import of_partners
from forelore.advice.tasks import task_of
from forelore.advice.text import note_line
from forelore.backend import outage
from forelore.errors import ValidationError
from forelore.git import patches
from forelore.git.checkout import Checkout
from forelore.git.ignore import IGNORE_FILE, NOTES_FOLDER, IgnoreRules, excluded, is_note_path
from forelore.git.patches import Lines
from forelore.impact.asked import files_meant
from forelore.impact.focus import Focus, span_of
from forelore.impact.history.likeness import likeness_of
from forelore.impact.lines import LineHistory
from forelore.impact.radius import Radius, open_radius
from forelore.memory.notes import notes_for
from forelore.memory.shared.folder import open_folder
from forelore.memory.shared.problems import described, misplaced
from forelore.recall.budget import inline
from forelore.records import Memory
from forelore.sessions import turns
from forelore.sessions.occasion import Occasion

_FILES_AT_ONCE = 3
_MOST_TRIED = 12
_PATIENCE = 1.0
_WAIT = 0.3
_LONGEST_RANGE = 250
"""A longer stretch is read to get to know the file, and says nothing of where the work will be."""


def about_files(now: Occasion, files: list[File], lines: Lines | None) -> list[Offer]:
    """A file with nothing to say takes no other's place. `lines` are those that were read."""
    chosen = [file for file in files if (file.checkout.root / file.path).is_file()][:_MOST_TRIED]
    found: list[list[Offer]] = []
    deadline, task = time.monotonic() + min(_PATIENCE, now.seconds_left / 2), task_of(now)
    for at, file in enumerate(chosen):
        if len(found) == _FILES_AT_ONCE or (at >= _FILES_AT_ONCE and time.monotonic() > deadline):
            break
        offers = [one._replace(place=file.path) for one in _Look(now, file, task).offers(lines)]
        found += [offers] if any(one.chance >= LEAST for one in offers) else []
    return [offer for some in found for offer in some]


class _Look:
    """At one file. Each place in it is advised on once."""

    def __init__(self, now: Occasion, file: File, task: str) -> None:
        self.now, self.file, self.task = now, file, task
        self.checkout, self.path = file
        self._name = f"{self.checkout.root}/{self.path}"
        self.is_first = self._name not in now.journal.told("file")
        self.is_edited = self.path in now.journal.turn_edits(self.checkout.root)
        self.places = [self._name] if self.is_first else []

    def offers(self, lines: Lines | None) -> list[Offer]:
        now, (checkout, path) = self.now, self.file
        if f"/{NOTES_FOLDER}/" in f"/{path}":
            return self._of_own_note() if self.is_edited else []
        is_ignored = IgnoreRules(checkout.root, IGNORE_FILE).ignores(path)
        try:
            offers = self._from_history(lines) if checkout.head and not is_ignored else []
        except ValidationError:  # Git cannot be asked about such a name.
            return []
        if self.places:
            own = notes_for(now.ctx, checkout, [path]).get(path, [])
            notes = [
                *(_from_project(now, checkout, note) for note in own),
                *_outer_notes(now, self.file),
            ]
            offers = [*_of_notes(notes, inline(f"Notes on {path}:"), checkout.root), *offers]
        offers += (
            pages.on_file(now, self.file, self.task) if self.is_first and not is_ignored else []
        )
        # While history is being read, or the server is away, the next look may have more to say.
        if self.places and checkout not in now.unread_history and not outage(now.ctx):
            return offers if now.journal.claim("file", self.places) else []
        return offers

    def _of_own_note(self) -> list[Offer]:
        """Whoever writes a note that cannot be used should hear so while it is at hand."""
        with open_folder(self.now.ctx, self.checkout) as folder:
            problems = misplaced([self.path]) + (folder.problems([self.path]) if folder else [])
        said = (inline(described(one)) for one in problems if one["path"] == self.path)
        root = self.checkout.root
        why = "The agent edited a shared note, which cannot be used as it is."
        return [
            Offer("note", [self.path], one, 1, [("malformed", one)], "", root, why=why)
            for one in said
        ]

    def _from_history(self, lines: Lines | None) -> list[Offer]:
        now, (checkout, path), head = self.now, self.file, self._head()
        is_placed = self.is_edited or (lines and lines[1] - lines[0] < _LONGEST_RANGE)
        changed = (
            patches.of_change(checkout.root, head, None, [path], _PATIENCE) if is_placed else {}
        )
        hunks, seen = changed.get(path, []), []
        if lines and is_placed and not self.is_edited:
            hunks, seen = [], list(filter(None, [patches.before_change(hunks, lines)]))
        marks = {f"{self._name}:{first}-{last}" for first, last in (*seen, *map(span_of, hunks))}
        self.places += sorted(marks - now.journal.told("file"))
        if not (self.places or self.is_edited):
            return []
        with open_radius(now.ctx, checkout, head, _WAIT) as radius:
            (path,), _ = files_meant(radius.predictor, [path])
            if not radius.predictor.history.finished:
                now.unread_history.add(checkout)
            focus = Focus(now.ctx, LineHistory(radius.predictor, path), lines=seen, hunks=hunks)
            offers = list(reversed_by(now, focus)) if self.is_edited else []
            return offers + list(self._on_place(radius, focus)) if self.places else offers

    def _on_place(self, radius: Radius, focus: Focus) -> Iterator[Offer]:
        likeness = likeness_of(radius.timeline, self.task) if self.task else None
        predictor, path = radius.predictor, focus.path
        forecast = predictor.forecast([path]) if self.is_edited or self.is_first else None
        if forecast and self.is_edited:
            old, new = focus.history.content, predictor.work_tree.read(path)
            if old and new and old != new and predictor.is_idle(forecast, path, old, new):
                return
        focus = focus if focus.lines else focus.named_in(self.task)
        if not excluded(self.checkout, [focus.path]):
            yield from on_lines(self.now, focus, likeness)
        if forecast:
            yield from of_partners(
                self.now, radius, forecast, focus, likeness, is_edited=self.is_edited
            )

    def _head(self) -> str:
        """A commit that has just left the partner out is no evidence that it can be left out."""
        has_committed = self.is_edited and self.now.journal.commits(
            self.checkout.root, unjudged=True
        )
        earlier = turns.head_at_start(self.now, self.checkout) if has_committed else None
        return earlier or str(self.checkout.head)


def _from_project(now: Occasion, checkout: Checkout, note: Memory) -> Memory:
    """A shared note of an inner repository, by the path that the agent knows it by."""
    project = now.standpoint.project
    if not (project and is_note_path(note["id"]) and project.root in checkout.root.parents):
        return note
    return note | {"id": (checkout.root.relative_to(project.root) / note["id"]).as_posix()}


def _outer_notes(now: Occasion, file: File) -> list[Memory]:
    """The project around a repository may have its own notes on that one's files."""
    project, checkout = now.standpoint.project, file.checkout
    if not project or project.root not in checkout.root.parents:
        return []
    if project.common_dir == checkout.common_dir and project.common_dir:
        return []
    path = f"{checkout.root.relative_to(project.root).as_posix()}/{file.path}"
    return notes_for(now.ctx, project, [path]).get(path, [])


def _of_notes(notes: Iterable[Memory], heading: str, root: Path) -> list[Offer]:
    """Passages that were imported only name the file, so two of them will do."""
    offers, imported = [], 0
    for note in filter(is_tellable, notes):
        is_passage = bool(note["document"]) and not note["pinned"]
        if (imported := imported + is_passage) <= 2 or not is_passage:
            chance, claims = MATCHED if is_passage else WRITTEN, [("memory", note["id"])]
            text = note_line(note)
            why = f"This {'passage names' if is_passage else 'note is tied to'} the file."
            offers.append(
                Offer(
                    "note", [note["id"]], text, chance, claims, heading, root, (), [note], why=why
                )
            )
    return offers
