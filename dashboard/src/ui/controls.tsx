import { Check, Copy, Search as Lens, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { short } from "../format";
import { change, to, route, useParams } from "../route";

interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "icon"> {
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  primary?: boolean;
  danger?: boolean;
  quiet?: boolean;
  busy?: boolean;
  /** While the promise that it returns is open, the button is busy. */
  onClick?: () => unknown;
}

export function Button({
  icon: Icon,
  label,
  primary,
  danger,
  quiet,
  busy,
  onClick,
  children,
  ...rest
}: ButtonProps) {
  const [waiting, setWaiting] = useState(false);
  const kinds = Object.entries({ primary, danger, quiet, square: label, busy: busy || waiting });
  async function click() {
    const work = waiting ? undefined : onClick?.();
    if (!(work instanceof Promise)) return;
    setWaiting(true);
    await work.finally(() => setWaiting(false));
  }
  return (
    <button
      type="button"
      class={["button", ...kinds.filter(([, on]) => on).map(([name]) => name)].join(" ")}
      aria-label={label}
      title={label}
      aria-busy={busy || waiting}
      onClick={click}
      {...(rest as object)}
    >
      {Icon && <Icon size={15} />}
      {children}
    </button>
  );
}

type Options = readonly string[] | Readonly<Record<string, string>>;

interface SelectProps {
  options: Options;
  /** Names a select that stands outside a `Field`. */
  label?: string;
  name?: string;
  value?: string | null;
  blank?: string;
  onPick?: (value: string) => void;
}

export function Select({ options, label, name, value, blank, onPick }: SelectProps) {
  const pairs = Array.isArray(options) ? options.map((one) => [one, one]) : Object.entries(options);
  const [own, setOwn] = useState<string>();
  const chosen = (onPick ? value : (own ?? value)) ?? (blank ? "" : pairs[0]?.[0]);
  return (
    <select
      aria-label={label}
      name={name}
      value={chosen}
      onChange={(event) => (onPick ?? setOwn)(event.currentTarget.value)}
    >
      {blank && <option value="">{blank}</option>}
      {pairs.map(([key, text]) => (
        <option key={key} value={key}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A select that keeps its choice in the URL. */
export function Filter({ param, ...rest }: SelectProps & { param: string }) {
  return (
    <Select {...rest} value={useParams()[param]} onPick={(value) => change({ [param]: value })} />
  );
}

/** A search box that keeps its text in the URL, once the typing pauses. */
export function Search({ label, param = "q" }: { label: string; param?: string }) {
  const saved = useParams()[param] ?? "";
  const [text, setText] = useState(saved);
  const timer = useRef(0);
  const sent = useRef(saved);
  useEffect(() => void (saved !== sent.current && setText((sent.current = saved))), [saved]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function send(next: string) {
    clearTimeout(timer.current);
    if (next !== sent.current) change({ [param]: (sent.current = next) }, !!saved);
  }
  function type(next: string) {
    setText(next);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => send(next), 150);
  }
  return (
    <div class="search">
      <Lens size={16} />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={200}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
        // Or the text would arrive after a click on a result, and bring the results back.
        onBlur={(event) => send(event.currentTarget.value)}
      />
    </div>
  );
}

/** The chosen key of `tabs`, which is kept in the URL. */
export function useTab<T extends string>(tabs: Record<T, string>, fallback?: T) {
  const keys = Object.keys(tabs) as T[];
  const { tab } = useParams();
  return keys.find((key) => key === tab) ?? fallback ?? keys[0];
}

export function Tabs<T extends string>({
  tabs,
  current,
  counts,
}: {
  tabs: Record<T, string>;
  current: T;
  counts?: Record<T, number>;
}) {
  const { screen, params } = route.use();
  const bar = useRef<HTMLElement>(null);
  // On a phone the tabs scroll, and the chosen one may be out of sight.
  useEffect(
    () =>
      bar.current
        ?.querySelector("[aria-current]")
        ?.scrollIntoView({ block: "nearest", inline: "center" }),
    [current],
  );
  return (
    <nav ref={bar} class="tabs" aria-label="Sections">
      {(Object.keys(tabs) as T[]).map((tab) => (
        <a
          key={tab}
          href={to(screen, { tab, repo: params.repo })}
          aria-current={tab === current ? "true" : undefined}
        >
          {tabs[tab]}
          {!!counts?.[tab] && <span class="count">{short(counts[tab])}</span>}
        </a>
      ))}
    </nav>
  );
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  const [done, setDone] = useState(false);
  // Browsers offer no clipboard to a team's server on plain HTTP.
  if (!navigator.clipboard) return null;
  async function copy() {
    await navigator.clipboard.writeText(text);
    setDone(true);
    setTimeout(() => setDone(false), 1500);
  }
  return <Button icon={done ? Check : Copy} label={done ? "Copied" : label} quiet onClick={copy} />;
}

export function Snippet({ text }: { text: string }) {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <CopyButton text={text} />
    </div>
  );
}

export type Tone = "good" | "warn" | "bad" | "info" | "accent" | "plain";

export function Badge({
  tone = "plain",
  icon: Icon,
  children,
}: {
  tone?: Tone;
  icon?: LucideIcon;
  children: ComponentChildren;
}) {
  return (
    <span class={`badge ${tone}`}>
      {Icon && <Icon size={12} />}
      {children}
    </span>
  );
}
