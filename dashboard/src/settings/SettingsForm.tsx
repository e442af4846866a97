import { useState } from "preact/hooks";
import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { caughtUp } from "../data/writes";
import { Select } from "../ui/controls";
import { toast } from "../ui/dialogs";
import { Check, Field, Form } from "../ui/forms";
import { Loaded } from "../ui/states";

interface Setting {
  name: string;
  label: string;
  hint?: string;
  options?: Record<string, string>;
  /** The label of a box that saves an empty value, where that differs from no value. */
  off?: string;
  /** Fields that are emptied when another option is picked. */
  clears?: string[];
  /** It must be filled in if that field is. */
  neededWith?: string;
}

interface Props {
  fields: Setting[];
  /** Hears when the form comes to differ from what is saved, and when it is saved. */
  onEdited?: (isEdited: boolean) => void;
}

export function SettingsForm({ fields, onEdited }: Props) {
  // A key that replaces another changes nothing that is shown, yet must leave its box.
  const [saves, setSaves] = useState(0);
  const labelOf = (wanted: string) =>
    fields.find(({ name }) => name === wanted)?.label.replace(" (optional)", "");
  return (
    <Loaded query={useQuery("get_settings", {})}>
      {({ settings }) => {
        async function save(typed: Record<string, string>) {
          const values: Record<string, string | null> = {};
          for (const { name } of fields.filter(({ name }) => !settings[name].from_environment)) {
            const off = typed[`${name} off`];
            // A saved key is never shown, so an empty box means that it stays.
            if (!name.endsWith("_KEY")) values[name] = off ? "" : typed[name].trim() || null;
            else if (typed[name] || off) values[name] = typed[name] || null;
          }
          const isFilled = (name: string) => (name in values ? values[name] : settings[name].value);
          for (const { name, label, neededWith } of fields)
            if (neededWith && isFilled(neededWith) && !isFilled(name) && !typed[`${name} off`])
              throw new Error(`“${label}” is needed with “${labelOf(neededWith)}”.`);
          await call("save_settings", { values });
          await caughtUp();
          setSaves(saves + 1);
          onEdited?.(false);
          toast("Saved");
        }
        return (
          <Form key={JSON.stringify([settings, saves])} submit="Save" onSubmit={save}>
            {fields.map(({ name, label, hint, options, off, clears }) => {
              const { value, is_set, from_environment } = settings[name];
              const secret = name.endsWith("_KEY");
              return (
                <fieldset
                  key={name}
                  class="stack tight"
                  disabled={from_environment}
                  onChange={({ currentTarget: { form } }) => {
                    for (const other of clears ?? [])
                      if (!settings[other].from_environment) form![other].value = "";
                    // Typing tells sooner, but an option that is picked must reach the form first.
                    if (options) onEdited?.(true);
                  }}
                  onInput={({ target, currentTarget: { form } }) => {
                    // What is typed is meant, and a ticked box would throw it away.
                    if (off && target === form![name]) form![`${name} off`].checked = false;
                    if (!options) onEdited?.(true);
                  }}
                >
                  <Field
                    label={label}
                    hint={from_environment ? `Set by FORELORE_${name} in the environment.` : hint}
                  >
                    {options ? (
                      <Select name={name} value={value} options={options} />
                    ) : (
                      <input
                        name={name}
                        {...(secret ? { type: "password" } : { type: "text" })}
                        autocomplete={secret ? "new-password" : "off"}
                        spellcheck={false}
                        defaultValue={value}
                        placeholder={secret && is_set ? "A key is saved. Type to replace it." : ""}
                      />
                    )}
                  </Field>
                  {off && <Check name={`${name} off`} label={off} checked={is_set && !value} />}
                  {secret && is_set && <Check name={`${name} off`} label="Remove the saved key" />}
                </fieldset>
              );
            })}
          </Form>
        );
      }}
    </Loaded>
  );
}
