"""What a rule is about: how it stands to another rule, and to what an agent does."""

import fnmatch
import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from forelore.capture.dialogue import orders
from forelore.capture.dialogue.actions import RIVALS, THINGS, Action, Thing, stem
from forelore.capture.dialogue.phrases import Phrase, words
from forelore.capture.dialogue.sentences import sentences

LONGEST = 600

Role = Literal["wanted", "banned", "occasion", "aside"]

_TOKEN = Phrase(r"`[^`]+`|[,;:(](?!\w)|[\w.*/@'+#~!-]+")
_TURNS: dict[str, Role] = {
    **dict.fromkeys(words("never don't not no stop quit avoid shouldn't mustn't hate"), "banned"),
    **dict.fromkeys(words("before after when whenever if"), "occasion"),
    **dict.fromkeys(words("because since unless without except until otherwise"), "aside"),
    **dict.fromkeys(words("always but so"), "wanted"),
}
_SYNONYMS = (
    (Phrase(r"\b(?:instead of|rather than|no longer|no more|under no circumstances)\b"), "not"),
    (Phrase(r"\b(?:every|each|any) time\b"), "whenever"),
    (Phrase(r"^(?:no|nope)\b(?:[,.!]|(?= (?:we|use)\b))|\b(?:don't|never) forget\b"), ""),
    (Phrase(r"\b(?:i(?:'ve)? (?:already )?told you|make sure|keep in mind)\b"), ""),
    (Phrase(r"\b(prefer\b.{1,60}) over\b"), r"\1 not"),
    (Phrase(r"\byou keep\b"), "never"),
    (Phrase(r"\bdo not\b"), "don't"),
)
# Words whose loss leaves a rule the same rule.
_IDLE = words("""a an the please always ever again anymore we you i to that should must remember
    just and also ok okay btw here use using want need be is are let's prefer , ; : (""")
# Words that say nothing of what a rule is about.
_VAGUE = words("""add adding write writing create creating make making put run running edit editing
    touch touching change changing modify modifying modified edited do doing in on of for with from
    at by or into it this them these those my me our your us all any every each everything
    everywhere anywhere anything new old existing file files folder directory code directly manually
    hand yourself only first can could would see fine now allowed instead have has one ones keep as
    up out call calling import importing under inside""")
_VAGUE |= _IDLE
_EDITING = Phrase(r"\b(?:edit|touch|chang|modif|updat|writ|add|creat|put)")
_LITERAL = Phrase(r"`|--?[a-z]|.*(?:\w[._/]\w|/$)|[.*@!]\w|ts-\w")


class _Part(NamedTuple):
    """A stretch of a rule with one role. `rest` is its words that are neither thing nor literal."""

    role: Role
    text: str
    topic: frozenset[str]
    things: tuple[Thing, ...]
    literals: tuple[str, ...]
    rest: tuple[str, ...]


def compare(newer: str, older: str) -> Literal["same", "contradicts", "unrelated"]:
    """Only a sure restatement is the "same". Both are kept otherwise, so doubt costs little."""
    new, old = _gist(newer), _gist(older)
    if new and new == old and max(len(newer), len(older)) <= LONGEST:
        return "same"
    figures = [[word for word in gist if not word[0].isdigit()] for gist in (new, old)]
    if figures[0] and figures[0] == figures[1]:
        return "contradicts"
    pairs = ((a, b) for a in _parts(newer) for b in _parts(older))
    return "contradicts" if any(_opposed(a, b) or _opposed(b, a) for a, b in pairs) else "unrelated"


