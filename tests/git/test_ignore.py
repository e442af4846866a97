import random

from forelore.git.checkout import open_checkout
from forelore.git.ignore import excluded


def test_rules_agree_with_git(repo):
    pieces = ["a", "b", "*", "**", "?", "a*", "*.py", "[ab]", "[!a]", "a*b*", "b.py", "\\a"]
    names = ["a", "b", "ab", "b.py", "aabb"]
    paths = [f"{x}/{y}/{z}" for x in names for y in names for z in names]
    checkout, chance = open_checkout(repo.root), random.Random(0)

    def rule():
        body = "/".join(chance.choices(pieces, k=chance.randint(1, 3)))
        return chance.choice(["", "", "!", "/"]) + body + chance.choice(["", "", "/", " "])

    for path in paths:
        repo.write({path: ""})
    for _ in range(60):
        rules = {folder: "\n".join(rule() for _ in range(3)) for folder in ("", "a/")}
        for name in (".gitignore", ".foreloreignore"):
            repo.write({folder + name: text for folder, text in rules.items()})
        ignored = set(repo.git("ls-files", "-oi", "--exclude-standard").split()) & set(paths)
        assert excluded(checkout, paths) == ignored, rules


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
