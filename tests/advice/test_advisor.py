"""The choice among offers, and what may be quoted."""

import random
import time

import pytest

from forelore.adapters.event import Event
from forelore.advice.advisor import ROOM, advise
from forelore.advice.offers import WRITTEN, Offer
from forelore.advice.quotations import passage
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion


@pytest.fixture
def say(service, tmp_path):
    def say(*offers, begins=False):
        journal, now = Journal(tmp_path / "one.jsonl"), time.time()
        if begins:
            journal.begin_turn(now, 0)
        event = Event("claude", "UserPromptSubmit", "prompt", "one", tmp_path)
        text = advise(Occasion(service._ctx, event, journal, now, now + 60), offers)
        journal.settle(delivered=True)
        return text

    return say


def offer(name, chance, size=20, source="note"):
    return Offer(
        source, [name], f"- {name} ".ljust(size, "x"), chance, [("memory", name)], "Notes:"
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_likeliest_that_fit_are_said_and_nothing_twice(say, seed):
    dice, seen = random.Random(seed), []
    offers = [offer(f"n{n}", dice.random(), dice.randrange(20, 900)) for n in range(40)]
    best = max(offers, key=lambda one: one.chance)
    for at in range(4):
        lines = (text := say(*offers, begins=True)).split("\n")
        assert len(text.encode()) <= ROOM["prompt"] and (at or best.text in lines)
        seen += [line for line in lines if line.startswith("- ")]
    assert len(seen) == len(set(seen))
    assert all(one.chance >= 0.2 for one in offers if one.text in seen)


def test_a_turn_that_has_heard_much_hears_only_what_is_sure(say):
    assert say(offer("first", 0.25), begins=True)
    assert say(offer("long", WRITTEN, 3_000)) and say(offer("longer", WRITTEN, 3_000))
    assert say(offer("guess", 0.45)) == ""
    assert say(offer("written", WRITTEN))
    assert say(offer("guess", 0.45), begins=True)


def test_asking_again_brings_up_no_weaker_offers(say):
    offers = [offer(f"c{n}", 0.9 - n / 100, source="commit") for n in range(9)]
    assert say(*offers, begins=True).count("\n- ") == 3
    assert say(*offers) == ""


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("It hung when the\npool was empty. Now it waits", "It hung when the pool was empty."),
        ("See https://example.org/a for the whole story.", ""),
        (
            "The old call was this:\n\n    pool.get(block=False)\n\nIt raised on an empty pool.",
            "It raised on an empty pool.",
        ),
        ("Read [the design](docs/a.md) before changing it.", "Read the design before changing it."),
        ("Some words that go on " + "and on " * 40 + "for ever.", ""),
        (
            "Nothing of note is in here. " * 9 + "The pool must never block.",
            "The pool must never block.",
        ),
    ],
)
def test_only_whole_sentences_are_quoted(text, quoted):
    assert passage(text, {"pool"}, 120) == quoted
