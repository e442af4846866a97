import { CircleAlert, CircleCheck, X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { caughtUp } from "../data/writes";
import { route } from "../route";
import { access } from "../access";
import { store } from "../store";
import { Button } from "./controls";
import { Form, type FormProps } from "./forms";

const shown = store<VNode | null>(null);
const opened = store<string[]>([]);

export const show = (dialog: VNode | null) => shown.set(dialog);
const close = () => shown.set(null);
export const useShown = () => shown.use();
export const DialogHost = () => shown.use();
route.subscribe(close);

interface DialogProps {
  title: string;
  drawer?: boolean;
  onClose?: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, drawer, onClose = close, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const dialog = element.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>("textarea, input:not([type=checkbox]), select")?.focus();
    opened.set([...opened.get(), id]);
    return () => {
      dialog.close();
      opened.set(opened.get().filter((other) => other !== id));
      opener?.focus();
    };
  }, []);
  return (
    <dialog
      ref={element}
      class={drawer ? "drawer" : "modal"}
      aria-labelledby={id}
      onCancel={(event) => {
        event.preventDefault();
        onClose();
      }}
      // A stray click must not throw away a half-filled form, so only a drawer closes on one.
      onMouseDown={(event) => drawer && event.target === element.current && onClose()}
    >
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button icon={X} label="Close" quiet onClick={onClose} />
      </div>
      <div class="dialog-body stack">{children}</div>
      <Toasts within={id} />
    </dialog>
  );
}

export function FormDialog({ title, onSubmit, ...form }: FormProps & { title: string }) {
  async function submit(values: Record<string, string>) {
    const own = shown.get();
    await onSubmit(values);
    if (shown.get() === own) close();
  }
  return (
    <Dialog title={title}>
      <Form {...form} onSubmit={submit} extra={<Button onClick={close}>Cancel</Button>} />
    </Dialog>
  );
}

interface Toast {
  text: string;
  failed?: boolean;
  undo?: () => Promise<unknown>;
}

const latest = store<Toast | null>(null);

// What one person was shown, such as a new token, must not wait for the next.
access.subscribe(() => {
  close();
  latest.set(null);
});

export function toast(text: string, more: Omit<Toast, "text"> = {}) {
  const made = { text, ...more };
  latest.set(made);
  if (!made.failed)
    setTimeout(() => latest.get() === made && latest.set(null), made.undo ? 12_000 : 5000);
}

/** Makes a change, says how it went, and resolves when the screen shows it. */
export async function attempt(work: () => Promise<unknown>, done?: string, undo?: Toast["undo"]) {
  try {
    await work();
    if (done) toast(done, { undo });
  } catch (error) {
    toast((error as Error).message, { failed: true });
  }
  await caughtUp();
}

function undoOnce({ undo, ...rest }: Toast) {
  latest.set(rest);
  return attempt(undo!, "Undone");
}

/** An open dialog makes the rest of the page inert, so the topmost one shows the toast. */
export function Toasts({ within }: { within?: string }) {
  const current = latest.use();
  if (opened.use().at(-1) !== within) return null;
  return (
    <div class="toasts" role="status">
      {current && (
        <div class={`toast ${current.failed ? "failed" : ""}`}>
          {current.failed ? <CircleAlert size={17} /> : <CircleCheck size={17} />}
          <span class="grow">{current.text}</span>
          {current.undo && <Button onClick={() => undoOnce(current)}>Undo</Button>}
          <Button icon={X} label="Dismiss" quiet onClick={() => latest.set(null)} />
        </div>
      )}
    </div>
  );
}
