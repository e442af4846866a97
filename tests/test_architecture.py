"""The rules that docs/architecture.md states for the store."""

import ast
import inspect
import json
import re
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import forelore
from forelore import ForeloreError, NotFoundError, arguments, backend
from forelore.access.repositories import sighting_of
from forelore.catalog import OPERATIONS, REQUESTS
from forelore.git.checkout import open_checkout
from forelore.memory import drafts
from forelore.search import signals
from forelore.store import memories, visibility
from forelore.store.database import Store, before_commit
from forelore.sync import records
from tests.hosts.sessions import Session
from tests.sample import fill
from tests.support import Repo

SOURCE = Path(forelore.__file__).parent


def modules(holding):
    """Those whose text has a match for a pattern, which spares parsing them all."""
    for path in sorted(SOURCE.rglob("*.py")):
        if re.search(holding, text := path.read_text(encoding="utf-8")):
            yield path.relative_to(SOURCE).as_posix(), ast.parse(text)


# All SQL for the store is in store/.

OTHER_DATABASES = (
    *("git/", "code/", "impact/", "knowledge/"),  # Disposable caches of a checkout.
    "sessions/journal.py",  # What one agent session was told, which is as disposable.
    "compat/",  # Other products' databases.
    "sqlite_file.py",  # Opens any of these files.
    "cli/demo",  # The source code of the demo's shop.
)
SQL = re.compile(
    r"\b(SELECT .*|INSERT (OR \w+ )?INTO|UPDATE \S+ SET|DELETE FROM|(CREATE|ALTER|DROP) TABLE"
    r"|PRAGMA|WHERE|ORDER BY|IS (NOT )?NULL)\b|\w (=|<>|[<>]=?|LIKE) \?|\w IN \(|\bm\.\w+ (=|<>) "
)
STORE = "(db|store|unlimited)"
QUERY_METHODS = {"rows", "rows_in", "one", "value", "column", "run", "run_many", "insert", "update"}


def sql_in(tree, *, own_database=False):
    """Statements, parts of them, and calls that would run either."""
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and node not in prose and not own_database:
            if isinstance(node.value, str) and SQL.search(node.value):
                yield node.lineno
        elif isinstance(node, ast.Attribute) and node.attr in QUERY_METHODS:
            store = r"(ctx\.db|whole_store|unlimited)" if own_database else STORE
            if re.search(f"{store}$", ast.unparse(node.value)):
                yield node.lineno


def test_all_sql_for_the_store_is_in_store():
    found = [
        f"{name}:{line}"
        for name, tree in modules(rf"{SQL.pattern}|{STORE}\.({'|'.join(QUERY_METHODS)})\b")
        if not name.startswith("store/")
        for line in sql_in(tree, own_database=name.startswith(OTHER_DATABASES))
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        "ctx.db.rows(sql)",
        "self._db.update(table, one, values)",
        "find(db, view, 'kind = ?')",
        "find(db, view, f'm.seq IN ({seqs})')",
        "find(db, view, \"m.document = ''\")",
        "sql = 'SELECT id FROM memories'",
    ],
)
def test_sql_would_be_noticed(code):
    assert list(sql_in(ast.parse(code)))


# One function decides visibility.

MARK = "Quokka"
SHOWING = {
    *("get_memory", "inspect", "list_memories", "why", "timeline", "review_inbox", "audit_log"),
    *("recall", "grounded_recall", "adaptive_context", "recall_proactive", "proactive_context"),
    *("impact", "check", "stale", "search_code", "explain_code", "code_impact", "memory_graph"),
    *("list_proposals", "consolidate", "move_memories", "start hook", "prompt hook", "read hook"),
    *("stop hook", "search_graph", "preview_advice"),
}


def shown_by(service, repo, ids, session):
    """The reads whose reply has a marked memory's text or id."""
    values = {
        "query": "paginate",
        "task": "paginate",
        "history": "We talked about paging. " * 2000,
        "files": ["pager.py"],
        "file": "pager.py",
        "q": "paginate",
        "changed_files": ["pager.py"],
        "memory_id": ids[0],
        "memory_ids": ids[:1],
        "repo_root": str(repo.root),
        "workspace": "default",
        "target_workspace": "other",
        "min_support": 0,
    }
    replies = {}
    for name, operation in OPERATIONS.items():
        takes = arguments.parameters(operation.call)
        given = {key: values[key] for key in takes if key in values}
        if name == "list_memories":
            del given["history"]
        if operation.effect == "read" or name in ("consolidate", "move_memories"):
            # A refusal shows nothing, and `SHOWING` says which reads must not be refused.
            with suppress(ForeloreError):
                replies[name] = json.dumps(getattr(service, name)(**given))
    replies.pop("get_session", None)  # It is the user's record of what was said earlier.
    agent = Session(repo.root, session)
    replies["start hook"] = agent.start()
    asked = f"{MARK.lower()} paginate rows?"  # It is captured, and must not pass for a memory.
    replies["prompt hook"] = Session(repo.root, f"{session}2").prompt(asked)
    replies["read hook"] = Session(repo.root, f"{session}3").read("pager.py")
    agent.prompt()
    agent.edit("pager.py", f"def paginate(rows):\n    return rows[{len(session)}:]\n")
    replies["stop hook"] = agent.stop()
    # The record of what was done names its targets, and holds nothing of them.
    marks = {
        name: [MARK] if re.search("receipt|audit|move", name) else [MARK, *ids] for name in replies
    }
    return {name for name, reply in replies.items() if any(mark in reply for mark in marks[name])}


