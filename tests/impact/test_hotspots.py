from tests.histories import grow


def test_it_lists_busy_files_and_couplings_across_folders(service, repo):
    pairs = ["api/a.py web/b.js"] * 4 + ["api/a.py api/c.py"] * 5 + ["api/c.py tests/test_c.py"] * 3
    grow(repo, *["gone.py uv.lock"] * 12, *pairs)
    repo.commit({"gone.py": None})
    result = service.hotspots(repo_root=str(repo.root), limit=2)
    assert [(f["path"], f["commits"]) for f in result["files"]] == [
        ("api/a.py", 9),
        ("api/c.py", 8),
    ]
    assert result["couplings"] == [{"paths": ["api/a.py", "web/b.js"], "together": 4, "of": 9}]
    recent = service.hotspots(repo_root=str(repo.root), commits=3)
    assert {file["path"] for file in recent["files"]} == {"api/c.py", "tests/test_c.py"}


def test_files_that_change_as_one_are_one_coupling(service, repo):
    grow(repo, *["a/v.json b/v.json c/v.json"] * 5)
    (coupling,) = service.hotspots(repo_root=str(repo.root))["couplings"]
    assert coupling == {"paths": ["a/v.json", "b/v.json", "c/v.json"], "together": 5, "of": 5}
