import {
  Archive,
  ArrowUpFromLine,
  Check,
  FolderOutput,
  GitBranch,
  Pencil,
  Pin,
  PinOff,
  SlidersHorizontal,
  Trash2,
  Undo2,
} from "lucide-preact";
import { isOwner } from "../access";
import { call, type Result, type Schemas } from "../data/api";
import { usePlace } from "../place";
import { Button } from "../ui/controls";
import { attempt, show, toast } from "../ui/dialogs";
import { Correct, Describe, undoing } from "./editing";
import { Erase } from "./Erase";
import { hasEnded } from "./parts";
import { Move } from "./regrouping";
import { Share } from "./Share";

/** Makes a change that its receipt can take back. */
const decide = (done: string, send: () => Promise<{ receipt?: Schemas["Receipt"] }>) =>
  attempt(async () => toast(done, { undo: undoing(await send()) }));

interface Props {
  found: Result<"inspect">;
  isShared: boolean;
}

export function Actions({ found: { memory, chain }, isShared }: Props) {
  const { checkouts } = usePlace();
  const { id: memory_id, pinned, scope } = memory;
  const live = !hasEnded(memory) && memory.provenance.trusted;
  const wider = scope === "session" && memory.repo ? "repo" : "workspace";
  const repo = checkouts.find(({ name }) => name === memory.repo)?.name;
  const promote = () => call("promote", { memory_id, target_scope: wider });
  const undo = () => call("undo", { memory_id });
  const share = (
    <Share
      id={memory_id}
      home={memory.repo}
      isWide={scope === "workspace"}
      isSensitive={memory.sensitivity === "sensitive"}
    />
  );
  const undoable = hasEnded(memory) || chain.some(({ successor }) => successor === memory_id);
  return (
    <div class="row wrap">
      {!memory.provenance.trusted && isOwner() && (
        <Button
          primary
          icon={Check}
          onClick={() =>
            decide("Approved", () => call("approve", { memory_ids: [memory_id], dry_run: false }))
          }
        >
          Approve
        </Button>
      )}
      {live && (
        <>
          <Button
            icon={Pencil}
            onClick={() =>
              show(<Correct id={memory_id} repo={scope === "repo" ? undefined : repo} />)
            }
          >
            Correct
          </Button>
          <Button
            icon={pinned ? PinOff : Pin}
            onClick={() =>
              attempt(
                () => call("pin", { memory_id, pinned: !pinned }),
                pinned ? "Unpinned" : "Pinned",
              )
            }
          >
            {pinned ? "Unpin" : "Pin"}
          </Button>
          <Button icon={SlidersHorizontal} onClick={() => show(<Describe id={memory_id} />)}>
            Edit details
          </Button>
          {scope !== "workspace" && (
            <Button
              icon={ArrowUpFromLine}
              onClick={() =>
                attempt(
                  promote,
                  `It now applies to the whole ${wider === "repo" ? "repository" : wider}`,
                  undo,
                )
              }
            >
              Promote
            </Button>
          )}
          {!isShared && memory_id.startsWith("mem_") && (
            <Button icon={GitBranch} onClick={() => show(share)}>
              Share
            </Button>
          )}
          <Button icon={FolderOutput} onClick={() => show(<Move ids={[memory_id]} />)}>
            Move
          </Button>
          <Button
            icon={Archive}
            onClick={() => decide("Retired", () => call("retire", { memory_id }))}
          >
            Retire
          </Button>
        </>
      )}
      {undoable && (
        <Button icon={Undo2} onClick={() => attempt(undo, "Undone")}>
          {live ? "Go back a version" : "Bring back"}
        </Button>
      )}
      <Button icon={Trash2} danger onClick={() => show(<Erase id={memory_id} />)}>
        Erase
      </Button>
    </div>
  );
}
