"""Random histories of two devices with skewed clocks, checked against what each was told.

    FORELORE_TEST_SECONDS=3600 pytest tests/sync/test_histories.py -k fresh -s
    FORELORE_TEST_SEED=123 pytest tests/sync/test_histories.py -k fresh -s

The first tries fresh seeds for an hour. The second repeats one, and prints its steps if it fails.
"""

import json
import os
import random
import re
import shutil
import time
from contextlib import ExitStack, suppress
from unittest import mock

import pytest

from forelore import MemoryService, ValidationError
from forelore.sync import compaction, envelope
from tests.sample import everything_in

SECONDS = float(os.environ.get("FORELORE_TEST_SECONDS", "0"))
SEED = os.environ.get("FORELORE_TEST_SEED")
WORKSPACES = ("shop", "blog")
SKEWS = (0, 3, -120, 120, -7200, 7200, 400 * 86_400)
WORD = re.compile(r"zq\d{4}x")


class Device:
    def __init__(self, root, skew, folder):
        self.root, self.skew, self.folder = root, skew, folder
        with mock.patch.dict(os.environ, FORELORE_HOME=str(root)):
            self.service = MemoryService.create(root / "store.db")
        self.backups = []
        self.had = set()

    def records(self, kind="memory"):
        return {r["id"]: r for r in everything_in(self.service) if r["type"] == kind}

    def live(self):
        listed = self.service.list_memories(limit=500)["memories"]
        return {memory["id"]: memory for memory in listed}


