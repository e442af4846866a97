"""What was erased stays out, though its source still holds it."""

import itertools
import shutil
from collections import Counter

import pytest

from forelore import MemoryService
from forelore.store import marks
from tests.documents.test_folders import DEPLOYS, GUIDE, REFUNDS, edit, live, load
from tests.knowledge.support import served
from tests.stores import engines_for


@pytest.fixture
def docs(store, tmp_path):
    """A folder that was imported, and whose passage on refunds was then erased."""
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "guide.md").write_text(GUIDE)
    load(store, tmp_path / "docs")
    store.secure_erase(live(store)[REFUNDS]["id"], confirmed=True)
    return tmp_path / "docs"


def held(service):
    found = service.list_memories(history=True, review_state="any")["memories"]
    return sorted({memory["content"] for memory in found})


@engines_for(
    ("old", "new", "added"),
    [
        ("# Guide", "# Guide", []),
        ("## Deploys", "## Hours\n\nWe open at nine.\n\n## Deploys", ["We open at nine."]),
        ("## Refunds", "## Money back", []),
        (REFUNDS, "Refunds take\nfive DAYS", []),
        (REFUNDS, f"Ask Ines first. {REFUNDS}\n\nKeep it.", ["Ask Ines first. Keep it."]),
        (REFUNDS, "Refunds take nine days.", ["Refunds take nine days."]),
    ],
    on_postgresql=[2, 4],
)
def test_a_changed_file_brings_only_its_new_text(store, docs, old, new, added):
    edit(docs, old, new)
    load(store, docs)
    assert held(store) == sorted([DEPLOYS, *added])
    assert load(store, docs)["counts"]["added"] == 0


def test_a_moved_file_or_folder_does_not_bring_it_back(store, docs, tmp_path):
    (docs / "guide.md").rename(docs / "handbook.md")
    report = load(store, docs)
    assert "Erased text was left out of 1 passage." in [file["reason"] for file in report["files"]]
    assert report["counts"]["moved"] == 1
    load(store, shutil.move(docs, tmp_path / "elsewhere"))
    assert held(store) == [DEPLOYS]


def test_it_stays_out_of_a_workspace_that_is_made_again_and_of_an_exported_store(
    store, docs, tmp_path
):
    with MemoryService.create() as other:
        other.import_export(store.export(str(tmp_path / "all.jsonl"))["path"])
        store.delete_workspace("default", confirmed=True)
        for service in (store, other):
            load(service, docs)
            assert held(service) == [DEPLOYS]


def test_it_stays_out_after_a_restore(service, tmp_path):
    (tmp_path / "guide.md").write_text(GUIDE)
    backup = shutil.copy(service.backup()["path"], tmp_path / "unknown.db")
    load(service, tmp_path / "guide.md")
    service.secure_erase(live(service)[REFUNDS]["id"], confirmed=True)
    service.restore(str(backup), confirmed=True)
    load(service, tmp_path / "guide.md")
    assert held(service) == [DEPLOYS]


def test_someone_may_say_it_again_and_an_import_leaves_that_alone(store, docs):
    said = store.remember(REFUNDS)["id"]
    load(store, docs)
    assert [m["id"] for m in store.list_memories()["memories"] if REFUNDS in m["content"]] == [said]


def test_a_correction_outlives_the_erasure_of_its_passage(store, docs):
    passage = live(store)[DEPLOYS]["id"]
    store.correct(passage, "Deploys go out daily.")
    store.secure_erase(passage, confirmed=True)
    load(store, docs)
    assert list(live(store)) == ["Deploys go out daily."]


def test_passages_of_the_same_shape_stay_when_their_file_moves(service, tmp_path):
    page = "".join(f"## Host {n}\n\nThe port is {n}.\n\n" for n in range(1000, 1900))
    (tmp_path / "ports.md").write_text(page)
    load(service, tmp_path)
    service.secure_erase(service.list_memories(limit=1)["memories"][0]["id"], confirmed=True)
    assert service.stats()["memories"] == 899
    (tmp_path / "ports.md").rename(tmp_path / "hosts.md")
    load(service, tmp_path)
    assert service.stats()["memories"] == 899


def test_marks_confirm_no_guess():
    text = "The safe opens with {}. Ask\nInes for it."
    fits = Counter(marks.of(text.format(f"{pin:04d}")) for pin in range(10_000))
    assert len(fits) <= 256
    assert min(fits.values()) >= 10
    names = map("".join, itertools.product("abcdefgh", repeat=5))
    assert sum(marks.of(text.format(name)) == marks.of(text.format("decaf")) for name in names) > 50


@pytest.mark.parametrize("moved", ["passage", "repository"])
def test_a_move_to_another_workspace_does_not_bring_it_back(store, repo, moved):
    repo.commit({"docs/guide.md": GUIDE})
    load(store, repo.root / "docs", repo_root=repo.root)
    passage = live(store)[REFUNDS]["id"]
    if moved == "passage":
        store.move_memories([passage], "hr", dry_run=False)
    store.secure_erase(passage, confirmed=True)
    if moved == "repository":
        store.set_workspace_routing("client", "shop")
    repo.commit({"docs/guide.md": f"{GUIDE}\n## More\n\nAnother section of this guide.\n"})
    load(store, repo.root / "docs", repo_root=repo.root)
    assert DEPLOYS in held(store) and REFUNDS not in held(store)
    assert served(store, repo).keys() == {"Change"}
