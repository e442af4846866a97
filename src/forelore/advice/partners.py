"""The files that work on one file will probably reach, and the tests of the symbols at stake."""

import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path

from forelore.advice.offers import Claim, Offer, is_tellable
from forelore.advice.text import note_line, partner_line, tests_lines
from forelore.code.subjects import tests_of
from forelore.code.tests import may_hold_tests
from forelore.impact.dependents import mark_hidden
from forelore.impact.focus import Focus
from forelore.impact.history import releases
from forelore.impact.history.likeness import Likeness
from forelore.impact.history.predictor import Forecast
from forelore.impact.history.scores import MATURE, Prediction
from forelore.impact.radius import FoundBy, Partner, Radius, TestFile
from forelore.impact.work import Work
from forelore.recall.budget import inline
from forelore.sessions.occasion import Occasion
from forelore.text import counted

_IF_ONLY_READ = 0.6
"""Most of what goes with a file matters only if the file is then changed."""
_OWN_LINE, _LEAST = 0.3, 0.04
_PARTNERS, _TEST_FILES, _THEIR_NOTES = 4, 4, 2
_MOST_NAMED, _LIKELIEST_TESTS = 8, 2
_TOGETHER = 0.8
"""Long shots come true together or not at all, so their chances do not quite add up."""
_FEW_TESTS = 3
_BY_NAME, _BY_CALL, _ALL_OF_FEW = 0.6, 0.35, 0.35
"""That tests are worth running or reading, even if they need no change."""
_EXAMPLES = 3
_UNSURE = "None of these is likely by itself, but the change may well reach one of them."
_COVERING = "These tests name or call the code at stake, or are named after it."


def of_partners(
    now: Occasion,
    radius: Radius,
    forecast: Forecast,
    focus: Focus,
    likeness: Likeness | None,
    *,
    is_edited: bool,
) -> Iterator[Offer]:
    predictor, path, root = radius.predictor, focus.path, radius.checkout.root
    if is_edited:
        forecast, remarks = releases.by_kind(predictor, forecast, (), {path: path}, None, "Medium")
    else:
        forecast, remarks = releases.without_releases(predictor, forecast, "Medium")
    done, scale = now.journal.turn_edits(root), 1 if is_edited else _IF_ONLY_READ
    # Agents read far more often than they edit, and wait for each answer.
    work = Work(predictor, forecast, [focus], likeness, quick=not is_edited)
    heading = inline(f"Changes with {path}:")
    forecast = work.forecast_for("underway", done)
    ranked = {predictor.path_of(one): one for one in forecast.predictions}
    ranked = {name: one for name, one in ranked.items() if name not in done}
    likely = [one for one in ranked.values() if one.is_grounded and one.probability >= _OWN_LINE]
    partners = radius.partners(likely[:_PARTNERS], remarks, details=False)
    mark_hidden(now.ctx, radius.checkout, partners)
    radius.attach_notes(partners)
    tests = {one["path"]: (one, chance) for one, chance in _tests(radius, focus, work, forecast)}
    mentioned = now.journal.told("mentioned")
    for partner in partners:
        is_new = f"{root}/{partner['path']}" not in mentioned
        test, least = tests.pop(partner["path"], (None, 0.0)) if is_new else (None, 0.0)
        chance = scale * max(partner["probability"], least)
        alike = (radius.timeline.ids[one.commit] for one in (likeness.best if likeness else ()))
        shared = [one for one in alike if one[:8] in partner["reason"]]
        shared = list(dict.fromkeys([*shared, *ranked[partner["path"]].candidate.commits]))[
            :_EXAMPLES
        ]
        yield of_partner(now, root, partner, chance, heading, test)._replace(commits=shared)
    for name, (test, chance) in tests.items():
        if name not in done:
            text = "\n".join([inline(f"- {name}"), *tests_lines(test)])
            claims = [_claim(root, test), ("mentioned", f"{root}/{name}")]
            yield Offer(
                "test",
                [name],
                text,
                scale * chance,
                claims,
                "Tests:",
                root,
                [name],
                why=_COVERING,
            )
    if is_edited:
        named = {
            *(partner["path"] for partner in partners),
            *tests,
            *now.mutes.subjects("partner", path),
        }
        rest = {name: one for name, one in _long_shots(radius, ranked) if name not in named}
        yield from _together(now, root, rest, heading)


