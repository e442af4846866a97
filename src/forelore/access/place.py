"""Where and when a call is about. Each is built once, at the door, and then travels whole."""

from typing import Annotated

from forelore.errors import ValidationError
from forelore.limits import Between, FilePath, Filter, Name, RepoName
from forelore.records import Value, When
from forelore.text import EARLIEST_TIME, LATEST_TIME, parse_time

_Moment = Annotated[float, Between(EARLIEST_TIME, LATEST_TIME)]


class Place(Value):
    """As the caller named it. `repositories` finds the repository of a `root`, beside the
    checkout; `scope` finds the workspace and what is visible, beside the store."""

    workspace: Name | None = None
    repo: RepoName | None = None
    root: FilePath | None = None
    """A checkout on the caller's machine."""
    session_id: Filter | None = None


class Times(Value):
    valid_at: _Moment | None = None
    """What was true then. `None` is now, or `known_at` where that is given."""
    known_at: _Moment | None = None
    """What had been recorded by then."""

    @property
    def moment(self) -> float | None:
        """For what has one time alone, such as a handoff: it was both true and known by then."""
        return min((one for one in (self.valid_at, self.known_at) if one is not None), default=None)

    @classmethod
    def given(cls, valid_at: When, known_at: When, as_of: When = None) -> "Times":
        world, alias = parse_time("valid_at", valid_at), parse_time("as_of", as_of)
        if world is not None and alias is not None and world != alias:
            raise ValidationError(
                "as_of is another name for valid_at, and they differ. Give only one."
            )
        return cls(alias if world is None else world, parse_time("known_at", known_at))


ANYWHERE = Place()
NOW = Times()