def concern(
    rule: str, *, command: str = "", paths: Sequence[str] = (), written: str = ""
) -> Literal["", "touches", "breaks"]:
    """Whether an action seems to break a rule, or is its occasion. The action is read only once."""
    action, parts = _action(command, tuple(paths), written), _parts(rule)
    wanted = {word for part in parts if part.role == "wanted" for word in part.text.split()}
    # In "tests go in tests/, not in src/" the place is banned only for what was named before.
    subject = all(action.involves(t) for p in parts if p.role == "wanted" for t in p.things)
    bans = (p for p in parts if p.role == "banned" and (subject or not p.text.startswith("in ")))
    if any(_is_done(ban, action) for ban in bans):
        return "breaks"
    if not wanted.isdisjoint(_passed_over(action)) and wanted.isdisjoint(action.tools):
        return "breaks"
    # "Run the tests before you commit" is due at a commit, and not at each test.
    occasions = [part for part in parts if part.role == "occasion" and part.topic]
    due = occasions or [part for part in parts if part.role != "aside"]
    return "touches" if any(_is_due(part, action) for part in due) else ""


@functools.lru_cache(maxsize=1)
def _action(command: str, paths: tuple[str, ...], written: str) -> Action:
    return Action(command, paths, written)


@functools.lru_cache(maxsize=1)
def _passed_over(action: Action) -> frozenset[str]:
    """The options that the action did not take, where it took one of their rivals."""
    taken = action.tools | {line.split()[1] for line in action.commands if line.startswith("git ")}
    if action.code.count("\n    ") > 1 or action.code.count("\n\t") > 1:
        taken |= {"tabs" if "\n\t" in action.written else "spaces"} - {
            "tabs" * (".go" in action.paths)
        }
    return frozenset().union(*(group - taken for group in RIVALS if group & taken))


def _tokens(text: str) -> list[str]:
    text = " ".join(text[:LONGEST].lower().replace("’", "'").replace("**", "").split())
    for marker in (orders.STANDING, orders.HERE):
        text = marker.sub("", text)
    for phrase, meaning in _SYNONYMS:
        text = phrase.sub(meaning, text)
    found = (token.rstrip(".!").strip("'") for token in _TOKEN.pattern.findall(text))
    return [orders.SPELLINGS.get(token, token) for token in found if token]


def _gist(rule: str) -> list[str]:
    said = (token.strip("`") for token in _tokens(rule))
    same = {"writ": "add", "creat": "add", "ad": "add", "whenever": "when"}
    return [
        "not" if _TURNS.get(word) == "banned" else same.get(stem(word), stem(word))
        for word in said
        if word and word not in _IDLE
    ]


@functools.lru_cache(maxsize=1024)
def _parts(rule: str) -> tuple[_Part, ...]:
    runs: list[tuple[Role, list[str]]] = []
    for sentence in sentences(rule[:LONGEST]):
        runs.append(("wanted", []))
        for token in _tokens(sentence):
            role, run = runs[-1]
            if turn := _turn(token, role, run):
                # In "migrations must never be edited" the ban is on what came before it.
                passive = turn == "banned" and run[-1:] in (["should"], ["must"], ["are"], ["is"])
                runs.append((turn, runs.pop()[1] if passive and role == "wanted" else []))
            if token not in _TURNS and token not in ",;:(":
                runs[-1][1].append(token)
    for i, (role, run) in enumerate(runs):
        # "You force pushed. Never do that" bans what the user complained of.
        if i and role == "banned" and _VAGUE.issuperset(run) and {"that", "it", "them"} & set(run):
            earlier = next((r for _, r in reversed(runs[:i]) if not _VAGUE.issuperset(r)), [])
            run[:], earlier[:] = earlier[:], []
    return tuple(_part(role, run) for role, run in runs if run)


def _turn(token: str, role: Role, run: list[str]) -> Role | None:
    if token in ",;:(" or (token in ("use", "just") and len(run) > 1 and run[-1] not in _IDLE):
        return "wanted"
    if token in ("it", "it's", "they", "they're") and not run and role == "wanted":
        return "aside"
    return _TURNS.get(token)


def _part(role: Role, run: list[str]) -> _Part:
    text = rest = " ".join(token.strip("`") for token in run)
    things = []
    literals = [token.strip("`") for token in run if _LITERAL.match(token)]
    for thing, name in _names():
        if found := name.search(rest):
            # `git commit --amend` names itself, unless a thing is the whole of the literal.
            literals = [literal for literal in literals if literal != found[0]]
            if not any(f" {found[0]} " in f" {literal} " for literal in literals):
                things.append(thing)
                rest = name.sub("", rest)
    spelled = " ".join(literals).split()
    left = tuple(word for word in rest.split() if word not in _VAGUE and word not in spelled)
    topic = frozenset(stem(word) for word in text.split() if word not in _VAGUE)
    return _Part(
        role, text, topic or frozenset(text.split()) & {"any"}, tuple(things), tuple(literals), left
    )


