import { Archive, FolderOutput, Link2, Merge as Join, Pin, X } from "lucide-preact";
import { call, type Memory } from "../data/api";
import { memories } from "../format";
import { Button } from "../ui/controls";
import { attempt, show, toast } from "../ui/dialogs";
import { undoing } from "./editing";
import { Link, Merge, Move } from "./regrouping";
import { currentOf } from "./selection";

interface Props {
  ids: string[];
  /** Whether all of them are pinned, as far as the list shows. */
  pinned: boolean;
  onDone: () => void;
}

/** What can be done with the ticked memories. */
export function Bulk({ ids, pinned, onDone }: Props) {
  type Undo = () => Promise<unknown>;
  /** If one fails, those before it can still be undone. */
  const each = (done: string, work: (memory: Memory) => Promise<Undo>) => () =>
    attempt(async () => {
      const undos: Undo[] = [];
      async function undo() {
        for (const one of undos.toReversed()) await one();
      }
      try {
        for (const memory of await currentOf(ids)) undos.push(await work(memory));
      } catch (error) {
        if (!undos.length) throw error;
        const stopped = `${done} ${memories(undos.length)}, and stopped. ${(error as Error).message}`;
        return toast(stopped, { undo, failed: true });
      }
      toast(`${done} ${memories(undos.length)}`, { undo });
      onDone();
    });
  const pin = each(pinned ? "Unpinned" : "Pinned", async ({ id: memory_id, pinned: was }) => {
    await call("pin", { memory_id, pinned: !pinned });
    return () => call("pin", { memory_id, pinned: was });
  });
  const retire = each("Retired", async ({ id }) =>
    undoing(await call("retire", { memory_id: id })),
  );
  const several = { ids, onDone };
  return (
    <>
      <Button icon={X} label="Clear selection" quiet onClick={onDone} />
      <strong class="grow nowrap" role="status">
        {ids.length} selected
      </strong>
      {ids.length > 1 && (
        <Button icon={Join} onClick={() => show(<Merge {...several} />)}>
          Merge
        </Button>
      )}
      {ids.length === 2 && (
        <Button icon={Link2} onClick={() => show(<Link {...several} />)}>
          Link
        </Button>
      )}
      <Button icon={Pin} onClick={pin}>
        {pinned ? "Unpin" : "Pin"}
      </Button>
      <Button icon={FolderOutput} onClick={() => show(<Move {...several} />)}>
        Move
      </Button>
      <Button icon={Archive} onClick={retire}>
        Retire
      </Button>
    </>
  );
}
