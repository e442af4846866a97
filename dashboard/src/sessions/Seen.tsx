import type { Schemas } from "../data/api";
import { useWorkspaceAudience } from "../memory/audience";
import { Audiences } from "../ui/Audience";

/** Who can see a session's turns or, if it has none here, its record in the store. */
export function Seen({ session }: { session: Schemas["Heading"] }) {
  const shared = useWorkspaceAudience(session.records[0]?.workspace);
  return <Audiences who={session.captured ? ["me"] : shared} brief />;
}
