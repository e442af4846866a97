"""The docs and the list of the public surface are up to date."""

import re

from scripts import reference, surface

ROOT = reference.ROOT
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page="README.md"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_generated_references_are_current():
    stale = [
        path.name for path, page in reference.pages().items() if path.read_text("utf-8") != page
    ]
    assert stale == [], "Run: python -m scripts.reference"


def test_the_public_surface_is_recorded_and_what_left_it_has_an_upgrade_step():
    recorded, now = surface.FILE.read_text("utf-8"), surface.today()
    before = surface.released(recorded)
    assert recorded == surface.listing(before, now), "Run: python -m scripts.reference"
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert surface.unexplained(before, now, changelog) == [], "Programs rely on these."


def test_only_a_step_of_the_next_release_that_names_it_lets_a_name_leave():
    kept = {"operation recall", "command forelore list"}
    key, flag = "operation recall: result note", "command forelore list: --pinned"
    whole = ["command forelore pin", "command forelore pin: --off"]
    recorded = surface.listing({*kept, key, flag, *whole}, kept | {"operation unreleased"})
    before = surface.released(recorded)

    def left(rows, earlier=""):
        return surface.unexplained(before, kept, f"#\n## Unreleased\n{rows}\n## 0.1\n{earlier}")

    assert left("", "Read `note` of `recall`") == [flag, *whole, key]
    assert key in left("Read a note in `recall`\nRead `note` in `why`\nRead `notes` in `recall`")
    assert left("Read `note` of `recall`\nRun `forelore list --pinned`\nRun `forelore pin`") == []


def test_the_manuals_output_is_what_the_demo_prints(cli):
    def timeless(text):
        return re.sub(r"\d{4}-\d\d-\d\d|mem_\w{26}|\b[0-9a-f]{8}\b", "…", text)

    (shown,) = blocks("text", "docs/impact.md")
    assert timeless(shown) in timeless(cli("demo").output)


def test_the_readmes_program_prints_what_it_says(model, capsys):
    (program,) = blocks("python")
    exec(program, {})
    promised = program.rpartition("# ")[2].partition(") ")[2]
    assert promised.strip() and promised in capsys.readouterr().out


def test_every_link_and_command_in_the_docs_exists():
    known = {context.command_path for context in surface.commands()}
    broken = []
    for page in PAGES:
        text = page.read_text("utf-8")
        for target, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = page.parent / target if target else page
            titles = (
                re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
                if fragment and path.exists()
                else []
            )
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            if not path.exists() or (fragment and fragment not in anchors):
                broken.append((page.name, target, fragment))
        commands = re.findall(r"(?m)(?:`|^(?:\$ )?)(forelore [a-z][a-z-]+)", text)
        broken += [(page.name, command) for command in commands if command not in known]
    assert broken == []


def test_the_architecture_names_every_room_and_only_what_exists():
    source, page = ROOT / "src" / "forelore", (ROOT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`([\w/]+)(?:\.(\w+))?(?:\.(\w+))?`", page))
    rooms = {path.parent.name for path in source.glob("*/__init__.py")}
    assert rooms - {path for path, *_ in named} == set()

    def exists(path, *members):
        place = (ROOT if path.startswith("tests/") else source) / path
        if members[0] in ("", "py"):
            return place.with_suffix(".py").is_file() if members[0] else place.is_dir()
        text = place.with_suffix(".py").read_text("utf-8")
        return all(re.search(rf"(def|class) {name}\b", text) for name in members if name)

    paths = [one for one in named if "/" in one[0] or (one[1] == "py" and one[0] != "__init__")]
    paths.remove(("src/forelore", "", ""))
    assert [one for one in paths if not exists(*one)] == []
