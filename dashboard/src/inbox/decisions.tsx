/** Deciding and underWay, one at a time, so that a fast hand never acts on what it has not seen. */
import { useRef, useState } from "preact/hooks";
import { caughtUp } from "../data/writes";
import { Correct } from "../memory/editing";
import { attempt, show } from "../ui/dialogs";
import { applies, type Choice } from "./choices";
import { record, takeBack, type Reversal, type Step } from "./history";
import { memoryOf, type Item } from "./items";

const WORKING = "Working…";
const SLOWEST_CHECK_MS = 60_000;

export function useDecisions(onUndone: (step: Step) => void) {
  const [said, say] = useState("");
  const busy = useRef(false);
  const underWay = useRef<Promise<unknown>>(Promise.resolve());
  const settled = useRef(new Map<string, object>()).current;
  const [, render] = useState({});

  /** They go at once, and not only when a slow check of the code has come back. */
  async function hide(items: Item[]) {
    const mark = {};
    for (const { id } of items) settled.set(id, mark);
    await caughtUp(SLOWEST_CHECK_MS);
    for (const { id } of items) if (settled.get(id) === mark) settled.delete(id);
    render({});
  }

  function note(choice: Choice, items: Item[], reversals: Reversal[], count = items.length) {
    if (!reversals.length) return say("");
    const text = count > 1 ? `${choice.done} (${count})` : choice.done;
    record({ said: text, item: items[0].id, memory: memoryOf(items[0]), reversals });
    say(text);
  }

  function correct(choice: Choice, item: Item) {
    if (item.kind !== "stale") return;
    const saved = (receipt: string) => {
      hide([item]);
      note(choice, [item], [{ receipt }]);
    };
    show(<Correct id={item.subject.memory.id} repo={item.subject.repo} onSaved={saved} />);
  }

  function decide(choice: Choice, among: Item[]) {
    const items = among.filter((item) => applies(choice, item) && !settled.has(item.id));
    if (busy.current || !items.length) return;
    if (!choice.decide) return void (items.length === 1 && correct(choice, items[0]));
    busy.current = true;
    say(items.length > 1 ? WORKING : "");
    const work = async () => {
      const reversals: Reversal[] = [];
      try {
        for await (const one of choice.decide!(items.map(({ subject }) => subject as never)))
          reversals.push(one);
        hide(items);
        note(choice, items, reversals);
      } catch (error) {
        say("");
        note(choice, items, reversals, reversals.length);
        throw error;
      } finally {
        busy.current = false;
        render({});
      }
    };
    const sent = work();
    underWay.current = sent.catch(() => undefined);
    attempt(() => sent);
  }

  /** Each press counts: it waits for the change before it, and then takes back what `pick` gives. */
  function undo(pick: () => Step | undefined) {
    const sent = underWay.current.then(async () => {
      const step = pick();
      if (!step) return say("There is nothing to undo");
      busy.current = true;
      say(step.reversals.length > 1 ? WORKING : "");
      await takeBack(step).finally(() => {
        busy.current = false;
        say("");
      });
      settled.delete(step.item);
      say(`Undone: ${step.said}`);
      onUndone(step);
    });
    underWay.current = sent.catch(() => undefined);
    attempt(() => sent);
  }

  return { said, say, decide, undo, isSettled: (item: Item) => settled.has(item.id) };
}
