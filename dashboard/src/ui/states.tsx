import {
  CircleAlert,
  CircleCheck,
  Info,
  RotateCw,
  TriangleAlert,
  type LucideIcon,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Query } from "../data/queries";
import { Button } from "./controls";

const ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice({
  tone = "info",
  children,
}: {
  tone?: keyof typeof ICONS;
  children: ComponentChildren;
}) {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon size={16} />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="empty">
      <span class="tile">
        <Icon size={20} />
      </span>
      <strong>{title}</strong>
      {children && <div class="muted">{children}</div>}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div class="empty" role="alert">
      <span class="tile bad">
        <CircleAlert size={20} />
      </span>
      <strong>This could not be loaded</strong>
      <div class="muted">{error.message}</div>
      <Button icon={RotateCw} onClick={retry}>
        Try again
      </Button>
    </div>
  );
}

export function Skeleton({ lines = 4 }: { lines?: number }) {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      {Array.from({ length: lines }, () => (
        <span />
      ))}
    </div>
  );
}

export function Loaded<T>({
  query,
  lines,
  children,
}: {
  query: Query<T>;
  lines?: number;
  children: (data: T) => ComponentChildren;
}) {
  if (query.error) return <Failure error={query.error} retry={query.reload} />;
  return query.data === undefined ? <Skeleton lines={lines} /> : <>{children(query.data)}</>;
}
