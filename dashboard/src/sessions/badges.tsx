import type { Schemas } from "../data/api";
import { clock } from "../clock";
import { Badge } from "../ui/controls";
import { useWorkspaceAudience } from "../memory/audience";
import { Audiences } from "../ui/Audience";

/** Hosts do not say when a session is closed, so it is live while it has just done something. */
export const isLive = (session: Schemas["Heading"], now: number) =>
  session.captured && now - session.active_at < 120;

export function Live({ session }: { session: Schemas["Heading"] }) {
  return isLive(session, clock.use()) ? <Badge tone="good">Live</Badge> : null;
}

/** Who can see a session's turns or, if it has none here, its record in the store. */
export function Seen({ session }: { session: Schemas["Heading"] }) {
  const shared = useWorkspaceAudience(session.records[0]?.workspace);
  return <Audiences who={session.captured ? ["me"] : shared} brief />;
}