def test_what_visible_hides_no_read_shows(service, repo, monkeypatch):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")
    repo.commit({"pager.py": "def paginate(rows):\n    return rows[:20]\n"})

    def note(text, **more):
        return service.remember(text, repo_root=repo.root, **more)["id"]

    ids = [
        note(f"{MARK} wants paginate to return 20 rows.", symbols=["paginate"], pinned=True),
        note(f"{MARK} says that paginate is slow.", source="web"),
        note(f"{MARK} owns paginate."),
        *(note(f"{MARK} deploy {n} of the pager failed.", mtype="episodic") for n in range(3)),
    ]
    rival = note("Tomas owns paginate.")
    service.link(rival, ids[2], relation="conflicts")
    service.file_proposals()
    repo.write({"pager.py": "def paginate(rows):\n    return rows[:50]\n"})
    assert shown_by(service, repo, ids, "before") >= SHOWING

    in_time = visibility._in_time
    monkeypatch.setattr(
        visibility,
        "_in_time",
        lambda view, m: [*in_time(view, m), (f"{m}.content NOT LIKE '%{MARK}%'", ())],
    )
    service.close()  # It keeps in memory what each view sees.
    assert shown_by(service, repo, ids, "after") == set()
    assert service.get_memory(rival)["conflict_with"] == []
    with pytest.raises(NotFoundError):
        service.get_memory(ids[0])


STATE = {"valid_to", "review_state", "trusted", "sensitivity"}
READERS = (
    *("recall/", "search/", "advice/", "impact/", "graph/", "admin/", "access/", "sessions/"),
    *("hosts/", "mcp/", "web/", "memory/inspection.py", "memory/notes.py", "memory/stale.py"),
)
NOT_VISIBILITY = {
    "timeline",  # `closed_only` picks among the versions that its view has let through.
    "own_memories",  # What a team may be given is less than what its owner sees.
}


def filters_in(tree):
    """The functions that pick memories by their state, or answer whether one should be picked."""
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        tests = [test for node in ast.walk(function) for test in getattr(node, "ifs", ())]
        tests += [node.body for node in ast.walk(function) if isinstance(node, ast.Lambda)]
        tests += [
            node.test
            for node in ast.walk(function)
            if isinstance(node, ast.If) and isinstance(node.body[0], ast.Continue)
        ]
        tests += function.body if getattr(function.returns, "id", "") == "bool" else []
        keys = (
            node.slice for t in tests for node in ast.walk(t) if isinstance(node, ast.Subscript)
        )
        if any(getattr(key, "value", None) in STATE for key in keys):
            yield function.name


def test_no_read_filters_by_state_what_it_has_loaded():
    found = {
        f
        for name, tree in modules('"(' + "|".join(STATE) + ')"]')
        if name.startswith(READERS)
        for f in filters_in(tree)
    }
    assert found == NOT_VISIBILITY


def test_a_hook_gets_no_secret_and_a_question_does(service, repo, monkeypatch):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")
    repo.commit({"pager.py": "def paginate(rows):\n    return rows[:20]\n"})
    text, place = f"{MARK} wants paginate to return 20 rows.", {"repo_root": repo.root}
    secret = service.remember(text, symbols=["paginate"], sensitivity="secret", **place)["id"]
    shown = shown_by(service, repo, [secret], "one")
    assert {"recall", "impact"} <= shown
    assert [name for name in shown if "hook" in name] == []


# A change is one transaction.

