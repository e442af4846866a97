import { FileX } from "lucide-preact";
import { KINDS, moment } from "../format";
import { useParams } from "../route";
import { Audience } from "../ui/Audience";
import { CopyButton } from "../ui/controls";
import { Dialog } from "../ui/dialogs";
import { Facts, Path } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { AnchorList } from "./Anchors";
import { closeDrawer, Flags } from "./parts";
import { useSharedNotes } from "./shared";

/** A shared note is a file, so it is read here and changed in an editor. */
export function NoteDrawer({ path }: { path: string }) {
  const params = useParams();
  const query = useSharedNotes(params.in ?? params.repo);
  const note = query.data?.notes.find(({ id }) => id === path);
  const commit = note?.metadata.commit as string | undefined;
  const isRule = note?.provenance.kind === "rule";
  return (
    <Dialog
      drawer
      title={note?.title || `Shared ${isRule ? "rule" : "note"}`}
      onClose={closeDrawer}
    >
      <Loaded query={query} lines={6}>
        {() =>
          note ? (
            <>
              <div class="row wrap">
                <Flags memory={note} />
              </div>
              <p class="prose lead">{note.content}</p>
              <p class="aside">To change or retire it, edit or delete its file.</p>
              <h3>Details</h3>
              <Facts
                facts={{
                  "Who can see it": <Audience who="repository" />,
                  File: (
                    <span class="row">
                      <Path path={path} />
                      <CopyButton label="Copy path" text={path} />
                    </span>
                  ),
                  Repository: note.repo,
                  Type: isRule ? "Standing rule" : KINDS[note.mtype],
                  Commit: commit ? (
                    <code>{commit.slice(0, 7)}</code>
                  ) : (
                    "None yet, so no other clone has it"
                  ),
                  Written: moment(note.valid_from),
                  Keywords: note.keywords.join(", "),
                }}
              />
              <AnchorList anchors={note.anchors} repo={note.repo ?? undefined} />
            </>
          ) : (
            <Empty icon={FileX} title="This note is not here">
              Its file may have been deleted, or be on another branch.
            </Empty>
          )
        }
      </Loaded>
    </Dialog>
  );
}
