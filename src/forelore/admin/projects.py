"""Projects as their developer sees them: the work under way, the rules, and what is kept."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

from forelore import membership
from forelore.access.place import Place
from forelore.access.repositories import checkout_of, named
from forelore.access.scope import destination, read_view, repo_name_of
from forelore.admin.repositories import list_repos
from forelore.capture import projects
from forelore.capture.muting import MuteInfo, mutes_of
from forelore.capture.rules import RuleInfo, live_memory, rule_info
from forelore.context import Context
from forelore.errors import ForeloreError, ValidationError
from forelore.git.checkout import Checkout, open_checkout
from forelore.limits import FilePath, Name, RepoName
from forelore.memory.shared.folder import open_folder
from forelore.models.counters import byte_length
from forelore.operation import operation
from forelore.recall.rules import RULE_BYTES, rules_told, unshared
from forelore.sessions.work import LineOfWork, lines_of_work
from forelore.store import sessions
from forelore.store.captured import lessons, origins
from forelore.store.captured import sessions as captured
from forelore.store.captured.origins import Project
from forelore.store.captured.sessions import Known


class ProjectInfo(TypedDict):
    name: str
    repo: str | None
    """`None` for one that the store does not know, which goes by its `root`."""
    root: str
    workspace: str
    server: str
    """That of the team, if its repository has joined one."""
    active_at: float


class Projects(TypedDict):
    projects: list[ProjectInfo]


class StandingRule(RuleInfo):
    in_brief: bool
    """Otherwise there is no room for it, and it is said only at an action that it concerns."""
    session_id: str


class SharedRule(TypedDict):
    path: str
    text: str


class Private(TypedDict):
    """What only this machine's user is given."""

    rules: list[StandingRule]
    """In the order in which agents get them."""
    mutes: list[MuteInfo]
    paused_since: float | None
    is_off: bool
    """Capture is switched off everywhere, by a setting."""


class Work(TypedDict):
    lines: list[LineOfWork]
    shared_rules: list[SharedRule]
    private: Private | None


@operation("read", reads_files=True, words="which projects were worked on lately")
def list_projects(ctx: Context, *, workspace: Name | None = None) -> Projects:
    """List the projects that the store or this machine's hooks know, last active first."""
    is_here = ctx.has_store and not ctx.remote
    repos = list_repos(ctx, workspace=workspace)["repos"] if ctx.has_store else []
    active = sessions.last_active(ctx.db, read_view(ctx, Place(workspace))) if is_here else {}
    times = {repo_name_of(ctx, repo_id): at for repo_id, at in active.items()}
    found = {
        one["name"]: ProjectInfo(
            name=one["name"],
            repo=one["name"],
            root="".join(one["roots"][:1]),
            workspace=one["workspace"],
            server="",
            active_at=times.get(one["name"], 0.0),
        )
        for one in repos
    }
    every = projects.every(ctx) if projects.is_user(ctx) else None
    usual = destination(ctx, Place(repo=None)).workspace if every and is_here else ""
    for known in _known(ctx, every) if every else ():
        root = known.root if known.root and Path(known.root).is_dir() else ""
        if listed := found.get(known.name):
            listed["active_at"] = max(listed["active_at"], known.active_at)
            listed["root"] = listed["root"] or root
        elif root and workspace in (None, usual):
            name, at = projects.folder_name(root), known.active_at
            found[known.name] = ProjectInfo(
                name=name, repo=None, root=root, workspace=usual, server="", active_at=at
            )
    names = Counter(one["name"] for one in found.values())
    for one in found.values() if every else ():
        if not one["repo"] and names[one["name"]] > 1:
            one["name"] = "/".join(Path(one["root"]).parts[-2:])
        if one["root"]:
            one["server"] = membership.server_of(ctx.settings, Path(one["root"])) or ""
    return {"projects": sorted(found.values(), key=lambda one: (-one["active_at"], one["name"]))}


@operation("read", reads_files=True, words="lines of work branches handoffs open threads overview")
def get_project(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
) -> Work:
    """Get a project's lines of work with their handoffs and open threads, and its rules."""
    if not (repo or repo_root):
        raise ValidationError("This is about one project. Run it in its folder, or name it.")
    place, checkout = named(ctx, Place(workspace, repo, repo_root)), None
    with suppress(ForeloreError):  # Its handoffs and rules outlast its checkout.
        checkout = checkout_of(ctx, place)
    own = projects.at(ctx, Place(repo=repo, root=repo_root)) if projects.is_user(ctx) else None
    return {
        "lines": lines_of_work(ctx, place, checkout, own),
        "shared_rules": _shared_rules(ctx, checkout) if checkout else [],
        "private": _private(ctx, own, checkout) if projects.is_user(ctx) else None,
    }


def checkouts(ctx: Context) -> list[Path]:
    """Those that have been worked in on this machine, for a caller that may read anything."""
    listed = (one["root"] for one in list_projects(ctx)["projects"])
    known = (root for one in list_repos(ctx)["repos"] for root in one["roots"])
    # An agent that was started in the home folder must not open up the keys in it.
    roots = map(Path, filter(None, dict.fromkeys([*known, *listed])))
    return [root for root in roots if not Path.home().is_relative_to(root)]


def _known(ctx: Context, every: Project) -> list[Known]:
    """One that the store has come to know since its last session must not be listed twice."""
    for one in captured.projects(every):
        if not projects.repo_of(every, one.origin) and one.root and Path(one.root).is_dir():
            with suppress(ForeloreError):
                if not membership.server_of(ctx.settings, root := Path(one.root)):
                    projects.catch_up(ctx, open_checkout(root, need_git=False))
    return captured.projects(every)


def _shared_rules(ctx: Context, checkout: Checkout) -> list[SharedRule]:
    with open_folder(ctx, checkout) as folder:
        paths = [path for path, one in folder.entries.items() if one.note.rule] if folder else []
        found = folder.memories(paths) if folder and paths else []
    return [SharedRule(path=one["id"], text=one["content"]) for one in found]


def _private(ctx: Context, own: Project | None, checkout: Checkout | None) -> Private:
    rules = unshared(ctx, checkout, lessons.rules(own)) if own else []
    _, told = rules_told(rules, lambda text: byte_length(text) <= RULE_BYTES)
    return Private(
        rules=[
            StandingRule(
                **rule_info(one._replace(memory=live_memory(ctx, one) or one.memory)),
                in_brief=one.id in told,
                session_id=one.session,
            )
            for one in lessons.in_order(rules)
        ],
        mutes=mutes_of(own) if own else [],
        paused_since=origins.paused_since(own) if own else None,
        is_off=projects.is_off(ctx),
    )
