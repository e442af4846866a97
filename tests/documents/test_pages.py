"""HTML as a browser shows it, and all that Markdown, JSON, XML and notebooks say."""

import json
import subprocess
import sys

import pytest

from forelore import UnavailableError, ValidationError
from forelore.documents import formats
from tests.documents.test_formats import DATA, read
from tests.documents.test_tables import texts
from tests.knowledge.support import served


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("10<sup>6</sup>, 10<sup>-3</sup>, 2<sup>n+1</sup>", "10^6, 10^-3, 2^(n+1)"),
        ("H<sub>2</sub>O, x<sub>max</sub>, x<sup>2</sup>3", "H₂O, x_(max), x^(2)3"),
        ("the 1<sup>st</sup> Acme<sup>®</sup><sup>[1]</sup>", "the 1st Acme®[1]"),
        ("<style>.c{vertical-align:super}</style>10<span class=c>6</span>", "10^6"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10^6"),
        ("Now <del>5</del> 7<span style='display: none'>0</span>", "Now ~~5~~ 7"),
        ("<p hidden>a<p hidden role=tabpanel>b", "b"),
        ("<ol start=4><li>a<li value=9>b<ul><li>c</ol>", "4. a\n9. b\n  - c"),
        ("<p>a<p># b<pre>c\n  ```</pre>", "a\n\n# b\n\n````\nc\n  ```\n````"),
        ("<input type=checkbox checked>Paid <select><option>a<option selected>b", "[x] Paid b"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td>3", "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |"),
        ("<table><tr><th>Name<td>Bo<tr><th>Age<td>3", "| Name | Bo |\n| Age | 3 |"),
        (
            "<table><thead><tr><th rowspan=2>Area<th colspan=2>2025<tr><th>Q1<th>Q2"
            "<tfoot><tr><td>All<td>8<td>9<tbody><tr><td>EU<td><table><tr><th>a<th>b<tr><td>1<td>2"
            "</table><td>7",
            "| Area | 2025 / Q1 | 2025 / Q2 |\n| --- | --- | --- |\n"
            "| EU | (a: 1; b: 2) | 7 |\n| All | 8 | 9 |",
        ),
        ("<table>lost<tr><td>a<p>b</table>", "lost\n\na\n\nb"),
    ],
)
def test_html(page, expected):
    assert texts(page, "html") == [expected]


@pytest.mark.parametrize("tag", ["<li>", "<div>", "<ul><li>", "<blockquote>", "<font>", "<p><b>"])
def test_tags_that_are_never_closed_lose_nothing(tag):
    found = " ".join(texts("".join(f"{tag} item{n} " for n in range(1_200)), "html"))
    assert found.count("item") == 1_200 and len(found) < 60_000


def test_a_page_that_would_take_quadratic_time_is_refused():
    for page, cause in (
        ("<div>" * 10_001, "nested deeper"),
        ("".join(f"<p><b id={n}>x" for n in range(600)), "styles open"),
        ("<table>" + "<tr><td colspan=1000 rowspan=1000>a" * 1_000, "cells"),
    ):
        with pytest.raises(ValidationError, match=cause):
            texts(page, "html")


@pytest.mark.parametrize(
    ("start", "text", "codec"),
    [
        ("<meta charset=iso-8859-1>", "12 € “net”", "cp1252"),
        ("<meta http-equiv=Content-Type content='text/html; charset=ascii'>", "12 €", "cp1252"),
        ("<!-- <meta charset=koi8-r> --><meta charset=latin1>", "café", "cp1252"),
        ("<meta charset=shift_jis>", "①日本", "cp932"),
        ("<meta charset=iso-2022-jp>", "日本", "iso2022_jp"),
        ("<meta charset=gb2312>", "镕€", "gb18030"),
        ("<meta charset=iso-8859-1>", "12 €", "utf-8-sig"),
        ("<meta charset=utf-16>", "12 €", "utf-8"),
    ],
)
def test_a_label_means_what_it_does_to_a_browser(tmp_path, start, text, codec):
    assert read(tmp_path / "a.html", (start + text).encode(codec)) == [("a.html", text)]


def test_a_page_under_an_office_name(tmp_path):
    assert read(tmp_path / "a.xls", "<html>10<sup>6</sup>") == [("a.xls", "10^6")]


