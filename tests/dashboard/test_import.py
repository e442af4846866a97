"""The Import screen."""


def texts(store, **filters):
    return [memory["content"] for memory in store.list_memories(**filters)["memories"]]


def test_an_import_is_previewed_cancelled_and_resumed(service, visit, tmp_path):
    folder = tmp_path / "handbook"
    folder.mkdir()
    for number in range(3):
        (folder / f"rule-{number}.md").write_text(
            f"# Rule {number}\n\nDesk {number} is by a window."
        )
    screen = visit(service)
    screen.open("import")
    screen.press("Browse")
    for name in (tmp_path.parent.name, tmp_path.name, "handbook", "Choose this folder", "Preview"):
        screen.press(name)
    screen.sees("rule-2.md")
    assert screen.faults() == []
    assert texts(service) == []
    # Holding the write lock keeps the import running for as long as the test needs.
    with service._ctx.db.write():
        screen.press("Import 3 files")
        screen.get_by_role("progressbar").wait_for()
        with screen.expect_response("**/cancel_import"):
            screen.press("Cancel")
    screen.sees("Cancelled")
    assert len(texts(service)) < 3
    screen.press("Resume")
    screen.button("Update").wait_for()
    assert len(texts(service, q="window")) == 3


def test_on_a_phone_a_refusal_is_explained_and_a_source_can_be_updated(service, visit, tmp_path):
    (folder := tmp_path / "the_handbook_of_the_whole_engineering_department").mkdir()
    (folder / "desks.md").write_text("# Desks\n\nEach desk is by a window.")
    service.import_document_tree(folder, confirmed=True)
    screen = visit(service)
    screen.set_viewport_size({"width": 375, "height": 800})
    screen.open("import")
    screen.fill("Folder or file", "/no/such/repo_root")
    screen.press("Preview")
    screen.sees("/no/such/repo_root is outside the folders that this server may read. Pick")
    assert (screen.faults(), screen.out_of_sight()) == ([], [])
    (folder / "chairs.md").write_text("# Chairs\n\nEach chair has wheels.")
    screen.press("Update")
    screen.sees("1 passage added")
    assert len(texts(service, q="wheels")) == 1
    screen.refused(403)
