import { X } from "lucide-preact";
import { Button } from "../ui/controls";
import { applies, choicesOf, type Choice } from "./choices";
import type { Item } from "./items";
import { KINDS, type Kind } from "./kinds";

interface BulkProps {
  chosen: Item[];
  onChoose: (choice: Choice, items: Item[]) => void;
  onClear: () => void;
}

/** Each kind in the selection has its own choices. */
export function Bulk({ chosen, onChoose, onClear }: BulkProps) {
  const groups = (Object.keys(KINDS) as Kind[])
    .map((kind) => ({ kind, items: chosen.filter((item) => item.kind === kind) }))
    .filter(({ items }) => items.length);
  return (
    <section class={`bulk ${chosen.length ? "card" : "unseen"}`} aria-label="Selection">
      <div class="row">
        <strong class="grow" role="status">
          {chosen.length > 0 && `${chosen.length} selected`}
        </strong>
        {chosen.length > 0 && <Button icon={X} label="Clear selection" quiet onClick={onClear} />}
      </div>
      {groups.map(({ kind, items }) => (
        <div key={kind} class="row wrap" role="group" aria-label={KINDS[kind]}>
          <span class="grow muted nowrap">
            {KINDS[kind]} <span class="count">{items.length}</span>
          </span>
          {choicesOf(kind).map(
            (choice, key) =>
              choice.decide &&
              items.some((item) => applies(choice, item)) && (
                <Button onClick={() => onChoose(choice, items)}>
                  {choice.label}
                  {groups.length === 1 && <kbd aria-hidden="true">{key + 1}</kbd>}
                </Button>
              ),
          )}
        </div>
      ))}
    </section>
  );
}
