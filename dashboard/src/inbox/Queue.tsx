import { History, Undo2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { canWrite } from "../access";
import { count, number } from "../format";
import { useKeys } from "../keys";
import { linkTo } from "../memory/parts";
import { go } from "../route";
import { Button } from "../ui/controls";
import { show } from "../ui/dialogs";
import { Bulk } from "./Bulk";
import { choicesOf } from "./choices";
import { useCursor } from "./cursor";
import { useDecisions } from "./decisions";
import { useDrawn } from "./drawn";
import { Entry } from "./Entry";
import { latest, steps, type Step } from "./history";
import { memoryOf, type Item } from "./items";
import { useSteadyOrder } from "./order";
import { Recent } from "./Recent";
import { useSelection } from "./selection";

interface Props {
  items: Item[];
  /** How many there are, loaded or not. */
  total: number;
  /** What is said while some are still being looked for. */
  pending: string;
  empty: ComponentChildren;
}

/** Items that each await one choice: by mouse or by key, singly or several at once. */
export function Queue({ items: loaded, total, pending, empty }: Props) {
  const { said, say, decide, undo, isSettled, isUndoing } = useDecisions(({ item }) =>
    cursor.expect(item),
  );
  const items = useSteadyOrder(loaded, !!pending || isUndoing).filter((item) => !isSettled(item));
  const cursor = useCursor(items.map(({ id }) => id));
  const selection = useSelection(items.filter(({ kind }) => choicesOf(kind).length));
  const { drawn, end } = useDrawn(cursor.at, items.length);
  const current = () => items.slice(cursor.position(), cursor.position() + 1);
  const left = total - (loaded.length - items.length);
  const last = steps.use() && latest();

  function press(key: number) {
    const targets = selection.now().length ? selection.now() : current();
    if (new Set(targets.map(({ kind }) => kind)).size > 1)
      return say("The selection has several kinds, so use its buttons");
    const choice = targets[0] && choicesOf(targets[0].kind)[key];
    if (choice) decide(choice, targets);
  }
  const open = (item: Item) =>
    go(linkTo({ id: memoryOf(item), repo: item.kind === "stale" ? item.subject.repo : null }));
  const undoOne = ({ at }: Step) => undo(() => steps.get().find((step) => step.at === at));
  useKeys({
    j: () => cursor.move(1),
    k: () => cursor.move(-1),
    x: () => current().forEach(selection.toggle),
    a: selection.toggleAll,
    o: () => current().forEach(open),
    u: canWrite() && (() => undo(latest)),
    Escape: selection.clear,
    1: () => press(0),
    2: () => press(1),
    3: () => press(2),
  });
  return (
    <>
      <div class="queue-head row">
        <label class="check">
          {canWrite() && (
            <input
              type="checkbox"
              aria-label="Select all"
              disabled={!selection.offered}
              checked={selection.isWhole}
              onChange={selection.toggleAll}
            />
          )}
          {count(left, "item")}
          {left > items.length && `, ${number(items.length)} shown`}
        </label>
        <span class="grow clip said" role="status">
          {said || pending}
          {said && <span class="unseen">. {count(left, "item")} left.</span>}
        </span>
        {canWrite() ? (
          <>
            <Button
              icon={Undo2}
              disabled={!last}
              title={last && `Undo: ${last.said}`}
              aria-keyshortcuts="u"
              onClick={() => undo(latest)}
            >
              Undo <kbd aria-hidden="true">u</kbd>
            </Button>
            <Button
              icon={History}
              label="Recent decisions"
              onClick={() => show(<Recent onUndo={undoOne} />)}
            />
          </>
        ) : (
          <span class="muted">Your token may look, but not decide.</span>
        )}
      </div>
      {!items.length && empty}
      <ul class="stack" aria-label="Inbox" ref={cursor.list}>
        {items.slice(0, drawn).map((item, position) => (
          <Entry
            key={item.id}
            item={item}
            isCurrent={position === cursor.at}
            isChosen={selection.chosen.includes(item)}
            hasKeys={position === cursor.at && !selection.chosen.length}
            onFocus={() => cursor.point(position)}
            onToggle={() => selection.toggle(item)}
            onChoose={(choice) => decide(choice, [item])}
          />
        ))}
      </ul>
      <div ref={end} hidden={drawn >= items.length} />
      <Bulk chosen={selection.chosen} onChoose={decide} onClear={selection.clear} />
    </>
  );
}
