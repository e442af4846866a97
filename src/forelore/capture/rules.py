"""The user's standing rules: listing them, and dropping one."""

import time

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.guards import secrets
from forelore.limits import FilePath, Id, RepoName
from forelore.operation import operation
from forelore.store.captured import lessons
from forelore.store.captured.lessons import Rule
from forelore.store.captured.origins import Project

PREFIX = "rule_"


class RuleInfo(TypedDict):
    id: str
    text: str
    said_at: float
    """When it was last said."""
    may_contradict: str | None
    """An earlier rule."""
    dropped: bool
    exchange: str
    """In which it was last said."""


class Rules(TypedDict):
    rules: list[RuleInfo]


@operation("read", reads_files=True, words="standing instructions preferences the user has stated")
def list_rules(
    ctx: Context, *, repo: RepoName | None = None, repo_root: FilePath | None = None
) -> Rules:
    """List the standing rules that the user has stated in a project, last said first."""
    own = projects.required(ctx, Place(repo=repo, root=repo_root))
    return {"rules": [rule_info(rule) for rule in lessons.rules(own)] if own else []}


@operation("write", reads_files=True, words="forget cancel standing rule no longer applies")
def drop_rule(
    ctx: Context, rule_id: Id, *, undo: bool = False, repo_root: FilePath | None = None
) -> RuleInfo:
    """Stop giving agents a standing rule or, with `undo`, give it again."""
    own, rule = fetch(ctx, rule_id, repo_root)
    rule = rule._replace(ended_at=None if undo else rule.ended_at or time.time())
    lessons.change_rule(own, rule.id, ended_at=rule.ended_at)
    return rule_info(rule)


def fetch(ctx: Context, rule_id: str, root: str | None = None) -> tuple[Project, Rule]:
    own = projects.within_reach(ctx, root)
    for rule in lessons.rules(own, ended=True) if own else ():
        if own and rule.id.lower() == rule_id.lower():
            return own, rule
    raise NotFoundError(f"There is no rule {secrets.redact(rule_id)}. See: forelore rules")


def rule_info(rule: Rule) -> RuleInfo:
    return {
        "id": rule.id,
        "text": rule.text,
        "said_at": rule.at,
        "may_contradict": rule.rival or None,
        "dropped": rule.ended_at is not None,
        "exchange": rule.exchange,
    }
