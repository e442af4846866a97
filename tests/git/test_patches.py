import random

import pytest

from forelore.git import patches
from tests.histories import script

NAMES = ["plain.py", "with space.py", 'quo"te.py', "üni.py", "a/b.py"]
ROWS = ["x", "", "-- y", "++ z", "@@ -1 +1 @@", "diff --git a/q b/q", "\\ no", "\tw\f"]


def applied(old, hunks):
    new = list(old)
    for hunk in reversed(hunks):
        at = hunk.old_start - 1
        assert new[at : at + len(hunk.removed)] == hunk.removed
        new[at : at + len(hunk.removed)] = hunk.added
    return new


@pytest.mark.parametrize("seed", range(4))
def test_hunks_rebuild_the_file_and_trace_its_lines(repo, seed):
    dice, olds, news = random.Random(seed), {}, {}
    for name in NAMES:
        olds[name] = [dice.choice([*ROWS, f"line {n}"]) for n in range(30)]
        news[name] = [
            row for old in olds[name] for row in dice.choice([[old]] * 6 + [[], [old, "n"]])
        ]
    # The user's own settings must not change what is read.
    for key, value in ("noprefix", "true"), ("interHunkContext", "9"), ("suppressBlankEmpty", "1"):
        repo.git("config", f"diff.{key}", value)
    first = repo.commit({name: "\n".join(rows) + "\n" for name, rows in olds.items()})
    repo.write({name: "\n".join(rows) + "\n" for name, rows in news.items()})
    found = patches.of_change(repo.root, first, None, NAMES, 30)
    second = repo.commit()
    for name in NAMES:
        assert applied(olds[name], found[name]) == news[name]
        assert (
            applied(olds[name], patches.of_commits(repo.root, [second], [name], 30)[second])
            == news[name]
        )
        for number, row in enumerate(news[name], 1):
            if not any(0 <= number - h.new_start < len(h.added) for h in found[name]):
                before, same = patches.before_change(found[name], (number, number))
                assert before == same and olds[name][before - 1] == row


def test_only_a_new_layout_is_cosmetic(repo):
    texts = ["f(a, 'b')\n", 'f(\n    a,\n    "b",\n)\n', 'f(\n    a,\n    "c",\n)\n']
    ids = script(repo, *(("Change", {"a.py": text}) for text in texts))
    found = patches.of_commits(repo.root, ids[1:], ["a.py"], 30)
    assert [found[one][0].is_cosmetic for one in ids[1:]] == [True, False]


def test_a_large_work_tree_gives_the_same_change(repo, monkeypatch):
    repo.commit({"a.py": "x = 1\n", "b.py": "y = 1\n"})
    repo.write({"a.py": "x = 2\n", "b.py": "y = 2\n"})
    small = patches.of_change(repo.root, "HEAD", None, ["a.py"], 60)
    monkeypatch.setattr(patches, "LARGE_INDEX", 0)
    assert patches.of_change(repo.root, "HEAD", None, ["a.py"], 60) == small
    assert [*small] == ["a.py"] and small["a.py"][0].added == ["x = 2"]
