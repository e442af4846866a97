"""Which notes a change of several commits and the work tree has made untrue."""

import pytest

from forelore.advice.check import check_change
from forelore.git.changes import ChangeSet
from forelore.git.checkout import open_checkout
from forelore.git.log import parse_changes
from forelore.impact.radius import WAIT, open_radius
from tests.code.shop import COUNT, PAGER, PAGINATE

EDITED = PAGER.replace("(page - 1)", "page")
OTHER = "\n\ndef other():\n    return 1\n"


class Branch:
    def __init__(self, service, repo, source):
        self.service, self.repo, self.root = service, repo, str(repo.root)
        self.base = repo.commit({"pager.py": source})

    def note(self, **places):
        places = places or {"symbols": ["paginate"]}
        self.service.remember("Pages count from 1.", repo_root=self.root, **places)

    def stale(self, before=None):
        before = before or self.base
        self.repo.git("add", "--intent-to-add", ".")
        listed = self.repo.git("diff", "--name-status", "-z", "-M", before)
        change = ChangeSet(parse_changes(listed.encode()), before, None)
        with open_radius(self.service._ctx, open_checkout(self.repo.root), before, WAIT) as radius:
            return hits(check_change(radius, change, change.paths, change.spans))


def hits(result):
    return [(a["path"], a["state"]) for note in result["stale"] for a in note["anchors"]]


@pytest.fixture
def without(service, repo):
    return Branch(service, repo, COUNT)


@pytest.fixture
def having(service, repo):
    return Branch(service, repo, PAGER)


@pytest.mark.parametrize("save", ["write", "commit"])
@pytest.mark.parametrize("path", ["pager.py", "new.py"])
def test_a_symbol_that_the_change_added_can_go_stale_in_it(repo, without, save, path):
    save = getattr(repo, save)
    save({path: PAGER})
    without.note()
    assert without.stale() == []
    save({path: EDITED})
    assert without.stale() == [(path, "changed")]
    save({path: COUNT + OTHER})
    assert without.stale() == [(path, "gone")]


def test_uncommitted_work_may_outlast_other_commits(service, repo, without):
    repo.write({"pager.py": PAGER})
    without.note()
    repo.git("commit", "--allow-empty", "-m", "Something else")
    repo.write({"pager.py": EDITED})
    assert hits(service.check(repo_root=without.root)) == [("pager.py", "changed")]


def test_an_amended_commit_is_still_the_branchs(service, repo, without):
    repo.commit({"pager.py": PAGER})
    without.note()
    repo.write({"pager.py": EDITED})
    repo.git("commit", "--amend", "-am", "Page")
    assert without.stale() == [("pager.py", "changed")]
    assert hits(service.check(repo_root=without.root, range="HEAD~1")) == [("pager.py", "changed")]


@pytest.mark.parametrize("save", ["write", "commit"])
@pytest.mark.parametrize(
    ("earlier", "now"), [(COUNT, COUNT + OTHER), (COUNT, EDITED), (EDITED, EDITED + OTHER)]
)
def test_a_note_that_was_stale_before_is_not_blamed_on_it(repo, without, save, earlier, now):
    getattr(repo, save)({"pager.py": PAGER})
    without.note()
    repo.commit()
    before = repo.commit({"pager.py": earlier})
    repo.write({"pager.py": now})
    assert without.stale(before) == []


@pytest.mark.parametrize("save", ["write", "commit"])
def test_a_note_on_another_branchs_code_is_not_blamed_on_it(repo, without, save):
    repo.git("switch", "-c", "paging")
    getattr(repo, save)({"pager.py": PAGER})
    without.note()
    repo.commit()
    repo.git("switch", "main")
    repo.write({"pager.py": COUNT + OTHER})
    assert without.stale() == []


def test_a_note_on_later_code_is_not_blamed_on_it(service, repo, without):
    added = repo.commit({"pager.py": PAGER})
    repo.write({"pager.py": EDITED})
    without.note()
    assert hits(service.check(repo_root=without.root, range=f"{without.base}..{added}")) == []


def test_a_noted_edit_that_is_taken_back_is_reported(repo, having):
    repo.commit({"pager.py": EDITED})
    having.note()
    repo.write({"pager.py": PAGER + OTHER})
    assert having.stale() == [("pager.py", "changed")]


@pytest.mark.parametrize("noted_at", range(3))
def test_a_symbol_is_followed_through_renames(repo, having, noted_at):
    commits = []
    for step, (old, new) in enumerate([("pager.py", "a.py"), ("a.py", "b.py"), ("b.py", "c.py")]):
        if step == noted_at:
            having.note()
        commits.append(repo.commit({old: None, new: PAGER}))
    assert having.stale() == having.stale(commits[0]) == []
    repo.write({"c.py": EDITED})
    assert having.stale() == having.stale(commits[0]) == [("c.py", "changed")]


def test_a_note_written_after_a_rename_and_an_edit_is_fresh(repo, having):
    repo.commit({"pager.py": None, "pages.py": EDITED})
    having.note()
    assert having.stale() == []


def test_a_note_on_a_file_is_stale_only_once_the_file_is_gone(repo, having):
    having.note(files=["pager.py"])
    repo.commit({"pager.py": None, "zz.py": PAGER} | {f"f{n}.txt": str(n) for n in range(210)})
    repo.commit({"zz.py": PAGINATE.replace("page", "leaf") + OTHER * 9})
    assert having.stale() == []
    repo.write({"zz.py": None})
    assert having.stale() == [("pager.py", "gone")]
