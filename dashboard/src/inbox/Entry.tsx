import { useId, useMemo } from "preact/hooks";
import { canWrite } from "../access";
import { isShared } from "../memory/parts";
import { Button } from "../ui/controls";
import { Evidence, Heading } from "./cards";
import { applies, choicesOf, type Choice } from "./choices";
import { memoryOf, type Item } from "./items";

interface EntryProps {
  item: Item;
  isCurrent: boolean;
  isChosen: boolean;
  hasKeys: boolean;
  onFocus: () => void;
  onToggle: () => void;
  onChoose: (choice: Choice) => void;
}

/** Becoming the current one changes its colours only, so nothing moves under the pointer. */
export function Entry({
  item,
  isCurrent,
  isChosen,
  hasKeys,
  onFocus,
  onToggle,
  onChoose,
}: EntryProps) {
  const id = useId();
  // Each key press draws the whole list again.
  const evidence = useMemo(() => <Evidence item={item} />, [item.subject]);
  const choices = choicesOf(item.kind);
  return (
    <li
      class={`card queue-item ${isCurrent ? "current" : ""} ${hasKeys ? "keyed" : ""}`}
      tabIndex={isCurrent ? 0 : -1}
      aria-labelledby={`${id}-why`}
      aria-describedby={`${id}-what`}
      onFocusIn={onFocus}
    >
      <h2 id={`${id}-why`} class="queue-why">
        <Heading item={item} />
      </h2>
      <div id={`${id}-what`} class="queue-what">
        {evidence}
      </div>
      {canWrite() && (
        <div class="queue-foot row wrap">
          {choices.length ? (
            <label class="check grow">
              <input type="checkbox" checked={isChosen} onChange={onToggle} />
              Select
            </label>
          ) : (
            <small>Only the owner can decide this.</small>
          )}
          {isShared(memoryOf(item)) && (
            <small>To correct or retire it, edit or delete its file.</small>
          )}
          {choices.map(
            (choice, key) =>
              applies(choice, item) && (
                <Button onClick={() => onChoose(choice)}>
                  {choice.label}
                  <kbd aria-hidden="true">{key + 1}</kbd>
                </Button>
              ),
          )}
        </div>
      )}
    </li>
  );
}