NOTED = """# A

The flag[^1] is in [the guide][g].

# B

Rest[^n].

[^1]: Deprecated.
[^n]: For a week.

    Or two.

[G]: https://example.invalid/g
[spare]: /unused
[//]: # (a comment)
"""
NOTES = [
    "The flag[^1] is in [the guide][g].\n\n[^1]: Deprecated.\n\n[G]: https://example.invalid/g",
    "Rest[^n].\n\n[^n]: For a week.\n\n    Or two.\n\n[spare]: /unused",
]


def test_footnotes_and_addresses_follow_what_refers_to_them(service, repo):
    assert texts(NOTED, "markdown") == NOTES
    changes = "# 1.2.0\n\n- Drop it[^1].\n\n[^1]: Deprecated.\n[1.2.0]: https://example.invalid\n"
    repo.commit({"docs/a.md": NOTED, "CHANGELOG.md": changes})
    assert served(service, repo).keys() >= {*NOTES, "- Drop it[^1].\n[^1]: Deprecated."}


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("markdown", "---\na:\n  b:\n    c: {d: deep}\n---\nx", "a:\n  b:\n    c: {d: deep}\n\nx"),
        ("markdown", "word " * 90 + "end\n---\nx", "word " * 90 + "end\n\nx"),
        (
            "json",
            '{"a": 1, "a": 2, "none": [], "l": ["a, b", "c"],}',
            'a: 1\na: 2\nnone: []\nl: "a, b", c',
        ),
        (
            "json",
            '{"d": {"r": [{"x": 1, "y": 2}, {"y": 3, "z": 4}]}}',
            "d.r.x: 1\nd.r.y: 2\n\nd.r.y: 3\nd.r.z: 4",
        ),
        ("json", '```json\n{"a": 1}\n```', "a: 1"),
        ("jsonl", '// May\n{"a": 1,}\n{"a": 2}', "// May\n\na: 1\n\na: 2"),
        ("xml", "<r><k>a</k><v>1</v><k>b</k><v>2</v></r>", "k: a\nv: 1\nk: b\nv: 2"),
        ("xml", "<r><p>10<sup>6</sup> in <x>a</x><x>b</x></p></r>", "p: 10^6 in a b"),
        (
            "xml",
            "<dict><key>On</key><true/><key>N</key><integer>3</integer></dict>",
            "On: true\nN: 3",
        ),
    ],
    ids=lambda value: value[:16],
)
def test_nothing_is_dropped_or_moved(kind, given, expected):
    assert texts(given, kind) == [expected]


def test_a_notebook_keeps_its_results_and_its_cells_apart():
    cells = [
        {"cell_type": "markdown", "source": ["```\n", "open"]},
        {"cell_type": "markdown", "source": "# Score"},
        {"cell_type": "code", "source": "f()", "outputs": [{"data": {"text/plain": ["0.93"]}}]},
    ]
    found = texts(json.dumps({"cells": cells}), "notebook")
    assert found == ["```\nopen", "```\nf()\n```\n\nOutput:\n```\n0.93\n```"]


@pytest.mark.parametrize(
    ("library", "reader", "name", "package"),
    [
        ("anydoc", "office", "handbook.docx", "firecrawl-anydoc"),
        ("pypdfium2", "pdf", "handbook.pdf", "pypdfium2"),
        ("selectolax.lexbor", "html", "a.html", "selectolax"),
    ],
)
def test_a_missing_library_costs_only_its_formats(
    service, tmp_path, monkeypatch, library, reader, name, package
):
    (tmp_path / "docs").mkdir()
    for one in ("handbook.docx", "handbook.pdf"):
        (tmp_path / "docs" / one).write_bytes((DATA / one).read_bytes())
    for one in ("a.html", "a.md", "a.csv"):
        (tmp_path / "docs" / one).write_text("Orders ship on Mondays.")
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"{formats.__name__}.{reader}", raising=False)
    with pytest.raises(UnavailableError, match=f"cannot be read: {package} is "):
        read(tmp_path / "docs" / name)
    report = service.import_document_tree(tmp_path / "docs", confirmed=True)
    assert (report["counts"]["imported"], report["counts"]["skipped"]) == (4, 1)
    assert report["files"][-1]["path"] == name and package in report["files"][-1]["reason"]


def test_a_repositorys_pages_need_none_of_those_libraries():
    code = (
        "import sys; from forelore.knowledge.pages import read_page;"
        "assert read_page('a.md', 'document', b'|a|b|\\n|-|-|').parts;"
        "assert not sys.modules.keys() & {'anydoc', 'selectolax', 'pypdfium2', 'olefile'}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
