"""What the look of a text means: hidden, deleted, struck, raised, or in a column.

The files named `looks` were written by python-docx, openpyxl and python-pptx. LibreOffice converted
them to the other formats.
"""

import gzip
import struct

import pytest

from forelore.documents.formats.legacy import xls
from forelore.documents.formats.workbooks import signed
from tests.documents.test_formats import DATA, read
from tests.documents.test_office import pdf

PORTS = "| Service | Port | Owner |\n| --- | --- | --- |\n| api |  | Ana |\n| web | 443 |  |"


def whole(path, content=None):
    return "\n".join(text for _, text in (read(path) if content is None else read(path, content)))


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt"])
def test_a_document_has_what_its_editor_shows(suffix):
    text = whole(DATA / f"looks.{suffix}")
    assert not any(word in text for word in ("HIDDEN", "DELETED", "MOVEDFROM"))
    for shown in (
        *("Visible start. Visible end.", "Cap 10^6 rows by position.", "Price ~~50~~40 now."),
        *("Moved: movedto", "changed X10", "Bold 123", "Limit 10^6", "Should be 10^9"),
    ):
        assert shown in text
    assert suffix != "docx" or "Delay 5 μs and ≥ 3" in text


def test_rtf_groups_inherit_and_end_their_looks(tmp_path):
    body = (
        r"A {\v hid{\b den}}{\deleted gone\deleted0 kept} \v x\plain 10{\up6 6} 10{\super\up0 7} "
        r"1{\up1 2} H{\dn4 2}O {\b 1}{\i 2} \{z\}"
    )
    assert whole(tmp_path / "a.rtf", rf"{{\rtf1 {body}}}") == "A kept 10^6 10^7 12 H₂O 12 {z}"


@pytest.mark.parametrize(("suffix", "formula"), [("xlsx", "=1+2"), ("xls", "3")])
def test_a_sheet_keeps_powers_struck_text_and_signs(suffix, formula):
    assert set(whole(DATA / f"looks.{suffix}").split("\n")) >= {
        "Name: pow; Value: 10^6; Note: H₂O ≥ ж",
        "Name: struck; Value: ~~50~~40; Note: ~~old plan~~",
        "Name: neg; Value: (5); Note: x",
        "Name: negred; Value: -5; Note: x",
        f"Name: formula; Value: {formula}; Note: x",
    }


@pytest.mark.parametrize("code", ["0;[Red]-0", "0_);[Red](0)", "[>9]0;[Red]0", "[Red]0"])
def test_a_format_that_shows_its_sign_is_left_alone(code):
    assert signed(code) == code


def test_an_old_sheets_string_may_go_on_in_another_record_and_width():
    first = bytes(8) + struct.pack("<HBH", 4, 8, 1) + b"10"
    second = b"\1" + "6ж".encode("utf-16-le") + struct.pack("<HHHB", 2, 5, 1, 0) + b"x"
    found = xls._strings([memoryview(first), memoryview(second)])
    assert [(t.decode("utf-16-le"), runs) for t, runs in found] == [("106ж", [(2, 5)]), ("x", [])]


def test_old_slides_keep_powers_and_tables(tmp_path):
    text = whole(tmp_path / "a.ppt", gzip.decompress((DATA / "looks.ppt.gz").read_bytes()))
    assert "Cap is 10^6 rows, CO₂ bold price" in text and "Ещё 2^10" in text and PORTS in text


def test_a_slide_is_cited_by_its_own_title():
    *_, hidden, untitled = read(DATA / "looks.pptx")
    assert hidden == ("looks.pptx § Dropped plan (hidden)", "- HIDDENSLIDE")
    assert untitled[0] == "looks.pptx" and untitled[1].startswith("Untitled slide text")
    assert "HIDDENSHAPE" not in untitled[1]


def placed(*cells):
    """Each is a text, its column and its line."""
    return pdf([(text, 50 + 120 * across, 700 - 12 * down, 10) for text, across, down in cells])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            [
                ("Team 5", 0, 0),
                ("10", 1, 0),
                ("Solo", 0, 1),
                ("7", 1, 2),
                ("Pro", 0, 3),
                ("9", 1, 3),
            ],
            "| Team 5 | 10 |\n| Solo |  |\n|  | 7 |\n| Pro | 9 |",
        ),
        (
            [
                *(("a", 0, 0), ("one", 1, 0), ("two", 1, 1), ("5", 2, 0)),
                *(("b", 0, 3), ("three", 1, 3), ("6", 2, 3), ("days", 2, 4)),
            ],
            "| a | one two | 5 |\n| b | three | 6 days |",
        ),
        ([("1.", 0, 0), ("Build", 1, 0), ("2.", 0, 1), ("Ship", 1, 1)], "1. Build\n2. Ship"),
        ([("Use the read-", 0, 0), ("only copy.", 0, 1)], "Use the read-only copy."),
        ([("A replica or rep-", 0, 0), ("lica.", 0, 1)], "A replica or replica."),
    ],
)
def test_a_pdfs_lines(tmp_path, cells, expected):
    assert whole(tmp_path / "a.pdf", placed(*cells)) == expected


def test_a_pdfs_hidden_field_is_left_out(tmp_path):
    fields = ["/Subtype/Widget/FT/Tx/F 2/T(Cost)/V(3)", "/Subtype/Widget/FT/Tx/T(Price)/V(9)"]
    assert whole(tmp_path / "a.pdf", pdf([], fields)) == "Price: 9"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<style>.x{display:none}</style>a<p class=x>b", "a"),
        ("<style>@media print{.x{display:none}}</style><p class=x>b", "b"),
        ("<style>.x{display:none}.x.on{display:block}</style><p class=x>b", "b"),
        ("<style>.x{display:none}</style><p class=x>b<script>show()</script>", "b"),
        ("a<p style='visibility: hidden'>b", "a"),
        ("<style>.x{text-decoration:line-through}</style><b class=x>50</b>40", "~~50~~40"),
        ("<b style='display:block'>10</b>20", "10 20"),
        ("<pre>a <b hidden>b</b><del>1</del>2</pre>", "```\na ~~1~~2\n```"),
        (
            "<i title=X></i><table><tr><th>A<th>B<tr><td><svg><title>Yes</title></svg>"
            "<td><i title=No>",
            "| A | B |\n| --- | --- |\n| Yes | No |",
        ),
    ],
)
def test_a_page_is_read_with_its_styles(tmp_path, page, expected):
    assert whole(tmp_path / "a.html", page) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("# by tool, v2\nhost,port\na,1", "# by tool, v2\nhost: a; port: 1"),
        ("# of users,plan\n5,Team\n9,Pro", "# of users: 5; plan: Team\n# of users: 9; plan: Pro"),
    ],
)
def test_a_remark_above_a_table_is_not_its_header(tmp_path, given, expected):
    assert whole(tmp_path / "a.csv", given) == expected
