"""Which known checkout a checkout is, and what a change of its remote makes of it.

Clones of one project share memories. Projects that merely began alike do not, and where that is
unsure they are kept apart.
"""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from forelore.access.bindings import Binding, Candidate, Identity
from forelore.git.checkout import Checkout, find_checkout
from forelore.git.identity import Sighting, birth_of, has_commit, time_of

_MOST_NEIGHBOURS = 500


class Verdict(NamedTuple):
    name: str
    former: Candidate | None = None
    """What the store knew this checkout as."""
    apart_from: str = ""
    """A repository that it may belong to after all."""


def judge(checkout: Checkout, seen: Sighting, identity: Identity) -> Verdict:
    here, bound_to = identity["here"], identity["bound_to"]
    by_birth = (one for one in here if one["birth"] and one["birth"] == seen.get("birth"))
    alike = (one for one in here if _is_same(checkout, seen, one, is_clone=bool(bound_to)))
    if not (own := next(by_birth, None) or next(alike, None)):
        if bound_to:
            return Verdict(bound_to)
        kin = (one["name"] for one in here if one["used"] and _may_be(checkout, seen, one))
        return Verdict(identity["free_name"], None, next(kin, ""))
    if source(own, seen) == source(seen) or bound_to == own["name"]:
        return Verdict(own["name"], own)
    # Turning back to a template, to pull from it, is no sign of being that project.
    if bound_to and bound_to == own["apart_from"] and seen["remote"] != own["former_remote"]:
        return Verdict(bound_to, own)
    # Its remote has changed: the project has moved, or one has begun from a template.
    others = [one for one in here if one["name"] == own["name"] and one != own]
    is_first = not own["elsewhere"] and all(own["since"] < one["since"] for one in others)
    # A first remote takes nothing away that others share.
    if is_first or not any(source(own)):
        return Verdict(own["name"], own, bound_to)
    return Verdict(identity["free_name"], own, own["name"])


def locate(known: Binding) -> Checkout | None:
    """What is in that checkout's folder now, also if the folder has been renamed."""
    root, candidates = Path(known["root"]), [Path(known["root"])]
    if not known["root_birth"]:
        is_there = Path(known["git_dir"]).is_dir()
        return (find_checkout(root) or Checkout(root, None, None)) if is_there else None
    if birth_of(root) != known["root_birth"]:
        with suppress(OSError):
            candidates = list(islice(root.parent.iterdir(), _MOST_NEIGHBOURS))
    found = next((one for one in candidates if birth_of(one) == known["root_birth"]), None)
    return (find_checkout(found) or Checkout(found, None, None)) if found else None


def source(one: Binding | Sighting, now: Sighting | None = None) -> tuple[str, str]:
    """Where it fetches from. The store's first format did not keep a remote that is a folder."""
    unknown = now["cloned_from"] if now else ""
    return one["remote"], unknown if one["cloned_from"] is None else one["cloned_from"]


def _is_same(checkout: Checkout, seen: Sighting, known: Binding, *, is_clone: bool) -> bool:
    """Whether it is that checkout, in a folder that was copied, restored or given git."""
    if known["git_dir"] == seen["root"] != seen["git_dir"]:
        return known["birth"] in ("", seen.get("root_birth"))
    agree, birth = source(known, seen) == source(seen), seen.get("birth", "")
    # Without a birth on record, a folder that was there at the time may be the one that was seen.
    was_there = not known["birth"] and 0 < time_of(birth) < known["since"]
    if known["git_dir"] != seen["git_dir"]:
        likely = was_there or Path(known["root"]).name == Path(seen["root"]).name
        is_gone = likely and agree and not is_clone and not locate(known)
        return is_gone and has_commit(checkout, known["commit"])
    if known["birth"] and birth:
        return agree and not is_clone and has_commit(checkout, known["commit"])
    if was_there or (agree and seen["remote"]) or not (known["commit"] and checkout.common_dir):
        return True
    return has_commit(checkout, known["commit"])


def _may_be(checkout: Checkout, seen: Sighting, known: Binding) -> bool:
    if seen["remote"] and seen["remote"] == known["former_remote"]:
        return True
    if known["root_birth"] and known["root_birth"] == seen.get("root_birth"):
        return True
    if known["git_dir"] == seen["git_dir"] and not known["commit"]:
        return True
    return not locate(known) and has_commit(checkout, known["commit"])