IMPORTS = "Each batch is committed, so that a stopped import keeps what it has read."
SYNC = "Each batch of records is committed. Merging one again changes nothing."
FILES = "It works on files or settings, and at most notes that in the store."
SEVERAL = {
    **dict.fromkeys(("learn", "import_document_tree", "import_obsidian_vault"), IMPORTS),
    **dict.fromkeys(("import_postgres", "start_import", "resume_import"), IMPORTS),
    **dict.fromkeys(("sync", "sync_init", "sync_join", "import_export"), SYNC),
    **dict.fromkeys(("backup", "export", "encrypt", "copy_store", "sync_leave"), FILES),
    "restore": "It prepares a copy, puts that in the store's place, and then adds the receipts.",
    "reindex": "Each batch of vectors is committed, so that it can be resumed.",
}
NO_CHANGE = {
    *("index_repo", "install_merge_driver", "preview_document_tree", "cancel_import"),
    *("llm_status", "test_llm", "llm_activity", "list_backups", "sync_status", "list_folder"),
    *("connection_snippets", "get_settings", "save_settings", "list_tokens", "export_workspace"),
    *("drop_rule", "pause_capture", "resume_capture", "erase_captured"),  # Of the private file.
    *("edit_rule", "order_rules", "mute_advice", "host_status"),
    "share",  # It writes a file, of which git is the record.
}
"""Those that need more than a reader's role for another reason."""


@contextmanager
def commits_to(store, monkeypatch):
    """One entry for each transaction, and for each change that is made outside any."""
    commits, counted, rows = [], [], Store.rows

    def committing():
        # A backup that is written meanwhile commits too.
        if (own := store._transaction) and own.writing and own not in counted:
            counted.append(own)
            commits.append("COMMIT")

    def watched(self, sql, params=()):
        is_change = re.match("INSERT|UPDATE|DELETE", sql)
        if self is store and is_change and not self._transaction:
            commits.append(f"{sql.partition(' (')[0]} {params[0]}")
        return rows(self, sql, params)

    token = before_commit.set(committing)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "rows", watched)
        try:
            yield commits
        finally:
            before_commit.reset(token)


def changes(service, repo, tmp_path):
    """A valid call of each change, on as many records as it takes at once."""
    ids, place = fill(service), {"workspace": "acme", "repo": "api"}
    repo.commit({"pager.py": "def paginate(rows):\n    return rows[:20]\n"})
    # Recording a new or changed checkout is a change of its own, which comes first.
    clones, root = [tmp_path / name for name in ("two", "three")], {"repo_root": str(repo.root)}
    for clone in clones:
        repo.git("clone", "--quiet", repo.root, clone)
    for one in (repo.root, *clones):
        tied = service.remember(f"paginate is used in {one.name}.", repo_root=one)["id"]
    seen = sighting_of(service._ctx, open_checkout(clones[1]))
    new = Repo(tmp_path / "new")
    new.touch("a.py")

    def notes(*texts, **more):
        return [service.remember(text, **place, **more)["id"] for text in texts]

    def episodes():
        for subject in ("deploy of the shop failed", "backup disk ran full"):
            texts = (f"Run {number}: the {subject}." for number in range(3))
            notes(*texts, mtype="episodic", resolve_conflicts=False)

    yield "remember", {"content": "Pages hold 20 rows.", "files": ["pager.py"], **root}
    yield "remember_many", {"facts": ["Cats purr.", "Dogs bark."], **root}
    yield "link_symbol", {"symbol_id": "paginate", "memory_id": tied, **root}
    yield "confirm", {"memory_id": tied, **root}
    yield "Reanchor", {"action": "confirm", "memory_id": tied, "place": {}, "remove": [], "add": []}
    yield "correct", {"memory_id": tied, "new_content": "paginate is unused.", **root}
    draft = {"content": "Ants dig."}
    yield "Correction", {"memory_id": ids["exact"], "draft": draft, "anchors": []}
    yield "Write", {"drafts": [draft, {"content": "Bees hum."}], "place": {"workspace": "fresh"}}
    yield "merge", {"source_ids": notes("Owls hoot.", "Cows moo."), "merged_content": "Both call."}
    yield "promote", {"memory_id": ids["anchored"], "target_scope": "workspace"}
    yield "FollowNotes", {"memory_id": ids["pinned"], "keys": ["note_a", "note_b"]}
    yield "retire", {"memory_id": ids["pinned"]}
    yield "undo", {"memory_id": ids["pinned"]}
    yield "pin", {"memory_id": ids["pinned"]}
    yield "update_memory", {"memory_id": ids["pinned"], "title": "Cents"}
    yield "link", {"a": ids["older"], "b": ids["newer"], "relation": "conflicts"}
    yield "resolve_conflict", {"memory_id": ids["newer"], "keep": "this"}
    for name in ("approve", "reject"):
        waiting = notes(f"A forum would {name} it.", f"Blogs {name} nothing.", source="web")
        yield name, {"memory_ids": waiting, "dry_run": False}
    episodes()
    yield "consolidate", {"dry_run": False, "archive_below": 1}
    episodes()
    yield "file_proposals", {}
    filed = [proposal["id"] for proposal in service.list_proposals()["proposals"]]
    assert len(filed) > 1
    yield "settle_proposals", {"proposal_ids": filed, "accept": True}
    yield "start_session", root
    yield "Start", {"place": place}
    yield "Activity", {"host": "claude", "key": "one", "files": ["a.py"], "place": place}
    yield "end_session", {"session_id": ids["session"], "summary": "Once more."}
    yield "End", {"session_id": ids["session"], "summary": "Again.", "open_threads": ["A", "B"]}
    yield "close_thread", {"thread": "A", **place}
    last = service.list_sessions(**place)["sessions"][0]["session_id"]
    yield "Close", {"thread": "B", "ids": [last]}
    Session(repo.root).prompt("From now on, never add snapshot tests.")
    (rule,) = service.list_rules(**root)["rules"]
    yield "promote_captured", {"captured_id": rule["id"], **root}
    yield "record_event", {"kind": "deploy", "content": "It went out."}
    for name in ("", "notes"):
        yield "ingest", {"content": f"# A\n\nOne {name}.\n\n# B\n\nTwo {name}.", "name": name}
    source = {"id": f"src_{'0' * 26}", "kind": "documents", "label": "docs", "options": {}}
    batch = {"source_id": source["id"], "origin": source | {"machine": "", "root": ""}}
    link = {"path": "a", "position": 0, "to_path": "b", "to_position": 0, "relation": "embeds"}
    documents = [{"path": path, "drafts": [{"content": f"Page {path}."}]} for path in "abc"]
    batch |= {"documents": documents, "links": [link], "missing": ["c"], "retire": True}
    yield "Batch", batch | {"place": place}
    yield "Register", {"sighting": sighting_of(service._ctx, open_checkout(new.root))}
    yield "split_repo", {"repo_root": clones[0]}
    yield "Split", {"sighting": seen, "repo": "shop"}
    yield "join_repos", {"repo": "two", "target": "shop", "confirmed": True}
    yield "create_workspace", {"name": "spare", "description": "For later"}
    yield "create_token", {"name": "dev", "workspaces": ["acme", "newer"]}
    yield "revoke_token", {"name": "dev"}
    moved = {"memory_ids": [ids["pinned"], ids["newer"]], "target_workspace": "spare"}
    yield "move_memories", moved | {"dry_run": False}
    yield "set_workspace_routing", {"workspace": "spare", "repo": "api", "move_from": "acme"}
    yield "rename_workspace", {"workspace": "spare", "new_name": "used"}
    yield "merge_workspaces", {"source": "acme", "target": "used"}
    mark = {"origin": "0000:0", "marks": "00000000"}
    yield "secure_erase", {"memory_id": ids["secret"], "confirmed": True}
    yield "Erase", {"record_id": "kno_1", "place": {}, "dry_run": False, "mark": mark}
    yield "EndSpares", {"repo": "shop", "commits": True, "pages": []}
    yield "FillGap", {"tombstone_id": ids["secret"], "erased": [mark]}
    yield "delete_workspace", {"workspace": "used", "confirmed": True}


