"""Each format gives cited passages, however the file was saved, or a refusal with its cause."""

import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelore import UnavailableError, ValidationError
from forelore.documents import formats
from forelore.documents.passages import Section, cut
from forelore.settings import Settings

DATA = Path(__file__).parent / "data"
REFUNDS = "Refunds take five days"
ROWS = "Plan: Team; Price: 12,5; Owner: Zoë\nPlan: Solo; Price: 4; Owner: Lee; Ann"
TEXTS = {
    "a.md": (
        "# Guide\n\n## Deploy\n\nRun é.\n\n```\n# no\n```\n",
        "Deploy",
        "Run é.\n\n```\n# no\n```",
    ),
    "a.rst": (
        "=====\nGuide\n=====\n\nDeploy\n------\n\nRun :func:`é`.\n",
        "Deploy",
        "Run :func:`é`.",
    ),
    "a.html": ("<nav>Home</nav><h2>Deploy</h2>\n<p>Run é.<script>x()</script>", "Deploy", "Run é."),
    "a.txt": ("Run é.\n\nThen rest.\n", "", "Run é.\n\nThen rest."),
    "a.json": ('{"db": {\n"name": "é", "v": 1.10}}', "", "db.name: é\ndb.v: 1.10"),
    "a.jsonl": ('{"a": "é"}\n\n{"a": 2}\n', "", "a: é\n\na: 2"),
    "a.xml": ('<r>\n<db port="5"><name>é</name></db></r>', "", "db.port: 5\ndb.name: é"),
    "a.toml": ('[db]\nname = "é"\n', "db", '[db]\nname = "é"'),
    "a.yaml": ("db:\n  name: é\n", "db", "db:\n  name: é"),
    "a.py": ("# é\ndef pay():\n    pass\n", "pay", "# é\ndef pay():\n    pass"),
    "a.csv": ('Plan,Price,Owner\nTeam,"12,5",Zoë\nSolo,4,Lee; Ann\n', "", ROWS),
}


def read(path, data=None, encoding=""):
    if data is not None:
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    parsed = formats.read(path, formats.format_of(path.name), Settings(), encoding)
    return [(passage.citation(path.name), passage.text) for passage in cut(parsed.sections)]


@pytest.mark.parametrize("name", TEXTS)
def test_text_formats_read_alike_in_every_encoding_and_line_end(tmp_path, name):
    text, heading, expected = TEXTS[name]
    wanted = [(f"{name} § {heading}" if heading else name, expected)]
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        for end in ("\n", "\r\n", "\r"):
            assert read(tmp_path / name, text.replace("\n", end).encode(encoding)) == wanted
    with pytest.raises(ValidationError, match="--encoding cp1252"):
        read(tmp_path / name, text.encode("cp1252"))
    assert read(tmp_path / name, text.encode("cp1252"), "cp1252") == wanted
    assert read(tmp_path / name, text, "cp1252") == wanted


def test_json_lines_as_people_save_them(tmp_path):
    for text in ('[\n{"a": 1},\n{"a": 2}\n]', '{"a": 1},\n{"a": 2},  \n'):
        assert read(tmp_path / "a.jsonl", text) == [("a.jsonl", "a: 1\n\na: 2")]


def test_a_declared_encoding_is_believed(tmp_path):
    page = '<meta charset="windows-1251"><p>Привет</p>'.encode("cp1251")
    assert read(tmp_path / "a.html", page) == [("a.html", "Привет")]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ('Plan;Price;Owner\nTeam;12,5;Zoë\nSolo;4;"Lee; Ann"', ""),
        ("Plan\tPrice\tOwner\n\t\t\nTeam\t12,5\tZoë\n\nSolo\t4\tLee; Ann\n", ""),
        ('sep=;\nPlan ; Price ; Owner;;\nTeam ; 12,5 ; Zoë;;\nSolo ; 4 ; "Lee; Ann";;', ""),
        ('Prices;;\n;;\nPlan;Price;Owner\nTeam;12,5;Zoë\nSolo;4;"Lee; Ann"', "Prices\n"),
        ('Prices, net\n\nPlan;Price;Owner\nTeam;12,5;Zoë\nSolo;4;"Lee; Ann"', "Prices, net\n"),
        ('As of:,May\nPlan,Price,Owner\nTeam,"12,5",Zoë\nSolo,4,Lee; Ann', "As of: May\n"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, title):
    assert read(tmp_path / "a.csv", text) == [("a.csv", title + ROWS)]


def test_rows_keep_their_headers_and_a_new_row_changes_few_passages(tmp_path):
    rows = [f"service-{n},team {n * 7919 % 101}" for n in range(600)]
    before = read(tmp_path / "a.csv", "\n".join(["Service,Owner", *rows]))
    after = read(tmp_path / "a.csv", "\n".join(["Service,Owner", "ledger,finance", *rows]))
    assert len(before) > 15 and len(set(after) - set(before)) <= 3
    table = ["|Service|Owner|", "|-|-|", *(f"|{row.replace(',', '|')}|" for row in rows)]
    parts = read(tmp_path / "a.md", "\n".join(table))
    assert len(parts) > 5 and all(text.startswith("|Service|Owner|") for _, text in parts)


