"""Advice on a small decision, by rule and perhaps from an LLM. It never authorises anything."""

import re
import time
from typing import Annotated, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore import terms
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_REASON, Distinct, Label, Text
from forelore.llm.assistant import consult
from forelore.llm.claims import opinion, safe_reason
from forelore.memory.drafts import content_key
from forelore.memory.resolution import compare
from forelore.operation import operation

Kind = Literal[
    "guard_command", "classify_contradiction", "verify_support", "verify_completion", "custom"
]

MAX_STATE = 20_000
_Text = Annotated[str, Text(MAX_STATE)]

# A category, and what shows it. The first match counts.
_COMMANDS = (
    ("credential_exposure", r"\.ssh/|\.aws/|id_rsa|/etc/shadow|(?:^|[\s/])\.env\b|\bprintenv\b"),
    (
        "destructive",
        (
            r"\brm\s+-\w*[rRf]|\b(?:mkfs|shred|truncate|dd)\b|--force\b|reset\s+--hard|"
            r"git\s+(?:clean|push\s+-f)|(?i:drop\s+(?:table|database)|delete\s+from)|"
            r"\b(?:destroy|delete|prune)\b|-delete\b"
        ),
    ),
    ("remote_code", r"\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?\w*sh\b|\beval\b"),
    ("privileged", r"\b(?:sudo|su|chown|chmod|systemctl|kill(?:all)?)\b"),
    ("unknown", r"[;&|><`$\n]|--(?:output|pre)\b"),
    (
        "read_only",
        r"^(?:ls|pwd|cat|head|tail|wc|grep|rg|which|git (?:status|log|diff|show|blame))(?:\s|$)",
    ),
)
_FAILED = (
    r"(?i)\b(?:(?<!\b0 )(?<!\bno )(?:fail\w*|errors?)|traceback|exception|not yet|"
    r"todo|incomplete|(?:not|n't) pass\w*)\b"
)
_PASSED = r"(?i)\b(?:pass(?:ed|es|ing)|succe\w+|merged|deployed|fixed|done|complete[d]?)\b"

_SHAREABLE = ("public", "internal")
# What the LLM is asked, and the verdicts that it may give.
_QUESTIONS = {
    "guard_command": (
        "Classify the shell command in `state` by its worst possible effect.",
        [category for category, _ in _COMMANDS],
    ),
    "classify_contradiction": (
        "How does the new statement in `state` relate to `existing_content`?",
        ["same", "replaces", "conflicts", "related", "unrelated"],
    ),
    "verify_support": (
        "Does the evidence in `state` answer `query`?",
        ["supported", "unsupported"],
    ),
    "verify_completion": (
        "Do `recent_actions` and `state` show that `goal` was reached?",
        ["complete", "incomplete"],
    ),
    "custom": ("Answer `question`, given `state`.", ["yes", "no"]),
}


class Opinion(TypedDict):
    verdict: str
    reason: str
    agrees: bool


class Advice(TypedDict):
    kind: Kind
    verdict: str
    """The category, relation, finding or option; empty where the rules cannot tell."""
    reason: str
    backend: str
    is_fallback: bool
    escalate_to_user: bool
    """The rules are not sure, or the LLM disagrees. It is so for every command."""
    second_opinion: NotRequired[Opinion]
    fallback_reason: NotRequired[str]
    """Why there is no second opinion, although `allow_remote` asked for one."""


class _Finding(NamedTuple):
    verdict: str
    reason: str
    is_sure: bool = False


