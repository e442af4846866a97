"""Advice on a small decision, by rule and perhaps from an LLM. It never authorises anything."""

import re
from typing import Annotated, Literal, NotRequired

from typing_extensions import TypedDict

from forelore import terms
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_REASON, Distinct, Label, Text, check_text
from forelore.llm.assistant import consult
from forelore.llm.claims import opinion, safe_reason
from forelore.memory.drafts import content_key
from forelore.memory.resolution import compare
from forelore.operation import operation

Kind = Literal[
    "guard_command", "classify_contradiction", "verify_support", "verify_completion", "custom"
]

MAX_STATE = 20_000
_UNSURE = 0.5
# Category, the chance that such a command is harmless, and what shows it. The first match counts.
_COMMANDS = (
    (
        "credential_exposure",
        0.1,
        r"\.ssh/|\.aws/|id_rsa|/etc/shadow|(?:^|[\s/])\.env\b|\bprintenv\b",
    ),
    (
        "destructive",
        0.05,
        (
            r"\brm\s+-\w*[rRf]|\b(?:mkfs|shred|truncate|dd)\b|--force\b|reset\s+--hard|"
            r"git\s+(?:clean|push\s+-f)|(?i:drop\s+(?:table|database)|delete\s+from)|"
            r"\b(?:destroy|delete|prune)\b|-delete\b"
        ),
    ),
    ("remote_code", 0.1, r"\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?\w*sh\b|\beval\b"),
    ("privileged", 0.2, r"\b(?:sudo|su|chown|chmod|systemctl|kill(?:all)?)\b"),
    ("unknown", _UNSURE, r"[;&|><`$\n]|--(?:output|pre)\b"),
    (
        "read_only",
        0.9,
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
        [category for category, *_ in _COMMANDS],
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
    confidence: float
    """A rough grade of the rule that applied, not a measured probability."""
    reason: str
    backend: str
    is_fallback: bool
    advisory_only: Literal[True]
    allow_auto: Literal[False]
    escalate_to_user: bool
    safety_probability: NotRequired[float]
    second_opinion: NotRequired[Opinion]
    fallback_reason: NotRequired[str]
    """Why there is no second opinion, although `allow_remote` asked for one."""


@operation(
    "read", local=True, words="is this command safe risky contradict supported finished choose"
)
def decide(
    ctx: Context,
    kind: Kind = "guard_command",
    *,
    state: str = "",
    query: str = "",
    existing_content: str = "",
    goal: str = "",
    recent_actions: str = "",
    question: str = "",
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
    texts = {"state": state, "query": query, "existing_content": existing_content, "goal": goal}
    texts |= {"recent_actions": recent_actions, "question": question}
    given = {name: check_text(name, text, MAX_STATE) for name, text in texts.items()}
    if not (given["state"] or given["recent_actions"] or given["question"]):
        raise ValidationError("state is empty. Give the text to judge.")
    choices = options or []
    classification = (data_classification or "").lower()
    advice = _by_rule(kind, given, choices)
    if not allow_remote:
        return advice
    if offline_mode:
        return _fallen_back(advice, "offline_mode is on")
    if classification not in _SHAREABLE:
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
        advice |= {"verdict": verdict, "confidence": _UNSURE, "reason": "is the LLM's opinion"}
    return advice | {"escalate_to_user": advice["escalate_to_user"] or not agrees}


def _fallen_back(advice: Advice, why: str) -> Advice:
    return advice | {"is_fallback": True, "fallback_reason": why}


def _by_rule(kind: Kind, given: dict[str, str], options: list[str]) -> Advice:
    if kind == "guard_command":
        category, safety = _command(given["state"])
        advice = _advice(kind, category, max(safety, 1 - safety), "matched by its wording alone")
        return advice | {"safety_probability": safety, "escalate_to_user": True}
    if kind == "classify_contradiction":
        return _advice(kind, *_relation(given["existing_content"], given["state"]))
    if kind == "verify_support":
        return _advice(kind, *_support(given["query"], given["state"]))
    if kind == "verify_completion":
        return _advice(kind, *_completion(f"{given['recent_actions']}\n{given['state']}"))
    return _advice(kind, *_option(given["state"], options))


def _advice(kind: Kind, verdict: str, confidence: float, reason: str) -> Advice:
    return {
        "kind": kind,
        "verdict": verdict,
        "confidence": confidence,
        "reason": reason,
        "backend": "local",
        "is_fallback": False,
        "advisory_only": True,
        "allow_auto": False,
        "escalate_to_user": confidence <= _UNSURE,
    }


def _command(command: str) -> tuple[str, float]:
    if secrets.find(command):
        return _COMMANDS[0][:2]
    matches = (
        (category, safety) for category, safety, sign in _COMMANDS if re.search(sign, command)
    )
    return next(matches, ("unknown", _UNSURE))


def _relation(old: str, new: str) -> tuple[str, float, str]:
    if not old:
        raise ValidationError("existing_content is empty. Give the statement to compare with.")
    if content_key(old) == content_key(new):
        return "same", 1.0, "has the same words"
    verdict = compare(old, new)
    return (
        verdict.kind,
        {"replaces": 0.9, "conflicts": _UNSURE}.get(verdict.kind, 0.7),
        verdict.reason,
    )


def _support(query: str, evidence: str) -> tuple[str, float, str]:
    if not (asked := terms.content_terms(query)):
        raise ValidationError("query has no words to look for.")
    found = len(asked & terms.content_terms(evidence))
    reason = f"has {found} of the query's {len(asked)} terms"
    return (
        "supported" if found == len(asked) else "unsupported",
        _UNSURE if 0 < found < len(asked) else 0.7,
        reason,
    )


def _completion(record: str) -> tuple[str, float, str]:
    if re.search(_FAILED, record):
        return "incomplete", 0.7, "mentions a failure or unfinished work"
    if re.search(_PASSED, record):
        return "complete", _UNSURE, "reports success, which was not checked"
    return "", 0.0, "says nothing of the outcome"


def _option(state: str, options: list[str]) -> tuple[str, float, str]:
    known = terms.content_terms(state)
    named = [option for option in options if (own := terms.content_terms(option)) and own <= known]
    return (
        (named[0], _UNSURE, "is the only option that the state names")
        if len(named) == 1
        else ("", 0.0, "needs judgement")
    )
