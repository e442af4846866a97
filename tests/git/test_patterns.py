from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelore.git.patterns import Pattern, is_pattern, parse


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("docs/*.rst", "docs/a.rst docs/.b.rst", "docs/api/a.rst docs/a.rst.bak x/docs/a.rst"),
        ("docs/**/*.rst", "docs/a.rst docs/x/y/a.rst", "a.rst docs/a.md"),
        ("docs/**", "docs/a docs/x/a", "docs docs2/a"),
        ("*.sql", "a.sql db/v1/a.sql", "a.sqlite"),
        ("./*.sql", "a.sql", "db/a.sql"),
        ("packages/*/src", "packages/a/src/x/y.ts", "packages/a/test/y.ts packages/src/y.ts"),
        ("v?/[a-c][!0-9].py", "v1/ax.py", "v12/ax.py v1/a1.py v1/dx.py v1/a/.py"),
        ("{src,lib/{a,b}}/*.{ts, tsx}", "src/x.ts lib/b/x.tsx", "lib/x.ts src/x.js"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx app/i/page.tsx", "app/id/page.tsx"),
        ("app/[[...slug]]/(a)/*", "app/[[...slug]]/(a)/page.tsx", "app/slug/a/page.tsx"),
        ("[z-a]+/*", "[z-a]+/x", "z+/x"),
    ],
)
def test_what_a_pattern_covers(text, inside, outside):
    paths = f"{inside} {outside}".split()
    assert list(filter(Pattern(text).covers, paths)) == inside.split()


def test_ordinary_names_are_no_patterns():
    assert not any(map(is_pattern, ["a.py", "{{name}}/a.py", "a[.py", "[]", "a,b", "[a/b]"]))


def reference(parts, names):
    if not parts:
        return True
    if parts[0] == "**":
        return any(reference(parts[1:], names[skip:]) for skip in range(len(names)))
    return bool(names) and fnmatchcase(names[0], parts[0]) and reference(parts[1:], names[1:])


PART = st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]"]), min_size=1, max_size=4)


@given(
    st.lists(PART.map("".join) | st.just("**"), min_size=2, max_size=4),
    st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=5),
)
def test_it_agrees_with_trying_every_way(parts, names):
    assert Pattern("/".join(parts)).covers("/".join(names)) == reference(parts, names)


@given(st.text("[]!^-\\*?{},/a&~|", max_size=12))
def test_any_text_can_be_read(text):
    pattern = parse(text)
    assert pattern is None or pattern.covers("a/b") in (True, False)


def test_many_stars_and_braces_do_not_multiply_the_work():
    assert not Pattern("*a" * 100 + "b").covers("a" * 4000)
    assert not Pattern("**/a/" * 50 + "b").covers("a/" * 2000 + "c")
    assert parse("{a,b}" * 50) is None
