import { useQuery } from "../data/queries";
import { clip } from "../format";
import { isShared } from "../memory/parts";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/dialogs";
import { Time } from "../ui/layout";
import { steps, type Step } from "./history";

/** The decisions that can be taken back. What each was about is read anew, and never kept. */
export function Recent({ onUndo }: { onUndo: (step: Step) => void }) {
  const all = steps.use();
  const ids = [...new Set(all.map(({ memory }) => memory))].filter((id) => !isShared(id));
  const found = useQuery("list_memories", {
    current_of: ids,
    history: true,
    review_state: "any",
    limit: 1000,
  }).data?.memories;
  const about = (id: string) =>
    isShared(id) ? id : found ? (found.find((one) => one.id === id)?.content ?? "Erased") : "…";
  return (
    <Dialog title="Recent decisions">
      {!all.length && <p class="muted">There is nothing to undo.</p>}
      <ol class="lines">
        {all.map((step) => (
          <li key={step.at} class="row">
            <span class="grow">
              <strong>{step.said}</strong>{" "}
              <small>
                <Time at={step.at} />
                {step.refused && " · changed since"}
              </small>
              <span class="block muted">{clip(about(step.memory), 120)}</span>
            </span>
            <Button aria-label={`Undo: ${step.said}`} onClick={() => onUndo(step)}>
              Undo
            </Button>
          </li>
        ))}
      </ol>
    </Dialog>
  );
}
