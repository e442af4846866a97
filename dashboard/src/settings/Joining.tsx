/** The command with which an agent on another machine joins this server. */
import { useState } from "preact/hooks";
import { access, canWrite, ownsStore } from "../access";
import { usePlace } from "../place";
import { to } from "../route";
import { Select, Snippet } from "../ui/controls";
import { Field } from "../ui/forms";
import { Notice, Skeleton } from "../ui/states";

const TUNNEL_PORT = 8701;

export const isNear = () => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);

export function Joining({ host }: { host: string }) {
  const place = usePlace();
  const [picked, setPicked] = useState(place.workspace);
  if (place.workspaces.loading) return <Skeleton lines={2} />;
  const names = place.workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  // Only such a token has to say which of its workspaces a new repository is for.
  const mustChoose = canWrite() && !access.get()?.whole_store && names.length > 1;
  const workspace = picked === "" ? "" : (names.find((name) => name === picked) ?? names[0]);
  // The command refuses to send a token over a network in clear.
  const needsTunnel = location.protocol === "http:" && !isNear();
  const command = [
    `forelore connect ${host} --server`,
    word(needsTunnel ? `http://localhost:${TUNNEL_PORT}` : location.origin),
    mustChoose && workspace && `--workspace ${word(workspace)}`,
    !canWrite() && "--read-only",
  ];
  return (
    <>
      {mustChoose && (
        <Field label="The repository’s workspace">
          <Select
            value={workspace}
            blank="The one that it has"
            options={names}
            onPick={setPicked}
          />
        </Field>
      )}
      {needsTunnel && (
        <>
          <Notice tone="warn">
            This server has no https address, so anyone on the way could read a token. First open a
            tunnel to it, and leave that running.
          </Notice>
          <Snippet
            text={`ssh -N -L ${TUNNEL_PORT}:localhost:${location.port || 80} ${location.hostname.replace(/[[\]]/g, "")}`}
          />
        </>
      )}
      <p>
        Run this in each of the team’s repositories. It asks for{" "}
        {ownsStore() ? <a href={to("settings", { tab: "tokens" })}>a team token</a> : "your token"}.
        Other projects stay on that machine.
      </p>
      <Snippet text={command.filter(Boolean).join(" ")} />
      {ownsStore() && isNear() && (
        <Notice>
          This address works only here or through a tunnel. For the command that others need, open
          this page at the address that they use.
        </Notice>
      )}
    </>
  );
}

/** As one word of a shell, and never a command. Double quotes also work on Windows. */
function word(text: string) {
  if (/^[\w.:/-]+$/.test(text)) return text;
  return /^[\p{L}\p{N} .:/'&()[\]_-]+$/u.test(text)
    ? `"${text}"`
    : `'${text.replaceAll("'", "'\\''")}'`;
}
