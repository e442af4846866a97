import { GitBranch, Lock, MonitorSmartphone, Users } from "lucide-preact";
import { isOwner } from "../access";

const AUDIENCES = {
  me: { icon: Lock, name: "Only me", why: "It stays on this machine" },
  devices: { icon: MonitorSmartphone, name: "My devices", why: "It syncs to your other devices" },
  repository: { icon: GitBranch, name: "Repository", why: "Whoever has a clone can read it" },
  team: { icon: Users, name: "Team", why: "Whoever has a token for its workspace can read it" },
};
export type Who = keyof typeof AUDIENCES;

/** The server's "me" is the owner, which a teammate who is looking is not. */
const OWNERS = { icon: Lock, name: "Only the owner", why: "No other token can read it" };

/** Who can see a thing. */
export function Audience({ who }: { who: Who }) {
  const { icon: Icon, name, why } = who === "me" && !isOwner() ? OWNERS : AUDIENCES[who];
  return (
    <span class="badge plain" title={why}>
      <Icon size={12} />
      <span class="unseen">Seen by: </span>
      {name}
    </span>
  );
}

/** All who can see it. When `brief`, my own devices go without saying beside other people. */
export function Audiences({ who = [], brief }: { who?: Who[]; brief?: boolean }) {
  const shown = brief && who.length > 1 ? who.filter((one) => one !== "devices") : who;
  return (
    <>
      {shown.map((one) => (
        <Audience key={one} who={one} />
      ))}
    </>
  );
}
