"""Past sessions. The samples were written by the real hosts, and have long texts cut."""

import json
import os
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from forelore.adapters import transcripts
from forelore.adapters.transcripts import Source, files
from forelore.errors import ForeloreError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the samples have POSIX paths")

SAMPLES = Path(__file__).with_name("samples")
SHOP = Path("/work/shop")
PLACES = {
    "claude": ".claude/projects/{mangled}/{name}.jsonl",
    "codex": ".codex/sessions/2026/12/30/rollout-{name}.jsonl",
    "gemini": ".gemini/tmp/{short}/chats/session-{name}.jsonl",
}
ASKED = ("When is the staging database wiped?", "On Fridays.", ["price.py"], [])
PROLONGED = ("Change the comment.", "First answer.", [], [])
DELEGATED = ("Delegate the coupons.", "Coupons are fine.", [], [])
SAID = {
    "claude-script": [
        ASKED,
        ("Limit the basket, as in @tax.py", "The limit is 90.", ["cart.py"], ["cart.py"]),
        DELEGATED,
        ("/review the cart", "Reviewed.", [], []),
        ("Build in the background.", "Started.", [], []),
    ],
    "claude-terminal": [
        PROLONGED,
        ("Wait a little.", "", [], []),
        ("And keep it short.", "Both done.", [], []),
        ("Wait long.", "", [], []),
    ],
    "codex-script": [
        ASKED,
        ("Limit the basket.", "The limit is 90.", [], ["cart.py"]),
        ("Look around.", "Seen.", [], []),
    ],
    "codex-delegating": [DELEGATED],
    "codex-terminal": [PROLONGED],
    "codex-legacy": [("Limit the basket.", "The limit is 90.", [], ["cart.py"])],
    "gemini-script": [
        ASKED,
        ("Limit the basket, as in @tax.py", "The limit is 90.", [], ["cart.py"]),
        ("Delegate the coupons.", "The script has ended.", [], []),
        ("/review the cart", "Reviewed.", [], []),
    ],
    "gemini-terminal": [PROLONGED, ("/review the cart", "Next answer.", [], [])],
    "gemini-compressed": [
        ("Count.", "Counted.", [], []),
        ("Second.", "Two.", ["tax.py"], []),
        ("Third.", "Three.", [], []),
        ("Fourth.", "Four.", [], []),
    ],
}
SUMMARIES = {
    "claude-script": "The basket is limited.",
    "codex-script": "The basket is still limited.",
    "gemini-script": "The work so far.",
    "gemini-compressed": "The work so far.",
}
SCRIPTS = [name for name in SAID if name.endswith("script")]


def place(sample, cwd=SHOP, name=None):
    """Put a sample where its host keeps a session that began in `cwd`."""
    host = sample.partition("-")[0]
    mangled = "".join(letter if letter.isalnum() else "-" for letter in str(cwd))
    short = str(cwd).encode().hex()[-60:]
    path = Path.home() / PLACES[host].format(mangled=mangled, short=short, name=name or sample)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = (SAMPLES / f"{sample}.jsonl").read_text("utf-8")
    path.write_text(content.replace(str(SHOP), str(cwd)), "utf-8")
    if host == "gemini":
        (path.parent.parent / ".project_root").write_text(str(cwd), "utf-8")
    return Source(host, path, "transcript")


def memory(contents, folder="-work-shop"):
    path = Path.home() / ".claude/projects" / folder / "memory"
    path.mkdir(parents=True)
    for name, content in contents.items():
        (path / name).write_bytes(content.encode())
        os.utime(path / name, (2e9, 2e9))
    return Source("claude", path, "memory")


@pytest.mark.parametrize("sample", SAID)
def test_a_transcript_has_what_was_said_and_nothing_that_was_injected(sample):
    past = transcripts.read(place(sample))

    def absolute(names):
        return tuple(str(SHOP / name) for name in names)

    expected = [(p, a, absolute(read), absolute(edited)) for p, a, read, edited in SAID[sample]]
    assert [turn[1:5] for turn in past.turns] == expected
    branch = "" if sample.startswith("gemini") else "main"
    assert {turn[5:] for turn in past.turns} == {(str(SHOP), branch)}
    times = [turn.at for turn in past.turns]
    assert times == sorted(times) and times[0] > 1.7e9
    assert (past.summary, past.skipped) == (SUMMARIES.get(sample, ""), 0)
    assert (past.summary_at > times[0]) == (sample in SUMMARIES)


@pytest.mark.parametrize("sample", SCRIPTS)
def test_damage_loses_nothing_else(sample):
    source = place(sample)
    clean, lines = transcripts.read(source), source.path.read_bytes().splitlines()
    junk = [b'{"type":"from-a-later-version"}', b"\xff\xfe", b"[1]", b"[" * 5000]
    damaged = [row for n, line in enumerate(lines) for row in (line, b"", junk[n % len(junk)])]
    content = b"\r\n".join([*damaged, lines[0][:20]]).replace(b"Fridays", b"Fri\xffdays\\ud83d")
    source.path.write_bytes(b"\xef\xbb\xbf" + content)

    turns = [clean.turns[0]._replace(answer="On Fri\ufffddays?."), *clean.turns[1:]]
    assert transcripts.read(source) == clean._replace(turns=turns, skipped=len(lines) + 1)


