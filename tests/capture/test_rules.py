import random

import pytest

from benchmarks import rules_fit
from forelore.capture.dialogue import rules
from forelore.capture.dialogue.rules import rules_in
from forelore.capture.dialogue.sentences import own_text, sentences
from forelore.capture.dialogue.topics import compare, concern

# Each rule is the part in braces.
RULES = [
    "{from now on, never add snapshot tests}",
    "ok looks good. {in future dont add emojis to commit messages}",
    "{no, we use pnpm here, not npm}",
    "{stop adding comments to everything}",
    "{I told you not to use any}",
    "{you keep importing from lodash, don't.}",
    "{Never force push.}",
    "{alwyas use absolute imports}",
    "{Can you please always ask before installing dependencies?}",
    "{whenever you change the schema, regenerate the types}",
    "{When writing SQL always use parameterized queries}",
    "{In this repo we put tests next to the source.}",
    "{our convention is snake_case for db columns}",
    "{I prefer early returns over nested ifs}",
    "{Don’t commit unless I tell you to}",
    "{Commit messages must always be imperative}",
    "{Don't add comments that restate the code.}",
    "{Use tabs, not spaces. Always.}",
    "{You force pushed to main. Never do that again.}",
    "{We never mock the database. It hid a bad migration.} Fix a.py, e.g. with a lock.",
    "From now on:\r\n- {use uv}\r\n- {type hints on everything}\r\n\r\nNow fix the build.",
    "Going forward:\n- {small commits}\nNow fix the build.",
    "{From now on use uv:}\n```\nuv sync\n```",
    "A few ground rules:\n1. {Small commits}\n2. {No drive-by formatting}",
    "Here's the error:\n```\nnever call close twice\n```\n{Always run mypy before you finish.}",
    "{Ab jetzt bitte auf Deutsch antworten}",
    "{以后都用中文回答}",
]
NOT_RULES = [
    "Don't touch the tests yet",
    "never use mocks in this PR",
    "the function should always return a list",
    "Add retry logic to the client. Never retry on 401.",
    "Write a parser. Don't add comments.",
    "Whenever the user clicks save, show a toast",
    "From now on the API returns 404 for deleted users",
    "in the future we might add oauth",
    "it always crashes",
    "Never seen this error before",
    "every time you hover over the card it flickers",
    "never mind",
    "keep the rows so we can export them in the future, but skip the viewer",
    "Please default to starting on monday.",
    "Please never do that again",
    "should we always use pnpm?",
    "My boss said we should never use ORMs",
    "I prefer the second option",
    "I told you to use the blue one",
    "stop the dev server",
    "Here are the rules:\n- each player draws two cards\n- aces are high",
    "Here's our CONTRIBUTING.md:\n\nAlways run tests before pushing.",
    "I got this from a forum\n\nAlways use a connection pool.",
    'Add "Always run make setup first" to the README',
    "The reviewer wrote: never use floats for money.",
    "> From now on, always squash\nsummarize this",
    "why is this slow\n\n    always use the pool",
    "```\nAlways use the pool",
    "<reminder>Always use the todo tool</reminder> fix the typo",
    "You are a senior engineer. Always cite file names.",
    "# Contributing\n\nNever commit to main.",
    "以后再说，先修这个",
    "",
]


@pytest.mark.parametrize("marked", RULES)
def test_a_rule_is_kept_in_the_users_words(marked):
    expected = [part.partition("}")[0] for part in marked.split("{")[1:]]
    assert rules_in(marked.replace("{", "").replace("}", "")) == expected


@pytest.mark.parametrize("prompt", NOT_RULES)
def test_other_words_are_no_rule(prompt):
    assert rules_in(prompt) == []


def test_sentences_do_not_end_inside_names():
    text = "Edit a.py, e.g. for 3.11. Run `x. y`! Done\n1. next"
    assert sentences(text) == ["Edit a.py, e.g. for 3.11.", "Run `x. y`!", "Done", "1. next"]


def test_a_rule_after_a_huge_paste_is_found():
    log = "2026-01-01 always use the pool\n" * 5_000
    rule = "from now on run the linter first"
    assert rules_in(f"it broke\n{log}\n{rule}") == [rule]


@pytest.mark.parametrize("marker", ["From now on,", "going forward", "Henceforth"])
@pytest.mark.parametrize(
    "order", ["frobnicate nothing", "show the user a toast", "tests go in spec/", "we squash"]
)
def test_a_marked_order_is_a_rule_whatever_the_weights(marker, order):
    assert rules_in(f"{marker} {order}", {"bias": -99}) == [f"{marker} {order}"]


@pytest.mark.parametrize(
    "prompt",
    [
        *("Don't push yet", "use tabs for now", "do we squash?", "> always squash"),
        *("Use fs.cpSync in copyDir", "Use a set inside `load_config()`."),
    ],
)
def test_some_words_are_no_rule_whatever_the_weights(prompt):
    assert rules_in(prompt, {"bias": 99}) == []


def test_the_shipped_weights_fit_the_features():
    """Fails when features are renamed or changed without a new fit."""
    prompts = [one for written in rules_fit.read_authors().values() for one in written[::10]]
    cases = list(map(rules_fit.case_of, prompts))
    assert sum(bool(rules_in(case.prompt)) == case.rule for case in cases) > 0.9 * len(cases)
    assert rules.WEIGHTS.stat().st_size < 150_000


def test_any_mixture_gives_few_short_verbatim_rules():
    chance = random.Random(1)
    pieces = " ".join(RULES + NOT_RULES).split(" ") + list("\n`\"'<>:.\0\ud800İ")
    found = 0
    for _ in range(300):
        prompt = " ".join(chance.choices(pieces, k=chance.randrange(60))).replace("\r", "")
        said = rules_in(prompt)
        found += len(said)
        assert len(said) <= rules.MOST
        for rule in said:
            assert 0 < len(rule) <= rules.LONGEST
            assert rule in prompt
            assert compare(rule, rule) != "contradicts"
            assert concern(rule) == ""
            assert concern(rule, command=prompt, written=prompt) in ("", "touches", "breaks")
    assert found > 20


@pytest.mark.parametrize(
    "unit",
    ["a", " ", "\n", ".", ": ", "`", '"', "' ", "“", "<a>", "</a><a ", "<<a ", "never ", "no, "],
)
def test_repetition_does_not_blow_up(unit):
    """Quadratic work on this much text would not finish."""
    filler = unit * (400_000 // len(unit))
    rule = "From now on, never force push."
    assert rules_in(f"{rule}\n\n{filler}") == [rule]
    assert all(sentence in filler for sentence in set(sentences(filler)))
    assert len(own_text(filler)) < 20_000
    assert compare(filler, "never force push") == "unrelated"
    assert concern("never force push", command=filler, paths=[filler], written=filler) == ""
