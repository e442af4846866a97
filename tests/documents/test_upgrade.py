"""An import takes up a better reading, and leaves what someone did to the earlier one."""

import time

import pytest

from forelore.documents import files, formats
from forelore.documents.passages import Parsed, Section
from forelore.knowledge import gaps
from forelore.knowledge.pages import read_page
from tests.documents.test_folders import live, load
from tests.documents.test_office import pdf
from tests.documents.test_pages import NOTED

PAGE = (
    "<h2>A</h2>The cap is 10<sup>6</sup>.<h2>B</h2>The area is 5 m<sup>2</sup>."
    "<h2>C</h2><table><tr><th>Area<th>Town<tr><td rowspan=2>EU<td>Porto<tr><td>Graz"
)
CAP, AREA, TOWNS = (
    "The cap is 106.",
    "The area is 5 m2.",
    "| Area | Town |\n| EU | Porto |\n| Graz |",
)


@pytest.fixture
def earlier(store, tmp_path, monkeypatch):
    """Import a folder as an earlier reader did, which gave these texts for its files."""

    def read_earlier(readings):
        def read(path, *_):
            return Parsed(
                [Section([t], (h,)) for h, t in zip("ABC", readings[path.name], strict=False)]
            )

        time.sleep(0.002)
        with monkeypatch.context() as patch:
            patch.setattr(formats, "read", read)
            patch.setattr(formats, "READING", 1)
            load(store, tmp_path / "docs")
        return {text: memory["id"] for text, memory in live(store).items()}

    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.html").write_text(PAGE)
    return read_earlier


def test_what_was_retired_or_corrected_stays_so(store, earlier, tmp_path):
    ids = earlier({"a.html": [CAP, AREA, TOWNS]})
    store.retire(ids[TOWNS])
    store.correct(ids[AREA], "The area is six square metres.")
    for added in (1, 0):
        report = load(store, tmp_path / "docs")
        assert (report["state"], report["counts"]["added"]) == ("completed", added)
        assert live(store).keys() == {"The cap is 10^6.", "The area is six square metres."}


def test_an_unchanged_pdf_is_read_once_more(store, earlier, tmp_path, monkeypatch):
    words = [("Order", 50, 700, 10)]
    (tmp_path / "docs" / "b.pdf").write_text(pdf(words, ["/Subtype/Widget/FT/Tx/T(Name)/V(Ines)"]))
    earlier({"a.html": [], "b.pdf": ["Order"]})
    load(store, tmp_path / "docs" / "b.pdf")
    assert list(live(store)) == ["Order\n\nName: Ines"]
    monkeypatch.delattr("forelore.documents.formats.pdf.read")
    assert load(store, tmp_path / "docs" / "b.pdf")["counts"]["unchanged"] == 1


@pytest.mark.parametrize("erased", [CAP, AREA, "Alone."])
def test_an_erasure_that_kept_only_an_id_holds_while_its_file_is_unchanged(
    store, earlier, tmp_path, erased
):
    docs = tmp_path / "docs"
    (docs / "b.md").write_text("Alone.")
    (docs / "c.html").write_text("2<sup>8</sup>")
    ids = earlier({"a.html": [CAP, AREA], "b.md": ["Alone."], "c.html": ["28"]})
    store.secure_erase(ids[erased], confirmed=True)
    with store._ctx.db.write():
        store._ctx.db.run("UPDATE tombstones SET clock = '', origin = '', marks = ''")
    (docs / "a2.md").write_text("A new page.")
    report = load(store, docs)
    assert live(store).keys() == {CAP, AREA, "Alone.", "2^8", "A new page."} - {erased}
    assert files._ERASED in [file["reason"] for file in report["files"]]
    (docs / "a.html").write_text("Rewritten.")
    load(store, docs)
    assert "Rewritten." in live(store)


def test_the_first_releases_passages_are_looked_for_as_it_cut_them():
    page = f"{NOTED}\n# C\n\nMore[^c].\n\n# Notes\n\n[^c]: In the end.\n"
    parts = read_page("a.md", "document", gaps._as_first_read(page.encode())).parts
    assert parts[0].text == "The flag[^1] is in [the guide][g]."
    assert parts[-1].citation == "a.md § Notes" and parts[-1].text.endswith("In the end.")
