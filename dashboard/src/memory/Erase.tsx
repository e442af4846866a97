import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { count } from "../format";
import { change } from "../route";
import { Dialog, FormDialog, toast } from "../ui/dialogs";
import { Loaded, Notice } from "../ui/states";
import { useAudience } from "./audience";
import { Quote } from "./parts";

export function Erase({ id }: { id: string }) {
  const preview = useQuery("secure_erase", { memory_id: id, dry_run: true }, { follows: [] });
  const isInGit = useAudience(id).who?.includes("repository");
  async function erase() {
    const { status, not_reached } = await call("secure_erase", {
      memory_id: id,
      confirmed: true,
    });
    change({ m: null, in: null }, true);
    if (status === "erased") toast("Erased for good");
    else toast(`Erased, but copies may remain: ${not_reached.join(" ")}`, { failed: true });
  }
  const found = preview.data;
  if (!found)
    return (
      <Dialog title="Erase for good?">
        <Loaded query={preview}>{() => null}</Loaded>
      </Dialog>
    );
  return (
    <FormDialog title="Erase for good?" submit="Erase for good" danger onSubmit={erase}>
      <p>
        This removes the text from the store, its indexes and its backups, and cannot be undone. If
        it is merely no longer true, retire it instead.
      </p>
      <ul class="quotes">
        {found.erased.slice(0, 10).map((one) => (
          <Quote key={one} id={one} />
        ))}
      </ul>
      {isInGit && (
        <Notice tone="warn">
          The repository has it too, and erasing changes no file or commit.
        </Notice>
      )}
      {found.erased.length > 1 && (
        <Notice tone="warn">
          {count(found.erased.length - 1, "copy", "copies")} made from it will go too.
        </Notice>
      )}
      {found.other_versions.length > 0 && (
        <Notice>
          {count(found.other_versions.length, "other version")} will stay. Erase each one that holds
          the same secret.
        </Notice>
      )}
      {found.also_quoted_in.length > 0 && (
        <Notice>
          It is also quoted in {count(found.also_quoted_in.length, "other record")}, which will
          stay.
        </Notice>
      )}
    </FormDialog>
  );
}