@pytest.mark.parametrize("sample", SCRIPTS)
def test_a_field_of_another_type_breaks_nothing(sample):
    source, chance = place(sample), random.Random(1)
    head, *rows = source.path.read_text("utf-8").splitlines()

    def spoiled(value):
        if chance.random() < 0.06:
            return chance.choice([None, 7, "\0", [], [[]], {}, {"type": []}])
        if isinstance(value, dict):
            return {key: spoiled(item) for key, item in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    for _ in range(25):
        spoilt = (json.dumps(spoiled(json.loads(row))) for row in rows)
        source.path.write_text("\n".join([head, *spoilt]), "utf-8")
        transcripts.find([SHOP])
        turns = transcripts.read(source).turns
        assert all(turn.prompt and isinstance(turn.answer, str) for turn in turns)


def test_a_huge_row_is_passed_over_without_being_held(monkeypatch):
    monkeypatch.setattr(files, "LONGEST_ROW", 100_000)
    source = place("claude-script")
    clean, (first, rest) = transcripts.read(source), source.path.read_bytes().split(b"\n", 1)
    source.path.write_bytes(b'%s\n{"type":"%s"}\n%s' % (first, b"x" * 5_000_000, rest))
    tracemalloc.start()
    past = transcripts.read(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert past == clean._replace(skipped=1) and peak < 1_000_000


def test_geminis_older_format_is_read_unless_it_has_been_carried_over():
    source = place("gemini-terminal")
    head, *rows = map(json.loads, source.path.read_text("utf-8").splitlines())
    older = source._replace(path=source.path.with_suffix(".json"))
    older.path.write_text(json.dumps(head | {"messages": [r for r in rows if "id" in r]}, indent=2))
    assert transcripts.read(older) == transcripts.read(source)
    assert transcripts.find([SHOP]) == [source]
    source.path.unlink()
    assert transcripts.find([SHOP]) == [older]


def test_only_the_projects_own_sessions_are_found_the_oldest_first():
    ours = [
        place("claude-script", SHOP / "billing"),
        place("codex-script"),
        place("gemini-script", "/work/trees/fix"),
        place("claude-terminal"),
    ]
    for sample in SCRIPTS:
        for n, other in enumerate(["/work/shop-billing", "/work/shopping", "/work-shop", "/work"]):
            place(sample, other, name=f"other{n}")
    place("claude-subagent")
    place("codex-subagent")
    agent = place("gemini-terminal").path
    agent.write_text(agent.read_text("utf-8").replace('"main"', '"subagent"'), "utf-8")

    assert transcripts.find([SHOP, Path("/work/trees/fix")]) == ours
    assert transcripts.find([]) == []


def test_a_project_is_found_through_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    sources = [place(sample, tmp_path / "real") for sample in SCRIPTS]
    assert transcripts.find([tmp_path / "link"]) == sources


def test_a_hosts_folder_may_have_been_moved(monkeypatch, tmp_path):
    for sample in SCRIPTS:
        place(sample)
    for name in (".claude", ".codex", ".gemini"):
        (Path.home() / name).rename(tmp_path / name)
    assert transcripts.find([SHOP]) == []
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / ".codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    assert [source.host for source in transcripts.find([SHOP])] == ["claude", "codex", "gemini"]


@pytest.mark.parametrize("sample", SCRIPTS)
def test_what_cannot_be_read_is_refused_with_its_cause(sample):
    source = place(sample)
    source.path.write_bytes(b"\0\1\2")
    with pytest.raises(ForeloreError, match="names no session"):
        transcripts.read(source)
    source.path.unlink()
    with pytest.raises(ForeloreError, match=f"{source.path.name}: No such file"):
        transcripts.read(source)


def test_notes_come_without_front_matter_and_links():
    index = """\ufeff# Memory
- [Testing](testing.md) — use a real database
- See `deploys.md`

## Build
- Run make first,
  then the tests.
-\xa0README.md is generated.

The cache is per branch:
```
# not a heading

- not an item
```
"""
    topic = (
        "---\nname: testing\nmodified: 2026-01-01T00:00:00Z\n---\n\nNo mocks.\n\n**Why:** drift.\n"
    )
    source = memory({"MEMORY.md": index, "testing.md": topic.replace("\n", "\r\n"), "none.md": ""})
    assert transcripts.find([SHOP]) == [source]
    assert transcripts.notes(source) == [
        (1767225600, "No mocks.\n\n**Why:** drift."),
        (2e9, "Build: Run make first,\n  then the tests."),
        (2e9, "Build: README.md is generated."),
        (2e9, "Build: The cache is per branch:\n```\n# not a heading\n\n- not an item\n```"),
    ]


def test_a_memory_that_may_be_another_projects_is_left_alone():
    ours, below = (memory({"a.md": "A."}, name) for name in ("-work-shop", "-work-shop-billing"))
    assert transcripts.find([SHOP]) == [ours]
    place("claude-script", SHOP / "billing")
    assert below in transcripts.find([SHOP])
    place("claude-terminal", "/work/shop-billing")
    (Path.home() / ".claude.json").write_text(json.dumps({"projects": {"/work-shop": {}}}))
    assert [source.kind for source in transcripts.find([SHOP])] == ["transcript"]


def test_hooks_do_not_import_the_readers():
    code = "import sys, forelore.hosts.answers as a; a.adapters.every(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "adapters.gemini" in loaded and "adapters.transcripts" not in loaded
