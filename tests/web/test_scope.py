"""Whatever a token of one workspace calls, it learns and changes nothing of another."""

import functools
import json
import random
from types import SimpleNamespace

import pytest

from forelore import ForeloreError, ScopeError, arguments, backend, ownership
from forelore.access.place import Place
from forelore.access.repositories import named, sighting_of
from forelore.catalog import OPERATIONS, REQUESTS
from forelore.documents.sources import Origin
from forelore.git import identity
from forelore.git.checkout import open_checkout
from forelore.store import limited
from forelore.store.schema import INDEX_TABLES, TABLES
from tests.sample import everything_in, fill
from tests.support import Repo, with_token

# Things that only the other workspaces hold.
THEIRS = (
    *("cents", "payments", "ledger", "Tidied", "Version 2", "sharding", "The shop", "limit is"),
    *("by position", "third", "salary", "Bonus", "Unrouted"),
)
REMOTES = ("hr.example", "blog.example")
ECHOING = ("receipt", "_repo", "export_work", "Identify", "Lookup")
COMBINATIONS = 3


def each(names, choices):
    return {name: list(choices) for name in names}


class World:
    """`api` is routed to acme, `blog` to nowhere, and nobody has used `new` yet."""

    def __init__(self, store, folder):
        self.store = store
        self.repos = {name: Repo(folder / name) for name in ("api", "blog", "new", "own")}
        api, blog, new, own = self.repos.values()
        code = {"report.py": "def salary():\n    pass\n", "README.md": "# Bonus\n\nBonus rules."}
        for repo, host in ((api, "hr"), (blog, "blog"), (new, "new")):
            repo.commit(code, "Bonus is paid in May, because the salary run needs it")
            repo.git("remote", "add", "origin", f"https://{host}.example/team/{repo.root.name}")
        own.touch("report.py")
        for repo in (api, own):
            named(store._ctx, Place(root=str(repo.root)), register=True)
        self.ids = fill(store)
        fill(store, "third")
        store.set_workspace_routing("acme", "api")
        store.set_workspace_routing("mine", "own")
        store.remember("Unrouted words.", repo_root=str(blog.root))
        store.learn(repo_root=str(api.root), confirmed=True)
        store.import_document_tree(f"{api.root}/README.md", repo_root=api.root, confirmed=True)
        self.outsider = self.token("outsider", "mine", roots=(folder,))
        self.colleague = self.token("colleague", "acme")
        self.both = self.token("both", "acme", "mine", "third")
        self.own = self.outsider.remember("A note of its own.", repo="own")["id"]
        self.own_session = self.outsider.start_session(repo="own")["session_id"]

    def token(self, name, *workspaces, roots=None):
        secret = self.store.create_token(name, role="owner", workspaces=list(workspaces))["token"]
        return with_token(self.store, secret, roots=roots)

    def values(self):
        """For each argument, what would aim at the others, and what would be the token's own."""
        ids, roots = self.ids, [str(repo.root) for repo in self.repos.values()]
        memories = [ids["newer"], ids["older"], ids["anchored"], ids["pending"], self.own]
        sightings = [
            sighting_of(self.store._ctx, open_checkout(r.root)) for r in self.repos.values()
        ]
        sources = self.store.list_sources()["sources"]
        origins = [{name: source[name] for name in Origin.__annotations__} for source in sources]
        link = {"path": "README.md", "position": 0, "to_path": "README.md", "to_position": 1}
        link["relation"] = "links_to"
        names = ["acme", "mine", "default", *self.repos]
        draft = {"content": "A new text."}
        drafts = [draft, draft | {"replaces": ids["newer"]}, draft | {"subject_key": "limit"}]
        places = [{}, {"session_id": ids["session"]}, *({"repo": name} for name in self.repos)]
        places += [{"workspace": name} for name in names[:3]]
        queries = [
            {"operation": "recall", "form": form, "text": "money limit rules", "place": place}
            for form in ("matches", "brief")
            for place in places
        ]
        return {
            **each(("memory_id", "a", "b", "replaces", "other_id", "id"), memories),
            **each(("record_id", "tombstone_id"), memories),
            **each(
                ("memory_ids", "source_ids", "ids", "exclude_ids", "proposal_ids"),
                [memories[:2], memories[-2:], [self.own], [ids["session"]]],
            ),
            **each(("task", "question", "q"), ["money limit rules", "report"]),
            **each(("files", "paths", "changed_files"), [["report.py"], ["../api"]]),
            **each(("workspace", "target_workspace", "move_from"), names[:3]),
            **each(("name", "new_name", "source", "target", "apart_from"), names),
            **each(("repo", "target_repo"), list(self.repos)),
            **each(
                ("path", "folder", "repo_root", "root_path"),
                [*roots, f"{roots[0]}/README.md", str(self.repos["api"].root.parent)],
            ),
            **each(("session_id", "resume_from_session_id"), [ids["session"], self.own_session]),
            "thread": list(self.store.list_sessions(repo="api")["sessions"][0]["open_threads"]),
            "members": [list(self.repos)],
            "repos": [list(self.repos)],
            "place": places,
            "query": ["money limit rules", "report", *queries],
            "checkouts": [{}, {"sightings": sightings, "machine": self.store._ctx.machine}],
            "sightings": [sightings],
            "erased": [[{"origin": "0000:0", "marks": "00000000"}]],
            "recorded": [True],
            "file": ["report.py", "../api/report.py"],
            "code": [True],
            "around": [memories[:2], ["symbol:salary", "file:report.py"]],
            "names": [["report.py", "limit"]],
            "keep": ["this"],
            "host": ["claude"],
            "action": ["confirm"],
            "add": [[], [{"path": "report.py", "symbol": "", "baseline": {}}]],
            "machine": [self.store._ctx.machine],
            "target_scope": ["workspace"],
            "sighting": sightings,
            "origin": [*sightings, *origins],
            "former": [one["git_dir"] for one in sightings],
            "source_id": [source["id"] for source in sources],
            "documents": [[{"path": "README.md", "drafts": [draft | {"trusted": True}]}]],
            "links": [[link]],
            "missing": [["README.md"]],
            "retire": [True],
            "draft": drafts,
            "drafts": [[one] for one in drafts],
            "facts": [["A fact."]],
            "enabled": [True, False],
            "confirmed": [True],
            "dry_run": [False],
        }

    def seen_by_others(self):
        """What the other workspaces hold, and where everyone else's next notes would land."""
        landings = [
            (
                name := named(who._ctx, Place(root=str(repo.root))).repo,
                who.get_workspace_routing(name)["workspace"],
            )
            for who in (self.store, self.colleague)
            for repo in list(self.repos.values())[: 3 if who is self.store else 1]
        ]
        landings += [
            self.both.get_workspace_routing(name)["workspace"] for name in ("api", "blog", "new")
        ]
        held = everything_in(self.colleague)
        held += self.store.export_workspace(workspace="default")["records"]
        return landings, held, self.store.verify_receipts(workspace="acme")