def test_a_change_is_one_transaction(store, repo, tmp_path, monkeypatch):
    ctx, made = store._ctx, set()
    for name, given in changes(store, repo, tmp_path):
        with commits_to(ctx.db, monkeypatch) as commits:
            if kind := REQUESTS.get(name):
                backend.send(ctx, kind(**arguments.checked(kind, given)))
            else:
                getattr(store, name)(**given)
        # The files can only be scrubbed of an erasure that is committed. That is then noted.
        after = ["INSERT INTO meta scrubbed"] if name in ("secure_erase", "Erase") else []
        assert commits == ["COMMIT", *after], name
        made.add(name)
    writing = {name for name, one in (OPERATIONS | REQUESTS).items() if one.effect != "read"}
    assert made == writing - SEVERAL.keys() - NO_CHANGE


# What is added in one place is not forgotten in another.


def test_a_memorys_field_is_known_wherever_it_must_be(service):
    columns, fact = set(memories.COLUMNS), arguments.parameters(drafts.Fact).keys()
    assert fact <= arguments.parameters(OPERATIONS["remember"].call).keys()
    copied = set(re.findall(r"(\w+)=\1,", inspect.getsource(OPERATIONS["remember"].call)))
    assert fact - copied == set(), "remember does not pass it on"
    stored = drafts.check(service._ctx, {"content": "A note."}).values.keys()
    assert (fact & columns) - stored == set(), "It is in neither drafts.TEXTS nor _SETTINGS"
    carried = records.MemoryRecord.__annotations__.keys()
    assert columns - carried == {"tokens", "content_key"}, "Exports and sync would lose it"


def test_every_signal_has_a_weight(model, service, monkeypatch):
    gathered, gather = set(), signals.gather

    def noting(*given):
        evidence = gather(*given)
        gathered.update(evidence.signals)
        return evidence

    monkeypatch.setattr(signals, "gather", noting)
    service.remember("Pages hold 20 rows.")
    service.recall("How many rows does a page hold?")
    assert gathered == {name for table in signals.WEIGHTS.values() for name in table}
