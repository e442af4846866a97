"""Whatever a token of one workspace calls, it learns and changes nothing of another."""

import json
import random

import pytest

from forelore import ForeloreError, ScopeError, arguments
from forelore.access.repositories import repo_name, sighting_of
from forelore.access.tokens import caller_for
from forelore.catalog import OPERATIONS
from forelore.git.checkout import open_checkout
from forelore.store import index_schema, limited
from forelore.store.schema import TABLES
from tests.sample import everything_in, fill
from tests.support import Repo

# Things that only the other workspaces hold.
THEIRS = (
    *("cents", "payments", "ledger", "Tidied", "Version 2", "sharding", "The shop", "limit is"),
    *("by position", "third", "salary", "Bonus", "Unrouted"),
)
REMOTES = ("hr.example", "blog.example")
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
            repo_name(store, None, str(repo.root), register=True)
        self.ids = fill(store)
        fill(store, "third")
        store.set_workspace_routing("acme", "api")
        store.set_workspace_routing("mine", "own")
        store.remember("Unrouted words.", repo_root=str(blog.root))
        store.learn(repo_root=str(api.root), confirmed=True)
        self.outsider = self.token("outsider", "mine", roots=(folder,))
        self.colleague = self.token("colleague", "acme")
        self.both = self.token("both", "acme", "mine", "third")
        self.own = self.outsider.remember("A note of its own.", repo="own")["id"]

    def token(self, name, *workspaces, roots=None):
        secret = self.store.create_token(name, role="owner", workspaces=list(workspaces))["token"]
        return self.store.acting_as(caller_for(self.store, secret)._replace(roots=roots))

    def values(self):
        """For each argument, what would aim at the others, and what would be the token's own."""
        ids, roots = self.ids, [str(repo.root) for repo in self.repos.values()]
        memories = [ids["newer"], ids["older"], ids["anchored"], ids["pending"], self.own]
        sightings = [sighting_of(self.store, open_checkout(r.root)) for r in self.repos.values()]
        sources = [source["id"] for source in self.store.list_sources()["sources"]]
        names = ["acme", "mine", "default", *self.repos]
        draft = {"content": "A new text."}
        drafts = [draft, draft | {"replaces": ids["newer"]}, draft | {"subject_key": "limit"}]
        return {
            **each(("memory_id", "a", "b", "replaces", "other_id", "id"), memories),
            **each(
                ("memory_ids", "source_ids", "ids", "exclude_ids", "proposal_ids"),
                [memories[:2], memories[-2:], [self.own], [ids["session"]]],
            ),
            **each(("query", "task", "question", "q"), ["money limit rules", "report"]),
            **each(("files", "paths", "changed_files"), [["report.py"], ["../api"]]),
            **each(("workspace", "target_workspace", "move_from"), names[:3]),
            **each(("name", "new_name", "source", "target", "apart_from"), names),
            **each(("repo", "target_repo"), list(self.repos)),
            **each(
                ("path", "folder", "repo_root", "root_path"),
                [*roots, f"{roots[0]}/README.md", str(self.repos["api"].root.parent)],
            ),
            **each(("session_id", "resume_from_session_id"), [ids["session"]]),
            "members": [list(self.repos)],
            "keep": ["this"],
            "host": ["claude"],
            "change": ["confirm"],
            "machine": [self.store.machine],
            "target_scope": ["workspace"],
            "sighting": sightings,
            "former": [one["git_dir"] for one in sightings],
            "source_id": sources,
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
                name := repo_name(who, None, str(repo.root)),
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


def attempts(operation, values, rng):
    fields = arguments.parameters(operation.call)
    blank = {"list": [], "dict": {}, "bool": True, "int": 1}
    needed = [name for name, field in fields.items() if field.is_required()]
    known = sorted(fields.keys() & values.keys())
    required = {
        name: values[name][0]
        if name in values
        else blank.get(getattr(fields[name].annotation, "__name__", ""), "x")
        for name in needed
    }
    eager = required | {
        name: values[name][0] for name in ("confirmed", "dry_run") if name in fields
    }
    yield required
    yield from (eager | {name: value} for name in known for value in values[name])
    for _ in range(COMBINATIONS * min(len(known), 4)):
        yield eager | {n: rng.choice(values[n]) for n in known if n in needed or rng.random() < 0.5}


def test_no_operation_reads_changes_or_redirects_another_workspace(store, tmp_path):
    world, rng, answered = World(store, tmp_path / "code"), random.Random(16), set()
    values, before = world.values(), world.seen_by_others()
    # After these, there would be nothing of its own left to try the rest with.
    last = {"retire": 1, "secure_erase": 2, "delete_workspace": 3}
    for operation in sorted(OPERATIONS.values(), key=lambda one: last.get(one.name, 0)):
        for given in attempts(operation, values, rng):
            try:
                reply = json.dumps(operation.call(world.outsider, **given))
                answered.add(operation.name)
            except ForeloreError as error:
                reply = str(error)
            # Its own records repeat whichever ids and remotes it has passed in.
            echoes = any(word in operation.name for word in ("receipt", "_repo", "export_work"))
            marks = THEIRS if echoes else (*THEIRS, *REMOTES, *world.ids.values())
            leaked = [mark for mark in marks if mark in reply and mark not in json.dumps(given)]
            assert leaked == [], (operation.name, given)
        if operation.effect != "read":
            assert world.seen_by_others() == before, operation.name
    assert world.seen_by_others() == before
    assert len(answered) > 0.6 * len(OPERATIONS), sorted(OPERATIONS.keys() - answered)


def test_another_workspaces_growth_does_not_show(store):
    secret = store.create_token("outsider", role="owner", workspaces=["mine"])["token"]
    outsider = store.acting_as(caller_for(store, secret))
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
    db = store.acting_as(caller_for(store, secret)).db
    tables = {*TABLES, *index_schema.TABLES} - {*limited.COMMON, "workspaces"}
    tables -= {"audit", "receipts", "receipt_chains"}  # Its own: the token was issued.
    before = everything_in(store)
    for table in sorted(tables):
        assert db.rows(f"SELECT * FROM {table}") == [], table
        db.run(f"DELETE FROM {table}")
    db.run("UPDATE memories SET title = 'Mine'")
    db.update(
        "workspaces", store.db.value("SELECT id FROM workspaces WHERE name = 'acme'"), {"name": "x"}
    )
    with pytest.raises(ScopeError):
        db.insert(
            "anchors", {"memory_id": ids["pinned"], "path": "a", "symbol": "", "baseline": ""}
        )
    with pytest.raises(ScopeError):
        db.run("DROP TABLE memories")
    assert everything_in(store) == before


def test_every_table_is_known_to_the_limit(service):
    made = {name for name in service.db.tables() if not name.startswith("passage_terms_")}
    assert made == {*TABLES, *index_schema.TABLES, "forelore_migrations"}
