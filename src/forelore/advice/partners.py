"""The files that work on one file will probably reach, and the tests of the symbols at stake."""

import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path

from forelore.advice.offers import Offer, is_tellable
from forelore.advice.text import note_line, partner_line, tests_lines
from forelore.code.subjects import tests_of
from forelore.code.tests import may_hold_tests
from forelore.impact.dependents import mark_hidden
from forelore.impact.focus import Focus
from forelore.impact.history import releases
from forelore.impact.history.likeness import Likeness
from forelore.impact.history.predictor import Forecast
from forelore.impact.history.scores import Prediction
from forelore.impact.radius import FoundBy, Partner, Radius, TestFile
from forelore.impact.work import Work
from forelore.recall.budget import inline
from forelore.sessions.occasion import Occasion

_IF_ONLY_READ = 0.6
"""Most of what goes with a file matters only if the file is then changed."""
_LEAST = 0.04
_PARTNERS, _TEST_FILES, _THEIR_NOTES = 4, 4, 2
_MOST_NAMED = 8
_FEW_TESTS = 3
_BY_NAME, _BY_CALL, _ALL_OF_FEW = 0.6, 0.35, 0.35
"""That tests are worth running or reading, even if they need no change."""


def of_partners(
    now: Occasion, radius: Radius, focus: Focus, likeness: Likeness | None, *, is_edited: bool
) -> Iterator[Offer]:
    predictor, path, root = radius.predictor, focus.path, radius.checkout.root
    forecast = predictor.forecast([path])
    if is_edited:
        forecast, remarks = releases.by_kind(predictor, forecast, (), {path: path}, None, "Medium")
    else:
        forecast, remarks = releases.without_releases(predictor, forecast, "Medium")
    done, scale = now.journal.turn_edits(root), 1 if is_edited else _IF_ONLY_READ
    work = Work(predictor, forecast, [focus], likeness)
    forecast = work.forecast_for("underway", done)
    likely = [p for p in forecast.predictions if p.probability >= _LEAST]
    likely = [p for p in likely if predictor.path_of(p) not in done]
    chosen = [p for p in likely if p.is_grounded and p.level != "Low"][:_PARTNERS]
    partners = radius.partners(chosen, remarks, details=False)
    mark_hidden(now.ctx, radius.checkout, partners)
    radius.attach_notes(partners)
    tests = {one["path"]: (one, chance) for one, chance in _tests(radius, focus, work, forecast)}
    for partner in partners:
        test, least = tests.pop(partner["path"], (None, 0.0))
        chance = scale * max(partner["probability"], least)
        yield of_partner(now, root, partner, chance, f"Changes with {path}:", test)
    for test, chance in tests.values():
        if test["path"] not in done:
            text = "\n".join([inline(f"- {test['path']}"), *tests_lines(test)])
            claims = [("test", f"{root}/{test['path']} {_mark(test)}")]
            yield Offer(
                "test", [test["path"]], text, scale * chance, claims, "Tests:", root, [test["path"]]
            )
    if is_edited:
        named = {*(partner["path"] for partner in partners), *tests}
        yield from _long_shots(
            now,
            radius,
            [p for p in likely[:_MOST_NAMED] if predictor.path_of(p) not in named],
            path,
        )


def _long_shots(
    now: Occasion, radius: Radius, predictions: list[Prediction], path: str
) -> Iterator[Offer]:
    """None of them is worth a line, but together they may be: one is likely enough to be right.
    Only the first edit of a turn has them, since later ones show that the agent knows its way."""
    root, told = radius.checkout.root, now.journal.told("mentioned") | now.journal.told("guessed")
    chances = {radius.predictor.path_of(p): p.probability for p in predictions if p.is_grounded}
    if files := [one for one in chances if f"{root}/{one}" not in told]:
        claims = [("guessed", str(now.journal.turn_began))]
        claims += [("guessed", f"{root}/{one}") for one in files]
        chance, text = (
            1 - prod(1 - chances[one] for one in files),
            f"- Less often: {', '.join(files)}",
        )
        heading = inline(f"Changes with {path}:")
        yield Offer("long_shot", files[:1], inline(text), chance, claims, heading, root, files)


def of_partner(
    now: Occasion,
    root: Path,
    partner: Partner,
    chance: float,
    heading: str,
    test: TestFile | None = None,
    *,
    several: bool = False,
) -> Offer:
    """A file that has been named before comes again only with something new to say of it."""
    path, told = partner["path"], now.journal.told("memory")
    notes = [n for n in partner["notes"] if is_tellable(n) and n["id"] not in told][:_THEIR_NOTES]
    claims = [("memory", note["id"]) for note in notes]
    claims += [("test", f"{root}/{path} {_mark(test)}")] if test else []
    claims.append(("mentioned", f"{root}/{path}"))
    below = [*(note_line(note, "  ") for note in notes), *(tests_lines(test) if test else ())]
    text = "\n".join([partner_line(partner, several=several), *below])
    return Offer("partner", [path], text, chance, claims, inline(heading), root, [path], notes)


def _mark(test: TestFile) -> str:
    return f"{zlib.crc32(ascii(test['intents']).encode()):08x}"


def _tests(
    radius: Radius, focus: Focus, work: Work, forecast: Forecast
) -> Iterator[tuple[TestFile, float]]:
    """Those of the symbols. Without any, only a test file so small that its titles say it all."""
    if may_hold_tests(focus.path):
        return
    files: dict[str, FoundBy] = radius.tests([focus.path], forecast)
    symbols = [one.qualname for one in focus.symbols]
    naming = {path for one in focus.symbols for path in work.mentions.get(one.name, ())}
    ranked = map(radius.predictor.path_of, forecast.predictions)
    files |= {p: "calls" for p in ranked if p in naming and may_hold_tests(p) and p not in files}
    best = 0.0
    for path, how in list(files.items())[:_TEST_FILES]:
        if about := tests_of(radius.intents, path, symbols, focus.path) if symbols else []:
            chance = _BY_NAME if "name" in about[0].how else _BY_CALL
            # A symbol that many tests call is named by the nearest.
            if chance > best:
                yield radius.test_file(path, how, [one.test for one in about]), (best := chance)
        elif how == "name" and not symbols and _is_small(radius, path):
            yield radius.test_file(path, how), _ALL_OF_FEW


def _is_small(radius: Radius, path: str) -> bool:
    status = radius.predictor.work_tree.status(path)
    is_short = status is not None and status.st_size < 1_000 * _FEW_TESTS
    return is_short and 0 < len(radius.intents.of(path)) <= _FEW_TESTS
