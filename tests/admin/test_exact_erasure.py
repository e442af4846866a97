"""An erasure takes all of its text, wherever that is kept, and nothing else."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from forelore import NotFoundError
from forelore.store.sqlite import SQLite
from tests.admin.test_erasure import TEXT, traces_in
from tests.support import with_token


def live(service):
    return sorted(memory["content"] for memory in service.list_memories()["memories"])


def test_what_only_a_backup_holds_after_a_restore_is_erased_there(service, home):
    early = service.backup()["path"]
    note = service.remember(TEXT, repo="api")["id"]
    promoted = service.promote(note, "workspace")["id"]
    previous = service.restore(early, confirmed=True)["previous"]
    result = service.secure_erase(note, confirmed=True)
    assert (result["status"], result["erased"]) == ("erased", [note, promoted])
    assert traces_in(home) == []
    service.restore(previous, confirmed=True)
    assert live(service) == []


def test_what_only_a_backup_holds_after_its_workspace_went_is_erased_there(service, home, cli):
    note = service.remember(TEXT, workspace="shop")["id"]
    service.backup()
    service.delete_workspace("shop", confirmed=True)
    assert cli("erase", note, "--yes").exit_code == 0
    assert traces_in(home) == []


def test_a_copy_that_only_a_backup_holds_goes_too(service, home):
    ids = [service.remember(text)["id"] for text in (TEXT, "Use uv.")]
    early = service.backup()["path"]
    merged = service.merge(ids, f"Use uv. {TEXT}")["id"]
    service.restore(early, confirmed=True)
    assert service.secure_erase(ids[0], confirmed=True)["erased"] == [ids[0], merged]
    assert (traces_in(home), live(service)) == ([], ["Use uv."])


def test_an_unfinished_backup_goes_too(service, home):
    note = service.remember(TEXT)["id"]
    backup = Path(service.backup()["path"])
    backup.rename(backup.with_name(f".{backup.name}.0a1b2c3d.part"))
    assert service.secure_erase(note, confirmed=True)["status"] == "erased"
    assert traces_in(home) == []


def test_a_backup_of_the_first_format_is_cleaned_and_keeps_its_format(service, home):
    sample = Path(__file__).parents[1] / "formats" / "v1"
    backup = Path(service.backup()["path"])
    backup.write_bytes(gzip.decompress((sample / "store.db.gz").read_bytes()))
    records = map(json.loads, (sample / "export.jsonl").read_text("utf-8").splitlines())
    note = next(r["id"] for r in records if r.get("content") == "No deploys on Fridays.")
    assert len(service.secure_erase(note, confirmed=True)["erased"]) == 2
    assert not any(b"on Fridays" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    with closing(SQLite(backup, None)) as opened:
        assert opened.value("SELECT MAX(version) FROM forelore_migrations") == 1


def test_all_that_quotes_the_text_is_named_and_can_be_erased(store, home):
    note = store.remember(TEXT)["id"]
    quoting = [store.remember(f"Day {n}: {TEXT}", mtype="episodic")["id"] for n in range(25)]
    quoting.append(store.remember(TEXT.upper().replace(" ", "\n"), workspace="other")["id"])
    quoting.append(store.record_event("heard", f"They said: {TEXT}")["id"])
    quoting.append(store.start_session()["session_id"])
    store.end_session(quoting[-1], summary="Done.", open_threads=[TEXT])
    quoting.append(store.retire(store.remember("Use uv.")["id"], reason=TEXT)["id"])
    assert store.secure_erase(note, confirmed=True)["also_quoted_in"] == sorted(quoting)
    for one in quoting:
        assert store.secure_erase(one, confirmed=True)["erased"] == [one]
    assert (store.stats()["total_rows"], store.list_events()["events"]) == (0, [])
    assert traces_in(home) == []
    assert store.verify_receipts()["valid"]


@pytest.mark.parametrize("place", [{"repo": "blog"}, {"workspace": "blog"}])
def test_an_independent_memory_with_the_same_words_stays_and_is_named(store, place):
    note = store.remember("Squash before merging.", repo="shop")["id"]
    other = store.remember("Squash before merging.", **place)["id"]
    result = store.secure_erase(note, confirmed=True)
    assert (result["erased"], result["also_quoted_in"]) == ([note], [other])
    assert live(store) == ["Squash before merging."]


def test_the_earlier_version_of_a_secret_goes_alone_but_the_secret_takes_it_along(store):
    for erased, count in ((0, 1), (1, 2)):
        text = f"The code is {erased}."
        ids = [store.remember(text, repo=f"r{erased}", sensitivity=s)["id"] for s in LEVELS]
        assert len(store.secure_erase(ids[erased], confirmed=True)["erased"]) == count
    assert live(store) == ["The code is 0."]


LEVELS = ("normal", "secret")


@pytest.mark.parametrize(
    ("then", "left"),
    [
        (lambda store, one: store.correct(one, "Deploy on Friday."), ["Deploy on Friday."]),
        (lambda store, one: store.retire(one), []),
        (lambda store, one: store.undo(one), ["Deploy on Monday."]),
        (lambda store, one: store.promote(one, "workspace"), ["Deploy on Monday."]),
        (lambda store, one: store.retire(store.promote(one, "workspace")["id"]), []),
    ],
)
def test_the_other_source_of_an_erased_merge_shares_the_merges_fate(store, then, left):
    ids = [store.remember(text, repo="api")["id"] for text in (TEXT, "Deploy on Monday.")]
    then(store, store.merge(ids, f"{TEXT} Deploy on Monday.")["id"])
    store.secure_erase(ids[0], confirmed=True)
    assert live(store) == left


def test_a_token_erases_from_backups_only_what_is_still_its_own(service, home):
    own, moved = (service.remember(text, workspace="shop")["id"] for text in (TEXT, "Use uv."))
    foreign = service.remember(f"See: {TEXT}", workspace="hr")["id"]
    service.backup()
    service.move_memories([moved], "hr", dry_run=False)
    token = service.create_token("ci", role="writer", workspaces=["shop"])["token"]
    limited = with_token(service, token)
    for one in (moved, foreign):
        with pytest.raises(NotFoundError):
            limited.secure_erase(one, confirmed=True)
    result = limited.secure_erase(own, confirmed=True)
    assert (result["status"], result["also_quoted_in"]) == ("erased", [])
    assert str(home) not in str(result)
    service.secure_erase(foreign, confirmed=True)
    assert (live(service), traces_in(home)) == (["Use uv."], [])


def test_an_empty_backup_can_be_restored_after_an_erasure_and_exports_stay_known(service, tmp_path):
    empty = service.backup()["path"]
    service.secure_erase(service.remember("Use uv.")["id"], confirmed=True)
    note = service.remember(TEXT)["id"]
    export = service.export(str(tmp_path / "all.jsonl"))["path"]
    service.restore(empty, confirmed=True)
    assert export in service.secure_erase(note, confirmed=True)["not_reached"][0]
