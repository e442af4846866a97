import json


def test_the_demo_finds_the_job_and_brings_the_note_back(cli, home, monkeypatch):
    monkeypatch.setenv("FORELORE_DB", str(home / "mine.db"))
    result = json.loads(cli("demo", "--json").stdout)
    first, second = result["impact"]["files"][0], result["impact_with_note"]["files"][0]
    assert (first["path"], first["level"]) == ("jobs/nightly_billing.sh", "Critical")
    assert (first["hidden"], first["notes"]) == (True, [])
    assert [note["id"] for note in second["notes"]] == [result["note_id"]]
    assert result["check"]["files"][0]["path"] == first["path"]
    assert "renumber -f here" in result["told"][0] and first["path"] in "".join(result["told"])
    assert "amount is the last column" in result["told"][1]
    assert not home.exists()


def test_the_demo_tells_its_story(cli):
    output = cli("demo").stdout
    assert output.count("Critical") == 2
    assert output.count("by position. When a column is added") == 3