@operation(
    "read",
    reads_files=True,
    words="is this command safe risky contradict supported finished choose",
)
def decide(
    ctx: Context,
    kind: Kind = "guard_command",
    *,
    state: _Text = "",
    query: _Text = "",
    existing_content: _Text = "",
    goal: _Text = "",
    recent_actions: _Text = "",
    question: _Text = "",
    options: Annotated[list[Annotated[str, Text(MAX_REASON)]], Distinct(50)] | None = None,
    allow_remote: bool = False,
    data_classification: Label | None = None,
    offline_mode: bool = False,
) -> Advice:
    """Get advice on `state`: a command, a new fact, some evidence or the outcome of work.

    It is judged alone (`guard_command`), or against `existing_content`, `query`, `goal` with
    `recent_actions`, or `question` with `options`. No command is ever allowed automatically.
    `allow_remote`, with a `data_classification` of public or internal, adds the LLM's opinion.
    """
    given = {"state": state, "query": query, "existing_content": existing_content, "goal": goal}
    given |= {"recent_actions": recent_actions, "question": question}
    if not (state or recent_actions or question):
        raise ValidationError("state is empty. Give the text to judge.")
    choices = options or []
    found = _by_rule(kind, given, choices)
    advice = Advice(
        kind=kind,
        verdict=found.verdict,
        reason=found.reason,
        backend="local",
        is_fallback=False,
        escalate_to_user=not found.is_sure,
    )
    if not allow_remote:
        return advice
    if offline_mode:
        return _fallen_back(advice, "offline_mode is on")
    if (data_classification or "").lower() not in _SHAREABLE:
        return _fallen_back(advice, "data_classification is not public or internal")
    return _with_opinion(ctx, advice, given, choices)


def _with_opinion(
    ctx: Context, advice: Advice, given: dict[str, str], options: list[str]
) -> Advice:
    """The LLM fills in where the rules cannot tell, and otherwise can only raise a doubt."""
    task, verdicts = _QUESTIONS[advice["kind"]]
    if advice["kind"] == "custom" and options:
        verdicts = [secrets.redact(option) for option in options]
    schema = opinion(verdicts)
    reply = consult(
        ctx, "decide", task, {name: text for name, text in given.items() if text}, schema
    )
    if reply.value is None:
        return _fallen_back(advice, reply.problem)
    verdict, reason = reply.value["verdict"], safe_reason(reply.value["reason"])
    agrees = verdict == advice["verdict"]
    advice |= {"backend": "local+llm"}
    advice["second_opinion"] = {"verdict": verdict, "reason": reason, "agrees": agrees}
    if not advice["verdict"]:
        advice |= {"verdict": verdict, "reason": "is the LLM's opinion"}
    return advice | {"escalate_to_user": advice["escalate_to_user"] or not agrees}


def _fallen_back(advice: Advice, why: str) -> Advice:
    return advice | {"is_fallback": True, "fallback_reason": why}


def _by_rule(kind: Kind, given: dict[str, str], options: list[str]) -> _Finding:
    state = given["state"]
    if kind == "guard_command":
        return _Finding(_category(state), "matched by its wording alone")
    if kind == "classify_contradiction":
        return _relation(given["existing_content"], state)
    if kind == "verify_support":
        return _support(given["query"], state)
    if kind == "verify_completion":
        return _completion(f"{given['recent_actions']}\n{state}")
    return _option(state, options)


def _category(command: str) -> str:
    if secrets.find(command):
        return "credential_exposure"
    return next((name for name, sign in _COMMANDS if re.search(sign, command)), "unknown")


def _relation(old: str, new: str) -> _Finding:
    if not old:
        raise ValidationError("existing_content is empty. Give the statement to compare with.")
    if content_key(old) == content_key(new):
        return _Finding("same", "has the same words", is_sure=True)
    verdict = compare(old, new)
    return _Finding(verdict.kind, verdict.reason, is_sure=verdict.kind in ("replaces", "unrelated"))


def _support(query: str, evidence: str) -> _Finding:
    from forelore.search import question, support

    if not terms.content_terms(query):
        raise ValidationError("query has no words to look for.")
    found = support.judge(question.parse(query, time.time()), evidence)
    reason = f"meets {sum(found.met)} of the query's {len(found.met)} terms"
    if found.wrong_form:
        reason += ", and lacks the kind of answer that it asks for"
    verdict = "supported" if found.is_whole else "unsupported"
    return _Finding(verdict, reason, is_sure=found.is_whole or not any(found.met))


def _completion(record: str) -> _Finding:
    if re.search(_FAILED, record):
        return _Finding("incomplete", "mentions a failure or unfinished work", is_sure=True)
    if re.search(_PASSED, record):
        return _Finding("complete", "reports success, which was not checked")
    return _Finding("", "says nothing of the outcome")


def _option(state: str, options: list[str]) -> _Finding:
    known = terms.content_terms(state)
    named = [option for option in options if (own := terms.content_terms(option)) and own <= known]
    if len(named) == 1:
        return _Finding(named[0], "is the only option that the state names")
    return _Finding("", "needs judgement")