class History:
    """The model knows only the calls and their replies."""

    def __init__(self, root, seed):
        self.chance, self.now, self.log = random.Random(seed), 1_790_000_000.0, []
        # A network drive is one folder; a sync client keeps a copy on each device.
        names = self.chance.choice([("shared", "shared"), ("a-shared", "b-shared")])
        skews = self.chance.sample([0, self.chance.choice(SKEWS)], 2)
        self.devices = [Device(root / "ab"[at], skews[at], root / names[at]) for at in range(2)]
        self.device = self.devices[0]
        self.carried = {}
        self.texts, self.sources = {}, {}
        self.ended, self.outdated, self.revived = set(), set(), set()
        self.erased, self.rolled_back, self.secret = set(), set(), set()
        self.words = 0

    def clock(self):
        self.now += 0.001
        return self.now + self.device.skew

    def run(self, steps):
        first, second = self.devices
        for name in WORKSPACES:
            self.key = first.service.sync_init(str(first.folder), workspace=name)["key"]
        self.carry()
        self.device = second
        second.service.sync_join(str(second.folder), self.key)
        actions = [self.remember] * 6 + [self.sync] * 6 + [self.correct, self.merge] * 2
        actions += [self.settle, self.undo, self.erase] * 2
        actions += [self.move, self.promote, self.retire, self.hide, self.backup, self.restore]
        for _ in range(steps):
            self.device, action = self.chance.choice(self.devices), self.chance.choice(actions)
            self.now += self.chance.choice([0, 1, 30, 300])
            self.log.append(f"{self.device.root.name} {action.__name__}")
            with suppress(ValidationError):
                action(self.device.service)
            self.check_nothing_is_lost(self.device)
        self.check_devices_converge()

    def each_device(self):
        for device in self.devices:
            self.device = device
            yield device

    def text(self):
        self.words += 1
        return f"Note zq{self.words:04d}x stands."

    def pick(self, *, live=True, count=1):
        ids = sorted(self.device.live() if live else self.device.records())
        if len(ids) < count:
            raise ValidationError("There is nothing to pick.")
        picked = self.chance.sample(ids, count)
        self.log[-1] += f" {picked}"
        return picked

    def told(self, memory_id, text, ended=(), sources=()):
        self.log[-1] += f" -> {memory_id} {text!r} ends {list(ended)}"
        self.texts[memory_id] = text
        self.sources.setdefault(memory_id, set()).update(sources)
        self.ended.update(ended)
        assert memory_id in self.device.live(), "a write does not hold where it was made"

    def remember(self, service):
        said = sorted(set(self.texts.values()))
        text = self.chance.choice(said) if said and self.chance.random() < 0.3 else self.text()
        reply = service.remember(
            text,
            workspace=self.chance.choice([*WORKSPACES, "shop", "shop"]),
            repo="api",
            subject_key=self.chance.choice(["", "", "limit", "owner"]),
        )
        self.told(reply["id"], text, reply["superseded"])

    def hide(self, service):
        memory = self.device.live()[self.pick()[0]]
        place = {name: memory[name] for name in ("workspace", "repo", "scope", "subject_key")}
        reply = service.remember(memory["content"], sensitivity="secret", **place)
        self.told(reply["id"], memory["content"], reply["superseded"])

    def correct(self, service):
        (old,), text = self.pick(), self.text()
        self.told(service.correct(old, text, reason=f"now {text}")["id"], text, [old])
        self.outdated.add(old)

    def merge(self, service):
        ids = self.pick(count=2)
        text = " ".join([self.text(), *(self.texts[one] for one in ids)])
        self.told(service.merge(ids, text)["id"], text, ids, ids)

    def promote(self, service):
        ids, before = self.pick(), self.device.live()
        new = service.promote(ids[0], "workspace")["id"]
        self.told(new, self.texts[ids[0]], before.keys() - self.device.live().keys(), ids)

    def retire(self, service):
        self.ended.add(service.retire(self.pick()[0])["id"])

    def move(self, service):
        service.move_memories(self.pick(), self.chance.choice(WORKSPACES), dry_run=False)

    def settle(self, service):
        disputed = [m for _, m in sorted(self.device.live().items()) if m["conflict_with"]]
        if disputed:
            one, keep = self.chance.choice(disputed), self.chance.choice(["this", "other", "both"])
            reply = service.resolve_conflict(one["id"], keep, other_id=min(one["conflict_with"]))
            self.log[-1] += f" {reply['kept']} ends {reply['superseded']}"
            self.ended.update(reply["superseded"])

    def undo(self, service):
        reply = service.undo(self.pick(live=False)[0])
        self.log[-1] += f" {reply['restored']} ends {reply['withdrawn']}"
        self.ended.update(reply["withdrawn"])
        self.revived.update(reply["restored"])

    def erase(self, service):
        """Any id that was ever given out, so that some are only in a backup or the folder."""
        waiting = self.chance.sample(sorted(self.texts), min(1, len(self.texts)))
        thorough = self.chance.random() < 0.5
        while waiting:
            self.log[-1] += f" {waiting[-1]}"
            reply = service.secure_erase(waiting.pop(), confirmed=True)
            self.log[-1] += f" -> {reply['erased']}"
            assert reply["status"] == "erased", reply
            self.erased.add(reply["id"])
            assert set(reply["erased"]) <= self.copies(same_words=True), "erased too much"
            self.erased.update(reply["erased"])
            waiting += [one for one in reply["also_quoted_in"] if thorough and one not in waiting]
            self.check_text_is_gone(self.device, set(reply["erased"]))

    def backup(self, service):
        self.device.backups.append(service.backup()["path"])

    def restore(self, service):
        if self.device.backups:
            before = self.device.records()
            reply = service.restore(self.chance.choice(self.device.backups), confirmed=True)
            self.device.backups.append(reply["previous"])
            after = self.device.records()
            self.rolled_back |= before.keys() - after.keys()
            self.revived |= {one for one in after if before.get(one) != after[one]}
            self.revived |= before.keys() - after.keys()
            self.device.had = set()

    def sync(self, service):
        self.carry(share=self.chance.choice([0.5, 1, 1]))
        service.sync()
        self.carry(share=self.chance.choice([0, 0.5, 1]))

    def carry(self, share=1):
        """What a sync client does: some of the changes, in any order, and a copy on a conflict."""
        folders = [device.folder for device in self.devices]
        names = {path.relative_to(one) for one in folders for path in one.rglob("*.sync")}
        for name in sorted(names, key=lambda name: (name.name[:6], name)):
            paths = [one / name for one in folders]
            held = [path.read_bytes() if path.exists() else None for path in paths]
            if held[0] == held[1]:
                self.carried[name] = held[0]
            elif self.chance.random() < share:
                changed = [at for at in (0, 1) if held[at] != self.carried.get(name)]
                winner = max(changed, key=lambda at: held[at] is not None)
                loser = paths[1 - winner]
                if len(changed) == 2 and loser.exists():
                    loser.rename(loser.with_name(f"{name.stem} (copy {self.now:.3f}).sync"))
                if held[winner] is None:
                    loser.unlink()
                else:
                    loser.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(paths[winner], loser)
                self.carried[name] = held[winner]

    def copies(self, *, same_words):
        """What was erased, and all that was made from it."""
        found, count = set(self.erased), -1
        while count < len(found):
            count, said = len(found), {self.texts[one] for one in found}
            found |= {one for one, sources in self.sources.items() if sources & found}
            found |= {one for one, text in self.texts.items() if same_words and text in said}
        return found

    def check_nothing_is_lost(self, device):
        held, live, may_go = device.records(), device.live(), self.copies(same_words=True)
        self.secret |= {one for one, record in held.items() if record["sensitivity"] == "secret"}
        assert device.had - held.keys() <= may_go, "a memory vanished"
        device.had = set(held)
        for memory_id in held.keys() - live.keys():
            endings = held[memory_id]["endings"]
            assert endings, f"{memory_id} is neither live nor ended"
            united = any(self.texts.get(e["successor"]) == self.texts[memory_id] for e in endings)
            assert memory_id in self.ended or united, f"nobody asked to end {memory_id}"
            at, path = memory_id, []
            while at in held and at not in live and at not in path:
                path.append(at)
                at = held[at]["endings"][-1]["successor"]
            assert at not in path, f"{path} end each other"

    def check_text_is_gone(self, device, erased):
        kept = " ".join(text for one, text in self.texts.items() if one not in erased)
        words = {word for one in erased for word in WORD.findall(self.texts[one])}
        words -= set(WORD.findall(kept))
        for path in (p for top in (device.root, device.folder) for p in top.rglob("*")):
            data = path.read_bytes() if path.is_file() else b""
            if data.startswith(b"FLSYNC"):
                data = json.dumps(envelope.unseal(self.key, data)).encode()
            assert not [word for word in words if word.encode() in data], f"{words} in {path}"

    def check_devices_converge(self):
        for _ in range(8):
            rounds = []
            for device in self.each_device():
                self.carry()
                rounds += device.service.sync()["folders"]
            if not any(one["sent"] or one["received"] for one in rounds):
                break
        else:
            raise AssertionError("the devices never stop sending")
        self.carry()
        for device in self.each_device():
            device.service.sync()
            self.check_nothing_is_lost(device)
        seen, must_go = [], self.copies(same_words=False)
        for device in self.each_device():
            held, live = device.records(), device.live()
            wanted = self.texts.keys() - self.copies(same_words=True)
            assert wanted - self.rolled_back - self.secret <= held.keys(), "a fact never arrived"
            assert not self.erased & held.keys(), "an erased memory is back"
            # A copy that a restore took away is known to nobody, and its own copies with it.
            assert not must_go & held.keys() or self.rolled_back | self.secret, "a copy stays"
            assert not live.keys() & self.outdated - self.revived, "outdated text is live"
            self.check_text_is_gone(device, self.erased)
            seen.append((sorted(live.keys() - self.secret), self.shared(device)))
        assert seen[0][0] == seen[1][0], "the devices hold different memories live"
        apart = [r for one, other in (seen, seen[::-1]) for r in one[1] if r not in other[1]]
        assert not apart, "\n".join(map(str, apart))

    def shared(self, device):
        """Each store has its own id for a repository, and a clock that is lost dates its own."""
        own = {"repo", "reason", "erased_at", "mapped_repos"}
        if max(abs(one.skew) for one in self.devices) > 86_400:
            own |= {"valid_from", "valid_to", "ingested_at", "recorded_at"}
            own |= {"created_at", "removed_at"}

        def common(record):
            endings = {"endings": [*map(common, record["endings"])]} if "endings" in record else {}
            return {name: value for name, value in record.items() if name not in own} | endings

        return [
            common(record)
            for record in everything_in(device.service)
            if record["type"] != "tombstone"
            and self.secret.isdisjoint(map(record.get, ("id", "a", "b")))
        ]


