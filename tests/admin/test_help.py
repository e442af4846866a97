import math

import pytest

from forelore.sessions import runs
from forelore.sessions.journal import Journal, Told
from forelore.sessions.outcomes import note_reversals
from tests.hosts.sessions import Session
from tests.support import Repo, as_owner, with_token


def tell(session, *items, delivered=True):
    """Each item is a source, a subject and the files that it names."""
    journal = Journal.of(runs.folder(), session.name, "", math.inf)
    root = str(session.cwd)
    journal.note_advice("tool", [Told(a, root, b, files, 0.5, 100) for a, b, *files in items])
    journal.settle(delivered=delivered)


def followed(service, **scope):
    sources = service.context_savings(**scope)["help"]["sources"]
    return {one["source"]: (one["followed"], one["told"]) for one in sources}


@pytest.fixture
def session(repo):
    names = "a.py b.py c.py d.py e.py test_a.py test_b.py test_c.py".split()  # noqa: SIM905
    repo.commit(dict.fromkeys(names, "x = 1\n"))
    session = Session(repo.root)
    session.prompt()
    return session


def test_only_what_came_afterwards_has_followed(service, session, repo):
    commit = repo.git("rev-parse", "HEAD")
    session.edit("a.py")
    session.edit("e.py")
    session.edit("g.py")
    tell(session, *(("partner", f"{name}.py", f"{name}.py") for name in "abc"))
    tell(session, *(("test", f"test_{name}.py", f"test_{name}.py") for name in "abc"))
    tell(session, ("commit", commit), ("commit", "f" * 40), ("commit", commit), ("rule", "r"))
    tell(session, ("reversal", commit, "e.py"), ("reversal", "f" * 40, "g.py"), ("no_test", ""))
    tell(session, ("forgotten", "d.py", "d.py"), delivered=False)
    for path in ("a.py", "b.py", "d.py", "test_a.py"):
        session.edit(path)
    session.shell(f"git show {commit[:8]}; cat test_c.py; git checkout e.py")
    session.shell("true || pytest -q test_b.py::test_secret_words")
    session.stop()
    assert followed(service) == {
        "partner": (1, 3),
        "test": (2, 3),
        "commit": (1, 2),
        "reversal": (1, 2),
        "no_test": (1, 1),
        "rule": (None, 1),
    }
    given = service.context_savings()["help"]
    assert [given[key] for key in ("told", "observable", "followed", "bytes")] == [12, 11, 6, 1300]
    assert not any(b"secret_words" in file.read_bytes() for file in runs.folder().iterdir())
    assert followed(service, to_ts="2020-01-01") == followed(service, release_version="0") == {}


def test_a_reversal_may_be_taken_back_in_a_file_that_stays_changed(service, session):
    session.edit("a.py")
    tell(session, ("reversal", "e" * 40, "a.py"), ("reversal", "f" * 40, "a.py"))
    journal = Journal.of(runs.folder(), session.name, "", math.inf)
    note_reversals(journal, session.cwd, "a.py", ["f" * 40])
    assert followed(service) == {"reversal": (1, 2)}


def test_a_claim_may_have_any_kind(session):
    session.edit("a.py")
    journal = Journal.of(runs.folder(), session.name, "", math.inf)
    for kind in ("named", "edited", "advice", "followed"):
        assert journal.claim(kind, ["x"]) == journal.told(kind) == {"x"}
    assert (journal.named(session.cwd, 0), journal.followed()) == ({"a.py"}, set())


def test_a_note_is_followed_by_its_review(service, session, cli):
    root = str(session.cwd)
    texts = ("Prices are cents.", "Deploys need a ticket.", "The cache lasts an hour.")
    first, second, third = (
        service.remember(t, repo_root=root, files=["c.py"])["id"] for t in texts
    )
    service.confirm(third, repo_root=root)
    tell(session, ("stale", first), ("note", second), ("note", third))
    service.confirm(first, repo_root=root)
    service.retire(second)
    assert followed(service) == {"stale": (1, 1), "note": (1, 2)}
    said = cli("savings", "--here", cwd=session.cwd).stdout
    assert "Followed: 2 of the 3" in said
    assert "no proof of cause" in said


def test_the_record_is_its_users_and_its_projects(service, session, tmp_path):
    other = Repo(tmp_path / "other")
    other.commit({"z.py": ""})
    name = service.remember("Prices are cents.", repo_root=str(other.root))["repo"]
    tell(session, ("partner", "b.py", "b.py"))
    tell(Session(other.root, "two"), ("commit", "f" * 40))
    assert followed(service).keys() == {"partner", "commit"}
    assert followed(service, repo=name).keys() == {"commit"}
    assert followed(as_owner(service, (session.cwd,))).keys() == {"partner"}
    token = service.create_token("ann", role="owner")["token"]
    assert with_token(service, token).context_savings()["help"] is None


def test_what_a_hook_sends_saves_nothing(service, session):
    long = "Prices are whole cents. " + " ".join(f"Case {n} was checked." for n in range(300))
    service.remember(long, repo_root=str(session.cwd), files=["c.py"])
    fresh = Session(session.cwd, "two")
    assert "whole cents" in fresh.start() + fresh.read("c.py")
    totals = service.context_savings()["estimated"]
    assert totals["emitted_tokens"] > 0 == totals["saved_tokens"]