def _long_shots(radius: Radius, ranked: dict[str, Prediction]) -> list[tuple[str, Prediction]]:
    """The likeliest files, and the likeliest tests, which are worth running in any case."""
    is_mature = len(radius.timeline) >= MATURE
    fair = [(name, one) for name, one in ranked.items() if is_mature or one.is_grounded]
    tests = [pair for pair in fair if may_hold_tests(pair[0])][:_LIKELIEST_TESTS]
    return [
        (name, one)
        for rank, (name, one) in enumerate(fair)
        if (rank < _MOST_NAMED and one.probability >= _LEAST)
        or ((name, one) in tests and one.probability >= _LEAST / 2)
    ]


def _together(
    now: Occasion, root: Path, found: dict[str, Prediction], heading: str
) -> Iterator[Offer]:
    """None of them is worth a line, but one of them may be likely enough to be right. Only a turn's
    first edit has such a line, since later ones show that the agent knows its way."""
    told = now.journal.told("mentioned") | now.journal.told("guessed")
    if files := [name for name in found if f"{root}/{name}" not in told]:
        claims = [("guessed", str(now.journal.turn_began))]
        claims += [("guessed", f"{root}/{name}") for name in files]
        chance = _TOGETHER * (1 - prod(1 - found[name].probability for name in files))
        text = inline(f"- Less often: {', '.join(files)}")
        yield Offer("long_shot", files[:1], text, chance, claims, heading, root, files, why=_UNSURE)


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
    claims += [_claim(root, test)] if test else []
    claims.append(("mentioned", f"{root}/{path}"))
    below = [*(note_line(note, "  ") for note in notes), *(tests_lines(test) if test else ())]
    text = "\n".join([partner_line(partner, several=several), *below])
    return Offer(
        "partner", [path], text, chance, claims, heading, root, [path], notes, why=_why(partner)
    )


def _why(partner: Partner) -> str:
    via, together, of = partner["via"], partner["together"], counted(partner["of"], "commit")
    said = f"Of the last {of} to {via}, {together or 'none'} changed this file too."
    if not partner["reason"].startswith("together"):
        said += f" For this task: {partner['reason']}."
    return said + " Neither imports or calls the other." * partner["hidden"]


def _claim(root: Path, test: TestFile) -> Claim:
    """Another symbol's tests in the same file are news."""
    return "test", f"{root}/{test['path']} {zlib.crc32(ascii(test['intents']).encode()):08x}"


def _tests(
    radius: Radius, focus: Focus, work: Work, forecast: Forecast
) -> Iterator[tuple[TestFile, float]]:
    """Those of the symbols. Without any, only a test file so small that its titles say it all."""
    if may_hold_tests(focus.path):
        return
    files: dict[str, FoundBy] = radius.tests([focus.path], forecast)
    symbols = [one.qualname for one in focus.symbols]
    naming = {path for one in focus.symbols for path in work.mentions.get(one.name, ())}
    chances = {radius.predictor.path_of(one): one.probability for one in forecast.predictions}
    files |= {p: "calls" for p in chances if p in naming and may_hold_tests(p) and p not in files}
    best = 0.0
    for path, how in list(files.items())[:_TEST_FILES]:
        if about := tests_of(radius.intents, path, symbols, focus.path) if symbols else []:
            # Where some are named after it, those that merely call it are about something else.
            named = [one for one in about if "name" in one.how]
            about, chance = (named, _BY_NAME) if named else (about, _BY_CALL)
            # A symbol that many tests call is named by the nearest.
            is_remote = not named and how == "calls" and chances.get(path, 0) < _LEAST
            if chance > best and not is_remote:
                yield radius.test_file(path, how, [one.test for one in about]), (best := chance)
        elif how == "name" and not symbols and _is_small(radius, path):
            yield radius.test_file(path, how), _ALL_OF_FEW


def _is_small(radius: Radius, path: str) -> bool:
    status = radius.predictor.work_tree.status(path)
    is_short = status is not None and status.st_size < 1_000 * _FEW_TESTS
    return is_short and 0 < len(radius.intents.of(path)) <= _FEW_TESTS