def as_operation(kind):
    """A request of the backend, as a team's server takes it."""

    def call(ctx, **given):
        return backend.send(ctx, kind(**arguments.checked(kind, given)))

    return SimpleNamespace(name=kind.__name__, effect=kind.effect, call=call, shape=kind)


def attempts(operation, values, rng):
    schema = arguments.brief_schema(getattr(operation, "shape", operation.call))
    fields, needed = schema["properties"], schema.get("required", [])
    blank = {"array": [], "object": {}, "boolean": True, "integer": 1}

    def fitting(name):
        is_object = fields[name].get("type") == "object"
        return [value for value in values.get(name, ()) if isinstance(value, dict) == is_object]

    values = {name: found for name in fields if (found := fitting(name))}
    known = sorted(values)
    required = {
        name: values[name][0] if name in values else blank.get(fields[name].get("type"), "x")
        for name in needed
    }
    eager = required | {
        name: values[name][0] for name in ("confirmed", "dry_run", "retire") if name in fields
    }
    yield required
    yield from (eager | {name: value} for name in known for value in values[name])
    for _ in range(COMBINATIONS * min(len(known), 4)):
        yield eager | {n: rng.choice(values[n]) for n in known if n in needed or rng.random() < 0.5}


def test_no_operation_reads_changes_or_redirects_another_workspace(
    request, store, tmp_path, monkeypatch
):
    world, rng, answered = World(store, tmp_path / "code"), random.Random(16), set()
    # No call commits anything, so git need not be asked the same thousands of times.
    has_commit = functools.cache(
        lambda root, commit: identity.has_commit(open_checkout(root), commit)
    )
    monkeypatch.setattr(ownership, "has_commit", lambda one, commit: has_commit(one.root, commit))
    values, before = world.values(), world.seen_by_others()
    # Both engines narrow a statement by the same code, so the slower one gets a sample.
    stride = 4 if "postgresql" in request.node.name else 1
    requests = map(as_operation, REQUESTS.values())
    # After these, there would be nothing of its own left to try the rest with.
    last = {"Reanchor": -1, "retire": 1, "secure_erase": 2, "Erase": 2, "delete_workspace": 3}
    ordered = sorted([*requests, *OPERATIONS.values()], key=lambda one: last.get(one.name, 0))
    for turn, operation in enumerate(ordered):
        for number, given in enumerate(attempts(operation, values, rng)):
            if number % stride and operation.name in answered:
                continue
            try:
                reply = json.dumps(operation.call(world.outsider._ctx, **given))
                answered.add(operation.name)
            except ForeloreError as error:
                reply = str(error)
            # Its own records repeat whichever ids and remotes it has passed in.
            echoes = any(word in operation.name for word in ECHOING)
            marks = THEIRS if echoes else (*THEIRS, *REMOTES, *world.ids.values())
            leaked = [mark for mark in marks if mark in reply and mark not in json.dumps(given)]
            assert leaked == [], (operation.name, given)
        if operation.effect != "read" and not turn % stride:
            assert world.seen_by_others() == before, operation.name
    assert world.seen_by_others() == before
    assert REQUESTS.keys() - answered <= {"Split"}
    assert len(answered) > 0.6 * len(OPERATIONS), sorted(OPERATIONS.keys() - answered)


