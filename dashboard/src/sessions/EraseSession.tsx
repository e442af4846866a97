import { clock } from "../clock";
import { call, type Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { count } from "../format";
import { go, to } from "../route";
import { Dialog, FormDialog, toast } from "../ui/dialogs";
import { Loaded, Notice } from "../ui/states";
import { isLive } from "./badges";

const TITLE = "Erase this session for good?";

/** With a `server`, its records are a team's, which this page has no way to. */
export function EraseSession({ session, server }: { session: Schemas["Heading"]; server: string }) {
  const { session_id, captured } = session;
  const [records, away] = server ? [[], session.records] : [session.records, []];
  const now = clock.use();
  const asked = captured ? { session_id, dry_run: true } : null;
  const preview = useQuery("erase_captured", asked, { follows: [] });
  async function erase() {
    // The store's part goes first: if it fails, the session is still here to try again.
    const results = [];
    for (const { session_id: memory_id } of records)
      results.push(await call("secure_erase", { memory_id, confirmed: true }));
    if (captured) results.push(await call("erase_captured", { session_id, confirmed: true }));
    go(to("sessions"), true);
    const left = results.find(({ status }) => status !== "erased");
    if (left) toast(`Erased, but a copy may remain in ${left.not_reached[0]}.`, { failed: true });
    else toast("Erased for good");
  }
  const found = preview.data;
  if (captured && !found)
    return (
      <Dialog title={TITLE}>
        <Loaded query={preview}>{() => null}</Loaded>
      </Dialog>
    );
  const parts = [
    found?.exchanges && `${count(found.exchanges, "turn")}, with prompts and answers`,
    session.told && `The record of ${count(session.told, "thing")} that it was told`,
    found?.threads && count(found.threads, "open thread"),
    found?.commands && count(found.commands, "failed command"),
    records.length &&
      "Its handoff and its record in the store, also in backups and on your other devices",
  ].filter(Boolean);
  return (
    <FormDialog title={TITLE} submit="Erase for good" danger onSubmit={erase}>
      <ul class="quotes">
        {parts.map((part) => (
          <li>{part}</li>
        ))}
      </ul>
      {!!found?.rules && (
        <Notice tone="warn">
          {count(found.rules, "standing rule")} that you stated in it will go too, unless you also
          said so in another session.
        </Notice>
      )}
      {away.length > 0 && (
        <Notice tone="warn">
          Its branch, its files and any handoff that it wrote stay at <code>{server}</code>. Erase
          them in that server’s dashboard.
        </Notice>
      )}
      {isLive(session, now) && (
        <Notice>
          It may still be running. What it does from now on is captured, unless you pause that.
        </Notice>
      )}
      <p class="muted">
        This cannot be undone. The agent’s own transcript stays, and so do memories that were saved
        in the session.
      </p>
    </FormDialog>
  );
}
