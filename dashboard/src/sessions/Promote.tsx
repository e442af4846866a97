import { call } from "../data/api";
import { useWorkspaceAudience } from "../memory/audience";
import { Audiences } from "../ui/Audience";
import { FormDialog, toast } from "../ui/dialogs";
import { Field } from "../ui/forms";
import type { Project } from "../work/projects";

/** Makes a memory of an exchange or a rule, which is the one way for either to leave the machine. */
export function Promote({ id, project, text }: { id: string; project?: Project; text: string }) {
  const who = useWorkspaceAudience(project?.workspace);
  async function promote({ wording }: Record<string, string>) {
    await call("promote_captured", {
      captured_id: id,
      text: wording === text ? "" : wording,
      repo_root: project && !project.repo ? project.root : undefined,
    });
    toast("Kept as a memory");
  }
  return (
    <FormDialog title="Keep as a memory" submit="Keep" onSubmit={promote}>
      <Field label="Text" hint="One sentence that holds by itself is found more easily.">
        <textarea name="wording" rows={7} required defaultValue={text} />
      </Field>
      <p class="row wrap">
        <span class="muted">It then never expires{who && ", and can be seen by"}</span>
        <Audiences who={who} />
      </p>
    </FormDialog>
  );
}
