import { ChevronRight, CircleCheck, FileDiff, Layers, Scale, ShieldQuestion } from "lucide-preact";
import { count, memories } from "../format";
import type { Waiting } from "../inbox/kinds";
import { useWaiting } from "../inbox/waiting";
import { usePlace } from "../place";
import { to } from "../route";
import { Card } from "../ui/layout";
import { Skeleton } from "../ui/states";

const KINDS = [
  {
    tab: "conflicts",
    icon: Scale,
    tone: "bad",
    title: (size: number) => count(size, "conflict"),
    why: "Memories that disagree",
  },
  {
    tab: "stale",
    icon: FileDiff,
    tone: "warn",
    title: (size: number) => count(size, "stale note"),
    why: "Their code has changed",
  },
  {
    tab: "approval",
    icon: ShieldQuestion,
    tone: "info",
    title: (size: number) => `${memories(size)} to approve`,
    why: "From outside, and kept from agents",
  },
  {
    tab: "proposals",
    icon: Layers,
    tone: "plain",
    title: (size: number) => count(size, "proposal"),
    why: "Events to summarise or archive",
  },
] as const;

const sum = (waiting: Waiting) => KINDS.reduce((total, { tab }) => total + waiting[tab], 0);

/** Of one repository or, without any, of all. */
export function Decisions({ repo }: { repo: string | null }) {
  const { waiting } = usePlace();
  return (
    <Card title="Needs your decision">
      {repo ? <OfRepository repo={repo} /> : <Kinds waiting={waiting} />}
    </Card>
  );
}

function OfRepository({ repo }: { repo: string }) {
  const own = useWaiting(repo);
  const elsewhere = sum(usePlace().waiting) - own.total;
  if (!own.known && !own.total) return <Skeleton lines={2} />;
  return (
    <>
      <Kinds waiting={own} repo={repo} />
      {own.known && elsewhere > 0 && (
        <a href={to("review")}>{elsewhere} more outside this project</a>
      )}
    </>
  );
}

function Kinds({ waiting, repo }: { waiting: Waiting; repo?: string }) {
  if (!sum(waiting))
    return (
      <p class="row muted">
        <CircleCheck size={16} /> Nothing waits for you.
      </p>
    );
  return (
    <ul class="attention">
      {KINDS.filter(({ tab }) => waiting[tab]).map(({ tab, icon: Icon, tone, title, why }) => (
        <li key={tab}>
          <a href={to("review", { tab, repo })}>
            <span class={`tile ${tone}`}>
              <Icon size={17} />
            </span>
            <span class="grow">
              <strong>{title(waiting[tab])}</strong>
              <small class="block">{why}</small>
            </span>
            <ChevronRight size={16} />
          </a>
        </li>
      ))}
    </ul>
  );
}