def play(root, seed, steps):
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(os, "urandom", random.Random(seed).randbytes))
        history = History(root, seed)
        stack.enter_context(mock.patch.object(time, "time", history.clock))
        stack.enter_context(mock.patch.object(time, "time_ns", lambda: int(history.clock() * 1e9)))
        stack.enter_context(mock.patch.object(compaction, "LOOSE_FILES", 4))
        for device in history.devices:
            stack.callback(device.service.close)
        try:
            history.run(steps)
        except Exception as error:
            skews = [device.skew for device in history.devices]
            error.add_note("\n".join([*history.log, f"Seed {seed}, skews {skews}, in {root}"]))
            raise
    shutil.rmtree(root)


# The last corrects a memory that became secret after it was sent.
@pytest.mark.parametrize(("seed", "steps"), [(0, 60), (1, 60), (2, 60), (652887106, 120)])
def test_no_history_loses_a_fact_keeps_an_erased_text_or_leaves_devices_apart(
    tmp_path, seed, steps
):
    play(tmp_path / "history", seed, steps)


def test_fresh_histories(tmp_path):
    """Without either variable it plays one fixed history, so that this path keeps working."""
    deadline, count, failures = time.monotonic() + SECONDS, 0, []
    while not count or time.monotonic() < deadline:
        seed = int(SEED or (random.SystemRandom().randrange(10**9) if SECONDS else 18))
        try:
            play(tmp_path / str(count), seed, random.Random(seed).choice([30, 60, 120]))
        except AssertionError as error:
            # A long run goes on, so that one fault does not hide the others.
            print(f"Seed {seed}: {str(error).splitlines()[0]}", flush=True)
            failures.append(error)
        count += 1
    print(f"{count - len(failures)} of {count} histories passed")
    if failures:
        raise failures[0]
