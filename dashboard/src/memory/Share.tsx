import { useState } from "preact/hooks";
import { call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { count } from "../format";
import { usePlace } from "../place";
import { Audience } from "../ui/Audience";
import { Button, Select } from "../ui/controls";
import { Dialog, show, toast } from "../ui/dialogs";
import { Field, Form } from "../ui/forms";
import { Notice, Skeleton } from "../ui/states";
import "./memory.css";

interface Props {
  id: string;
  /** The repository that it was written in, if any. */
  home?: string | null;
  /** It applies to its whole workspace, so it may go into any repository there. */
  isWide?: boolean;
  isSensitive?: boolean;
}

/** Writes a memory or a rule into a checkout, once the very file has been shown. */
export function Share({ id, home, isWide, isSensitive }: Props) {
  const names = usePlace()
    .checkouts.map(({ name }) => name)
    .filter((name) => isWide || !home || name === home);
  const [picked, pick] = useState(home);
  const repo = names.find((name) => name === picked) ?? names[0];
  const [rule, setRule] = useState(false);
  const asked = { memory_id: id, repo, rule };
  const preview = useQuery("share", repo ? { ...asked, dry_run: true } : null, {
    follows: ["store", "checkout"],
    keep: true,
  });
  const file = preview.error ? undefined : preview.data;
  async function write() {
    const written = await call("share", { ...asked, previewed: file!.content });
    show(null);
    toast(`Wrote ${written.id}. ${written.next_step}`);
  }
  const close = <Button onClick={() => show(null)}>Cancel</Button>;
  return (
    <Dialog title="Share with the repository">
      <p>
        This writes one file into the checkout, and commits nothing. From then on that file is the
        note: edit or delete it there.
      </p>
      {names.length > 1 && (
        <Field label="Repository">
          <Select options={names} value={repo} onPick={pick} />
        </Field>
      )}
      {repo && id.startsWith("mem_") && (
        <label class="check">
          <input type="checkbox" checked={rule} onChange={() => setRule(!rule)} />
          As a standing rule, which agents are told without asking
        </label>
      )}
      {!repo ? (
        <Notice tone="bad">
          No checkout{home && ` of ${home}`} is known on this machine, so there is nowhere to write
          the file. Open the dashboard from one.
        </Notice>
      ) : preview.error ? (
        <Notice tone="bad">It cannot be shared. {preview.error.message}</Notice>
      ) : !file ? (
        <Skeleton />
      ) : file.file === "same" ? (
        <>
          <Notice tone="good">The repository has it already. {file.next_step}</Notice>
          <File file={file} />
        </>
      ) : (
        <Form submit="Write the file" onSubmit={write} extra={close}>
          <File file={file} />
          {file.file === "changed" && (
            <Notice>It takes the place of the file that an earlier version was shared as.</Notice>
          )}
          {isSensitive && <Notice tone="warn">This memory is marked as sensitive.</Notice>}
          <p class="row top">
            <Audience who="repository" />
            <small>{file.next_step} Git’s history keeps it, even if you erase the memory.</small>
          </p>
        </Form>
      )}
    </Dialog>
  );
}

function File({ file: { id, root, content } }: { file: Result<"share"> }) {
  return (
    <figure class="note-file">
      <figcaption>
        <strong>{id}</strong>
        <span>
          {count(new TextEncoder().encode(content).length, "byte")}, in {root}
        </span>
      </figcaption>
      <pre>{content}</pre>
    </figure>
  );
}
