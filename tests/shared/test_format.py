"""A note's file, as people type and save it."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from forelore.memory.shared.format import MalformedError, edited, parse, render

TEXT = "Amounts are in cents."
BOTH = ["pay.py", "src/tax.py"]


def read(text, encoding="utf-8"):
    note = parse(text.encode(encoding))
    return [one.value for one in note.files], note.text


@pytest.mark.parametrize(
    "header",
    [
        "---\nfiles: [pay.py, src/tax.py]\n---\n",
        "---\nfiles:\n  - pay.py\n  - 'src/tax.py'  # why\n---\n\n",
        '\n\n--- \nFiles :\n- "pay.py"\n\n-\tsrc/tax.py\nowner:\n  team: shop\n...\n',
        "---\nfiles:\n  [\n    pay.py,\n    src/tax.py,\n  ]\n---\n",
        "---\n  file: `pay.py`; `src/tax.py`\n  date: 2026-01-01\n---\n",
        "files: pay.py, src/tax.py\n",
        "author: bob\ndate: 1 May 2026\nfiles: pay.py, src/tax.py\n",
        "<!-- A\nlicence -->\n\n---\nfiles: pay.py, src/tax.py\n---\n",
        "files:pay.py,\n  src/tax.py\n\n",
        "FILES:\n- pay.py\n- src/tax.py\n\n",
        "paths: [“pay.py”, “src/tax.py”]\n---\n",
    ],
)
@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
def test_every_spelling_of_a_header_is_read_and_confirmed_in_one_line(header, ending, encoding):
    text = (header + TEXT).replace("\n", ending)
    assert read(text, encoding) == (BOTH, TEXT)
    once = edited(text.encode(encoding), {"confirmed": "first"})
    twice = edited(once, {"confirmed": "second"}).decode(encoding)
    assert twice.replace(f"confirmed: second{ending}", "") == text != twice
    assert read(twice, encoding) == (BOTH, TEXT)


@pytest.mark.parametrize(
    "name", ["*.py", "**/*.{ts,tsx}", "[id]/page.tsx", "app/(shop)/a b.tsx", "c#/a.cs", "1.10"]
)
def test_what_yaml_would_refuse_or_misread_is_a_name(name):
    assert read(f"---\nfiles: {name}\n---\n{TEXT}") == ([name], TEXT)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("files: pay.py\n- Round first.\n- Then add.", "- Round first.\n- Then add."),
        ("files:\n- pay.py\n\n- Round first.", "- Round first."),
        ("# No floats\n\n---\nfiles: pay.py\n---\nThey drift.", "No floats:\nThey drift."),
        ("files: pay.py\n\n# No floats", "No floats"),
        ("files: pay.py\nNote: they drift.\n\n---\nMore", "Note: they drift.\n\n---\nMore"),
        ("files: pay.py\nrule: No floats, see #12.", "No floats, see #12."),
        ("---\nfiles: pay.py\nrule: >\n  No floats\n  at all.\n---", "No floats at all."),
    ],
)
def test_no_word_of_the_text_is_taken_for_the_header(text, said):
    assert read(text) == (["pay.py"], said)
    assert read(edited(text.encode(), {"confirmed": "now"}).decode()) == (["pay.py"], said)


def test_a_text_that_begins_like_a_heading_is_written_so_that_it_is_none():
    assert read(render({}, "# of retries is 3")) == ([], "# of retries is 3")


def test_a_text_alone_is_a_note_and_can_be_confirmed():
    for text in (TEXT, "From: the bank. Amounts are in cents.", "- a\n- b", "# A title\nText"):
        assert read(edited(text.encode(), {"confirmed": "now"}).decode()) == read(text)
    assert read("From: the bank") == ([], "From: the bank")


@pytest.mark.parametrize(
    ("data", "line", "why"),
    [
        (b"\n---\nfiles: a.py\nText", 2, "never closed"),
        (b"---\nrule: yes\nfiles: [a.py, b.py\n---\nText", 3, "never closed"),
        (b"---\nfiles:\n  - a.py\n  - 'b.py\n---\nText", 4, "a quote"),
        (b"---\nfiles a.py\n---\nText", 2, "must look like"),
        (b"---\nfiels: a.py\n---\nText", 2, "Did you mean 'files'"),
        (b"---\nfiles: a.py\nfile: b.py\n---\nText", 3, "twice"),
        (b"---\npinned: perhaps\n---\nText", 2, "true or false"),
        (b"---\r\nfiles: a.py\r\n---\r\n", 3, "no text"),
        (b"It is in cents.\n\nFiles: pay.py", 3, "above the text"),
        (b"title: " + b'"\\' * 40_000, 1, "over 20,000 characters"),
        (b"", 1, "no text"),
        (b"files: a.py\nCaf\xe9", 2, "UTF-8"),
        (b"files: a.py\n<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> main\n", 2, "merge conflict"),
        (b"files: " + b"a," * 201 + b"\nText", 1, "over 200"),
        (b"x" * 400_001, 1, "over 400,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_one_names_its_line_and_cause(data, line, why):
    with pytest.raises(MalformedError, match=why) as refusal:
        parse(data)
    assert refusal.value.line == line


names = st.text("ab1._/ *#:,;'\"\\{}()-é!&", min_size=1, max_size=8).filter(
    lambda s: s == s.strip()
)


@settings(max_examples=200)
@given(
    st.lists(names | st.sampled_from(["[id]", "a[", "true", "`a`", "1e3"]), min_size=1, max_size=3)
)
def test_what_is_written_is_read_back_and_is_yaml(paths):
    text = render({"files": paths, "title": paths[0]}, "---\nfiles: other.py")
    assert read(text) == (paths, "---\nfiles: other.py")
    assert parse(text.encode()).title == paths[0]
    loaded = yaml.safe_load(text.split("---\n")[1])["files"]
    assert loaded == (paths if paths[1:] else paths[0])


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(["---", "files:", "rule: a", "- x", " [", "]", "'", "# T", "", "y"]))
)
def test_any_text_is_read_or_refused_and_confirming_changes_nothing_else(lines):
    data = "\n".join(lines).encode()
    try:
        note = parse(data)
    except MalformedError:
        return
    after = parse(edited(data, {"confirmed": "now"}))
    assert (after.text, [one.value for one in after.files]) == (
        note.text,
        [one.value for one in note.files],
    )
