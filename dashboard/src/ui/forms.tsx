import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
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
      setProblem((error as Error).message);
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
