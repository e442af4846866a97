import random

import pytest

from forelore.git.checkout import open_checkout
from forelore.git.ignore import excluded

PLAIN = ["a", "b", "*", "**", "?", "a*", "*.py", "[ab]", "[!a]", "a*b*", "b.py", "\\a"]
ODD = ["[[:alpha:]]", "[![:digit:]]*", "[[:nope:]]", "[a-", "[b-a]", "[]a]", "[\\a]", "[a\\]b]"]
ODD += ["[^b]", "[a-]", "[a/b]", "***", "\\", "", "a\\ ", "a\\\\", "[\\d]"]


@pytest.mark.parametrize("pieces", [PLAIN, PLAIN + ODD], ids=["plain", "odd"])
def test_rules_agree_with_git(repo, pieces):
    names = ["a", "b", "ab", "b.py", "aabb", "1"]
    paths = [f"{x}/{y}/{z}" for x in names for y in names for z in names]
    checkout, chance = open_checkout(repo.root), random.Random(0)

    def rule():
        body = "/".join(chance.choices(pieces, k=chance.randint(1, 3)))
        return chance.choice(["", "", "!", "/"]) + body + chance.choice(["", "", "/", " "])

    repo.write(dict.fromkeys(paths, ""))
    for _ in range(60):
        rules = {folder: "\n".join(rule() for _ in range(3)) for folder in ("", "a/")}
        for name in (".gitignore", ".foreloreignore"):
            repo.write({folder + name: text for folder, text in rules.items()})
        answers = repo.git("check-ignore", "--stdin", stdin="\n".join(paths), check=False)
        assert excluded(checkout, paths) == set(answers.split()), rules


def test_a_hostile_pattern_is_answered(repo):
    """A matcher that backtracks would never finish."""
    lines = ["*a" * 100 + "*b", "**/a/" * 40 + "b", "[" * 50_000, "[[:" * 20_000, "*a" * 100 + "c"]
    repo.write({".foreloreignore": "\n".join(lines)})
    paths = ["a" * 250, "a/" * 100 + "c", "a" * 250 + "c"]
    assert excluded(open_checkout(repo.root), paths) == {paths[2]}


def test_a_file_saved_on_windows_and_a_malformed_pattern(repo):
    (repo.root / ".foreloreignore").write_bytes(
        b"\xef\xbb\xbfgen/\r\n# note\r\n[z-a]\r\n*.pb.go\r\n"
    )
    paths = ["gen/a.py", "x/y.pb.go", "y.go"]
    assert excluded(open_checkout(repo.root), paths) == {"gen/a.py", "x/y.pb.go"}


def test_generated_and_vendored_files_are_excluded(repo):
    repo.write(
        {
            ".gitattributes": "third/** linguist-vendored\nthird/ours.c -linguist-vendored\n",
            "api/.gitattributes": "*.ts linguist-generated=true\n",
        }
    )
    paths = ["third/z.c", "third/ours.c", "api/v1/client.ts", "app.ts"]
    assert excluded(open_checkout(repo.root), paths) == {"third/z.c", "api/v1/client.ts"}