@pytest.mark.parametrize(
    ("name", "place", "text"),
    [
        ("handbook.docx", " § Refunds", "| Team | 12 € |"),
        ("handbook.odt", " § Refunds", REFUNDS),
        ("handbook.rtf", "", "at the café"),
        ("handbook.epub", " § Refunds", REFUNDS),
        ("handbook.pdf", ", page 2", REFUNDS),
        ("talk.pptx", " § Refunds", "Mention the bank holiday."),
        ("talk.odp", " § Refunds", REFUNDS),
        ("prices.xlsx", ", sheet Prices", "Plan: Team; Price: 12.5; Since: 2026-03-01"),
        ("prices.xlsx", ", sheet Owners", "Service: Ledger; Owner: Zoë"),
        ("prices.ods", "", "Plan: Team; Price: 12.5"),
    ],
)
def test_office_formats(tmp_path, name, place, text):
    assert text in dict(read(DATA / name))[name + place]
    if not name.endswith(".rtf"):
        with pytest.raises(ValidationError, match="damaged"):
            read(tmp_path / name, (DATA / name).read_bytes()[:300])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", '{"a": 1\n"b"}', "Line 2 is not valid JSON"),
        ("a.json", "[" * 200 + "]" * 200, "nested"),
        ("a.json", "[" * 200_000, "nested"),
        ("a.xml", "<a><b></a>", "not well-formed XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><a>&x;</a>', "entities"),
        ("a.csv", 'a,b\n1,"open\n2,3\n', "never closed"),
        ("a.txt", b"\x7fELF\x00\x00\x01", "binary"),
        ("a.md", b"a" * (10 * 2**20 + 1), "the limit is 10 MB"),
        ("a.pdf", (DATA / "locked.pdf").read_bytes(), "password"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_names_its_cause(tmp_path, name, data, cause):
    with pytest.raises(ValidationError, match=cause):
        read(tmp_path / name, data)


def test_an_archive_bomb_is_refused_unopened(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("word/document.xml", "w") as part,
    ):
        for _ in range(201):
            part.write(bytes(2**20))
    with pytest.raises(ValidationError, match="unpacks to over 200 MB"):
        read(tmp_path / "a.docx")


def test_nothing_outside_a_file_is_read(tmp_path):
    (tmp_path / "private.txt").write_text("The private plan.")
    found = read(tmp_path / "a.rst", f"Title\n=====\n\n.. include:: {tmp_path / 'private.txt'}\n")
    assert found and "private plan" not in str(found)


def test_rst_with_targets_substitutions_and_directives(tmp_path):
    text = (
        "Use\n===\n\n.. _home: https://example.invalid\n\n.. |x| replace:: *X*\n\n.. note:: home_"
    )
    assert read(tmp_path / "a.rst", text) == [("a.rst § Use", text.split("\n\n", 1)[1])]


def test_front_matter():
    text = "---\nTitle: Deploys\ntags: ops, infra\naliases: [Shipping]\nstatus: no\n---\nRun it."
    parsed = formats.read_text(text, "markdown")
    assert parsed[1:4] == ("Deploys", ("ops", "infra"), ("Shipping",))
    assert [passage.text for passage in cut(parsed.sections)] == ["status: no\n\nRun it."]
    broken = formats.read_text("---\ntitle: a: b\n---\nRun it.", "markdown")
    assert [passage.text for passage in cut(broken.sections)] == ["title: a: b\n\nRun it."]


def test_a_key_is_redacted_before_it_could_be_cut_in_two():
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"] * 60)
    key = f"-----BEGIN {'PRIVATE'} KEY-----\n{body}\n-----END {'PRIVATE'} KEY-----"
    (passage,) = cut([Section(["Our key:", key])])
    assert passage.redacted and "MIIE" not in passage.text


@given(
    st.lists(st.tuples(st.text("ab .\n", min_size=1, max_size=30), st.integers(1, 300)), max_size=8)
)
def test_cutting_loses_no_letter_and_keeps_the_size(parts):
    blocks = [text * times for text, times in parts]
    texts = [passage.text for passage in cut([Section(blocks)])]
    assert [*filter(str.isalpha, "".join(texts))] == [*filter(str.isalpha, "".join(blocks))]
    assert all(len(text) < 2_400 for text in texts)


def scan():
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("L", (900, 200), "white")
    ImageDraw.Draw(image).text((30, 60), REFUNDS, font=ImageFont.load_default(56))
    return image


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_pictures_and_scans_are_recognised(tmp_path):
    scan().save(tmp_path / "a.png")
    scan().save(tmp_path / "a.pdf")
    assert read(tmp_path / "a.png") == [("a.png", REFUNDS)]
    assert read(tmp_path / "a.pdf") == [("a.pdf, page 1", REFUNDS)]


def test_without_its_program_or_model_a_file_says_what_it_needs(tmp_path, monkeypatch):
    scan().save(tmp_path / "a.pdf")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValidationError, match=r"It is a scan.*Tesseract"):
        read(tmp_path / "a.pdf")
    with pytest.raises(UnavailableError, match="Transcription needs"):
        read(tmp_path / "a.wav", b"RIFF")