@functools.cache
def _names() -> list[tuple[Thing, re.Pattern[str]]]:
    return [(thing, re.compile(rf"(?<!\S)(?:{thing.named})(?!\S)")) for thing in THINGS]


def _opposed(one: _Part, other: _Part) -> bool:
    if other.role != "wanted" or not one.topic:
        return False
    if one.role == "banned":
        if any(not thing.broad and thing not in other.things for thing in one.things):
            return False
        shared = one.topic & other.topic
        particular = shared == one.topic and not any(thing.broad for thing in one.things)
        return particular or 2 * len(shared) > len(one.topic | other.topic)
    ours, theirs = set(one.text.split()), set(other.text.split())
    return one.role == "wanted" and any(
        group & ours and group & theirs and not group & ours & theirs for group in RIVALS
    )


def _is_done(part: _Part, action: Action) -> bool:
    """Whether the action does what a ban names."""
    shown = [literal for literal in part.literals if _shows(literal, part, action)]
    # To stage a file is the step at which it gets committed.
    staged = shown and "commit" in part.text and "git add" in action.message
    if not (staged or all(map(action.involves, part.things))):
        return " or " in part.text and any(action.involves(t) for t in part.things if not t.broad)
    if part.literals:
        flags = [literal for literal in part.literals if literal.startswith("-")]
        return (
            bool(shown) and set(flags) <= set(shown) and (not flags or _is_run(part.rest, action))
        )
    if part.things:
        particular = not all(thing.broad for thing in part.things)
        return particular or not part.rest or any(stem(w) in action.vocabulary for w in part.rest)
    if not part.rest:
        return False
    if part.rest[0] in action.tools and part.rest[0] not in _SUITES:
        return True
    return (len(part.rest) > 1 and _is_run(part.rest[:2], action)) or _is_edited(part, action)


# Programs of which a rule bans one subcommand.
_SUITES = words("git gh docker kubectl terraform prisma aws gcloud helm cargo go make test find")


def _is_run(named: tuple[str, ...], action: Action) -> bool:
    return any(set(named) <= set(line.split()) for line in action.commands)


def _is_edited(part: _Part, action: Action) -> bool:
    named = {stem(word) for word in part.rest}
    return bool(named and _EDITING.search(part.text)) and named <= action.places


def _shows(literal: str, part: _Part, action: Action) -> bool:
    if _is_run(tuple(literal.split()), action) and not _EDITING.match(part.text.replace("add", "")):
        return True
    place = "*/" + literal.removeprefix("./").strip("/").replace("[", "[[]")
    paths = ["/" + path for path in action.paths.split("\n") if path]
    if literal.count("*") < 4 and any(
        fnmatch.fnmatchcase(path, pattern) for path in paths for pattern in (place, place + "/*")
    ):
        return True
    code = literal.removesuffix("()")
    is_code = not (
        code.startswith("-") or "/" in code or _EDITING.match(part.text.replace("add", ""))
    )
    return (
        is_code
        and code in action.code
        and bool(re.search(rf"(?<!\w){re.escape(code)}(?!\w)", action.code))
    )


def _is_due(part: _Part, action: Action) -> bool:
    if part.role == "occasion":
        if part.things:
            return any(action.involves(t) for t in part.things if t.command or t.path)
        named = any(_shows(literal, part, action) for literal in part.literals)
        return named or _is_edited(part, action)
    # Tests are written all day, so a rule about some of them waits for a word of its own.
    return any(
        thing.occasion
        and action.involves(thing)
        and (bool(thing.command) or (part.role == "wanted" and not part.text.startswith("run")))
        for thing in part.things
    )
