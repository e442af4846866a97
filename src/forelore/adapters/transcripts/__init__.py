"""Past sessions, from the files that hosts keep for themselves. No hook imports this.

The formats are internal to each host, so a row that is not understood is counted and passed over.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from forelore.adapters.transcripts import claude, claude_memory, codex, gemini
from forelore.adapters.transcripts.files import Roots
from forelore.adapters.transcripts.records import Source, Transcript, Turn
from forelore.errors import UnavailableError, ValidationError

__all__ = ["Source", "Transcript", "Turn", "find", "notes", "read"]

_READERS = {"claude": claude.read, "codex": codex.read, "gemini": gemini.read}


def find(roots: Sequence[Path]) -> list[Source]:
    """Of the sessions that began in or below one of these folders, the oldest first."""
    project = Roots(roots)
    found = [one for host in (claude, claude_memory, codex, gemini) for one in host.find(project)]
    return [source for _, source in sorted(found)]


def read(source: Source) -> Transcript:
    if source.kind != "transcript" or source.host not in _READERS:
        raise ValidationError(f"{source.path} is not a transcript that Forelore reads.")
    with _reading(source):
        transcript = _READERS[source.host](source.path)
    if not transcript.session:
        raise ValidationError(f"{source.path} names no session: it is damaged or in a new format.")
    return transcript


def notes(source: Source) -> list[tuple[float, str]]:
    """The time and text of each note in a host's own memory, the oldest first."""
    if source.kind != "memory":
        raise ValidationError(f"{source.path} is not a folder of notes.")
    with _reading(source):
        return sorted(claude_memory.notes(source.path), key=lambda note: note[0])


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = error.filename or source.path
        raise UnavailableError(f"Cannot read {path}: {error.strerror}.") from error