def test_another_workspaces_growth_does_not_show(store):
    secret = store.create_token("outsider", role="owner", workspaces=["mine"])["token"]
    outsider = with_token(store, secret)
    looks = ("stats", "context_savings", "review_inbox", "store_revision", "list_repos")
    before = [getattr(outsider, look)() for look in looks]
    fill(store)
    store.recall("money", workspace="acme")
    assert [getattr(outsider, look)() for look in looks] == before


def test_a_query_that_names_no_workspace_reaches_no_other(store, repo):
    repo.git("remote", "add", "origin", "https://hr.example/team/api")
    store.remember("A note.", repo_root=str(repo.root))
    ids = fill(store)
    secret = store.create_token("outsider", role="owner", workspaces=["mine"])["token"]
    db = with_token(store, secret)._ctx.db
    tables = {*TABLES, *INDEX_TABLES} - {*limited.COMMON, "workspaces"}
    tables -= {"audit", "receipts", "receipt_chains"}  # Its own: the token was issued.
    before = everything_in(store)
    for table in sorted(tables):
        assert db.rows(f"SELECT * FROM {table}") == [], table
        db.run(f"DELETE FROM {table}")
    db.run("UPDATE memories SET title = 'Mine'")
    db.update(
        "workspaces",
        store._ctx.db.value("SELECT id FROM workspaces WHERE name = 'acme'"),
        {"name": "x"},
    )
    with pytest.raises(ScopeError):
        db.insert(
            "anchors", {"memory_id": ids["pinned"], "path": "a", "symbol": "", "baseline": ""}
        )
    with pytest.raises(ScopeError):
        db.run("DROP TABLE memories")
    assert everything_in(store) == before


def test_a_token_knows_the_repositories_that_its_workspaces_hold_memories_of(store):
    places = [("a", "one"), ("b", "two"), ("c", "two"), ("c", "three"), ("a", "four"), ("b", None)]
    for workspace, repo in places:
        store.remember("A note.", workspace=workspace, repo=repo)
    for reach in ("a", "b", "c", "ab", "bc"):
        secret = store.create_token(reach, workspaces=list(reach))["token"]
        known = with_token(store, secret)._ctx.db.column("SELECT name FROM repos")
        assert set(known) == {repo for workspace, repo in places if repo and workspace in reach}


def test_every_table_is_known_to_the_limit(service):
    made = {name for name in service._ctx.db.tables() if not name.startswith("passage_terms_")}
    assert made == {*TABLES, *INDEX_TABLES, "forelore_migrations"}
