"""What Word, Excel, PowerPoint, OpenDocument, RTF, EPUB and PDF files hold besides plain text."""

import io
import zipfile

import pytest

from forelore import ValidationError
from forelore.documents.formats.tables import Cell, row_lines
from tests.documents.test_formats import DATA, read

OOXML = "http://schemas.openxmlformats.org"
RELATIONS = f"{OOXML}/officeDocument/2006/relationships"
WORD = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
EXCEL = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style")
)


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def changed(name, part, change):
    with zipfile.ZipFile(DATA / name) as archive:
        parts = {one: archive.read(one) for one in archive.namelist()}
    return zipped(parts | {part: change(parts[part].decode())})


def related(**targets):
    listed = (
        f'<Relationship Id="{key}" Type="{RELATIONS}/{key.rstrip("12")}" Target="{path}"/>'
        for key, path in targets.items()
    )
    space = f"{OOXML}/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{"".join(listed)}</Relationships>'


def run(text, properties="", more=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t>{more}</w:r>'


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"


def test_word(tmp_path):
    up, down = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
    marks = '<w:footnoteReference w:id="2"/><w:commentReference w:id="0"/>'
    first = run("Cap ", "<w:b/>") + run("10", "<w:i/>") + run("6", up) + run(" CO") + run("2", down)
    second = (
        run("5 m") + run("2", '<w:rStyle w:val="Up"/>') + run(" for 10", "", "<w:noBreakHyphen/>")
    )
    second += run("20 ", "", '<w:sym w:font="Symbol" w:char="F0B3"/>')
    rows = [
        cell("Area") + cell("Q1") + cell("Q2"),
        cell("EU", '<w:vMerge w:val="restart"/>') + cell("1") + cell("2"),
        cell("", "<w:vMerge/>") + cell("3", '<w:gridSpan w:val="2"/>'),
    ]
    body = f"<w:p>{first}{run('.', '', marks)}</w:p><w:p>{second}</w:p>"
    body += f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    parts = {
        "_rels/.rels": related(officeDocument="word/document.xml"),
        "word/_rels/document.xml.rels": related(styles="styles.xml", footnotes="footnotes.xml"),
        "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
        "word/styles.xml": f'<w:styles {WORD}><w:style w:type="character" w:styleId="Up">'
        f"<w:rPr>{up}</w:rPr></w:style></w:styles>",
        "word/footnotes.xml": f'<w:footnotes {WORD}><w:footnote w:id="2"><w:p>{run("A day.")}'
        "</w:p></w:footnote></w:footnotes>",
        "word/comments.xml": f'<w:comments {WORD}><w:comment w:id="0" w:author="Ines">'
        f"<w:p>{run('Too &lt;low&gt;.')}</w:p></w:comment></w:comments>",
        "word/header1.xml": f"<w:hdr {WORD}><w:p>{run('Draft 7')}</w:p></w:hdr>",
    }
    assert read(tmp_path / "a.docx", zipped(parts)) == [
        (
            "a.docx",
            "Cap 10^6 CO₂.[^1]\n\n[^1]: A day.\n\nComment by Ines: Too <low>.\n\n"
            "5 m^2 for 10-20 ≥\n\n"
            "| Area | Q1 | Q2 |\n| --- | --- | --- |\n| EU | 1 | 2 |\n| EU | 3 | 3 |",
        ),
        ("a.docx § Page header and footer", "Draft 7"),
    ]


def test_powerpoint(tmp_path):
    raised = '10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'
    raised += '<a:r><a:rPr b="1"/><a:t> days'
    with zipfile.ZipFile(DATA / "talk.pptx") as archive:
        slides = (name for name in archive.namelist() if name.startswith("ppt/slides/s"))
        slide = next(name for name in slides if b"five days" in archive.read(name))
    data = changed("talk.pptx", slide, lambda xml: xml.replace("five days", raised))
    assert "Refunds take 10^6 days" in dict(read(tmp_path / "a.pptx", data))["a.pptx § Refunds"]


def test_excel(tmp_path):
    def sheet(rows, before="", after=""):
        cells = (
            "".join(
                f'<c r="{"ABC"[at]}{number}" t="inlineStr"><is>'
                + (text if "<" in text else f"<t>{text}</t>")
                + "</is></c>"
                for at, text in enumerate(row)
                if text
            )
            for number, row in enumerate(rows, 1)
        )
        data = "".join(
            f'<row r="{n}" hidden="{n == 5:d}">{row}</row>' for n, row in enumerate(cells, 1)
        )
        return f"<worksheet {EXCEL}>{before}<sheetData>{data}</sheetData>{after}</worksheet>"

    power = '<r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r>'
    rows = [["Sales"], ["Area", "2025"], ["", "Q1", "Q2"], ["EU", "1", power], ["", "3", "4"]]
    merges = "".join(f'<mergeCell ref="{one}"/>' for one in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"))
    hidden = '<cols><col min="2" max="2" hidden="1"/></cols>'
    parts = {
        "_rels/.rels": related(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": f"<workbook {EXCEL}><sheets>"
        '<sheet name="Now" sheetId="1" r:id="worksheet1"/>'
        '<sheet name="Old" sheetId="2" state="hidden" r:id="worksheet2"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": related(worksheet1="a.xml", worksheet2="b.xml"),
        "xl/_rels/a.xml.rels": related(comments="comments1.xml"),
        "xl/a.xml": sheet(rows, hidden, f"<mergeCells>{merges}</mergeCells>"),
        "xl/b.xml": sheet([["Was cheaper."]]),
        "xl/comments1.xml": f'<comments {EXCEL}><commentList><comment ref="B4">'
        "<text><t>A guess.</t></text></comment></commentList></comments>",
    }
    assert read(tmp_path / "a.xlsx", zipped(parts)) == [
        (
            "a.xlsx, sheet Now",
            "Sales\nArea: EU; 2025 / Q1: 1; 2025 / Q2: 10^6\nArea: EU; 2025 / Q1: 3; 2025 / Q2: 4\n"
            "Comment on B4: A guess.",
        ),
        ("a.xlsx, sheet Old (hidden)", "Was cheaper."),
    ]


def test_merges_that_only_lay_out_a_sheet_repeat_nothing():
    title = "Exports by country, in thousands of tonnes, as reported for the year"
    rows = [
        ["", title, title, title, "1/"],
        ["", "Land", "Land", "Tonnes"],
        ["", "Chile", "Chile", "62"],
    ]
    grid = [[Cell(text, down, row.index(text)) for text in row] for down, row in enumerate(rows)]
    assert row_lines(grid) == [f"{title} 1/", "Land: Chile; Tonnes: 62"]


def test_old_excel_shows_what_is_hidden():
    assert read(DATA / "hidden.xls") == [
        (
            "hidden.xls, sheet Prices",
            "Plan: Team; Cost: 7; Share: 25%\nPlan: Solo; Cost: 2; Share: 50%",
        ),
        ("hidden.xls, sheet Old (hidden)", "Was cheaper."),
    ]


@pytest.mark.parametrize(("suffix", "kind"), [("odt", "text"), ("ods", "spreadsheet")])
def test_open_document(tmp_path, suffix, kind):
    def row(*cells):
        shown = (
            f"<table:table-cell {spans}>{note * (suffix == 'ods')}<text:p>{text}"
            f"{note * (suffix == 'odt')}</text:p></table:table-cell>"
            if text
            else "<table:covered-table-cell/>"
            for text, spans, note in ((*one, "", "")[:3] for one in cells)
        )
        return f"<table:table-row>{''.join(shown)}</table:table-row>"

    note = "<office:annotation><text:p>A guess.</text:p></office:annotation>"
    rows = row(["Area"], ["Cap"]) + row(["EU", 'table:number-rows-spanned="2"'], ["5", "", note])
    rows += row([""], ['10<text:span text:style-name="Up">6</text:span>'])
    content = (
        f'<office:document-content {ODF}><office:automatic-styles><style:style style:name="Up" '
        'style:family="text"><style:text-properties style:text-position="super 58%"/></style:style>'
        f'</office:automatic-styles><office:body><office:{kind}><table:table table:name="T">{rows}'
        f"</table:table></office:{kind}></office:body></office:document-content>"
    )
    data = zipped(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}
    )
    expected = {
        "odt": "| Area | Cap |\n| --- | --- |\n| EU | 5 |\n| EU | 10^6 |\n\nComment: A guess.",
        "ods": "Area: EU; Cap: 5\nArea: EU; Cap: 10^6\nComment: A guess.",
    }
    assert read(tmp_path / f"a.{suffix}", data) == [(f"a.{suffix}", expected[suffix])]


def test_rtf(tmp_path):
    text = (
        r"{\rtf1\ansi{\header Draft 7\par}{\b Cap} 10{\super 6}, H\sub 2\nosupersub O in C:\\b"
        r"{\*\annotation Too low.}\par}"
    )
    assert read(tmp_path / "a.rtf", text) == [
        ("a.rtf", "Cap 10^6, H₂O in C:\\b\n\nComment: Too low."),
        ("a.rtf § Page header and footer", "Draft 7"),
    ]


def test_a_book(tmp_path):
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="b/b.opf"/></container>',
        "b/b.opf": '<package><item id="a" href="a%201.xhtml" media-type="application/xhtml+xml"/>'
        '<itemref idref="a"/></package>',
        "b/a 1.xhtml": "<html><head><title/></head><body><p>10<sup>6</sup></p></body></html>",
    }
    assert read(tmp_path / "a.epub", zipped(parts)) == [("a.epub", "10^6")]
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="b/a%201.xhtml"/></e>'}
    with pytest.raises(ValidationError, match="DRM"):
        read(tmp_path / "a.epub", zipped(parts | lock))


def pdf(words, annotations=()):
    """Each word is its text, place and size."""
    drawn = " ".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for text, x, y, size in words)
    listed = " ".join(f"{6 + n} 0 R" for n in range(len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{listed}]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        f"/Resources<</Font<</F 5 0 R>>>>/Annots[{listed}]>>",
        f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier>>",
        *(f"<</Type/Annot/Rect[9 9 99 29]{one}>>" for one in annotations),
    ]
    body = "".join(f"{n} 0 obj\n{one}\nendobj\n" for n, one in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def test_a_filled_form_and_its_comments(tmp_path):
    box = "/Subtype/Widget/FT/Btn/AP<</N<</Yes 4 0 R>>>>"
    annotations = [
        "/Subtype/Widget/FT/Tx/T(f1)/TU(Full name:)/V(Ines Duarte)",
        "/Subtype/Widget/FT/Tx/T(Empty)",
        "/Subtype/Widget/FT/Tx/Ff 8192/T(PIN)/V(4711)",
        f"{box}/T(Paid)/V/Yes/AS/Yes",
        f"{box}/T(Late)/V/Off/AS/Off",
        "/Subtype/Widget/FT/Ch/Ff 131072/T(Plan)/Opt[[(s)(Solo)][(t)(Team)]]/V(t)",
        "/Subtype/Text/T(Lee)/Contents(Check this.)",
    ]
    ((_, text),) = read(tmp_path / "a.pdf", pdf([("Order", 50, 700, 10)], annotations))
    assert text.split("\n\n") == [
        *("Order", "Full name: Ines Duarte", "Paid: ticked", "Late: not ticked", "Plan: Team"),
        "Comment by Lee: Check this.",
    ]


def test_a_pdfs_powers_and_tables(tmp_path):
    words = [("Cap 10", 50, 700, 10), ("6", 86, 704, 7), (" or 106", 90.2, 700, 10)]
    rows = [("Plan", "Seats", "Price"), ("Team plus", "", "12"), ("Solo", "1", "")]
    words += [
        (text, 50 + 90 * across, 650 - 15 * down, 10)
        for down, row in enumerate(rows)
        for across, text in enumerate(row)
        if text
    ]
    ((_, text),) = read(tmp_path / "a.pdf", pdf(words))
    assert text == (
        "Cap 10^6 or 106\n\n| Plan | Seats | Price |\n| --- | --- | --- |\n"
        "| Team plus |  | 12 |\n| Solo | 1 |  |"
    )
