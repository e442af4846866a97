import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { ApiError } from "../data/api";
import { Button } from "./controls";
import { Notice } from "./states";

export interface FormProps {
  submit: string;
  danger?: boolean;
  /** What it throws is shown in the form, which keeps what was typed. */
  onSubmit: (values: Record<string, string>) => unknown;
  extra?: ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ submit, danger, onSubmit, extra, children }: FormProps) {
  const [problem, setProblem] = useState("");
  const [busy, setBusy] = useState(false);
  async function send(form: HTMLFormElement) {
    if (busy) return;
    setBusy(true);
    setProblem("");
    try {
      await onSubmit(Object.fromEntries(new FormData(form)) as Record<string, string>);
    } catch (error) {
      setProblem(error instanceof ApiError ? blame(form, error) : (error as Error).message);
    }
    setBusy(false);
  }
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        send(event.currentTarget);
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.metaKey || event.ctrlKey))
          event.currentTarget.requestSubmit();
      }}
    >
      {children}
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div class="row end">
        {extra}
        <Button type="submit" primary danger={danger} busy={busy}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

/** Words an error with the label of the field that it is about, and goes to that field. */
function blame(form: HTMLFormElement, error: ApiError) {
  const fields = [
    ...form.querySelectorAll<HTMLInputElement>(".field :is(input, textarea, select)"),
  ];
  return error.labelled((name, value) => {
    const field =
      fields.find((one) => one.name === name) ?? fields.find((one) => value && one.value === value);
    field?.focus();
    return field?.labels?.[0]?.firstChild?.textContent?.replace(" (optional)", "");
  });
}

export function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Check({
  name,
  label,
  checked,
}: {
  name: string;
  label: string;
  checked?: boolean;
}) {
  return (
    <label class="check">
      <input type="checkbox" name={name} defaultChecked={checked} />
      {label}
    </label>
  );
}

/** A text input with suggestions, which also takes any other text. */
export function Suggest({
  name,
  options,
  value,
  required,
}: {
  name: string;
  options: string[];
  value?: string;
  required?: boolean;
}) {
  const id = useId();
  return (
    <>
      <input name={name} list={id} defaultValue={value} required={required} autocomplete="off" />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}
