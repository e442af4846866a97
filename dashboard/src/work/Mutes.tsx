import { isOwner } from "../access";
import { call, type Schemas } from "../data/api";
import { here } from "../route";
import { SOURCES, type Source } from "../sessions/words";
import { Audience } from "../ui/Audience";
import { Button } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Card, Path, Time } from "../ui/layout";

type Mute = Schemas["MuteInfo"];

export function Mutes({ mutes }: { mutes: Mute[] }) {
  const unmute = ({ id }: Mute) => call("mute_advice", { item_id: id, undo: true });
  return (
    <Card
      title="Marked not useful"
      about="Agents are no longer told these unasked"
      actions={<Audience who="me" />}
    >
      <ul class="lines">
        {mutes.map((mute) => (
          <li key={mute.id} class="row">
            <span class="grow">
              {SOURCES[mute.source as Source]} <Subject mute={mute} />
              <small class="block">
                Not said {mute.where}, since <Time at={mute.at} />
              </small>
            </span>
            {isOwner() && (
              <Button onClick={() => attempt(() => unmute(mute), "It may be said again")}>
                Say it again
              </Button>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Subject({ mute: { source, subject } }: { mute: Mute }) {
  if (subject.startsWith("mem_")) return <a href={here({ m: subject })}>(open it)</a>;
  if (["commit", "precedent", "reversal"].includes(source))
    return <code>{subject.slice(0, 8)}</code>;
  const isPath = ["partner", "test", "forgotten"].includes(source) || subject.endsWith(".md");
  return isPath ? <Path path={subject} /> : null;
}
