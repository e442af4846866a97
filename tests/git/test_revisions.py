"""Every command reads a range in the same way."""

import pytest

from forelore import NotFoundError, ValidationError


@pytest.fixture(params=["check", "code_impact"])
def changed(request, service, repo):
    repo.touch("a.py")
    repo.git("switch", "-qc", "feature")
    repo.touch("ours.py")
    repo.git("switch", "-q", "main")
    repo.touch("theirs.py")
    repo.git("switch", "-q", "feature")
    repo.write({"loose.py": ""})
    root = str(repo.root)
    if request.param == "check":
        return lambda spelled: service.check(repo_root=root, range=spelled)["changed"]
    return lambda spelled: service.code_impact(repo_root=root, git_range=spelled)["changed_files"]


def test_a_range_is_what_its_end_has_added_since_the_fork(changed):
    for spelled in "main", "main..", "main...HEAD", "main..feature", " main...feature\n":
        assert changed(spelled) == ["ours.py"], spelled
    assert changed("...main") == ["theirs.py"]
    assert changed("") == ["loose.py"]


def test_a_bad_range_has_one_error(changed):
    with pytest.raises(ValidationError, match="is not a range"):
        changed("main..feature..main")
    for spelled in "nope", "^main", "main..--output=x", "main:a.py":
        with pytest.raises(NotFoundError, match="is not a commit"):
            changed(spelled)


def test_branches_are_compared_with_whatever_the_trunk_is_called(service, repo):
    repo.touch("a.py")
    repo.git("branch", "--move", "develop")
    repo.git("switch", "-qc", "feature")
    repo.touch("ours.py")
    found = service.compare_branches(repo_root=str(repo.root))
    assert (found["base"], found["impact"]["changed_files"]) == ("develop", ["ours.py"])
